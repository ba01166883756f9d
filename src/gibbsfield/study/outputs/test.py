"""The size and the power of the specification test."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.estimators.registry import BOUND
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    theta_looks,
)
from gibbsfield.study.presentation.output import INTERVALS, Output, estimator
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.presentation.words import word
from gibbsfield.study.running_moments import proportion
from gibbsfield.study.summary.measures import Measures
from gibbsfield.study.summary.scenario import Scenario


def test(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """How often the specification test rejects, for each statistic and jointly. This is its size
    where the fitted model is true, and its power where it is not.
    """
    count = "interval_replicates"
    single = tidy(study, "rejection", tests=count, missing="rejection_missing")
    joint = tidy(study, rejection="joint", tests=count, missing="joint_missing")
    frame = pd.concat([single.assign(joint=False), joint.assign(joint=True)], ignore_index=True)
    frame = frame.dropna(subset="rejection")
    return plot(study, frame), frame


def rejections(scenario: Scenario) -> Measures:
    count = int(scenario["interval_replicates"])
    size = 1 - scenario.dataset.attrs["level"]
    found: Measures = {}
    for name, p_values, dims in ("rejection", "p_value", ("statistic",)), ("joint", "p_joint", ()):
        rejected = np.zeros([scenario.dataset.sizes[dim] for dim in dims], int)
        missing = np.zeros_like(rejected)
        for (p,) in scenario.blocks(p_values, count=count):
            rejected += (p < size).sum(axis=-1)
            missing += np.isnan(p).sum(axis=-1)
        found[name] = (dims, proportion(rejected, missing, count))
        found[f"{name}_missing"] = (dims, missing)
    return found


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    size = 1 - study.attrs["level"]
    looks, keys = theta_looks(study)
    titles = frame.statistic.map(style.markup).mask(frame.joint, word("joint"))
    frame = frame.assign(case=frame.statistic.fillna(""), case_title=titles)
    sheet, panels = facets(study, frame, ["case"], keys | marks.nominal_key(size))
    sheet.label(word("side"), word("rejection"))
    for axes, rows in panels:
        marks.nominal(axes, size)
        marks.series(axes, rows, "rejection", "theta", looks)
        axes.update_datalim([(rows.side.min(), 2 * size)])  # so that a right size is mid-axis
        axes.autoscale(axis="y")
        axes.set_ylim(bottom=0)
    return sheet


OUTPUT = Output(test, needs=[estimator(BOUND), INTERVALS], measures=[rejections])
