"""A map of what the efficient estimator gains, over a model's two parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.dataset import VANISHING_GAIN
from gibbsfield.study.presentation.looks import HOLLOW, POINT, Look, Looks
from gibbsfield.study.presentation.output import Need, Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.presentation.words import word
from gibbsfield.study.summary.settings import beyond_dobrushin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BANDS = (1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 100, VANISHING_GAIN)  # where the colour changes
_PROMISED = 0.03  # a gain whose relative error is larger is marked
_REFINEMENT = 3  # drawn points to a stored one; contours then follow even a narrow ridge
_LISTED_STRIDE = 2  # of a surface's grid, in the figure's numbers
_DOUBT_STRIDE = 4  # and between the marks of doubt, which must not hide the colours
_VANISHING_COLOUR = "#d7191c"
_SIMULATED: Look = POINT | {"color": "black", "markeredgecolor": "white", "markersize": 3.5}
_DOUBTFUL: Look = POINT | {"marker": "x", "markersize": 2, "color": "#bbbbbb"}
_SQUARE: Look = POINT | {"marker": "s", "markersize": 5}


def gain_map(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """The asymptotic gain of the efficient estimator, B(f, f) over the efficiency bound, in
    Dobrushin's region, to within 3% unless marked. The black line is the boundary, γ = 1. Where
    the theory is known on a coarse grid only, each point of it is a square. Statistics in the span
    of the potentials gain nothing, and are left out.
    """
    study = study.isel(statistic=~study["in_span"].values)
    if "map_gain_error" not in study:  # format 1
        study = study.assign(map_gain_error=np.nan * study["map_gain"])
    return plot(study), numbers(study)


def _is_surface(study: xr.Dataset) -> bool:
    return "map_correlation" in study


def _in_region(study: xr.Dataset, stride: int) -> xr.Dataset:
    """The gain and its error at some of the stored points. A surface reaches past γ = 1."""
    stored = study[["map_gain", "map_gain_error"]]
    if not _is_surface(study):
        return stored
    stored = stored.thin(gain_y=stride, gain_x=stride)
    gamma = study["map_gamma"].interp(map_y=stored["gain_y"], map_x=stored["gain_x"])
    return stored.where(gamma.reset_coords(drop=True) < 1)


def numbers(study: xr.Dataset) -> pd.DataFrame:
    frame = tidy(_in_region(study, _LISTED_STRIDE), gain="map_gain", gain_error="map_gain_error")
    parameters = {axis: study[axis].parameter for axis in ("gain_y", "gain_x")}
    return frame.dropna(subset="gain").rename(columns=parameters)


def surface(study: xr.Dataset) -> xr.DataArray:
    """The gain as it is drawn. The correlations are straight between stored points; it is not."""
    finer = {}
    for axis in "gain_y", "gain_x":
        count = study.sizes[axis]
        steps = np.linspace(0, count - 1, _REFINEMENT * (count - 1) + 1)
        finer[axis] = np.interp(steps, np.arange(count), study[axis].values)
    correlations = study["map_correlation"].interp(finer)
    return 1 / (correlations**2).sum("true_parameter", skipna=False)


def plot(study: xr.Dataset) -> Sheet:
    from matplotlib import cm, colormaps, colors  # not at the top: the Snakefile loads this module

    names = study["statistic"].values.tolist()
    stored = _in_region(study, _DOUBT_STRIDE)
    doubtful = stored["map_gain_error"] > _PROMISED * stored["map_gain"]
    keys: Looks = {
        f"{word('gamma')} = 1": {"color": "black"},
        f"{word('simulated')} {word('theta')}": _SIMULATED,
    }
    if (study["map_gain"] > VANISHING_GAIN).any():
        vanishing = _SQUARE | {"color": _VANISHING_COLOUR}
        keys[f"the bound vanishes: gain over {VANISHING_GAIN}"] = vanishing
    if doubtful.any():
        keys[f"error over {_PROMISED:.0%}"] = _DOUBTFUL
    sheet = Sheet(study, list(map(style.markup, names)), keys, aspect=0.9)
    sheet.label(*(style.markup(study[axis].parameter) for axis in ("map_x", "map_y")))
    ramp = colormaps[style.RAMP].resampled(len(_BANDS) - 1).with_extremes(over=_VANISHING_COLOUR)
    scale: dict[str, Any] = {"cmap": ramp, "norm": colors.BoundaryNorm(_BANDS, ramp.N)}
    gains = surface(study) if _is_surface(study) and names else study["map_gain"]
    for axes, name in zip(sheet.axes, names, strict=True):
        # Rounding can leave a gain just under 1, and matplotlib leaves out an infinite one.
        gain = gains.sel(statistic=name).clip(1 + 1e-6, 2 * VANISHING_GAIN)
        (_fill if _is_surface(study) else _squares)(axes, gain, scale)
        axes.plot(*_places(doubtful.sel(statistic=name)), **_DOUBTFUL)
        _region(axes, study)
    if names:
        bar = sheet.colour_bar(cm.ScalarMappable(**scale), word("gain"))
        bar.set_ticks(_BANDS, labels=[f"{gain:g}" for gain in _BANDS])
    return sheet


def _places(chosen: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.nonzero(chosen.values)
    return chosen["gain_x"].values[columns], chosen["gain_y"].values[rows]


def _fill(axes: Axes, gain: xr.DataArray, scale: dict[str, Any]) -> None:
    # In the log of the gain, which is far straighter between the points.
    levels = np.log([*_BANDS, 3 * VANISHING_GAIN])
    shades = scale["cmap"](scale["norm"](np.array(_BANDS) + 1e-6))
    axes.contourf(gain["gain_x"], gain["gain_y"], np.log(gain), levels, colors=shades)


def _squares(axes: Axes, gain: xr.DataArray, scale: dict[str, Any]) -> None:
    known = gain.notnull()
    size = _SQUARE["markersize"] ** 2
    axes.scatter(*_places(known), size, gain.values[known.values], marker="s", lw=0, **scale)


def _region(axes: Axes, study: xr.Dataset) -> None:
    """Blank out what lies beyond the boundary, draw it, and mark the study's θ."""
    y, x, gamma = (study[name].values for name in ("map_y", "map_x", "map_gamma"))
    if gamma.min() < 1 < gamma.max():
        if _is_surface(study):
            axes.contourf(x, y, gamma, [1, gamma.max()], colors="white")
        axes.contour(x, y, gamma, [1], colors="black", linewidths=1.2)
    theta_y, theta_x = study["true_theta"].values.T
    beyond = study["theta"].isin(beyond_dobrushin(study)).values
    axes.plot(theta_x[~beyond], theta_y[~beyond], **_SIMULATED)
    axes.plot(theta_x[beyond], theta_y[beyond], **POINT | HOLLOW)


_PLANAR = Need(
    "a model with two parameters, and d ≥ 2",
    lambda contents: contents.parameters == 2 and contents.dim > 1,
)
OUTPUT = Output(gain_map, needs=[_PLANAR], extra_theory="gain_map", has_table=False)
