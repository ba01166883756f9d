"""The coverage of confidence intervals, for E f and for θ."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.estimators.registry import BASELINE, BOUND
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    Look,
    estimator_keys,
    estimator_looks,
    theta_looks,
)
from gibbsfield.study.presentation.output import INTERVALS, Output
from gibbsfield.study.presentation.sheet import MOST_COLUMNS, Sheet, facets
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.presentation.words import word
from gibbsfield.study.summary.limits import vanishing
from gibbsfield.study.summary.measures import Measures, covered
from gibbsfield.study.summary.scenario import Scenario
from gibbsfield.study.summary.settings import is_misspecified, setting

_RARE = 20  # expected occurrences in a window, below which normal intervals are not to be trusted
_INSPECTED = 4096  # replicates; a statistic that can leave [0, 1] does so among them
_THETA = "theta"  # stands in the `estimator` column for θ̂, whose `statistic` is a parameter
# The cases in which normal intervals are not expected to hold their level.
_FLAG: Look = {"color": "black", "linestyle": "", "markersize": 6, "zorder": 4}
_FLAGS: dict[str, tuple[str, Look]] = {
    "rare": (f"rare: under {_RARE} expected", _FLAG | {"marker": "x"}),
    "zero_bound": ("zero bound", _FLAG | {"marker": "+"}),
}


def coverage(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """How often confidence intervals hold the truth, for each estimator and statistic, and for
    each parameter of θ̂. A replicate with no interval counts as a miss. Patterns expected fewer
    than 20 times in a window are marked, and so are cases whose efficiency bound is zero.
    """
    study = study.assign(zero_bound=vanishing(study))
    means = tidy(
        study,
        *("coverage", "expected_count", "zero_bound"),
        intervals="interval_replicates",
        missing="intervals_missing",
    )
    parameters = tidy(
        study,
        coverage="theta_coverage",
        intervals="interval_replicates",
        missing="theta_intervals_missing",
    )
    parameters = parameters.dropna(subset="coverage").rename(columns={"parameter": "statistic"})
    parameters = parameters.assign(estimator=_THETA, zero_bound=False)
    frame = pd.concat([means, parameters], ignore_index=True)
    frame["rare"] = frame.expected_count < _RARE
    return plot(study, frame), frame, frame.sort_values("rare", kind="stable")


def theta_coverage(scenario: Scenario) -> Measures:
    truth = scenario["true_theta"]
    if is_misspecified(scenario.dataset) or setting(scenario.dataset, "shift"):
        # The dataset does not hold the θ that the intervals aim at.
        truth = np.full(len(scenario["parameter"]), np.nan)
    return covered(scenario, "theta_", ("parameter",), truth)


def expected_count(scenario: Scenario) -> Measures:
    """Occurrences in a window of a pattern, or of its absence if that is rarer.

    A statistic counts as a pattern if its mean and its estimates lie in [0, 1].
    """
    labels = scenario.estimators
    plainest = labels.index(BASELINE) if BASELINE in labels else 0
    estimates = scenario.first("estimate", _INSPECTED)[plainest]
    mean = scenario["target"]
    values = np.column_stack([mean, estimates])
    is_pattern = ((values >= 0) & (values <= 1)).all(axis=1)
    count = np.where(is_pattern, scenario["sites"] * np.minimum(mean, 1 - mean), np.nan)
    return {"expected_count": (("statistic",), count)}


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    """With one θ the lines are the estimators. With more they are the θ, in more panels."""
    is_parameter = frame.estimator == _THETA
    names = frame.statistic.map(style.markup)
    frame = frame.assign(
        statistic=frame.statistic.mask(is_parameter, "θ̂: " + frame.statistic),
        statistic_title=names.mask(is_parameter, f"{word('theta_hat')}: " + names),
        estimator=frame.estimator.mask(is_parameter, BOUND),
    )
    if study.sizes["theta"] == 1:
        by = "estimator"
        panel_of = ["statistic"]
        looks = estimator_looks(study)
        without = set(looks) - set(frame.estimator[frame.coverage.notna()])
        keys = estimator_keys(looks, dict.fromkeys(without, "no intervals"))
        columns = None
    else:
        by = "theta"
        panel_of = ["statistic", "estimator"]
        looks, keys = theta_looks(study)
        columns = len(study["estimator"]) if 1 < len(study["estimator"]) <= MOST_COLUMNS else None
    level = study.attrs["level"]
    keys = keys | marks.nominal_key(level)
    keys |= {key: look for column, (key, look) in _FLAGS.items() if frame[column].any()}
    sheet, panels = facets(study, frame, panel_of, keys, columns=columns, aspect=0.6)
    sheet.label(word("side"), word("coverage"))
    for axes, rows in panels:
        marks.nominal(axes, level)
        marks.series(axes, rows, "coverage", by, looks)
        places = marks.dodged(rows, "side", by, looks)
        for column, (_, look) in _FLAGS.items():
            axes.plot(places[rows[column]], rows.coverage[rows[column]], **look)
        marks.coverage_y(axes, level)
        if rows.coverage.isna().all():
            marks.remark(axes, "no intervals")
    return sheet


OUTPUT = Output(coverage, needs=[INTERVALS], measures=[theta_coverage, expected_count])
