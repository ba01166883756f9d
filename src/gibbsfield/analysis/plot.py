"""The figure of a data analysis: the data beside a draw from the fit, over the intervals."""

import json
from collections.abc import Iterable
from math import ceil
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch

from gibbsfield import style
from gibbsfield.analysis.assumptions import IF_EXACT
from gibbsfield.appearance import as_markup
from gibbsfield.estimators import registry
from gibbsfield.estimators.base import Traits
from gibbsfield.style import lettering
from gibbsfield.style.page import Page
from gibbsfield.style.palette import GREYS, state_colours
from gibbsfield.style.themes import current

_MOST_COLUMNS = 3  # Panels of intervals in a row.
_UNOBSERVED = "#fff3c4"  # Cream, which is no state's grey.
_STACK_BELOW = 1 / 3  # Pictures flatter than this, in height over width, lie one above the other.
_TALLEST_PICTURE = 3.0  # Inches.
_ROW_MARGIN = 0.6  # Rows' worth of space above the first interval and below the last.
_NAME_SHARE = 0.45  # Of a column, that the names of its rows may take before they are wrapped.

# In units of the font's size.
_COLUMN = 20  # A panel of intervals, with the names of its rows.
_LINE = 1.6  # For each line of a row's name.


def save(result: xr.Dataset, paths: Iterable[str | PathLike[str]], **metadata: str) -> None:
    """Draw a result that has been through `with_pictures`."""
    attrs = result.attrs
    head = [result["advice"].item() if "advice" in result else "", attrs["caveat"]]
    credit = attrs.get("credit")
    level = f"Bars are {100 * attrs['level']:g}% intervals."
    if (result["holds"] == IF_EXACT).any():
        level += f" Dashed ones hold only {IF_EXACT}."
    foot = [f"{level} {attrs['data']}.", f"Data: {credit}" if credit else ""]
    with style.theme():
        page = Page(style.width())
        _paragraphs(page, head)
        _pictures(page, result["picture"])
        _intervals(page, result)
        _paragraphs(page, foot)
        page.execute(page.figure)
        for path in paths:
            style.write(page.figure, path, **metadata)


def _paragraphs(page: Page, paragraphs: list[str]) -> None:
    if text := "\n".join(filter(None, paragraphs)):
        page.add_text(as_markup(text), centred=False)


def _pictures(page: Page, picture: xr.DataArray) -> None:
    values = picture.values
    attrs = picture.attrs
    if "interval" in attrs:
        colours = colormaps[GREYS]
        low, high = attrs["interval"]
    else:
        states = attrs["states"]
        shades = state_colours(len(states))
        colours = ListedColormap(shades)
        low, high = -0.5, len(states) - 0.5
        values = np.where(np.isnan(values), np.nan, (values[..., None] == states).argmax(axis=-1))
    aspect = picture.sizes["row"] / picture.sizes["column"]
    columns = 1 if aspect < _STACK_BELOW else len(picture)
    widest = columns * _TALLEST_PICTURE / min(aspect, 1)
    grid = page.add_grid(columns, min(aspect, 1), widest)
    for place, (title, panel) in enumerate(zip(picture["panel"].values, values, strict=True)):
        (axes,) = grid.add(*divmod(place, columns), [_TALLEST_PICTURE])
        image = axes.imshow(panel, colours.with_extremes(bad=_UNOBSERVED), vmin=low, vmax=high)
        image.set_interpolation("none")
        axes.set(xticks=[], yticks=[])
        axes.set_title(style.markup(title, title), loc="center")
        axes.spines[:].set(visible=True, color=style.GREY)
    keys: list[tuple[str, Any]] = []
    if "interval" in attrs:
        page.add_colour_bar(image, current().word("state", "state"))
    else:
        keys += zip(json.loads(attrs["legend"]), shades, strict=True)
    if np.isnan(values).any():
        keys.append(("unobserved", _UNOBSERVED))
    if keys:
        patches = [Patch(facecolor=fill, edgecolor=style.GREY, linewidth=0.4) for _, fill in keys]
        page.add_legend(patches, [style.markup(key, key) for key, _ in keys])


def _intervals(page: Page, result: xr.Dataset) -> None:
    """A panel for each statistic, and one for θ if it was fitted."""
    is_fitted = bool(np.isfinite(result["theta"]).all())
    count = result.sizes["statistic"] + is_fitted
    most = int(np.clip(page.width / (_COLUMN * style.em()), 1, _MOST_COLUMNS))
    columns = ceil(count / ceil(count / most))
    grid = page.add_grid(columns)
    font = FontProperties(size=rcParams["ytick.labelsize"])
    line = _LINE * font.get_size_in_points() / 72

    def panel(place: int, title: str, names: np.ndarray) -> Axes:
        room = _NAME_SHARE * page.room / columns
        labels = [lettering.wrap(style.markup(name), font, room) for name in names]
        lines = max(label.count("\n") + 1 for label in labels)
        rows = len(labels) - 1 + 2 * _ROW_MARGIN
        (axes,) = grid.add(*divmod(place, columns), [line * lines * rows])
        axes.set_title(title, loc="center")
        axes.set_yticks(range(len(labels)), map(style.typeset, labels))
        axes.set_ylim(len(labels) - 1 + _ROW_MARGIN, -_ROW_MARGIN)
        axes.locator_params("x", **style.ROUND_TICKS)
        return axes

    for place, name in enumerate(result["statistic"].values):
        axes = panel(place, style.markup(name), result["estimator"].values)
        _statistic(axes, result.sel(statistic=name))
    if is_fitted:
        words = current().knowing(result["parameter"].values.tolist())
        gamma = f"{words.word('gamma', 'γ')} = {result['gamma'].item():.2f}"
        title = f"Fitted {words.word('theta', 'θ')} ({gamma})"
        _theta(panel(count - 1, title, result["parameter"].values), result)


def _statistic(axes: Axes, result: xr.Dataset) -> None:
    own = json.loads(result.attrs.get("traits", "{}"))
    looks = style.estimator_looks(
        result["estimator"].values.tolist(),
        lambda label: Traits(**own[label]) if label in own else registry.traits(label),
    )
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
    """In the colour of the estimator whose fit it is."""
    rows = range(result.sizes["parameter"])
    look = style.estimator_looks([registry.BOUND])[registry.BOUND]
    axes.hlines(rows, result["theta_lower"], result["theta_upper"], look["color"], "dashed")
    axes.plot(result["theta"], rows, linestyle="", **look)
