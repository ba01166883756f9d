"""How an estimate of E f bends with what it is fitted from, which its interval must follow.

Where the dependence is weak, E f may grow as the square of the coupling. A fit that is too weak
then understates E f and its standard error together. If the fit moves by z standard errors in the
direction that changes E f most, E f moves by z + c·z² of its own, and c is the curvature.
"""

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.fitting.model_fit import ModelFit
from gibbsfield.fitting.polynomial_surrogate import PolynomialSurrogate
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse

_ANY = 1.0  # an accuracy that every engine meets at once
_USABLE_ERROR = 0.01  # standard errors, past which an evaluation has not converged
# A simulation's noise hides the bend over one standard error. So it takes a wider step, which moves
# U by about a tenth of its spread. A square then bends by a hundredth, or twenty times the noise.
_WIDE_STEP = 0.1
_WIDE_STEP_NOISE = 5e-4
_WIDEST_LOG_ODDS = 1.0  # over more, a rare pattern's mean is far from a parabola


def curvatures(problem: EstimationProblem, fit: ModelFit, sites: int) -> np.ndarray:
    """Those of T = E f at θ̂ in Φ̂, as [replicate, statistic]. They are 0 where unknown."""
    found = np.zeros(fit.value.shape)
    rows = np.flatnonzero(fit.is_regular)
    if not len(rows) or problem.in_span.all():
        return found
    parameters = fit.theta.shape[1]
    covariance = inverse(fit.slope[rows, :parameters]) / sites
    for statistic in np.flatnonzero(~problem.in_span).tolist():
        output = parameters + statistic
        gradient = fit.slope[rows, output]
        with np.errstate(divide="ignore", invalid="ignore"):
            steps, stderr = _steepest_steps(covariance, gradient)
            if fit.surrogate:
                bend, within, _ = _interpolated(fit.surrogate, fit.moments[rows], steps, output)
                bend = np.where(within, bend, 0)
            else:
                centre = np.hstack([fit.moments, fit.value])[rows]
                in_theta = gradient / (sites * stderr[:, None])
                bends = _computed(problem, fit.theta[rows], centre, in_theta, sites)
                # U bends in θ too, and what that passes on to T is no bend in Φ̂.
                bend = bends[:, output] - np.vecdot(gradient, bends[:, :parameters])
            if problem.engine.is_monte_carlo:
                # The fit's own slope is rough, and leaves out the simulation's error.
                stderr = fit.uncertainty.stderr[rows, statistic]
            found[rows, statistic] = bend / stderr
    return np.where(np.isfinite(found), found, 0)


def curvatures_in_theta(
    problem: EstimationProblem,
    theta: np.ndarray,
    covariance: np.ndarray,
    means: Solution,
    surrogate: PolynomialSurrogate | None,
    sites: int,
) -> np.ndarray:
    """The same for E f at any estimates `theta` that are normal with this `covariance`.

    `means` is θ ↦ E f at them, and `surrogate` is that map's, if it has one.
    """
    found = np.zeros(means.value.shape)
    rows = np.flatnonzero(means.status == Status.OK)
    parameters = theta.shape[1]
    for statistic in np.flatnonzero(~problem.in_span).tolist():
        with np.errstate(divide="ignore", invalid="ignore"):
            steps, stderr = _steepest_steps(covariance[rows], means.slope[rows, statistic])
            if surrogate:
                bend, within, error = _interpolated(surrogate, theta[rows], steps, statistic)
                # On a small window the surrogate may miss its tolerance, yet show the bend well.
                bend = np.where(within | (error < abs(bend)), bend, 0)
            else:
                centre = np.hstack([np.full(theta.shape, np.nan), means.value])[rows]
                bends = _computed(problem, theta[rows], centre, steps, sites)
                bend = bends[:, parameters + statistic]
            found[rows, statistic] = bend / np.hypot(stderr, means.error[rows, statistic])
    return np.where(np.isfinite(found), found, 0)


def _steepest_steps(covariance: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the step of one standard error that changes E f most, and that change."""
    direction = np.einsum("rij,rj->ri", covariance, gradient)
    stderr = np.sqrt(np.vecdot(gradient, direction))
    return direction / stderr[:, None], stderr


def _interpolated(
    surrogate: PolynomialSurrogate, inputs: np.ndarray, steps: np.ndarray, output: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An output's second-order change over a step, from its slopes a step to either side.

    Also whether the surrogate is within tolerance on either side, and the output's lesser error.
    """
    up, down = (surrogate(inputs + side * steps) for side in (1, -1))
    bend = np.vecdot(up.slope[:, output] - down.slope[:, output], steps) / 4
    within = (up.status == Status.OK) | (down.status == Status.OK)
    return bend, within, np.minimum(up.error, down.error)[:, output]


def _computed(
    problem: EstimationProblem, theta: np.ndarray, centre: np.ndarray, steps: np.ndarray, sites: int
) -> np.ndarray:
    """The second-order changes of U and then each E f over a step in θ, from the engine.

    `centre` holds their values at θ. A row is NaN where the engine fails.
    """
    engine = problem.engine
    accuracy = Accuracy(problem.effort.tolerances(engine, sites).node, _ANY)
    bends = np.full(centre.shape, np.nan)
    for row in np.flatnonzero(np.isfinite(steps).all(axis=1)):
        step = steps[row]
        engine.restart()
        if engine.is_monte_carlo:
            bends[row] = _simulated(problem, theta[row], step, sites)
            continue
        found = engine.evaluate(theta[row] + [step, -step], DerivativeOrder.MEANS, accuracy)
        if (found.error < _USABLE_ERROR / sites**0.5).all():
            bends[row] = found.mean.mean(axis=0) - centre[row]
    return bends


def _simulated(
    problem: EstimationProblem, theta: np.ndarray, step: np.ndarray, sites: int
) -> np.ndarray:
    """The same from a wider step. θ itself is simulated again, so that all share random numbers."""
    log_odds = problem.model.max_log_odds(step[None])[0]
    width = max(min(_WIDE_STEP * sites**0.5, _WIDEST_LOG_ODDS / log_odds), 1)
    points = theta + np.outer([-width, 0, width], step)
    accuracy = Accuracy(_WIDE_STEP_NOISE, _ANY)
    down, centre, up = problem.engine.evaluate(points, DerivativeOrder.MEANS, accuracy).mean
    return ((down + up) / 2 - centre) / width**2
