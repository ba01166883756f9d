"""The joint law of a few sites as a table, estimated without a model.

Finite states are counted. On an interval the table holds the masses that a Legendre series
estimate of the density puts on Gauss nodes, so the same sums serve both kinds of state.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from math import log

import numpy as np
from numpy.polynomial import legendre

from gibbsfield.checks import whole_number
from gibbsfield.errors import InputError
from gibbsfield.model import cliques
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Interval, States, Values
from gibbsfield.windows.fields import Fields, pattern_diagram
from gibbsfield.windows.window import Window

_MOST_DEGREE = 48
_SLAB = 2**17  # numbers in a temporary array, few enough to stay in the processor's cache


def default_degrees(fields: Fields, interval: Interval) -> np.ndarray:
    """For each replicate, log|V|/2 + 1, and more where the values fill little of the interval.

    For an analytic density the bias falls geometrically with the degree, so a logarithm is
    enough, and the noise stays within a power of log|V| of |V|^(−1/2).
    """
    mask = fields.window.mask
    seen = fields.data.reshape(len(fields), -1) if mask is None else fields.data[:, mask]
    filled = np.clip(4 * seen.std(axis=1) / (interval.high - interval.low), 1 / _MOST_DEGREE, 1)
    degrees = np.rint((log(fields.window.sites) / 2 + 1) / filled)
    return np.minimum(degrees, _MOST_DEGREE).astype(int)


def alike(fields: Fields, kinds: np.ndarray) -> Iterator[tuple[int, np.ndarray, Fields]]:
    """Yield each kind, the rows of the replicates of that kind, and their fields."""
    for kind in np.unique(kinds).tolist():
        rows = kinds == kind
        part = fields if rows.all() else Fields(fields.data[rows], fields.states, fields.window)
        yield kind, rows, part


def check_degree(degree: int | None, most: int = _MOST_DEGREE) -> None:
    if degree is not None and whole_number("degree", degree, 1) > most:
        raise InputError(f"degree must be at most {most}, not {degree}")


@lru_cache(maxsize=4096)
def smoothness(term: Term, interval: Interval) -> int:
    """The polynomial degree in each site that represents a term to nine digits."""
    degree = cliques.degree(term, interval, 1e-9)
    if degree is None:
        raise InputError(
            f"the term {term} is not smooth on the whole interval, so it cannot be integrated "
            "against a density estimate; use a smooth statistic or the empirical estimator"
        )
    return degree


def few_states(terms: Sequence[Term], states: States) -> Values:
    """The states, or the fewest Gauss nodes from which the terms can be interpolated."""
    if not isinstance(states, Interval):
        return states
    return states.nodes(max(1, *(smoothness(term, states) for term in terms)) + 1)


def placements(window: Window, offsets: np.ndarray) -> np.ndarray:
    """Mark the corners at which all of `offsets` were observed; there must be some."""
    valid = window.placements(offsets)
    if not valid.any():
        raise InputError(
            f"the estimate needs the sites {offsets.tolist()} observed together, and they fit "
            f"nowhere on the observed sites of a window of shape {window.shape}"
        )
    return valid


def along_each(tables: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply every axis but the first by `matrix`."""
    for _ in range(tables.ndim - 1):
        tables = np.tensordot(tables, matrix, (1, 0))
    return tables


