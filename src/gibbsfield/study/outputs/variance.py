"""The headline figure: simulated limits of the variance over the theory's curves."""

import pandas as pd
import xarray as xr

from gibbsfield.study.presentation import layouts
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy


def variance(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """The limit of |V|·Var along each sweep of θ. Curves are the theory. Points are extrapolated
    from simulated windows, with 95% Monte Carlo intervals.
    """
    points = tidy(study, *layouts.PLACE, "in_span", "simulated", "mcse", theory="limit_variance")
    frame = layouts.with_curves(points, study, study["curve_limit_variance"])
    return plot(study, frame), frame


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    in_span = frame.statistic.isin(study["statistic"].values[study["in_span"].values])
    titled = frame.assign(
        statistic=frame.statistic.mask(in_span, frame.statistic + " (in the span)")
    )
    sheet, panels = layouts.points_over_curves(study, titled, "position", "simulated", "mcse")
    sheet.label("", layouts.variance_label(study))
    for axes, rows in panels:
        axes.set_xlabel(rows.swept.iloc[0])
        axes.update_datalim([(rows.position.iloc[0], 0)])  # so that heights can be compared
    return sheet


OUTPUT = Output(variance, extra_theory="curves", has_table=False)
