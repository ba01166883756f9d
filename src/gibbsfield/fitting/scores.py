"""The score and curvature of the log pseudo-likelihood, over sites whose neighbours were seen."""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.polynomial import legendre

from gibbsfield.model.conditional import softmax
from gibbsfield.model.diagram import Diagram, combine
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields


def _stencil(neighbours: np.ndarray) -> np.ndarray:
    """A site and its neighbours in lexicographic order, from their first corner."""
    offsets = np.insert(neighbours, len(neighbours) // 2, 0, axis=0)
    return offsets - offsets.min(axis=0)


@lru_cache(maxsize=16)
def _cases(model: Model) -> tuple[np.ndarray, Diagram]:
    """The neighbours, and a diagram that reads their stencil and gives class·q + the site's state.

    A site that only shares a written term with the origin, and has no effect on it, is left out.
    """
    q = len(model.finite_states)
    classes = Diagram(model.conditional.diagram.layers, np.arange(len(model.conditional.features)))
    matters = np.array([(layer != layer[:, :1]).any() for layer in classes.layers], bool)
    # Rounding can make a neighbour seem to matter, but the stencil must be symmetric.
    matters &= matters[::-1]
    for place in np.flatnonzero(~matters)[::-1]:
        classes = classes.fixed(place, 0)
    count = len(classes.layers)
    around = classes.embedded([i for i in range(count + 1) if i != count // 2], count + 1, q)
    own = Diagram.from_table(np.arange(float(q))).embedded([count // 2], count + 1, q)
    return model.neighbours[matters], combine(lambda kind, state: kind * q + state, [around, own])


class FiniteScores:
    def __init__(self, model: Model, fields: Fields) -> None:
        self._fields = fields
        self.neighbours, self._diagram = _cases(model)
        self._offsets = _stencil(self.neighbours)
        features = model.conditional.features
        self._leaves = self._diagram.leaves.astype(int)
        counts = np.zeros((len(fields), features[..., 0].size), np.int64)
        counts[:, self._leaves] = fields.counts(self._diagram, self._offsets)
        counts = counts.reshape(len(fields), *features.shape[:2])
        self._seen = counts.sum(axis=(0, 2)) > 0
        self._counts, self._features = counts[:, self._seen].astype(float), features[self._seen]
        self.sites = int(counts[0].sum())
        self.scale = (features**2).mean(axis=(0, 1))

    def _law(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P[row, class, state], and the features' means [row, class, parameter]."""
        law = softmax((self._features @ theta.T).transpose(1, 0, 2), 0).transpose(1, 2, 0)
        return law.transpose(1, 0, 2), (law @ self._features).transpose(1, 0, 2)

    def totals(self, theta: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The summed score [row, parameter], and minus its derivative."""
        counts, (law, means) = self._counts[rows], self._law(theta)
        sizes = counts.sum(axis=2, keepdims=True)
        flat = self._features.reshape(-1, theta.shape[1])
        expected = (sizes * law).reshape(len(rows), len(flat))
        second = (flat.T * expected[:, None]) @ flat
        score = (counts.reshape(expected.shape) - expected) @ flat
        return score, second - (sizes * means).transpose(0, 2, 1) @ means

    def by_site(self, theta: np.ndarray) -> np.ndarray:
        """Each site's score, [replicate, parameter, *shape], at its stencil's first corner."""
        scores = np.zeros((len(theta), len(self._seen), *self._features.shape[1:]), np.float32)
        scores[:, self._seen] = self._features - self._law(theta)[1][:, :, None]
        amounts = scores.reshape(len(theta), -1, theta.shape[1])[:, self._leaves]
        layers = [[(self._diagram, self._offsets, each)] for each in amounts.transpose(2, 0, 1)]
        return np.stack([self._fields.site_contributions(layer) for layer in layers], axis=1)


class ContinuousScores:
    def __init__(self, model: Model, fields: Fields) -> None:
        self._cliques = model.cliques
        self._window = fields.window
        self.neighbours = model.neighbours
        offsets = _stencil(self.neighbours)
        self._valid = fields.window.placements(offsets)
        unit = fields.window.extended(self._cliques.interval.unit(fields.data), offsets.max(axis=0))
        self._values = np.ascontiguousarray(unit, float).reshape(len(fields), -1)
        self._corners = np.ravel_multi_index(np.nonzero(self._valid), unit.shape[1:])
        steps = offsets @ np.cumprod([1, *unit.shape[:1:-1]])[::-1]
        self._steps = np.roll(steps[: model.dim + 1], 1).tolist() + steps[model.dim + 1 :].tolist()
        site, links = self._cliques.series(np.eye(len(model.basis)))
        own = site[:, None, :, None] * (np.arange(site.shape[1]) == 0)
        # [parameter, a, place, b]: the site's P_a times P_b at a place; place 0 is the site itself.
        tables = np.concatenate([own, links], axis=1).transpose(0, 2, 1, 3)[:, 1:]
        tables = tables.reshape(*tables.shape[:2], -1)
        self._entries = np.argwhere(abs(tables) > 1e-13 * abs(tables).max())
        self._amounts = tables[tuple(self._entries.T)]
        self.sites, self.scale = len(self._corners), (tables**2).sum(axis=(1, 2)) / 9

    def _run(self, theta: np.ndarray, rows: np.ndarray, each: np.ndarray) -> np.ndarray:
        interval, degree = self._cliques.interval, self._cliques.site.shape[1] - 1
        # One count for every row, so that a row's result does not depend on the others.
        count = 20 + 2 * degree
        at = legendre.legvander(interval.unit(np.array(interval.nodes(count))), degree).T[1:].copy()
        sums = np.zeros((len(rows), theta.shape[1], theta.shape[1] + 1))
        places = self._values, rows, self._corners, np.array(self._steps)
        _add_sites(
            *places, self._entries, self._amounts, theta, at, interval.weights(count), sums, each
        )
        return sums

    def totals(self, theta: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = self._run(theta, rows, np.zeros((0, 0, 0), np.float32))
        return sums[:, :, -1], sums[:, :, :-1]

    def by_site(self, theta: np.ndarray) -> np.ndarray:
        each = np.zeros((*theta.shape, self.sites), np.float32)
        self._run(theta, np.arange(len(theta)), each)
        scores = np.zeros((*theta.shape, *self._window.shape), np.float32)
        scores[:, :, self._valid] = each
        return scores


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _add_sites(
    values: np.ndarray,
    rows: np.ndarray,
    corners: np.ndarray,
    steps: np.ndarray,
    entries: np.ndarray,
    amounts: np.ndarray,
    theta: np.ndarray,
    at: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    each: np.ndarray,
) -> None:
    """Add each site's curvature and, in the last column, its score to sums[row]."""
    count, (degree, nodes), size = theta.shape[1], at.shape, len(at) + 1
    powers, series = np.ones(len(steps) * size), np.empty((degree, count))
    law, means, mixed = np.empty(nodes), np.empty(degree), np.empty(count)
    for r in range(len(rows)):
        for site in range(len(corners)):
            for place in range(len(steps)):
                x, p = values[rows[r], corners[site] + steps[place]], place * size
                powers[p + 1] = x
                for a in range(2, size):
                    powers[p + a] = (2 * a - 1) * x * powers[p + a - 1] - (a - 1) * powers[
                        p + a - 2
                    ]
                    powers[p + a] /= a
            series[:], law[:] = 0.0, 0.0
            for e in range(len(amounts)):
                series[entries[e, 1], entries[e, 0]] += amounts[e] * powers[entries[e, 2]]
            for a in range(degree):
                coefficient = 0.0
                for k in range(count):
                    coefficient += series[a, k] * theta[r, k]
                for n in range(nodes):
                    law[n] += coefficient * at[a, n]
            total = 0.0
            for n in range(nodes):
                law[n] = weights[n] * np.exp(law[n])
                total += law[n]
            for a in range(degree):
                mean = 0.0
                for n in range(nodes):
                    mean += law[n] * at[a, n]
                means[a] = mean / total
            for a in range(degree):
                mixed[:] = 0.0
                for b in range(degree):
                    product = 0.0
                    for n in range(nodes):
                        product += law[n] * at[a, n] * at[b, n]
                    for k in range(count):
                        mixed[k] += (product / total - means[a] * means[b]) * series[b, k]
                for k in range(count):
                    if series[a, k] != 0:
                        for j in range(count):
                            sums[r, k, j] += series[a, k] * mixed[j]
                        score = series[a, k] * (powers[a + 1] - means[a])
                        sums[r, k, count] += score
                        if len(each):
                            each[r, k, site] += score


Scores = FiniteScores | ContinuousScores


def scores_of(model: Model, fields: Fields) -> Scores:
    return (ContinuousScores if model.continuous else FiniteScores)(model, fields)
