"""Exactly solved models: each value is right within its error, or withheld where that is allowed.

The few slow cases run only if GIBBSFIELD_CASES is set, as for a long differential test.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import gibbsfield as gf

CASES = json.loads((Path(__file__).parent / "published.json").read_text())


def model_of(case):
    states = case["states"]
    states = gf.Interval(*states["interval"]) if isinstance(states, dict) else states
    return gf.Model(states, case["potential"])


def place(quantity, name):
    if quantity == "information":
        return {"parameter": name, "parameter2": name}
    if quantity == "moments":
        return {"parameter": name}
    return {"statistic": name} if name else {}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['name']} {case['theta']}")
def test_published_values(case):
    if case.get("slow") and "GIBBSFIELD_CASES" not in os.environ:
        pytest.skip("slow; set GIBBSFIELD_CASES")
    statistics = [name for what, name, *_ in case["values"] if what in ("mean", "var_empirical")]
    found = gf.theory(model_of(case), case["theta"], statistics or None, engine=case["engine"])
    if case.get("may_be_withheld") and found.status == "not_converged":
        assert np.isnan(found.moments).all()
        return
    for quantity, name, value, tolerance in case["values"]:
        at = found.sel(place(quantity, name))
        assert abs(at[quantity] - value) <= tolerance + 4 * at[f"{quantity}_error"], quantity
