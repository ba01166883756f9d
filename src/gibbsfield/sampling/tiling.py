"""How a window is spread over lanes, and coloured.

A cell is one site of many lanes. Lanes hold replicates; a large window is also folded, so that
its tiles lie in different lanes. This depends on the shape alone, never on the number of
replicates.
"""

from itertools import count
from typing import Any

import numpy as np

from gibbsfield.sampling.vectors import WORDS

_TILE_CELLS = 4096  # at most, if the lanes allow: half a megabyte, which stays in the cache


def lane_bits(chosen: np.ndarray) -> np.ndarray:
    """Turn [..., lane] into [..., word], with all bits of the chosen lanes set."""
    bits = np.repeat(chosen, 64 * WORDS // chosen.shape[-1], axis=-1)
    return np.ascontiguousarray(np.packbits(bits, axis=-1, bitorder="little")).view(np.uint64)


def round_up(number: Any, multiple: Any) -> Any:
    return -(-number // multiple) * multiple


def colour_period(neighbours: np.ndarray) -> np.ndarray:
    """A short period along each axis, such that no two neighbours are whole periods apart."""
    longest = abs(neighbours).max(axis=0, initial=0) + 1
    periods = (np.minimum(length, longest) for length in count(1))
    return next(period for period in periods if (neighbours % period).any(axis=1).all())


class Tiling:
    """A window cut into `folds` tiles an axis, and coloured so that one colour's sites never meet.

    A ring is as wide as the neighbours reach. Rings around every tile would mostly be wasted, so a
    window that is folded first grows by `margin` rings, and only what a schedule asks beyond those
    goes around the tiles.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        periodic: bool,
        neighbours: np.ndarray,
        lanes: int,
        margin: int = 0,
    ) -> None:
        self.shape = shape
        self.periodic = periodic
        self.neighbours = neighbours
        self.lanes = lanes
        self.reach = abs(neighbours).max(axis=0, initial=0)
        sides = np.array(shape)
        odd_torus = periodic and (sides % 2).any()
        self.chequered = (neighbours.sum(axis=1) % 2).all() and not odd_torus
        self.period = np.full(len(shape), 2) if self.chequered else colour_period(neighbours)
        if periodic and (sides % self.period).any():
            self.period = self.reach + 1
        # Seams cost more in more dimensions: planes fold past 64², and cubes past 32³.
        folded = sides.prod() > 8 ** (len(shape) + 2)
        self.margin = margin if folded and not periodic else 0
        self.border = round_up(self.margin * self.reach, self.period)
        self.folds = np.ones_like(sides)
        self.tile = sides + 2 * self.border
        if folded:
            self._fold()
        self.replicates = lanes // int(self.folds.prod())

    def _fold(self) -> None:
        """Halve the longest side, while the tiles are still large beside their seams."""
        sides = self.tile.copy()
        while self.tile.prod() > _TILE_CELLS and self.folds.prod() < self.lanes:
            pieces = 2 * self.folds
            halves = round_up(sides, pieces * self.period) // pieces
            possible = halves >= 2 * self.period + self.reach
            if self.periodic:
                possible &= halves * pieces == sides
            if not possible.any():
                break
            axis = np.argmax(np.where(possible, self.tile, 0))
            self.folds[axis] = pieces[axis]
            self.tile[axis] = halves[axis]

    def cells(self, rings: Any, tile: np.ndarray | None = None) -> Any:
        """The number of cells within `rings` rings of a tile, for one number or for an array."""
        sides = self.tile if tile is None else tile
        return (sides + 2.0 * np.multiply.outer(rings, self.reach)).prod(axis=-1)

    def rings(self, margins: Any) -> Any:
        """The rings around each tile that give the window these margins."""
        return np.maximum(margins - self.margin, 0)

    def inside(self) -> np.ndarray:
        """For each cell of a tile, the bits of the lanes in which it is a site of the window."""
        tile_of_lane = np.indices((self.replicates, *self.folds)).reshape(-1, self.lanes)[1:]
        inside = np.full(WORDS, ~np.uint64(0))
        for axis, side in enumerate(self.tile):
            at = np.arange(side)[:, None] + side * tile_of_lane[axis] - self.border[axis]
            inside = inside[..., None, :] & lane_bits((at >= 0) & (at < self.shape[axis]))
        return inside

    def colours(self, coordinates: list[np.ndarray]) -> np.ndarray:
        if self.chequered:
            return sum(coordinates[1:], coordinates[0]) % 2
        colour = np.zeros((), np.int64)
        for at, period, side in zip(coordinates, self.period, self.tile, strict=True):
            own = at % period
            # On a torus, the sites after the last whole period need colours of their own.
            extra = side % period if self.periodic else 0
            if extra:
                own = np.where(at >= side - extra, period + own, own)
            colour = colour * (period + extra) + own
        return colour

    def unfold(self, lanes: np.ndarray) -> np.ndarray:
        """Turn [lane, site of a tile] into [replicate, *shape]."""
        dim = len(self.shape)
        tiles = lanes.reshape(self.replicates, *self.folds, *self.tile)
        fold_then_site = [1 + axis + part for axis in range(dim) for part in (0, dim)]
        whole = tiles.transpose(0, *fold_then_site).reshape(-1, *(self.folds * self.tile))
        return whole[:, *map(slice, self.border, self.border + self.shape)]
