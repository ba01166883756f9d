"""What colours and markers mean, in every figure.

The palette's colours are estimators. Violet is θ, lighter as γ grows. Grey is whatever a measure is
compared with. A hollow mark, or a dagger, is a θ beyond Dobrushin's region.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study import traits
from gibbsfield.study.presentation.words import by_numbers, theta_words, with_parameters, word
from gibbsfield.study.summary.settings import beyond_dobrushin
from gibbsfield.style.palette import violet

Look = dict[str, Any]  # properties of a matplotlib line
Looks = dict[str, Look]  # by name, or in a legend by the markup of each key

RULE: Look = {"color": style.GREY, "linewidth": 0.6, "linestyle": (0, (4, 2)), "zorder": 1}
LIMIT: Look = {"color": style.GREY, "linestyle": ":"}
POINT: Look = {"color": style.GREY, "marker": "o", "linestyle": ""}
HOLLOW: Look = {"markerfacecolor": "white"}
BAND: Look = {"color": style.GREY, "alpha": 0.15, "linewidth": 6, "solid_capstyle": "butt"}
OFF_SCALE: Look = POINT | {"marker": "x", "clip_on": False}

_MARKERS = "osD^vP"  # one for each θ that a legend has room to name
_GAMMA_KEYS = 4  # that stand in the legend for more θ than that
_SAME_GAMMA = 9  # decimals; the γ of ±θ differ by rounding


def estimator_looks(study: xr.Dataset) -> Looks:
    """The `color` and `marker` of each of a study's estimators, as in the built-in figures."""
    labels = study["estimator"].values.tolist()
    return style.estimator_looks(labels, partial(traits.stored, study))


def estimator_keys(looks: Looks, remarks: dict[str, str] | None = None) -> Looks:
    """The legend's keys: each estimator's label, with any remark on it in brackets."""
    keys: Looks = {}
    for label, look in looks.items():
        key = style.markup(label)
        if remarks and label in remarks:
            key += f" ({remarks[label]})"
        while key in keys:  # two with one label must both be shown
            key += " "
        keys[key] = look
    return keys


def thetas_in_order(study: xr.Dataset) -> list[str]:
    """By γ, and then by their values, whatever the config's order."""
    gammas = study["gamma"].to_series().round(_SAME_GAMMA)
    return sorted(gammas.index, key=lambda theta: (gammas[theta], by_numbers(theta)))


def theta_looks(study: xr.Dataset) -> tuple[Looks, Looks]:
    """A look for each θ, and the legend's keys."""
    thetas = thetas_in_order(study)
    if len(thetas) > len(_MARKERS):
        return _by_gamma(study.sel(theta=thetas))
    shades = np.linspace(0, 1, len(thetas))
    looks = _hollow_beyond(study, dict(zip(thetas, map(_shaded, shades, _MARKERS), strict=False)))
    return looks, {theta_title(study, theta): look for theta, look in looks.items()}


def _by_gamma(study: xr.Dataset) -> tuple[Looks, Looks]:
    """Of many θ the shade gives γ, and the marker the sweep and the sign of what is swept."""
    gammas = study["gamma"].to_series()
    low = gammas.min()
    spread = np.ptp(gammas) or 1
    branches = _branches(study)
    names = list(dict.fromkeys(branches))
    markers = dict(zip(names, _MARKERS, strict=False)) if len(names) <= len(_MARKERS) else {}
    looks = {
        str(theta): _shaded((gammas[theta] - low) / spread, markers.get(branch, "o"))
        for theta, branch in branches.items()
    }
    steps = np.linspace(low, gammas.max(), _GAMMA_KEYS)
    keys = {gamma_words(step): {"color": violet((step - low) / spread)} for step in steps}
    if len(markers) > 1:
        keys |= {name: POINT | {"marker": marker} for name, marker in markers.items()}
    return _hollow_beyond(study, looks), keys


def _branches(study: xr.Dataset) -> pd.Series:
    """For each θ, in the sweeps' order, the markup of the half of a sweep on which it lies."""
    places = study[["sweep", "swept", "position"]].to_dataframe().sort_values("position")
    names = {}
    for sweep in sorted(places.sweep.unique(), key=by_numbers):
        own = places[places.sweep == sweep]
        name = with_parameters(study, sweep)
        for theta, row in own.iterrows():
            half = f", {style.markup(row.swept)} {'<' if row.position < 0 else '≥'} 0"
            names[theta] = name + half if own.position.min() < 0 < own.position.max() else name
    return pd.Series(names)


def _hollow_beyond(study: xr.Dataset, looks: Looks) -> Looks:
    return looks | {theta: looks[theta] | HOLLOW for theta in beyond_dobrushin(study)}


def _shaded(share: float, marker: str) -> Look:
    return {"color": violet(share), "marker": marker}


def dagger(study: xr.Dataset, theta: str) -> str:
    return "†" if theta in beyond_dobrushin(study) else ""


def gamma_words(gamma: float) -> str:
    return f"{word('gamma')} = {gamma:.2f}"


def theta_title(study: xr.Dataset, theta: str, separator: str = " ") -> str:
    gamma = gamma_words(study["gamma"].sel(theta=theta).item())
    return f"{theta_words(study, theta)}{separator}({gamma}{dagger(study, theta)})"


def beyond_key(study: xr.Dataset) -> Looks:
    key = f"† {word('gamma')} ≥ 1"
    return {key: POINT | HOLLOW} if beyond_dobrushin(study) else {}


def coloured(look: Look, like: Look) -> Look:
    return look | {"color": like["color"]}


def unjoined(looks: Looks) -> Looks:
    """The keys for points that no line joins."""
    return {label: look | {"linestyle": ""} for label, look in looks.items()}
