"""Whether an estimator beats the empirical one on a window of a given size."""

import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.estimators.registry import BASELINE
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.break_even import break_even_side
from gibbsfield.study.presentation.looks import RULE, theta_looks
from gibbsfield.study.presentation.output import Output, estimator
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import by_group, mse_ratios
from gibbsfield.study.presentation.words import word

_LEAST_RANGE = (0.9, 1.1)  # of the axis, so that noise about a tie does not look like a finding


def mse_ratio(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """Each estimator's mean squared error over the empirical estimator's, on the same fields.
    Below 1 it wins. The table says whether it wins `always`, `never`, or `above` or `below` a
    break-even side, among the sides simulated; `lower` and `upper` are a 95% interval for that
    side.
    """
    frame = mse_ratios(study.assign(diameter=study["statistic_span"].max("axis")), "diameter")
    cases = ["theta", "gamma", "statistic", "diameter", "estimator"]
    return plot(study, frame), frame, by_group(frame, cases, break_even_side)


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks, keys = theta_looks(study)
    diameters = f", {word('diameter')} " + frame.diameter.astype(str)
    frame = frame.assign(statistic_title=frame.statistic.map(style.markup).astype(str) + diameters)
    keys = keys | {word("break_even"): RULE}
    sheet, panels = facets(study, frame, ["estimator", "statistic"], keys)
    sheet.label(word("side"), word("mse_ratio"))
    for axes, rows in panels:
        marks.series(axes, rows, "ratio", "theta", looks)
        axes.axhline(1, **RULE)
        axes.update_datalim([(rows.side.min(), ratio) for ratio in _LEAST_RANGE])
        marks.log_y(axes)
    return sheet


OUTPUT = Output(mse_ratio, needs=[estimator(BASELINE)])
