"""The theory at one θ, and the error of any number that is derived from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.base import Accuracy, Evaluation
from gibbsfield.model.model import Model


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
    """The theory at one θ. `runs` come from `Engine.assess`."""

    theta: np.ndarray
    accuracy: Accuracy
    runs: list[Evaluation]

    def _changes(self, part: Callable[[Evaluation], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        values = np.array([part(run)[0] for run in self.runs])
        return values[0], np.linalg.norm(values - values[0], axis=0)

    def covariance_with_error(
        self, part: Callable[[Evaluation], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a number derived from B, and its error. Two runs may agree by chance, so the
        error is never below what rounding leaves in a derivative.
        """
        value, error = self._changes(part)
        return value, np.maximum(error, min(self.accuracy.covariance, 1e-7) * abs(value) + 1e-14)

    def mean_with_error(
        self, part: Callable[[Evaluation], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same for a number derived from means."""
        value, error = self._changes(part)
        return value, np.maximum(error, min(self.runs[0].error[0], 1e-9) * (1 + abs(value)))

    def limit(self, variance: Callable[[Evaluation], np.ndarray]) -> Limit:
        """The limit of a consistent estimator."""
        return Limit(
            *self.mean_with_error(lambda run: run.mean[:, len(self.theta) :]),
            *self.covariance_with_error(variance),
        )


def theory_accuracy(model: Model, tolerance: float | None) -> Accuracy:
    if tolerance is not None:
        return Accuracy(min(tolerance / 1000, 1e-5), max(tolerance, 1e-9), strict=True)
    mean, covariance = (1e-8, 1e-4) if model.continuous and model.dim > 1 else (1e-11, 1e-8)
    return Accuracy(mean, covariance, noise=0.008)


def converged(truth: TheoryAtTheta) -> bool:
    """By a transition the two evaluations part, and their difference no longer bounds the error."""
    sizes, errors = truth.covariance_with_error(lambda run: np.einsum("rkk->rk", run.information))
    allowed = max(0.02, 5 * truth.accuracy.covariance)
    return bool((errors < allowed * sizes).all()) and truth.runs[0].error[0] < 0.01
