"""The marks that most figures are made of, and their axes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gibbsfield import style
from gibbsfield.study.presentation import error_bars
from gibbsfield.study.presentation.looks import BAND, LIMIT, RULE, Look, Looks, coloured
from gibbsfield.study.presentation.words import word

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Z_95 = 1.96  # error bars are 95% intervals
_THIN = 0.7  # points; the width of bars, and of the lines that join them
_DODGE = 0.015  # of the axis, between series at one x: about half a marker
_MOST_DODGE = 0.08  # of the axis, over all series, so that each stays nearest its own tick
_TOLERATED = 0.01  # a rate this near its nominal value would trouble no user
_LEAST_SHORTFALL = 0.05  # of coverage, that its axis has room for
_LONE_RANGE = 2  # a logarithmic axis with one value reaches this factor either way


def each(frame: pd.DataFrame, by: str) -> Iterator[tuple[Any, pd.DataFrame]]:
    return iter(frame.groupby(by, sort=False))


def dodges(column: pd.Series, looks: Looks) -> dict[str, float]:
    """For each series a shift, as a share of the axis, so that none hides another.

    They stand in the order of `looks`, which is the legend's.
    """
    labels = [label for label in looks if label in set(column)]
    step = min(_DODGE, _MOST_DODGE / max(len(labels), 1))
    return {label: step * (place - (len(labels) - 1) / 2) for place, label in enumerate(labels)}


def bars(
    axes: Axes, x: ArrayLike, y: ArrayLike, error: ArrayLike, look: Look, joined: bool = True
) -> None:
    """Points with 95% Monte Carlo intervals. After a panel's last, call `error_bars.scale`."""
    x, y, error = (np.asarray(values, float) for values in (x, y, error))
    error_bars.draw(axes, x, y, Z_95 * error, color=look["color"], linewidth=_THIN)
    axes.plot(x, y, linestyle="-" if joined else "", linewidth=_THIN, zorder=3, **look)


def lines(axes: Axes, x: ArrayLike, rows: np.ndarray, look: Look) -> None:
    """A line for each row. One path with gaps holds them all, which draws quickly."""
    with_gaps = np.pad(rows, [(0, 0), (0, 1)], constant_values=np.nan)
    axes.plot(np.tile(np.append(x, np.nan), len(rows)), with_gaps.ravel(), **look)


def dodged(frame: pd.DataFrame, x: str, by: str, looks: Looks) -> pd.Series:
    """The places of the rows on a logarithmic axis of `x`, a little apart for each `by`."""
    axis_ratio = max(frame[x].max() / frame[x].min(), _LONE_RANGE**2)
    return frame[x] * axis_ratio ** frame[by].map(dodges(frame[by], looks)).astype(float)


def series(axes: Axes, frame: pd.DataFrame, y: str, by: str, looks: Looks, x: str = "side") -> None:
    """The measure `y` against a logarithmic `x`, with a line for each value of `by`."""
    frame = frame.assign(place=dodged(frame, x, by, looks)).sort_values(x, kind="stable")
    for key, rows in each(frame, by):
        bars(axes, rows.place, rows[y], rows[f"{y}_mcse"], looks[key])
    error_bars.scale(axes)
    log_x(axes, frame[x])


def limits(axes: Axes, frame: pd.DataFrame, y: str, by: str, looks: Looks, x: str = "side") -> None:
    """The theory's values `y`, dotted in the colour of the series that tends to them."""
    for key, rows in each(frame.dropna(subset=y).sort_values(x, kind="stable"), by):
        if rows[y].nunique() == 1:
            axes.axhline(rows[y].iloc[0], **coloured(LIMIT, looks[key]))
        else:
            axes.plot(rows[x], rows[y], **coloured(LIMIT, looks[key]))


def power_guide(axes: Axes, x: pd.Series, y: pd.Series, power: float) -> None:
    """A line of a given slope on logarithmic axes, from the middle of the first points."""
    ends = np.array([x.min(), x.max()], float)
    axes.plot(ends, y[x == x.min()].median() * (ends / ends[0]) ** power, **RULE)


def band(axes: Axes, middle: float, reach: float, look: Look = BAND) -> None:
    """Level, and seen through, so that it shows on any style's background."""
    axes.axhspan(
        middle - reach, middle + reach, color=look["color"], alpha=BAND["alpha"], linewidth=0
    )


def nominal_key(rate: float) -> Looks:
    return {f"nominal {100 * rate:g}% ± {_TOLERATED:.0%}": BAND}


def nominal(axes: Axes, rate: float) -> None:
    """The rate that an interval or a test should have."""
    band(axes, rate, _TOLERATED)
    axes.axhline(rate, **RULE)


def coverage_y(axes: Axes, level: float) -> None:
    """An axis that ends just above 1, and is never so short that noise looks like a finding."""
    lowest = min(axes.dataLim.ymin, level - _LEAST_SHORTFALL)
    margin = 0.05 * (1 - lowest)  # matplotlib's own
    axes.set_ylim(lowest - margin, 1 + margin)


def remark(axes: Axes, text: str) -> None:
    """Say why a panel is empty."""
    axes.text(
        0.5, 0.75, style.typeset(text), ha="center", color=style.GREY, transform=axes.transAxes
    )


def log_y(axes: Axes) -> None:
    """A logarithmic axis with plain numbers, for what has been drawn so far."""
    from matplotlib import ticker  # not at the top: the Snakefile loads this module

    low = axes.dataLim.minposy
    high = axes.dataLim.ymax
    if not 0 < low < high < np.inf:
        return
    axes.set_yscale("log", nonpositive="mask")
    error_bars.keep_above_zero(axes)
    # Each choice gives between two and about six ticks.
    if high < 4 * low:
        axes.yaxis.set_major_locator(ticker.MaxNLocator(**style.ROUND_TICKS))
    elif high < 100 * low:
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_yticks([], minor=True)


def log_x(axes: Axes, values: ArrayLike) -> None:
    """A logarithmic axis, with a tick at each of `values`."""
    values = np.unique(values)
    axes.set_xscale("log")
    if len(values) == 1:
        axes.set_xlim(values[0] / _LONE_RANGE, values[0] * _LONE_RANGE)
    else:  # set, and not found from the marks, since a panel may have none
        margin = (values[-1] / values[0]) ** _MOST_DODGE
        axes.set_xlim(values[0] / margin, values[-1] * margin)
    axes.set_xticks(values, [f"{value:.10g}" for value in values])
    axes.set_xticks([], minor=True)


def reciprocal_x(axes: Axes, sides: ArrayLike) -> dict[float, float]:
    """An axis spaced as 1/side, so that the limit has a place on it. Returns each side's place."""
    sides = np.unique(sides)
    places = dict(zip(sides, -sides[0] / sides, strict=True))
    labels = [style.typeset("∞") if np.isinf(side) else f"{side:g}" for side in sides]
    axes.set_xticks(list(places.values()), labels)
    axes.set_xlabel(f"{word('side')}, spaced as 1/{word('side')}")
    return places
