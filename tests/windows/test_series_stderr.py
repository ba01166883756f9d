import numpy as np
import pytest

import gibbsfield as gf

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
