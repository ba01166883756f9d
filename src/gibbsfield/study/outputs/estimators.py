"""All estimators side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import error_bars, layouts, marks
from gibbsfield.study.presentation.looks import (
    OFF_SCALE,
    POINT,
    Look,
    dagger,
    estimator_keys,
    estimator_looks,
    gamma_words,
    unjoined,
)
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.presentation.words import signed, word

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THEORY: Look = {"color": "black", "marker": "_", "markersize": 7, "linestyle": ""}
_FINITE: Look = {"markerfacecolor": "none", "markersize": 5.5, "linestyle": ""}
_HEADROOM = 1.3  # the top of the axis, over the largest limit
_OCCUPIED = 0.8  # the share of a θ's strip that its estimators spread over


def estimators(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """All estimators on the same fields. Filled points are simulated limits of |V|·Var, with 95%
    intervals, and black dashes the theory. Outlines are |V|·MSE on the largest window, which
    includes any bias. One that is off the scale is a cross on the top edge.
    """
    largest = study.sel(side=study["side"].max(), drop=True)
    largest["scaled_mse"] = largest["sites"] * largest["mse"]
    largest["scaled_mse_mcse"] = largest["sites"] * largest["mse_mcse"]
    frame = tidy(
        largest,
        theory="limit_variance",
        simulated="simulated",
        mcse="mcse",
        bias="bias",
        scaled_mse="scaled_mse",
        gain="gain",
    )
    return plot(study, frame.merge(tidy(study, *layouts.PLACE))), frame


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks = estimator_looks(study)
    panel = [frame.sweep, frame.statistic]
    values = np.fmax(frame.simulated, frame.theory)
    usual = frame.mcse.groupby(panel).transform(
        lambda errors: error_bars.longest_usual(errors, values[errors.index].max())
    )
    ends = frame.simulated + frame.mcse.where(frame.mcse <= usual, 0)
    highest = np.fmax(ends, frame.theory).groupby(panel).transform("max")
    frame = frame.assign(top=(_HEADROOM * highest).where(highest > 0, 1))
    keys = estimator_keys(unjoined(looks)) | {
        f"{word('simulated')}, 95%": POINT,
        word("theory"): _THEORY,
        layouts.at_side("scaled_mse", study["side"].max().item()): POINT | _FINITE,
    }
    if (frame.scaled_mse > frame.top).any():
        keys[f"{word('scaled_mse')} off the scale"] = OFF_SCALE
    sheet, panels = layouts.sweep_panels(study, frame, keys)
    sheet.label("", layouts.variance_label(study))
    for axes, rows in panels:
        rows = rows.sort_values("position", kind="stable")
        thetas = rows.drop_duplicates("theta")
        strips = np.arange(len(thetas))
        top = rows.top.iloc[0]
        for place, (label, own) in enumerate(marks.each(rows, "estimator")):
            look = looks[label]
            x = strips + _OCCUPIED * ((place + 0.5) / len(looks) - 0.5)
            marks.bars(axes, x, own.simulated, own.mcse, look, joined=False)
            axes.plot(x, own.theory.to_numpy(), **_THEORY, zorder=4)
            mse = own.scaled_mse.to_numpy()
            off_scale = mse > top
            axes.plot(x[~off_scale], mse[~off_scale], **look | _FINITE)
            if off_scale.any():
                axes.plot(x[off_scale], np.full(off_scale.sum(), top), **OFF_SCALE)
        axes.vlines(strips[1:] - 0.5, 0, top, color=style.PALE, linewidth=0.6)
        axes.set(xlim=(-0.5, len(strips) - 0.5), ylim=(0, top))
        _name_strips(axes, study, thetas)
    return sheet


def _name_strips(axes: Axes, study: xr.Dataset, thetas: pd.DataFrame) -> None:
    swept = style.markup(thetas.swept.iloc[0])
    places = [
        signed(f"{row.position:.4g}") + dagger(study, row.theta) for row in thetas.itertuples()
    ]
    if len(thetas) == 1:
        axes.set(xticks=[], xlabel=f"{swept} = {places[0]} ({gamma_words(thetas.gamma.iloc[0])})")
        return
    ticks = [f"{place}\n({gamma:.2f})" for place, gamma in zip(places, thetas.gamma, strict=True)]
    axes.set_xticks(range(len(ticks)), map(style.typeset, ticks))
    axes.set_xlabel(f"{swept} ({word('gamma')})")


OUTPUT = Output(estimators)
