"""An exact parametric bootstrap, for windows too small for the normal approximation.

Fields are drawn exactly at θ̂ on the same window and fitted again. The intervals are Efron's BCa.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gibbsfield.errors import SamplingError
from gibbsfield.estimators.efficient import Efficient
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import Columns, EstimatorSet
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_STEP = 50
_SLACK = 8.0  # the quantiles' own Monte Carlo error is 0.08 standard errors


@dataclass(frozen=True)
class _Refits:
    values: np.ndarray  # θ̂ and then each T; NaN where there is no fit
    moments: np.ndarray
    p_value: np.ndarray
    p_joint: np.ndarray


def _refit(
    problem: EstimationProblem, window: Window, theta: np.ndarray, draws: int, most: float
) -> _Refits | None:
    """None if fields can't be drawn, or if more than `most` of them have no fit."""
    model = problem.model
    try:
        data = Sampler(model, theta, window.shape, window.periodic).draw(
            problem.seed, 0, draws, Stream.BOOTSTRAP
        )
    except SamplingError:
        return None
    whole = Fields.masked(data, model.states, window)
    efficient = Efficient(
        EstimationProblem(
            model, problem.statistics, problem.seed, problem.engine_name, lambda: [whole], _SLACK
        )
    )
    failed, parts = 0, []
    for start in range(0, draws, _STEP):
        part = Fields(whole.data[start : start + _STEP], model.states, window)
        again = efficient(part, np.random.default_rng(problem.seed), True)
        # Fits that fail are the slow ones, so stop as soon as there will clearly be too many.
        failed += int(np.sum(again.status != Status.OK))
        if failed > min(most, 4 + most * (start + _STEP) / draws):
            return None
        values = np.hstack([np.asarray(again.theta), again.value])
        parts.append((values, part.means(model.basis), *efficient.p_values()))
    return _Refits(*map(np.concatenate, zip(*parts, strict=True)))


def _limits(value: float, refits: np.ndarray, linear: np.ndarray, level: float) -> np.ndarray:
    """The acceleration is a sixth of the skewness of the estimate's linear part."""
    fitted, centred = np.sort(refits[np.isfinite(refits)]), linear - linear.mean()
    acceleration = np.mean(centred**3) / max(6 * centred.std() ** 3, 1e-300)
    bias = special.ndtri((np.sum(fitted < value) + 0.5) / (len(fitted) + 1))
    z = bias + special.ndtri([(1 - level) / 2, (1 + level) / 2])
    ranks = special.ndtr(bias + z / np.maximum(1 - acceleration * z, 0.1)) * (len(refits) + 1)
    # A draw with no fit counts as the most extreme, on whichever side is being read.
    return np.interp(ranks - [len(refits) - len(fitted), 0], np.arange(len(fitted)) + 1, fitted)


def bootstrap(
    analysis: EstimatorSet, window: Window, columns: Columns, row: int, draws: int
) -> bool:
    """Rewrite the efficient intervals and the p-values in one row of the last batch's columns.

    Returns False, and changes nothing, if the bootstrap can't be done.
    """
    problem, level, theta = analysis.problem, analysis.level, columns["theta"][row]
    if (refits := _refit(problem, window, theta, draws, (1 - level) / 2 * draws)) is None:
        return False
    place = row, list(analysis.estimators).index("efficient")
    linear = refits.moments @ problem.shared(Efficient).covariance.slope[row].T
    each = zip([*theta, *columns["value"][place]], refits.values.T, linear.T, strict=True)
    of_theta, of_value = np.split(np.array([_limits(*x, level) for x in each]), [len(theta)])
    columns["theta_lower"][row], columns["theta_upper"][row] = of_theta.T
    columns["lower"][place], columns["upper"][place] = of_value.T
    for name in ("p_value", "p_joint"):
        observed = columns[name][row]
        as_extreme = np.sum(~(getattr(refits, name) > observed), axis=0)
        columns[name][row] = np.where(np.isnan(observed), np.nan, (1 + as_extreme) / (draws + 1))
    return True
