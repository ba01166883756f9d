"""Heat-bath chains on finite states: coupling from the past, and plain runs."""

from collections.abc import Callable
from math import ceil, exp, log, prod

import numpy as np

from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.model.model import Model
from gibbsfield.sampling.layout import Layout, Tiling, colour_period, read_lanes, stitch
from gibbsfield.sampling.many_state import ManyState
from gibbsfield.sampling.margins import margins, ring_speed
from gibbsfield.sampling.two_state import TwoState
from gibbsfield.sampling.vectors import WORDS, aligned

Kernel = TwoState | ManyState
_PILOT_CELLS = 1024
_PILOT_UPDATES = 2**21
_MOST_BYTES = 2**31


def kernel(model: Model, theta: np.ndarray, bounding: bool) -> Kernel:
    law = model.conditional
    kind = TwoState if len(model.finite_states) == 2 else ManyState
    return kind(law.diagram, law.probabilities(theta), bounding)


class Lattice:
    """A kernel at work on one block of windows."""

    def __init__(self, update: Kernel, tiling: Tiling, margin: int = 0) -> None:
        self.update, self.tiling = update, tiling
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
        cell = 8 * WORDS * (self.update.planes + 1) + self.update.lanes
        return self.tiling.cells(self.tiling.rings(margin) + 1) * cell <= _MOST_BYTES

    def _allocate(self, rings: int) -> None:
        self.layout = Layout(self.tiling, rings)
        self._route = self.layout.route()
        words = self.layout.size * self.update.planes * WORDS
        self._state = aligned(words + 2 * WORDS)[WORDS:-WORDS]
        self.cells = self._state.reshape(self.layout.size, -1, WORDS)

    def run(self, key: np.uint64, schedule: np.ndarray, start: np.random.Generator | None) -> None:
        """Run up to time zero, from unknown states or from random ones."""
        schedule = self.tiling.rings(schedule)
        if schedule.max() > self.layout.rings:
            self._allocate(int(schedule.max()))
        self.reset(start)
        self.advance(key, schedule)

    def updates(self, schedule: np.ndarray) -> float:
        """How many updates of a site and a plane one replicate takes."""
        tiling = self.tiling
        return tiling.cells(tiling.rings(schedule)).sum() * tiling.folds.prod() * self.update.planes

    def reset(self, start: np.random.Generator | None) -> None:
        self.update.fill(self.cells, start)
        stitch(self._state, self.update.planes, self._route)

    def advance(self, key: np.uint64, schedule: np.ndarray) -> None:
        self.update.run(self._state, key, self._route, schedule)

    def unknown(self) -> int:
        padded = self.cells.reshape(*self.layout.padded, -1, WORDS)
        pad = (self.layout.padded - self.tiling.tile) // 2
        core = padded[tuple(map(slice, pad, pad + self.tiling.tile))]
        return self.update.unknown(core, self._inside)

    def read(self) -> np.ndarray:
        out = np.empty((self.update.lanes, len(self.layout.core)), np.uint8)
        read_lanes(self._state.view(np.uint8), 64 * self.update.planes, self.layout.core, out)
        return self.tiling.unfold(out)


def coalescence_time(update: Kernel, model: Model, torus: tuple[int, ...] | None) -> int | None:
    """Sweeps that a bounding chain needs on a small torus, or None if it does not coalesce.

    Its random numbers are its own. The choice of method must not depend on a replicate's, or the
    replicates that are kept would be biased.
    """
    side = ceil(_PILOT_CELLS ** (1 / model.dim) / 2) * 2
    period = colour_period(model.neighbours)
    shape = tuple((-(-np.maximum(side, 4 * model.reach) // period) * period).tolist())
    shape = shape if torus is None else tuple(map(min, shape, torus))
    lattice = Lattice(update, Tiling(shape, True, model.neighbours, update.lanes))
    sweeps = 0
    lattice.reset(None)
    while sweeps * min(prod(shape), _PILOT_CELLS) <= _PILOT_UPDATES:
        more = max(2, sweeps // 8)
        lattice.advance(np.uint64(sweeps), np.zeros(more, np.int64))
        sweeps += more
        if not lattice.unknown():
            return sweeps
    return None


class CouplingFromThePast:
    """Exact draws. The random numbers belong to (time, site), so the draw is the same however far
    back the successful run starts, and that start can be tuned freely.
    """

    def __init__(
        self, update: Kernel, tile: Callable[[int, int], Tiling], pilot: int, most_sweeps: int
    ) -> None:
        """`tile(lanes, margin)` lays the window out, and `pilot` is its `coalescence_time`."""
        self._most = most_sweeps
        bare = tile(update.lanes, 0)
        # Doubt dies out geometrically, so the time grows with the logarithm of the sites.
        fading = log(update.lanes * _PILOT_CELLS) / pilot
        self._speed = 0.0 if bare.periodic else ring_speed(exp(-fading / 2), bare.neighbours)
        self._sweeps = log(8 * bare.replicates * prod(bare.shape)) / fading
        margin = int(self.schedule.max())
        self.lattice = Lattice(update, tile(update.lanes, margin + margin // 4), margin)

    @property
    def schedule(self) -> np.ndarray:
        """The margins of the first attempt."""
        return margins(ceil(self._sweeps), self._speed)

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        key = np.uint64(random.bit_generator.random_raw())
        lattice, sweeps = self.lattice, ceil(self._sweeps)
        sites = lattice.tiling.replicates * prod(lattice.tiling.shape)
        while True:
            lattice.run(key, margins(sweeps, self._speed), None)
            if not (left := lattice.unknown()):
                break
            growth = log(4 * sites) / max(log(sites / left), 1e-9)
            longer = min(ceil(sweeps * min(growth, 2.0)), self._most)
            if longer <= sweeps or not lattice.fits(margins(longer, self._speed).max()):
                raise SamplingError(
                    f"the coupling did not coalesce in {sweeps} sweeps; θ is too near a phase "
                    "transition. Pass sweeps=N for an approximate draw"
                )
            sweeps, self._sweeps = longer, max(1.06 * self._sweeps, 0.85 * longer)
        # Work is least when about one first attempt in fifteen fails.
        self._sweeps *= 0.996
        return lattice.read()


class FixedSweeps:
    """A fixed number of sweeps from independent uniform states."""

    def __init__(self, lattice: Lattice, schedule: np.ndarray) -> None:
        self.lattice, self._schedule = lattice, schedule

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        key = np.uint64(random.bit_generator.random_raw())
        self.lattice.run(key, self._schedule, random)
        return self.lattice.read()
