"""Run several estimators on the same fields. `estimate` and the studies both come through here."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.efficient import Efficient
from gibbsfield.estimators.registry import build_all
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solver import extremes
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import diagonal
from gibbsfield.windows.fields import Fields

Columns = dict[str, np.ndarray]

_EACH, _PARAMETER = ("estimator", "statistic"), ("parameter",)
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
    "moments": (_PARAMETER, "average of each potential"),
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


class EstimatorSet:
    def __init__(
        self,
        problem: EstimationProblem,
        labels: Sequence[str],
        level: float = 0.95,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(level, float) or not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, as in 0.95, not {level!r}")
        self.problem, self.level = problem, level
        self.estimators = build_all(labels, problem, settings)
        self._extremes = extremes(problem.functions, problem.model.states)

    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Columns:
        """Return the columns that `describe` names, with the replicate axis first."""
        key = int(random.integers(2**63))
        # Each estimator has its own stream, so that adding one leaves the others as they were.
        found = {
            label: each(fields, np.random.default_rng([key, zlib.crc32(label.encode())]), intervals)
            for label, each in self.estimators.items()
        }
        moments = fields.means(self.problem.model.basis)
        columns = {"moments": moments, "theta": np.nan * moments, "gamma": np.nan * moments[:, 0]}
        columns["value"] = _stack(found, "value")
        columns["value_error"] = _stack(found, "error")
        outcomes = {}
        for label, estimate in found.items():
            gamma, outcomes[label] = self._judge(estimate)
            if label == "efficient":
                columns["gamma"] = gamma
            if estimate.theta is not None:
                name = "theta" if label == "efficient" else f"theta_{label}"
                columns[name] = estimate.theta
                if intervals and estimate.theta_stderr is not None:
                    columns[f"{name}_stderr"] = estimate.theta_stderr
        columns["outcome"] = np.stack(list(outcomes.values()), axis=1)
        columns["status"] = outcomes.get("efficient", columns["outcome"].max(axis=1))
        if intervals:
            self._add_intervals(columns, found, fields.window.sites)
        return columns

    def _judge(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """γ at the estimator's θ, and its status. γ restricts nothing when d = 1."""
        model, gamma = self.problem.model, np.full(len(estimate.value), np.nan)
        status = np.where(np.isnan(estimate.value).any(axis=1), Status.NO_SOLUTION, Status.OK)
        status = (status if estimate.status is None else estimate.status).astype(np.int8)
        rough = model.continuous and self.problem.pilot is not None
        if estimate.theta is not None and not (rough and model.dim == 1):
            known = np.isfinite(estimate.theta).all(axis=1)
            theta = estimate.theta[known]
            parts = model.cliques.influences(theta, True) if rough else model.influences(theta)
            gamma[known] = parts.sum(axis=1)
            status[(status == Status.OK) & (gamma >= 1) & (model.dim > 1)] = (
                Status.OUTSIDE_DOBRUSHIN
            )
        return gamma, status

    def _add_intervals(self, columns: Columns, found: dict[str, Estimate], sites: int) -> None:
        stderr, asymptotic = _stack(found, "stderr"), _stack(found, "stderr_asymptotic")
        dof, count = _stack(found, "dof"), columns["moments"].shape[1]
        columns["p_value"], columns["p_joint"] = np.nan * stderr[:, 0], np.nan * stderr[:, 0, 0]
        columns.setdefault("theta_stderr", np.nan * columns["theta"])
        if "efficient" in found:
            efficient = self.problem.shared(Efficient)
            columns["p_value"], columns["p_joint"] = efficient.p_values()
            covariance = efficient.covariance
            if "empirical" in found:
                i = list(found).index("empirical")
                asymptotic[:, i] = np.sqrt(diagonal(covariance.limit)[:, count:] / sites)
                # A pattern that never occurred has no spread of its own: the model must speak.
                silent = np.isnan(stderr[:, i])
                modelled = np.sqrt(abs(diagonal(covariance.window))[:, count:] / sites)
                stderr[:, i][silent], dof[:, i][silent] = modelled[silent], np.inf
        distinct, places = np.unique(dof, return_inverse=True)
        half = stderr * special.stdtrit(distinct, (1 + self.level) / 2)[places].reshape(
            stderr.shape
        )
        columns["stderr"], columns["stderr_asymptotic"] = stderr, asymptotic
        columns["lower"], columns["upper"] = _interval(columns["value"], half, *self._extremes)
        half = columns["theta_stderr"] * special.ndtri((1 + self.level) / 2)
        columns["theta_lower"] = columns["theta"] - half
        columns["theta_upper"] = columns["theta"] + half


def _interval(value: np.ndarray, half: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Symmetric on the logit scale of the statistic's range, where it has one.

    Near an end of its range an estimate is skewed, and its standard error shrinks with it.
    """
    sides = np.multiply.outer([-1, 1], half)
    with np.errstate(all="ignore"):
        share = (value - low) / (high - low)
        odds = special.logit(share) + sides / ((high - low) * share * (1 - share))
        bent = low + (high - low) * special.expit(odds)
    return np.where((share > 0) & (share < 1), bent, np.clip(value + sides, low, high))


def _stack(found: dict[str, Estimate], part: str) -> np.ndarray:
    """One part of each estimate as [replicate, estimator, statistic], NaN where it has none."""
    layers = []
    for estimate in found.values():
        array = getattr(estimate, part)
        layers.append(
            np.where(np.isnan(estimate.value), np.nan, np.nan if array is None else array)
        )
    return np.stack(layers, axis=1)
