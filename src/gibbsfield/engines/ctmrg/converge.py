"""A planar network at one θ, converged, and the expectations that can be read from it."""

from itertools import count
from math import inf, log

import numpy as np

from gibbsfield.engines.ctmrg.environment import (
    Environment,
    ctmrg_step,
    free,
    normalisation,
    vertex_marginal,
)
from gibbsfield.engines.ctmrg.network import Network
from gibbsfield.engines.ctmrg.numba_linalg import TINY
from gibbsfield.engines.ctmrg.patches import contract, patch
from gibbsfield.engines.ctmrg.scheme import Scheme
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term

# The probe's strength: enough to stand above any cutoff, and too weak to change the phase.
_PROBE = 0.3
_PROBE_FADES = 0.6  # each step, so that the paths that it alone feeds make room for true ones
_FREE_STEPS = 6  # after these the size no longer falls, so that it cannot flicker
_NO_CHANGE_YET = 1e6  # stands for the changes before the first, and exceeds any true one
_SLOWEST_RATE = 0.998  # caps the geometric series that estimates the remainder
_FASTEST_FALL = 8  # a change that falls by more in one step is a sign change, not convergence
_LEAST_REMAINDER = 0.3  # in changes, however fast they fall
# Rounding and truncation leave a floor under the changes. It is reached when the last few steps
# did no better than those before.
_ROUNDING_FLOOR = 1e-8
_RECENT = 4
_EARLIER = 12
_HALF_SLACK = 100  # the weight dropped from half of the ring often overstates the error this much
_USELESS = 1e-2  # an error past which the run is taken not to have converged
_OVERRUN = 1e3  # tolerances by which a run that spent its budget may fall short


def _step_work(chi: int, bonds: int, cases: int) -> float:
    """A fit to the time of one step: overhead, factorisations, products, and the vertex."""
    sketch = chi + 6
    products = chi * sketch * (6e-8 * sketch + 4e-9 * chi * bonds)
    return 4e-5 + products + 1e-8 * chi**2 * cases


def _remainder(change: float, before: float) -> float:
    """What the later steps will add, if the changes go on falling at this rate."""
    rate = min(change / max(before, TINY), _SLOWEST_RATE)
    return max(change, before / _FASTEST_FALL) * max(rate / (1 - rate), _LEAST_REMAINDER)


def _stalled(changes: list[float], floor: float) -> bool:
    if not max(changes[-_RECENT:]) < floor:
        return False
    return min(changes[-_RECENT:]) >= min(changes[-_EARLIER:-_RECENT], default=inf)


class Run:
    """Grows an environment until the law at a vertex has settled, or a budget of work is spent.

    A run that is not `settled` has stopped too far from its tolerance to be differentiated, or to
    start another. `error` is in units of half a function's range; `remainder` is the iteration's
    part of it, and the rest is the compression's.

    A path that compression has closed is never seen again, even if it matters. So a `probed`
    scheme first takes a few steps with a generic energy added, which opens them all.

    If `watched` is given, only its rows' means over the cases need settle, and not the whole law.
    Where bonds carry sites for a function of little weight, the rest of the law keeps moving.
    """

    def __init__(
        self,
        network: Network,
        theta: np.ndarray,
        scheme: Scheme,
        start: Environment | None,
        watched: np.ndarray | None = None,
    ) -> None:
        self.network = network
        self.scheme = scheme
        self.state = start or free(network.legs)
        self.work = 5e-5  # the overhead of one run
        self._weights, self._top = network.weights(theta)
        self._vertex = self._weights, network.cases, network.legs
        self.law = np.zeros(len(self._weights))
        self._cutoff = scheme.cutoff
        self._largest = scheme.largest_size(network.bonds)
        if scheme.probed:
            # A loop closes within twice the longest term.
            for step in range(2 * network.reach + 1):
                strength = _PROBE * _PROBE_FADES ** (step / max(network.reach, 1))
                self._step(self._weights * np.exp(strength * network.probe), 1)
        self._iterate(watched)
        self.means = network.features @ self.law

    def _step(self, weights: np.ndarray, least: int) -> float:
        """Grow the environment once, and return the largest weight that was dropped."""
        scheme, network = self.scheme, self.network
        self.state, dropped = ctmrg_step(
            self.state,
            weights,
            network.cases,
            network.legs,
            scheme.whole_ring,
            self._cutoff,
            least,
            self._largest,
        )
        self.work += _step_work(self.state[0].shape[1], network.bonds, len(weights))
        return dropped

    def _iterate(self, watched: np.ndarray | None) -> None:
        scheme = self.scheme
        budget = scheme.budget
        # The probe's effect on the centre can pause for as many steps as a term is long.
        fewest = 2 * self.network.reach + 2 if scheme.probed else 0
        changes = [_NO_CHANGE_YET] * 2
        seen = 0.0
        for steps in count():
            least = self.state[0].shape[1] if steps >= _FREE_STEPS else 1
            dropped = self._step(self._weights, least)
            self._total, change = vertex_marginal(self.state, *self._vertex, self.law)
            if watched is not None:
                before, seen = seen, watched @ self.law
                change = float(abs(seen - before).sum())
            if scheme.whole_ring:
                remainder = _remainder(change, changes[-1])
                enough = dropped
            else:
                # Sublattices take turns to move, so one change alone can be small by chance.
                remainder = _remainder(max(change, changes[-1]), max(changes[-3:-1]))
                enough = dropped / _HALF_SLACK
            changes.append(change)
            stalled = _stalled(changes, max(_ROUNDING_FLOOR, dropped))
            done = not remainder > max(scheme.tolerance, enough)
            if stalled or (done and steps >= fewest) or self.work > budget:
                break
        self.remainder = max(changes[-_RECENT:]) if stalled else remainder
        # Near a transition, what is dropped adds up over a correlation length.
        length = 1 if scheme.unique else max(1, steps / -log(scheme.tolerance / 10))
        self.error = self.remainder + scheme.error(dropped) * length
        short = self.work > budget and self.remainder > _OVERRUN * max(scheme.tolerance, enough)
        self.settled = self.error < _USELESS and not short

    @property
    def pressure(self) -> float:
        growth = np.divide(self._total, normalisation(self.state, self.network.legs))
        return self._top + np.log(abs(growth))

    def _contract(self, term: Term | None, sites: tuple[Offset, ...]) -> np.ndarray:
        turn, width, cores, ranks = patch(term, self.network.values, sites)
        exits = self.network.exits[turn]
        # A fit to the time that this takes.
        front = self.state[0].shape[1] ** 2 * self.network.legs.item(turn) ** (width - 1)
        self.work += 2e-5 + 4e-10 * front * len(self.law) * sum(ranks.tolist())
        return contract(self.state, *self._vertex, exits, turn, width, cores, ranks)

    def mean(self, term: Term) -> float:
        total, weighted = self._contract(term, ())
        return weighted / total

    def joint_law(self, term: Term | None, sites: tuple[Offset, ...]) -> np.ndarray:
        """E[term · 1(the states at `sites`)], for each of their joint states."""
        sums = self._contract(term, sites)
        return sums[1:] / sums[0]
