"""Estimates of the local characteristic: a site's law given its 2d neighbours.

Each works on a flattened copy of the fields, extended around a torus. A star is a site with its
neighbours, and what belongs to one is kept at the first corner of its box.
"""

from abc import ABC, abstractmethod
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre
from scipy.special import softmax

from gibbsfield.estimators.plugin.requirements import placements
from gibbsfield.estimators.plugin.stderr import Contributions
from gibbsfield.fitting.continuous_scores import nodes_for
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.linalg import inverse
from gibbsfield.model import families
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval
from gibbsfield.sampling.layout import strides
from gibbsfield.windows.fields import Fields

# The kinds of `Characteristic.planes`.
OBSERVED = 0  # a unit mass at the site's own state
INTEGRATED = 1  # the estimated law at the centre of the star

_QUADRATURE_ERROR = 1e-9  # of a fitted law's moments; as fine as the terms' own series


@cache
def star(dim: int) -> np.ndarray:
    """A site and its neighbours in lexicographic order, which puts the site at place `dim`."""
    steps = np.eye(dim, dtype=np.int64)
    return np.concatenate([-steps, np.zeros((1, dim), np.int64), steps[::-1]])


class Characteristic(ABC):
    """An estimated local characteristic, at every star of some fields.

    `planes[kind, state, row, place]` weighs the states. `solved` says which rows have an estimate.
    `span` is the farthest that will be read from a corner.
    """

    def __init__(self, fields: Fields, span: np.ndarray, states: int) -> None:
        self._fields = fields
        self._dim = len(span)
        extended = fields.window.extended(fields.filled, span)
        self._stored_shape = extended.shape[1:]
        self._data = extended.reshape(len(fields), -1)
        self._star = star(self._dim) + 1
        self._valid = placements(fields.window, self._star)
        self._corners = self._data.shape[1] - self.shifts(self._star)[-1]  # whose star is stored
        self._counted = self.flattened(self._valid)[: self._corners]  # 1 for an observed star
        self.planes = np.zeros((2, states, *self._data.shape))
        self.solved = np.ones(len(fields), bool)

    def shifts(self, offsets: np.ndarray) -> np.ndarray:
        """How many places beyond a corner each offset lies."""
        return offsets @ strides(self._stored_shape)

    def flattened(self, on_window: np.ndarray) -> np.ndarray:
        whole = np.zeros(self._stored_shape)
        whole[tuple(map(slice, on_window.shape))] = on_window
        return whole.ravel()

    def on_window(self, flat: np.ndarray) -> np.ndarray:
        box = tuple(map(slice, self._fields.data.shape))
        return flat.reshape(-1, *self._stored_shape)[box]

    def _centre_and_neighbours(self, flat: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """For each site of the star, what it sees from every corner."""
        seen = [flat[..., shift : shift + self._corners] for shift in self.shifts(self._star)]
        centre = seen.pop(self._dim)
        return centre, seen

    def contributions(self, gradient: np.ndarray) -> Contributions:
        """What each observed star adds, through the fit, to a number with the given gradient in
        `planes[INTEGRATED]`.
        """
        return Contributions(self.influence(gradient), self._valid, self._star)

    @abstractmethod
    def influence(self, gradient: np.ndarray) -> np.ndarray:
        """The amounts of `contributions`: [row, *shape]."""


class Tallied(Characteristic):
    """Finite states: the share of each state among the sites with the same neighbours."""

    def __init__(self, fields: Fields, span: np.ndarray, states: int) -> None:
        super().__init__(fields, span, states)
        centre, neighbours = self._centre_and_neighbours(self._data)
        self._pattern, self._patterns = _numbered_patterns(neighbours, states)
        self._cell = centre.astype(np.int64) * self._patterns + self._pattern
        weights = np.tile(self._counted, len(fields))
        counts = np.bincount(self._cell.ravel(), weights, states * self._patterns)
        counts = counts.reshape(states, self._patterns)
        # A pattern that was never seen is never used, since an integrated site is observed.
        self._pattern_counts = np.maximum(counts.sum(axis=0), 1)
        self._law = counts / self._pattern_counts
        for state, chances in enumerate(self._law):
            self.planes[OBSERVED, state] = self._data == state
            self.planes[INTEGRATED, state, :, : self._corners] = chances.take(self._pattern)

    def influence(self, gradient: np.ndarray) -> np.ndarray:
        pattern = self._pattern.ravel()
        by_state = gradient[..., : self._corners]
        in_law = np.array([np.bincount(pattern, each.ravel(), self._patterns) for each in by_state])
        # One more count in a cell raises its share, and lowers all those of its pattern.
        in_counts = (in_law - (in_law * self._law).sum(axis=0)) / self._pattern_counts
        flat = np.zeros(self._data.shape)
        flat[:, : self._corners] = in_counts.take(self._cell) * self._counted
        return self.on_window(flat)


def _numbered_patterns(neighbours: list[np.ndarray], states: int) -> tuple[np.ndarray, int]:
    """A number for the neighbours' pattern at each [row, corner], and how many numbers there are.

    No two rows share a number, so that one count serves them all.
    """
    rows = len(neighbours[0])
    number = np.arange(rows)[:, None] * states + neighbours[0]
    for neighbour in neighbours[1:]:
        number *= states
        number += neighbour
    possible = rows * states ** len(neighbours)
    if possible <= number.size:
        return number, possible
    # Most patterns cannot occur in so few sites, so number only those that do.
    seen, renumbered = np.unique(number, return_inverse=True)
    return renumbered.reshape(number.shape), len(seen)


@cache
def _sieve(degree: int, dim: int, interval: Interval) -> Model:
    return families.sieve(degree, dim, interval.low, interval.high)


class Fitted(Characteristic):
    """Continuous states: polynomial clique functions of `degree`, a sieve (Grenander 1981), fitted
    by maximum pseudo-likelihood (Besag 1975).

    The planes weigh `states` Gauss nodes, and integrate polynomials of lower degree. The law itself
    is found on as many nodes as it needs.
    """

    def __init__(self, fields: Fields, span: np.ndarray, states: int, degree: int) -> None:
        super().__init__(fields, span, states)
        interval = fields.states
        assert isinstance(interval, Interval)
        model = _sieve(degree, self._dim, interval)
        self._cliques = model.cliques
        self._likelihood = PseudoLikelihood(model, fields)
        theta, self.solved = self._likelihood.maximise()
        self._theta = np.where(self.solved[:, None], theta, 0)

        at_sites = legendre.legvander(interval.unit(self._data), degree).swapaxes(1, 2)
        _, self._at_neighbours = self._centre_and_neighbours(at_sites)
        site, links = model.cliques.series(self._theta)
        from_neighbours = sum(links[:, i] @ at for i, at in enumerate(self._at_neighbours))
        series = site[:, :, None] + from_neighbours  # the centre's energy, [row, a, corner]

        for_moments, _ = model.cliques.nodes_needed(self._theta, states - 1, _QUADRATURE_ERROR)
        for_narrow_laws = nodes_for(series.swapaxes(1, 2)[:, self._counted > 0]) + states // 2
        node_count = max(for_moments, for_narrow_laws)
        nodes = np.array(interval.nodes(node_count))
        self._at_nodes = legendre.legvander(interval.unit(nodes), degree)
        self._onto_planes = interval.point_masses(nodes, states)
        energy = self._at_nodes @ series  # like the law, [row, node, corner]
        self._law = softmax(energy + np.log(interval.weights(node_count))[:, None], axis=1)
        self.planes[OBSERVED] = np.moveaxis(interval.point_masses(self._data, states), -1, 0)
        on_planes = self._onto_planes.T @ self._law
        self.planes[INTEGRATED, ..., : self._corners] = on_planes.swapaxes(0, 1)

    @cached_property
    def _inverse_curvature(self) -> np.ndarray:
        return inverse(self._likelihood.curvature(self._theta))

    @cached_property
    def _site_scores(self) -> np.ndarray:
        return self._likelihood.site_scores(self._theta)

    def influence(self, gradient: np.ndarray) -> np.ndarray:
        # The chain rule, back through the steps of `__init__`.
        in_law = self._onto_planes @ gradient[..., : self._corners].swapaxes(0, 1)
        in_law -= (in_law * self._law).sum(axis=1, keepdims=True)
        in_series = self._at_nodes.T @ (in_law * self._law)
        in_links = np.stack([in_series @ at.swapaxes(1, 2) for at in self._at_neighbours], axis=1)
        site, links = self._cliques.series(np.eye(self._theta.shape[1]))
        in_theta = in_series.sum(axis=2) @ site.T + np.einsum("rjab,kjab->rk", in_links, links)
        # A site moves the fitted θ by the inverse curvature times its score.
        in_scores = np.einsum("rk,rkj->rj", in_theta, self._inverse_curvature)
        return np.einsum("rk,rk...->r...", in_scores, self._site_scores)
