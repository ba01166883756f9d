"""Draws from densities exp(Legendre series) on [−1, 1], by rejection from the uniform law.

Many sites are drawn together, in loops simple enough for the compiler to vectorise.
"""

from math import ceil, exp, pi, sqrt

import numpy as np
from numba import njit
from numpy.polynomial import legendre

from gibbsfield.errors import SamplingError
from gibbsfield.sampling.legendre import fill_legendre
from gibbsfield.sampling.vectors import WORDS, advance, bare_kernel, inlined, seed_streams, store

BATCH = 256  # sites and lanes that are drawn together; their work stays in the nearest cache
_MOST_ENERGY = 2000.0  # summed over the coefficients; a draw could take as many proposals
_SLACK = 0.3  # how far a log density may rise above its maximum on the grid
_GRID_FROM = 2.0  # the summed coefficients past the quadratic, from which a grid repays its cost
# Smaller coefficients are rounding error: of a link, of the site, and inside a link that is used.
_NO_LINK, _NO_TERM, _NO_ENTRY = 1e-13, 1e-12, 1e-15
_QUADRATIC = 3  # the coefficients up to degree 2, which every series has
_TINY = 1e-300  # keeps 0/0 out of a flat density's maximum
_ONE = 0x3FF << 52  # the bits of 1.0; a random fraction makes it uniform on [1, 2)
_EXPONENT_BITS = 12  # with the sign
_ACCEPT, _REJECT, _UNSURE = 0, 1, 2


