"""A heat-bath chain on a block of windows with finite states."""

import numpy as np

from gibbsfield.errors import LimitError
from gibbsfield.sampling.kernels import Kernel
from gibbsfield.sampling.layout import Layout, stitch
from gibbsfield.sampling.tiling import Tiling
from gibbsfield.sampling.vectors import WORDS, aligned

_MOST_BYTES = 2**31  # for one block, so that a job for each core fits a laptop


class Lattice:
    """A kernel at work on `cells[cell, plane, word]`: a tile, and rings that grow as needed."""

    def __init__(self, update: Kernel, tiling: Tiling, margin: int = 0) -> None:
        self.update = update
        self.tiling = tiling
        if not self.fits(margin):
            remedy = (
                "use sides that are multiples of 64" if tiling.periodic else "shorten the range"
            )
            raise LimitError(
                f"a field of shape {tiling.shape} needs more than {_MOST_BYTES >> 30} GiB to "
                f"simulate; {remedy}, or make it smaller"
            )
        self._inside = tiling.inside()
        self._allocate(int(tiling.rings(margin)))

    def fits(self, margin: int) -> bool:
        """Whether the states, the layout and the block that is read out fit in memory."""
        cell_bytes = 8 * WORDS * (self.update.planes + 1) + self.update.lanes
        return self.tiling.cells(self.tiling.rings(margin) + 1) * cell_bytes <= _MOST_BYTES

    def _allocate(self, rings: int) -> None:
        self.layout = Layout(self.tiling, rings)
        self._route = self.layout.route()
        words = self.layout.size * self.update.planes * WORDS
        self._state = aligned(words + 2 * WORDS)[WORDS:-WORDS]  # `stitch` reads past both ends
        self.cells = self._state.reshape(self.layout.size, -1, WORDS)

    def run(self, key: np.uint64, schedule: np.ndarray, start: np.random.Generator | None) -> None:
        """Run up to time zero, from undetermined states or from random ones."""
        rings = self.tiling.rings(schedule)
        if rings.max() > self.layout.rings:
            self._allocate(int(rings.max()))
        self.reset(start)
        self.advance(key, rings)

    def updates(self, schedule: np.ndarray) -> float:
        """How many updates of a site and a plane one replicate takes."""
        tiling = self.tiling
        return tiling.cells(tiling.rings(schedule)).sum() * tiling.folds.prod() * self.update.planes

    def reset(self, start: np.random.Generator | None) -> None:
        self.update.fill(self.cells, start)
        stitch(self._state, self.update.planes, self._route)

    def advance(self, key: np.uint64, rings: np.ndarray) -> None:
        self.update.run(self._state, key, self._route, rings)

    def go_on(self, random: np.random.Generator, sweeps: int) -> None:
        """Sweep a torus further, with new random numbers."""
        self.advance(np.uint64(random.bit_generator.random_raw()), np.zeros(sweeps, np.int64))

    def unknown(self) -> int:
        """The number of undetermined sites in the block's windows."""
        padded = self.cells.reshape(*self.layout.padded, -1, WORDS)
        pad = (self.layout.padded - self.tiling.tile) // 2
        core = padded[tuple(map(slice, pad, pad + self.tiling.tile))]
        return self.update.unknown(core, self._inside)

    def read(self) -> np.ndarray:
        return self.tiling.unfold(self.update.read(self.cells, self.layout.core))

    def read_bits(self) -> np.ndarray:
        """[site, state, word], for two states and a tile that is the whole window."""
        ones = self.cells[self.layout.core, 0]
        return np.stack([~ones, ones], axis=1)


class FixedSweeps:
    """The Gibbs sampler (Geman and Geman 1984), started from independent uniform states."""

    def __init__(self, lattice: Lattice, schedule: np.ndarray) -> None:
        self.lattice = lattice
        self._schedule = schedule

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        key = np.uint64(random.bit_generator.random_raw())
        self.lattice.run(key, self._schedule, random)
        return self.lattice.read()
