"""Panels of one width in rows and columns, each with room for its text. Lengths are inches."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator
from matplotlib.transforms import Bbox

from gibbsfield.errors import InputError
from gibbsfield.style import lettering
from gibbsfield.style.themes import ROUND_TICKS, em

# In units of the font's size.
_COLUMN_GAP = 1.0
_ROW_GAP = 1.1
_STACK_GAP = 1.0  # between a panel and its strip, whose end ticks may both have labels
_BELOW_AXIS = 0.7  # to the labels of its ticks
_USUAL_MARGIN = 4  # beside a panel, until it has been measured
_NARROWEST_PANEL = 2
_TICK_GAPS = {"x": 0.6, "y": 0.15}  # between the labels of ticks

# Some fonts would leave much more room between lines.
_SETTING: dict[str, Any] = {"horizontalalignment": "center", "linespacing": 1.3}
_TWO_LINES = 0.6  # of its length, in which a text can be set on two lines


def extent(artist: Artist) -> Bbox:
    figure = artist.get_figure()
    assert figure is not None
    return artist.get_window_extent().transformed(figure.dpi_scale_trans.inverted())


@dataclass
class _Cell:
    """Panels above one another that share their x axis. The first has the title."""

    row: int
    column: int
    stack: list[Axes]
    heights: list[float]

    @property
    def height(self) -> float:
        return sum(self.heights) + _STACK_GAP * em() * (len(self.heights) - 1)


class Grid:
    """Titles and axis labels are markup. With an `aspect`, heights follow from the width."""

    def __init__(self, figure: Figure, columns: int, width: float, aspect: float | None) -> None:
        self._figure = figure
        self._width = width
        self._aspect = aspect
        self._cells: list[_Cell] = []
        # The room that text takes on each side of each column's panels.
        self._left = np.full(columns, _USUAL_MARGIN * em())
        self._right = np.zeros(columns)
        self._tops: dict[int, float] = {}  # of each row's panels, below the top of the grid

    def add(self, row: int, column: int, heights: list[float]) -> list[Axes]:
        stack: list[Axes] = []
        for _ in heights:
            stack.append(self._figure.add_axes((0, 0, 1, 1), sharex=stack[0] if stack else None))
        for axes in stack[:-1]:
            axes.tick_params(labelbottom=False)
        # So that the two ticks in the corner keep apart, in a large font too.
        outward = rcParams["xtick.major.size"] * (rcParams["xtick.direction"] == "out")
        pad = max(rcParams["xtick.major.pad"], _BELOW_AXIS * rcParams["font.size"] - outward)
        stack[-1].tick_params("x", pad=pad)
        self._cells.append(_Cell(row, column, stack, list(heights)))
        return stack

    @property
    def _panel_width(self) -> float:
        gaps = _COLUMN_GAP * em() * (len(self._left) - 1)
        return float(self._width - gaps - self._left.sum() - self._right.sum()) / len(self._left)

    def measure(self) -> float:
        self._drop_repeated_x_labels()
        rows = sorted({cell.row for cell in self._cells})
        by_row = {row: [cell for cell in self._cells if cell.row == row] for row in rows}
        for cells in by_row.values():
            _fit_y_labels(cells)
        self._fit_margins()
        depth = 0.0
        for row, cells in by_row.items():
            above, below = np.max([self._fit_text_across(cell) for cell in cells], axis=0)
            self._tops[row] = depth + above
            depth += above + cells[0].height + below + _ROW_GAP * em()
        return max(depth - _ROW_GAP * em(), 0)

    def put(self, top: float) -> None:
        page = self._figure.get_size_inches()
        width = max(self._panel_width, _NARROWEST_PANEL * em())
        steps = self._left + width + self._right + _COLUMN_GAP * em()
        lefts = (page[0] - self._width) / 2 + steps.cumsum() - steps + self._left
        for cell in self._cells:
            y = top - self._tops.get(cell.row, 0)
            if self._aspect:
                cell.heights = [self._aspect * width]
            for axes, height in zip(cell.stack, cell.heights, strict=True):
                box = np.array([lefts[cell.column], y - height, width, height]) / np.tile(page, 2)
                axes.set_position(Bbox.from_bounds(*box))
                y -= height + _STACK_GAP * em()

    def _drop_repeated_x_labels(self) -> None:
        """The label of the panel below serves."""
        lowest = {(cell.row, cell.column): cell.stack[-1] for cell in self._cells}
        labels = {place: axes.get_xlabel() for place, axes in lowest.items()}
        for (row, column), axes in lowest.items():
            if labels.get((row + 1, column)) == labels[row, column]:
                axes.set_xlabel("")

    def _fit_margins(self) -> None:
        """Make room beside each column, and align its y labels."""
        self.put(0)
        ticks, labels, right = np.zeros((3, len(self._left)))
        pad = rcParams["axes.labelpad"] / 72
        for cell in self._cells:
            at = cell.column
            for axes in cell.stack:
                panel = extent(axes)
                whole = Bbox.union([panel, *_thin_ticks(axes.xaxis), *_thin_ticks(axes.yaxis)])
                ticks[at] = max(ticks[at], panel.x0 - whole.x0)
                right[at] = max(right[at], whole.x1 - panel.x1)
                if axes.get_ylabel():
                    labels[at] = max(labels[at], pad + extent(axes.yaxis.label).width)
        self._left = ticks + labels
        self._right = right
        if self._panel_width < _NARROWEST_PANEL * em():
            raise InputError("its text leaves no room for the panels; widen it, or shorten labels")
        self.put(0)
        for cell in self._cells:
            for axes in cell.stack:
                axes.yaxis.set_label_coords(-(ticks[cell.column] + pad) / self._panel_width, 0.5)

    def _fit_text_across(self, cell: _Cell) -> tuple[float, float]:
        """Wrap a cell's title and x label. Returns the room that it needs above and below."""
        first, last = cell.stack[0], cell.stack[-1]
        for text in first.title, last.xaxis.label:
            self._fit_in_column(text, cell.column)
        above = em() / 2 if first.get_yticks().size and first.axison else 0  # for the top tick
        pad = rcParams["axes.titlepad"] / 72
        if first.yaxis.get_offset_text().get_text():  # a factor such as 1e−5
            above = 1.5 * em()
            pad += above - em() / 4
        if first.get_title():
            x = first.title.get_position()[0]
            first.set_title(first.get_title(), x=x, y=1, pad=72 * pad, verticalalignment="bottom")
            above = extent(first.title).y1 - extent(first).y1
        ticks = _thin_ticks(last.xaxis)
        below = max((extent(last).y0 - box.y0 for box in ticks), default=0)
        if last.get_xlabel():
            below += rcParams["axes.labelpad"] / 72
            x = last.xaxis.label.get_position()[0]
            last.xaxis.set_label_coords(x, -below / cell.heights[-1])
            below += extent(last.xaxis.label).height
        return above, below

    def _fit_in_column(self, text: Text, column: int) -> None:
        """Centred on its panel if it can be, or else moved over the margin."""
        font = text.get_fontproperties()
        room = self._panel_width + min(self._left + self._right)  # so that columns break alike
        wrapped = lettering.wrap(text.get_text(), font, room)
        overhang = (lettering.length(wrapped, font) - self._panel_width) / 2
        shift = max(overhang - self._left[column], 0) - max(overhang - self._right[column], 0)
        x = 0.5 + shift / self._panel_width
        text.set(text=lettering.typeset(wrapped), x=x, **_SETTING)


