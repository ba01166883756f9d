"""Lay out values of θ: on a grid, or along a ray at given values of Dobrushin's coefficient."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from gibbsfield.errors import InputError, LimitError
from gibbsfield.model.model import Model
from gibbsfield.study.config import Grid, Ray

MOST_POINTS = 10_000
_NAMED_ZEROS = 4
# Log-odds at which a ray is searched. Past the last, every conditional law is 0 or 1 in floats.
_STRENGTHS = np.concatenate([np.arange(0, 8, 1 / 16), np.geomspace(8, 800, 96)])
_BATCH = 16


@dataclass(frozen=True)
class Point:
    theta: tuple[float, ...]
    sweep: str  # names the line that it lies on
    swept: int  # the parameter that is plotted along that line


def vector(model: Model, values: Mapping[str, float]) -> np.ndarray:
    """Parameters that are left out are zero."""
    if unknown := [name for name in values if name not in model.parameters]:
        raise InputError(f"unknown parameter {unknown[0]!r}; the model has {model.parameters}")
    return np.array([values.get(name, 0.0) for name in model.parameters])


def tidy(theta: np.ndarray) -> tuple[float, ...]:
    """Round to the digits that labels show, so that equal labels mean equal θ."""
    return tuple(float(f"{value:.12g}") + 0.0 for value in theta)


def label(model: Model, theta: tuple[float, ...]) -> str:
    return _words(dict(zip(model.parameters, theta, strict=True)), zeros=True)


def _words(values: Mapping[str, float], zeros: bool) -> str:
    return " ".join(f"{name}={value:.12g}" for name, value in values.items() if zeros or value)


def _line(model: Model, theta: np.ndarray, swept: int) -> str:
    others = dict(zip(model.parameters, tidy(theta), strict=True))
    del others[name := model.parameters[swept]]
    fixed = _words(others, zeros=len(others) < _NAMED_ZEROS)
    return f"{name} at {fixed}" if fixed else name


def points(model: Model, sweep: Grid | Ray) -> Iterator[Point]:
    return _along_ray(model, sweep) if isinstance(sweep, Ray) else _on_grid(model, sweep)


def _on_grid(model: Model, grid: Grid) -> Iterator[Point]:
    if prod(map(len, grid.values())) > MOST_POINTS:
        raise LimitError(f"a grid has at most {MOST_POINTS:,} points")
    sizes = vector(model, {name: len(values) for name, values in grid.items()})
    swept = len(sizes) - 1 - int(sizes[::-1].argmax())
    for values in product(*grid.values()):
        theta = vector(model, dict(zip(grid, values, strict=True)))
        yield Point(tidy(theta), _line(model, theta, swept), swept)


def _along_ray(model: Model, ray: Ray) -> Iterator[Point]:
    origin, direction = vector(model, ray.origin), vector(model, ray.direction)
    if not direction.any():
        raise InputError("the direction is zero")
    swept = int(abs(direction).argmax())
    name = _line(model, origin, swept)
    if np.count_nonzero(direction) > 1:
        start = f" from {_words(ray.origin, False)}" if origin.any() else ""
        name = f"along {_words(ray.direction, False)}{start}"
    direction = direction / abs(direction[swept])
    for gamma in ray.gamma:
        distance = _first_crossing(model, origin, direction, gamma)
        yield Point(tidy(origin + distance * direction), name, swept)


def _first_crossing(model: Model, origin: np.ndarray, direction: np.ndarray, gamma: float) -> float:
    """The first distance of four significant digits that is at or past the crossing.

    So few digits make a readable label, and the same θ on every machine.
    """

    def excess(distances: np.ndarray) -> np.ndarray:
        return model.influences(origin + distances[:, None] * direction).sum(axis=1) - gamma

    start = excess(np.zeros(1))[0]
    if abs(start) < 1e-12:
        return 0.0
    steps, nearest = _STRENGTHS / model.max_log_odds(direction[None])[0], start
    for first in range(1, len(steps), _BATCH):
        found = excess(steps[first : first + _BATCH])
        if (crossed := found * start <= 0).any():
            end = first + int(crossed.argmax())
            break
        nearest = min(nearest, *found, key=abs)
    else:
        raise InputError(f"this ray never has γ = {gamma:g}; the nearest is {gamma + nearest:.4g}")
    low, high = steps[end - 1 : end + 1]
    while True:
        unit = 10.0 ** (np.floor(np.log10(high)) - 3)
        below, above = np.floor(low / unit), np.ceil(high / unit)
        while above - below > 1:
            middle = (below + above) // 2
            past = excess(np.array([middle * unit]))[0] * start <= 0
            below, above = (below, middle) if past else (middle, above)
        if above >= 1000:
            return above * unit
        low, high = below * unit, above * unit
