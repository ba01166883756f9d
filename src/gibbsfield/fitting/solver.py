"""Solve U(θ) = Φ̂ by damped Newton steps on the convex function q(θ) − θ·Φ̂.

Distances are in the metric of B(Φ,Φ), where one standard error is 1/√|V|.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Interval, States

_MOST_STEPS = 100
_FROZEN = 15.0  # log-odds past which a failing search is running off to infinity


@dataclass
class Solution:
    """`value` holds θ̂ and then each E f there; `slope` is its derivative in Φ̂."""

    value: np.ndarray
    error: np.ndarray
    slope: np.ndarray
    status: np.ndarray

    @classmethod
    def blank(cls, rows: int, outputs: int, inputs: int) -> "Solution":
        shapes = (rows, outputs), (rows, outputs), (rows, outputs, inputs)
        value, error, slope = (np.full(shape, np.nan) for shape in shapes)
        return cls(value, error, slope, np.full(rows, Status.NOT_CONVERGED, np.int8))

    def __setitem__(self, rows: np.ndarray | slice, other: "Solution") -> None:
        for part in fields(self):
            getattr(self, part.name)[rows] = getattr(other, part.name)


def extremes(functions: Sequence[LocalFunction], states: States) -> np.ndarray:
    """Bounds [2, function] on any average, from each term's own; none on an interval."""
    ends = np.outer([-np.inf, np.inf], np.ones(len(functions)))
    if not isinstance(states, Interval):
        for k, function in enumerate(functions):
            leaves = [term.diagram(states).leaves for term in function.terms]
            ends[:, k] = np.sum([(x.min(), x.max()) for x in leaves], axis=0) + function.constant
    return ends


def solve(
    engine: Engine,
    moments: np.ndarray,
    start: np.ndarray,
    sites: int,
    tolerance: float,
    seconds: float,
) -> Solution:
    """Solve each row to `tolerance`, and give up after about `seconds` of the engine's work."""
    search = _Search(engine, moments, start, sites, tolerance)
    ends = extremes(engine.model.basis, engine.model.states)
    extreme = np.isclose(moments[:, None], ends, rtol=1e-13, atol=0).any(axis=(1, 2))
    search.result.status[extreme] = Status.NO_SOLUTION
    rows = np.flatnonzero(~extreme)
    engine.restart()
    for _ in range(_MOST_STEPS):
        if not len(rows) or (engine.work > seconds and not engine.batched):
            break
        with np.errstate(all="ignore"):
            rows = search.advance(rows)
    lost = search.result.status == Status.NOT_CONVERGED
    search.result.status[lost & (search.tried > _FROZEN)] = Status.NO_SOLUTION
    return search.result


class _Search:
    """The start counts as a step from θ = 0, so that a long one is shortened like any other."""

    def __init__(
        self, engine: Engine, moments: np.ndarray, start: np.ndarray, sites: int, tolerance: float
    ) -> None:
        self._engine, self._moments, self._sites = engine, moments, sites
        self._tolerance, (rows, count) = tolerance, moments.shape
        self._slope_error = 1e-9 if engine.batched else 0.03 if engine.is_monte_carlo else 0.003
        self._theta, self._step = np.zeros((rows, count)), start.copy()
        self._objective = np.full(rows, np.log(engine.model.alphabet(2)[1].sum()))
        self._slope = np.zeros((rows, len(engine.functions), count))
        self._moved = np.full(rows, np.inf)  # since the slope was found
        self._wanted = np.full(rows, 1e-4)  # the accuracy that the next means need
        self._radius = np.full(rows, np.inf)
        self.tried = np.zeros(rows)
        self.result = Solution.blank(rows, len(engine.functions), count)

    def advance(self, rows: np.ndarray) -> np.ndarray:
        """Try each row's step, and return the rows that go on."""
        engine, count = self._engine, self._moments.shape[1]
        theta, moments = self._theta[rows] + self._step[rows], self._moments[rows]
        fresh = engine.batched or engine.is_monte_carlo or (self._moved[rows] > 0.01).any()
        wanted = 0.0 if engine.batched else self._wanted[rows].min()
        accuracy = Accuracy(max(wanted, self._tolerance), self._slope_error)
        found = engine.evaluate(
            theta, DerivativeOrder.SLOPES if fresh else DerivativeOrder.MEANS, accuracy
        )
        slope = self._slope[rows]
        if fresh:
            slope = np.concatenate([inverse(found.information), found.gradient], axis=1)
        gap = moments - found.mean[:, :count]
        change = (slope @ gap[:, :, None])[:, :, 0]
        distance = np.sqrt(abs((change[:, :count] * gap).sum(axis=1)))
        objective = found.pressure - (theta * moments).sum(axis=1)
        strength, size = (
            engine.model.max_log_odds(theta),
            engine.model.max_log_odds(change[:, :count]),
        )
        sound = found.error < 1e-2
        self.tried[rows] = np.where(sound, strength, 0)
        slack = 3 * found.error + 1e-12 * (1 + strength)
        better = sound & np.isfinite(size) & ~(objective - slack > self._objective[rows])

        # Where a state is rare, a short distance is a long step in log-odds, and slopes change.
        moved = np.maximum(distance, size / 10) + (0 if fresh else self._moved[rows])
        rate = self._slope_error + 10 * moved
        left = distance * rate
        # The entropy at a solution is the minimum, and finite states have no negative entropy.
        empty = sound & (objective + slack < 0.01 / self._sites) & (not engine.model.continuous)
        empty |= better & (size > 0.3) & (distance**2 * self._sites < 1e-3)
        exact = engine.is_monte_carlo | (found.error < 50 * self._tolerance)
        close = (left < np.maximum(self._tolerance, found.error)) & (wanted <= self._tolerance)
        close &= better & ~empty
        done = close & exact
        value = np.concatenate([theta, found.mean[:, count:]], axis=1) + change
        error = self._spread(found, slope) * (left + found.error)[:, None]
        self.result[rows[done]] = Solution(
            value[done], error[done], slope[done], np.array(Status.OK)
        )
        self.result.status[rows[empty]] = Status.NO_SOLUTION

        back, on = rows[~better], rows[better]
        self._step[back] /= 2.5
        self._radius[back] = engine.model.max_log_odds(self._step[back]) if len(back) else 0
        self._moved[back] = np.inf
        # The start need not lead downhill at all. Then θ = 0 is the safe one.
        anew = back[~self._slope[back].any(axis=(1, 2)) & (self._radius[back] < 1)]
        self._step[anew], self._radius[anew] = 0, np.inf
        self._theta[on], self._slope[on] = theta[better], slope[better]
        self._objective[on], self._moved[on] = (objective + slack)[better], moved[better]
        self._wanted[on] = np.minimum(left * rate / 10, 1e-4)[better]
        self._radius[on] *= 2
        longest = np.minimum(np.maximum(2, strength / 2), self._radius[rows])
        self._step[on] = (change[:, :count] * np.minimum(longest / size, 1)[:, None])[better]
        stuck = (self._radius[rows] < 1e-4) | (strength > 4 * _FROZEN) & better
        return rows[~(close | empty | stuck)]

    def _spread(self, found: Evaluation, slope: np.ndarray) -> np.ndarray:
        """How far each output moves for a unit of distance, or of the engine's error."""
        count = slope.shape[2]
        gradient = slope[:, count:]
        bound = ((gradient @ inverse(slope[:, :count])) * gradient).sum(axis=2)
        own = np.einsum("rkk->rk", slope[:, :count])
        return np.sqrt(np.concatenate([own, np.fmax(bound, found.variance)], axis=1))
