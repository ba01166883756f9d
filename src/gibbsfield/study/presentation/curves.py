"""Smooth curves of the theory, with their errors, through the points at which it is known."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.estimators.registry import BOUND
from gibbsfield.study.presentation.marks import Z_95

_DRAWN_POINTS = 100  # along a curve; no corner can be seen
_FEWEST_NODES = 7  # through fewer, two splines often agree and are both wrong
_SAFETY = 2  # with few nodes, the two splines share a part of their error


def with_curves(points: pd.DataFrame, study: xr.Dataset, theory: xr.DataArray) -> pd.DataFrame:
    """Add rows with no θ, which trace `theory` between the simulated points, within `curve_error`.

    An estimator whose limit is costly has it only at the study's own θ. Its curve is the bound's
    plus their difference, which is small and varies slowly.
    """
    labels = study["estimator"].values.tolist()
    values = theory.transpose("curve", "statistic", "estimator").values
    # The values themselves may be simulated.
    noise = Z_95 * points.groupby(["sweep", "statistic", "estimator"]).theory_error.max().fillna(0)
    frames = [points.assign(curve_error=np.nan)]
    for sweep in dict.fromkeys(points.sweep):
        on_sweep = study["curve_sweep"].values == sweep
        nodes, first = np.unique(study["curve_position"].values[on_sweep], return_index=True)
        if len(nodes) < _FEWEST_NODES:
            continue
        places = np.union1d(nodes, np.linspace(nodes[0], nodes[-1], _DRAWN_POINTS))
        gamma = np.interp(places, nodes, study["curve_gamma"].values[on_sweep][first])
        for column, statistic in enumerate(study["statistic"].values):
            known = dict(zip(labels, values[on_sweep][first, column].T, strict=True))
            guide = known.get(BOUND, np.full(len(nodes), np.nan))
            if not np.isfinite(guide).all():
                guide = np.zeros(len(nodes))
            guide_curve, guide_error = _spline(nodes, guide, places)
            for label, own in known.items():
                # With as many nodes as the bound, a curve needs no guide.
                guided = not np.isfinite(own).all()
                curve, error = _spline(nodes, own - guide if guided else own, places)
                if guided:
                    curve += guide_curve
                    error += guide_error
                error += noise[sweep, statistic, label]
                keys = {"sweep": sweep, "statistic": statistic, "estimator": label}
                columns = {"position": places, "gamma": gamma, "theory": curve}
                frames.append(pd.DataFrame(keys | columns | {"curve_error": error}))
    return pd.concat(frames, ignore_index=True)


def _spline(
    nodes: np.ndarray, values: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A cubic spline, and an estimate of its error. NaN beyond the known values.

    In each gap the error is an arch, as high as the most that a quadratic spline differs there or
    in the gaps beside it.
    """
    from scipy.interpolate import make_interp_spline  # the Snakefile loads this module

    known = np.isfinite(values)
    if known.sum() < _FEWEST_NODES:
        return np.full(len(places), np.nan), np.full(len(places), np.nan)
    fine, rough = (
        make_interp_spline(nodes[known], values[known], degree)(places, extrapolate=False)
        for degree in (3, 2)
    )
    ends = nodes[known]
    gap = np.searchsorted(ends, places).clip(1, len(ends) - 1) - 1
    heights = np.zeros(len(ends) + 1)  # with an empty gap at each end
    np.fmax.at(heights, gap + 1, abs(fine - rough))
    height = np.max([heights[gap], heights[gap + 1], heights[gap + 2]], axis=0)
    along = (places - ends[gap]) / np.diff(ends)[gap]
    return fine, np.where(np.isnan(fine), np.nan, _SAFETY * height * 4 * along * (1 - along))
