"""Estimates of the local characteristic: a site's law given its 2d neighbours.

Each works on a flattened copy of the fields, extended around a torus. A star is a site with its
neighbours, and what belongs to one is kept at the first corner of its box.
"""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from gibbsfield.estimators.plugin.frequencies import placements
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.fitting.scores import scores_of
from gibbsfield.linalg import inverse
from gibbsfield.model import families
from gibbsfield.model.conditional import softmax
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields


@cache
def star(dim: int) -> np.ndarray:
    """A site and its neighbours in lexicographic order, which puts the site at place `dim`."""
    unit = np.eye(dim, dtype=np.int64)
    return np.concatenate([-unit, 0 * unit[:1], unit[::-1]])


class Characteristic(ABC):
    """`planes[kind, state, row, place]` weighs the states. Kind 0 is a unit mass at the site's
    own state, and kind 1 the estimated law at the centre of the star.
    """

    planes: np.ndarray
    solved: np.ndarray

    def __init__(self, fields: Fields, span: np.ndarray, states: int) -> None:
        self._fields, self._dim = fields, len(span)
        data = fields.window.extended(fields.filled, span)
        self.stored, self._data = data.shape[1:], data.reshape(len(fields), -1)
        self.offsets = star(self._dim) + 1
        self.valid = placements(fields.window, self.offsets)
        self._shifts = self.shifts(self.offsets)
        self._length = self._data.shape[1] - self._shifts[-1]
        self.planes = np.zeros((2, states, *self._data.shape))
        self.solved = np.ones(len(fields), bool)

    def shifts(self, offsets: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(offsets.T), self.stored)

    def flattened(self, array: np.ndarray) -> np.ndarray:
        whole = np.zeros(self.stored)
        whole[tuple(map(slice, array.shape))] = array
        return whole.ravel()

    def on_window(self, flat: np.ndarray) -> np.ndarray:
        box = tuple(map(slice, self._fields.data.shape))
        return flat.reshape(-1, *self.stored)[box]

    def _columns(self, flat: np.ndarray) -> list[np.ndarray]:
        """For each site of the star, what it sees from every corner."""
        return [flat[..., shift : shift + self._length] for shift in self._shifts]

    @abstractmethod
    def influence(self, gradient: np.ndarray) -> np.ndarray:
        """What each observed star adds, through the fit, to a number with the given gradient in
        `planes[1]`: [row, *shape].
        """


class Tallied(Characteristic):
    """Finite states: the share of each state among the sites with the same neighbours."""

    def __init__(self, fields: Fields, span: np.ndarray, states: int) -> None:
        super().__init__(fields, span, states)
        around = self._columns(self._data)
        centre, kind = around.pop(self._dim), np.arange(len(fields))[:, None] * states + around[0]
        for column in around[1:]:
            kind *= states
            kind += column
        self._kinds = len(fields) * states ** len(around)
        if self._kinds > kind.size:
            # Most patterns cannot occur in so few sites, so number only those that do.
            seen, numbers = np.unique(kind, return_inverse=True)
            self._kinds, kind = len(seen), numbers.reshape(kind.shape)
        self._kind, self._cell = kind, centre.astype(np.int64) * self._kinds + kind
        self._counted = self.flattened(self.valid)[: self._length]
        weights = np.tile(self._counted, len(fields))
        counts = np.bincount(self._cell.ravel(), weights, states * self._kinds).reshape(states, -1)
        # A pattern that was never seen is never used, since an integrated site is observed.
        self._sizes = np.maximum(counts.sum(axis=0), 1)
        self._law = counts / self._sizes
        for state in range(states):
            self.planes[0, state] = self._data == state
            self.planes[1, state, :, : self._length] = self._law[state].take(kind)

    def influence(self, gradient: np.ndarray) -> np.ndarray:
        kind, used = self._kind.ravel(), gradient[..., : self._length]
        slope = np.array([np.bincount(kind, each.ravel(), self._kinds) for each in used])
        amounts = (slope - (slope * self._law).sum(axis=0)) / self._sizes
        flat = np.zeros(self._data.shape)
        flat[:, : self._length] = amounts.take(self._cell) * self._counted
        return self.on_window(flat)


@cache
def _sieve(degree: int, dim: int, interval: Interval) -> Model:
    return families.sieve(degree, dim, interval.low, interval.high)


class Fitted(Characteristic):
    """Continuous states: polynomial clique functions, fitted by maximum pseudo-likelihood.

    The planes weigh `states` Gauss nodes, and integrate polynomials of lower degree.
    """

    def __init__(self, fields: Fields, span: np.ndarray, states: int, degree: int) -> None:
        super().__init__(fields, span, states)
        interval = fields.states
        assert isinstance(interval, Interval)
        self._model = _sieve(degree, self._dim, interval)
        theta, self.solved = PseudoLikelihood(self._model, fields).maximise()
        self._theta = np.where(self.solved[:, None], theta, 0)
        count = self._model.cliques.nodes_needed(self._theta, states - 1, 1e-9)[0]
        nodes = np.array(interval.nodes(count))
        self._at = legendre.legvander(interval.unit(nodes), degree)
        self._onto = interval.point_masses(nodes, states)
        self._around = self._columns(
            legendre.legvander(interval.unit(self._data), degree).swapaxes(1, 2)
        )
        del self._around[self._dim]
        site, links = self._model.cliques.series(self._theta)
        series = site[:, :, None] + sum(links[:, i] @ p for i, p in enumerate(self._around))
        self._law = softmax(self._at @ series + np.log(interval.weights(count))[:, None], 1)
        self.planes[0] = np.moveaxis(interval.point_masses(self._data, states), -1, 0)
        self.planes[1, ..., : self._length] = (self._onto.T @ self._law).swapaxes(0, 1)
        self._scores: tuple[np.ndarray, np.ndarray] | None = None

    def influence(self, gradient: np.ndarray) -> np.ndarray:
        if self._scores is None:
            scores = scores_of(self._model, self._fields)
            curvature = scores.totals(self._theta, np.arange(len(self._theta)))[1]
            self._scores = inverse(curvature), scores.by_site(self._theta)
        at_nodes = self._onto @ gradient[..., : self._length].swapaxes(0, 1)
        at_nodes -= (at_nodes * self._law).sum(axis=1, keepdims=True)
        in_series = self._at.T @ (at_nodes * self._law)
        in_links = np.stack([in_series @ p.swapaxes(1, 2) for p in self._around], axis=1)
        site, links = self._model.cliques.series(np.eye(len(self._model.basis)))
        in_theta = in_series.sum(axis=2) @ site.T + np.einsum("rjab,kjab->rk", in_links, links)
        weights = np.einsum("rk,rkj->rj", in_theta, self._scores[0])
        return np.einsum("rk,rk...->r...", weights, self._scores[1])
