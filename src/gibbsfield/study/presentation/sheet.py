"""A sheet of titled panels under one legend. All its text is markup (see `appearance`)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation.error_bars import add_arrowheads
from gibbsfield.study.presentation.looks import Looks, beyond_key
from gibbsfield.study.presentation.words import by_numbers, with_parameters
from gibbsfield.style.lettering import longest_formula

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COLUMNS = 4
PAGE_HEIGHT = 8.5  # inches, which leave room for a caption. Panels get lower to fit it.
# In units of the font's size. They choose the columns and heights; `Page` measures the rest.
_ROOMY_COLUMN = 16  # a panel with its ticks and label
_TIGHT_COLUMN = 11.5  # which serves where roomy ones would overfill the page
_AXIS_MARGIN = 4.5  # ticks and a label, beside a panel
_ROW_TEXT = 3.2  # the ticks below a panel, and the gaps
_BESIDE_TITLE = 2.5  # of a column, that a title cannot use
_TEXT_LINE = 1.3
_LOWEST_PANEL = 6
_TALLEST_PANEL = 1.9  # inches
_STRIP = 0.55  # a strip's height, over its panel's


class Sheet:
    """A panel for each title, in rows of `columns` if the figure's width has room for them.

    Unless the config gives a width, one column of panels is as wide as a journal's column, and
    more are as wide as its page. `aspect` is a panel's height over its width. `images` keep theirs
    exactly, and have no ticks. With `strips`, each panel has a low one beneath it, which shares its
    x axis. A `note` stands above the legend.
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
        note: str = "",
    ) -> None:
        # Not at the top: the Snakefile loads this module.
        from matplotlib.lines import Line2D

        from gibbsfield.style.page import Page

        count = max(len(titles), 1)
        self._group = columns or _balanced(count, MOST_COLUMNS)
        self._page = Page(style.width(style.SINGLE if self._group == 1 else style.DOUBLE))
        self.figure = self._page.figure
        if note:
            self._page.add_text(note)
        keys = keys | beyond_key(study)
        if not titles:
            self._page.add_text("Nothing to show for this study")
        elif keys:
            self._page.add_legend([Line2D([], [], **look) for look in keys.values()], list(keys))

        shares = [1.0, _STRIP] if strips else [1.0]
        places, height = self._arrange(titles or [""], columns is not None, sum(shares), aspect)
        if images:  # which need no room for ticks, and so fit
            places = [divmod(place, self._group) for place in range(count)]
        grid = self._page.add_grid(max(column for _, column in places) + 1, aspect * images or None)
        self._starts_a_row = [column == 0 for _, column in places]
        self.axes: list[Axes] = []
        self.strips: list[Axes] = []
        for title, place in zip(titles, places, strict=False):
            axes, *strip = grid.add(*place, [share * height for share in shares])
            axes.set_title(title, loc="center")
            axes.locator_params(**style.ROUND_TICKS)
            self.axes.append(axes)
            self.strips += strip
            self._page.last_touches += [partial(add_arrowheads, each) for each in (axes, *strip)]

    def _arrange(
        self, titles: Sequence[str], is_table: bool, stack: float, aspect: float
    ) -> tuple[list[tuple[int, int]], float]:
        """Each panel's row and column, and the height of a panel in inches."""
        from matplotlib import rcParams
        from matplotlib.font_manager import FontProperties

        em = style.em()
        text = _ROW_TEXT + _TEXT_LINE * max(title.count("\n") + 1 for title in titles)
        font = FontProperties(size=rcParams["axes.titlesize"])
        unbroken = longest_formula(" ".join(titles), font) + _BESIDE_TITLE * em
        room = PAGE_HEIGHT - self._page.height_so_far()
        for column_width in _ROOMY_COLUMN, _TIGHT_COLUMN:
            most = max(int(self._page.width / max(column_width * em, unbroken)), 1)
            places = _places(len(titles), self._group, most, is_table)
            rows, columns = np.max(places, axis=0) + 1
            wanted = min(aspect * (self._page.width / columns - _AXIS_MARGIN * em), _TALLEST_PANEL)
            allowed = (room / rows - text * em) / stack
            if allowed >= wanted:
                break
        return places, max(min(wanted, allowed), _LOWEST_PANEL * em)

    def colour_bar(self, image: Any, label: str) -> Any:
        """A scale for `image`, below all the panels."""
        return self._page.add_colour_bar(image, label)

    def label(self, x: str, y: str = "", strip_y: str = "") -> None:
        """Name every x axis, and the first y axis of each row."""
        for axes in self.strips or self.axes:
            axes.set_xlabel(x)
        for panels, text in (self.axes, y), (self.strips, strip_y):
            for axes, starts_a_row in zip(panels, self._starts_a_row, strict=False):
                axes.set_ylabel(text if starts_a_row else "")

    def rows(self) -> list[list[Axes]]:
        """The panels in rows of the `columns` asked for, however they are placed."""
        firsts = range(0, len(self.axes), self._group)
        return [self.axes[first : first + self._group] for first in firsts]


