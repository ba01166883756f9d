"""Where a window's sites lie in memory, and in which order a sweep visits them.

A cell is one site of many lanes. Lanes hold replicates; a large window is also folded, so that
its tiles lie in different lanes. The layout depends on the shape alone, never on the number of
replicates.
"""

from collections.abc import Sequence
from itertools import count, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from gibbsfield.sampling.vectors import WORDS, load, store

_TILE = 4096


def strides(shape: Sequence[int] | np.ndarray) -> np.ndarray:
    """How far a step along each axis moves in a flattened array: `offsets @ strides(shape)`."""
    return np.cumprod([1, *shape[:0:-1]])[::-1]


def _lane_bits(chosen: np.ndarray) -> np.ndarray:
    """Turn [..., lane] into [..., word], with all bits of the chosen lanes set."""
    bits = np.repeat(chosen, 64 * WORDS // chosen.shape[-1], axis=-1)
    return np.ascontiguousarray(np.packbits(bits, axis=-1, bitorder="little")).view(np.uint64)


def colour_period(neighbours: np.ndarray) -> np.ndarray:
    """A short period along each axis, such that no two neighbours are whole periods apart."""
    longest = abs(neighbours).max(axis=0, initial=0) + 1
    periods = (np.minimum(length, longest) for length in count(1))
    return next(period for period in periods if (neighbours % period).any(axis=1).all())


class Tiling:
    """How a window is folded into lanes and coloured, so that one colour's sites never meet.

    Rings around every tile would mostly be wasted, so a window that is folded first grows by
    `margin` rings, and only what a schedule asks beyond those goes around the tiles.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        periodic: bool,
        neighbours: np.ndarray,
        lanes: int,
        margin: int = 0,
    ) -> None:
        self.shape, self.periodic, self.neighbours, self.lanes = shape, periodic, neighbours, lanes
        sides = np.array(shape)
        self.reach = abs(neighbours).max(axis=0, initial=0)
        self.chequered = (neighbours.sum(axis=1) % 2).all() and not (periodic and any(sides % 2))
        self.period = np.full(len(shape), 2) if self.chequered else colour_period(neighbours)
        if periodic and (sides % self.period).any():
            self.period = self.reach + 1
        folded = sides.prod() > 8 ** (len(shape) + 2)
        self.margin = margin if folded and not periodic else 0
        self.border = -(-self.margin * self.reach // self.period) * self.period
        sides = sides + 2 * self.border
        self.folds, self.tile = np.ones_like(sides), sides.copy()
        # Tiles should fit the cache, and still be large beside their seams.
        while folded and self.tile.prod() > _TILE and self.folds.prod() < lanes:
            halves = -(-sides // (2 * self.folds * self.period)) * self.period
            possible = (halves >= 2 * self.period + self.reach) & (
                (halves * 2 * self.folds == sides) | (not periodic)
            )
            if not possible.any():
                break
            axis = np.argmax(self.tile * possible)
            self.folds[axis], self.tile[axis] = 2 * self.folds[axis], halves[axis]
        self.replicates = lanes // int(self.folds.prod())

    def cells(self, rings: Any, tile: np.ndarray | None = None) -> Any:
        """The number of cells within `rings` rings of a tile, for one number or for an array."""
        sides = self.tile if tile is None else tile
        return (sides + 2.0 * np.multiply.outer(rings, self.reach)).prod(axis=-1)

    def rings(self, margins: Any) -> Any:
        """The rings around each tile that give the window these margins."""
        return np.maximum(margins - self.margin, 0)

    def inside(self) -> np.ndarray:
        """For each cell of a tile, the bits of the lanes in which it is a site of the window."""
        lanes = np.indices((self.replicates, *self.folds)).reshape(-1, self.lanes)[1:]
        inside = np.full(WORDS, ~np.uint64(0))
        for axis, side in enumerate(self.tile):
            at = np.arange(side)[:, None] + side * lanes[axis] - self.border[axis]
            inside = inside[..., None, :] & _lane_bits((at >= 0) & (at < self.shape[axis]))
        return inside

    def colours(self, coordinates: list[np.ndarray]) -> np.ndarray:
        if self.chequered:
            return sum(coordinates[1:], coordinates[0]) % 2
        colour = np.zeros((), np.int64)
        for at, period, side in zip(coordinates, self.period, self.tile, strict=True):
            # On a torus, the sites after the last whole period need colours of their own.
            extra = side % period if self.periodic else 0
            own = (
                np.where(at >= side - extra, period + at % period, at % period)
                if extra
                else at % period
            )
            colour = colour * (period + extra) + own
        return colour

    def unfold(self, lanes: np.ndarray) -> np.ndarray:
        """Turn [lane, site of a tile] into [replicate, *shape]."""
        dim = len(self.shape)
        tiles = lanes.reshape(self.replicates, *self.folds, *self.tile)
        order = [0, *(1 + axis + part for axis in range(dim) for part in (0, dim))]
        whole = tiles.transpose(order).reshape(self.replicates, *(self.folds * self.tile))
        return whole[(slice(None), *map(slice, self.border, self.border + self.shape))]


class Route(NamedTuple):
    """A layout as the kernels read it. See `Layout`, and `Layout.seams` for the last three."""

    cells: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    steps: np.ndarray
    seam_cells: np.ndarray
    seam_moves: np.ndarray
    seam_masks: np.ndarray


class Layout:
    """A tile with `rings` rings around it. One more ring is read, but never updated.

    `cells[starts[c] : ends[c, m]]` are the cells of colour c within m rings. Their order does not
    depend on `rings`, so a longer run meets the same random numbers at the same sites.
    """

    def __init__(self, tiling: Tiling, rings: int) -> None:
        self.tiling, self.rings = tiling, rings
        pad = tiling.reach * (rings + 1)
        self.padded = tiling.tile + 2 * pad
        self.size = prod(self.padded.tolist())
        self.strides = strides(self.padded)
        self.steps = tiling.neighbours @ self.strides
        self.coordinates = list(np.ix_(*map(np.arange, -pad, tiling.tile + pad)))
        ring = np.zeros(self.padded, np.int64)
        for at, side, reach in zip(self.coordinates, tiling.tile, tiling.reach, strict=True):
            ring = np.maximum(ring, -(-np.maximum(-at, at - side + 1) // max(reach, 1)))
        active = np.flatnonzero(ring <= rings)
        rank = (tiling.colours(self.coordinates) * (rings + 1) + ring).ravel()[active]
        self.cells = active[np.argsort(rank, kind="stable")]
        counts = np.bincount(rank, minlength=(rank.max() // (rings + 1) + 1) * (rings + 1))
        self.ends = counts.cumsum().reshape(-1, rings + 1)
        self.starts = np.concatenate([[0], self.ends[:-1, -1]])
        self.core = np.flatnonzero(ring == 0)

    def route(self) -> Route:
        return Route(self.cells, self.starts, self.ends, self.steps, *self.seams())

    def seams(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What `stitch` copies across the edges of tiles and around a torus.

        Returns the cells, rows of (end in cells, step to the source, lane shift in bits), and for
        each row the mask of the lanes that it fills.
        """
        tiling, bits = self.tiling, 64 * WORDS // self.tiling.lanes
        cells, moves, masks = [np.zeros(0, np.int64)], [], []
        for axis, way, wraps in product(range(len(tiling.shape)), (-1, 1), (False, True)):
            folds, stride = tiling.folds[axis], int(tiling.folds[axis + 1 :].prod())
            source = np.arange(tiling.lanes) // stride % folds + way
            filled = ((source < 0) | (source >= folds)) == wraps
            if not filled.any() or (wraps and not tiling.periodic):
                continue
            at, side = self.coordinates[axis], tiling.tile[axis]
            beyond = -at if way < 0 else at - side + 1
            ghost = (beyond > 0) & (beyond <= tiling.reach[axis])
            cells.append(np.flatnonzero(np.broadcast_to(ghost, self.padded)))
            shift = way * (1 - folds * wraps) * stride * bits
            moves.append((sum(map(len, cells)), -way * side * self.strides[axis], shift))
            masks.append(_lane_bits(filled))
        return (
            np.concatenate(cells),
            np.array(moves, np.int64).reshape(-1, 3),
            np.array(masks, np.uint64).ravel(),
        )


@njit(cache=True)
def stitch(state: np.ndarray, planes: int, route: Route) -> None:
    """Refresh the cells that mirror another tile's edge. `state` has a spare vector at each end."""
    cells, moves, masks = route.seam_cells, route.seam_moves, route.seam_masks
    start = 0
    for row in range(len(moves)):
        end, step, shift = moves[row, 0], moves[row, 1], moves[row, 2]
        mask, bit = load(masks, WORDS * row), shift & 63
        for i in range(start, end):
            for plane in range(planes):
                here = (cells[i] * planes + plane) * WORDS
                there = here + step * planes * WORDS + (shift >> 6)
                moved = (load(state, there) >> bit) | ((load(state, there + 1) << 1) << (63 - bit))
                store(state, here, (moved & mask) | (load(state, here) & (mask ^ -1)))
        start = end


@njit(cache=True)
def read_lanes(state: np.ndarray, stride: int, core: np.ndarray, out: np.ndarray) -> None:
    """Copy the core's 64 bytes a cell into out[lane, site], as 64 bytes or as 512 bits."""
    row = np.empty(256, np.uint8)
    for start in range(0, len(core), len(row)):
        cells = core[start : start + len(row)]
        for byte in range(64):
            for i in range(len(cells)):
                row[i] = state[np.uint64(cells[i] * stride + byte)]
            bits = len(out) // 64
            for bit in range(bits):
                target, keep = out[byte * bits + bit, start:], 255 if bits == 1 else 1
                for i in range(len(cells)):
                    target[i] = (row[i] >> bit) & keep
