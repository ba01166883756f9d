"""A figure of an exact width, as a stack of text, legends and grids of panels.

Matplotlib's own layouts keep the height and squeeze the panels, and let long text run off the page.
Here text is wrapped and measured, and the figure is as tall as it needs to be. Lengths are inches.
"""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, Protocol

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import LayoutEngine

from gibbsfield.style import lettering
from gibbsfield.style.grid import Grid, extent
from gibbsfield.style.themes import em

_DPI = 200  # at which text is measured, to a pixel
# In units of the font's size.
_EDGE = 0.3  # around the page, for the slight differences between PDF and PNG
_BETWEEN = 0.9  # between the blocks
_BAR_HEIGHT = 0.9
_BAR_LENGTH = 36

_MOST_TEXT_LINES = 100  # a caveat is never cut


class _Block(Protocol):
    def measure(self) -> float:
        """Settle its contents, and return its height."""

    def put(self, top: float) -> None:
        """Move it so that its top is this far above the foot of the page."""


class _Text:
    def __init__(self, page: "Page", text: str, centred: bool, **font: Any) -> None:
        x, alignment = (0.5, "center") if centred else (page.edge / page.width, "left")
        self.text = page.figure.text(x, 0, "", ha=alignment, va="top", **font)
        font_used = self.text.get_fontproperties()
        wrapped = lettering.wrap(text, font_used, page.room, _MOST_TEXT_LINES)
        self.text.set_text(lettering.typeset(wrapped))
        self.figure = page.figure

    def measure(self) -> float:
        return float(extent(self.text).height)

    def put(self, top: float) -> None:
        self.text.set_y(top / self.figure.get_figheight())


class _Legend:
    def __init__(self, page: "Page", handles: Sequence[Artist], keys: Sequence[str]) -> None:
        font = FontProperties(size=rcParams["legend.fontsize"])
        size = font.get_size_in_points() / 72
        handle = size * (rcParams["legend.handlelength"] + rcParams["legend.handletextpad"])
        spacing = size * rcParams["legend.columnspacing"]
        border = rcParams["legend.borderpad"] if rcParams["legend.frameon"] else 0
        room = page.room - 2 * size * border
        keys = [lettering.wrap(key, font, room - handle) for key in keys]
        widths = np.array([handle + lettering.length(key, font) + spacing for key in keys])
        self.legend = page.figure.legend(
            handles,
            list(map(lettering.typeset, keys)),
            loc="upper center",
            ncols=_fewest_columns(widths, room + spacing),
            borderpad=border,
            borderaxespad=0,
        )
        self.figure = page.figure

    def measure(self) -> float:
        return float(extent(self.legend).height)

    def put(self, top: float) -> None:
        self.legend.set_bbox_to_anchor((0.5, top / self.figure.get_figheight()))


def _fewest_columns(widths: np.ndarray, room: float) -> int:
    """The fewest columns that give the fewest rows."""
    for rows in range(1, len(widths)):
        columns = np.array_split(widths, ceil(len(widths) / rows))
        if sum(column.max() for column in columns) <= room:
            return len(columns)
    return 1


class Page(LayoutEngine):
    """Add its blocks from the top down, with all text as markup. Saving `figure` lays them out."""

    _adjust_compatible = False
    _colorbar_gridspec = False

    def __init__(self, width: float) -> None:
        super().__init__()
        self.width = width
        self.edge = _EDGE * em()
        self.room = width - 2 * self.edge
        self.figure = Figure(figsize=(width, 1), dpi=_DPI, layout=self)
        FigureCanvasAgg(self.figure)  # to measure text with
        self._blocks: list[_Block] = []
        self.last_touches: list[Callable[[], None]] = []  # called once all is drawn
        if title := lettering.title():
            font = {"size": rcParams["figure.titlesize"], "weight": rcParams["figure.titleweight"]}
            self.add_text(title, **font)

    def add_text(self, text: str, centred: bool = True, **font: Any) -> None:
        self._blocks.append(_Text(self, text, centred, **font))

    def add_legend(self, handles: Sequence[Artist], keys: Sequence[str]) -> None:
        self._blocks.append(_Legend(self, handles, keys))

    def add_grid(self, columns: int, aspect: float | None = None, widest: float = np.inf) -> Grid:
        grid = Grid(self.figure, columns, min(self.room, widest), aspect)
        self._blocks.append(grid)
        return grid

    def add_colour_bar(self, image: Any, label: str) -> Any:
        (axes,) = self.add_grid(1, widest=_BAR_LENGTH * em()).add(0, 0, [_BAR_HEIGHT * em()])
        return self.figure.colorbar(image, cax=axes, orientation="horizontal", label=label)

    def height_so_far(self) -> float:
        """Of its text and legends, before any grid is added."""
        return sum(block.measure() + _BETWEEN * em() for block in self._blocks)

    def execute(self, fig: Figure) -> None:
        blocks, self._blocks = self._blocks, []  # text must be wrapped and typeset only once
        if not blocks:
            return
        for touch in self.last_touches:
            touch()
        steps = [block.measure() + _BETWEEN * em() for block in blocks]
        top = sum(steps) - _BETWEEN * em() + self.edge
        fig.set_figheight(top + self.edge)
        for block, step in zip(blocks, steps, strict=True):
            block.put(top)
            top -= step
