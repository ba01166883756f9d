"""What the efficient estimator tends to when it assumes the wrong model."""

import numpy as np

from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import InputError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model


def misspecified_limit(problem: EstimationProblem, truth: TheoryAtTheta, fitted: Model) -> Limit:
    """θ̂ tends to the θ* that matches the true means of the fitted potentials, and T to E f at θ*.

    T is then g·Φ̂ to first order, with the gradient g at θ*; its variance is the true B(gΦ, gΦ).
    """
    if fitted.states != problem.model.states or fitted.dim != problem.model.dim:
        raise InputError("the fitted model must have the same states and dimension as the true one")

    def evaluate_with_errors(
        model: Model, theta: np.ndarray, functions: list[LocalFunction]
    ) -> TheoryAtTheta:
        engine = choose_engine(model, functions, problem.seed, problem.engine_name)
        return TheoryAtTheta(
            theta, truth.accuracy, engine.evaluate_with_errors(theta, truth.accuracy)
        )

    moments = evaluate_with_errors(problem.model, truth.theta, fitted.basis).limit(
        lambda run: run.variance
    )
    engine = choose_engine(fitted, problem.functions, problem.seed, problem.engine_name)
    tolerance, count = 1e-4 if engine.is_monte_carlo else 1e-9, len(fitted.basis)
    found = solve(engine, moments.mean[None], np.zeros((1, count)), 10**6, tolerance, 60.0)
    if found.status[0] != Status.OK:
        return Limit.unknown(len(problem.functions))
    near = evaluate_with_errors(fitted, found.value[0, :count], problem.functions)
    gradient, gradient_error = near.covariance_with_error(lambda run: run.gradient)
    # An engine needs terms, even for a statistic whose gradient is zero.
    linear = [
        sum(map(LocalFunction.__mul__, fitted.basis, row + 1e-100), LocalFunction(()))
        for row in gradient
    ]
    variance, error = evaluate_with_errors(
        problem.model, truth.theta, linear
    ).covariance_with_error(lambda run: run.variance)
    error = error + 2 * np.sqrt(abs(variance)) * (gradient_error @ np.sqrt(moments.variance))
    mean_error = found.error[0, count:] + abs(gradient) @ moments.mean_error
    return Limit(found.value[0, count:], mean_error, variance, error)
