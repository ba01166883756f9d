"""All estimators side by side."""

from math import ceil

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import layouts, marks
from gibbsfield.study.presentation.looks import (
    POINT,
    Look,
    dagger,
    estimator_looks,
    unjoined,
)
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy

_THEORY: Look = {"color": "black", "marker": "_", "markersize": 7, "linestyle": ""}
_FINITE: Look = {"markerfacecolor": "none", "markersize": 5.5, "linestyle": ""}
_HEADROOM = 1.3  # the top of the axis, over the largest limit
_OCCUPIED = 0.8  # the share of a θ's strip that its estimators spread over
_MOST_TICKS = 5


def estimators(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """All estimators on the same fields. Filled points are simulated limits of |V|·Var, with 95%
    intervals, and black dashes the theory. Outlines are |V|·MSE on the largest window, which
    includes any bias. One that is off the scale is written in.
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
    keys = unjoined(looks) | {"theory": _THEORY, "|V|·MSE, largest side": POINT | _FINITE}
    sheet, panels = layouts.sweep_panels(study, frame, keys)
    sheet.label("", layouts.variance_label(study))
    for axes, rows in panels:
        rows = rows.sort_values("position", kind="stable")
        thetas = rows.drop_duplicates("theta")
        strips = np.arange(len(thetas))
        top = _HEADROOM * np.nan_to_num(rows.simulated + rows.mcse).max() or 1
        for place, (label, own) in enumerate(marks.each(rows, "estimator")):
            look = looks[label]
            x = strips + _OCCUPIED * ((place + 0.5) / len(looks) - 0.5)
            marks.bars(axes, x, own.simulated, own.mcse, look, joined=False)
            axes.plot(x, own.theory.to_numpy(), **_THEORY, zorder=4)
            mse = own.scaled_mse.to_numpy()
            off_scale = mse > top
            axes.plot(x[~off_scale], mse[~off_scale], **look | _FINITE)
            for at, value in zip(x[off_scale], mse[off_scale], strict=True):
                axes.text(at, top, f"↑\n{value:.2g}", color=look["color"], ha="center", va="top")
        axes.vlines(strips[1:] - 0.5, 0, top, color=style.PALE, linewidth=0.6)
        step = ceil(len(strips) / _MOST_TICKS)
        labels = [
            f"{row.position:.3g}{dagger(study, row.theta)}\n{row.gamma:.2f}"
            for row in thetas[::step].itertuples()
        ]
        axes.set_xticks(strips[::step], labels)
        axes.set(
            xlabel=f"{rows.swept.iloc[0]} (above) and γ",
            xlim=(-0.5, len(strips) - 0.5),
            ylim=(0, top),
        )
    return sheet


OUTPUT = Output(estimators)
