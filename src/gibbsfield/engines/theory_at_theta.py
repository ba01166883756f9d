"""The theory at one θ, and the error of any number that is derived from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.base import Accuracy, Evaluation
from gibbsfield.engines.tolerance import FINEST
from gibbsfield.jackknife import standard_error
from gibbsfield.model.model import Model

# What rounding leaves, even where two runs agree: relative and absolute in B, and in a mean.
_ROUNDING_IN_B = 1e-7
_LEAST_ERROR = 1e-14
_ROUNDING_IN_MEANS = 1e-9
_USELESS = 0.01  # an error in the means, per unit of spread, past which nothing is reported
_LOOSEST_MEANS = 1e-5
_MEANS_PER_B = 1e-3  # B is a difference of means over a step of about this size


@dataclass(frozen=True)
class Limit:
    """For each statistic, what an estimator tends to and the limit of |V|·Var, with errors."""

    mean: np.ndarray
    mean_error: np.ndarray
    variance: np.ndarray
    variance_error: np.ndarray

    @classmethod
    def unknown(cls, statistics: int) -> "Limit":
        return cls(*np.full((4, statistics), np.nan))


@dataclass(frozen=True)
class TheoryAtTheta:
    """The theory at one θ. `runs` come from `Engine.evaluate_with_errors`."""

    theta: np.ndarray
    accuracy: Accuracy
    runs: list[Evaluation]

    def _changes(self, part: Callable[[Evaluation], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        values = np.array([part(run)[0] for run in self.runs])
        return values[0], standard_error(values)

    def covariance_with_error(
        self, part: Callable[[Evaluation], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a number derived from B, and its error. Two runs may agree by chance, so the
        error is never below what rounding leaves in a derivative.
        """
        value, error = self._changes(part)
        relative = min(self.accuracy.covariance, _ROUNDING_IN_B)
        return value, np.maximum(error, relative * abs(value) + _LEAST_ERROR)

    def mean_with_error(
        self, part: Callable[[Evaluation], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same for a number derived from means."""
        value, error = self._changes(part)
        relative = np.clip(self.runs[0].error[0], _LEAST_ERROR, _ROUNDING_IN_MEANS)
        return value, np.maximum(error, relative * (1 + abs(value)))

    def limit(self, variance: Callable[[Evaluation], np.ndarray]) -> Limit:
        """The limit of a consistent estimator."""
        return Limit(
            *self.mean_with_error(lambda run: run.mean[:, len(self.theta) :]),
            *self.covariance_with_error(variance),
        )


def theory_accuracy(model: Model, tolerance: float | None) -> Accuracy:
    """What `tolerance` asks of an engine; by default, what takes it about a second."""
    if tolerance is not None:
        mean = min(_MEANS_PER_B * tolerance, _LOOSEST_MEANS)
        return Accuracy(mean, max(tolerance, FINEST), strict=True)
    if model.continuous and model.dim > 1:
        return Accuracy(mean=1e-8, covariance=1e-4, noise=0.008)
    return Accuracy(mean=1e-11, covariance=1e-8, noise=0.008)


def converged(truth: TheoryAtTheta) -> bool:
    """Whether the means and B(Φ,Φ) are known. An engine gives NaN for what it cannot vouch for."""
    errors = truth.covariance_with_error(lambda run: run.information)[1]
    return bool(np.isfinite(errors).all() and truth.runs[0].error[0] < _USELESS)
