"""Error bars, and axes that one huge bar cannot spoil: it runs off the panel, to an arrowhead."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_LABEL = "_error bars"  # by which they are found among a panel's lines
_JUMP = 5  # a bar so many times longer than all else would squeeze that into a tenth of the panel
_OVERRUN = 0.1  # of the axis; a bar that is cut by less, as at zero, gets no arrowhead
_FAR_BELOW = 1e-30  # stands for zero on a logarithmic axis


def draw(axes: Axes, x: np.ndarray, y: np.ndarray, reach: np.ndarray, **look: object) -> None:
    """They count for the axis only after `scale`. One path holds them all, which draws quickly."""
    from matplotlib.lines import Line2D  # not at the top: the Snakefile loads this module

    ends = np.stack([y - reach, y + reach, np.full_like(y, np.nan)], axis=1)
    line = Line2D(x.repeat(3), ends.ravel(), label=_LABEL)
    line.set(**look)
    axes.add_artist(line)


def _paths(axes: Axes) -> list[Line2D]:
    return [line for line in axes.lines if line.get_label() == _LABEL]


def _ends(line: Line2D) -> np.ndarray:
    """`[bar, lower or upper end, x or y]`."""
    return np.reshape(line.get_xydata(), (-1, 3, 2))[:, :2]


def longest_usual(reaches: ArrayLike, spread: float) -> float:
    """The longest of some half-lengths that dwarfs neither the shorter ones nor `spread`."""
    reaches = np.asarray(reaches, float)
    ordered = np.sort(reaches[np.isfinite(reaches) & (reaches > 0)])
    jumps = ordered[1:] > _JUMP * np.fmax(ordered[:-1], spread)
    return float(ordered[jumps.argmax()] if jumps.any() else ordered.max(initial=0))


def scale(axes: Axes) -> None:
    """Make room for a panel's bars, but for any that dwarf all the rest of it."""
    ends = np.concatenate([np.empty((0, 2, 2)), *map(_ends, _paths(axes))])
    reaches = (ends[:, 1, 1] - ends[:, 0, 1]) / 2
    usual = reaches <= longest_usual(reaches, axes.dataLim.height)
    axes.update_datalim(ends[usual].reshape(-1, 2))


def keep_above_zero(axes: Axes) -> None:
    """A logarithmic axis would leave out the whole of a bar that reaches zero."""
    for line in _paths(axes):
        line.set_ydata(np.maximum(line.get_ydata(), _FAR_BELOW))


def add_arrowheads(axes: Axes) -> None:
    """Call it once the axis is settled."""
    from matplotlib.lines import Line2D
    from matplotlib.markers import CARETDOWN, CARETUP

    for line in _paths(axes):
        axes.get_ylim()  # brings the transform up to date
        ends = _ends(line)
        to_panel = axes.transData - axes.transAxes
        lower, upper = (to_panel.transform(ends[:, end])[:, 1] for end in (0, 1))
        cut = {
            (0, CARETDOWN): (lower < -_OVERRUN) & (upper > 0),
            (1, CARETUP): (upper > 1 + _OVERRUN) & (lower < 1),
        }
        for (edge, marker), chosen in cut.items():
            if chosen.any():
                heads = Line2D(ends[chosen, 0, 0], np.full(chosen.sum(), edge))
                heads.set(color=line.get_color(), linestyle="", markersize=4, markeredgewidth=0)
                heads.set(marker=marker, transform=axes.get_xaxis_transform())
                axes.add_artist(heads)
