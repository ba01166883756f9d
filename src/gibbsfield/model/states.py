"""State spaces. An interval becomes a weighted finite set of Gauss–Legendre nodes."""

from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from gibbsfield import limits
from gibbsfield.errors import InputError, LimitError

Values = tuple[float, ...]


@cache
def _gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    return legendre.leggauss(count)


@dataclass(frozen=True)
class Interval:
    """Continuous states from `low` to `high`, with Lebesgue measure as the reference."""

    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        numbers = isinstance(self.low, Real) and isinstance(self.high, Real)
        if not numbers or not -np.inf < self.low < self.high < np.inf:
            raise InputError(f"an interval needs finite low < high, not {self.low}, {self.high}")

    def unit(self, values: np.ndarray) -> np.ndarray:
        """Map the interval onto [−1, 1]."""
        return (2 * values - self.low - self.high) / (self.high - self.low)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self.low + (unit + 1) * (self.high - self.low) / 2

    def nodes(self, count: int) -> Values:
        return tuple(self.from_unit(_gauss(count)[0]).tolist())

    def weights(self, count: int) -> np.ndarray:
        return _gauss(count)[1] * (self.high - self.low) / 2

    def transform(self, count: int) -> np.ndarray:
        """The matrix from values at the nodes to Legendre coefficients."""
        nodes, weights = _gauss(count)
        inverse_norms = np.arange(count)[:, None] + 0.5
        return inverse_norms * legendre.legvander(nodes, count - 1).T * weights

    def point_masses(self, values: np.ndarray, count: int, degree: int | None = None) -> np.ndarray:
        """Weights on the nodes that act as a unit mass at each value on polynomials to `degree`."""
        degree = count - 1 if degree is None else degree
        return legendre.legvander(self.unit(values), degree) @ self.transform(count)[: degree + 1]


States = Values | Interval


def as_states(states: Any) -> States:
    if isinstance(states, Interval):
        return states
    try:
        # Through numpy, so that the text "01" is not read as two states.
        values = tuple(map(float, np.array(states, float)))
    except (TypeError, ValueError):
        raise InputError(f"states must be numbers or an Interval, not {states!r}") from None
    if len(values) > limits.STATES:
        raise LimitError(f"{len(values)} states are more than the limit of {limits.STATES}")
    if len(values) < 2 or len(set(values)) < len(values) or not np.isfinite(values).all():
        raise InputError(f"states must be two or more distinct finite numbers, not {states!r}")
    return values
