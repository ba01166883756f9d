"""What every estimator is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.base import Accuracy, Evaluation
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.windows.fields import Fields


@dataclass
class Estimate:
    """Arrays are [replicate, statistic] unless noted. `value` is NaN where there is none."""

    value: np.ndarray
    stderr: np.ndarray | None = None  # for the actual window
    dof: np.ndarray | float = np.inf  # of the t interval
    stderr_asymptotic: np.ndarray | None = None
    error: np.ndarray | float = 0.0  # numerical
    status: np.ndarray | None = None  # [replicate]
    theta: np.ndarray | None = None  # [replicate, parameter]
    theta_stderr: np.ndarray | None = None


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

    def read(self, part: Callable[[Evaluation], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return a number derived from B, and its error. Two runs may agree by chance, so the
        error is never below what rounding leaves in a derivative.
        """
        value, error = self._changes(part)
        return value, np.maximum(error, min(self.accuracy.covariance, 1e-7) * abs(value) + 1e-14)

    def mean(self, part: Callable[[Evaluation], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The same for a number derived from means."""
        value, error = self._changes(part)
        return value, np.maximum(error, min(self.runs[0].error[0], 1e-9) * (1 + abs(value)))

    def limit(self, variance: Callable[[Evaluation], np.ndarray]) -> Limit:
        """The limit of a consistent estimator."""
        return Limit(*self.mean(lambda run: run.mean[:, len(self.theta) :]), *self.read(variance))


class Estimator(ABC):
    """Settings are keyword-only arguments of `__init__`, which also refuses what it can't do."""

    caveat = ""  # shown with every result

    def __init__(self, problem: EstimationProblem) -> None:
        self.problem = problem

    @abstractmethod
    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Estimate:
        """Estimate from each replicate; find standard errors only if `intervals`."""

    @abstractmethod
    def limit(self, truth: TheoryAtTheta) -> Limit:
        """The asymptotic behaviour when the fields come from the model at `truth.theta`."""
