"""What an estimator's limit is worked out from: the theory at the true θ, and the fitted model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gibbsfield.engines.base import Accuracy, Evaluation
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.engines.tolerance import FINEST, largest_ratio, refined, size_of_bound
from gibbsfield.errors import InputError
from gibbsfield.fitting.effort import FULL_WORK
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import diagonal
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model

# θ* is solved for as θ̂ would be on a very large window, with ten times the patience.
_SITES = 10**6
_WORK = 10 * FULL_WORK
_TOLERANCE = 1e-9
_SIMULATED_TOLERANCE = 1e-4
_TINY = 1e-100  # an engine needs terms, even for a statistic whose gradient is zero
_HALF_OF_ERROR = 0.5**0.5  # the tolerance for each of two errors that add as squares
_FINEST_SIMULATED = 0.25  # of the tolerance, which takes 16 times the work


def check_comparable(true: Model, fitted: Model) -> None:
    if fitted.states != true.states or fitted.dim != true.dim:
        raise InputError("the fitted model must have the same states and dimension as the true one")


@dataclass(frozen=True)
class PseudoTrueFit:
    """Under a wrong model θ̂ tends to the θ* that matches the true means of the fitted potentials.

    T tends to E f at θ*, and is g·Φ̂ to first order, with the gradient g at θ*.
    """

    limit: Limit  # of T; its variance is the true B(gΦ, gΦ)
    linear_parts: list[LocalFunction]  # gΦ, for each statistic
    theory: TheoryAtTheta  # of the fitted model, at θ*


class Asymptotics:
    """`problem` has the true model, and `truth` its theory. `fitted` is a wrong model, if any."""

    def __init__(
        self, problem: EstimationProblem, truth: TheoryAtTheta, fitted: Model | None = None
    ) -> None:
        self.problem = problem
        self.truth = truth
        self.is_misspecified = fitted is not None
        self._fitted = fitted or problem.model
        check_comparable(problem.model, self._fitted)

    def consistent(self, variance: Callable[[Evaluation], np.ndarray]) -> Limit:
        """The limit of an estimator of E f. `variance` gives its |V|·Var from an `Evaluation`,
        whose `variance` is B(f,f) and whose `bound` is the efficiency bound.
        """
        return self.truth.limit(variance)

    def unknown(self) -> Limit:
        return Limit.unknown(len(self.problem.statistics))

    def true_theory(self, functions: list[LocalFunction]) -> TheoryAtTheta:
        """The theory of other statistics, at the true θ."""
        return self._theory(self.problem.model, self.truth.theta, functions, self.truth.accuracy)

    def _theory(
        self, model: Model, theta: np.ndarray, functions: list[LocalFunction], accuracy: Accuracy
    ) -> TheoryAtTheta:
        engine = choose_engine(model, functions, self.problem.seed, self.problem.engine_name)
        return TheoryAtTheta(theta, accuracy, engine.evaluate_with_errors(theta, accuracy))

    @cached_property
    def pseudo_true(self) -> PseudoTrueFit | None:
        """None where the fitted model has no θ*."""
        problem = self.problem
        basis = self._fitted.basis
        moments = self.true_theory(basis).limit(lambda run: run.variance)
        engine = choose_engine(self._fitted, problem.functions, problem.seed, problem.engine_name)
        tolerance = _SIMULATED_TOLERANCE if engine.is_monte_carlo else _TOLERANCE
        start = np.zeros((1, len(basis)))
        found = solve(engine, moments.mean[None], start, _SITES, tolerance, _WORK)
        if found.status[0] != Status.OK:
            return None
        theta, mean = np.split(found.value[0], [len(basis)])
        accuracy = self.truth.accuracy
        if accuracy.strict:
            accuracy = replace(accuracy, covariance=_HALF_OF_ERROR * accuracy.covariance)
        theory = self._fitted_theory(theta, moments.variance, accuracy, engine.is_monte_carlo)
        gradient = theory.runs[0].gradient[0]
        if not np.isfinite(gradient).all():
            return None
        linear_parts = [
            sum(map(LocalFunction.__mul__, basis, row + _TINY), LocalFunction(()))
            for row in gradient
        ]
        of_parts = self._theory(problem.model, self.truth.theta, linear_parts, accuracy)
        linear = of_parts.limit(lambda run: run.variance)
        from_gradient = _from_gradient(theory, moments.variance, linear.variance)
        mean_error = found.error[0, len(basis) :] + abs(gradient) @ moments.mean_error
        variance_error = np.hypot(linear.variance_error, from_gradient)
        limit = Limit(mean, mean_error, linear.variance, variance_error)
        return PseudoTrueFit(limit, linear_parts, theory)

    def _fitted_theory(
        self, theta: np.ndarray, true_variances: np.ndarray, accuracy: Accuracy, is_simulated: bool
    ) -> TheoryAtTheta:
        """The fitted model's theory at θ*. A strict accuracy is for what its gradient adds to the
        error of T's variance.
        """
        evaluate = partial(self._theory, self._fitted, theta, self.problem.functions)
        if not accuracy.strict:
            return evaluate(accuracy)

        def error_of(theory: TheoryAtTheta) -> float:
            run = theory.runs[0]
            if not np.isfinite(run.gradient).all():
                return np.nan
            errors = _from_gradient(theory, true_variances, run.bound[0])
            return largest_ratio(errors, size_of_bound(run)[0])

        finest = _FINEST_SIMULATED * accuracy.covariance if is_simulated else FINEST
        return refined(evaluate, error_of, accuracy, accuracy.covariance, finest)


def _from_gradient(
    theory: TheoryAtTheta, true_variances: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """The error that the gradient g gives T's `variance`, B(gΦ, gΦ), by Cauchy–Schwarz.

    An error δ in g counts by the variance of δΦ, in which its components largely cancel where the
    potentials are correlated. The fitted model's B(Φ,Φ) stands in for the true one, enlarged until
    it reaches the potentials' `true_variances`.
    """
    first, *others = theory.runs
    information = first.information[0]
    enlargement = np.fmax.reduce(true_variances / diagonal(information), initial=1)
    changes = np.array([(run.gradient - first.gradient)[0] for run in others])
    of_error = enlargement * ((changes @ information) * changes).sum(axis=(0, 2))
    return 2 * np.sqrt(abs(variance * of_error)) + of_error
