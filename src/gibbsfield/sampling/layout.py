"""Where a tile's cells lie in memory, and in which order a sweep visits them."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from numba import njit

from gibbsfield.sampling.tiling import Tiling, lane_bits, round_up
from gibbsfield.sampling.vectors import WORDS, load, store

_CELL_BYTES = 8 * WORDS  # of one plane
_READ_TOGETHER = 256  # cells; their 16 kB stay in the nearest cache while each lane is copied out


def strides(shape: Sequence[int] | np.ndarray) -> np.ndarray:
    """How far a step along each axis moves in a flattened array: `offsets @ strides(shape)`."""
    return np.cumprod([1, *shape[:0:-1]])[::-1]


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
    depend on `rings`, so a longer run meets the same random numbers at the same sites. `steps` lead
    from a cell to its neighbours, and `core` lists the tile's own cells.
    """

    def __init__(self, tiling: Tiling, rings: int) -> None:
        self.tiling = tiling
        self.rings = rings
        pad = tiling.reach * (rings + 1)
        self.padded = tiling.tile + 2 * pad
        self.size = prod(self.padded.tolist())
        self.strides = strides(self.padded)
        self.steps = tiling.neighbours @ self.strides
        self.coordinates = list(np.ix_(*map(np.arange, -pad, tiling.tile + pad)))
        ring = self._ring_of_each_cell()
        self.core = np.flatnonzero(ring == 0)
        updated = np.flatnonzero(ring <= rings)
        # Sort by colour, and within a colour by ring.
        rank = (tiling.colours(self.coordinates) * (rings + 1) + ring).ravel()[updated]
        self.cells = updated[np.argsort(rank, kind="stable")]
        counts = np.bincount(rank, minlength=round_up(rank.max() + 1, rings + 1))
        self.ends = counts.cumsum().reshape(-1, rings + 1)
        self.starts = np.concatenate([[0], self.ends[:-1, -1]])

    def _ring_of_each_cell(self) -> np.ndarray:
        tiling = self.tiling
        ring = np.zeros(self.padded, np.int64)
        widths = np.maximum(tiling.reach, 1)
        for at, side, width in zip(self.coordinates, tiling.tile, widths, strict=True):
            beyond = np.maximum(-at, at - side + 1)
            ring = np.maximum(ring, round_up(beyond, width) // width)
        return ring

    def route(self) -> Route:
        return Route(self.cells, self.starts, self.ends, self.steps, *self.seams())

    def seams(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What `stitch` copies across the edges of tiles and around a torus.

        Returns the cells, rows of (end in cells, step to the source, lane shift in bits), and for
        each row the mask of the lanes that it fills.
        """
        tiling = self.tiling
        bits_a_lane = 64 * WORDS // tiling.lanes
        cells = [np.zeros(0, np.int64)]
        moves, masks = [], []
        for axis, way, wraps in product(range(len(tiling.shape)), (-1, 1), (False, True)):
            folds = tiling.folds[axis]
            lanes_a_tile = strides(tiling.folds)[axis]
            source = np.arange(tiling.lanes) // lanes_a_tile % folds + way
            filled = ((source < 0) | (source >= folds)) == wraps
            if not filled.any() or (wraps and not tiling.periodic):
                continue
            at, side = self.coordinates[axis], tiling.tile[axis]
            beyond = -at if way < 0 else at - side + 1
            mirrors = (beyond > 0) & (beyond <= tiling.reach[axis])
            cells.append(np.flatnonzero(np.broadcast_to(mirrors, self.padded)))
            tiles_away = way * (1 - folds) if wraps else way
            shift = tiles_away * lanes_a_tile * bits_a_lane
            moves.append((sum(map(len, cells)), -way * side * self.strides[axis], shift))
            masks.append(lane_bits(filled))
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
        words, bits = shift >> 6, shift & 63
        mask = load(masks, WORDS * row)
        for i in range(start, end):
            for plane in range(planes):
                here = (cells[i] * planes + plane) * WORDS
                there = here + step * planes * WORDS + words
                # Two shifts, since one by all 64 bits is undefined.
                carried = (load(state, there + 1) << 1) << (63 - bits)
                moved = (load(state, there) >> bits) | carried
                store(state, here, (moved & mask) | (load(state, here) & (mask ^ -1)))
        start = end


def read_lanes(cells: np.ndarray, core: np.ndarray, lanes: int) -> np.ndarray:
    """Unpack the first plane of cells[core], whose lanes are bytes or bits, to [lane, site]."""
    out = np.empty((lanes, len(core)), np.uint8)
    _read_lanes(cells.reshape(-1).view(np.uint8), cells[0].nbytes, core, out)
    return out


@njit(cache=True)
def _read_lanes(state: np.ndarray, stride: int, core: np.ndarray, out: np.ndarray) -> None:
    lanes_a_byte = len(out) // _CELL_BYTES
    mask = 255 if lanes_a_byte == 1 else 1
    row = np.empty(_READ_TOGETHER, np.uint8)
    for start in range(0, len(core), _READ_TOGETHER):
        cells = core[start : start + _READ_TOGETHER]
        for byte in range(_CELL_BYTES):
            for i in range(len(cells)):
                row[i] = state[np.uint64(cells[i] * stride + byte)]
            for bit in range(lanes_a_byte):
                target = out[byte * lanes_a_byte + bit, start:]
                for i in range(len(cells)):
                    target[i] = (row[i] >> bit) & mask
