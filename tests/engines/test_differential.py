"""Each engine against exact draws or another engine, on randomly drawn problems.

GIBBSFIELD_CASES sets how many. `differential.py` runs them too, and prints the spread of z.
"""

import os

import numpy as np
import pytest
from engines import differential

from gibbsfield.engines.ctmrg.scheme import Scheme
from gibbsfield.engines.transfer import TransferEngine

CASES = int(os.environ.get("GIBBSFIELD_CASES", 2 * len(differential.KINDS)))


def first_cases(kind, count):
    numbers = (n for n in range(1000) if differential.KINDS[n % len(differential.KINDS)] is kind)
    return (differential.run_case(number) for _, number in zip(range(count), numbers, strict=False))


@pytest.mark.parametrize("number", range(CASES))
def test_two_ways_agree(number):
    outcome = differential.run_case(number)
    assert outcome.passed, outcome
    # Only the variance of a rare pattern may be withheld, and it comes last.
    assert np.isfinite(outcome.z[:-1]).all()


def test_the_tree_approximation_fails(monkeypatch):
    def whole_ring(couplings, lag, tolerance, unique, room):
        return Scheme(tolerance, whole_ring=True, gain=10, probed=False, unique=unique)

    monkeypatch.setattr(Scheme, "choose", whole_ring)
    assert not all(outcome.passed for outcome in first_cases(differential.relabelled_plane, 8))


def test_a_chain_at_a_slightly_wrong_theta_fails(monkeypatch):
    right = TransferEngine.evaluate

    def wrong(engine, theta, level, accuracy):
        return right(engine, 1.01 * theta, level, accuracy)

    monkeypatch.setattr(TransferEngine, "evaluate", wrong)
    assert not all(outcome.passed for outcome in first_cases(differential.chain_and_draws, 2))
