"""Draws from densities exp(Legendre series) on [−1, 1], by rejection from the uniform law.

Many sites are drawn together, in loops simple enough for the compiler to vectorise.
"""

from math import ceil, exp, pi, sqrt

import numpy as np
from numba import njit
from numpy.polynomial import legendre

from gibbsfield.errors import SamplingError
from gibbsfield.sampling.legendre import fill_legendre
from gibbsfield.sampling.vectors import WORDS, advance, seed_streams, store

BATCH = 256
_MOST_ENERGY = 2000.0
_SLACK = 0.3  # how far a log density may rise above its maximum on the grid
_ONE = 0x3FF << 52  # the bits of 1.0; a random fraction makes it uniform on [1, 2)
_ACCEPT, _REJECT, _UNSURE = 0, 1, 2


class Densities:
    """A site's log density is P(x)·(site + Σ links[n] @ P(the n-th neighbour))."""

    def __init__(self, site: np.ndarray, links: np.ndarray) -> None:
        # Move what does not depend on a neighbour into the site's series, and drop the zeros.
        site, links = site + links[:, :, 0].sum(axis=0), links.copy()
        links[:, :, 0] = links[:, 0, :] = site[0] = 0
        sizes = abs(site) + abs(links).sum(axis=(0, 2))
        if sizes.sum() > _MOST_ENERGY:
            raise SamplingError(
                "the conditional density is too sharply peaked to draw by rejection"
            )
        used = abs(links).max(axis=0) > 1e-13
        size = 1 + np.flatnonzero(used.any(axis=0) | used.any(axis=1)).max(initial=0)
        length = max(3, size, 1 + np.flatnonzero(abs(site) > 1e-12).max(initial=0))
        self._site = np.pad(site, (0, 1))[:length]
        self._links = np.ascontiguousarray(links[:, :size, :size])
        # Large terms of high degree need a grid to find a ceiling that is often met. In the angle
        # arccos x, the second derivative of P_a is at most a², which bounds what a grid misses.
        bend = sizes @ np.arange(len(sizes)) ** 2
        count = ceil(pi / 2 * sqrt(bend / (2 * _SLACK))) if sizes[3:].sum() > 2 else 0
        points = np.cos((np.arange(count) + 0.5) * pi / max(count, 1))
        self._grid = np.ascontiguousarray(legendre.legvander(points, length - 1))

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
        tables = self._site, self._links, self._grid
        _redraw(key, state, cells, around, min(together, BATCH // state.shape[1]), *tables)


@njit(cache=True, error_model="numpy")
def _subtract_ceiling(series: np.ndarray, count: int, grid: np.ndarray, work: np.ndarray) -> None:
    """Set the constant terms so that no series is ever above zero."""
    size = len(series)
    for i in range(count):
        # The quadratic part has its exact maximum; |P_a| ≤ 1 bounds the rest.
        slope, bend = abs(series[1, i]), 1.5 * series[2, i]
        top = slope / max(-2 * bend, slope, 1e-300) if bend < 0 else 1.0
        series[0, i] = -(slope * top + bend * (top * top - 1 / 3))
    for a in range(3, size):
        for i in range(count):
            series[0, i] -= abs(series[a, i])
    for point in range(len(grid)):
        for i in range(count):
            work[0, i] = _SLACK
        for a in range(1, size):
            value = grid[point, a]
            for i in range(count):
                work[0, i] += value * series[a, i]
        for i in range(count):
            work[1, i] = max(work[0, i], work[1, i]) if point else work[0, i]
    for i in range(count if len(grid) else 0):
        series[0, i] = max(series[0, i], -work[1, i])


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
    lanes, size = state.shape[1], len(site)
    basis, series, work = np.ones((size, BATCH)), np.empty((size, BATCH)), np.empty((2, BATCH))
    bits = np.empty(2 * BATCH, np.uint64)
    noise, flat = bits.view(np.float64), state.reshape(-1)
    target, source = np.empty(BATCH, np.uint64), np.empty(BATCH + 1, np.uint64)
    verdict = np.empty(BATCH, np.uint64)
    streams = seed_streams(key, bits)
    for first in range(0, len(cells), together):
        group = min(together, len(cells) - first)
        count = group * lanes
        for a in range(1, size):
            value = site[a]
            for i in range(count):
                series[a, i] = value
        for n in range(len(links)):
            for c in range(group):
                here, there = np.uint64(c * lanes), np.uint64(around[first + c, n] * lanes)
                for i in range(lanes):
                    basis[1, here + np.uint64(i)] = flat[there + np.uint64(i)]
            fill_legendre(basis, links.shape[2], count)
            for a in range(1, links.shape[1]):
                for b in range(1, links.shape[2]):
                    value = links[n, a, b]
                    for i in range(count if abs(value) > 1e-15 else 0):
                        series[a, i] += value * basis[b, i]
        for c in range(group):
            here, start = np.uint64(c * lanes), cells[first + c] * lanes
            for i in range(lanes):
                target[here + np.uint64(i)] = start + i
        _subtract_ceiling(series, count, grid, work)
        while count:
            for start in range(0, count, WORDS):
                for half in range(2):
                    drawn, streams = advance(streams)
                    store(bits, half * BATCH + start, (drawn >> 12) | _ONE)
            for i in range(count):
                basis[1, i] = 2 * noise[i] - 3
                work[0, i] = series[0, i] + series[1, i] * basis[1, i]
            fill_legendre(basis, size, count)
            for a in range(2, size):
                for i in range(count):
                    work[0, i] += series[a, i] * basis[a, i]
            for i in range(count):
                # Accept if uniform·exp(4y) < 1. The Taylor sum is between 1 − y⁵/120 and 1
                # times exp(y), which nearly always decides without an exponential.
                y = -0.25 * work[0, i]
                taylor = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24))))
                least = (noise[BATCH + i] - 1) * (taylor * taylor) * (taylor * taylor)
                sure = least < 1 - y * (y * y) * (y * y) * (1 / 30)
                verdict[i] = _ACCEPT if sure else _REJECT if least >= 1 else _UNSURE
            left = np.uint64(0)
            for i in range(count):
                rejected = verdict[i]
                if rejected == _UNSURE:
                    rejected = np.uint64(noise[BATCH + i] - 1 >= exp(work[0, i]))
                flat[target[i]] = basis[1, i]
                target[left], source[left] = target[i], i
                left += rejected
            count = np.int64(left)
            for a in range(size):
                for i in range(count):
                    series[a, i] = series[a, source[i]]
