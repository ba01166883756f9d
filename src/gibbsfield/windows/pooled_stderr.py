"""The variance of an average over pooled fields, which may differ from one another.

The fields are independent, so the spread of their own sums measures the variance, whatever goes on
inside each. This is the cluster-robust variance, with Bell and McCaffrey's correction for few
clusters. It holds for the mean of the population from which the fields were drawn.
"""

import numpy as np

from gibbsfield.windows.fields import Fields
from gibbsfield.windows.near_pairs import near_pairs
from gibbsfield.windows.window import Window

# With more than this share of the sites in one field, the others' noise hides how fields differ.
# The data are then in effect that one field.
NEARLY_ALL = 0.9
# A few fields can agree closely by chance. The variance is at least this share of what the
# fluctuations inside them imply, which among six alike fields happens one time in 40.
_MIN_SHARE_OF_WITHIN = 0.16
# A truncated kernel can give a negative variance. This share of independent sites' stands in.
_MIN_SHARE_OF_INDEPENDENT = 0.25


def site_shares(window: Window) -> np.ndarray:
    """Each pooled field's share of the observed sites."""
    return window.field_sums(window.observed[None])[0] / window.sites


def pooled_spread(
    fields: Fields, contributions: np.ndarray, support: np.ndarray, span: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The variance of each replicate's sum of `contributions`, and its degrees of freedom."""
    sizes = fields.window.field_sums(support[None])[0]
    found = [
        _variance(one, contributions[rows], sizes, span) for rows, one in fields.in_parts(size=1)
    ]
    variance, dof = np.transpose(found)
    return variance, dof


def _variance(
    fields: Fields, contributions: np.ndarray, sizes: np.ndarray, span: np.ndarray
) -> tuple[float, float]:
    within, within_dof = _within(fields, contributions, span)
    sums = fields.window.field_sums(contributions)[0, sizes > 0]
    shares = sizes[sizes > 0] / sizes.sum()
    if len(shares) == 1:
        return (within, within_dof) if within_dof else (np.nan, 0.0)
    between, between_dof = _between(sums - shares * sums.sum(), shares, within)
    if site_shares(fields.window).max() <= NEARLY_ALL or within_dof < 1:
        return max(between, _MIN_SHARE_OF_WITHIN * within), between_dof
    # The small fields pull the average away from the large one's mean as far as they differ from
    # it. That excess over chance is added, with Satterthwaite's degrees of freedom.
    excess = max(between - within, 0)
    if not excess:
        return within, within_dof
    return between, between**2 / (within**2 / within_dof + excess**2 / between_dof)


def _within(fields: Fields, contributions: np.ndarray, span: np.ndarray) -> tuple[float, float]:
    """The variance that the sum would have if the fields were alike."""
    floor = _MIN_SHARE_OF_INDEPENDENT * float(np.square(contributions, dtype=float).sum())
    pairs = near_pairs(fields, span)
    if not pairs.dof:
        return floor, 0.0
    return max(fields.window.sites * pairs.within(contributions).item(), floor), pairs.dof


def _between(residuals: np.ndarray, shares: np.ndarray, within: float) -> tuple[float, float]:
    """The variance from the fields' own sums, which have these `shares` of the sites.

    A sum's variance grows as its share if the fields are alike, and as the square of its share if
    they differ much. The mixture that fits sets the weights and the degrees of freedom.
    """
    if not within:
        return 0.0, len(shares) - 1
    excess = max((residuals**2 / shares).sum() - (len(shares) - 1) * within, 0)
    variances = shares * within + shares**2 * excess / (1 - shares @ shares)
    variances /= variances.sum()
    # The residuals' covariance is diag(variances) + gaps·gapsᵀ − variances·variancesᵀ.
    gaps = shares - variances
    weights = variances / (variances + gaps**2 - variances**2)
    between = weights @ residuals**2
    # The sum of squares of the weighted covariance, without forming it.
    squares = (weights**2 * variances * (variances + 2 * (gaps**2 - variances**2))).sum()
    squares += (weights @ gaps**2) ** 2 + (weights @ variances**2) ** 2
    squares -= 2 * (weights @ (gaps * variances)) ** 2
    return between, 1 / squares
