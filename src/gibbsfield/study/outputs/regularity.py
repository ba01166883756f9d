"""Bias and variance under local alternatives."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import layouts, marks
from gibbsfield.study.presentation.looks import (
    LIMIT,
    Look,
)
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import tidy, with_nonzero_limit, with_ratio
from gibbsfield.study.presentation.words import word

_BLIND: Look = {"color": style.GREY, "linestyle": "-.", "linewidth": 0.6}


def regularity(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """Regularity: fields are drawn at θ + α/√|V|. Measured from E f there, the scaled bias tends
    to zero and the variance to its limit at θ. An estimator that stayed at the unshifted mean
    would be blind to the shift.
    """
    scale = np.sqrt(study["sites"])
    scaled = with_nonzero_limit(study).assign(
        scaled_shift=scale * (study["target"] - study["mean"]),
        scaled_bias=scale * study["bias"],
        scaled_bias_mcse=scale * study["bias_mcse"],
    )
    frame = tidy(scaled, "scaled_shift", "scaled_bias", "scaled_variance", theory="nonzero_limit")
    frame = with_ratio(frame, "scaled_variance", frame.theory)
    return plot(study, frame), frame


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    keys = {word("limit"): LIMIT, "if blind to the shift": _BLIND}
    labels = [word("scaled_bias"), word("scaled_variance")]
    sheet, rows = layouts.estimators_by_side(study, frame, labels, keys)
    for (bias, variance), own, by, looks in rows:
        bias.axhline(0, **LIMIT)
        marks.series(bias, own, "scaled_bias", by, looks)
        for _, case in marks.each(own.sort_values("side"), "theta"):
            bias.plot(case.side, -case.scaled_shift, **_BLIND)
        marks.series(variance, own, "scaled_variance", by, looks)
        marks.limits(variance, own, "theory", by, looks)
    return sheet


OUTPUT = Output(regularity)
