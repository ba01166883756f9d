"""An exact parametric bootstrap, for windows too small for the normal approximation.

Fields are drawn exactly at θ̂ on the same window and fitted again. The intervals are Efron's BCa
(JASA 82, 1987). On a small window many draws tie with the data, and each tie counts as half.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import special

from gibbsfield.errors import SamplingError
from gibbsfield.fitting.effort import BOOTSTRAP
from gibbsfield.fitting.model_fit import ModelFit, ModelFitter
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.specification import specification_test
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields

# Fits that fail are the slow ones. So draws are fitted in this many parts, and the bootstrap
# stops once the failures are this far ahead of their allowance.
_PARTS = 20
_SPARE_FAILURES = 4
# In standard deviations of the draws. The refits' numerical errors must not break a tie.
_TIE = 1e-3
_LEAST_DENOMINATOR = 0.1  # keeps BCa's level rising with z, however skewed the draws are


@dataclass(frozen=True)
class Bootstrap:
    """For one replicate. Limits are [2, parameter] or [2, statistic]."""

    theta_limits: np.ndarray
    value_limits: np.ndarray
    p_value: np.ndarray
    p_joint: float


@dataclass(frozen=True)
class _Refits:
    """A row for each draw, NaN where it has no fit."""

    values: np.ndarray  # θ̂ and then each T
    moments: np.ndarray
    p_values: np.ndarray  # each statistic's, and then the joint one


def bootstrap(
    problem: EstimationProblem, observed: Fields, fit: ModelFit, row: int, draws: int, level: float
) -> Bootstrap | None:
    """None if fields can't be drawn, or if too many have no fit to leave the limits known."""
    window = observed.window
    try:
        sampler = Sampler(problem.model, fit.theta[row].copy(), window.shape, window.periodic)
        data = sampler.draw(problem.seed, 0, draws, Stream.BOOTSTRAP)
    except SamplingError:
        return None
    drawn = Fields.masked(data, problem.model.states, window)
    again = replace(problem, pilot=lambda: [drawn], effort=BOOTSTRAP)
    fitter = ModelFitter(again, window)
    refits = _refit_all(again, fitter, drawn, allowed_share=(1 - level) / 2)
    if refits is None:
        return None
    # The data go through the draws' own approximations, so that equal data give equal numbers.
    own, _ = _refit(again, fitter, Fields(observed.data[row : row + 1], observed.states, window))
    exact = np.concatenate([fit.theta[row], fit.value[row]])
    estimates = np.where(np.isnan(own.values[0]), exact, own.values[0])
    linear_parts = refits.moments @ fit.slope[row].T
    each = zip(estimates, refits.values.T, linear_parts.T, strict=True)
    limits = np.array([bca_limits(*parts, level) for parts in each]).T
    theta_limits, value_limits = np.split(limits, [fit.theta.shape[1]], axis=1)
    p_values = np.array(list(map(_mid_p, own.p_values[0], refits.p_values.T)))
    return Bootstrap(theta_limits, value_limits, p_values[:-1], p_values[-1])


def _refit(problem: EstimationProblem, fitter: ModelFitter, fields: Fields) -> tuple[_Refits, int]:
    """The refits, and how many of them failed."""
    fit = fitter(fields, problem.moments(fields))
    p_values = specification_test(problem, fields, fit)
    refits = _Refits(
        values=np.hstack([fit.theta, fit.value]),
        moments=fit.moments,
        p_values=np.column_stack([p_values.each, p_values.joint]),
    )
    return refits, int(np.count_nonzero(fit.status >= Status.NO_SOLUTION))


def _refit_all(
    problem: EstimationProblem, fitter: ModelFitter, drawn: Fields, allowed_share: float
) -> _Refits | None:
    parts = []
    done = failed = 0
    for _, fields in drawn.in_parts(ceil(len(drawn) / _PARTS)):
        refits, failures = _refit(problem, fitter, fields)
        parts.append(vars(refits).values())
        done += len(fields)
        failed += failures
        if failed > min(allowed_share * len(drawn), allowed_share * done + _SPARE_FAILURES):
            return None
    return _Refits(*map(np.concatenate, zip(*parts, strict=True)))


def bca_limits(value: float, refits: np.ndarray, linear: np.ndarray, level: float) -> np.ndarray:
    """The acceleration is a sixth of the skewness of `linear`, the estimate's linear part."""
    fitted = np.sort(refits[np.isfinite(refits)])
    tie = _TIE * fitted.std()
    below = np.searchsorted(fitted, [value - tie, value + tie]).mean()
    bias = special.ndtri((below + 0.5) / (len(fitted) + 1))
    centred = linear - linear.mean()
    acceleration = np.mean(centred**3) / (6 * centred.std() ** 3) if centred.any() else 0.0
    z = bias + special.ndtri([(1 - level) / 2, (1 + level) / 2])
    shares = special.ndtr(bias + z / np.maximum(1 - acceleration * z, _LEAST_DENOMINATOR))
    # A draw with no fit counts as the most extreme, on whichever side is being read.
    ranks = shares * (len(refits) + 1) - [len(refits) - len(fitted), 0]
    # Tied draws stand at their middle rank, so that a limit does not jump between values.
    mid_ranks = np.searchsorted(fitted, [fitted - tie, fitted + tie]).mean(axis=0) + 0.5
    return np.interp(ranks, mid_ranks, fitted)


def _mid_p(observed: float, refits: np.ndarray) -> float:
    """The rank of the data's p-value among the draws'. One with no fit counts as more extreme."""
    if np.isnan(observed):
        return np.nan
    tied = np.isclose(refits, observed, rtol=_TIE, atol=0)
    more_extreme = ~tied & ~(refits > observed)
    return (1 + more_extreme.sum() + tied.sum() / 2) / (len(refits) + 1)
