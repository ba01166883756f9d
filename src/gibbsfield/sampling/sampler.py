"""Choose how to draw a scenario, and hand out its replicates."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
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
from gibbsfield.sampling.lattice import (
    CouplingFromThePast,
    FixedSweeps,
    Lattice,
    coalescence_time,
    kernel,
)
from gibbsfield.sampling.layout import Tiling
from gibbsfield.sampling.rejection import BATCH

TOTAL_VARIATION = 1e-9
_PLAIN_RINGS = 4
_MOST_UPDATES = 2**28  # of whole cells, in one block
_MOST_SWEEPS = 10**7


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

    A block depends only on the seed, the scenario and its number. `total_variation` bounds the
    error in each replicate's law: it is 0 for exact draws, and None when `sweeps` were asked for.
    """

    total_variation: float | None = 0.0
    sweeps: int | None = None
    mixing_sweeps = 1  # sweeps in which the chain forgets its start
    _updates: float
    _draw: Callable[[np.random.Generator], np.ndarray]

    def __init__(
        self,
        model: Model,
        theta: np.ndarray,
        shape: int | Sequence[int],
        periodic: bool = False,
        sweeps: int | None = None,
    ) -> None:
        self.model, self.theta, self.periodic = model, theta, periodic
        self.shape = check_shape(model, shape, periodic)
        scenario = json.dumps([model.describe(), (theta + 0.0).tolist(), self.shape, periodic])
        self._scenario = int.from_bytes(hashlib.sha256(scenario.encode()).digest()[:16])
        if sweeps is not None:
            self.total_variation = None
            if whole_number("sweeps", sweeps, 1) > _MOST_SWEEPS:
                raise LimitError(f"{sweeps} sweeps are more than the limit of {_MOST_SWEEPS:,}")
            self._use_plain(np.minimum(np.arange(sweeps), 0 if periodic else _PLAIN_RINGS))
        elif not (self._try_chain() or self._try_coupling()):
            self._use_contraction()

    def _tiling(self, lanes: int, margin: int = 0) -> Tiling:
        return Tiling(self.shape, self.periodic, self.model.neighbours, lanes, margin)

    def _lanes(self, most: int, sites: int) -> int:
        """A power of two, so that one long field does not pay for many."""
        return min(most, 1 << max(0, (sites // prod(self.shape)).bit_length() - 1))

    def _try_chain(self) -> bool:
        if self.model.dim > 1 or (self.model.continuous and self.periodic):
            return False
        self.method = "markov chain"
        scenario = self.model, self.theta, self.shape[0]
        with suppress(LimitError):
            if self.model.continuous:
                self.size = self._lanes(BATCH, 2**18)
                self._draw = continuous.ContinuousChain(*scenario, self.size)
            else:
                self.size = self._lanes(512, 2**18)
                self._draw = MarkovChain(*scenario, self.periodic, self.size)
            return True
        return False

    def _try_coupling(self) -> bool:
        if self.model.continuous:
            return False
        # A model too large for any heat bath is refused here, not after a second attempt.
        two_states = self.model.conditional.features.shape[1] == 2
        with suppress(LimitError):
            update = kernel(self.model, self.theta, bounding=True)
            pilot = coalescence_time(update, self.model, self.shape if self.periodic else None)
            # With two states and γ < 1 the coupling is sure to coalesce, however slowly.
            certain = two_states and self.model.gamma(self.theta) < 1
            if pilot is None and not certain:
                return False
            self.mixing_sweeps = pilot or 4096
            most = 2**17 if certain else 16 * self.mixing_sweeps
            self._draw = coupling = CouplingFromThePast(
                update, self._tiling, self.mixing_sweeps, most
            )
            self.method, self.size = "coupling from the past", coupling.lattice.tiling.replicates
            self._updates = coupling.lattice.updates(coupling.schedule)
            # Near a phase transition the pilot's torus coalesces long before a window would.
            return certain or self._updates * self.size / update.lanes <= _MOST_UPDATES
        return False

    def _use_contraction(self) -> None:
        influences = self.model.influences(self.theta[None])[0]
        rates = self.model.cliques.slopes(self.theta) if self.model.continuous else [influences] * 2
        needed = schedule_needed(self._tiling(1), rates[0], rates[1], TOTAL_VARIATION)
        if needed is None:
            raise SamplingError(
                f"no exact draw or total-variation bound is in reach at γ = {influences.sum():.4g}"
                ": the dependence is too strong or reaches too far. Pass sweeps=N for an "
                "approximate draw"
            )
        self.total_variation = float(needed[1])
        self._use_plain(needed[0])

    def _use_plain(self, schedule: np.ndarray) -> None:
        sweeps = len(schedule)
        self.method, self.sweeps, self.mixing_sweeps = "heat bath", sweeps, ceil(sweeps / 2)
        if self.model.continuous:
            self.size = self._lanes(32, 2**17)
            scenario = self.model, self.theta, self._tiling(1)
            self._draw = continuous.GibbsSweeps(*scenario, schedule, self.size)
            self._updates = self._tiling(1).cells(schedule).sum()
        else:
            update = kernel(self.model, self.theta, bounding=False)
            margin = int(schedule.max())
            lattice = Lattice(update, self._tiling(update.lanes, margin), margin)
            self.size, self._draw = lattice.tiling.replicates, FixedSweeps(lattice, schedule)
            self._updates = lattice.updates(schedule)

    @property
    def cost(self) -> float:
        """A count of one replicate's operations, scaled to be roughly seconds."""
        model, sites = self.model, prod(self.shape)
        if self.method == "markov chain":
            return sites * (2e-8 if model.continuous else 8e-9)
        if model.continuous:
            update = 8e-9
        elif len(model.finite_states) == 2:
            update = 1e-10 + 1.5e-11 * len(model.conditional.features)
        else:
            update = 6e-10 + 1e-10 * len(model.neighbours)
        return float(self._updates * update + sites * 1e-9)

    def blocks(self, seed: int, start: int, stop: int, stream: int = 0) -> Iterator[np.ndarray]:
        """Yield replicates start…stop−1. Other streams are independent of the first."""
        for number in range(start // self.size, -(-stop // self.size)):
            random = np.random.default_rng([number, stream, self._scenario, seed])
            first = number * self.size
            yield self._draw(random)[max(start - first, 0) : stop - first]

    def draw(self, seed: int, start: int, stop: int, stream: int = 0) -> np.ndarray:
        blocks = list(self.blocks(seed, start, stop, stream))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def describe(self) -> dict[str, Any]:
        bound = self.total_variation
        quality = "approximate" if bound is None else "bounded" if bound else "exact"
        found = {"total_variation_bound": bound, "sweeps": self.sweeps}
        return {"method": self.method, "quality": quality, "exact": int(bound == 0)} | {
            name: value for name, value in found.items() if value is not None
        }
