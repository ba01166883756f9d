"""Exact draws with finite states, by coupling from the past."""

from collections.abc import Callable
from math import ceil, exp, log, prod

import numpy as np

from gibbsfield.errors import SamplingError
from gibbsfield.model.model import Model
from gibbsfield.sampling.kernels import Kernel
from gibbsfield.sampling.lattice import Lattice
from gibbsfield.sampling.margins import margins, ring_speed
from gibbsfield.sampling.state_sets import StateSets
from gibbsfield.sampling.tiling import Tiling, colour_period, round_up

_PILOT_CELLS = 1024  # enough for a torus to behave like the infinite field, away from a transition
_PILOT_RANGES = 4  # its least side, in ranges of the potential
# The updates of a cell after which a pilot gives up, within about a second. Large sets of states
# take far longer to update than bits or ranges.
_PILOT_UPDATES = 2**21
_PILOT_SET_UPDATES = 2**16
_PILOT_CHECKS = 8  # it looks for coalescence whenever its time has grown by one part in this many

# These tune where the past starts, and so affect the speed alone. An attempt is made long enough
# to leave this many undetermined sites in a block, on average.
_LEFT_AT_FIRST = 1 / 8
_LEFT_AT_RETRY = 1 / 4
_MOST_GROWTH = 2.0  # from one attempt to the next, since the rate is only an estimate
# Later blocks start further back after a failure, and less far after a success. These two balance
# when one first attempt in fifteen fails, which is where the work is least.
_AFTER_FAILURE = 1.06
_AFTER_SUCCESS = 0.996
_SHARE_OF_RETRY = 0.85  # and they start nearly as far back as a retry, if that went much further


def coalescence_time(update: Kernel, model: Model, torus: tuple[int, ...] | None) -> int | None:
    """Sweeps that a bounding chain needs on a small torus, or None if it does not coalesce.

    Its random numbers are its own. The choice of method must not depend on a replicate's, or the
    replicates that are kept would be biased.
    """
    side = round_up(ceil(_PILOT_CELLS ** (1 / model.dim)), 2)
    sides = round_up(np.maximum(side, _PILOT_RANGES * model.reach), colour_period(model.neighbours))
    shape = tuple((sides if torus is None else np.minimum(sides, torus)).tolist())
    budget = _PILOT_SET_UPDATES if isinstance(update, StateSets) else _PILOT_UPDATES
    lattice = Lattice(update, Tiling(shape, True, model.neighbours, update.lanes))
    lattice.reset(None)
    sweeps = 0
    while sweeps * min(prod(shape), _PILOT_CELLS) <= budget:
        more = max(2, sweeps // _PILOT_CHECKS)
        lattice.advance(np.uint64(sweeps), np.zeros(more, np.int64))
        sweeps += more
        if not lattice.unknown():
            return sweeps
    return None


class CouplingFromThePast:
    """Propp and Wilson's (1996) exact sampler, run on a bounding chain (Huber 2004).

    Sites beyond a margin stay undetermined, so what coalesces is a window of the infinite field
    (van den Berg and Steif 1999). The random numbers belong to (time, site), so the draw is the
    same however far back the successful run starts, and that start can be tuned freely.
    """

    def __init__(
        self, update: Kernel, tile: Callable[[int, int], Tiling], pilot: int, most_sweeps: int
    ) -> None:
        """`tile(lanes, margin)` lays the window out, and `pilot` is its `coalescence_time`."""
        self._most_sweeps = most_sweeps
        bare = tile(update.lanes, 0)
        # The share of undetermined sites falls as exp(−decay · sweeps). The pilot ended at one.
        decay = log(update.lanes * _PILOT_CELLS) / pilot
        self._speed = 0.0 if bare.periodic else ring_speed(exp(-decay / 2), bare.neighbours)
        self._sweeps = log(bare.replicates * prod(bare.shape) / _LEFT_AT_FIRST) / decay
        margin = int(self.schedule.max())
        roomy = tile(update.lanes, margin + margin // 4)  # wide enough for most retries too
        self.lattice = Lattice(update, roomy, margin)

    @property
    def schedule(self) -> np.ndarray:
        """The margins of the first attempt."""
        return margins(ceil(self._sweeps), self._speed)

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        key = np.uint64(random.bit_generator.random_raw())
        sweeps = ceil(self._sweeps)
        while True:
            self.lattice.run(key, margins(sweeps, self._speed), None)
            undetermined = self.lattice.unknown()
            if not undetermined:
                break
            sweeps = self._further_back(sweeps, undetermined)
            self._sweeps = max(_AFTER_FAILURE * self._sweeps, _SHARE_OF_RETRY * sweeps)
        self._sweeps *= _AFTER_SUCCESS
        return self.lattice.read()

    def _further_back(self, sweeps: int, undetermined: int) -> int:
        """The sweeps of the next attempt, from the decay that this one showed."""
        tiling = self.lattice.tiling
        sites = tiling.replicates * prod(tiling.shape)
        wanted, reached = log(sites / _LEFT_AT_RETRY), log(sites / undetermined)
        growth = wanted / max(reached, wanted / _MOST_GROWTH)
        longer = min(ceil(sweeps * growth), self._most_sweeps)
        if longer <= sweeps or not self.lattice.fits(margins(longer, self._speed).max()):
            raise SamplingError(
                f"the coupling did not coalesce in {sweeps} sweeps; θ is too near a phase "
                "transition. Pass sweeps=N for an approximate draw"
            )
        return longer
