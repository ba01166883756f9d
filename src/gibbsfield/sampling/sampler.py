"""Choose how to draw a scenario, and hand out its replicates."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import ceil, prod
from typing import Any

import numpy as np

from gibbsfield import limits
from gibbsfield.checks import whole_number
from gibbsfield.errors import InputError, LimitError, SamplingError
from gibbsfield.model.model import Model
from gibbsfield.sampling import continuous
from gibbsfield.sampling.chain import MarkovChain
from gibbsfield.sampling.contraction import schedule_needed
from gibbsfield.sampling.coupling import CouplingFromThePast, coalescence_time
from gibbsfield.sampling.kernels import Kernel, kernel, prefers_a_bound, tabulates
from gibbsfield.sampling.lattice import FixedSweeps, Lattice
from gibbsfield.sampling.law import law_seed, plainest
from gibbsfield.sampling.rejection import BATCH
from gibbsfield.sampling.tiling import Tiling
from gibbsfield.sampling.two_state import TwoState

TOTAL_VARIATION = 1e-9  # of a bounded draw: no study has the replicates to see it
_PLAIN_RINGS = 4  # around an approximate window; its edge's bias shrinks by about γ for each
_MOST_SWEEPS = 10**7  # that may be asked for: over half an hour for a block of 64×64 fields
_MOST_UPDATES = 2**28  # of whole cells in a block's first attempt, which is tens of seconds
# How far back a coupling may go: in pilots, or in sweeps where it is sure to coalesce.
_MOST_PILOTS = 16
_MOST_CERTAIN_SWEEPS = 2**17
_SLOW_PILOT = 4096  # the sweeps assumed for such a coupling if its pilot gave up: twice its budget
# A chain forgets all of its start in over ten of its relaxation times, so about one of them lies
# between two renewals.
_RENEWALS_A_MIXING = 10

# The most replicates in a block, and the most sites if it has more than one: enough to fill the
# vectors and repay a call, while one long field does not pay for many.
_CHAIN_BLOCK = 512, 2**18
_CONTINUOUS_CHAIN_BLOCK = BATCH, 2**18
_CONTINUOUS_FIELD_BLOCK = 32, 2**17

# The weights of `Sampler.cost`. Changing one changes how many replicates other modules draw.
_CHAIN_STEP = 8e-9
_CONTINUOUS_CHAIN_STEP = 2e-8
_CONTINUOUS_UPDATE = 8e-9
_BIT_UPDATE, _BIT_UPDATE_A_CLASS = 1e-10, 1.5e-11
_BYTE_UPDATE, _BYTE_UPDATE_A_NEIGHBOUR = 6e-10, 1e-10
_SET_UPDATE, _SET_UPDATE_A_WEIGHT = 8e-8, 5e-10
_KNOWN_SET_UPDATE = 6e-8  # where no neighbour is undetermined
_READ_A_SITE = 1e-9


def is_periodic(boundary: str) -> bool:
    if boundary not in ("infinite", "periodic"):
        raise InputError(f"boundary must be 'infinite' or 'periodic', not {boundary!r}")
    return boundary == "periodic"


def check_shape(model: Model, shape: int | Sequence[int], periodic: bool) -> tuple[int, ...]:
    sides = tuple(whole_number("a side", side, 1) for side in np.atleast_1d(shape).tolist())
    if len(sides) != model.dim:
        raise InputError(f"the shape {sides} has {len(sides)} axes, but the model has {model.dim}")
    if prod(sides) > limits.SITES:
        raise LimitError(f"the shape {sides} has more than {limits.SITES:,} sites")
    if periodic and (np.array(sides) <= model.reach).any():
        raise InputError(f"the torus {sides} must be longer than the range {model.reach.tolist()}")
    return sides


class Sampler:
    """Draws in blocks of `size` replicates: state indices (uint8), or values on an interval.

    A block depends only on the seed, the law, the window and its own number. `model` and `theta`
    are the plainest spelling of that law. `total_variation` bounds the error in each replicate's
    law: it is 0 for exact draws, and None when `sweeps` were asked for.
    Samplers of one model and θ may share a dictionary of `kernels`, and then build each once.
    """

    total_variation: float | None = 0.0
    sweeps: int | None = None
    mixing_sweeps = 1  # sweeps in which the chain forgets its start
    _updates: float
    _draw: Callable[[np.random.Generator], np.ndarray]
    _heat_bath: Lattice | continuous.GibbsSweeps  # holds the last draw, unless d = 1

    def __init__(
        self,
        model: Model,
        theta: np.ndarray,
        shape: int | Sequence[int],
        periodic: bool = False,
        sweeps: int | None = None,
        kernels: dict[bool, Kernel] | None = None,
    ) -> None:
        self._kernels = {} if kernels is None else kernels
        self.model, self.theta = plainest(model, theta)
        self.periodic = periodic
        self.shape = check_shape(model, shape, periodic)
        scenario = json.dumps([law_seed(model, theta), self.shape, periodic])
        self._scenario = int.from_bytes(hashlib.sha256(scenario.encode()).digest()[:16])
        if sweeps is not None:
            self.total_variation = None
            if whole_number("sweeps", sweeps, 1) > _MOST_SWEEPS:
                raise LimitError(f"{sweeps} sweeps are more than the limit of {_MOST_SWEEPS:,}")
            self._use_plain(np.minimum(np.arange(sweeps), 0 if periodic else _PLAIN_RINGS))
        elif not (self._try_chain() or self._try_preferred_bound() or self._try_coupling()):
            self._use_contraction()

    def _kernel(self, bounding: bool) -> Kernel:
        if bounding not in self._kernels:
            self._kernels[bounding] = kernel(self.model, self.theta, bounding)
        return self._kernels[bounding]

    def _tiling(self, lanes: int, margin: int = 0) -> Tiling:
        return Tiling(self.shape, self.periodic, self.model.neighbours, lanes, margin)

    def _block_size(self, most_replicates: int, most_sites: int) -> int:
        """A power of two."""
        fitting = max(1, most_sites // prod(self.shape))
        return min(most_replicates, 2 ** (fitting.bit_length() - 1))

    def _try_chain(self) -> bool:
        if self.model.dim > 1 or (self.model.continuous and self.periodic):
            return False
        self.method = "markov chain"
        scenario = self.model, self.theta, self.shape[0]
        with suppress(LimitError):
            if self.model.continuous:
                self.size = self._block_size(*_CONTINUOUS_CHAIN_BLOCK)
                self._draw = continuous.ContinuousChain(*scenario, self.size)
            else:
                self.size = self._block_size(*_CHAIN_BLOCK)
                self._draw = MarkovChain(*scenario, self.periodic, self.size)
            return True
        return False

    def _try_preferred_bound(self) -> bool:
        if prefers_a_bound(self.model):
            with suppress(SamplingError):
                self._use_contraction()
                return True
        return False

    def _try_coupling(self) -> bool:
        model = self.model
        if model.continuous:
            return False
        if tabulates(model, bounding=True):
            _ = model.conditional  # a model too large for any heat bath is refused here, and once
        with suppress(LimitError):
            update = self._kernel(bounding=True)
            pilot = coalescence_time(update, model, self.shape if self.periodic else None)
            # With two states and γ < 1 the coupling is sure to coalesce, however slowly.
            certain = len(model.finite_states) == 2 and model.gamma(self.theta) < 1
            if pilot is None and not certain:
                return False
            self.mixing_sweeps = pilot or _SLOW_PILOT
            most = _MOST_CERTAIN_SWEEPS if certain else _MOST_PILOTS * self.mixing_sweeps
            coupling = CouplingFromThePast(update, self._tiling, self.mixing_sweeps, most)
            self.method = "coupling from the past"
            self.size = coupling.lattice.tiling.replicates
            self._draw = coupling
            self._heat_bath = coupling.lattice
            self._updates = coupling.lattice.updates(coupling.schedule)
            # Near a phase transition the pilot's torus coalesces long before a window would.
            return certain or self._updates * self.size / update.lanes <= _MOST_UPDATES
        return False

    def _use_contraction(self) -> None:
        model = self.model
        influences = model.influences(self.theta[None])[0]
        rates, final = model.cliques.slopes(self.theta) if model.continuous else [influences] * 2
        needed = schedule_needed(self._tiling(1), rates, final, TOTAL_VARIATION)
        if needed is None:
            raise SamplingError(
                f"no exact draw or total-variation bound is in reach at γ = {influences.sum():.4g}"
                ": the dependence is too strong or reaches too far. Pass sweeps=N for an "
                "approximate draw"
            )
        schedule, bound = needed
        self.total_variation = float(bound)
        self._use_plain(schedule)

    def _use_plain(self, schedule: np.ndarray) -> None:
        self.method = "heat bath"
        self.sweeps = len(schedule)
        self.mixing_sweeps = ceil(self.sweeps / 2)
        if self.model.continuous:
            self.size = self._block_size(*_CONTINUOUS_FIELD_BLOCK)
            tiling = self._tiling(1)
            sweeps = continuous.GibbsSweeps(self.model, self.theta, tiling, schedule, self.size)
            self._draw = self._heat_bath = sweeps
            self._updates = tiling.cells(schedule).sum()
        else:
            update = self._kernel(bounding=False)
            margin = int(schedule.max())
            lattice = Lattice(update, self._tiling(update.lanes, margin), margin)
            self.size = lattice.tiling.replicates
            self._draw = FixedSweeps(lattice, schedule)
            self._heat_bath = lattice
            self._updates = lattice.updates(schedule)

    @cached_property
    def cost(self) -> float:
        """The work of one replicate: a weighted count of its updates, and never a clock's reading.

        Callers size their simulations by it, so it decides results and is the same on every
        machine. A unit is of the order of a second.
        """
        model, sites = self.model, prod(self.shape)
        if self.method == "markov chain":
            return sites * (_CONTINUOUS_CHAIN_STEP if model.continuous else _CHAIN_STEP)
        return float(self._updates * self._update_cost() + sites * _READ_A_SITE)

    def _update_cost(self) -> float:
        model = self.model
        if model.continuous:
            return _CONTINUOUS_UPDATE
        states, neighbours = len(model.finite_states), len(model.neighbours)
        if states == 2:
            return _BIT_UPDATE + _BIT_UPDATE_A_CLASS * len(model.conditional.features)
        if tabulates(model, bounding=self.sweeps is None):
            return _BYTE_UPDATE + _BYTE_UPDATE_A_NEIGHBOUR * neighbours
        return _SET_UPDATE + _SET_UPDATE_A_WEIGHT * states * neighbours

    def _random(self, seed: int, block: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([block, stream, self._scenario, seed])

    def blocks(self, seed: int, start: int, stop: int, stream: int = 0) -> Iterator[np.ndarray]:
        """Yield replicates start…stop−1. Other streams are independent of the first."""
        for first in range(start - start % self.size, stop, self.size):
            random = self._random(seed, first // self.size, stream)
            yield self._draw(random)[max(start - first, 0) : stop - first]

    def draw(self, seed: int, start: int, stop: int, stream: int = 0) -> np.ndarray:
        blocks = list(self.blocks(seed, start, stop, stream))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    @property
    def _renews(self) -> bool:
        """A window cannot be swept further, since what surrounds it is not known."""
        return self.periodic and self.method != "markov chain"

    @property
    def _renewal_sweeps(self) -> int:
        return ceil(self.mixing_sweeps / _RENEWALS_A_MIXING)

    @property
    def renewal_cost(self) -> float:
        """The work of one replicate of `renewals` after the first block, as in `cost`."""
        if not self._renews:
            return self.cost
        updates = prod(self.shape) * self._renewal_sweeps
        if self.model.continuous or tabulates(self.model, bounding=self.sweeps is None):
            return updates * self._update_cost()
        return updates * _KNOWN_SET_UPDATE

    @property
    def holds_bits(self) -> bool:
        """Whether each bit of the kernel's vectors is one site of one torus."""
        return self._renews and self.size == TwoState.lanes

    def renewals(
        self, seed: int, block: int, stream: int, as_bits: bool = False
    ) -> Iterator[np.ndarray]:
        """Yield a block, and then without end the same block a few sweeps later.

        The heat bath keeps the field's law, so each is as exact as the first. A replicate is
        correlated with its own past, and with no other. Windows are drawn afresh. `as_bits` gives
        `Lattice.read_bits`, and needs `holds_bits`. Use one iterator of a sampler at a time.
        """
        random = self._random(seed, block, stream)
        while not self._renews:
            yield self._draw(random)
        self._draw(random)
        heat_bath = self._heat_bath
        while True:
            if as_bits:
                assert isinstance(heat_bath, Lattice)
                yield heat_bath.read_bits()
            else:
                yield heat_bath.read()
            heat_bath.go_on(random, self._renewal_sweeps)

    def describe(self) -> dict[str, Any]:
        bound = self.total_variation
        found: dict[str, Any] = {"method": self.method, "quality": "approximate", "exact": 0}
        if bound is not None:
            found["quality"] = "bounded" if bound else "exact"
            found["exact"] = int(bound == 0)
            found["total_variation_bound"] = bound
        if self.sweeps is not None:
            found["sweeps"] = self.sweeps
        return found
