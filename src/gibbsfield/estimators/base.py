"""What every estimator is given, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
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
