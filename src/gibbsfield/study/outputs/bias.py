"""The bias that an infinite window does not remove."""

import pandas as pd
import xarray as xr

from gibbsfield.study.presentation import layouts
from gibbsfield.study.presentation.curves import with_curves
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy, with_z


def bias(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """The bias that remains on an infinite window, against γ. Curves are the theory. Points are
    simulated on the largest window, with 95% intervals, and so include its own bias of order 1/|V|.
    """
    side = study["side"].max().item()
    largest = study.sel(side=[side]).assign(limit_bias=study["limit_mean"] - study["mean"])
    points = tidy(
        largest, *layouts.PLACE, "bias", theory="limit_bias", theory_error="limit_mean_error"
    )
    frame = with_curves(points, study, study["curve_limit_mean"] - study["curve_mean"])
    sheet, _ = layouts.points_over_curves(study, frame, "gamma", "bias", "bias_mcse", dodge=True)
    sheet.label("Dobrushin coefficient γ", f"bias at side {side}")
    table = with_z(points.drop(columns=list(layouts.PLACE)), "bias", "bias_mcse")
    return sheet, frame, table


OUTPUT = Output(bias, extra_theory="curves")
