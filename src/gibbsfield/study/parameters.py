"""A θ as a study holds it: a tuple of rounded numbers, with a label."""

from collections.abc import Iterable, Mapping

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.model.model import Model

Theta = tuple[float, ...]

# Enough for any θ that is typed in, and few enough to hide the rounding of a sum.
_DIGITS = 12


def vector(model: Model, values: Mapping[str, float]) -> np.ndarray:
    """Parameters that are left out are zero."""
    if unknown := [name for name in values if name not in model.parameters]:
        raise InputError(f"unknown parameter {unknown[0]!r}; the model has {model.parameters}")
    return np.array([values.get(name, 0.0) for name in model.parameters])


def tidy(theta: Iterable[float]) -> Theta:
    """Round to the digits that labels show, so that equal labels mean equal θ. −0 becomes 0."""
    return tuple(float(f"{value:.{_DIGITS}g}") + 0.0 for value in theta)


def words(values: Mapping[str, float]) -> str:
    return " ".join(f"{name}={value:.{_DIGITS}g}" for name, value in values.items())


def label(model: Model, theta: Theta) -> str:
    return words(dict(zip(model.parameters, theta, strict=True)))
