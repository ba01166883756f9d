"""Local asymptotic normality of a chain's likelihood."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    LIMIT,
    RULE,
    theta_looks,
)
from gibbsfield.study.presentation.output import Output, recorded
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.presentation.words import word
from gibbsfield.study.running_moments import Averages
from gibbsfield.study.summary.measures import Measures
from gibbsfield.study.summary.scenario import Scenario


def lan(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """Local asymptotic normality. The exact log-likelihood ratio of θ + α/√n to θ tends to a
    normal law with variance σ² = α·B(Φ, Φ)α and mean −σ²/2. The remainder is what is left of it
    after the linear term and −σ²/2.
    """
    frame = tidy(
        study.assign(lan_mean=-study["lan_variance"] / 2),
        mean="log_ratio_mean",
        limit_mean="lan_mean",
        variance="log_ratio_variance",
        limit_variance="lan_variance",
        remainder="lan_remainder",
    )
    return plot(study, frame), frame


def likelihood_ratio(scenario: Scenario) -> Measures:
    limit_mean = -scenario["lan_variance"] / 2
    averages = Averages(
        [ratio, ratio**2, (ratio - linear - limit_mean) ** 2]
        for ratio, linear in scenario.blocks("log_likelihood_ratio", "linear_term")
    )
    variance = averages.measure(lambda mean, square, _: averages.bessel * (square - mean**2))
    return {
        "log_ratio_mean": ((), averages.measure(lambda mean, *_: mean)),
        "log_ratio_variance": ((), variance),
        "lan_remainder": ((), averages.measure(lambda _, __, remainder: np.sqrt(remainder))),
    }


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks, keys = theta_looks(study)
    titles = [word(key) for key in ("log_ratio_mean", "log_ratio_variance", "lan_remainder")]
    sheet = Sheet(study, titles, keys | {word("limit"): LIMIT, "slope −1/2": RULE})
    sheet.label(word("length"))
    mean, variance, remainder = sheet.axes
    for axes, measure in (mean, "mean"), (variance, "variance"):
        marks.series(axes, frame, measure, "theta", looks)
        marks.limits(axes, frame, f"limit_{measure}", "theta", looks)
    marks.series(remainder, frame, "remainder", "theta", looks)
    marks.power_guide(remainder, frame.side, frame.remainder, -0.5)
    marks.log_y(remainder)
    return sheet


OUTPUT = Output(lan, needs=[recorded("likelihood_ratio")], measures=[likelihood_ratio])
