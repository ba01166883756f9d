"""The covariance of θ̂ against the inverse of the information."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.estimators.registry import BOUND
from gibbsfield.study import extrapolation
from gibbsfield.study.presentation import error_bars, marks
from gibbsfield.study.presentation.looks import (
    LIMIT,
    theta_looks,
)
from gibbsfield.study.presentation.output import (
    TRUE_MODEL,
    Output,
    estimator,
)
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import (
    tidy,
    with_z,
)
from gibbsfield.study.presentation.words import word
from gibbsfield.study.running_moments import Averages
from gibbsfield.study.summary.measures import Measures
from gibbsfield.study.summary.scenario import Scenario

_PAIR = ("parameter", "parameter2")
_MOST_PARAMETERS = 4  # with more, the entries are too many for a page, and only variances are drawn


def theta_covariance(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """|V|·Cov(θ̂) against B(Φ, Φ)⁻¹, entry by entry. The point at ∞ is the extrapolation, which the
    table gives. Of more than four parameters only the variances are drawn. Replicates with no θ̂
    cannot enter, and are counted under `missing`.
    """
    # θ̂ averages the model's terms alone, so any statistic's weights serve.
    weights = extrapolation.estimator_weights(study).sel(estimator=BOUND).isel(statistic=0)
    weights = weights.reset_coords(drop=True)
    efficient = _with_theory(study.sel(estimator=BOUND, drop=True))
    simulated, mcse = extrapolation.extrapolate(efficient, "scaled_covariance", weights)
    missing = efficient["missing"].where(weights != 0, 0).sum("side")
    limits = efficient.assign(simulated=simulated, mcse=mcse, missing=missing)
    frame = _each_pair_once(efficient, "scaled_covariance", "theory", "theory_error", "missing")
    table = _each_pair_once(limits, "theory", "theory_error", "simulated", "mcse", "missing")
    return plot(study, frame, table), frame, with_z(table, "simulated", "mcse")


def scaled_covariance(scenario: Scenario) -> Measures:
    """Over the replicates that have a θ̂."""

    def features() -> Iterator[list[np.ndarray]]:
        for (theta,) in scenario.blocks("theta_hat"):
            found = theta[:, np.isfinite(theta).all(axis=0)]
            if found.size:
                yield [found[:, None], found[None], found[:, None] * found[None]]

    averages = Averages(features())
    if not averages.count:
        unknown = np.full([scenario.dataset.sizes[dim] for dim in _PAIR], np.nan)
        return {"scaled_covariance": (_PAIR, (unknown, unknown))}
    scale = scenario["sites"] * averages.bessel
    covariance = averages.measure(lambda first, second, product: scale * (product - first * second))
    return {"scaled_covariance": (_PAIR, covariance)}


def _with_theory(study: xr.Dataset) -> xr.Dataset:
    """The inverse of the information, with the error that the information's own gives it."""
    inverse = np.linalg.inv(study["information"].values)
    error = np.sqrt(inverse**2 @ study["information_error"].values ** 2 @ inverse**2)
    return study.assign(
        theory=(("theta", *_PAIR), inverse), theory_error=(("theta", *_PAIR), error)
    )


def _each_pair_once(study: xr.Dataset, *names: str) -> pd.DataFrame:
    frame = tidy(study, *names)
    order = {name: place for place, name in enumerate(study["parameter"].values)}
    return frame[frame.parameter.map(order) <= frame.parameter2.map(order)]


def plot(study: xr.Dataset, windows: pd.DataFrame, limits: pd.DataFrame) -> Sheet:
    windows = windows.assign(
        simulated=windows.scaled_covariance, mcse=windows.scaled_covariance_mcse
    )
    frame = pd.concat([windows, limits.assign(side=np.inf)], ignore_index=True)
    is_variance = frame.parameter == frame.parameter2
    first, second = (frame[name].map(style.markup) for name in _PAIR)
    titles = ("covariance: " + first + " and " + second).mask(is_variance, "variance: " + first)
    frame = frame.assign(entry=frame.parameter + " " + frame.parameter2, entry_title=titles)
    if study.sizes["parameter"] > _MOST_PARAMETERS:
        frame = frame[is_variance]
    looks, keys = theta_looks(study)
    sheet, panels = facets(study, frame, ["entry"], keys | {word("inverse_information"): LIMIT})
    sheet.label("", word("scaled_covariance"))
    for axes, rows in panels:
        places = marks.reciprocal_x(axes, rows.side)
        shifts = marks.dodges(rows.theta, looks)
        for theta, own in marks.each(rows.sort_values("side"), "theta"):
            x = own.side.map(places) + shifts[theta]
            marks.bars(axes, x, own.simulated, own.mcse, looks[theta])
        marks.limits(axes, rows, "theory", "theta", looks)
        error_bars.scale(axes)
    return sheet


OUTPUT = Output(
    theta_covariance, needs=[estimator(BOUND), TRUE_MODEL], measures=[scaled_covariance]
)
