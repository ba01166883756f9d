"""Normal Q–Q plots of the estimators."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.study import traits
from gibbsfield.study.presentation import marks
from gibbsfield.study.presentation.looks import (
    RULE,
    estimator_keys,
    estimator_looks,
    theta_title,
    thetas_in_order,
    unjoined,
)
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.presentation.words import word
from gibbsfield.study.summary.measures import EACH, Measures, sorted_errors
from gibbsfield.study.summary.scenario import Scenario

_NORMAL_QUANTILES = np.linspace(-3, 3, 25)  # further out, too few replicates lie beyond a point


def qq(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """Quantiles of each estimator's error, in units of its own standard deviation, against normal
    quantiles: at the θ of largest γ, on the smallest and the largest window.
    """
    sides = np.unique([study["side"].min(), study["side"].max()])
    chosen = study.sel(theta=thetas_in_order(study)[-1:], side=sides)
    chosen = chosen.assign_coords(normal=_NORMAL_QUANTILES)
    frame = tidy(chosen, "quantile", replicates="sorted_replicates")
    return plot(study, frame), frame


def quantiles(scenario: Scenario) -> Measures:
    from scipy.special import ndtr  # not at the top: the Snakefile loads this module

    errors = sorted_errors(scenario)
    count = errors.shape[-1]
    ranks = (ndtr(_NORMAL_QUANTILES) * count).astype(int)
    return {
        "quantile": ((*EACH, "normal"), errors[..., ranks] / errors.std(axis=-1, keepdims=True)),
        "sorted_replicates": ((), np.array(count)),
    }


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks = unjoined(estimator_looks(study))
    not_normal = [label for label in looks if not traits.stored(study, label).normal_limit]
    keys = estimator_keys(looks, dict.fromkeys(not_normal, "limit not normal")) | {"N(0, 1)": RULE}
    frame = frame.assign(side_title=f"{word('side')} = " + frame.side.astype(str))
    note = theta_title(study, frame.theta.iloc[0])
    sheet, panels = facets(study, frame, ["side", "statistic"], keys, aspect=0.85, note=note)
    sheet.label(word("normal"), word("quantile"))
    for axes, rows in panels:
        axes.axline((0, 0), slope=1, **RULE)
        for place, (label, own) in enumerate(marks.each(rows, "estimator")):
            size = 3.2 if place == 0 else 2.0  # the first shows from behind the others
            axes.plot(own.normal, own["quantile"], **looks[label], markersize=size)
    return sheet


OUTPUT = Output(qq, measures=[quantiles], has_table=False)
