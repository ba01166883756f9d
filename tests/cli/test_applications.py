"""Analyses listed in the workflow's config give what the command gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pydantic
import pytest
from numpy.testing import assert_allclose

from gibbsfield.analysis import data_analysis
from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.errors import InputError

ENTRY = {"name": "plot", "path": "field.npy", "model": "ising", "credit": "Ames & Low_e (1911)"}
ENTRY["statistics"] = {"a_50%": "x[0,0]*x[1,1]"}


def results(folder, **changes):
    application = DataAnalysis(**ENTRY | changes)
    data_analysis.check(application)
    data_analysis.run(application, f"{folder}/plot.nc", seed=1)
    data_analysis.present(f"{folder}/plot.nc", folder)
    return {name: Path(folder, name).read_bytes() for name in data_analysis.outputs("plot")}


def test_results_match_the_command_and_repeat(cli, field):
    first = results("a", labels=[1, -1], level=0.9)
    words = "-m", "ising", "-s", "x[0,0]*x[1,1]", "--labels", "1,-1", "--level", 0.9, "--seed", 1
    found = cli("estimate", "field.npy", *words, "--json").json
    table = pd.read_csv("a/tables/applications/plot.csv")
    assert table["estimator"].tolist() == found["estimator"]
    for column in "value", "stderr", "lower", "upper":
        assert_allclose(table[column], np.ravel(found[column]), rtol=1e-5)
    parameters = pd.read_csv("a/tables/applications/plot.parameters.csv")
    assert_allclose(parameters["theta_hat"], found["theta"], rtol=1e-5)
    latex = first["tables/applications/plot.tex"].decode()
    assert r"a\_50\%" in latex
    assert r"Ames \& Low\_e (1911)" in latex
    assert results("b", labels=[1, -1], level=0.9) == first


def test_a_field_without_a_fit_still_has_results(cli):
    np.save("field.npy", np.ones((8, 8)))
    latex = results("a")["tables/applications/plot.tex"].decode()
    assert "There is no efficient value" in latex
    assert pd.read_csv("a/tables/applications/plot.csv")["value"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"path": "absent.npy"}, "no file absent.npy"),
        ({"model": "field.npy"}, "in the config"),
        ({"estimators": ["best"]}, "unknown estimator"),
        ({"statistics": {"a": "x[0,0]", "b": "x[0]"}}, "indices"),
        ({"labels": [False, True]}, "quote it"),
        ({"lables": [0, 1]}, "lables"),
        ({"name": "../plot"}, "name"),
    ],
)
def test_refused_entries(cli, field, changes, cause):
    with pytest.raises((InputError, pydantic.ValidationError), match=cause):
        data_analysis.check(DataAnalysis(**ENTRY | changes))
