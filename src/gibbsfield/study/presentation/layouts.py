"""Arrangements that several kinds of figure share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    HOLLOW,
    POINT,
    Look,
    Looks,
    estimator_looks,
    theta_looks,
    theta_title,
    unjoined,
)
from gibbsfield.study.presentation.sheet import Sheet, facets, groups
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.summary.settings import beyond_dobrushin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLACE = ("sweep", "swept", "position")  # where a θ lies in the design
_TIED = 0.005  # curves within this share of each other are less than a line's width apart
_FLAT = 0.1  # a curve that changes by less, in standard errors, is level to the eye
_MOST_ROWS = 6  # of panels on a page


def variance_label(study: xr.Dataset) -> str:
    sides = study["side"].values
    return "limit of |V|·Var" if len(sides) > 1 else f"|V|·Var at side {sides[0]}"


def with_curves(points: pd.DataFrame, study: xr.Dataset, theory: xr.DataArray) -> pd.DataFrame:
    """Add rows with no θ, which trace the theory between the simulated points."""
    curves = tidy(
        study.assign(line=theory),
        gamma="curve_gamma",
        sweep="curve_sweep",
        position="curve_position",
        theory="line",
    )
    return pd.concat([points, curves], ignore_index=True)


def sweep_panels(
    study: xr.Dataset, frame: pd.DataFrame, keys: Looks
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each statistic and sweep. Whichever there are more of runs along the rows."""
    by = ["statistic", "sweep"] if frame.sweep.nunique() > 2 else ["sweep", "statistic"]
    return facets(study, frame, by if frame.sweep.nunique() > 1 else ["statistic"], keys)


def points_over_curves(
    study: xr.Dataset, frame: pd.DataFrame, x: str, y: str, error: str, dodge: bool = False
) -> tuple[Sheet, list[tuple[Axes, pd.DataFrame]]]:
    """Simulated points over the theory's curves, from a frame made by `with_curves`.

    `dodge` sets the estimators' points apart, but not those on a sloping curve, which would seem
    to miss it.
    """
    looks = estimator_looks(study)
    keys: Looks = {}
    for label, rows in marks.each(frame, "estimator"):
        has_theory = rows.theory.notna().any()
        keys |= {label: looks[label]} if has_theory else unjoined({label: looks[label]})
    keys |= {"theory": {"color": style.GREY}, "simulated, 95%": POINT}
    simulated_sweeps = frame.sweep[frame.theta.notna()]
    sheet, panels = sweep_panels(study, frame[frame.sweep.isin(simulated_sweeps)], keys)
    for axes, rows in panels:
        shifts = marks.dodges(rows.estimator)
        earlier: list[np.ndarray] = []
        for label, own in marks.each(rows, "estimator"):
            curve = own[own.theta.isna()]
            # Where estimators tie, the later one is dashed and smaller, so that both show.
            tied = any(np.allclose(curve.theory, other, rtol=_TIED) for other in earlier)
            earlier.append(curve.theory.to_numpy())
            _curve(axes, curve[x], curve.theory, looks[label], dashed=tied)
            look = looks[label] | {"markersize": 2.2 if tied else 3.2}
            points = own[own.theta.notna()]
            sloping = np.ptp(curve.theory) >= _FLAT * points[error].min()
            shift = shifts[label] * np.ptp(curve[x]) if dodge and not sloping else 0
            beyond = points.theta.isin(beyond_dobrushin(study))
            for chosen, mark in (points[~beyond], look), (points[beyond], look | HOLLOW):
                marks.bars(axes, chosen[x] + shift, chosen[y], chosen[error], mark, joined=False)
    return sheet, panels


def _curve(axes: Axes, x: pd.Series, y: pd.Series, look: Look, dashed: bool) -> None:
    line: Look = {"color": look["color"], "linestyle": (0, (3, 3)) if dashed else "-"}
    if len(x) == 1:  # a sweep of one θ has a dash for its curve
        line |= {"marker": "_", "markersize": 14, "markeredgewidth": 1}
    axes.plot(x.to_numpy(), y.to_numpy(), **line)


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
