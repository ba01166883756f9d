"""The central limit theorem for the empirical estimator."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.estimators.registry import BASELINE
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    RULE,
    theta_looks,
)
from gibbsfield.study.presentation.output import Output, estimator
from gibbsfield.study.presentation.sheet import Sheet, groups
from gibbsfield.study.presentation.tidy import tidy, with_nonzero_limit
from gibbsfield.study.presentation.words import word
from gibbsfield.study.running_moments import Averages
from gibbsfield.study.summary.measures import Measures, centre, sorted_errors
from gibbsfield.study.summary.scenario import Scenario

# Each column of panels: its measure, the key of its words, and its limit.
_PANELS = (
    ("ratio", "relative_variance", 1),
    ("skewness", "skewness", 0),
    ("excess_kurtosis", "excess_kurtosis", 0),
    ("distance", "distance", 0),
)


def clt(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """The central limit theorem for the empirical estimator: its variance over B(f, f), its
    skewness and excess kurtosis, and the Kolmogorov distance of its scaled error from
    N(0, B(f, f)). Sampling noise alone gives a distance of about 0.87/√replicates.
    """
    baseline = with_nonzero_limit(study).sel(estimator=BASELINE, drop=True)
    baseline["ratio"] = baseline["scaled_variance"] / baseline["nonzero_limit"]
    baseline["ratio_mcse"] = baseline["scaled_variance_mcse"] / baseline["nonzero_limit"]
    frame = tidy(baseline, "skewness", "excess_kurtosis", "distance", "ratio")
    return plot(study, frame), frame


def _skewness(m1: np.ndarray, m2: np.ndarray, m3: np.ndarray, _: np.ndarray) -> np.ndarray:
    """From the means of the first four powers."""
    return (m3 - 3 * m1 * m2 + 2 * m1**3) / (m2 - m1**2) ** 1.5


def _excess_kurtosis(m1: np.ndarray, m2: np.ndarray, m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    return (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / (m2 - m1**2) ** 2 - 3


def normality(scenario: Scenario) -> Measures:
    """How far the baseline is from the law that the central limit theorem gives."""
    from scipy import stats  # not at the top: the Snakefile loads this module

    baseline = scenario.estimators.index(BASELINE)
    middle = centre(scenario, "estimate")[baseline, :, None]
    centred = (estimate[baseline] - middle for (estimate,) in scenario.blocks("estimate"))
    powers = Averages([x, x * x, x * x * x, (x * x) ** 2] for x in centred)
    limit_sd = np.sqrt(scenario["limit_variance"][baseline] / scenario["sites"])
    sample = sorted_errors(scenario)[baseline] / limit_sd[:, None]
    distance = stats.ks_1samp(sample, stats.norm.cdf, axis=-1, method="asymp").statistic
    # No empirical distribution function has a larger standard error than this.
    error = np.full_like(distance, 0.5 / np.sqrt(sample.shape[-1]))
    return {
        "skewness": (("statistic",), powers.measure(_skewness)),
        "excess_kurtosis": (("statistic",), powers.measure(_excess_kurtosis)),
        "distance": (("statistic",), (distance, error)),
    }


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks, keys = theta_looks(study)
    titles = [style.markup(name) for name in frame.statistic.unique() for _ in _PANELS]
    sheet = Sheet(study, titles, keys | {word("limit"): RULE}, columns=len(_PANELS), aspect=0.9)
    for panels, rows in zip(sheet.rows(), groups(frame, ["statistic"]), strict=True):
        for axes, (measure, key, limit) in zip(panels, _PANELS, strict=True):
            axes.axhline(limit, **RULE)
            marks.series(axes, rows, measure, "theta", looks)
            axes.set(xlabel=word("side"), ylabel=word(key))
            if rows[measure].isna().all():
                axes.set_ylim(limit - 1, limit + 1)
                marks.remark(axes, "undefined")
    return sheet


OUTPUT = Output(clt, needs=[estimator(BASELINE)], measures=[normality])
