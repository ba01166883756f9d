"""The bias that an infinite window does not remove."""

import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import layouts
from gibbsfield.study.presentation.curves import with_curves
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy, with_z
from gibbsfield.study.presentation.words import word


def bias(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """The bias that remains on an infinite window, along each sweep. Curves are the theory.
    Points are simulated on the largest window, with 95% intervals, and so include its own bias of
    order 1/|V|.
    """
    side = study["side"].max().item()
    largest = study.sel(side=[side]).assign(limit_bias=study["limit_mean"] - study["mean"])
    points = tidy(
        largest, *layouts.PLACE, "bias", theory="limit_bias", theory_error="limit_mean_error"
    )
    frame = with_curves(points, study, study["curve_limit_mean"] - study["curve_mean"])
    # Where γ rises and falls along a sweep, two θ would share a place on an axis of γ.
    along = points.drop_duplicates("theta").sort_values("position").groupby("sweep").gamma
    is_monotone = along.is_monotonic_increasing | along.is_monotonic_decreasing
    x = "gamma" if is_monotone.all() and along.nunique().min() > 1 else "position"
    sheet, panels = layouts.points_over_curves(study, frame, x, "bias", "bias_mcse")
    gamma = word("gamma")
    if "Dobrushin" not in gamma:
        gamma = f"Dobrushin coefficient {gamma}"
    sheet.label(gamma, layouts.at_side("bias", side))
    if x == "position":
        for axes, rows in panels:
            axes.set_xlabel(style.markup(rows.swept.iloc[0]))
    table = with_z(points.drop(columns=list(layouts.PLACE)), "bias", "bias_mcse")
    return sheet, frame, table


OUTPUT = Output(bias, extra_theory="curves")
