"""Intervals where an estimate is skewed: at weak dependence, and for a pattern hardly seen."""

import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.estimators import batch

RUNS = 2000
TOLERANCE = 4 * np.sqrt(0.95 * 0.05 / RUNS)
Z = 1.96
CUBIC = gf.Model([-1, 1], {"coupling": "x[0,0,0]*(x[1,0,0] + x[0,1,0] + x[0,0,1])"})
FACE = "x[0,0,0]*x[0,1,0]*x[0,0,1]*x[0,1,1]"


def coverage(found, mean):
    return ((found["lower"] < mean) & (mean < found["upper"])).mean().item()


def straight_coverage(found, mean):
    return (abs(found["value"] - mean) < Z * found["stderr"]).mean().item()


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


@pytest.mark.parametrize(("coupling", "side"), [(0.05, 32), (0.1, 16)])
def test_the_pseudo_interval_covers_a_mean_that_grows_as_a_square(coupling, side):
    """On the smaller window, the pair at lag 3 keeps the surrogate from its tolerance."""
    theta, statistics = [0, coupling], ["x[0,0]*x[0,1]*x[1,0]*x[1,1]", "x[0,0]*x[0,3]"]
    fields = gf.sample("ising", theta, (side, side), replicates=RUNS, seed=4)
    mean = gf.theory("ising", theta, statistics[0], tolerance=0.01)["mean"].item()
    found = gf.estimate("ising", fields, statistics, estimators=["pseudo"]).isel(statistic=0)
    assert coverage(found, mean) == pytest.approx(0.95, abs=TOLERANCE)
    assert straight_coverage(found, mean) < 0.95 - TOLERANCE


@pytest.mark.parametrize("estimator", ["efficient", "pseudo"])
def test_intervals_from_the_monte_carlo_engine_cover_a_square(estimator):
    coupling = 0.04
    fields = gf.sample(CUBIC, [coupling], (12, 12, 12), replicates=RUNS, seed=5)
    mean = 2 * np.tanh(coupling) ** 2  # the high-temperature series, to 1% of a standard error
    found = gf.estimate(CUBIC, fields, FACE, estimators=[estimator])
    assert coverage(found, mean) == pytest.approx(0.95, abs=TOLERANCE)
    assert straight_coverage(found, mean) < 0.95 - TOLERANCE


def test_the_monte_carlo_engine_covers_a_square_in_the_plane_too():
    theta, plaquette = [0, 0.05], "x[0,0]*x[0,1]*x[1,0]*x[1,1]"
    fields = gf.sample("ising", theta, (32, 32), replicates=RUNS, seed=7)
    mean = gf.theory("ising", theta, plaquette, tolerance=0.01)["mean"].item()
    found = gf.estimate("ising", fields, plaquette, estimators=["efficient"], engine="monte_carlo")
    assert coverage(found, mean) == pytest.approx(0.95, abs=TOLERANCE)
    assert straight_coverage(found, mean) < 0.95 - TOLERANCE


@pytest.mark.parametrize("estimator", ["efficient", "pseudo"])
def test_the_monte_carlo_engine_finds_a_single_fields_curvature(estimator):
    """The mean is about 2θ², so the upper limit gains twice the square of θ's margin."""
    field = gf.sample(CUBIC, [0.04], (12, 12, 12), seed=6)
    found = gf.estimate(CUBIC, field, [FACE, CUBIC.basis[0]], estimators=[estimator])
    face, potential = (found.isel(statistic=i) for i in range(2))
    gain = face["upper"] - face["value"] - Z * face["stderr"]
    margin = Z * potential["stderr"] / 3  # the potential's mean is about 3θ
    assert gain.item() == pytest.approx(2 * margin.item() ** 2, rel=0.25)  # the noise is about 6%


@pytest.mark.parametrize("estimator", ["efficient", "pseudo"])
@pytest.mark.parametrize("replicates", [1, 200])
def test_the_interval_for_a_square_is_the_square_of_an_interval(replicates, estimator):
    """With no field, a chain's correlation at lag 2 is the square of that at lag 1."""
    chain = gf.Model([-1, 1], {"coupling": "x[0]*x[1]"})
    paths = gf.sample(chain, [0.12], 4000, replicates=replicates, seed=2)
    lags = {"one": "x[0]*x[1]", "two": "x[0]*x[2]"}
    found = gf.estimate(chain, paths, lags, estimators=[estimator]).isel(replicate=0, estimator=0)
    for limit in "lower", "upper":
        one, two = found[limit].values
        assert two == pytest.approx(one**2, rel=0.01)


def test_the_plugins_interval_covers_a_pattern_that_is_hardly_seen():
    theta, ball = [-0.3, 0.2], "x[-1,0] + x[0,-1] + x[0,0] + x[0,1] + x[1,0] == 5"
    fields = gf.sample("ising", theta, (32, 32), replicates=RUNS, seed=3)
    mean = gf.theory("ising", theta, ball, tolerance=0.01)["mean"].item()
    found = gf.estimate("ising", fields, ball, estimators=["plugin", "efficient"])
    assert coverage(found.sel(estimator="plugin"), mean) > 0.95 - TOLERANCE
