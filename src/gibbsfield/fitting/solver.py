"""Solve U(θ) = Φ̂ by damped Newton steps on the convex function q(θ) − θ·Φ̂.

Distances are in the metric of B(Φ,Φ), where one standard error is 1/√|V|. Steps are limited in
log-odds, which do not depend on how the model is parametrised.
"""

from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import diagonal, inverse
from gibbsfield.model.ranges import ranges

_MAX_STEPS = 100
_ROUNDING = 1e-12

# The relative error asked of slopes. It sets the rate of convergence, not the solution.
_SLOPE_ERROR = 0.003
_SLOPE_ERROR_IF_EXACT = 1e-9  # the transfer matrix has them for nothing
_SLOPE_ERROR_IF_SIMULATED = 0.03
# Slopes cost 2K evaluations, and are kept until θ has moved this distance.
_SLOPE_LIFETIME = 0.01
_SLOPE_DRIFT = 10  # their relative change for a unit of distance, at most
_LOG_ODDS_PER_DISTANCE = 10  # where a state is rare, a short distance is a long step

_FIRST_ACCURACY = 1e-4  # of the means, while the solution is still far
_ACCURACY_MARGIN = 10  # the means are this much better than the next step will be
_UNUSABLE_ERROR = 1e-2  # an evaluation with more did not converge
_OBJECTIVE_ERRORS = 3  # engine's errors by which the objective may seem to rise
# The engine's error voids a solution once it is past both: so many tolerances, and standard errors.
_FINAL_ERROR = 50
_HARMLESS_ERROR = 0.1

# Steps, in log-odds.
_LONGEST_STEP = 2.0  # or half of θ's own length, if that is more
_SHORTEST_STEP = 1e-4
_STEP_SHRINKAGE = 2.5
_STEP_GROWTH = 2.0
_RESTART_BELOW = 1.0  # a start that must be shortened this much does not lead downhill

# Signs that Φ̂ is on or beyond the edge of U's range.
_LEAST_ENTROPY = 0.01  # of the whole window; any observed variation has more
_ENDLESS_STEP = 0.3  # log-odds that the next step still wants, though …
_NO_GAIN = 1e-3  # … it would gain less than this in χ²
_FROZEN = 15.0  # log-odds past which a failing search is running off to infinity
_HOPELESS = 200.0  # log-odds past which no data can place θ
# On an interval, large log-odds only mean a narrow law. These make it a hundredth of the interval.
_FROZEN_IF_CONTINUOUS = 1e4


def solve(
    engine: Engine,
    moments: np.ndarray,
    start: np.ndarray,
    sites: int,
    tolerance: float,
    work: float,
) -> Solution:
    """Return θ̂ and each E f there for every row of `moments`, to `tolerance`.

    The search gives up once the engine has done `work`, unless it takes all rows at once.
    """
    search = _NewtonSearch(engine, moments, start, sites, tolerance)
    extreme = _is_extreme(engine, moments)
    search.result.status[extreme] = Status.NO_SOLUTION
    rows = np.flatnonzero(~extreme)
    engine.restart()
    for _ in range(_MAX_STEPS):
        if not len(rows) or (engine.work > work and not engine.batched):
            break
        with np.errstate(all="ignore"):
            rows = search.advance(rows)
    failed = search.result.status == Status.NOT_CONVERGED
    frozen = _FROZEN_IF_CONTINUOUS if engine.model.continuous else _FROZEN
    search.result.status[failed & (search.last_log_odds > frozen)] = Status.NO_SOLUTION
    return search.result


def _is_extreme(engine: Engine, moments: np.ndarray) -> np.ndarray:
    """Whether some potential's average is at an end of its range, which no finite θ gives."""
    if engine.model.continuous:
        return np.zeros(len(moments), bool)
    low, high = ranges(engine.model.basis, engine.model.states)
    rounding = _ROUNDING * (high - low)
    return ((moments <= low + rounding) | (moments >= high - rounding)).any(axis=1)


