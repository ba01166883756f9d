"""What colours and markers mean, in every figure.

The palette's colours are estimators. Colours from the ramp are θ, lighter as γ grows. Grey is
whatever a measure is compared with. A hollow mark, or a dagger, is a θ beyond Dobrushin's region.
"""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield import style
from gibbsfield.study import traits
from gibbsfield.study.summary.settings import beyond_dobrushin

Look = dict[str, Any]  # properties of a matplotlib line
Looks = dict[str, Look]

RULE: Look = {"color": style.GREY, "linewidth": 0.6, "linestyle": (0, (4, 2)), "zorder": 1}
LIMIT: Look = {"color": style.GREY, "linestyle": ":"}
POINT: Look = {"color": style.GREY, "marker": "o", "linestyle": ""}
HOLLOW: Look = {"markerfacecolor": "white"}
BAND: Look = {"color": style.PALE, "linewidth": 6, "solid_capstyle": "butt"}

_MOST_NAMED = 6  # θ that a legend has room to name
_GAMMA_KEYS = 5  # that stand in the legend for more θ than that
_LIGHTEST = 0.85  # of the ramp, whose yellow end is lost on white paper


def estimator_looks(study: xr.Dataset) -> Looks:
    labels = study["estimator"].values.tolist()
    return style.estimator_looks(labels, partial(traits.stored, study))


def theta_looks(study: xr.Dataset) -> tuple[Looks, Looks]:
    """A look for each θ, and the legend's keys. Many θ are told apart by γ alone."""
    gammas = study["gamma"].to_series().sort_values(kind="stable")
    named = len(gammas) <= _MOST_NAMED
    if named:
        shades = np.linspace(0, 1, len(gammas))
        markers = style.MARKERS[: len(gammas)]
    else:
        top = max(1.0, gammas.max())
        shades = gammas.to_numpy() / top
        markers = "o" * len(gammas)
    looks = dict(zip(gammas.index, map(_shaded, shades, markers), strict=True))
    for theta in beyond_dobrushin(study):
        looks[theta] |= HOLLOW
    if named:
        return looks, {theta_title(study, theta): look for theta, look in looks.items()}
    steps = np.linspace(0, 1, _GAMMA_KEYS)
    return looks, {f"γ = {step * top:.2g}": _shaded(step, "o") for step in steps}


def _shaded(share: float, marker: str) -> Look:
    return {"color": style.shade(_LIGHTEST * share), "marker": marker}


def dagger(study: xr.Dataset, theta: str) -> str:
    return "†" if theta in beyond_dobrushin(study) else ""


def theta_title(study: xr.Dataset, theta: str, separator: str = ": ") -> str:
    gamma = study["gamma"].sel(theta=theta).item()
    return f"γ = {gamma:.2f}{dagger(study, theta)}{separator}{theta}"


def beyond_key(study: xr.Dataset) -> Looks:
    return {"† γ ≥ 1: beyond Dobrushin's region": POINT | HOLLOW} if beyond_dobrushin(study) else {}


def coloured(look: Look, like: Look) -> Look:
    return look | {"color": like["color"]}


def unjoined(looks: Looks) -> Looks:
    """The keys for points that no line joins."""
    return {label: look | {"linestyle": ""} for label, look in looks.items()}
