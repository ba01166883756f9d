"""Run several estimators on the same fields. `estimate` and the studies both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.batch import Replicates
from gibbsfield.fitting.model_fit import judge_region
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.intervals import theta_limits, value_limits
from gibbsfield.inference.specification import specification_test
from gibbsfield.model.ranges import ranges
from gibbsfield.windows.fields import Fields

Columns = dict[str, np.ndarray]

_EACH = ("estimator", "statistic")
_PARAMETER = ("parameter",)
COLUMNS: dict[str, tuple[tuple[str, ...], str]] = {
    "value": (_EACH, "estimate of the statistic's mean"),
    "value_error": (_EACH, "numerical error of the estimate"),
    "stderr": (_EACH, "standard error for the actual window"),
    "stderr_asymptotic": (_EACH, "standard error from the limit theory at the fitted theta"),
    "lower": (_EACH, "lower confidence limit"),
    "upper": (_EACH, "upper confidence limit"),
    "outcome": (("estimator",), "whether each estimator has a value"),
    "p_value": (("statistic",), "p-value of the specification test"),
    "p_joint": ((), "p-value of the joint specification test"),
    "moments": (_PARAMETER, "observed mean of each potential, from raked tables"),
    "theta": (_PARAMETER, "efficient estimate of theta"),
    "theta_stderr": (_PARAMETER, "standard error of the efficient estimate of theta"),
    "theta_lower": (_PARAMETER, "lower confidence limit for theta"),
    "theta_upper": (_PARAMETER, "upper confidence limit for theta"),
    "gamma": ((), "Dobrushin coefficient at the fitted theta"),
    "status": ((), "outcome of the fit"),
}


def describe(name: str) -> tuple[tuple[str, ...], str]:
    """A column's dimensions after `replicate`, and its long name."""
    if name in COLUMNS:
        return COLUMNS[name]
    label = name.removeprefix("theta_").removesuffix("_stderr")
    prefix = "standard error of the " if name.endswith("_stderr") else ""
    return _PARAMETER, f"{prefix}{label} estimate of theta"


@dataclass(frozen=True)
class Results:
    """`columns` are those that `describe` names, with the replicate axis first.

    If there are intervals, `interval_parts` is what `value_limits` needs for another level.
    """

    columns: Columns
    replicates: Replicates
    interval_parts: Columns


class EstimatorSet:
    """Some estimators of one problem, and the level of their intervals."""

    def __init__(
        self,
        problem: EstimationProblem,
        estimators: registry.EstimatorLike | Sequence[registry.EstimatorLike],
        level: float = 0.95,
    ) -> None:
        if not isinstance(level, float) or not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, as in 0.95, not {level!r}")
        self.problem = problem
        self.level = level
        self.estimators = registry.resolve_all(estimators)
        for each in self.estimators:
            each.check(problem)
        # The place of the estimator whose θ̂ the results show as the model's, if any.
        places = (i for i, each in enumerate(self.estimators) if each.traits.is_model_fit)
        self.fit_place = next(places, None)
        self._ranges = ranges(problem.functions, problem.model.states)

    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Columns:
        return self.run(fields, random, intervals).columns

    def run(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Results:
        random_key = int(random.integers(2**63))
        replicates = Replicates(self.problem, fields, self.estimators, random_key, intervals)
        estimates = [replicates.estimate(each) for each in self.estimators]
        outcomes = np.empty((len(fields), len(estimates)), np.int8)
        for place, estimate in enumerate(estimates):
            is_fit = place == self.fit_place
            outcomes[:, place] = replicates.fit.status if is_fit else self._outcome(estimate)
        columns = {
            "value": _stack(estimates, "value"),
            "value_error": _stack(estimates, "error"),
            "outcome": outcomes,
            "moments": replicates.moments.copy(),
            "theta": np.full(replicates.moments.shape, np.nan),
            "gamma": np.full(len(fields), np.nan),
            "status": outcomes.max(axis=1),
        }
        for place, estimate in enumerate(estimates):
            name = "theta" if place == self.fit_place else f"theta_{self.estimators[place].label}"
            if estimate.theta is not None:
                columns[name] = estimate.theta.copy()
                if intervals and estimate.theta_stderr is not None:
                    columns[f"{name}_stderr"] = estimate.theta_stderr
        if self.fit_place is not None:
            columns |= {"gamma": replicates.fit.gamma, "status": replicates.fit.status}
        if not intervals:
            return Results(columns, replicates, {})
        parts = _interval_parts(estimates)
        columns |= self._intervals(estimates, parts) | self._theta_intervals(columns)
        return Results(columns | self._test(replicates), replicates, parts)

    def _outcome(self, estimate: Estimate) -> np.ndarray:
        """An estimator's own status, if it has one; with any θ outside the region marked."""
        status = np.where(np.isnan(estimate.value).any(axis=1), Status.NO_SOLUTION, Status.OK)
        if estimate.status is not None:
            status = np.where(estimate.status < Status.NO_SOLUTION, status, estimate.status)
        if estimate.theta is None or self.problem.model.dim == 1:
            return status
        return judge_region(self.problem, estimate.theta, status)[1]

    def _intervals(self, estimates: list[Estimate], parts: Columns) -> Columns:
        stderr = _stack(estimates, "stderr")
        lower, upper = value_limits(stderr, parts, self._ranges, self.level)
        asymptotic = _stack(estimates, "stderr_asymptotic")
        return {"stderr": stderr, "stderr_asymptotic": asymptotic, "lower": lower, "upper": upper}

    def _theta_intervals(self, columns: Columns) -> Columns:
        theta = columns["theta"]
        stderr = columns.get("theta_stderr", np.full(theta.shape, np.nan))
        lower, upper = theta_limits(theta, stderr, self.level)
        return {"theta_stderr": stderr, "theta_lower": lower, "theta_upper": upper}

    def _test(self, replicates: Replicates) -> Columns:
        if self.fit_place is None:
            untested = np.full((len(replicates.observed), len(self.problem.functions)), np.nan)
            return {"p_value": untested, "p_joint": untested[:, 0]}
        p_values = specification_test(self.problem, replicates.observed, replicates.fit)
        return {"p_value": p_values.each, "p_joint": p_values.joint}


def _interval_parts(estimates: list[Estimate]) -> Columns:
    centre = _stack(estimates, "centre")
    return {
        "centre": np.where(np.isnan(centre), _stack(estimates, "value"), centre),
        "dof": _stack(estimates, "dof"),
        "curvature": _stack(estimates, "curvature"),
    }


def _stack(estimates: list[Estimate], name: str) -> np.ndarray:
    """One part of each estimate as [replicate, estimator, statistic], NaN where it has none."""
    layers = []
    for estimate in estimates:
        part = getattr(estimate, name)
        layers.append(np.where(np.isnan(estimate.value), np.nan, np.nan if part is None else part))
    return np.stack(layers, axis=1)
