"""Lay out values of θ: on a grid, or along a ray at given values of Dobrushin's coefficient."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from gibbsfield.errors import InputError, LimitError
from gibbsfield.model.model import Model
from gibbsfield.study.config import Grid, Ray
from gibbsfield.study.parameters import Theta, tidy, vector, words

MOST_POINTS = 10_000
# A line's name leaves out the parameters that are zero, once it would list this many.
_NAMED_ZEROS = 4
# Log-odds at which a ray is searched. Past the last, every conditional law is 0 or 1 in floats.
_LOG_ODDS = np.concatenate([np.arange(0, 8, 1 / 16), np.geomspace(8, 800, 96)])
_SEARCHED_AT_ONCE = 16  # most rays cross within the first so many steps
_ROUNDING = 1e-12  # in γ: an origin this near is the point asked for
# Of a distance along a ray. So few make a readable label, and the same θ on every machine.
_DIGITS = 4

Excess = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Point:
    """A θ on one line of a sweep."""

    theta: Theta
    sweep: str  # names the line that it lies on
    swept: int  # the parameter that is plotted along that line


def points(model: Model, sweep: Grid | Ray) -> Iterator[Point]:
    return _along_ray(model, sweep) if isinstance(sweep, Ray) else _on_grid(model, sweep)


def _nonzero(values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value}


def _line(model: Model, theta: np.ndarray, swept: int) -> str:
    name = model.parameters[swept]
    others = dict(zip(model.parameters, tidy(theta), strict=True))
    del others[name]
    if len(others) >= _NAMED_ZEROS:
        others = _nonzero(others)
    return f"{name} at {words(others)}" if others else name


def _on_grid(model: Model, grid: Grid) -> Iterator[Point]:
    if prod(map(len, grid.values())) > MOST_POINTS:
        raise LimitError(f"a grid has at most {MOST_POINTS:,} points")
    sizes = vector(model, {name: len(values) for name, values in grid.items()})
    swept = int(np.flatnonzero(sizes == sizes.max())[-1])
    for values in product(*grid.values()):
        theta = vector(model, dict(zip(grid, values, strict=True)))
        yield Point(tidy(theta), _line(model, theta, swept), swept)


def _along_ray(model: Model, ray: Ray) -> Iterator[Point]:
    origin = vector(model, ray.origin)
    direction = vector(model, ray.direction)
    if not direction.any():
        raise InputError("the direction is zero")
    swept = int(abs(direction).argmax())
    name = _line(model, origin, swept)
    if np.count_nonzero(direction) > 1:
        start = f" from {words(_nonzero(ray.origin))}" if origin.any() else ""
        name = f"along {words(_nonzero(ray.direction))}{start}"
    direction = direction / abs(direction[swept])
    for gamma in ray.gamma:
        distance = _first_crossing(model, origin, direction, gamma)
        yield Point(tidy(origin + distance * direction), name, swept)


def _first_crossing(model: Model, origin: np.ndarray, direction: np.ndarray, gamma: float) -> float:
    """The first distance of `_DIGITS` significant digits that is at or past the crossing."""

    def excess(distances: np.ndarray) -> np.ndarray:
        return model.influences(origin + distances[:, None] * direction).sum(axis=1) - gamma

    start = excess(np.zeros(1))[0]
    if abs(start) < _ROUNDING:
        return 0.0
    steps = _LOG_ODDS / model.max_log_odds(direction[None])[0]
    nearest = start
    for first in range(1, len(steps), _SEARCHED_AT_ONCE):
        found = excess(steps[first : first + _SEARCHED_AT_ONCE])
        crossed = found * start <= 0
        if crossed.any():
            end = first + int(crossed.argmax())
            return _bisect(excess, start, steps[end - 1], steps[end])
        nearest = min(nearest, *found, key=abs)
    raise InputError(f"this ray never has γ = {gamma:g}; the nearest is {gamma + nearest:.4g}")


def _bisect(excess: Excess, start: float, low: float, high: float) -> float:
    """Bisect in units of the last digit, and again in smaller ones if a leading digit was lost."""
    while True:
        unit = 10.0 ** (np.floor(np.log10(high)) + 1 - _DIGITS)
        below = np.floor(low / unit)
        above = np.ceil(high / unit)
        while above - below > 1:
            middle = (below + above) // 2
            if excess(np.array([middle * unit]))[0] * start <= 0:
                above = middle
            else:
                below = middle
        if above >= 10 ** (_DIGITS - 1):
            return above * unit
        low, high = below * unit, above * unit