def _fit_y_labels(row: list[_Cell]) -> None:
    """Wrap each to its panel's height. One that needs more than two lines makes its row taller."""
    heights = np.max([cell.heights for cell in row], axis=0).tolist()
    for cell in row:
        for level, axes in enumerate(cell.stack):
            text = axes.get_ylabel()
            font = axes.yaxis.label.get_fontproperties()
            least = _TWO_LINES * lettering.length(text, font), lettering.longest_word(text, font)
            wrapped = lettering.wrap(text, font, max(heights[level], *least))
            heights[level] = max(heights[level], lettering.length(wrapped, font))
            axes.yaxis.label.set(text=lettering.typeset(wrapped), **_SETTING)
        cell.heights = heights


def _thin_ticks(axis: Axis) -> list[Bbox]:
    """Ask for fewer ticks, or blank labels, until none touch. Returns where the labels are."""
    if not axis.axes.axison:
        return []
    name = axis.axis_name  # type: ignore[attr-defined]
    gap = _TICK_GAPS[name] * em()

    def touch(first: Bbox, second: Bbox) -> bool:
        spans = [getattr(box, f"interval{name}") for box in (first, second)]
        return max(span[0] for span in spans) < min(span[1] for span in spans) + gap

    shown = _labelled_ticks(axis)
    locator = axis.get_major_locator()
    for bins in range(ROUND_TICKS["nbins"] - 1, 0, -1):
        boxes = [box for _, _, box in shown]
        if not any(touch(*pair) for pair in pairwise(boxes)):
            return boxes
        if isinstance(locator, MaxNLocator):
            locator.set_params(nbins=bins, min_n_ticks=2)
            shown = _labelled_ticks(axis)
    if name == "y" and isinstance(locator, FixedLocator):  # names of rows, which must all stay
        return [box for _, _, box in shown]
    # The ends come first, and above all the far one, which is the limit or the largest side.
    kept: dict[float, Bbox] = {}
    for place, _, box in [shown[-1], *shown[:-1]]:
        if not any(touch(box, other) for other in kept.values()):
            kept[place] = box
    axis.set_ticks(
        [place for place, _, _ in shown], [text if at in kept else "" for at, text, _ in shown]
    )
    return list(kept.values())


def _labelled_ticks(axis: Axis) -> list[tuple[float, str, Bbox]]:
    labels = axis.get_majorticklabels()
    low, high = sorted(axis.get_view_interval())
    rounding = 1e-9 * (high - low)
    return [
        (place, label.get_text(), extent(label))
        for place, label in zip(axis.get_majorticklocs(), labels, strict=False)
        if label.get_text() and low - rounding <= place <= high + rounding
    ]
