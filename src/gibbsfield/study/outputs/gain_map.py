"""A map of what the efficient estimator gains, over a model's two parameters."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.study.presentation.looks import (
    HOLLOW,
    POINT,
    Look,
)
from gibbsfield.study.presentation.output import Need, Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.summary.settings import beyond_dobrushin

_BANDS = (1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 30)  # the gains at which the colour changes
_SIMULATED: Look = POINT | {"color": "black", "markeredgecolor": "white", "markersize": 3.5}
_ABOVE_ONE = 1 + 1e-9  # the lowest band leaves out its lower end


def gain_map(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """The asymptotic gain of the efficient estimator, B(f, f) over the efficiency bound, in
    Dobrushin's region. The black line is its boundary, γ = 1. Colours are interpolated from a
    coarse grid of the theory. Statistics in the span of the potentials gain nothing, and are left
    out.
    """
    parameters = {axis: study[axis].parameter for axis in ("gain_y", "gain_x")}
    frame = tidy(study, gain="map_gain").dropna(subset="gain").rename(columns=parameters)
    return plot(study), frame


def _refine(coarse: xr.DataArray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Bilinear interpolation among those corners of a cell that have a value."""

    def weights(dim: str, fine: np.ndarray) -> np.ndarray:
        units = np.eye(coarse.sizes[dim])
        return np.array([np.interp(fine, coarse[dim].values, unit) for unit in units])

    rows = weights("gain_y", y).T
    columns = weights("gain_x", x)
    known = np.isfinite(coarse.values)
    return (rows @ np.where(known, coarse.values, 0) @ columns) / (rows @ known @ columns)


def plot(study: xr.Dataset) -> Sheet:
    names = study["statistic"].values[~study["in_span"].values].tolist()
    y, x, gamma = (study[name].values for name in ("map_y", "map_x", "map_gamma"))
    theta_y, theta_x = study["true_theta"].values.T
    beyond = study["theta"].isin(beyond_dobrushin(study)).values
    sheet = Sheet(
        study, names, {"γ = 1": {"color": "black"}, "simulated θ": _SIMULATED}, aspect=0.9
    )
    sheet.label(study["map_x"].parameter, study["map_y"].parameter)
    levels = np.arange(len(_BANDS))
    for axes, name in zip(sheet.axes, names, strict=True):
        # The share of the variance that remains is smooth where the gain has a pole.
        share = _refine(1 / study["map_gain"].sel(statistic=name), y, x)
        gain = np.where(gamma < 1, np.maximum(1 / share, _ABOVE_ONE), np.nan)
        bands = np.interp(gain, _BANDS, levels, right=len(levels))
        filled = axes.contourf(x, y, bands, levels, extend="max")
        if gamma.min() < 1 < gamma.max():
            axes.contour(x, y, gamma, [1], colors="black", linewidths=1.2)
        axes.plot(theta_x[~beyond], theta_y[~beyond], **_SIMULATED)
        axes.plot(theta_x[beyond], theta_y[beyond], **POINT | HOLLOW)
    if names:
        bar = sheet.colour_bar(filled, "gain: B(f, f) / efficiency bound")
        bar.set_ticks(levels, labels=[f"{gain:g}" for gain in _BANDS])
    return sheet


_PLANAR = Need(
    "a model with two parameters, and d ≥ 2",
    lambda contents: contents.parameters == 2 and contents.dim > 1,
)
OUTPUT = Output(gain_map, needs=[_PLANAR], extra_theory="gain_map", has_table=False)
