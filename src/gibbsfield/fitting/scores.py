"""The score and curvature of the log pseudo-likelihood, over sites whose neighbours were seen.

A stencil is a site with its neighbours. Each class has `neighbours`, the number of `sites` that
count, and `scale`: roughly one site's curvature in each parameter.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy.special import softmax

from gibbsfield.fitting.continuous_scores import Energy, Quadrature, Stencils, add_sites
from gibbsfield.fitting.pair_scores import PairScores
from gibbsfield.model.diagram import Diagram, combine
from gibbsfield.model.expression import Offset
from gibbsfield.model.interactions import interactions
from gibbsfield.model.model import Model
from gibbsfield.sampling.layout import strides
from gibbsfield.windows.fields import Fields

_ROUNDING = 1e-13  # beside a potential's largest Legendre coefficient, or entry
_MEAN_SQUARE_OF_PAIR = 1 / 9  # of P_1(x)·P_1(y), for uniform states
# Gauss nodes for a site's law: these for its exponential, and two a degree for its moments.
_LAW_NODES = 20
_MAX_DOUBLINGS = 5  # of the nodes, for a narrow law: down to about 1/400 of the interval
_NO_SITE_SCORES = np.zeros((0, 0, 0), np.float32)


def _stencil(neighbours: np.ndarray) -> np.ndarray:
    """A site and its neighbours in lexicographic order, from their first corner."""
    offsets = np.insert(neighbours, len(neighbours) // 2, 0, axis=0)
    return offsets - offsets.min(axis=0)


def _interacting_lags(model: Model) -> set[Offset]:
    """The lags between sites that interact. A wide term is taken to join all its sites."""
    lags: set[Offset] = set()
    for potential in model.basis:
        found = interactions(potential, model.finite_states)
        for support in [*found.parts, *(term.sites for term in found.wide_terms)]:
            sites = np.array(support)
            differences = (sites[:, None] - sites).reshape(-1, model.dim)
            lags.update(map(tuple, differences.tolist()))
    return lags


@lru_cache(maxsize=16)
def _cases(model: Model) -> tuple[np.ndarray, Diagram]:
    """The neighbours, and a diagram that reads their stencil and gives class·q + the site's state.

    A site that only shares a written term with the origin, and has no effect on it, is left out.
    """
    q = len(model.finite_states)
    classes = Diagram(model.conditional.diagram.layers, np.arange(len(model.conditional.features)))
    matters = np.array([(layer != layer[:, :1]).any() for layer in classes.layers], bool)
    # Where terms cancel, rounding can make a neighbour seem to matter, even on one side alone.
    lags = _interacting_lags(model)
    matters &= np.array([tuple(lag) in lags for lag in model.neighbours.tolist()], bool)
    matters &= matters[::-1]
    for place in np.flatnonzero(~matters)[::-1]:
        classes = classes.fixed(place, 0)
    size = len(classes.layers) + 1
    centre = size // 2
    around = classes.embedded([place for place in range(size) if place != centre], size, q)
    own = Diagram.from_table(np.arange(float(q))).embedded([centre], size, q)
    return model.neighbours[matters], combine(lambda kind, state: kind * q + state, [around, own])


class FiniteScores:
    """Finite states. The data enter as counts of each state in each class of `Conditional`, so
    this is a multinomial logistic regression.
    """

    def __init__(self, model: Model, fields: Fields) -> None:
        self._fields = fields
        self.neighbours, self._diagram = _cases(model)
        self._stencil = _stencil(self.neighbours)
        self._case_of_leaf = self._diagram.leaves.astype(int)
        features = model.conditional.features
        classes, q, _ = features.shape
        counts = np.zeros((len(fields), classes * q), np.int64)
        counts[:, self._case_of_leaf] = fields.counts(self._diagram, self._stencil)
        counts = counts.reshape(len(fields), classes, q)
        self._seen = counts.sum(axis=(0, 2)) > 0  # the other classes need no work
        self._counts = counts[:, self._seen].astype(float)
        self._features = features[self._seen]
        self.sites = int(counts[0].sum())
        self.scale = (features**2).mean(axis=(0, 1))

    def _law(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P[row, class, state], and the features' means [row, class, parameter]."""
        # With the few states on the first axis, numpy's sums over them are fast.
        energy = (self._features @ theta.T).transpose(1, 0, 2)
        law = softmax(energy, axis=0).transpose(1, 2, 0)  # [class, row, state]
        means = law @ self._features
        return law.swapaxes(0, 1), means.swapaxes(0, 1)

    def totals(self, theta: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The summed score [row, parameter], and minus its derivative."""
        counts = self._counts[rows]
        class_sizes = counts.sum(axis=2, keepdims=True)
        law, means = self._law(theta)
        features = self._features.reshape(-1, theta.shape[1])
        expected = (class_sizes * law).reshape(len(rows), len(features))
        score = (counts.reshape(expected.shape) - expected) @ features
        squares = (features.T * expected[:, None]) @ features
        return score, squares - (class_sizes * means).swapaxes(1, 2) @ means

    def by_site(self, theta: np.ndarray) -> np.ndarray:
        """Each site's score, [replicate, parameter, *shape], at its stencil's first corner."""
        replicates, parameters = theta.shape
        _, means = self._law(theta)
        scores = np.zeros((replicates, len(self._seen), *self._features.shape[1:]), np.float32)
        scores[:, self._seen] = self._features - means[:, :, None]
        by_leaf = scores.reshape(replicates, -1, parameters)[:, self._case_of_leaf]
        by_parameter = [
            self._fields.site_contributions([(self._diagram, self._stencil, by_leaf[..., k])])
            for k in range(parameters)
        ]
        return np.stack(by_parameter, axis=1)


class ContinuousScores:
    """States on an interval. Each site's law is integrated by Gauss–Legendre quadrature."""

    def __init__(self, model: Model, fields: Fields) -> None:
        self._cliques = model.cliques
        self._window = fields.window
        self.neighbours = model.neighbours
        offsets = _stencil(self.neighbours)
        self._valid = fields.window.placements(offsets)
        unit = fields.window.extended(self._cliques.interval.unit(fields.data), offsets.max(axis=0))
        stored_shape = unit.shape[1:]
        shifts = offsets @ strides(stored_shape)
        centre = len(offsets) // 2
        self._stencils = Stencils(
            values=np.ascontiguousarray(unit, float).reshape(len(fields), -1),
            corners=np.ravel_multi_index(np.nonzero(self._valid), stored_shape),
            shifts=np.array([shifts[centre], *np.delete(shifts, centre)]),
        )
        self.sites = len(self._stencils.corners)

        site, links = self._cliques.series(np.eye(len(model.basis)))
        own = np.zeros_like(links[:, :1])
        own[:, 0, :, 0] = site  # a term of the site alone is a link with P_0 = 1
        # [parameter, a − 1, place, b]. P_0 of the site is a constant, which leaves its law alone.
        table = np.concatenate([own, links], axis=1).swapaxes(1, 2)[:, 1:]
        nonzero = abs(table) > _ROUNDING * abs(table).max(axis=(1, 2, 3), keepdims=True)
        self._energy = Energy(np.argwhere(nonzero), table[nonzero])
        self.scale = (table**2).sum(axis=(1, 2, 3)) * _MEAN_SQUARE_OF_PAIR

    def _sums(self, theta: np.ndarray, rows: np.ndarray, site_scores: np.ndarray) -> np.ndarray:
        """The results of `add_sites`; NaN for a law that is too narrow to integrate."""
        sums = np.zeros((len(rows), theta.shape[1], theta.shape[1] + 1))
        # A row's nodes follow its own laws, so that its result does not depend on the others.
        waiting = np.arange(len(rows))
        for doublings in range(_MAX_DOUBLINGS + 1):
            quadrature = self._quadrature(doublings)
            too_narrow = add_sites(
                self._stencils, rows, waiting, self._energy, theta, quadrature, sums, site_scores
            )
            waiting = waiting[too_narrow]
            if not len(waiting):
                break
            sums[waiting] = 0
            if len(site_scores):
                site_scores[waiting] = 0
        sums[waiting] = np.nan
        return sums

    def _quadrature(self, doublings: int) -> Quadrature:
        interval = self._cliques.interval
        degree = self._cliques.site.shape[1] - 1
        count = (_LAW_NODES + 2 * degree) * 2**doublings
        polynomials = legendre.legvander(interval.unit(np.array(interval.nodes(count))), degree)
        return Quadrature(polynomials.T[1:].copy(), interval.weights(count))

    def totals(self, theta: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The summed score [row, parameter], and minus its derivative."""
        sums = self._sums(theta, rows, _NO_SITE_SCORES)
        return sums[:, :, -1], sums[:, :, :-1]

    def by_site(self, theta: np.ndarray) -> np.ndarray:
        """Each site's score, [replicate, parameter, *shape], at its stencil's first corner."""
        site_scores = np.zeros((*theta.shape, self.sites), np.float32)
        self._sums(theta, np.arange(len(theta)), site_scores)
        scores = np.zeros((*theta.shape, *self._window.shape), np.float32)
        scores[:, :, self._valid] = site_scores
        return scores


Scores = FiniteScores | PairScores | ContinuousScores


def scores_of(model: Model, fields: Fields) -> Scores:
    if model.continuous:
        return ContinuousScores(model, fields)
    if model.pairs is None or model.pairs.fits_a_table:
        return FiniteScores(model, fields)
    sizes = abs(model.pairs.links).max(axis=(2, 3))  # [potential, neighbour]
    acting = (sizes > _ROUNDING * sizes.max(axis=1, keepdims=True, initial=0)).any(axis=0)
    acting &= acting[::-1]  # in spite of rounding, the stencil must be symmetric
    neighbours = model.neighbours[acting]
    return PairScores(model.pairs, acting, neighbours, _stencil(neighbours), fields)
