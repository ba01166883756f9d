"""The joint law of a few sites as a table, estimated without a model.

Finite states are counted. On an interval the table holds the masses that a Legendre series
estimate of the density puts on Gauss nodes, so the same sums serve both kinds of state.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from math import log

import numpy as np

from gibbsfield.estimators.plugin import legendre_series
from gibbsfield.estimators.plugin.legendre_series import along_each
from gibbsfield.estimators.plugin.requirements import (
    MAX_SERIES_DEGREE,
    few_states,
    placements,
    polynomial_degree,
)
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.smoothness import SmoothSeries
from gibbsfield.model.states import Interval, Values
from gibbsfield.windows.fields import Fields, pattern_diagram

_WIDTH_IN_DEVIATIONS = 4  # values fill about two standard deviations on each side of their mean


def default_degrees(fields: Fields, interval: Interval) -> np.ndarray:
    """For each replicate, log|V|/2 + 1, and more where the values fill little of the interval.

    For an analytic density the bias falls geometrically with the degree, so a logarithm is
    enough, and the noise stays within a power of log|V| of |V|^(−1/2).
    """
    mask = fields.window.mask
    seen = fields.data.reshape(len(fields), -1) if mask is None else fields.data[:, mask]
    filled = _WIDTH_IN_DEVIATIONS * seen.std(axis=1) / (interval.high - interval.low)
    filled = np.clip(filled, 1 / MAX_SERIES_DEGREE, 1)
    degrees = np.rint((log(fields.window.sites) / 2 + 1) / filled)
    return np.minimum(degrees, MAX_SERIES_DEGREE).astype(int)


class Frequencies(ABC):
    """Estimates joint laws, as tables [replicate, first site, second site, …] over `values`."""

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
        """A term as a tensor train, a product of one matrix a site: cores [rank, state, rank]."""

    @abstractmethod
    def function(self, offsets: np.ndarray, table: np.ndarray) -> LocalFunction:
        """The local function that one table stands for."""


class Counts(Frequencies):
    """Finite states: the relative frequency of each pattern."""

    def __init__(self, values: Values) -> None:
        self.values = values

    def law(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        q = len(self.values)
        placed = placements(fields.window, offsets).sum()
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
    """Continuous states: the orthogonal series estimate (Čencov 1962), of `degree` in each site.

    It is held on enough nodes to integrate `terms` against it.
    """

    def __init__(self, interval: Interval, degree: int, terms: Sequence[Term] = ()) -> None:
        self.interval = interval
        self.degree = degree
        term_degree = max((polynomial_degree(term, interval) for term in terms), default=0)
        # n Gauss nodes integrate degree 2n − 1: a density times another, or times a term.
        node_count = max(degree, (degree + term_degree) // 2) + 1
        self.values = interval.nodes(node_count)
        self._to_coefficients = interval.transform(node_count)[: degree + 1]

    def _units(self, fields: Fields, offsets: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each site's values [replicate, placement] on [−1, 1], and the placements' corners."""
        window = fields.window
        valid = placements(window, offsets)
        columns = window.columns(self.interval.unit(fields.data), offsets)
        if window.mask is None:
            return [column.reshape(len(fields), -1) for column in columns], valid
        box = tuple(map(slice, window.corners(offsets.max(axis=0))))
        return [np.ascontiguousarray(column[:, valid[box]]) for column in columns], valid

    def moments(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        """The averages of products of Legendre polynomials, one for each site."""
        units, valid = self._units(fields, offsets)
        return legendre_series.sum_products(units, self.degree + 1) / valid.sum()

    def law(self, fields: Fields, offsets: np.ndarray) -> np.ndarray:
        return along_each(self.moments(fields, offsets), self._to_coefficients)

    def site_contributions(
        self, fields: Fields, offsets: np.ndarray, amounts: np.ndarray
    ) -> np.ndarray:
        units, valid = self._units(fields, offsets)
        coefficients = along_each(amounts, self._to_coefficients.T)
        contributions = np.zeros(fields.data.shape)
        contributions[:, valid] = legendre_series.evaluate(coefficients, units)
        return contributions

    def train(self, term: Term) -> Sequence[np.ndarray]:
        # A term of many sites can be split only on few nodes; the cores are then interpolated.
        few = few_states([term], self.interval)
        interpolate = self.interval.point_masses(np.array(self.values), len(few))
        return [interpolate @ core for core in term.diagram(few).train]

    def function(self, offsets: np.ndarray, table: np.ndarray) -> LocalFunction:
        coefficients = along_each(table[None], self._to_coefficients.T)
        return LocalFunction.from_callable(
            offsets, SmoothSeries(partial(self._evaluate, coefficients))
        )

    def _evaluate(self, coefficients: np.ndarray, *columns: np.ndarray) -> np.ndarray:
        units = [self.interval.unit(column).reshape(1, -1) for column in columns]
        return legendre_series.evaluate(coefficients, units).reshape(columns[0].shape)
