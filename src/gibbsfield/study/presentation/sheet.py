"""A sheet of titled panels under one legend."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation.looks import Looks, beyond_key

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COLUMNS = 4  # narrower panels have no room for their ticks
_MOST_TITLE_LINES = 4
# Inches. They only size the figure; matplotlib's constrained layout places what is in it.
_AXIS_MARGIN = 0.5  # ticks and a label, beside a panel and again below it
_TEXT_LINE = 0.13
_LEGEND_HANDLE = 0.4
_TALLEST_PANEL = 1.75  # so that a sheet of several rows fits a page
_COLOUR_BAR = 0.5
_STRIP = 0.55  # a strip's height, over its panel's


def wrap(text: str, inches: float, most_lines: int = _MOST_TITLE_LINES) -> str:
    parts = text.split("\n")[:most_lines]
    width = int(inches / style.CHARACTER)
    lines_each = most_lines // len(parts)
    # A long label breaks before its settings, and not in the middle of one.
    parts = [part.replace("(", " (", 1) if len(part) > width else part for part in parts]
    return "\n".join(fill(part, width, max_lines=lines_each, placeholder="…") for part in parts)


def _legend_columns(labels: list[str], inches: float) -> int:
    """The fewest columns that give the fewest rows."""
    widths = np.array([_LEGEND_HANDLE + style.CHARACTER * len(label) for label in labels])
    for rows in range(1, len(labels)):
        columns = np.array_split(widths, ceil(len(labels) / rows))
        if sum(column.max() for column in columns) <= inches:
            return len(columns)
    return 1


class Sheet:
    """A panel for each title, in rows of `columns`. One column of them is a single column wide.

    `aspect` is a panel's height over its width. `images` have no ticks, and need no room for them.
    With `strips`, each panel has a low one beneath it, which shares its x axis.
    """

    def __init__(
        self,
        study: xr.Dataset,
        titles: Sequence[str],
        keys: Looks,
        columns: int | None = None,
        aspect: float = 0.72,
        images: bool = False,
        strips: bool = False,
    ) -> None:
        count = max(len(titles), 1)
        self.columns = columns or ceil(count / ceil(count / MOST_COLUMNS))
        rows = ceil(count / self.columns)
        width = style.SINGLE if self.columns == 1 else style.DOUBLE
        margin = _TEXT_LINE if images else _AXIS_MARGIN
        panel_width = width / self.columns - margin
        titles = [wrap(title, panel_width + _TEXT_LINE) for title in titles]
        title_lines = max((title.count("\n") + 1 for title in titles), default=0)
        row_height = min(aspect * panel_width, _TALLEST_PANEL) + margin + _TEXT_LINE * title_lines
        heights = [1.0]
        if strips:
            heights.append(_STRIP)
            row_height += _STRIP * min(aspect * panel_width, _TALLEST_PANEL) + _TEXT_LINE
        self.figure = style.figure(width, rows * row_height)
        self.axes: list[Axes] = []
        self.strips: list[Axes] = []
        grid = self.figure.add_gridspec(
            rows * len(heights), self.columns, height_ratios=rows * heights
        )
        for place, title in enumerate(titles):
            row, column = divmod(place, self.columns)
            axes = self.figure.add_subplot(grid[row * len(heights), column])
            if strips:
                below = grid[row * len(heights) + 1, column]
                self.strips.append(self.figure.add_subplot(below, sharex=axes))
                axes.tick_params(labelbottom=False)
            axes.set_title(title, y=1)  # a fixed height spares matplotlib a search for one
            axes.locator_params(**style.ROUND_TICKS)
            self.axes.append(axes)
        if titles:
            self._add_legend(keys | beyond_key(study))
        else:
            self.figure.text(0.5, 0.5, "Nothing to show for this study", ha="center")

    def _grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)

    def _add_legend(self, keys: Looks) -> None:
        from matplotlib.lines import Line2D  # not at the top: the Snakefile loads this module

        if not keys:
            return
        width = self.figure.get_figwidth()
        labels = [wrap(label, width - 2 * _LEGEND_HANDLE, most_lines=1) for label in keys]
        columns = _legend_columns(labels, width)
        handles = [Line2D([], [], **look) for look in keys.values()]
        self.figure.legend(handles, labels, loc="outside upper center", ncols=columns)
        self._grow(_TEXT_LINE * (1 + ceil(len(labels) / columns)))

    def colour_bar(self, image: Any, label: str) -> Any:
        """A scale for `image`, below all the panels."""
        self._grow(_COLOUR_BAR)
        share = style.SINGLE / self.figure.get_figwidth()
        return self.figure.colorbar(
            image, ax=self.axes, location="bottom", label=label, shrink=0.8 * share, aspect=35
        )

    def label(self, x: str, y: str = "") -> None:
        """Name every x axis, and the first y axis of each row."""
        for axes in self.axes:
            axes.set_xlabel(x)
        for axes in self.axes[:: self.columns]:
            axes.set_ylabel(y)

    def rows(self) -> list[list[Axes]]:
        firsts = range(0, len(self.axes), self.columns)
        return [self.axes[first : first + self.columns] for first in firsts]


def groups(frame: pd.DataFrame, by: list[str]) -> list[pd.DataFrame]:
    """The rows for each value of the columns `by`, the last varying fastest."""
    ranks = [pd.factorize(frame[name])[0] for name in by]
    return [rows for _, rows in frame.groupby(ranks)] if len(frame) else []


def facets(
    study: xr.Dataset, frame: pd.DataFrame, by: list[str], keys: Looks, **options: Any
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each value of the columns `by`; the last of them runs along a row if it can."""
    panels = groups(frame, by)
    titles = ["\n".join(str(rows[name].iloc[0]) for name in by) for rows in panels]
    counts = [frame[name].nunique() for name in by if frame[name].nunique() > 1]
    if len(counts) > 1 and counts[-1] <= MOST_COLUMNS and len(panels) == np.prod(counts):
        options.setdefault("columns", counts[-1])
    sheet = Sheet(study, titles, keys, **options)
    return sheet, list(zip(sheet.axes, panels, strict=True))
