"""What an estimator is given: some replicates on one window, and all that is known without θ."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np

from gibbsfield.calls import read_call
from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.estimators.base import Estimate, Estimator
from gibbsfield.fitting.curvature import curvatures, curvatures_in_theta
from gibbsfield.fitting.interpolation import InterpolateOrSolve
from gibbsfield.fitting.maps import ThetaToMeans
from gibbsfield.fitting.model_fit import ModelFit, ModelFitter
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.user_code import label_of
from gibbsfield.windows.fields import Fields


class Replicates:
    """Fields on one window, with the results that their estimators share, each computed once."""

    def __init__(
        self,
        problem: EstimationProblem,
        observed: Fields,
        estimators: Sequence[Estimator],
        random_key: int,
        intervals: bool,
    ) -> None:
        self.problem = problem
        self.observed = observed
        self.random_key = random_key
        self.intervals = intervals
        self.estimators = {each.label: each for each in estimators}
        self._estimates: dict[str, Estimate | None] = {}

    @cached_property
    def moments(self) -> np.ndarray:
        moments = self.problem.moments(self.observed)
        moments.flags.writeable = False
        return moments

    @cached_property
    def fit(self) -> ModelFit:
        return self.problem.shared(ModelFitter, self.observed.window)(self.observed, self.moments)

    @cached_property
    def curvature(self) -> np.ndarray:
        found = curvatures(self.problem, self.fit, self.observed.window.sites)
        found.flags.writeable = False
        return found

    @cached_property
    def state_values(self) -> np.ndarray:
        values = self.observed.state_values()
        values.flags.writeable = False
        return values

    def estimate(self, wanted: registry.EstimatorLike) -> Estimate:
        known = self.estimators.get(label_of(wanted)) if isinstance(wanted, str) else None
        estimator = known or self.problem.shared(_checked_estimator, wanted)
        label = estimator.label
        if label not in self._estimates:
            self._estimates[label] = None  # under way
            self._estimates[label] = estimator(Batch(self, estimator))
        found = self._estimates[label]
        if found is None:
            raise InputError(f"the estimator {label} asks for its own value")
        return found

    def evaluate_at(self, theta: np.ndarray, asker: Estimator) -> Solution:
        return self.means_for(asker)(theta)

    def means_for(self, asker: Estimator) -> InterpolateOrSolve:
        others = tuple(self.estimators.values())
        return self.problem.shared(_means_for, asker, self.observed.window.sites, others)


class Batch:
    """The fields that an estimator is given, with the model and the other estimators' results.

    The package makes it, and calls the estimator with it. It never holds the true θ.
    """

    def __init__(self, replicates: Replicates, estimator: Estimator) -> None:
        self._replicates = replicates
        self._estimator = estimator

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def fields(self) -> np.ndarray:
        """State values, `[replicate, *shape]`, with NaN where unobserved. Read-only."""
        return self._replicates.state_values

    @property
    def periodic(self) -> bool:
        """Whether the fields are tori."""
        return self.observed.window.periodic

    @property
    def model(self) -> Model:
        """The model that is fitted."""
        return self.problem.model

    @property
    def statistics(self) -> Mapping[str, LocalFunction]:
        """The local functions whose means are wanted, by name."""
        return MappingProxyType(self.problem.statistics)

    @cached_property
    def random(self) -> np.random.Generator:
        """A numpy Generator of the estimator's own, so that adding one changes no other.

        It follows from the estimator's function and settings, however they are spaced or ordered.
        """
        call = read_call(self._estimator.label)
        settings = "".join(f" {key}={value!r}" for key, value in sorted(call.settings.items()))
        own_key = zlib.crc32(f"{call.name}{settings}".encode())
        return np.random.default_rng([self._replicates.random_key, own_key])

    @property
    def intervals(self) -> bool:
        """Whether standard errors are wanted. The values must not depend on this."""
        return self._replicates.intervals

    @property
    def moments(self) -> np.ndarray:
        """Φ̂, the observed means of the potentials, as `[replicate, parameter]`."""
        return self._replicates.moments

    @property
    def fit(self) -> ModelFit:
        """The model at θ̂ = U⁻¹(Φ̂)."""
        return self._replicates.fit

    @property
    def curvature(self) -> np.ndarray:
        """How the values of `fit` bend in Φ̂, `[replicate, statistic]`; see `Estimate`."""
        return self._replicates.curvature

    @property
    def reports_fit(self) -> bool:
        """Whether the results show `fit`, so that using it costs nothing more."""
        return any(each.traits.is_model_fit for each in self._replicates.estimators.values())

    @property
    def observed(self) -> Fields:
        """The fields as state indices, with their window and fast counting."""
        return self._replicates.observed

    @property
    def problem(self) -> EstimationProblem:
        return self._replicates.problem

    def estimate(self, label: registry.EstimatorLike) -> Estimate:
        """Another estimator's whole result, computed once."""
        return self._replicates.estimate(label)

    def value(self, label: registry.EstimatorLike) -> np.ndarray:
        """Another estimator's values, [replicate, statistic]."""
        return self.estimate(label).value

    def mean_at(self, theta: np.ndarray) -> np.ndarray:
        """E f at θ[replicate, parameter]. It is NaN where θ is, or where the theory has none."""
        return self.evaluate_at(theta).value

    def evaluate_at(self, theta: np.ndarray) -> Solution:
        """`mean_at`, with its numerical error, its derivative in θ and each row's status."""
        points = np.array(theta, float)
        shape = (len(self), len(self.model.parameters))
        if points.shape != shape:
            raise InputError(f"θ must be [replicate, parameter], here {shape}, not {points.shape}")
        return self._replicates.evaluate_at(points, self._estimator)

    def curvature_at(
        self, theta: np.ndarray, covariance: np.ndarray, means: Solution
    ) -> np.ndarray:
        """How `means`, from `evaluate_at(theta)`, bend in a θ that has this `covariance`."""
        surrogate = self._replicates.means_for(self._estimator).bulk
        sites = self.observed.window.sites
        return curvatures_in_theta(self.problem, theta, covariance, means, surrogate, sites)


class _Rehearsal(Replicates):
    """Pilot fields, on which an estimator is run only to see at which θ it asks for E f."""

    def __init__(
        self, problem: EstimationProblem, observed: Fields, estimators: Sequence[Estimator]
    ) -> None:
        super().__init__(problem, observed, estimators, problem.seed, intervals=False)
        self.asked: list[np.ndarray] = []

    def evaluate_at(self, theta: np.ndarray, asker: Estimator) -> Solution:
        self.asked.append(theta)
        stand_in = Solution.blank(len(theta), len(self.problem.statistics), theta.shape[1])
        stand_in.value[:] = self.observed.means(self.problem.functions)
        stand_in.status[:] = Status.OK
        return stand_in


def _checked_estimator(problem: EstimationProblem, wanted: registry.EstimatorLike) -> Estimator:
    estimator = registry.resolve(wanted)
    estimator.check(problem)
    return estimator


def _means_for(
    problem: EstimationProblem, asker: Estimator, sites: int, estimators: Sequence[Estimator]
) -> InterpolateOrSolve:
    """θ ↦ E f, interpolated where this estimator's own θ tend to lie."""
    asked = []
    for fields in problem.pilot():
        rehearsal = _Rehearsal(problem, fields, estimators)
        rehearsal.estimate(asker)
        asked += rehearsal.asked
    return InterpolateOrSolve(ThetaToMeans(problem, sites), asked)
