"""How the variance approaches its limit as the window grows."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation import error_bars, marks
from gibbsfield.study.presentation.looks import (
    BAND,
    HOLLOW,
    RULE,
    Look,
    coloured,
    estimator_keys,
    estimator_looks,
)
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import tidy, with_nonzero_limit, with_ratio
from gibbsfield.study.presentation.words import word
from gibbsfield.study.summary.settings import beyond_dobrushin

_CASE = ["theta", "statistic", "estimator"]
_VISIBLE = 0.002  # a smaller relative error of the theory is thinner than its line
_SINGLE: Look = {"color": style.GREY, "linewidth": 0.4, "alpha": 0.35}
_SINGLE_BEYOND: Look = _SINGLE | {"linestyle": (0, (6, 4)), "alpha": 0.7}


def convergence(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """|V|·Var over its theoretical limit, against the window's side. Faint lines are single θ,
    and points are their mean, with 95% intervals. The point at ∞ is the extrapolation. Bands show
    the error of the theory, where it is visible. Cases whose limit is zero are left out. An
    estimator with no theory is set against its own value on the largest side.
    """
    frame = numbers(study)
    return plot(study, frame), frame


def numbers(study: xr.Dataset) -> pd.DataFrame:
    """The last rows, at an infinite side, hold the extrapolated limits."""
    study = with_nonzero_limit(study)
    theory = {"theory": "nonzero_limit", "theory_error": "limit_variance_error"}
    windows = tidy(study, "scaled_variance", **theory)
    limits = tidy(study, scaled_variance="simulated", scaled_variance_mcse="mcse", **theory)
    frame = pd.concat([windows, limits.assign(side=np.inf)], ignore_index=True)
    # Unlike the extrapolation, which may be noisy or even negative, this is safe to divide by.
    largest = windows[windows.side == windows.side.max()].set_index(_CASE).scaled_variance
    stand_in = frame[_CASE].join(largest, on=_CASE).scaled_variance
    unknown = frame.estimator.isin(_without_theory(study))
    return with_ratio(frame, "scaled_variance", frame.theory.mask(unknown, stand_in))


def _without_theory(study: xr.Dataset) -> list[str]:
    unknown = study["limit_variance"].isnull().all(["theta", "statistic"])
    return study["estimator"].values[unknown.values].tolist()


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    frame = frame[np.isfinite(frame.ratio)]
    frame = frame.assign(margin=marks.Z_95 * frame.theory_error / frame.theory)
    looks = estimator_looks(study)
    several = frame.theta.nunique() > 1
    unknown = _without_theory(study)
    keys = estimator_keys(looks, dict.fromkeys(unknown, f"over its largest {word('side')}"))
    keys[word("theory")] = RULE
    if several:
        keys[f"single {word('theta')}"] = _SINGLE
    if several and beyond_dobrushin(study):
        keys[f"single {word('theta')}†"] = _SINGLE_BEYOND
    if (frame.margin > _VISIBLE).any():
        keys[f"error of the {word('theory')}"] = BAND
    sheet, panels = facets(study, frame, ["statistic"], keys)
    sheet.label("", word("relative_variance") + (f", mean over {word('theta')}" if several else ""))
    for axes, rows in panels:
        axes.axhline(1, **RULE)
        places = marks.reciprocal_x(axes, rows.side)
        shifts = marks.dodges(rows.estimator, looks)
        for label, own in marks.each(rows, "estimator"):
            look = looks[label]
            ratios = own.pivot(index="side", columns="theta", values="ratio")
            errors = own.pivot(index="side", columns="theta", values="ratio_mcse")
            x = ratios.index.map(places) + shifts[label]
            beyond = ratios.columns.isin(beyond_dobrushin(study))
            if (margin := own.margin.mean()) > _VISIBLE:
                marks.band(axes, 1, margin, look)
            if several:
                for chosen, line in (~beyond, _SINGLE), (beyond, _SINGLE_BEYOND):
                    marks.lines(axes, x, ratios.to_numpy().T[chosen], coloured(line, look))
            # Each θ has fields of its own, so their errors are independent.
            error = np.linalg.norm(errors, axis=1) / len(errors.columns)
            marks.bars(axes, x, ratios.mean(axis=1), error, look | HOLLOW if beyond.all() else look)
        error_bars.scale(axes)
    return sheet


OUTPUT = Output(convergence, has_table=False)
