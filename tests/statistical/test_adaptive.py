"""The adaptive estimator's risk, and advice that is safe under a slightly wrong model."""

import numpy as np
import pytest

import gibbsfield as gf

DIAGONAL, SIDE, REPLICATES = "x[0,0]*x[1,1]", 64, 4096
ESTIMATORS = ["empirical", "efficient", "adaptive"]


def simulate(far, **options):
    theta = [0.05, 0.1, far]
    shape = (SIDE, SIDE)
    fields = gf.sample(
        "second_order", theta, shape, replicates=REPLICATES, seed=1, boundary="periodic"
    )
    theory = gf.theory(
        "second_order", theta, DIAGONAL, estimators=ESTIMATORS, fit="ising", tolerance=1e-3
    )
    found = gf.estimate("ising", fields, DIAGONAL, estimators=ESTIMATORS, **options)
    return found.isel(statistic=0), theory.isel(statistic=0)


def mean_and_error(values):
    return values.mean().item(), values.std().item() / np.sqrt(REPLICATES)


def test_under_the_model_its_variance_is_its_own_limit_and_no_other():
    found, theory = simulate(0.0, intervals=False)
    squares = SIDE**2 * (found.value.sel(estimator="adaptive") - theory["mean"]) ** 2
    variance, error = mean_and_error(squares)
    matches = abs(theory.limit_variance - variance) < 4 * error
    assert matches.values.tolist() == [False, False, True]
    right = gf.theory("ising", [0.05, 0.1], DIAGONAL, estimators=["adaptive"])
    assert theory.var_adaptive.item() == pytest.approx(right.var_adaptive.item(), rel=1e-3)
    assert right.var_adaptive < 0.55 * right.var_empirical


@pytest.mark.parametrize("far", [0.03, 0.08])
def test_under_a_wrong_model_it_loses_little_and_the_advised_interval_covers(far):
    found, theory = simulate(far)
    empirical, efficient, adaptive = ((found.value - theory["mean"]) ** 2).T
    excess, error = mean_and_error(adaptive - 1.25 * empirical)
    assert excess < 4 * error
    excess, error = mean_and_error(efficient - 1.25 * empirical)
    assert excess > 4 * error
    assert all(text.startswith("Report the empirical interval") for text in found.advice.values)
    covered = (found.lower <= theory["mean"]) & (theory["mean"] <= found.upper)
    right = abs(covered.mean("replicate") - 0.95) < 4 * np.sqrt(0.95 * 0.05 / REPLICATES)
    assert right.values.tolist() == [True, False, True]


def test_with_no_fit_it_is_the_empirical_value():
    found = gf.estimate("ising", np.ones((9, 9)), DIAGONAL, estimators=["adaptive"])
    assert found.value.item() == 1
    assert not found.not_rejected
