"""Variances, coverage and the test's size, by simulation. Each bound is 4 standard errors."""

import numpy as np
import pytest

import gibbsfield as gf

ISING, THETA = gf.ising(), [0.05, 0.2]
STATISTICS = ["x[0,0]*x[1,1]", "x[0,0]*x[0,1]*x[1,0]*x[1,1]"]
ESTIMATORS = ["empirical", "efficient", "pseudo"]
REPLICATES = 4096


def near(events, probability):
    error = np.sqrt(probability * (1 - probability) / events.sizes["replicate"])
    return bool((abs(events.mean("replicate") - probability) < 4 * error).all())


def covers(found, truth):
    return (found.lower <= truth) & (truth <= found.upper)


def variance_matches(values, variance):
    squares = (values - values.mean("replicate")) ** 2
    error = squares.std("replicate") / np.sqrt(squares.sizes["replicate"])
    return bool((abs(squares.mean("replicate") - variance) < 4 * error).all())


def test_variances_on_a_torus_match_the_theory_and_not_each_other():
    fields = gf.sample(ISING, THETA, (64, 64), replicates=8192, seed=1, boundary="periodic")
    found = gf.estimate(ISING, fields, STATISTICS, estimators=ESTIMATORS, intervals=False)
    theory = gf.theory(ISING, THETA, STATISTICS, estimators=ESTIMATORS)
    for label in ESTIMATORS:
        values = 64 * found.value.sel(estimator=label)
        for other in ESTIMATORS:
            assert variance_matches(values, theory[f"var_{other}"]) == (other == label)


@pytest.mark.parametrize("window", ["square", "strip", "masked"])
def test_intervals_cover_and_the_test_has_its_size(window):
    shape = {"square": (32, 32), "strip": (14, 179), "masked": (48, 48)}[window]
    fields = gf.sample(ISING, THETA, shape, replicates=REPLICATES, seed=2).values.astype(float)
    if window == "masked":
        outside = np.hypot(*(np.indices(shape) - 23.5)) > 24
        fields[:, outside | (np.random.default_rng(0).random(shape) < 0.15)] = np.nan
    found = gf.estimate(ISING, fields, STATISTICS, estimators=ESTIMATORS)
    assert near(covers(found, gf.theory(ISING, THETA, STATISTICS)["mean"]), 0.95)
    assert near((found.theta_lower < THETA) & (found.theta_upper > THETA), 0.95)
    assert near(found.p_value < 0.05, 0.05)
    assert near(found.p_joint < 0.05, 0.05)
    if window == "masked":
        efficient = found.sel(estimator="efficient")
        assert variance_matches(efficient.value, (efficient.stderr**2).mean("replicate"))
        limit = (found.stderr_asymptotic**2).mean("replicate")
        assert not variance_matches(found.value[:, 0], limit[0])


def test_a_rare_pattern_is_covered_where_a_symmetric_interval_fails():
    theta, block = [-0.34, 0.21], "x[0,0] + x[0,1] + x[1,0] + x[1,1] == 4"
    fields = gf.sample(ISING, theta, (14, 179), replicates=REPLICATES, seed=5)
    found, truth = gf.estimate(ISING, fields, block), gf.theory(ISING, theta, block)["mean"]
    assert near(covers(found, truth), 0.95)
    assert not near(abs(found.value - truth) < 1.96 * found.stderr, 0.95)


def test_a_wrong_model_spares_the_empirical_interval_and_is_detected():
    theta = [0.05, 0.1, 0.08]
    fields = gf.sample("second_order", theta, (64, 64), replicates=REPLICATES, seed=3)
    found = gf.estimate(ISING, fields, STATISTICS)
    theory = gf.theory("second_order", theta, STATISTICS, fit=ISING, tolerance=1e-3)
    covered = covers(found, theory["mean"])
    assert near(covered.sel(estimator="empirical"), 0.95)
    assert not near(covered.sel(estimator="efficient"), 0.95)
    assert not near(found.p_joint < 0.05, 0.05)
    bias = found.value.sel(estimator="efficient").mean("replicate") - theory.mean_efficient
    # Besides the Monte Carlo error, T has a bias of order 1/|V|.
    assert (abs(bias) < 4 * np.sqrt(theory.var_efficient / 64**2 / REPLICATES) + 1 / 64**2).all()


def test_a_sticky_chain_with_gaps_gains_from_the_model_and_is_covered():
    model, theta, change = gf.ising(1), [0.03, 1.74], "(x[0]==-1)*(x[1]==1)"
    fields = gf.sample(model, theta, 6000, replicates=REPLICATES, seed=4).values.astype(float)
    fields[:, np.random.default_rng(0).random(6000) < 0.2] = np.nan
    found = gf.estimate(model, fields, change, estimators=["empirical", "efficient"])
    truth = gf.theory(model, theta, change)["mean"]
    empirical, efficient = ((found.value - truth) ** 2).mean("replicate")
    assert efficient < empirical
    assert near(covers(found, truth).sel(estimator="efficient"), 0.95)
    assert near((found.theta_lower < theta) & (found.theta_upper > theta), 0.95)
