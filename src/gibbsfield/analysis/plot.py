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

_COLUMNS = 3
_LINE, _LINE_HEIGHT = 125, 0.125  # characters and inches
_UNOBSERVED = "white"


def save(result: xr.Dataset, paths: Iterable[str | PathLike[str]]) -> None:
    """Draw a result that has been through `with_pictures`."""
    attrs, picture = result.attrs, result["picture"]
    head = _wrapped([result["advice"].item() if "advice" in result else "", attrs["caveat"]])
    credit = attrs.get("credit")
    level = f"Bars are {100 * attrs['level']:g}% intervals."
    foot = _wrapped([f"{level} {attrs['data']}.", f"Data: {credit}" if credit else ""])
    aspect = picture.sizes["row"] / picture.sizes["column"]
    stacked = aspect < 1 / 3
    tall = len(picture) * (0.25 + 5.6 * aspect) if stacked else 0.25 + min(2.8 * aspect, 3)
    fitted = bool(result["theta"].notnull().all())
    panels = result.sizes["statistic"] + fitted
    entries = max(result.sizes["estimator"], fitted * result.sizes["parameter"])
    bars = np.full(ceil(panels / _COLUMNS), 0.55 + 0.2 * result.sizes["estimator"])
    bars[-1] = max(bars[-1], 0.55 + 0.13 * entries)
    heights = [max(tall, 0.9), bars.sum()]
    with style.theme():
        height = sum(heights) + _LINE_HEIGHT * (len(head) + len(foot) + 1)
        figure = style.figure(style.DOUBLE, height, layout="constrained")
        for place, lines in (figure.suptitle, head), (figure.supxlabel, foot):
            place("\n".join(lines), x=0.01, ha="left", size="medium")
        halves = figure.add_gridspec(2, height_ratios=heights)
        top, bottom = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
        _pictures(top, picture, stacked)
        grid = bottom.add_gridspec(len(bars), min(panels, _COLUMNS), height_ratios=bars)
        for i, name in enumerate(result["statistic"].values):
            _statistic(bottom.add_subplot(grid[i]), result.sel(statistic=name))
        if fitted:
            _theta(bottom.add_subplot(grid[panels - 1]), result)
        for path in paths:
            style.write(figure, path)


def _wrapped(paragraphs: Iterable[str]) -> list[str]:
    return [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _LINE)]


def _pictures(figure: SubFigure, picture: xr.DataArray, stacked: bool) -> None:
    values, attrs = picture.values, picture.attrs
    if "interval" in attrs:
        colours, (low, high) = colormaps[style.RAMP], attrs["interval"]
    else:
        states = attrs["states"]
        shades = colormaps[style.RAMP](np.linspace(0, 1, len(states))).tolist()
        if len(states) <= len(style.PALETTE):
            shades = [style.PALE, "black"] if len(states) == 2 else style.PALETTE[: len(states)]
        colours, low, high = ListedColormap(shades), 0, len(states) - 1
        values = np.where(np.isnan(values), np.nan, (values[..., None] == states).argmax(axis=-1))
    shape = (len(picture), 1) if stacked else (1, len(picture))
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
    figure.legend(patches, keys, loc="outside right center", ncols=ceil(len(keys) / 12))


def _rows(axes: Axes, title: str, labels: np.ndarray) -> None:
    axes.set_title(textwrap.fill(title, 40, max_lines=2, placeholder=" …"))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _statistic(axes: Axes, result: xr.Dataset) -> None:
    _rows(axes, result["statistic"].item(), result["estimator"].values)
    for row, label in enumerate(result["estimator"].values):
        one = result.sel(estimator=label)
        if one["value"].isnull():
            place = axes.get_yaxis_transform()
            axes.text(0.5, row, "no value", transform=place, ha="center", va="center")
        else:
            axes.hlines(row, one["lower"], one["upper"], style.colour(label))
            axes.plot(one["value"], row, style.marker(label), color=style.colour(label))


def _theta(axes: Axes, result: xr.Dataset) -> None:
    _rows(axes, f"Fitted θ (γ = {result['gamma'].item():.2f})", result["parameter"].values)
    rows, colour = range(result.sizes["parameter"]), style.colour("efficient")
    axes.hlines(rows, result["theta_lower"], result["theta_upper"], colour)
    axes.plot(result["theta"], rows, style.marker("efficient"), color=colour)
