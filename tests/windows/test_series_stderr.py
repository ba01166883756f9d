import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.windows.series_stderr import _wave_variances

PLAIN = {"estimators": ["empirical"]}


@pytest.mark.parametrize("shape", [(12, 12), (40, 40), (20, 40), (90, 90), (70, 140), (18, 18, 18)])
@pytest.mark.parametrize("holes", [0, 0.2])
def test_transposed_data_have_the_same_interval(shape, holes):
    random = np.random.default_rng(1)
    fields = np.where(random.random(shape) < holes, np.nan, random.choice([-1, 1], (3, *shape)))
    model = gf.ising(len(shape))
    pair = f"x{[0] * len(shape)}*x{[1] * len(shape)}"
    found = gf.estimate(model, fields, pair, **PLAIN)
    turned = gf.estimate(model, np.moveaxis(fields, 1, -1), pair, **PLAIN)
    for name in "stderr", "lower":
        np.testing.assert_allclose(turned[name], found[name], rtol=1e-4)


def test_a_sticky_chain_with_gaps_is_covered():
    count, length = 2000, 2000
    random = np.random.default_rng(2)
    flips = random.random((count, length)) < 0.015
    flips[:, 0] = random.random(count) < 0.5
    chains = np.where(random.random(length) < 0.3, np.nan, flips.cumsum(axis=1) % 2)
    found = gf.estimate("markov(2)", chains, "x[0]", **PLAIN)
    covered = ((found["lower"] < 0.5) & (found["upper"] > 0.5)).mean()
    assert abs(covered - 0.95) < 4 * np.sqrt(0.95 * 0.05 / count)


@pytest.mark.parametrize(("side", "boundary"), [(16, "infinite"), (24, "periodic")])
def test_a_pattern_that_comes_in_clumps_is_covered_on_a_small_window(side, boundary):
    count = 20_000
    ball = "x[-1,0] + x[0,-1] + x[0,0] + x[0,1] + x[1,0] == 5"
    fields = gf.sample(
        "ising", [0.05, 0.2], (side, side), replicates=count, seed=3, boundary=boundary
    )
    found = gf.estimate("ising", fields, ball, **PLAIN)
    mean = found["value"].mean()
    covered = ((found["lower"] < mean) & (found["upper"] > mean)).mean()
    assert abs(covered - 0.95) < 4 * np.sqrt(0.95 * 0.05 / count)


@pytest.mark.parametrize("periodic", [False, True])
def test_the_variances_of_an_autoregressions_waves_are_its_quadratic_forms(periodic):
    length, correlation = 9, 0.8
    lags = abs(np.subtract.outer(*[np.arange(length)] * 2))
    covariance = correlation**lags
    if periodic:
        covariance = (covariance + correlation ** (length - lags)) / (1 - correlation**length)
    waves = np.arange(length)
    cosines = np.cos(np.pi * np.outer(waves, np.arange(length) + 0.5) / length)
    expected = np.diag(cosines @ covariance @ cosines.T) / (cosines**2).sum(axis=1)
    found = _wave_variances(np.array([correlation]), waves, length, periodic)
    np.testing.assert_allclose(found[0], expected)
