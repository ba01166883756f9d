"""Φ̂ for continuous states, by calibration (Deville and Särndal, 1992), the linear form of raking.

The pairs along an axis are reweighted until, at both of their ends, the model's functions of one
site have the means that they have over all sites.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.polynomial import legendre

from gibbsfield.errors import InputError
from gibbsfield.model.cliques import Cliques
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.smoothness import SmoothSeries
from gibbsfield.model.standard_form import legendre_norms, pure_series
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields

_ROUNDING = 1e-10
_CONTROLLED = 1e-3  # a feature with less weight in the model would add only noise to the weights
_CACHED_VALUES = 2**17  # handled at once, so that they stay in the processor's cache


class CalibratedMoments:
    """Writes each potential in `features`, the functions of one site that the family is built of.

    They are found from the potentials' span up to equivalence, so no spelling changes them.
    """

    def __init__(self, potentials: Sequence[LocalFunction], interval: Interval) -> None:
        cliques = Cliques(potentials, interval)
        self._interval = interval
        self._dim = cliques.dim
        self._constant, parts = pure_series(potentials, cliques)
        site, *pairs = parts.values()
        pair = np.stack(pairs, axis=1)
        norms = legendre_norms(site.shape[1])

        unit_site, unit_pair = _orthonormalised(site, pair)
        vectors = [unit_site, unit_pair, unit_pair.swapaxes(-1, -2)]
        stacked = np.vstack([each.reshape(-1, len(norms)) for each in vectors])
        _, weights, features = np.linalg.svd(stacked, full_matrices=False)
        features = features[weights > _ROUNDING]
        self._controls = int(np.count_nonzero(weights > _CONTROLLED))
        self._series = np.pad(features / norms, [(0, 0), (1, 0)])  # Legendre coefficients
        self._site = site @ features.T
        self._pair = features @ pair @ features.T
        self._axes = np.flatnonzero(abs(unit_pair).max(axis=(0, 2, 3)) > _ROUNDING).tolist()

    @property
    def supports(self) -> list[np.ndarray]:
        """The offsets of every term that `linearised` can have."""
        return [np.zeros((1, self._dim), int), *map(self._offsets, self._axes)]

    def _offsets(self, axis: int) -> np.ndarray:
        return np.outer([0, 1], np.arange(self._dim) == axis)

    def _features(self, values: np.ndarray) -> np.ndarray:
        """[feature, *values.shape]"""
        polynomials = legendre.legvander(self._interval.unit(values), self._series.shape[1] - 1)
        return np.tensordot(self._series, np.moveaxis(polynomials, -1, 0), 1)

    def _pairs(self, fields: Fields, features: np.ndarray, axis: int) -> np.ndarray:
        """The features of each observed pair along an axis: [end, replicate, feature, pair]."""
        window = fields.window
        offsets = self._offsets(axis)
        ends = np.stack(list(window.columns(features.swapaxes(0, 1), offsets)))
        if window.mask is not None:
            ends = ends[..., np.logical_and(*window.columns(window.mask, offsets))]
        if not ends.size:
            raise InputError(
                f"the model's pair along axis {axis} fits nowhere on the observed sites of a "
                f"window of shape {window.shape}"
            )
        return ends.reshape(*ends.shape[:3], -1)

    def _centred_controls(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both ends' controls less their means, [replicate, control, pair]; and those means."""
        controls = np.concatenate(ends[:, :, : self._controls], axis=1)
        means = controls.mean(axis=2)
        controls -= means[:, :, None]
        return controls, means

    def __call__(self, fields: Fields) -> np.ndarray:
        """Φ̂[replicate, potential]."""
        values_per_field = fields.data[0].size * self._series.shape[1]
        parts = fields.in_parts(_CACHED_VALUES // values_per_field)
        return np.concatenate([self._moments(part) for _, part in parts])

    def _moments(self, fields: Fields) -> np.ndarray:
        features = self._features(fields.filled)
        mask = fields.window.mask
        seen = features.reshape(*features.shape[:2], -1) if mask is None else features[..., mask]
        site_means = seen.mean(axis=2).T
        moments = self._constant + np.einsum("ra,ka->rk", site_means, self._site)
        for axis in self._axes:
            ends = self._pairs(fields, features, axis)
            controls, means = self._centred_controls(ends)
            gap = np.tile(site_means[:, : self._controls], 2) - means
            weights = 1 / ends.shape[-1] + (gap[:, None] @ _inverse_gram(controls)) @ controls
            products = (ends[0] * weights) @ ends[1].swapaxes(1, 2)
            moments += np.einsum("rab,kab->rk", products, self._pair[:, axis])
        return moments

    def linearised(self, typical: Fields) -> list[LocalFunction]:
        """Functions whose plain averages differ from Φ̂ by constants, to first order, for fields
        with the law of `typical`. What the controls explain of a pair's term moves to the site.
        """
        features = self._features(typical.filled)
        site = self._site.copy()
        functions = [LocalFunction(())] * len(site)
        for axis in self._axes:
            ends = np.concatenate(self._pairs(typical, features, axis).swapaxes(0, 1), axis=-1)
            controls = self._centred_controls(ends[:, None])[0][0]
            terms = ((self._pair[:, axis] @ ends[1]) * ends[0]).sum(axis=1)
            slopes = terms @ controls.T @ _inverse_gram(controls)
            explained = np.zeros((len(site), 2, site.shape[1]))
            explained[:, :, : self._controls] = slopes.reshape(len(site), 2, -1)
            site += explained.sum(axis=1)
            for k, table in enumerate(self._pair[:, axis]):
                residual = SmoothSeries(partial(self._pair_residual, table, explained[k]))
                functions[k] += LocalFunction.from_callable(self._offsets(axis), residual)
        for k, weights in enumerate(site):
            of_site = SmoothSeries(partial(self._combination, weights))
            functions[k] += LocalFunction.from_callable(self.supports[0], of_site)
        return functions

    def _combination(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        return legendre.legval(self._interval.unit(values), weights @ self._series)

    def _pair_residual(
        self, table: np.ndarray, explained: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        term = (self._features(first) * np.tensordot(table, self._features(second), 1)).sum(axis=0)
        return term - sum(map(self._combination, explained, (first, second)))


def _orthonormalised(site: np.ndarray, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis of the potentials' span, split into the same two parts."""
    flat = np.hstack([site, pair.reshape(len(site), -1)])
    flat /= np.linalg.norm(flat, axis=1, keepdims=True)
    _, sizes, basis = np.linalg.svd(flat, full_matrices=False)
    of_site, of_pair = np.split(basis[sizes > _ROUNDING], [site.shape[1]], axis=1)
    return of_site, of_pair.reshape(-1, *pair.shape[1:])


def _inverse_gram(controls: np.ndarray) -> np.ndarray:
    """A pseudo-inverse, since a control may not vary, or there may be fewer pairs than controls."""
    return np.linalg.pinv(controls @ controls.swapaxes(-1, -2), _ROUNDING, hermitian=True)
