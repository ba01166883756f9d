"""Arrangements that several kinds of figure share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import error_bars, marks
from gibbsfield.study.presentation.looks import (
    BAND,
    HOLLOW,
    POINT,
    Look,
    Looks,
    coloured,
    estimator_keys,
    estimator_looks,
    theta_looks,
    theta_title,
    thetas_in_order,
    unjoined,
)
from gibbsfield.study.presentation.sheet import Sheet, facets, groups
from gibbsfield.study.presentation.words import signed, word
from gibbsfield.study.summary.settings import beyond_dobrushin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLACE = ("sweep", "swept", "position")  # where a θ lies in the design
_TIED = 0.005  # curves within this share of each other are less than a line's width apart
_FLAT = 0.1  # a curve that changes by less, in standard errors, is level to the eye
_BAND_OPACITY = 0.2
# The theory at one θ, where too few are known for a curve.
_DASH: Look = {"marker": "_", "markersize": 10, "markeredgewidth": 1, "linestyle": ""}
_LONE_WIDTH = 16  # stands for the length of a sweep of one θ, on an axis that is 2 long
_OF_A_GAP = 0.45  # between two θ, that the estimators at one of them may spread over
_MOST_ROWS = 6  # of panels on a page


def variance_label(study: xr.Dataset) -> str:
    sides = study["side"].values
    return word("limit_variance") if len(sides) > 1 else at_side("scaled_variance", sides[0])


def at_side(key: str, side: int) -> str:
    return f"{word(key)} at {word('side')} = {side}"


def sweep_panels(
    study: xr.Dataset, frame: pd.DataFrame, keys: Looks, **options: Any
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each statistic and sweep. Whichever there are more of runs along the rows."""
    by = ["statistic", "sweep"] if frame.sweep.nunique() > 2 else ["sweep", "statistic"]
    return facets(study, frame, by if frame.sweep.nunique() > 1 else ["statistic"], keys, **options)


