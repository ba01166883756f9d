"""The products of tiles, against a sum over every pair of sites."""

import numpy as np
import pytest

from gibbsfield.model.local import LocalFunction, as_function
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.tile_sums import TileSums
from gibbsfield.windows.tiles import SHELLS, Tiles
from gibbsfield.windows.window import Window

SPINS = (-1.0, 1.0)
WIDE = "*".join(f"x[{i},{j}]" for i in range(3) for j in range(3))


def contributions(fields, term, centre):
    """[replicate, site]: a term less its centre, over its placements, at its first corner."""
    window = fields.window
    values = fields.state_values()
    if not window.periodic:
        values = np.pad(values, [(0, 0), *((0, n) for n in term.span)], constant_values=np.nan)
    axes = tuple(range(1, values.ndim))
    inside = (slice(None), *map(slice, window.shape))
    columns = [np.roll(values, -offset, axes)[inside] for offset in term.offsets]
    placed = np.isfinite(sum(columns))
    centred = placed * (term([np.nan_to_num(column) for column in columns]) - centre)
    return centred.reshape(len(values), -1) / placed[0].sum()


def shell_of_each_pair(window, side):
    tiles = np.indices(window.shape).reshape(len(window.shape), -1).T // side
    apart = abs(tiles[:, None] - tiles)
    if window.periodic:
        apart = np.minimum(apart, tiles.max(axis=0) + 1 - apart)
    return np.linalg.norm(apart, axis=-1).round()


@pytest.mark.parametrize("periodic", [False, True], ids=["box", "torus"])
@pytest.mark.parametrize(
    ("shape", "side", "states", "missing", "text"),
    [
        ((1200,), 2, SPINS, 0, "x[0] + x[0]*x[3]"),
        ((23, 19), 2, SPINS, 0.2, "x[0,0] + x[0,1]*x[1,0] + x[0,0]*x[0,2]"),
        ((12, 31), 3, (0.0, 1.0, 2.0), 0, "(x[0,0]<x[1,1]) + x[0,0]*x[2,0]*x[0,2]*x[2,2]*x[3,3]"),
        ((4, 16), 2, SPINS, 0, f"{WIDE} + x[0,0]"),
        ((7, 6, 11), 2, SPINS, 0.1, "x[0,0,0]*x[0,1,1] + x[0,0,0]*x[1,0,0]"),
        ((14, 9), 2, Interval(0, 1), 0.1, "x[0,0] + (x[0,0]-x[1,1])**2"),
    ],
    ids=["chain", "holes", "two tables", "wide term", "cube", "interval"],
)
def test_shells_hold_the_products_of_their_pairs(shape, side, states, missing, text, periodic):
    random = np.random.default_rng(shape)
    window = Window(shape, periodic, random.random(shape) >= missing)
    data = random.random((3, *shape))
    if not isinstance(states, Interval):
        data = (data * len(states)).astype(np.uint8)
    fields = Fields.masked(data, states, window)
    terms = as_function(text).terms
    centres = random.normal(size=len(terms))
    weights = random.normal(size=(len(terms), 11))  # more sums than there are lanes
    tiles = Tiles(window, side)

    totals, products = TileSums(terms, centres, weights, states, window).products(fields, tiles)

    means = fields.means([LocalFunction((term,)) for term in terms])
    np.testing.assert_allclose(totals, (means - centres) @ weights, atol=1e-5)
    each = np.array([contributions(fields, *pair) for pair in zip(terms, centres, strict=True)])
    sites = np.einsum("trs,tw->rsw", each, weights)
    shells = shell_of_each_pair(window, side)
    observed = window.observed.ravel() / window.sites
    for shell in range(SHELLS):
        pairs = shells == shell
        expected = (sites * (pairs @ sites)).sum(axis=1)
        np.testing.assert_allclose(products[:, shell], expected, rtol=1e-4, atol=1e-7)
        assert tiles.shares()[shell] == pytest.approx(observed @ pairs @ observed, rel=1e-5)
