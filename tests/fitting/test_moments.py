"""Φ̂ against plain twins, and its first-order expansion against Φ̂ itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gibbsfield as gf
from gibbsfield.fitting.moments import moments_of
from gibbsfield.fitting.moments.raking import margin_cells, rake
from gibbsfield.model.interactions import interactions
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

SEEDS = st.integers(0, 2**32 - 1)
QUICK = settings(max_examples=25, deadline=None, derandomize=True, database=None)
SPRING = gf.Model(gf.Interval(0, 1), {"square": "x[0]**2", "product": "x[0]*x[1]"})


def alternating_passes(table, rows, columns):
    for _ in range(20_000):
        table = table * (rows / table.sum(axis=1))[:, None]
        table = table * (columns / table.sum(axis=0))
        if abs(table.sum(axis=1) - rows).max() < 1e-14:
            return table
    raise AssertionError("the twin did not converge")


def raked_pair(counts, frequencies):
    q = len(frequencies)
    cells = margin_cells(q, 2, [(0,), (1,)])
    targets = np.tile(frequencies, (1, 2))
    return rake(counts.reshape(1, -1), cells, targets, frequencies[None]).reshape(q, q)


@QUICK
@given(SEEDS, st.integers(2, 6), st.sampled_from([0, 300]))
def test_raking_agrees_with_alternating_passes(seed, q, stickiness):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 30, (q, q)) + stickiness * np.eye(q, dtype=int)
    frequencies = random.dirichlet(np.full(q, 20))
    expected = alternating_passes(counts / counts.sum(), frequencies, frequencies)
    assert_allclose(raked_pair(counts, frequencies), expected, atol=1e-11)


def test_an_empty_cell_stays_empty_where_the_margins_allow():
    table = raked_pair(np.array([[5, 3, 0], [2, 6, 1], [1, 2, 4]]), np.array([0.3, 0.4, 0.3]))
    assert table[0, 2] == 0


@QUICK
@given(SEEDS, st.integers(2, 4))
def test_sparse_tables_still_get_their_margins(seed, q):
    random = np.random.default_rng(seed)
    counts = random.poisson(0.6, (q, q))
    counts[0, 0] += 1
    frequencies = random.dirichlet(np.ones(q))
    table = raked_pair(counts, frequencies)
    assert_allclose([table.sum(axis=0), table.sum(axis=1)], [frequencies] * 2, atol=1e-12)
    assert table.min() > -1e-9


def test_a_transition_seen_in_one_direction_only_is_not_lost():
    table = raked_pair(np.array([[50, 0], [2, 48]]), np.array([0.5, 0.5]))
    assert 0.5 < 100 * table[0, 1] < 2


@pytest.mark.parametrize("states", [(0.0, 1.0), (1.0, 0.0), (-1.0, 1.0)])
def test_a_long_sum_in_a_product_is_seen_to_hold_pairs_only(states):
    others = " + ".join(f"x[{i}]" for i in range(1, 30))
    found = interactions(gf.as_function(f"x[0]*({others})"), states)
    assert not found.wide_terms
    assert {part for part in found.parts if len(part) > 1} == {((0,), (i,)) for i in range(1, 30)}


@pytest.mark.parametrize("states", [(0.0, 1.0), (1.0, 0.0)])
def test_a_product_of_many_sites_is_wide_whichever_state_is_first(states):
    found = interactions(gf.as_function("*".join(f"x[{i}]" for i in range(16))), states)
    assert len(found.wide_terms) == 1


def drawn(model, theta, shape, count, seen=1.0, periodic=False, seed=0):
    mask = np.random.default_rng(0).random(shape) < seen
    data = Sampler(model, np.array(theta), shape, periodic).draw(seed, 0, count)
    return Fields.masked(data, model.states, Window(shape, periodic, mask))


PLAQUETTE = gf.Model([-1, 1], {**gf.ising().potential, "four": "x[0,0]*x[0,1]*x[1,0]*x[1,1]"})
CASES = [
    (gf.ising(), [0.3, 0.15], (96, 96)),
    (PLAQUETTE, [0.1, 0.1, 0.05], (96, 96)),
    (gf.potts(3), [0.2, -0.3, 0.4], (96, 96)),
    (gf.markov(2, 4), np.linspace(-0.3, 0.3, 16), (20_000,)),
    (SPRING, [-60, 60], (4000,)),
]


@pytest.mark.parametrize(("model", "theta", "shape"), CASES)
def test_on_a_whole_torus_the_moments_are_the_plain_averages(model, theta, shape):
    data = drawn(model, theta, shape, 2).data
    torus = Fields(data, model.states, Window(shape, periodic=True))
    found = moments_of(model.basis, model.states)(torus)
    assert_allclose(found, torus.means(model.basis), atol=1e-11)


@pytest.mark.parametrize(("model", "theta", "shape"), CASES)
def test_the_linearised_functions_explain_the_moments_and_plain_averages_do_not(
    model, theta, shape
):
    moments = moments_of(model.basis, model.states)
    fields = drawn(model, theta, shape, 64, seen=0.7)
    linear = moments.linearised(drawn(model, theta, shape, 32, seed=1))
    found = moments(fields)

    def unexplained(functions):
        return ((found - fields.means(functions)).var(axis=0) / found.var(axis=0)).max()

    # What is left is of second order: about the table's cells over its placements.
    assert unexplained(linear) < 0.02 < unexplained(model.basis)
