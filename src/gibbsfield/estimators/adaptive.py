"""The efficient value, but never farther than half a standard error from the empirical one.

This is soft thresholding of their difference, after Armstrong, Kline and Sun, "Adapting to
Misspecification" (arXiv:2305.14265). It keeps most of the efficient estimator's gain under the
model, and loses little to the empirical one however large the model's bias is.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from gibbsfield.engines.base import Evaluation
from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.empirical import empirical
from gibbsfield.fitting.asymptotics import Asymptotics

# In standard errors of the empirical value. The worst ratio to its MSE is 1 + _THRESHOLD².
_THRESHOLD = 0.5
_BIAS_ERRORS = 4  # numerical errors within which the efficient estimator's bias counts as zero


def _variance(
    efficient: np.ndarray, empirical: np.ndarray, difference: np.ndarray, modelled: np.ndarray
) -> np.ndarray:
    """The variance of T + soft(D), for unbiased normal T and D = f̂ − T.

    The arguments are the variances of T, f̂ and D, and f̂'s as the fitted model has it. Stein's
    lemma gives the covariance of T with soft(D).
    """
    threshold = _THRESHOLD * np.sqrt(abs(modelled))
    spread = np.sqrt(abs(difference))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.where(spread > 0, threshold / spread, np.inf)
    beyond = 2 * ndtr(-z)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    soft = (spread**2 + threshold**2) * beyond - 2 * threshold * spread * density
    twice_covariance = empirical - efficient - difference
    return efficient + soft + twice_covariance * beyond


def _limit(asymptotics: Asymptotics) -> Limit:
    def variance(run: Evaluation) -> np.ndarray:
        return _variance(run.bound, run.variance, run.variance - run.bound, run.variance)

    return asymptotics.consistent(variance)


def _limit_if_misspecified(asymptotics: Asymptotics) -> Limit:
    """Where T is biased, the estimator ends up as the empirical one, moved by the threshold."""
    plain = asymptotics.consistent(lambda run: run.variance)
    fit = asymptotics.pseudo_true
    if fit is None:
        return plain
    bias_error = fit.limit.mean_error + plain.mean_error
    unbiased = abs(fit.limit.mean - plain.mean) <= _BIAS_ERRORS * bias_error
    if not unbiased.any():
        return plain
    pairs = zip(asymptotics.problem.functions, fit.linear_parts, strict=True)
    differences = asymptotics.true_theory([f - linear for f, linear in pairs])
    difference = differences.limit(lambda run: run.variance)
    modelled = fit.theory.limit(lambda run: run.variance)
    parts = fit.limit, plain, difference, modelled
    variance = _variance(*(part.variance for part in parts))
    # The variance moves by less than each of its arguments does.
    error = sum(part.variance_error for part in parts)
    return replace(
        plain,
        variance=np.where(unbiased, variance, plain.variance),
        variance_error=np.where(unbiased, error, plain.variance_error),
    )


@estimator(
    limit=_limit,
    limit_if_misspecified=_limit_if_misspecified,
    normal_limit=False,
    lost_spans=(0.5, 0.25),
    seconds_per_site=0.0,
    colour=5,
    marker="X",
)
def adaptive(batch: Batch) -> Estimate:
    """With no fit it is the empirical value. Its interval is always the empirical one's, since no
    interval is both shorter under the model and valid near it.
    """
    model_free = batch.estimate(empirical)
    fit = batch.fit
    threshold = _THRESHOLD * fit.uncertainty.empirical_stderr
    correction = np.clip(fit.value - model_free.value, -threshold, threshold)
    return Estimate(
        model_free.value + np.nan_to_num(correction),
        stderr=model_free.stderr,
        dof=model_free.dof,
        centre=model_free.value,
        error=np.where(np.isnan(correction), 0, fit.value_error),
    )
