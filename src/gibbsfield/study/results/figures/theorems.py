"""Figures that show a limit theorem at work as the window grows."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from gibbsfield import style
from gibbsfield.io.text_tables import with_error
from gibbsfield.study.results.figures.panels import (
    RULE,
    Sheet,
    bars,
    each,
    estimator_looks,
    facets,
    log_y,
    power_guide,
    series,
    theta_looks,
)
from gibbsfield.study.results.findings import slope, theta_limits
from gibbsfield.study.results.frames import divided

_ROUNDING = 1e-10


def qq(frame: pd.DataFrame, _: xr.Dataset) -> Figure:
    looks: dict = {name: look | {"linestyle": ""} for name, look in estimator_looks(frame).items()}
    frame = frame.assign(
        window=[f"side {side}, γ = {frame.gamma.iloc[0]:.2f}" for side in frame.side]
    )
    keys = looks | {"N(0, 1)": RULE}
    sheet, panels = facets(frame, ["window", "statistic"], keys, aspect=0.85)
    sheet.label("normal quantile", "standardised error")
    for axes, rows in panels:
        axes.plot([-3.2, 3.2], [-3.2, 3.2], **RULE)
        for i, (label, own) in enumerate(each(rows, "estimator")):
            size = 2.0 if i else 3.2
            axes.plot(own.normal, own["quantile"], **looks[label], markersize=size)
    return sheet.figure


def clt(frame: pd.DataFrame, _: xr.Dataset) -> Figure:
    """Colours are statistics, and each θ has its own line."""
    measures = {
        "ratio": ("|V|·Var / B(f, f)", 1),
        "skewness": ("skewness", 0),
        "excess_kurtosis": ("excess kurtosis", 0),
        "distance": ("Kolmogorov distance", 0),
    }
    looks = {
        name: {"color": style.PALETTE[i % 10], "marker": style.MARKERS[(i + i // 10) % 10]}
        for i, name in enumerate(frame.statistic.unique())
    }
    sheet = Sheet([title for title, _ in measures.values()], looks, aspect=0.95, left=0.42)
    sheet.label("side", "")
    for axes, (name, (_title, limit)) in zip(sheet.axes, measures.items(), strict=True):
        axes.axhline(limit, **RULE)
        series(axes, frame, name, "statistic", looks)
    return sheet.figure


def lan(frame: pd.DataFrame, _: xr.Dataset) -> Figure:
    looks, keys = theta_looks(frame)
    titles = ["mean of log-likelihood ratio", "its variance", "RMS of its remainder"]
    sheet = Sheet(titles, keys | {"limit, or slope −1/2": RULE})
    sheet.label("length n", "")
    for axes, name in zip(sheet.axes, ("mean", "variance", "remainder"), strict=True):
        series(axes, frame, name, "theta", looks)
        for theta, rows in each(frame, "theta") if name != "remainder" else ():
            axes.axhline(rows[f"limit_{name}"].iloc[0], **RULE | {"color": looks[theta]["color"]})
    power_guide(axes, frame.side, frame.remainder, -0.5)
    log_y(axes)
    return sheet.figure


def remainder(frame: pd.DataFrame, _: xr.Dataset) -> Figure:
    """A statistic in the span has no remainder to speak of, and is left out."""
    looks, keys = theta_looks(frame)
    sheet, panels = facets(frame[~frame.in_span], ["statistic"], keys | {"slope −1/2": RULE})
    sheet.label("sites |V|", "RMS of √|V|·remainder")
    for axes, rows in panels:
        series(axes, rows, "remainder", "theta", looks, x="sites")
        power_guide(axes, rows.sites, rows.remainder, -0.5)
        log_y(axes)
    return sheet.figure


def regularity(frame: pd.DataFrame, _: xr.Dataset) -> Figure:
    looks, names = estimator_looks(frame), frame.statistic.unique().tolist()
    shift: dict = {"color": style.GREY, "linestyle": ":"}
    keys = looks | {"if blind to the shift": shift}
    sheet = Sheet([name for name in names for _ in range(2)], keys, columns=2, aspect=0.5)
    for i, (_name, rows) in enumerate(each(frame, "statistic")):
        left, right = sheet.axes[2 * i : 2 * i + 2]
        for axes, name, limit in (left, "scaled_bias", 0), (right, "ratio", 1):
            axes.axhline(limit, **RULE)
            series(axes, rows, name, "estimator", looks)
        for _theta, own in each(rows.sort_values("side"), "theta"):
            left.plot(own.side, -own.scaled_shift, **shift)
        left.set(xlabel="side", ylabel="√|V|·bias")
        right.set(xlabel="side", ylabel="|V|·Var / theory")
    return sheet.figure


def theta_covariance(frame: pd.DataFrame, summary: xr.Dataset) -> Figure:
    looks, keys = theta_looks(frame)
    sheet = Sheet(["every entry, in the limit", "variances, by side"], keys)
    left, right = sheet.axes
    for theta, rows in each(theta_limits(frame, summary), "theta"):
        bars(left, rows.theory, rows.simulated, rows.mcse, looks[theta], joined=False)
    ends = np.array([frame.theory.min(), frame.theory.max()])
    left.plot(ends, ends, **RULE)
    left.set(xlabel="B(Φ, Φ)⁻¹", ylabel="simulated |V|·Cov(θ̂)")
    diagonal = frame[frame.parameter == frame.parameter2]
    diagonal = diagonal.assign(**divided(diagonal, "scaled_covariance", diagonal.theory))
    series(right, diagonal, "ratio", "theta", looks)
    right.axhline(1, **RULE)
    right.set(xlabel="side", ylabel="|V|·Var(θ̂) / theory")
    return sheet.figure


def density(frame: pd.DataFrame, _: xr.Dataset) -> Figure:
    (looks, keys), names = theta_looks(frame), frame.statistic.unique().tolist()
    sheet = Sheet(["uniform error of p̂", *names], keys | {"slope −1/4": RULE})
    sheet.label("sites |V|", "")
    first, errors = sheet.axes[0], frame[frame.statistic == names[0]]
    series(first, errors, "uniform_error", "theta", looks, x="sites")
    power_guide(first, errors.sites, errors.uniform_error, -0.25)
    slopes = [tuple(map(float, slope(rows, "uniform_error"))) for _, rows in each(errors, "theta")]
    text = ("flattest slope " if len(slopes) > 1 else "slope ") + with_error(*max(slopes))
    first.text(0.04, 0.04, text, transform=first.transAxes)
    first.set_ylabel("mean of sup |p̂ − p|")
    log_y(first)
    for axes, (_name, rows) in zip(sheet.axes[1:], each(frame, "statistic"), strict=True):
        series(axes, rows, "difference", "theta", looks, x="sites")
        axes.set_ylabel("RMS √|V|(∫f p̂ − empirical)")
        if rows.difference.max() > _ROUNDING:
            log_y(axes)
        else:
            axes.set_ylim(-1, 1)
            axes.text(0.5, 0.6, "zero, to rounding", ha="center", transform=axes.transAxes)
    return sheet.figure
