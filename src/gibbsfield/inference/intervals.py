"""Confidence intervals at any level, from a few numbers that do not depend on the level."""

from collections.abc import Mapping

import numpy as np
from scipy import special

# What an interval needs besides its standard error. Each is [replicate, estimator, statistic].
INTERVAL_PARTS = {
    "centre": "what the interval is built around",
    "dof": "degrees of freedom of the standard error",
}


def value_limits(
    stderr: np.ndarray, parts: Mapping[str, np.ndarray], ranges: np.ndarray, level: float
) -> np.ndarray:
    """The lower and upper limits, [2, …, statistic]. `parts` holds the `INTERVAL_PARTS`, and
    `ranges` the least and greatest value of each statistic.
    """
    value, dof = parts["centre"], parts["dof"]
    low, high = ranges
    sides = np.multiply.outer([-1, 1], stderr * _student_quantile(dof, level))
    # Near an end of its range an estimate is skewed, and its standard error shrinks with it. So
    # the interval is built on the logit scale of the range, if that is finite.
    with np.errstate(all="ignore"):
        share = (value - low) / (high - low)
        slope = 1 / ((high - low) * share * (1 - share))
        allowance = np.where(np.isfinite(dof), _half_a_clump(share, stderr * slope), 0)
        log_odds = special.logit(share) + sides * slope + allowance
        bent = low + (high - low) * special.expit(log_odds)
    return np.where((share > 0) & (share < 1), bent, np.clip(value + sides, low, high))


def theta_limits(theta: np.ndarray, stderr: np.ndarray, level: float) -> np.ndarray:
    """The lower and upper limits, [2, …]."""
    return theta + np.multiply.outer([-1, 1], stderr * special.ndtri((1 + level) / 2))


def _student_quantile(dof: np.ndarray, level: float) -> np.ndarray:
    """It is slow, and so is found once for each distinct `dof`."""
    distinct, places = np.unique(dof, return_inverse=True)
    return special.stdtrit(distinct, (1 + level) / 2)[places].reshape(dof.shape)


def _half_a_clump(share: np.ndarray, logit_stderr: np.ndarray) -> np.ndarray:
    """What is added to the log odds of the two limits, where the data gave the standard error.

    A rare pattern comes in about 1/logit_stderr² clumps. Data that hold few or small ones
    understate the mean and its error together, so the limit away from the nearer end allows for
    half a clump more. That follows Fay and Kim's (2017) mid-p limit for weighted counts.
    """
    towards_middle = (1 - 2 * share) * np.log1p(logit_stderr**2 / 2)
    return np.stack([np.minimum(towards_middle, 0), np.maximum(towards_middle, 0)])
