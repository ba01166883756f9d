"""A standard error that needs no model, from a field's own slow fluctuations.

An estimator's error is a sum of site contributions. Their projections on the K smoothest
patterns that are orthogonal to the constant have that sum's variance, and are nearly independent
of it. Their mean square gives a t interval on K degrees of freedom. This is the series estimator
of a long-run variance, here on a window of any outline.

Where the contributions are correlated, even a smooth pattern has a little less variance than the
constant. Each is credited with the share that an autoregression would leave it (prewhitening).
"""

import numpy as np

from gibbsfield.windows.fields import Fields
from gibbsfield.windows.pooled_stderr import pooled_spread

_MAX_CELLS = 2**12  # resolve the finest pattern, with over two cells to each half wave
_MIN_PATTERNS = 5  # with fewer, Student's quantile grows faster than the bias falls
_MAX_PATTERNS = 255  # Student's quantile is then within 0.5% of the normal one
# K grows as |V|^(2/3), which balances its bias and its noise in the error of coverage. These
# rates, and the correlation lengths past which K is cut, keep a 95% interval at 94–96%.
_GROWTH = 2 / 3
_CHAIN_RATE = 0.3
_FIELD_RATE = 0.1
_SHORT_CHAIN_CORRELATION = 3.0
_SHORT_FIELD_CORRELATION = 0.65
_NARROW_SPAN = 2  # a wider term is correlated with its own shifts, which cuts K as well
_MAX_CORRELATION = 0.97  # the usual cap in prewhitening, which keeps the correction finite
_RIDGE = 1e-8
_TIE = 1e-9  # relative; patterns whose roughness differs by less are equally smooth