def points_over_curves(
    study: xr.Dataset,
    frame: pd.DataFrame,
    x: str,
    y: str,
    error: str,
    keys: Looks | None = None,
    **options: Any,
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """Simulated points over the theory's curves, from a frame made by `curves.with_curves`.

    The estimators' points are set apart, but not those on a sloping curve, which would seem to
    miss it. `keys` are further ones for the legend, and `options` go to the `Sheet`.
    """
    looks = estimator_looks(study)
    curves = frame[frame.theta.isna() & frame.theory.notna()]
    curved = set(curves.estimator)
    own_keys = estimator_keys(looks | unjoined({k: v for k, v in looks.items() if k not in curved}))
    own_keys |= _theory_keys(frame, curves) | {f"{word('simulated')}, 95%": POINT}
    simulated_sweeps = frame.sweep[frame.theta.notna()]
    frame = frame[frame.sweep.isin(simulated_sweeps)]
    height = frame.groupby(["sweep", "statistic"]).theory.transform(lambda own: own.abs().max())
    frame = frame.assign(doubtful=frame.curve_error > _TIED * height)
    for label in frame.estimator[frame.doubtful].unique():
        band = coloured(BAND, looks[label]) | {"alpha": _BAND_OPACITY}
        own_keys[f"{style.markup(label)}: error of the curve"] = band
    sheet, panels = sweep_panels(study, frame, own_keys | (keys or {}), **options)
    for axes, rows in panels:
        shifts = dodges_along(axes, rows[rows.theta.notna()], x, looks)
        earlier: list[np.ndarray] = []
        for label, own in marks.each(rows, "estimator"):
            points = own[own.theta.notna()]
            curve = own[own.theta.isna()]
            # Where estimators tie, the later one is dashed and smaller, so that both show.
            tied = any(np.allclose(points.theory, other, rtol=_TIED) for other in earlier)
            earlier.append(points.theory.to_numpy())
            sloping = np.ptp(points.theory) >= _FLAT * points[error].min()
            shift = 0 if sloping else shifts[label]
            if curve.theory.notna().any():
                _curve(axes, curve, x, looks[label], dashed=tied)
            else:
                axes.plot(points[x] + shift, points.theory, **coloured(_DASH, looks[label]))
            look = looks[label] | {"markersize": 2.2 if tied else 3.2}
            beyond = points.theta.isin(beyond_dobrushin(study))
            for chosen, mark in (points[~beyond], look), (points[beyond], look | HOLLOW):
                marks.bars(axes, chosen[x] + shift, chosen[y], chosen[error], mark, joined=False)
        error_bars.scale(axes)
    return sheet, panels


def dodges_along(axes: Axes, points: pd.DataFrame, x: str, looks: Looks) -> dict[str, float]:
    """How far each estimator's points are moved along a sweep, in the units of `x`.

    One θ gets one tick, and room beside it.
    """
    places = np.unique(points[x])
    shares = marks.dodges(points.estimator, looks)
    if len(places) == 1:
        axes.set_xlim(places[0] - 1, places[0] + 1)
        axes.set_xticks(places, [style.typeset(signed(f"{places[0]:g}"))])
        length = _LONE_WIDTH
    else:
        spread = np.ptp(list(shares.values())) or 1
        length = min(np.ptp(places), _OF_A_GAP * np.median(np.diff(places)) / spread)
    return {label: share * length for label, share in shares.items()}


def _theory_keys(frame: pd.DataFrame, curves: pd.DataFrame) -> Looks:
    """A line, a dash, or both where only some cases have a curve."""
    case = ["sweep", "statistic", "estimator"]
    with_theory = len(frame.dropna(subset="theory").drop_duplicates(case))
    with_curve = len(curves.drop_duplicates(case))
    keys: Looks = {word("theory"): {"color": style.GREY}} if with_curve else {}
    if with_theory > with_curve:
        key = f"{word('theory')} at one {word('theta')}" if with_curve else word("theory")
        keys[key] = _DASH | {"color": style.GREY}
    return keys


def _curve(axes: Axes, curve: pd.DataFrame, x: str, look: Look, dashed: bool) -> None:
    places, theory, error = (curve[name].to_numpy() for name in (x, "theory", "curve_error"))
    axes.plot(places, theory, color=look["color"], linestyle=(0, (3, 3)) if dashed else "-")
    if curve.doubtful.any():
        band: Look = {"facecolor": look["color"], "alpha": _BAND_OPACITY, "linewidth": 0}
        axes.fill_between(places, theory - error, theory + error, **band)


class Row(NamedTuple):
    """A row of panels, its part of the frame, and the column whose values are its lines."""

    panels: list[Axes]
    frame: pd.DataFrame
    by: str
    looks: Looks


def estimators_by_side(
    study: xr.Dataset, frame: pd.DataFrame, labels: Sequence[str], keys: Looks
) -> tuple[Sheet, Iterator[Row]]:
    """A column of panels for each y label, and a row for each statistic and θ.

    The lines are then the estimators. With too many θ for that, the rows are the estimators and
    the lines are the θ.
    """
    thetas = frame.theta.nunique()
    if thetas * frame.statistic.nunique() <= _MOST_ROWS or thetas <= frame.estimator.nunique():
        by = "estimator"
        looks = estimator_looks(study)
        own_keys = estimator_keys(looks)
        rank = pd.Index(thetas_in_order(study)).get_indexer(frame.theta)
        parts = groups(frame.iloc[rank.argsort(kind="stable")], ["statistic", "theta"])
        cases = [theta_title(study, rows.theta.iloc[0]) for rows in parts]
    else:
        by = "theta"
        looks, own_keys = theta_looks(study)
        parts = groups(frame, ["statistic", "estimator"])
        cases = [style.markup(rows.estimator.iloc[0]) for rows in parts]
    statistics = [style.markup(rows.statistic.iloc[0]) for rows in parts]
    titles = list(map("\n".join, zip(statistics, cases, strict=True)))
    note = ""
    if thetas == 1:
        titles, note = statistics, cases[0]
    repeated = [title for title in titles for _ in labels]
    sheet = Sheet(study, repeated, own_keys | keys, columns=len(labels), aspect=0.55, note=note)
    for panels in sheet.rows():
        for axes, label in zip(panels, labels, strict=True):
            axes.set(xlabel=word("side"), ylabel=label)
    pairs = zip(sheet.rows(), parts, strict=True)
    return sheet, (Row(panels, rows, by, looks) for panels, rows in pairs)
