"""What an estimator's limit is worked out from: the theory at the true θ, and the fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsfield.engines.base import Evaluation
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import InputError
from gibbsfield.fitting.effort import FULL_WORK
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model

# θ* is solved for as θ̂ would be on a very large window, with ten times the patience.
_SITES = 10**6
_WORK = 10 * FULL_WORK
_TOLERANCE = 1e-9
_SIMULATED_TOLERANCE = 1e-4
_TINY = 1e-100  # an engine needs terms, even for a statistic whose gradient is zero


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
        return self._theory(self.problem.model, self.truth.theta, functions)

    def _theory(
        self, model: Model, theta: np.ndarray, functions: list[LocalFunction]
    ) -> TheoryAtTheta:
        engine = choose_engine(model, functions, self.problem.seed, self.problem.engine_name)
        accuracy = self.truth.accuracy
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
        theory = self._theory(self._fitted, theta, problem.functions)
        gradient, gradient_error = theory.covariance_with_error(lambda run: run.gradient)
        if not np.isfinite(gradient).all():
            return None
        linear_parts = [
            sum(map(LocalFunction.__mul__, basis, row + _TINY), LocalFunction(()))
            for row in gradient
        ]
        linear = self.true_theory(linear_parts).limit(lambda run: run.variance)
        from_gradient = 2 * abs(linear.variance) ** 0.5 * (gradient_error @ moments.variance**0.5)
        mean_error = found.error[0, len(basis) :] + abs(gradient) @ moments.mean_error
        limit = Limit(mean, mean_error, linear.variance, linear.variance_error + from_gradient)
        return PseudoTrueFit(limit, linear_parts, theory)
