"""Arrangements that several kinds of figure share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    BAND,
    HOLLOW,
    POINT,
    Look,
    Looks,
    coloured,
    estimator_looks,
    theta_looks,
    theta_title,
    unjoined,
)
from gibbsfield.study.presentation.sheet import Sheet, facets, groups
from gibbsfield.study.summary.settings import beyond_dobrushin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLACE = ("sweep", "swept", "position")  # where a θ lies in the design
_TIED = 0.005  # curves within this share of each other are less than a line's width apart
_FLAT = 0.1  # a curve that changes by less, in standard errors, is level to the eye
_BAND_OPACITY = 0.2
# The theory at one θ, where too few are known for a curve.
_DASH: Look = {"marker": "_", "markersize": 14, "markeredgewidth": 1, "linestyle": ""}
_MOST_ROWS = 6  # of panels on a page


def variance_label(study: xr.Dataset) -> str:
    sides = study["side"].values
    return "limit of |V|·Var" if len(sides) > 1 else f"|V|·Var at side {sides[0]}"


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
    dodge: bool = False,
    lone_width: float = 0,
    keys: Looks | None = None,
    **options: Any,
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """Simulated points over the theory's curves, from a frame made by `curves.with_curves`.

    `dodge` sets the estimators' points apart, but not those on a sloping curve, which would seem
    to miss it. `lone_width` then stands for the length of a sweep of one θ. `keys` are further
    ones for the legend, and `options` go to the `Sheet`.
    """
    looks = estimator_looks(study)
    own_keys: Looks = {}
    for label, rows in marks.each(frame, "estimator"):
        has_theory = rows.theory.notna().any()
        own_keys |= {label: looks[label]} if has_theory else unjoined({label: looks[label]})
    own_keys |= {"theory": {"color": style.GREY}, "simulated, 95%": POINT}
    simulated_sweeps = frame.sweep[frame.theta.notna()]
    frame = frame[frame.sweep.isin(simulated_sweeps)]
    height = frame.groupby(["sweep", "statistic"]).theory.transform(lambda own: own.abs().max())
    frame = frame.assign(doubtful=frame.curve_error > _TIED * height)
    for label in frame.estimator[frame.doubtful].unique():
        band = coloured(BAND, looks[label]) | {"alpha": _BAND_OPACITY}
        own_keys[f"{label}: error of the curve"] = band
    sheet, panels = sweep_panels(study, frame, own_keys | (keys or {}), **options)
    for axes, rows in panels:
        shifts = marks.dodges(rows.estimator)
        earlier: list[np.ndarray] = []
        for label, own in marks.each(rows, "estimator"):
            points = own[own.theta.notna()]
            curve = own[own.theta.isna()]
            # Where estimators tie, the later one is dashed and smaller, so that both show.
            tied = any(np.allclose(points.theory, other, rtol=_TIED) for other in earlier)
            earlier.append(points.theory.to_numpy())
            sloping = np.ptp(points.theory) >= _FLAT * points[error].min()
            width = np.ptp(points[x]) or lone_width
            shift = shifts[label] * width if dodge and not sloping else 0
            if curve.theory.notna().any():
                _curve(axes, curve, x, looks[label], dashed=tied)
            else:
                axes.plot(points[x] + shift, points.theory, **coloured(_DASH, looks[label]))
            look = looks[label] | {"markersize": 2.2 if tied else 3.2}
            beyond = points.theta.isin(beyond_dobrushin(study))
            for chosen, mark in (points[~beyond], look), (points[beyond], look | HOLLOW):
                marks.bars(axes, chosen[x] + shift, chosen[y], chosen[error], mark, joined=False)
    return sheet, panels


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
        looks = own_keys = estimator_looks(study)
        parts = groups(frame.sort_values("gamma", kind="stable"), ["statistic", "theta"])
        cases = [theta_title(study, rows.theta.iloc[0]) for rows in parts]
    else:
        by = "theta"
        looks, own_keys = theta_looks(study)
        parts = groups(frame, ["statistic", "estimator"])
        cases = [rows.estimator.iloc[0] for rows in parts]
    titles = [f"{rows.statistic.iloc[0]}\n{case}" for rows, case in zip(parts, cases, strict=True)]
    repeated = [title for title in titles for _ in labels]
    sheet = Sheet(study, repeated, own_keys | keys, columns=len(labels), aspect=0.55)
    for panels in sheet.rows():
        for axes, label in zip(panels, labels, strict=True):
            axes.set(xlabel="side", ylabel=label)
    pairs = zip(sheet.rows(), parts, strict=True)
    return sheet, (Row(panels, rows, by, looks) for panels, rows in pairs)
