"""The parts under the samplers, each against a plain twin."""

from itertools import product

import numpy as np
import pytest
from numba import njit
from numpy.polynomial import legendre
from sampling.laws import LEVEL
from scipy import stats

from gibbsfield.model.diagram import Diagram
from gibbsfield.model.families import ising, second_order
from gibbsfield.sampling.bounds import extreme, ranges
from gibbsfield.sampling.contraction import schedule_needed
from gibbsfield.sampling.layout import Layout
from gibbsfield.sampling.rejection import BATCH, Densities
from gibbsfield.sampling.tiling import Tiling
from gibbsfield.sampling.vectors import WORDS, advance, keyed_word, seed_streams, store


def test_keyed_words_are_splitmix64():
    found = [keyed_word(np.uint64(1234567), counter) for counter in range(3)]
    assert found == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_streams_are_numpys_sfc64():
    @njit
    def fill(seeds, out):
        streams = seed_streams(np.uint64(7), seeds)
        for start in range(0, len(out), WORDS):
            bits, streams = advance(streams)
            store(out, start, bits)

    seeds, out = np.empty(4 * WORDS, np.uint64), np.empty(100 * WORDS, np.uint64)
    fill(seeds, out)
    for word in range(WORDS):
        twin = np.random.SFC64()
        twin.state = twin.state | {"state": {"state": seeds[word::WORDS].copy()}}
        assert np.array_equal(out[word::WORDS], twin.random_raw(100))


def test_extremes_over_ranges_of_states():
    table = np.random.default_rng(0).normal(size=(3, 3, 3))
    least = extreme(Diagram.from_table(table), np.minimum)
    for symbols in product(range(6), repeat=3):
        box = tuple(slice(low, high + 1) for low, high in ranges(3)[list(symbols)])
        assert least.leaves[least.classify(symbols)] == table[box].min()


@pytest.mark.parametrize("shape", [(3, 3), (4, 6), (6, 9), (5, 8), (7, 4)])
@pytest.mark.parametrize(
    "lags", [[(0, 1), (1, 0)], [(1, 1), (0, 1)], [(1, 2)], [(2, 0), (0, 1)], [(2, 2)]]
)
def test_neighbours_on_a_torus_never_share_a_colour(shape, lags):
    neighbours = np.concatenate([lags, -np.array(lags)])
    colours = Tiling(shape, True, neighbours, 1).colours(list(np.indices(shape)))
    assert all((colours != np.roll(colours, lag, (0, 1))).all() for lag in lags)


@pytest.mark.parametrize("lags", [[(40, 40)], [(0, 6), (1, 1)], [(2, 0), (0, 1), (3, -3)]])
def test_distant_neighbours_need_few_colours(lags):
    tiling, at = (
        Tiling((50, 50), False, np.vstack([lags, -np.array(lags)]), 1),
        np.indices((50, 50)),
    )
    colours = tiling.colours(list(at))
    assert colours.max() < 16
    assert all((colours != tiling.colours(list((at.T + lag).T))).all() for lag in lags)


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (5, 3)])
@pytest.mark.parametrize("model", [ising(), second_order()])
def test_the_contraction_bound_covers_the_whole_window(model, shape):
    """Follow the distances site by site on the actual window, not on one period of it."""
    rates = np.linspace(0.3, 1, len(model.neighbours)) / len(model.neighbours)
    tiling = Tiling(shape, False, model.neighbours, 1)
    schedule, bound = schedule_needed(tiling, rates, rates, 1e-6)
    layout = Layout(tiling, int(schedule.max()))
    distance = np.ones(layout.size)
    for rings in schedule[::-1]:
        for start, end in zip(layout.starts, layout.ends[:, rings], strict=True):
            for cell in layout.cells[start:end]:
                distance[cell] = distance[cell + layout.steps] @ rates
    assert distance[layout.core].sum() <= bound <= 1e-6
    assert schedule_needed(tiling, 2 * rates, rates, 1e-6) is None


@pytest.mark.parametrize(
    "series",
    [
        [0, 0],
        [0, -1.5],
        [0, 40],
        [0, 3, -20],
        [0, 0.5, 4],
        [0, 1, -1, 0.7],
        [0, 9, -20, 30, 5, -9],
    ],
)
def test_rejection_draws_the_density(series):
    state, cells = np.zeros((2**12, 32)), np.arange(2**12)
    densities = Densities(np.array(series, float), np.zeros((1, len(series), len(series))))
    densities.redraw(np.random.default_rng(1), state, cells, cells[:, None].copy(), BATCH)
    edges = np.linspace(-1, 1, 200_001)

    def p_value(factor):
        mass = np.exp(factor * legendre.legval(edges[1:] - 5e-6, series)).cumsum()
        return stats.kstest(state.ravel(), lambda x: np.interp(x, edges[1:], mass / mass[-1]))[1]

    assert p_value(1) > LEVEL
    assert p_value(1.1) < LEVEL or not any(series)