def spread(
    fields: Fields, contributions: np.ndarray, support: np.ndarray, span: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard error of the sum of `contributions`, and its degrees of freedom.

    `support` marks the sites that contribute, and `span` is how far one contribution reads.
    """
    if fields.window.is_pooled:
        variance, dof = pooled_spread(fields, contributions, support, span)
    else:
        variance, dof = _series_variance(fields, contributions, support, span)
    # A statistic that never varied says nothing about its own spread.
    return np.sqrt(np.where(variance > 0, variance, np.nan)), dof


def _series_variance(
    fields: Fields, contributions: np.ndarray, support: np.ndarray, span: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    key = "patterns", np.packbits(support).tobytes(), span.tobytes()
    if key not in fields.window.memo:
        fields.window.memo[key] = _Patterns(support, span)
    patterns: _Patterns = fields.window.memo[key]
    if not len(patterns.norms):
        return np.full(len(fields), np.nan), np.zeros(len(fields))
    # The longer the correlations, the fewer patterns are smooth beside them.
    short = _SHORT_CHAIN_CORRELATION if support.ndim == 1 else _SHORT_FIELD_CORRELATION
    share = (short / np.maximum(fields.correlation_lengths, short)).prod(axis=1)
    used = patterns.with_ties(np.maximum(patterns.wanted * share, _MIN_PATTERNS).astype(int))
    is_used = (np.arange(len(patterns.norms)) < used[:, None]).astype(float)
    cells = patterns.coarsen(contributions)
    power = (cells.reshape(len(fields), -1) @ patterns.basis).astype(float) ** 2
    expected = patterns.norms * patterns.shares_kept(cells, fields.window.periodic)
    return patterns.sites * np.vecdot(power, is_used) / np.vecdot(expected, is_used), used


def _adjacent_correlation(profiles: np.ndarray) -> np.ndarray:
    """Of centred profiles[replicate, cell]. A negative one counts as 0, to be safe."""
    squares = (profiles**2).sum(axis=1)
    products = (profiles[:, :-1] * profiles[:, 1:]).sum(axis=1)
    correlation = products / np.where(squares > 0, squares, np.inf)
    return np.clip(correlation, 0, _MAX_CORRELATION)


def _wave_variances(
    correlation: np.ndarray, waves: np.ndarray, length: int, periodic: bool
) -> np.ndarray:
    """[replicate, wave]: the variance of an autoregression's projection on a cosine of unit length
    with this many half waves. It is the spectral density, less what the ends cut off.
    """
    rho = correlation[:, None]
    frequency = np.pi * waves / length
    damping = 1 - 2 * rho * np.cos(frequency) + rho**2
    density = (1 - rho**2) / damping
    cut_off = 2 * rho * ((1 - rho) * np.cos(frequency / 2) / damping) ** 2
    if periodic:  # An even wave closes up. An odd one jumps, which costs twice as much.
        cut_off *= 2 * (waves % 2) * (1 + rho**length) / (1 - rho**length)
    else:
        cut_off *= 1 - (-1) ** waves * rho**length
    return density - cut_off / np.where(waves > 0, length / 2, length)


class _Patterns:
    """Products of cosines, smoothest first, made orthogonal to the constant and to each other.

    No choice here looks at the order of the axes, so transposed data get the same patterns.

    Attributes:
        basis: [cell, pattern].
        norms: The patterns' squared lengths.
    """

    def __init__(self, support: np.ndarray, span: np.ndarray) -> None:
        self.sites = int(np.count_nonzero(support))
        rate = _CHAIN_RATE if support.ndim == 1 else _FIELD_RATE
        widths = np.maximum((span + _NARROW_SPAN) / (2 * _NARROW_SPAN), 1)
        self.wanted = rate * self.sites**_GROWTH / widths.prod()
        self._block = _block_sides(support.shape)
        weights = self.coarsen(support[None].view(np.uint8), np.float32)[0]
        most = int(np.clip(self.wanted, _MIN_PATTERNS, _MAX_PATTERNS))
        cosines, roughness, self._waves = _smoothest(weights, self._block, most + 1)
        self._roughness = roughness[1:]
        self._lengths = [int(np.ptp(places)) + 1 for places in np.nonzero(weights)]
        # On an irregular outline the waves overlap. The ridge shrinks those that add nothing.
        gram = (cosines * weights.ravel()) @ cosines.T
        ridge = _RIDGE * self.sites * np.eye(len(gram))
        whiten = np.linalg.inv(np.linalg.cholesky(gram + ridge))[1:]
        self.basis = (whiten @ cosines).T.astype(np.float32)
        self.norms = ((whiten @ gram) * whiten).sum(axis=1)

    def shares_kept(self, cells: np.ndarray, periodic: bool) -> np.ndarray:
        """[replicate, pattern]: its variance over the constant's, if along each axis the
        cells[replicate, …] follow an autoregression of order 1.
        """
        shares = np.ones((len(cells), len(self.norms)))
        axes = list(range(cells.ndim))
        for axis, waves, length in zip(axes[1:], self._waves, self._lengths, strict=True):
            correlation = _adjacent_correlation(np.einsum(cells, axes, [0, axis]).astype(float))
            variances = _wave_variances(correlation, np.arange(waves.max() + 1), length, periodic)
            shares *= (variances / variances[:, :1])[:, waves[1:]]
        return shares

    def with_ties(self, counts: np.ndarray) -> np.ndarray:
        """Each count of patterns, raised so that it takes in all that are as smooth as its last."""
        last = self._roughness[np.minimum(counts, len(self._roughness)) - 1]
        return np.searchsorted(self._roughness, last * (1 + _TIE), side="right")

    def coarsen(self, array: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """Sum over blocks, so that a large window costs no more patterns than a small one."""
        for axis, block in enumerate(self._block, 1):
            if block > 1:
                array = np.add.reduceat(array, np.arange(0, array.shape[axis], block), axis, dtype)
        return array


def _block_sides(shape: tuple[int, ...]) -> np.ndarray:
    block = np.ones(len(shape), int)
    while (cells := shape / block).prod() > _MAX_CELLS:
        block[cells == cells.max()] *= 2
    return block


def _smoothest(weights: np.ndarray, block: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The `count` smoothest products of cosines and any that tie, [pattern, cell], with their
    roughness and their half waves[axis, pattern]. `weights` counts the
    contributing sites of each cell.
    """
    count = min(count, int(np.count_nonzero(weights)))
    along_axes = []
    roughness = np.zeros(())
    for axis, places in enumerate(np.nonzero(weights)):
        length = int(np.ptp(places)) + 1
        waves = np.arange(min(length, count))
        positions = (np.arange(weights.shape[axis]) - places.min() + 0.5) / length
        along_axes.append(np.cos(np.pi * np.outer(waves, positions)))
        roughness = np.add.outer(roughness, (waves / (length * block[axis])) ** 2)
    order = np.argsort(roughness, axis=None)
    ordered = roughness.ravel()[order]
    count = int(np.searchsorted(ordered, ordered[count - 1] * (1 + _TIE), side="right"))
    chosen = np.unravel_index(order[:count], roughness.shape)
    patterns = np.ones((count, 1))
    for cosines, waves in zip(along_axes, chosen, strict=True):
        patterns = (patterns[:, :, None] * cosines[waves][:, None, :]).reshape(count, -1)
    return patterns, ordered[:count], np.array(chosen)
