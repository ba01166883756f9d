"""Intervals where an estimate is skewed: at weak dependence, and for a pattern hardly seen."""

import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.estimators import batch

RUNS = 2000
TOLERANCE = 4 * np.sqrt(0.95 * 0.05 / RUNS)


def coverage(found, mean):
    return ((found["lower"] < mean) & (mean < found["upper"])).mean().item()


@pytest.mark.parametrize("sign", ["", "-"])
def test_the_efficient_interval_covers_a_mean_that_grows_as_a_square(sign, monkeypatch):
    theta, plaquette = [0.03, -0.04], f"{sign}x[0,0]*x[0,1]*x[1,0]*x[1,1]"
    fields = gf.sample("ising", theta, (50, 50), replicates=RUNS, seed=1)
    mean = gf.theory("ising", theta, plaquette, tolerance=0.01)["mean"].item()
    found = gf.estimate("ising", fields, plaquette, estimators=["efficient"])
    assert coverage(found, mean) == pytest.approx(0.95, abs=TOLERANCE)
    monkeypatch.setattr(batch, "curvatures", lambda problem, fit, sites: 0 * fit.value)
    straight = gf.estimate("ising", fields, plaquette, estimators=["efficient"])
    assert coverage(straight, mean) < 0.95 - TOLERANCE


@pytest.mark.parametrize("replicates", [1, 200])
def test_the_interval_for_a_square_is_the_square_of_an_interval(replicates):
    """With no field, a chain's correlation at lag 2 is the square of that at lag 1."""
    chain = gf.Model([-1, 1], {"coupling": "x[0]*x[1]"})
    paths = gf.sample(chain, [0.12], 4000, replicates=replicates, seed=2)
    lags = {"one": "x[0]*x[1]", "two": "x[0]*x[2]"}
    found = gf.estimate(chain, paths, lags, estimators=["efficient"]).isel(replicate=0, estimator=0)
    for limit in "lower", "upper":
        one, two = found[limit].values
        assert two == pytest.approx(one**2, rel=0.01)


def test_the_plugins_interval_covers_a_pattern_that_is_hardly_seen():
    theta, ball = [-0.3, 0.2], "x[-1,0] + x[0,-1] + x[0,0] + x[0,1] + x[1,0] == 5"
    fields = gf.sample("ising", theta, (32, 32), replicates=RUNS, seed=3)
    mean = gf.theory("ising", theta, ball, tolerance=0.01)["mean"].item()
    found = gf.estimate("ising", fields, ball, estimators=["plugin", "efficient"])
    assert coverage(found.sel(estimator="plugin"), mean) > 0.95 - TOLERANCE
