"""Limits for an infinite window, from the simulated sides. The theory plays no part in them.

A limit is the intercept of a weighted least-squares fit in the reciprocal of the window's size,
and so a weighted sum over the sides.
"""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gibbsfield.estimators import registry

_SMALL_SIDE = 16  # below it, terms that the fit leaves out begin to matter


def is_periodic(summary: xr.Dataset) -> bool:
    return summary.attrs["boundary"] == "periodic"


def fitted_terms(dim: int, periodic: bool) -> int:
    """1 and 1/|V| on a chain or a torus; 1, 1/L and 1/L² on other windows."""
    return 2 if periodic or dim == 1 else 3


def weights(
    sides: ArrayLike, shapes: ArrayLike, replicates: ArrayLike, periodic: bool, lost: ArrayLike = 0
) -> np.ndarray:
    """The weights, one a side, that carry |V|·Var to its limit.

    `shapes` is [side, axis], and `lost` the sites along each axis that an average cannot use.
    Scaling by the number of placements in place of |V| takes out most of the edge effect. For
    one term's average on a chain or a plane, what it leaves is exactly the fitted polynomial.
    """
    sides = np.asarray(sides)
    shapes = np.asarray(shapes)
    if periodic:
        placements = shapes.prod(axis=1)
        size = placements.astype(float)
    else:
        placements = (shapes - np.minimum(lost, shapes.min(axis=0) - 1)).prod(axis=1)
        growing_axes = max(int(np.count_nonzero(np.ptp(shapes, axis=0))), 1)
        size = placements ** (1 / growing_axes)
    terms = min(fitted_terms(shapes.shape[1], periodic), len(sides))
    used = sides >= min(_SMALL_SIDE, np.sort(sides)[-terms])
    # Counts, unlike estimated errors, are independent of the variances that they weigh.
    root_weights = np.where(used, np.sqrt(replicates), 0)
    design = np.vander(size[used].min() / size, terms, increasing=True)
    intercept = np.linalg.pinv(root_weights[:, None] * design)[0] * root_weights
    return intercept * placements / shapes.prod(axis=1)


def estimator_weights(summary: xr.Dataset) -> xr.DataArray:
    """The weights of each estimator and statistic, which lose different numbers of sites."""
    sides, shapes, replicates = (summary[name].values for name in ("side", "shape", "replicates"))
    periodic = is_periodic(summary)
    rows = []
    for label in summary["estimator"].values:
        statistic_spans, model_spans = registry.traits(label).lost_spans
        lost = statistic_spans * summary["statistic_span"] + model_spans * summary["model_span"]
        rows.append([weights(sides, shapes, replicates, periodic, each) for each in lost.values])
    dims = ("estimator", "statistic", "side")
    return xr.DataArray(rows, {dim: summary[dim] for dim in dims}, dims)


def extrapolate(
    summary: xr.Dataset, name: str, weights: xr.DataArray
) -> tuple[xr.DataArray, xr.DataArray]:
    """The limit of a measure, and its Monte Carlo error. Each side has fields of its own."""

    def total(terms: xr.DataArray) -> xr.DataArray:
        # A side that the fit leaves out may have no value; any other must have one.
        return terms.where(weights != 0, 0).sum("side", skipna=False)

    return total(summary[name] * weights), total((summary[f"{name}_mcse"] * weights) ** 2) ** 0.5
