"""Limits for an infinite window, from the simulated sides. The theory plays no part in them.

A limit is the intercept of a weighted least-squares fit in the reciprocal of the window's size,
and so a weighted sum over the sides.
"""

import numpy as np
import xarray as xr

from gibbsfield.study import traits
from gibbsfield.study.limit_fit import Fit, left_out


def is_periodic(summary: xr.Dataset) -> bool:
    return summary.attrs["boundary"] == "periodic"


def _fits(summary: xr.Dataset, information: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """`Fit`'s weights and leak for each θ, and each estimator and statistic, which lose different
    numbers of sites.
    """
    dims = ("estimator", "statistic", "theta", "side")
    coords = {dim: summary[dim] for dim in dims}
    known = information.broadcast_like(summary["scaled_variance"]).transpose(*dims).values
    window = summary["side"].values, summary["shape"].values
    fits = []
    for label, by_statistic in zip(summary["estimator"].values, known, strict=True):
        statistic_spans, model_spans = traits.stored(summary, label).lost_spans
        lost = statistic_spans * summary["statistic_span"] + model_spans * summary["model_span"]
        fits.append(
            [
                Fit(*window, each, is_periodic(summary), sites)
                for each, sites in zip(by_statistic, lost.values, strict=True)
            ]
        )
    by_term = [[fit.weights for fit in row] for row in fits]
    leaks = [[fit.leak for fit in row] for row in fits]
    return (
        xr.DataArray(by_term, coords, (*dims[:-1], "term", "side")).transpose("theta", ...),
        xr.DataArray(leaks, {dim: coords[dim] for dim in dims[:-1]}).transpose("theta", ...),
    )


def estimator_weights(summary: xr.Dataset) -> xr.DataArray:
    """The weights for a measure whose error depends on the number of replicates alone."""
    return _fits(summary, summary["replicates"])[0].isel(term=0)


def extrapolate(
    summary: xr.Dataset, name: str, weights: xr.DataArray
) -> tuple[xr.DataArray, xr.DataArray]:
    """The limit of a measure, and its Monte Carlo error. Each side has fields of its own."""

    def total(terms: xr.DataArray) -> xr.DataArray:
        # A side that the fit leaves out may have no value; any other must have one.
        return terms.where(weights != 0, 0).sum("side", skipna=False)

    return total(summary[name] * weights), total((summary[f"{name}_mcse"] * weights) ** 2) ** 0.5


def variance_limits(summary: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """The limit of |V|·Var, its error from the sides' errors, and what the fit leaves out."""
    # Relative errors, unlike absolute ones, are independent of the variances that they weigh.
    information = (summary["scaled_variance"] / summary["scaled_variance_mcse"]) ** 2
    usable = ((information > 0) & (information < np.inf)).all("side")
    by_term, leak = _fits(summary, information.where(usable, summary["replicates"]))
    coefficients, errors = extrapolate(summary, "scaled_variance", by_term)
    omitted = leak.copy(data=left_out(coefficients.values, errors.values, leak.values))
    return coefficients.isel(term=0), errors.isel(term=0), omitted
