"""The remainder of the efficient estimator's linear expansion."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.estimators.registry import BOUND
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    RULE,
    theta_looks,
)
from gibbsfield.study.presentation.output import TRUE_MODEL, Output, estimator
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import tidy, with_slope
from gibbsfield.study.presentation.words import word
from gibbsfield.study.running_moments import root_mean_square
from gibbsfield.study.summary.measures import Measures
from gibbsfield.study.summary.scenario import Scenario


def remainder(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """The remainder of the efficient estimator's linear expansion,
    √|V|·(T − E f − gradient·(Φ̂ − U)), as a root mean square. It tends to zero. The table gives its
    fitted slope against |V|. A statistic in the span has none to speak of, and is not drawn.
    """
    limit_sd = np.sqrt(study["limit_variance"].sel(estimator=BOUND, drop=True).clip(min=0))
    frame = tidy(study.assign(limit_sd=limit_sd), "sites", "remainder", "limit_sd", "in_span")
    return plot(study, frame[~frame.in_span]), frame, with_slope(frame, "remainder")


def scaled_remainder(scenario: Scenario) -> Measures:
    efficient = scenario.estimators.index(BOUND)
    mean = scenario["mean"][:, None]
    true_moments = scenario["true_moments"][:, None]
    gradient = scenario["gradient"]
    scale = np.sqrt(scenario["sites"])
    remainders = (
        scale * (estimate[efficient] - mean - gradient @ (moments - true_moments))
        for estimate, moments in scenario.blocks("estimate", "moments")
    )
    return {"remainder": (("statistic",), root_mean_square(remainders))}


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks, keys = theta_looks(study)
    sheet, panels = facets(study, frame, ["statistic"], keys | {"slope −1/2": RULE})
    sheet.label(word("sites"), word("remainder"))
    for axes, rows in panels:
        marks.series(axes, rows, "remainder", "theta", looks, x="sites")
        marks.power_guide(axes, rows.sites, rows.remainder, -0.5)
        marks.log_y(axes)
    return sheet


OUTPUT = Output(remainder, needs=[estimator(BOUND), TRUE_MODEL], measures=[scaled_remainder])
