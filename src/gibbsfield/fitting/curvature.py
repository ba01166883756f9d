"""How T = E f at θ̂ bends as a function of Φ̂, which its interval must follow.

Where the dependence is weak, T may grow as the square of the coupling. A fit that is too weak
then understates T and its standard error together. If Φ̂ moves by z standard errors in the
direction that changes T most, T moves by z + c·z² of its own, and c is the curvature.
"""

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.fitting.model_fit import ModelFit
from gibbsfield.fitting.polynomial_surrogate import PolynomialSurrogate
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse

_ANY = 1.0  # an accuracy that every engine meets at once
_USABLE_ERROR = 0.01  # standard errors, past which an evaluation has not converged


def curvatures(problem: EstimationProblem, fit: ModelFit, sites: int) -> np.ndarray:
    """[replicate, statistic]. It is 0 where it is unknown, as when simulation's noise hides it."""
    found = np.zeros(fit.value.shape)
    rows = np.flatnonzero(fit.is_regular)
    if not len(rows) or problem.in_span.all() or problem.engine.is_monte_carlo:
        return found
    parameters = fit.theta.shape[1]
    covariance = inverse(fit.slope[rows, :parameters]) / sites
    for statistic in np.flatnonzero(~problem.in_span).tolist():
        output = parameters + statistic
        gradient = fit.slope[rows, output]
        with np.errstate(divide="ignore", invalid="ignore"):
            direction = np.einsum("rij,rj->ri", covariance, gradient)
            stderr = np.sqrt(np.vecdot(gradient, direction))[:, None]
            if fit.surrogate:
                bend = _interpolated(fit.surrogate, fit.moments[rows], direction / stderr, output)
            else:
                steps = gradient / (sites * stderr)
                each = zip(rows.tolist(), steps, strict=True)
                bend = np.array([_computed(problem, fit, *one, statistic, sites) for one in each])
            found[rows, statistic] = bend / stderr[:, 0]
    return np.where(np.isfinite(found), found, 0)


def _interpolated(
    surrogate: PolynomialSurrogate, moments: np.ndarray, steps: np.ndarray, output: int
) -> np.ndarray:
    """T's second-order change over a step in Φ̂, from its slopes a step to either side."""
    up, down = (surrogate(moments + side * steps) for side in (1, -1))
    bend = np.vecdot(up.slope[:, output] - down.slope[:, output], steps) / 4
    return np.where((up.status == Status.OK) | (down.status == Status.OK), bend, 0)


def _computed(
    problem: EstimationProblem,
    fit: ModelFit,
    row: int,
    step: np.ndarray,
    statistic: int,
    sites: int,
) -> float:
    """The same for a step in θ: what is left of T's change when its linear part in U is removed."""
    if not np.isfinite(step).all():
        return 0.0
    engine = problem.engine
    parameters = len(step)
    output = parameters + statistic
    accuracy = Accuracy(problem.effort.tolerances(engine, sites).node, _ANY)
    engine.restart()
    found = engine.evaluate(fit.theta[row] + [step, -step], DerivativeOrder.MEANS, accuracy)
    if not (found.error < _USABLE_ERROR / sites**0.5).all():
        return 0.0
    means = found.mean.mean(axis=0)
    linear = fit.slope[row, output] @ (means[:parameters] - fit.moments[row])
    return float(means[output] - fit.value[row, statistic] - linear)
