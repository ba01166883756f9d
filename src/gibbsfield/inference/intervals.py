"""Confidence intervals at any level, from a few numbers that do not depend on the level."""

from collections.abc import Mapping

import numpy as np
from scipy import special

# What an interval needs besides its standard error. Each is [replicate, estimator, statistic].
INTERVAL_PARTS = {
    "centre": "what the interval is built around",
    "dof": "degrees of freedom of the standard error",
    "curvature": "c, if the estimate's error is z + c·z² standard errors for a normal z",
}


def value_limits(
    stderr: np.ndarray, parts: Mapping[str, np.ndarray], ranges: np.ndarray, level: float
) -> np.ndarray:
    """The lower and upper limits, [2, …, statistic]. `parts` holds the `INTERVAL_PARTS`, and
    `ranges` the least and greatest value of each statistic.
    """
    value, dof = parts["centre"], parts["dof"]
    low, high = ranges
    # Near an end of its range an estimate is skewed, and its standard error shrinks with it. So
    # the interval is built on the logit scale of the range, if that is finite.
    with np.errstate(all="ignore"):
        share = (value - low) / (high - low)
        slope = 1 / ((high - low) * share * (1 - share))
        logit_curvature = np.nan_to_num(stderr * slope * (1 - 2 * share) / 2, posinf=0, neginf=0)
        curvature = _excess(parts["curvature"], logit_curvature)
        sides = stderr * _bent_quantiles(_student_quantile(dof, level), curvature)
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


def _excess(curvature: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The part of `curvature` that goes beyond what the scale has `given` already."""
    return curvature - np.clip(given, np.minimum(curvature, 0), np.maximum(curvature, 0))


def _bent_quantiles(quantile: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """[2, …]: z + c·z² at z = ∓`quantile`, which lengthens one side and shortens the other.

    Near the parabola's vertex, errors in other directions matter as much as in this one. So the
    short side grows back to its usual length as the vertex comes within the interval.
    """
    bend = abs(curvature) * quantile
    long = quantile * (1 + bend)
    short = quantile * np.clip(2 * bend, 1 - bend, 1)
    return np.where(curvature > 0, [-short, long], [-long, short])


def _half_a_clump(share: np.ndarray, logit_stderr: np.ndarray) -> np.ndarray:
    """What is added to the log odds of the two limits, where the data gave the standard error.

    A rare pattern comes in about 1/logit_stderr² clumps. Data that hold few or small ones
    understate the mean and its error together, so the limit away from the nearer end allows for
    half a clump more. That follows Fay and Kim's (2017) mid-p limit for weighted counts.
    """
    towards_middle = (1 - 2 * share) * np.log1p(logit_stderr**2 / 2)
    return np.stack([np.minimum(towards_middle, 0), np.maximum(towards_middle, 0)])
