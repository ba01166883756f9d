"""How a window's outline changes the covariance of averages from its limit B/|V|.

For averages over the placements of supports g and h, |V|·Cov = Σ_t c(t)·ω(t), where c is the
covariance at lag t and ω(t) counts the pairs of placements at that lag. B anchors the sum exactly.
Only the part that varies with ω is simulated, and it is small, so a few small fields are enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod
from typing import Any, Protocol

import numpy as np
from scipy import fft

from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.markov import TransferMatrix
from gibbsfield.model.model import Model
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.overlaps import overlaps
from gibbsfield.windows.window import Window

_NOISE = 0.004  # of a simulated variance, which is 0.2% of a standard error
_LEAST_SITES = 2**15
_MAX_SITES = 2**21  # about a tenth of a second
_MAX_CONTINUOUS_SITES = 2**17
_MAX_VALUES = 2**25  # sites times the series that are transformed, which bounds the memory
_CACHED_VALUES = 2**16
# Inside Dobrushin's region, covariances past these multiples of the range hardly move the sum.
_DEPTHS = (24, 3, 2, 1)
# A chain may be as sticky as it likes. Its covariances are followed until they are down to e⁻⁷.
_CORRELATION_LENGTHS = 7
_MAX_CHAIN_DEPTH = 2**11
_CHAIN_NODES = 48  # for an interval; the correlation length is needed only roughly
_CHAIN_LENGTH = 64  # in depths, so that the simulated chain's own ends cost under 1% of the shift
_TORUS_SLACK = 3  # sites between the farthest lag and half the torus
# Plain sweeps do, since only a correction is simulated. Continuous ones cost far more.
_SWEEPS = 64
_CONTINUOUS_SWEEPS = 24


class Linearisable(Protocol):
    """Estimates of the potentials' means that act as plain averages of other functions."""

    @property
    def supports(self) -> list[np.ndarray]: ...

    def linearised(self, typical: Fields) -> list[LocalFunction]: ...


@dataclass(frozen=True)
class EdgeTerms:
    """For (Φ̂, f̂): |V|·Cov = weight·B + shift, entry by entry. `limit` is a rough, simulated B."""

    weight: np.ndarray
    shift: np.ndarray
    limit: np.ndarray


def correlation_depth(model: Model) -> np.ndarray:
    """How far beyond their own span two terms' covariance is followed at least, along each axis."""
    return _DEPTHS[model.dim - 1] * model.reach


