"""The figure of a data analysis: the data beside a draw from the fit, over the intervals."""

import json
import textwrap
from collections.abc import Iterable
from math import ceil
from os import PathLike

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gibbsfield import style
from gibbsfield.analysis.assumptions import IF_EXACT
from gibbsfield.estimators.registry import BOUND

_COLUMNS = 3  # Panels of intervals in a row.
_UNOBSERVED = "white"
_STACK_BELOW = 1 / 3  # Pictures flatter than this, in height over width, lie one above the other.
_ROW_MARGIN = 0.6  # Rows' worth of space above the first interval and below the last.
_TICKS = 4  # As many as fit under a panel.
_LEGEND_ROWS = 12  # As many as stand beside a picture.

# In characters of the theme's font.
_LINE = 125
_PANEL_TITLE = 40

# In inches. They set the figure's height, so that its text is the same size whatever it holds.
_LINE_HEIGHT = 0.125
_TITLE_HEIGHT = 0.25
_PICTURES_WIDTH = 5.6  # What the legend leaves.
_PICTURE_HEIGHTS = (0.9, 3.0)  # The least that holds a legend, and the most that fits a page.
_AXES_HEIGHT = 0.55  # A panel's title and ticks.
_ESTIMATOR_HEIGHT = 0.2
_PARAMETER_HEIGHT = 0.13


def save(result: xr.Dataset, paths: Iterable[str | PathLike[str]], **metadata: str) -> None:
    """Draw a result that has been through `with_pictures`."""
    attrs = result.attrs
    head = _wrapped([result["advice"].item() if "advice" in result else "", attrs["caveat"]])
    credit = attrs.get("credit")
    level = f"Bars are {100 * attrs['level']:g}% intervals."
    if (result["holds"] == IF_EXACT).any():
        level += f" Dashed ones hold only {IF_EXACT}."
    foot = _wrapped([f"{level} {attrs['data']}.", f"Data: {credit}" if credit else ""])
    fitted = bool(np.isfinite(result["theta"]).all())
    panels = result.sizes["statistic"] + (1 if fitted else 0)
    rows = _row_heights(result, panels, fitted)
    heights = [_pictures_height(result["picture"]), sum(rows)]
    with style.theme():
        height = sum(heights) + _LINE_HEIGHT * (len(head) + len(foot) + 1)
        figure = style.figure(style.DOUBLE, height, layout="constrained")
        for place, lines in (figure.suptitle, head), (figure.supxlabel, foot):
            place("\n".join(lines), x=0.01, ha="left", size="medium")
        halves = figure.add_gridspec(2, height_ratios=heights)
        _pictures(figure.add_subfigure(halves[0]), result["picture"])
        bottom = figure.add_subfigure(halves[1])
        grid = bottom.add_gridspec(len(rows), min(panels, _COLUMNS), height_ratios=rows)
        for i, name in enumerate(result["statistic"].values):
            _statistic(bottom.add_subplot(grid[i]), result.sel(statistic=name))
        if fitted:
            _theta(bottom.add_subplot(grid[panels - 1]), result)
        for path in paths:
            style.write(figure, path, **metadata)


def _aspect(picture: xr.DataArray) -> float:
    return picture.sizes["row"] / picture.sizes["column"]


def _pictures_height(picture: xr.DataArray) -> float:
    least, most = _PICTURE_HEIGHTS
    full_width = _PICTURES_WIDTH * _aspect(picture)
    if _aspect(picture) < _STACK_BELOW:
        return max(len(picture) * (_TITLE_HEIGHT + full_width), least)
    return max(_TITLE_HEIGHT + min(full_width / 2, most), least)


def _row_heights(result: xr.Dataset, panels: int, fitted: bool) -> list[float]:
    """The height of each row of panels. The last holds θ, and may need more."""
    height = _AXES_HEIGHT + _ESTIMATOR_HEIGHT * result.sizes["estimator"]
    rows = [height] * ceil(panels / _COLUMNS)
    if fitted:
        rows[-1] = max(height, _AXES_HEIGHT + _PARAMETER_HEIGHT * result.sizes["parameter"])
    return rows


def _wrapped(paragraphs: Iterable[str]) -> list[str]:
    return [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _LINE)]


def _pictures(figure: SubFigure, picture: xr.DataArray) -> None:
    values = picture.values
    attrs = picture.attrs
    if "interval" in attrs:
        colours = colormaps[style.RAMP]
        low, high = attrs["interval"]
    else:
        states = attrs["states"]
        shades = colormaps[style.RAMP](np.linspace(0, 1, len(states))).tolist()
        if len(states) <= len(style.PALETTE):
            shades = [style.PALE, "black"] if len(states) == 2 else style.PALETTE[: len(states)]
        colours = ListedColormap(shades)
        low, high = 0, len(states) - 1
        values = np.where(np.isnan(values), np.nan, (values[..., None] == states).argmax(axis=-1))
    shape = (len(picture), 1) if _aspect(picture) < _STACK_BELOW else (1, len(picture))
    panels = figure.subplots(*shape, squeeze=False).ravel().tolist()
    for axes, title, panel in zip(panels, picture["panel"].values, values, strict=True):
        image = axes.imshow(panel, colours.with_extremes(bad=_UNOBSERVED), vmin=low, vmax=high)
        axes.set(title=title, xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=style.GREY)
    if "interval" in attrs:
        figure.colorbar(image, ax=panels, shrink=0.8, label="state")
        return
    keys = dict(zip(json.loads(attrs["legend"]), shades, strict=True))
    if np.isnan(values).any():
        keys["unobserved"] = _UNOBSERVED
    patches = [Patch(facecolor=x, edgecolor=style.GREY, linewidth=0.4) for x in keys.values()]
    figure.legend(patches, keys, loc="outside right center", ncols=ceil(len(keys) / _LEGEND_ROWS))


def _rows(axes: Axes, title: str, labels: np.ndarray) -> None:
    axes.set_title(textwrap.fill(title, _PANEL_TITLE, max_lines=2, placeholder=" …"))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 1 + _ROW_MARGIN, -_ROW_MARGIN)
    axes.xaxis.set_major_locator(MaxNLocator(_TICKS))


def _statistic(axes: Axes, result: xr.Dataset) -> None:
    _rows(axes, result["statistic"].item(), result["estimator"].values)
    looks = style.estimator_looks(result["estimator"].values.tolist())
    for row, (label, look) in enumerate(looks.items()):
        one = result.sel(estimator=label)
        if one["value"].isnull():
            place = axes.get_yaxis_transform()
            axes.text(0.5, row, "no value", transform=place, ha="center", va="center")
        else:
            line = "dashed" if one["holds"] == IF_EXACT else "solid"
            axes.hlines(row, one["lower"], one["upper"], look["color"], linestyle=line)
            axes.plot(one["value"], row, linestyle="", **look)


def _theta(axes: Axes, result: xr.Dataset) -> None:
    _rows(axes, f"Fitted θ (γ = {result['gamma'].item():.2f})", result["parameter"].values)
    rows = range(result.sizes["parameter"])
    look = style.estimator_looks([BOUND])[BOUND]
    axes.hlines(rows, result["theta_lower"], result["theta_upper"], look["color"], "dashed")
    axes.plot(result["theta"], rows, linestyle="", **look)