def _balanced(count: int, most: int) -> int:
    """The fewest columns that give the fewest rows."""
    return ceil(count / ceil(count / most))


def _places(count: int, columns: int, most: int, is_table: bool) -> list[tuple[int, int]]:
    """Rows of `columns`, or of no more than `most`.

    A table that is too wide keeps its meaning. It is turned over, a few of its rows at a time, or
    else each of its rows is wrapped by itself, if that is shorter.
    """
    if columns <= most:
        return [divmod(place, columns) for place in range(count)]
    rows, left_over = divmod(count, columns)
    if not (is_table and rows):
        return [divmod(place, _balanced(count, most)) for place in range(count)]
    cells = [divmod(place, columns) for place in range(rows * columns)]
    across = _balanced(rows, most)
    turned = [(row // across * columns + column, row % across) for row, column in cells]
    across = _balanced(columns, most)
    lines = ceil(columns / across)
    wrapped = [(row * lines + column // across, column % across) for row, column in cells]
    places = min(turned, wrapped, key=lambda places: max(places)[0])
    last_row, last_column = np.max(places, axis=0).tolist()
    below = (divmod(place, last_column + 1) for place in range(left_over))
    return places + [(last_row + 1 + row, column) for row, column in below]


def groups(frame: pd.DataFrame, by: list[str]) -> list[pd.DataFrame]:
    """The rows for each value of the columns `by`, the last varying fastest.

    Sweeps are in the order of their numbers, and all else in the frame's.
    """
    ranks = []
    for name in by:
        values = frame[name].unique().tolist()
        ordered = sorted(values, key=by_numbers) if name == "sweep" else values
        ranks.append(pd.Index(ordered).get_indexer(frame[name]))
    return [rows for _, rows in frame.groupby(ranks)] if len(frame) else []


def facets(
    study: xr.Dataset, frame: pd.DataFrame, by: list[str], keys: Looks, **options: Any
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each value of the columns `by`; the last of them runs along a row if it can.

    A title has a line for each: the value's label, or the markup in a column such as `side_title`.
    """

    def line(row: pd.Series, name: str) -> str:
        if f"{name}_title" in row:
            return str(row[f"{name}_title"])
        return with_parameters(study, row[name]) if name == "sweep" else style.markup(row[name])

    panels = groups(frame, by)
    titles = ["\n".join(line(rows.iloc[0], name) for name in by) for rows in panels]
    counts = [frame[name].nunique() for name in by if frame[name].nunique() > 1]
    if len(counts) > 1 and len(panels) == np.prod(counts):
        options.setdefault("columns", counts[-1])
    sheet = Sheet(study, titles, keys, **options)
    return sheet, list(zip(sheet.axes, panels, strict=True))
