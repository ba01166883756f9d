"""The pseudo-likelihood's scores for pair potentials whose neighbourhoods fit no table."""

from collections.abc import Iterator

import numpy as np

from gibbsfield.model.conditional import softmax
from gibbsfield.model.pairs import PairPotential
from gibbsfield.windows.fields import Fields

_BLOCK_ENTRIES = 2**18  # of the links of the sites that are taken together: 2 MB, for the cache


class PairScores:
    """A multinomial logistic regression with a row for each site (Besag 1975).

    `acting` marks the neighbours that count, and `stencil` holds them with the site in its middle.
    A state's features are those of the site alone, plus links for the few potentials that have any.
    """

    def __init__(
        self,
        pairs: PairPotential,
        acting: np.ndarray,
        neighbours: np.ndarray,
        stencil: np.ndarray,
        fields: Fields,
    ) -> None:
        self.neighbours = neighbours
        self._site = pairs.site.T  # [state, parameter]
        self._linked = pairs.linked
        self._links = pairs.links[:, acting]
        self._valid = fields.window.placements(stencil)
        corners = self._valid[tuple(map(slice, fields.window.corners(stencil.max(axis=0))))]
        columns = [column[:, corners] for column in fields.window.columns(fields.data, stencil)]
        self._own = columns.pop(len(stencil) // 2)  # [replicate, site]
        self._around = columns
        self.sites = self._own.shape[1]
        # The features' mean squares, if the neighbours' states are independent and uniform.
        means = pairs.site.copy()
        means[pairs.linked] += self._links.mean(axis=2).sum(axis=1)
        self.scale = (means**2).mean(axis=1)
        self.scale[pairs.linked] += self._links.var(axis=2).sum(axis=1).mean(axis=1)

    def _blocks(self, theta: np.ndarray, replicate: int) -> Iterator[tuple[np.ndarray, ...]]:
        """For each run of sites: the law [site, state], the links [potential, site, state], and the
        features' conditional means and observed values [site, parameter].
        """
        linked, states = len(self._linked), len(self._site)
        step = max(1, _BLOCK_ENTRIES // (states * max(linked, 1)))
        for start in range(0, self.sites, step):
            run = replicate, slice(start, start + step)
            own = self._own[run]
            links = np.zeros((linked, len(own), states))
            for neighbour, held in enumerate(self._around):
                links += self._links[:, neighbour, held[run]]
            law = softmax(self._site @ theta + np.tensordot(theta[self._linked], links, 1), 1)
            means = law @ self._site
            means[:, self._linked] += np.einsum("kis,is->ik", links, law)
            observed = self._site[own]
            observed[:, self._linked] += links[:, np.arange(len(own)), own].T
            yield law, links, means, observed

    def totals(self, theta: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The summed score [row, parameter], and minus its derivative."""
        scores = np.zeros(theta.shape)
        curvatures = np.zeros((*theta.shape, theta.shape[1]))
        for point, replicate, score, curvature in zip(theta, rows, scores, curvatures, strict=True):
            for law, links, means, observed in self._blocks(point, replicate):
                score += (observed - means).sum(axis=0)
                curvature += (self._site.T * law.sum(axis=0)) @ self._site - means.T @ means
                weighted = links * law
                mixed = weighted.sum(axis=1) @ self._site
                curvature[self._linked] += mixed
                curvature[:, self._linked] += mixed.T
                of_links = np.tensordot(weighted, links, ((1, 2), (1, 2)))
                curvature[np.ix_(self._linked, self._linked)] += of_links
        return scores, curvatures

    def by_site(self, theta: np.ndarray) -> np.ndarray:
        """Each site's score, [replicate, parameter, *shape], at its stencil's first corner."""
        scores = np.zeros((*theta.shape, self._valid.size), np.float32)
        for replicate, point in enumerate(theta):
            places = np.flatnonzero(self._valid)
            for _, _, means, observed in self._blocks(point, replicate):
                scores[replicate, :, places[: len(means)]] = observed - means
                places = places[len(means) :]
        return scores.reshape(*theta.shape, *self._valid.shape)