@dataclass(frozen=True)
class _Trial:
    """The engine's answer at some rows' trial θ, and the Newton step from there."""

    theta: np.ndarray
    found: Evaluation
    slope: np.ndarray  # of (θ, E f) in Φ̂
    change: np.ndarray  # in (θ, E f), by the Newton step
    distance: np.ndarray  # from U(θ) to Φ̂
    objective: np.ndarray  # an upper bound, given the engine's error
    log_odds: np.ndarray  # of θ
    step_log_odds: np.ndarray
    drift: np.ndarray  # the distance from where the slope was found, after the step
    rate: np.ndarray  # the share of the distance that the step will leave
    usable: np.ndarray
    improved: np.ndarray


class _NewtonSearch:
    """Newton's method with a trust region, for many rows in step.

    The start counts as a step from θ = 0, so that a long one is shortened like any other.
    """

    def __init__(
        self, engine: Engine, moments: np.ndarray, start: np.ndarray, sites: int, tolerance: float
    ) -> None:
        rows, self._parameters = moments.shape
        self._engine = engine
        self._moments = moments
        self._sites = sites
        self._extremes = ranges(engine.functions[self._parameters :], engine.model.states)
        self._tolerance = tolerance
        self._slope_error = _SLOPE_ERROR
        if engine.batched:
            self._slope_error = _SLOPE_ERROR_IF_EXACT
        elif engine.is_monte_carlo:
            self._slope_error = _SLOPE_ERROR_IF_SIMULATED
        pressure_at_zero = np.log(engine.model.alphabet(2)[1].sum())
        self._theta = np.zeros(moments.shape)  # the best so far
        self._objective = np.full(rows, pressure_at_zero)
        self._slope = np.zeros((rows, len(engine.functions), self._parameters))
        self._drift = np.full(rows, np.inf)
        self._step = start.copy()
        self._radius = np.full(rows, np.inf)
        self._next_accuracy = np.full(rows, 0.0 if engine.batched else _FIRST_ACCURACY)
        self.last_log_odds = np.zeros(rows)
        self.result = Solution.blank(rows, len(engine.functions), self._parameters)

    def advance(self, rows: np.ndarray) -> np.ndarray:
        """Try each row's step, and return the rows that go on."""
        accuracy = max(self._next_accuracy[rows].min(), self._tolerance)
        trial = self._try(rows, accuracy)
        self.last_log_odds[rows] = np.where(trial.usable, trial.log_odds, 0)
        no_solution = self._has_no_solution(trial)
        self.result.status[rows[no_solution]] = Status.NO_SOLUTION
        remaining = trial.distance * trial.rate
        finished = trial.improved & ~no_solution & (accuracy <= self._tolerance)
        finished &= remaining < np.maximum(self._tolerance, trial.found.error)
        self._record(rows, trial, finished)
        self._step_back(rows[~trial.improved])
        self._step_on(rows, trial)
        stuck = self._radius[rows] < _SHORTEST_STEP
        if not self._engine.model.continuous:
            stuck |= trial.improved & (trial.log_odds > _HOPELESS)
        return rows[~(finished | no_solution | stuck)]

    def _try(self, rows: np.ndarray, accuracy: float) -> _Trial:
        engine = self._engine
        count = self._parameters
        theta = self._theta[rows] + self._step[rows]
        slopes_are_free = engine.batched or engine.is_monte_carlo
        new_slopes = slopes_are_free or (self._drift[rows] > _SLOPE_LIFETIME).any()
        order = DerivativeOrder.SLOPES if new_slopes else DerivativeOrder.MEANS
        found = engine.evaluate(theta, order, Accuracy(accuracy, self._slope_error))
        slope = fit_slope(found) if new_slopes else self._slope[rows]

        gap = self._moments[rows] - found.mean[:, :count]
        change = (slope @ gap[:, :, None])[:, :, 0]
        distance = np.sqrt(abs((change[:, :count] * gap).sum(axis=1)))
        log_odds = engine.model.max_log_odds(theta)
        step_log_odds = engine.model.max_log_odds(change[:, :count])
        drift = np.maximum(distance, step_log_odds / _LOG_ODDS_PER_DISTANCE)
        if not new_slopes:
            drift += self._drift[rows]

        objective = found.pressure - (theta * self._moments[rows]).sum(axis=1)
        doubt = _OBJECTIVE_ERRORS * found.error + _ROUNDING * (1 + log_odds)
        usable = found.error < _UNUSABLE_ERROR
        # A simulation gives no pressure, and its NaN objective is never worse.
        worse = objective - doubt > self._objective[rows]
        return _Trial(
            theta=theta,
            found=found,
            slope=slope,
            change=change,
            distance=distance,
            objective=objective + doubt,
            log_odds=log_odds,
            step_log_odds=step_log_odds,
            drift=drift,
            rate=self._slope_error + _SLOPE_DRIFT * drift,
            usable=usable,
            improved=usable & np.isfinite(step_log_odds) & ~worse,
        )

    def _has_no_solution(self, trial: _Trial) -> np.ndarray:
        if self._engine.model.continuous:
            # Towards the edge of the range the objective falls without end, until the engine fails.
            return np.zeros(len(trial.theta), bool)
        gains_nothing = trial.distance**2 * self._sites < _NO_GAIN
        endless = trial.improved & (trial.step_log_odds > _ENDLESS_STEP) & gains_nothing
        # The objective's minimum is the entropy at θ̂, and finite states have no negative entropy.
        return endless | (trial.usable & (trial.objective * self._sites < _LEAST_ENTROPY))

    def _record(self, rows: np.ndarray, trial: _Trial, finished: np.ndarray) -> None:
        found = trial.found
        if not self._engine.is_monte_carlo:
            allowed = max(_FINAL_ERROR * self._tolerance, _HARMLESS_ERROR / self._sites**0.5)
            finished = finished & (found.error < allowed)
        value = np.hstack([trial.theta, found.mean[:, self._parameters :]]) + trial.change
        error = (
            _spread(trial, self._extremes) * (trial.distance * trial.rate + found.error)[:, None]
        )
        status = np.full(len(rows), Status.OK)
        self.result[rows[finished]] = Solution(value, error, trial.slope, status)[finished]

    def _step_back(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        self._step[rows] /= _STEP_SHRINKAGE
        self._radius[rows] = self._engine.model.max_log_odds(self._step[rows])
        self._drift[rows] = np.inf
        still_at_zero = ~self._slope[rows].any(axis=(1, 2))
        restarted = rows[still_at_zero & (self._radius[rows] < _RESTART_BELOW)]
        self._step[restarted] = 0
        self._radius[restarted] = np.inf

    def _step_on(self, tried: np.ndarray, trial: _Trial) -> None:
        kept = trial.improved
        rows = tried[kept]
        self._theta[rows] = trial.theta[kept]
        self._slope[rows] = trial.slope[kept]
        self._objective[rows] = trial.objective[kept]
        self._drift[rows] = trial.drift[kept]
        self._radius[rows] *= _STEP_GROWTH
        if not self._engine.batched:
            after_two_steps = (trial.distance * trial.rate**2)[kept]
            wanted = after_two_steps / _ACCURACY_MARGIN
            self._next_accuracy[rows] = np.minimum(wanted, _FIRST_ACCURACY)
        longest = np.minimum(np.maximum(_LONGEST_STEP, trial.log_odds / 2), self._radius[tried])
        share = np.minimum(longest / trial.step_log_odds, 1)
        self._step[rows] = (trial.change[:, : self._parameters] * share[:, None])[kept]


def fit_slope(found: Evaluation) -> np.ndarray:
    """The derivative of (θ̂, E f) in Φ̂: B(Φ,Φ)⁻¹ above B(f,Φ)·B(Φ,Φ)⁻¹."""
    return np.concatenate([inverse(found.information), found.gradient], axis=1)


def _spread(trial: _Trial, extremes: np.ndarray) -> np.ndarray:
    """How far each output moves for a unit of distance, or of the engine's error.

    A statistic's bound may be zero while its error is not. So where its variance is not at hand,
    the largest that its mean and its `extremes` allow stands in (Bhatia and Davis).
    """
    count = trial.theta.shape[1]
    of_theta, gradient = np.split(trial.slope, [count], axis=1)
    bound = ((gradient @ inverse(of_theta)) * gradient).sum(axis=2)
    low, high = extremes
    means = trial.found.mean[:, count:]
    largest = np.nan_to_num((means - low) * (high - means), posinf=0)
    variance = np.where(np.isnan(trial.found.variance), largest, trial.found.variance)
    return np.sqrt(np.hstack([diagonal(of_theta), np.fmax(bound, variance)]))