def _bases(
    units: Sequence[np.ndarray], size: int
) -> Iterator[tuple[slice, slice, np.ndarray, np.ndarray]]:
    """For slabs of units[site][row, point], yield the rows, the points, and the Legendre
    polynomials [row, polynomial, point] of all sites but the last, and of the last.
    """
    count, length = units[0].shape
    step = max(1, _SLAB // size ** max(len(units) - 1, 1))
    together = max(1, step // max(length, 1))
    for first in range(0, count, together):
        for start in range(0, length, step):
            rows, points = slice(first, first + together), slice(start, start + step)
            *others, last = (
                legendre.legvander(unit[rows, points], size - 1).swapaxes(1, 2) for unit in units
            )
            head = others[0] if others else last[:, :1]
            for other in others[1:]:
                head = (head[:, :, None] * other[:, None]).reshape(len(last), -1, last.shape[2])
            yield rows, points, head, last


def legendre_series(coefficients: np.ndarray, units: Sequence[np.ndarray]) -> np.ndarray:
    """Evaluate coefficients[row, a, b, …] at the points units[site][row, point] of [−1, 1]."""
    size, result = coefficients.shape[-1], np.empty(units[0].shape)
    matrices = coefficients.reshape(len(coefficients), -1, size)
    for rows, points, head, last in _bases(units, size):
        result[rows, points] = np.einsum("rap,rap->rp", matrices[rows] @ last, head)
    return result


class Frequencies(ABC):
    """Tables are [replicate, state of the first site, state of the second, …]."""

    values: Values

    @abstractmethod
    def law(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        """The estimated joint law of the sites at `offsets`, from all their placements."""

    @abstractmethod
    def site_contributions(
        self, fields: Fields, offsets: np.ndarray, amounts: np.ndarray
    ) -> np.ndarray:
        """What each placement's states look up in the tables `amounts`, at its first corner."""

    @abstractmethod
    def train(self, term: Term) -> Sequence[np.ndarray]:
        """A term as a product of one matrix a site: cores [rank, state, rank]."""

    @abstractmethod
    def function(self, offsets: np.ndarray, table: np.ndarray) -> LocalFunction:
        """The local function that one table stands for."""


class Counts(Frequencies):
    def __init__(self, values: Values) -> None:
        self.values = values

    def law(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        q, placed = len(self.values), placements(fields.window, offsets).sum()
        counts = fields.counts(pattern_diagram(q, len(offsets)), offsets)
        return counts.reshape(-1, *[q] * len(offsets)) / placed

    def site_contributions(
        self, fields: Fields, offsets: np.ndarray, amounts: np.ndarray
    ) -> np.ndarray:
        diagram = pattern_diagram(len(self.values), len(offsets))
        return fields.site_contributions([(diagram, offsets, amounts.reshape(len(fields), -1))])

    def train(self, term: Term) -> Sequence[np.ndarray]:
        return term.diagram(self.values).train

    def function(self, offsets: np.ndarray, table: np.ndarray) -> LocalFunction:
        return LocalFunction.from_table(offsets, table)


class Series(Frequencies):
    """Densities of `degree` in each site, on enough nodes to integrate `terms` against them."""

    def __init__(self, interval: Interval, degree: int, terms: Sequence[Term] = ()) -> None:
        self.interval, self.degree = interval, degree
        roughest = max((smoothness(term, interval) for term in terms), default=0)
        count = max(degree, (degree + roughest) // 2) + 1
        self.values = interval.nodes(count)
        self._transform = interval.transform(count)[: degree + 1]

    def _units(self, fields: Fields, offsets: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        valid = placements(fields.window, offsets)
        columns = fields.window.columns(self.interval.unit(fields.data), offsets)
        if fields.window.mask is None:
            return [column.reshape(len(fields), -1) for column in columns], valid
        box = valid[tuple(map(slice, fields.window.corners(offsets.max(axis=0))))]
        return [np.ascontiguousarray(column[:, box]) for column in columns], valid

    def moments(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        """The averages of products of Legendre polynomials, one for each site."""
        (units, valid), size = self._units(fields, offsets), self.degree + 1
        sums = np.zeros((len(fields), size ** (len(offsets) - 1), size))
        for rows, _, head, last in _bases(units, size):
            sums[rows] += head @ last.swapaxes(1, 2)
        return sums.reshape(-1, *[size] * len(offsets)) / valid.sum()

    def law(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        return along_each(self.moments(fields, offsets), self._transform)

    def site_contributions(
        self, fields: Fields, offsets: np.ndarray, amounts: np.ndarray
    ) -> np.ndarray:
        (units, valid), field = self._units(fields, offsets), np.zeros(fields.data.shape)
        field[:, valid] = legendre_series(along_each(amounts, self._transform.T), units)
        return field

    def train(self, term: Term) -> Sequence[np.ndarray]:
        # A term of many sites can be split only on few nodes; the cores are then interpolated.
        few = few_states([term], self.interval)
        onto = self.interval.point_masses(np.array(self.values), len(few))
        return [onto @ core for core in term.diagram(few).train]

    def function(self, offsets: np.ndarray, table: np.ndarray) -> LocalFunction:
        coefficients = along_each(table[None], self._transform.T)
        return LocalFunction.from_callable(offsets, partial(self._evaluate, coefficients))

    def _evaluate(self, coefficients: np.ndarray, *columns: np.ndarray) -> np.ndarray:
        units = [self.interval.unit(column).reshape(1, -1) for column in columns]
        return legendre_series(coefficients, units).reshape(columns[0].shape)
