"""A standard error that needs no model, from a field's own slow fluctuations.

An estimator's error is a sum of site contributions. Their projections on the K smoothest
patterns that are orthogonal to the constant have that sum's variance, and are nearly independent
of it. Their mean square gives a t interval on K degrees of freedom.
"""

import numpy as np

from gibbsfield.windows.fields import Fields

_MOST_CELLS = 2**12
_FEWEST, _MOST = 5, 255


def spread(
    fields: Fields, contributions: np.ndarray, support: np.ndarray, span: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard error of the sum of `contributions`, and its degrees of freedom.

    `support` marks the sites that contribute, and `span` is how far one contribution reads.
    """
    memo, key = fields.window.memo, ("patterns", np.packbits(support).tobytes(), span.tobytes())
    if key not in memo:
        memo[key] = _Patterns(support, span)
    patterns: _Patterns = memo[key]
    if not len(patterns.norms):
        return np.full(len(fields), np.nan), np.zeros(len(fields))
    # The longer the correlations, the fewer patterns are smooth beside them.
    lengths = -1 / np.log(np.clip(fields.lag_one_correlation, 1e-9, 1 - 1e-9))
    share = np.minimum((3.0 if support.ndim == 1 else 0.65) / lengths, 1).prod(axis=1)
    used = np.minimum(np.maximum(patterns.wanted * share, _FEWEST), len(patterns.norms)).astype(int)
    cells = patterns.coarsen(contributions).reshape(len(fields), -1)
    power = np.cumsum((cells @ patterns.basis).astype(float) ** 2, axis=1)
    variance = patterns.sites * power[np.arange(len(fields)), used - 1] / patterns.norms[used - 1]
    # A statistic that never varied says nothing about its own spread.
    return np.sqrt(np.where(variance > 0, variance, np.nan)), used


class _Patterns:
    def __init__(self, support: np.ndarray, span: np.ndarray) -> None:
        self.sites = int(np.count_nonzero(support))
        rate = 0.3 if support.ndim == 1 else 0.1
        self.wanted = rate * self.sites ** (2 / 3) / np.maximum((span + 2) / 4, 1).prod()
        sides = np.array(support.shape)
        self._block = np.ones_like(sides)
        while (sides / self._block).prod() > _MOST_CELLS:
            self._block[np.argmax(sides / self._block)] *= 2
        weights = self.coarsen(support[None].view(np.uint8), np.float32)[0]
        count = min(int(np.clip(self.wanted, _FEWEST, _MOST)) + 1, int((weights > 0).sum()))
        grids, roughness = [], np.zeros(())
        for axis, block in enumerate(self._block):
            seen = np.flatnonzero(weights.any(axis=tuple(set(range(weights.ndim)) - {axis})))
            length = seen[-1] - seen[0] + 1
            waves = np.arange(min(length, count))
            at = (np.arange(weights.shape[axis]) - seen[0] + 0.5) / length
            grids.append(np.cos(np.pi * np.outer(waves, at)))
            roughness = np.add.outer(roughness, (waves / (length * block)) ** 2)
        chosen = np.unravel_index(
            np.argsort(roughness, axis=None, kind="stable")[:count], roughness.shape
        )
        basis = np.ones((count, 1))
        for grid, waves in zip(grids, chosen, strict=True):
            basis = (basis[:, :, None] * grid[waves][:, None, :]).reshape(count, -1)
        # On an irregular outline the waves overlap. The ridge shrinks those that add nothing.
        gram = (basis * weights.ravel()) @ basis.T
        whiten = np.linalg.inv(np.linalg.cholesky(gram + 1e-8 * self.sites * np.eye(count)))[1:]
        self.basis = (whiten @ basis).T.astype(np.float32)
        self.norms = np.cumsum(((whiten @ gram) * whiten).sum(axis=1))

    def coarsen(self, array: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """Sum over blocks, so that a large window costs no more patterns than a small one."""
        for axis, block in enumerate(self._block, 1):
            if block > 1:
                array = np.add.reduceat(array, np.arange(0, array.shape[axis], block), axis, dtype)
        return array
