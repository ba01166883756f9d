"""The headline figure: simulated limits of the variance over the theory's curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import error_bars, layouts, marks
from gibbsfield.study.presentation.curves import with_curves
from gibbsfield.study.presentation.looks import (
    BAND,
    HOLLOW,
    OFF_SCALE,
    RULE,
    estimator_looks,
)
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy, with_nonzero_limit
from gibbsfield.study.presentation.words import word
from gibbsfield.study.summary.settings import beyond_dobrushin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLOSE = 0.002  # the band about a ratio of 1
_FARTHEST = 3  # times a strip's median; a bar that ends farther, as by a zero bound, sets no scale
_BROAD = 0.02  # a strip may always reach some times this far, for the sake of a bar
_ROOM = 1.15  # a strip's reach, over that of its farthest bar


def variance(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """The limit of |V|·Var along each sweep of θ, and below it the ratio of simulation to theory.
    Curves and dashes are the theory. Points are extrapolated from simulated windows, with 95%
    Monte Carlo intervals; those of the ratio include the theory's error. A zero bound has no ratio.
    """
    error = np.hypot(study["mcse"], study["limit_variance_error"])
    study = study.assign(ratio_mcse=error / with_nonzero_limit(study)["nonzero_limit"])
    names = (*layouts.PLACE, "in_span", "simulated", "mcse")
    theory = {"theory": "limit_variance", "theory_error": "limit_variance_error"}
    points = tidy(study, *names, "ratio", **theory)
    frame = with_curves(points, study, study["curve_limit_variance"])
    frame["theory"] = frame.theory.clip(lower=0)  # a spline can dip below a zero bound
    return plot(study, frame), frame


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    in_span = frame.statistic.isin(study["statistic"].values[study["in_span"].values])
    names = frame.statistic.map(style.markup)
    frame = frame.assign(
        statistic_title=names.mask(in_span, names + f" ({word('in_span')})"),
        reach=_reach(frame),
    )
    frame = frame.assign(off_scale=abs(frame.ratio - 1) > frame.reach)
    keys = {f"1 ± {_CLOSE:.1%}": BAND}
    if frame.off_scale.any():
        keys["ratio off the scale"] = OFF_SCALE
    sheet, panels = layouts.points_over_curves(
        study,
        frame,
        "position",
        "simulated",
        "mcse",
        keys=keys,
        strips=True,
        aspect=0.62,
    )
    sheet.label("", layouts.variance_label(study), word("ratio"))
    for (axes, rows), strip in zip(panels, sheet.strips, strict=True):
        axes.update_datalim([(rows.position.iloc[0], 0)])  # so that heights can be compared
        _ratios(strip, study, rows[rows.theta.notna()])
    return sheet


def _reach(frame: pd.DataFrame) -> pd.Series:
    """For each row, how far from 1 its strip extends."""
    panel = [frame.sweep, frame.statistic]
    bars = marks.Z_95 * frame.ratio_mcse
    longest = bars.groupby(panel).transform(error_bars.longest_usual, _BROAD)
    ends = (abs(frame.ratio - 1) + bars).where(bars <= longest)
    usual = ends <= _FARTHEST * ends.groupby(panel).transform("median")
    return _ROOM * np.fmax(ends.where(usual).groupby(panel).transform("max"), _CLOSE)


def _ratios(strip: Axes, study: xr.Dataset, points: pd.DataFrame) -> None:
    looks = estimator_looks(study)
    reach = points.reach.iloc[0]
    marks.band(strip, 1, _CLOSE)
    strip.axhline(1, **RULE)
    shifts = layouts.dodges_along(strip, points, "position", looks)
    places = points.position + points.estimator.map(shifts)
    points = points.assign(place=places, beyond=points.theta.isin(beyond_dobrushin(study)))
    for (label, beyond), own in points.groupby(["estimator", "beyond"], sort=False):
        look = looks[label] | {"markersize": 2.2} | (HOLLOW if beyond else {})
        marks.bars(strip, own.place, own.ratio, own.ratio_mcse, look, joined=False)
    if len(off := points[points.off_scale]):
        strip.plot(off.place, off.ratio.clip(1 - reach, 1 + reach), **OFF_SCALE)
    if points.ratio.isna().all():
        marks.remark(strip, "no ratio")
    strip.set(xlabel=style.markup(points.swept.iloc[0]), ylim=(1 - reach, 1 + reach))
    strip.locator_params("y", **style.ROUND_TICKS)


OUTPUT = Output(variance, extra_theory="curves", has_table=False)
