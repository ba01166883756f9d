"""One polynomial for the bulk of a batch, and small ones for the tiles that it misses.

On a small window the fits reach towards a phase transition, where no one polynomial will do.
"""

from collections.abc import Callable

import numpy as np

from gibbsfield.fitting.polynomial_surrogate import Linearisation, PolynomialSurrogate
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status

# Given an input and a guess at its outputs. It may fail with None.
LineariseAt = Callable[[np.ndarray, np.ndarray], Linearisation | None]

_TILE_WIDTH = 1.5  # in standard errors
_TILE_SPREAD = 0.3  # of a tile's nodes, in standard errors, so that they just fill it
_LEAST_TILE_POINTS = 4  # pilot points that make a tile worth its nodes


class PiecewiseSurrogate:
    """Tiles follow from the pilot points alone, so the order of later queries changes nothing."""

    def __init__(
        self,
        bulk: PolynomialSurrogate,
        linearise_at: LineariseAt,
        pilot_points: np.ndarray,
        tolerance: float,
    ) -> None:
        self._bulk = bulk
        self._linearise_at = linearise_at
        self._tolerance = tolerance
        missed = pilot_points[bulk(pilot_points).status != Status.OK]
        self._tile_points = {
            key: missed[rows]
            for key, rows in self._by_tile(missed).items()
            if len(rows) >= _LEAST_TILE_POINTS
        }
        self._tiles: dict[bytes, PolynomialSurrogate | None] = {}

    def __call__(self, inputs: np.ndarray) -> Solution:
        """Rows that no piece covers keep the best guess at hand, and a status other than OK."""
        result = self._bulk(inputs)
        missed = np.flatnonzero(result.status != Status.OK)
        for key, places in self._by_tile(inputs[missed]).items():
            if key in self._tile_points and (tile := self._tile(key)):
                rows = missed[places]
                result[rows] = tile(inputs[rows])
        return result

    def _by_tile(self, inputs: np.ndarray) -> dict[bytes, list[int]]:
        tiles: dict[bytes, list[int]] = {}
        for row, index in enumerate(np.rint(self._bulk.standardised(inputs) / _TILE_WIDTH)):
            tiles.setdefault(index.astype(int).tobytes(), []).append(row)
        return tiles

    def _tile(self, key: bytes) -> PolynomialSurrogate | None:
        if key not in self._tiles:
            points = self._tile_points[key]
            centre = points.mean(axis=0)
            start = self._linearise_at(centre, self._bulk(centre[None]).value[0])
            axes = _TILE_SPREAD * self._bulk.axes
            tolerance = self._tolerance / _TILE_SPREAD
            self._tiles[key] = (
                PolynomialSurrogate(start, axes, points, tolerance) if start else None
            )
        return self._tiles[key]
