"""How a window's outline changes the covariance of averages from its limit B/|V|.

For averages over placement sets g and h, |V|·Cov = Σ_t c(t)·ω(t), where c is the covariance at
lag t and ω(t) counts the pairs of placements at that lag. B anchors the sum exactly. Only the
part that varies with ω is simulated, and it is small, so a few small tori are enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod

import numpy as np
from scipy import fft

from gibbsfield.model.local import LocalFunction, Term, total_span
from gibbsfield.model.model import Model
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_MOST_ANCHORS = 2**14
_NOISE = 0.004
_MOST_SITES = 2**21


@dataclass(frozen=True)
class EdgeTerms:
    """|V|·Cov = Edges.weight·B + shift, entry by entry. `limit` is the simulation's rough B."""

    shift: np.ndarray
    limit: np.ndarray


def correlation_depth(model: Model) -> np.ndarray:
    """How far beyond their own span two terms' covariance is followed, along each axis."""
    return (24, 3, 2, 1)[model.dim - 1] * model.reach


class Edges:
    def __init__(self, model: Model, functions: Sequence[LocalFunction], window: Window) -> None:
        self._model = model
        self._radius = total_span(functions) + correlation_depth(model)
        self._series: dict[tuple[int, bytes], list[Term]] = {}
        for index, function in enumerate(functions):
            for term in function.terms:
                self._series.setdefault((index, term.offsets.tobytes()), []).append(term)
        supports = {key: terms[0].offsets for (_, key), terms in self._series.items()}
        group = [list(supports).index(key) for _, key in self._series]
        pairs = _pair_weights(window, list(supports.values()), self._radius)[np.ix_(group, group)]
        self._owner = np.eye(len(functions))[[index for index, _ in self._series]]
        share = self._owner / self._owner.sum(axis=0)
        self.weight = share.T @ pairs.mean(axis=2) @ share
        self._varying = pairs - (self._owner @ self.weight @ self._owner.T)[:, :, None]
        centre = pairs[:, :, pairs.shape[2] // 2].diagonal()
        self._noise = 2 * ((self._varying**2).sum(axis=2).diagonal() / centre**2).max()

    def at(self, theta: np.ndarray, seed: int, least_sites: int = 0) -> EdgeTerms:
        model = self._model
        shape = tuple(2 * fft.next_fast_len(int(r) + 3) for r in self._radius)
        most = _MOST_SITES // 16 if model.continuous else _MOST_SITES
        sites = min(max(self._noise / _NOISE**2, least_sites, 2**15), most)
        count = -(-int(sites) // prod(shape))
        exact = model.dim == 1 and not model.continuous
        sweeps = None if exact else 24 if model.continuous else 64
        sampler, torus = Sampler(model, theta, shape, True, sweeps), Window(shape, True)
        fields = Fields(sampler.draw(seed, 0, count, Stream.EDGE_TERMS), model.states, torus)
        spectra, means = [], []
        for terms in self._series.values():
            spectrum = fft.rfftn(fields.deviations(terms), axes=range(1, model.dim + 1))
            spectra.append(spectrum.reshape(count, -1))
            means.append(fields.means([LocalFunction(tuple(terms))])[:, 0])
        waves = np.stack(spectra).transpose(2, 0, 1).copy()
        waves[0] = means - np.mean(means, axis=1, keepdims=True)
        cross = (waves.conj() @ waves.transpose(0, 2, 1)).transpose(1, 2, 0) * (prod(shape) / count)
        cross = cross.reshape(*cross.shape[:2], *shape[:-1], -1)
        lags = np.ix_(*(np.arange(-r, r + 1) for r in self._radius))
        near = fft.irfftn(cross, shape)[(..., *lags)].reshape(self._varying.shape)
        shift, limit = (
            self._owner.T @ (near * w).sum(axis=2) @ self._owner for w in (self._varying, 1)
        )
        return EdgeTerms(shift, limit)


def _pair_weights(window: Window, supports: list[np.ndarray], radius: np.ndarray) -> np.ndarray:
    """ω[g, h, lag] = |V|·#{s : g fits at s and h at s + lag} / (#g·#h)."""
    lags = [np.arange(-r, r + 1) for r in radius]
    weights = np.empty((len(supports), len(supports), prod(map(len, lags))))
    if window.mask is None:
        boxes = [window.corners(offsets.max(axis=0)) for offsets in supports]
        for (g, first), (h, second) in product(enumerate(boxes), repeat=2):
            along = [
                np.full(len(t), a) if window.periodic else np.minimum(a, b - t) - np.maximum(0, -t)
                for a, b, t in zip(first, second, lags, strict=True)
            ]
            overlap = reduce(np.multiply.outer, [np.maximum(n, 0.0) for n in along])
            weights[g, h] = overlap.ravel() / (prod(first) * prod(second))
        return weights * window.sites
    placed = [window.placements(offsets) for offsets in supports]
    margin = [(r, r) for r in radius]
    padded = [np.pad(p, margin, "wrap" if window.periodic else "constant") for p in placed]
    strides = np.array(padded[0].strides)
    steps = reduce(np.add.outer, map(np.multiply, lags, strides)).ravel()
    for g, valid in enumerate(placed):
        anchors = np.flatnonzero(np.pad(valid, margin))
        if len(anchors) > _MOST_ANCHORS:
            anchors = anchors[
                np.sort(np.random.default_rng(0).integers(len(anchors), size=_MOST_ANCHORS))
            ]
        for h, other in enumerate(padded):
            found = [np.count_nonzero(other.ravel()[anchors + step]) for step in steps]
            weights[g, h] = np.array(found) / (len(anchors) * np.count_nonzero(placed[h]))
    return (weights + weights.transpose(1, 0, 2)[:, :, ::-1]) / 2 * window.sites
