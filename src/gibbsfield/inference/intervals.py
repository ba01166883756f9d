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
    return _logit_interval(parts["centre"], _half_width(stderr, parts["dof"], level), *ranges)


def theta_limits(theta: np.ndarray, stderr: np.ndarray, level: float) -> np.ndarray:
    """The lower and upper limits, [2, …]."""
    return theta + np.multiply.outer([-1, 1], stderr * special.ndtri((1 + level) / 2))


def _half_width(stderr: np.ndarray, dof: np.ndarray, level: float) -> np.ndarray:
    """From Student's t, whose quantile is slow and so is found once for each `dof`."""
    distinct, places = np.unique(dof, return_inverse=True)
    return stderr * special.stdtrit(distinct, (1 + level) / 2)[places].reshape(stderr.shape)


def _logit_interval(
    value: np.ndarray, half: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """[2, …]: symmetric on the logit scale of the range from `low` to `high`, if that is finite.

    Near an end of its range an estimate is skewed, and its standard error shrinks with it.
    """
    sides = np.multiply.outer([-1, 1], half)
    with np.errstate(all="ignore"):
        share = (value - low) / (high - low)
        log_odds = special.logit(share) + sides / ((high - low) * share * (1 - share))
        bent = low + (high - low) * special.expit(log_odds)
    return np.where((share > 0) & (share < 1), bent, np.clip(value + sides, low, high))