class Edges:
    """The edge terms of Φ̂ and of the statistics' plain averages, on one window."""

    def __init__(
        self,
        model: Model,
        moments: Linearisable,
        statistics: Sequence[LocalFunction],
        window: Window,
    ) -> None:
        self._model = model
        self._moments = moments
        self._statistics = statistics
        self._window = window
        groups = [moments.supports, *([term.offsets for term in f.terms] for f in statistics)]
        distinct = {offsets.tobytes(): offsets for group in groups for offsets in group}
        self._supports = list(distinct.values())
        self._place = {key: g for g, key in enumerate(distinct)}
        # [function, support]. All potentials share a row, which no change of basis can alter.
        uses = np.zeros((len(groups), len(distinct)))
        for row, group in zip(uses, groups, strict=True):
            row[[self._place[offsets.tobytes()] for offsets in group]] = 1
        self._uses = np.repeat(uses, [len(model.basis)] + [1] * len(statistics), axis=0)
        self._overlaps: dict[bytes, np.ndarray] = {}

    def at(self, theta: np.ndarray, seed: int, least_sites: int = 0) -> EdgeTerms:
        span = np.max([offsets.max(axis=0) for offsets in self._supports], axis=0)
        radius = span + self._depth(theta)
        if radius.tobytes() not in self._overlaps:
            self._overlaps[radius.tobytes()] = overlaps(self._window, self._supports, radius)
        omega = self._overlaps[radius.tobytes()]
        shares = self._uses / self._uses.sum(axis=1, keepdims=True)
        weight = shares @ omega.mean(axis=2) @ shares.T
        sites = max(self._sites_needed(omega, weight), least_sites)
        fields = self._simulate(theta, radius, sites, seed)
        functions = [*self._moments.linearised(fields), *self._statistics]
        spectra = self._spectra(fields, functions)
        shape = fields.window.shape
        on_window = _lag_sums(spectra, _filters(omega, radius, shape))
        total = spectra.sum(axis=1, keepdims=True)
        limit = _lag_sums(total, _filters(np.ones_like(omega[:1, :1]), radius, shape))
        return EdgeTerms(weight, on_window - weight * limit, limit)

    def _depth(self, theta: np.ndarray) -> np.ndarray:
        depth = correlation_depth(self._model)
        if self._model.dim > 1 or not depth.any():
            return depth
        transfer = TransferMatrix(self._model, _CHAIN_NODES)
        steps = np.nan_to_num(transfer.square(transfer.chain(theta[None]).step)[0])
        decay = np.sort(abs(np.linalg.eigvals(steps)))[-2]
        # 1/(1 − decay) is the correlation length, or a site more.
        needed = _CORRELATION_LENGTHS / max(1 - decay, _CORRELATION_LENGTHS / _MAX_CHAIN_DEPTH)
        return np.maximum(depth, ceil(needed))

    def _sites_needed(self, omega: np.ndarray, weight: np.ndarray) -> float:
        """Each lag's simulated covariance has a relative error of about √(2/sites)."""
        functions, supports = np.nonzero(self._uses)
        own = omega[supports, supports]
        varying = (own - weight[functions, functions, None]) / own[:, [own.shape[1] // 2]]
        return max(2 * (varying**2).sum(axis=1).max() / _NOISE**2, _LEAST_SITES)

    def _simulate(self, theta: np.ndarray, radius: np.ndarray, sites: float, seed: int) -> Fields:
        """Exact stretches of a chain, and otherwise small tori."""
        model = self._model
        if model.dim == 1:
            window = Window((2 * fft.next_fast_len(_CHAIN_LENGTH * int(radius[0]) // 2 + 1),))
            sweeps = None
        else:
            sides = (2 * fft.next_fast_len(int(r) + _TORUS_SLACK) for r in radius)
            window = Window(tuple(sides), periodic=True)
            sweeps = _CONTINUOUS_SWEEPS if model.continuous else _SWEEPS
        most = _MAX_CONTINUOUS_SITES if model.continuous else _MAX_SITES
        sites = min(sites, most, max(_MAX_VALUES / self._uses.sum(), _LEAST_SITES))
        sampler = Sampler(model, theta, window.shape, window.periodic, sweeps)
        data = sampler.draw(seed, 0, max(2, ceil(sites / window.sites)), Stream.EDGE_TERMS)
        return Fields(data, model.states, window)

    def _spectra(self, fields: Fields, functions: Sequence[LocalFunction]) -> np.ndarray:
        """Fourier transforms of the centred terms: [frequency, support, field, function]."""
        shape = fields.window.shape
        frequencies = prod(shape[:-1]) * (shape[-1] // 2 + 1)
        sizes = (frequencies, len(self._supports), len(fields), len(functions))
        spectra = np.zeros(sizes, np.complex64)
        for k, function in enumerate(functions):
            by_support: dict[int, list[Term]] = {}
            for term in function.terms:
                by_support.setdefault(self._place[term.offsets.tobytes()], []).append(term)
            for g, terms in by_support.items():
                spectrum = fft.rfftn(fields.deviations(terms), axes=range(1, len(shape) + 1))
                spectra[:, g, :, k] = spectrum.reshape(len(fields), -1).T
                # Deviations are from each field's own mean, whose spread is the zero frequency.
                means = fields.means([LocalFunction(tuple(terms))])[:, 0]
                spectra[0, g, :, k] = means - means.mean()
        return spectra


def _filters(omega: np.ndarray, radius: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The transform of ω on a torus, [frequency, g, h]. Where the real transform drops a
    frequency's mirror image, the frequency counts twice.
    """
    on_torus = np.zeros((*omega.shape[:2], *shape))
    lags: tuple[Any, ...] = (..., *np.ix_(*(np.arange(-r, r + 1) for r in radius)))
    on_torus[lags] = omega.reshape(*omega.shape[:2], *(2 * radius + 1))
    filters = fft.rfftn(on_torus, axes=range(2, on_torus.ndim)).conj()
    filters[..., 1:-1] *= 2
    return filters.reshape(*omega.shape[:2], -1).transpose(2, 0, 1)


def _lag_sums(spectra: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Σ_{g,h,t} ω_gh(t)·c_gh(t) for each pair of functions, by Parseval's identity."""
    frequencies, _, fields, functions = spectra.shape
    sums = np.zeros((functions, functions))
    step = max(1, _CACHED_VALUES // spectra[0].size)
    for start in range(0, frequencies, step):
        # Double precision, since a basis may be nearly dependent.
        part = spectra[start : start + step].astype(complex)
        filtered = filters[start : start + step] @ part.reshape(*part.shape[:2], -1)
        sums += (part.reshape(-1, functions).conj().T @ filtered.reshape(-1, functions)).real
    return sums / fields