class Densities:
    """Von Neumann's (1951) rejection method, with a squeeze that spares most exponentials.

    A site's log density is P(x)·(site + Σ links[n] @ P(the n-th neighbour)), where P holds the
    Legendre polynomials.
    """

    def __init__(self, site: np.ndarray, links: np.ndarray) -> None:
        # Move what does not depend on a neighbour into the site's series, and drop the constants.
        site = site + links[:, :, 0].sum(axis=0)
        links = links.copy()
        links[:, :, 0] = links[:, 0, :] = site[0] = 0
        largest = abs(site) + abs(links).sum(axis=(0, 2))  # that each coefficient can be
        if largest.sum() > _MOST_ENERGY:
            raise SamplingError(
                "the conditional density is too sharply peaked to draw by rejection"
            )
        used = abs(links).max(axis=0) > _NO_LINK
        link_size = _length(used.any(axis=0) | used.any(axis=1))
        size = max(_QUADRATIC, link_size, _length(abs(site) > _NO_TERM))
        self._site = np.pad(site, (0, 1))[:size]
        self._links = np.ascontiguousarray(links[:, :link_size, :link_size])
        self._grid = np.ascontiguousarray(legendre.legvander(_grid_points(largest), size - 1))

    def redraw(
        self,
        random: np.random.Generator,
        state: np.ndarray,
        cells: np.ndarray,
        around: np.ndarray,
        together: int,
    ) -> None:
        """Redraw state[cell, lane] at `cells` in order, of which `together` in a row never meet."""
        key = np.uint64(random.bit_generator.random_raw())
        together = min(together, BATCH // state.shape[1])
        _redraw(key, state, cells, around, together, self._site, self._links, self._grid)


def _length(used: np.ndarray) -> int:
    """Of a series, up to its last coefficient that is used."""
    return 1 + int(np.flatnonzero(used).max(initial=0))


def _grid_points(largest: np.ndarray) -> np.ndarray:
    """Large terms of high degree need a grid to find a ceiling that is often met.

    In the angle arccos x, the second derivative of P_a is at most a², which bounds what a grid
    misses.
    """
    if largest[_QUADRATIC:].sum() <= _GRID_FROM:
        return np.zeros(0)
    bend = largest @ np.arange(len(largest)) ** 2
    count = ceil(pi / 2 * sqrt(bend / (2 * _SLACK)))
    return np.cos((np.arange(count) + 0.5) * pi / count)


@njit(cache=True)
def _redraw(
    key: np.uint64,
    state: np.ndarray,
    cells: np.ndarray,
    around: np.ndarray,
    together: int,
    site: np.ndarray,
    links: np.ndarray,
    grid: np.ndarray,
) -> None:
    """In every array of work, the last index runs over the draws that are still waiting."""
    lanes = state.shape[1]
    values = state.reshape(-1)
    basis = np.ones((len(site), BATCH))  # P_a at a neighbour's state, or at the proposal
    series = np.empty((len(site), BATCH))
    work = np.empty((2, BATCH))
    bits = np.empty(2 * BATCH, np.uint64)  # for the proposals, then for their tests
    noise = bits.view(np.float64)
    target = np.empty(BATCH, np.uint64)  # each draw's place in `values`
    source = np.empty(BATCH + 1, np.uint64)
    verdict = np.empty(BATCH, np.uint64)
    streams = seed_streams(key, bits)
    for first in range(0, len(cells), together):
        group = min(together, len(cells) - first)
        count = group * lanes
        _sum_series(values, lanes, around, first, group, site, links, basis, series)
        _subtract_ceiling(series, count, grid, work)
        for cell in range(group):
            here, start = np.uint64(cell * lanes), cells[first + cell] * lanes
            for lane in range(lanes):
                target[here + np.uint64(lane)] = start + lane
        while count:
            for start in range(0, count, WORDS):
                for half in range(2):
                    drawn, streams = advance(streams)
                    store(bits, half * BATCH + start, (drawn >> _EXPONENT_BITS) | _ONE)
            _propose(noise, series, count, basis, work)
            _squeeze(noise, work, count, verdict)
            # Write every proposal, and move the rejected draws to the front, without a branch.
            waiting = np.uint64(0)
            for i in range(count):
                rejected = verdict[i]
                if rejected == _UNSURE:
                    rejected = np.uint64(noise[BATCH + i] - 1 >= exp(work[0, i]))
                values[target[i]] = basis[1, i]
                target[waiting] = target[i]
                source[waiting] = i
                waiting += rejected
            count = np.int64(waiting)
            for a in range(len(series)):
                for i in range(count):
                    series[a, i] = series[a, source[i]]


@inlined
def _sum_series(
    values: np.ndarray,
    lanes: int,
    around: np.ndarray,
    first: int,
    group: int,
    site: np.ndarray,
    links: np.ndarray,
    basis: np.ndarray,
    series: np.ndarray,
) -> None:
    """Find the series of `group` cells from the `first` on, all but their constant terms."""
    count = group * lanes
    for a in range(1, len(site)):
        coefficient = site[a]
        for i in range(count):
            series[a, i] = coefficient
    for n in range(len(links)):
        for cell in range(group):
            here, there = np.uint64(cell * lanes), np.uint64(around[first + cell, n] * lanes)
            for lane in range(lanes):
                basis[1, here + np.uint64(lane)] = values[there + np.uint64(lane)]
        fill_legendre(basis, links.shape[2], count)
        for a in range(1, links.shape[1]):
            for b in range(1, links.shape[2]):
                coefficient = links[n, a, b]
                if abs(coefficient) > _NO_ENTRY:
                    for i in range(count):
                        series[a, i] += coefficient * basis[b, i]


@bare_kernel
def _subtract_ceiling(series: np.ndarray, count: int, grid: np.ndarray, work: np.ndarray) -> None:
    """Set the constant terms so that no series is ever above zero."""
    size = len(series)
    for i in range(count):
        # The quadratic part, with P₂ = 1.5(x² − 1/3), has its exact maximum at |x| = top.
        slope, bend = abs(series[1, i]), 1.5 * series[2, i]
        top = slope / max(-2 * bend, slope, _TINY) if bend < 0 else 1.0
        series[0, i] = -(slope * top + bend * (top * top - 1 / 3))
    for a in range(_QUADRATIC, size):
        for i in range(count):
            series[0, i] -= abs(series[a, i])  # since |P_a| ≤ 1
    if not len(grid):
        return
    # work[0] bounds the series near one point of the grid, and work[1] near all so far.
    for point in range(len(grid)):
        for i in range(count):
            work[0, i] = _SLACK
        for a in range(1, size):
            value = grid[point, a]
            for i in range(count):
                work[0, i] += value * series[a, i]
        for i in range(count):
            work[1, i] = max(work[0, i], work[1, i]) if point else work[0, i]
    for i in range(count):
        series[0, i] = max(series[0, i], -work[1, i])


@inlined
def _propose(
    noise: np.ndarray, series: np.ndarray, count: int, basis: np.ndarray, work: np.ndarray
) -> None:
    """Put uniform proposals in basis[1], and their log chances of acceptance in work[0]."""
    for i in range(count):
        basis[1, i] = 2 * noise[i] - 3
        work[0, i] = series[0, i] + series[1, i] * basis[1, i]
    fill_legendre(basis, len(series), count)
    for a in range(2, len(series)):
        for i in range(count):
            work[0, i] += series[a, i] * basis[a, i]


@inlined
def _squeeze(noise: np.ndarray, work: np.ndarray, count: int, verdict: np.ndarray) -> None:
    """A proposal with log chance −4y is accepted if uniform·exp(4y) < 1.

    The Taylor sum is between 1 − y⁵/120 and 1 times exp(y), which nearly always decides.
    """
    for i in range(count):
        y = -0.25 * work[0, i]
        taylor = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24))))
        least = (noise[BATCH + i] - 1) * (taylor * taylor) * (taylor * taylor)
        sure = least < 1 - y * (y * y) * (y * y) * (4 / 120)
        verdict[i] = _ACCEPT if sure else _REJECT if least >= 1 else _UNSURE
