"""Chains that go on from exact draws, and their counts with one bit a torus."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sampling.laws import LEVEL, chi_square, torus_law

from gibbsfield.engines import lane_counts
from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.lane_counts import LaneCounts
from gibbsfield.engines.samples import GROUPS, Samples
from gibbsfield.jackknife import standard_error
from gibbsfield.model import pairs
from gibbsfield.model.families import ising, potts, sieve
from gibbsfield.model.local import LocalFunction, as_function
from gibbsfield.sampling import sampler as sampler_module
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window


@pytest.mark.parametrize(("states", "shape"), [(2, (5, 7)), (3, (4, 3, 6)), (9, (40, 31))])
@pytest.mark.parametrize("cached", [1, 2**20])
def test_lane_counts_are_the_plain_averages(states, shape, cached, monkeypatch):
    monkeypatch.setattr(lane_counts, "_CACHED_VECTORS", cached)
    random = np.random.default_rng(states)
    offsets = np.indices((3,) * len(shape)).reshape(len(shape), -1).T

    def drawn(sites):
        chosen = random.choice(offsets, sites, replace=False).tolist()
        return LocalFunction.from_table(chosen, random.integers(3, size=(states,) * sites) / 2)

    functions = [drawn(1), drawn(2) + drawn(3) + 0.5, drawn(1) * 0.0 + 2.0]
    values = tuple(map(float, range(states)))
    tori = random.integers(states, size=(70, *shape), dtype=np.uint8)
    counts = LaneCounts(functions, values, shape)
    expected = Fields(tori, values, Window(shape, periodic=True)).means(functions)
    assert_allclose(counts.means(counts.planes(tori))[:70], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "theta", "tables"),
    [
        (ising(), [0.2, 0.2], True),
        (potts(3), [0.3, -0.2, 0.4], True),
        (potts(3), [0, 0, 0.4], False),
    ],
)
def test_renewed_tori_keep_their_law(model, theta, tables, monkeypatch):
    """Every tenth renewal is as good as independent."""
    if not tables:
        monkeypatch.setattr(pairs, "_MOST_FEATURES", 0)
    theta, shape, states = np.array(theta), (2, 3), len(model.states)
    sampler = Sampler(model, theta, shape, periodic=True)
    tori = np.concatenate(
        list(islice(sampler.renewals(1, 0, 0), 0, 10 * 2**13 // sampler.size, 10))
    )
    assert chi_square(tori, states, torus_law(model, theta, shape)) > LEVEL
    assert chi_square(tori, states, torus_law(model, 0.6 * theta, shape)) < LEVEL


@pytest.mark.parametrize(
    ("model", "theta", "shape"),
    [
        (ising(), [0.1, 0.2], (6, 6)),
        (ising(), [0.1, 0.1], (128, 128)),
        (potts(3), [0, 0.1, 0.3], (6, 6)),
        (potts(32), [0] * 31 + [0.4], (4, 4)),
        (sieve(1), [0.1, 0.2, 0.1], (4, 4)),
    ],
)
def test_a_lane_stays_in_its_group(model, theta, shape):
    sampler = Sampler(model, np.array(theta), shape, periodic=True)
    width = min(sampler.size, GROUPS)
    steps = 3
    count = steps * max(sampler.size, GROUPS)
    found = np.zeros((GROUPS, len(model.basis)))
    for groups, means in Samples(sampler, model.basis).means(1, count):
        found[groups] += means.sum(axis=1)
    expected = np.zeros_like(found)
    for block in range(GROUPS // width):
        for tori in islice(sampler.renewals(1, block, Stream.MONTE_CARLO_ENGINE), steps):
            means = Fields(tori, model.states, Window(shape, True)).means(model.basis)
            np.add.at(expected, block * width + np.arange(sampler.size) % width, means)
    assert_allclose(found, expected, atol=1e-9)


def test_the_error_is_measured_when_the_chain_is_slow(monkeypatch):
    """With one sweep between samples, near γ = 1, they are worth far less than is assumed."""
    model, theta = ising(), np.array([[0, 0.27]])

    def error():
        engine = choose_engine(model, [], 0, "monte_carlo")
        return engine.evaluate(theta, DerivativeOrder.MEANS, Accuracy(3e-4, 1)).error[0]

    usual = error()
    monkeypatch.setattr(sampler_module, "_RENEWALS_A_MIXING", 1000)
    assert error() > 1.3 * usual


def test_the_bound_with_many_parameters_is_within_its_error():
    """At θ = 0 the bound is zero, and all that is found is what 40 potentials explain by chance."""
    engine = choose_engine(potts(40), [as_function("x[0,0]==x[1,1]")], 0, "monte_carlo")
    bounds = np.array(
        [run.bound[0, 0] for run in engine.jackknife(np.zeros(40), Accuracy(1, 0.03))]
    )
    assert bounds[-1] < bounds[0] / 2
    assert bounds[0] < 2 * standard_error(bounds)
