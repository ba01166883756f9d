"""The plug-in property of the density estimate."""

import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.io.text_tables import with_error
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    RULE,
    theta_looks,
)
from gibbsfield.study.presentation.output import Output, recorded
from gibbsfield.study.presentation.sheet import Sheet, groups
from gibbsfield.study.presentation.tidy import slope, tidy, with_slope
from gibbsfield.study.presentation.words import signed, word
from gibbsfield.study.running_moments import Averages, root_mean_square
from gibbsfield.study.summary.measures import Measures
from gibbsfield.study.summary.scenario import Scenario

_ROUNDING = 1e-10  # a smaller difference is that of two ways to write one sum


def density(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """The plug-in property of the density estimate p̂. Its uniform error must fall faster than
    |V|^(−1/4), and √|V| times the difference between ∫f p̂ and the empirical estimator must tend to
    zero.
    """
    frame = tidy(study, "sites", "difference", "uniform_error")
    return plot(study, frame), frame, with_slope(frame, "uniform_error")


def density_errors(scenario: Scenario) -> Measures:
    difference = root_mean_square(block for (block,) in scenario.blocks("density_difference"))
    uniform_error = Averages(scenario.blocks("density_error")).measure(lambda mean: mean)
    return {"difference": (("statistic",), difference), "uniform_error": ((), uniform_error)}


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks, keys = theta_looks(study)
    errors = frame.drop_duplicates(["theta", "side"])  # they are the same for every statistic
    slopes = [slope(rows, "uniform_error") for rows in groups(errors, ["theta"])]
    found = f"{'flattest slope' if len(slopes) > 1 else 'slope'} {signed(with_error(*max(slopes)))}"
    titles = [found, *map(style.markup, frame.statistic.unique())]
    sheet = Sheet(study, titles, keys | {"slope −1/4": RULE})
    sheet.label(word("sites"))
    uniform, *differences = sheet.axes

    marks.series(uniform, errors, "uniform_error", "theta", looks, x="sites")
    marks.power_guide(uniform, errors.sites, errors.uniform_error, -0.25)
    uniform.set_ylabel(word("uniform_error"))
    marks.log_y(uniform)

    for axes, rows in zip(differences, groups(frame, ["statistic"]), strict=True):
        marks.series(axes, rows, "difference", "theta", looks, x="sites")
        axes.set_ylabel(word("difference"))
        if rows.difference.max() > _ROUNDING:
            marks.log_y(axes)
        else:
            axes.set_ylim(-1, 1)
            marks.remark(axes, "zero, to rounding")
    return sheet


OUTPUT = Output(density, needs=[recorded("density")], measures=[density_errors])
