"""The words of the built-in figures, each under a key by which `labels` can replace it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from gibbsfield import style
from gibbsfield.appearance import BUILT_IN, as_markup, label_key
from gibbsfield.calls import read_call
from gibbsfield.estimators import registry
from gibbsfield.study.named.columns import COMBINED
from gibbsfield.style.themes import current

if TYPE_CHECKING:
    import xarray as xr

# As markup. A hat is mathematics, since many fonts would hide it in its letter.
WORDS = {
    "side": "side",
    "sites": "sites |V|",
    "length": "length n",
    "gamma": "γ",
    "theta": "θ",
    "theta_hat": r"$\hat\theta$",
    "state": "state",
    "theory": "theory",
    "simulated": "simulated",
    "limit": "limit",
    "break_even": "break-even",
    "in_span": "in the span",
    "diameter": "diameter",
    "joint": "all statistics jointly",
    "limit_variance": "limit of |V|·Var",
    "scaled_variance": "|V|·Var",
    "ratio": "simulated / theory",
    "relative_variance": "|V|·Var / theory",
    "bias": "bias",
    "scaled_bias": "√|V|·bias",
    "scaled_mse": "|V|·MSE",
    "mse_ratio": "MSE / empirical MSE",
    "gain": "gain: B(f, f) / efficiency bound",
    "coverage": "coverage",
    "rejection": "rejection rate",
    "enlargement": "|M| / |V|",
    "normal": "normal quantile",
    "quantile": "standardised error",
    "skewness": "skewness",
    "excess_kurtosis": "excess kurtosis",
    "distance": "Kolmogorov distance",
    "remainder": "RMS of √|V|·remainder",
    "scaled_covariance": r"|V|·Cov($\hat\theta$)",
    "inverse_information": "inverse of B(Φ, Φ)",
    "uniform_error": r"mean of sup $|\hat p - p|$",
    "difference": r"RMS of √|V|(∫$f\hat p$ − empirical)",
    "log_ratio_mean": "mean of the log-likelihood ratio",
    "log_ratio_variance": "its variance",
    "lan_remainder": "RMS of its remainder",
}

_NUMBER = r"-?\d+\.?\d*(?:e[-+]\d+)?"
_DIGITS = re.compile(r"\d+")
_MOST_LISTED = 4  # parameters; of more, a θ's name leaves out those that never vary
_ALIKE = 0.8  # difflib's likeness of a word with a letter or two wrong


def word(key: str) -> str:
    """As markup. Some of the words name the empirical estimator, which may have a label."""
    return current().word(key, WORDS[key].replace("empirical", style.markup("empirical")))


def own_names(
    parameters: Iterable[str], statistics: Iterable[str], estimators: Iterable[str]
) -> set[str]:
    """The names that the user chose. Those of an own estimator's settings are among them."""
    names = {*parameters, *statistics}
    for call in map(read_call, estimators):
        if call.name not in registry.NAMES:
            names |= {call.name, *call.settings}
    return names


def names_in(study: xr.Dataset) -> set[str]:
    parameters = [*study["true_parameter"].values.tolist(), *study["parameter"].values.tolist()]
    statistics, estimators = (study[dim].values.tolist() for dim in ("statistic", "estimator"))
    return own_names(parameters, statistics, estimators)


def signed(number: str) -> str:
    """With a true minus sign."""
    return number.replace("-", "−")


def with_parameters(study: xr.Dataset, text: str) -> str:
    """The markup of a θ or sweep, such as `coupling at field=0.1 far=-0.2`."""
    names = study["true_parameter"].values.tolist()
    either = "|".join(re.escape(as_markup(name)) for name in sorted(names, key=len, reverse=True))
    shown = {as_markup(name): style.markup(name) for name in names}

    def rewritten(found: re.Match[str]) -> str:
        name, value, another_follows = found.groups()
        comma = "," if another_follows else ""
        return shown[name] + (f" = {signed(value)}{comma}" if value else "")

    pattern = rf"(?<!\S)({either})(?:=({_NUMBER}))?(?!\S)(?=( (?:{either})=)?)"
    return current().labels.get(text) or re.sub(pattern, rewritten, as_markup(text))


def theta_words(study: xr.Dataset, theta: str) -> str:
    names = study["true_parameter"].values
    varies = (study["true_theta"] != study["true_theta"][0]).any("theta").values
    if len(names) > _MOST_LISTED and varies.any() and theta not in current().labels:
        constant = tuple(f"{name}=" for name in names[~varies])
        theta = " ".join(part for part in theta.split() if not part.startswith(constant))
    return with_parameters(study, theta)


def by_numbers(text: str) -> list[str | float]:
    """A key that sorts θ or sweeps by the values in their names."""
    parts = re.split(rf"=({_NUMBER})", text)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


def misspelt(keys: Iterable[str], names: Iterable[str]) -> list[str]:
    """A warning for each key that names nothing, but is nearly a word or one of `names`.

    Other unknown keys pass. They may be a table's columns, or names in a user's own output.
    """
    known = {*WORDS, *registry.NAMES, *chain(*COMBINED.values())}
    for name in names:
        call = read_call(name)
        known |= {label_key(name), call.name, *call.settings}
    by_lower_case = {name.lower(): name for name in sorted(known)}
    # state3 is no slip for state2, but a parameter of some other model.
    families = {_DIGITS.sub("0", name) for name in known}
    warnings = []
    for key in keys:
        bare = label_key(key).removeprefix(BUILT_IN)
        near = difflib.get_close_matches(bare.lower(), by_lower_case, 1, _ALIKE)
        if near and _DIGITS.sub("0", bare) not in families:
            right = by_lower_case[near[0]]
            warnings.append(f"labels: {key!r} names nothing; did you mean {right!r}?")
    return warnings
