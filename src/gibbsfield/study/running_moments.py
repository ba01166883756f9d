"""Averages over replicates that arrive in blocks, and Monte Carlo errors of what they give."""

from collections.abc import Callable, Iterable

import numpy as np

Measured = tuple[np.ndarray, np.ndarray]  # a value and its Monte Carlo standard error
_COMPLEX_STEP = 1e-60  # nothing is subtracted, so the step can be far below rounding error


class Averages:
    """The means of some features, and the covariance of those means.

    A block lists the features, each an array that broadcasts to [..., replicate]. Blocks are
    merged by the pairwise update of Chan, Golub and LeVeque (1983).
    """

    def __init__(self, blocks: Iterable[Iterable[np.ndarray]]) -> None:
        self.count = 0
        self.mean = np.zeros(1)
        squares = np.zeros(1)  # sums of products about the mean
        for features in blocks:
            block = np.stack(np.broadcast_arrays(*features), axis=-2, dtype=float)
            size = block.shape[-1]
            block_mean = block.mean(axis=-1)
            block -= block_mean[..., None]
            step = block_mean - self.mean
            share = size / (self.count + size)
            between = self.count * share * step[..., :, None] * step[..., None, :]
            squares = squares + block @ block.swapaxes(-1, -2) + between
            self.mean = self.mean + share * step
            self.count += size
        degrees_of_freedom = self.count - 1 if self.count > 1 else np.nan
        self.covariance = squares / (self.count * degrees_of_freedom)
        # Turns a mean square about the sample's mean into an unbiased variance.
        self.bessel = self.count / degrees_of_freedom

    def measure(self, function: Callable[..., np.ndarray]) -> Measured:
        """`function` of the features' means, with its error by the delta method.

        The gradient is a complex step (Squire and Trapp, 1998), so `function` must be analytic.
        """
        means = np.moveaxis(self.mean, -1, 0)
        slopes = []
        with np.errstate(all="ignore"):
            for feature in range(len(means)):
                stepped = means.astype(complex)
                stepped[feature] += 1j * _COMPLEX_STEP
                slopes.append(function(*stepped).imag / _COMPLEX_STEP)
            gradient = np.stack(slopes, axis=-1)
            variance = np.einsum("...i,...ij,...j->...", gradient, self.covariance, gradient)
            return function(*means), np.sqrt(np.maximum(variance, 0))


def root_mean_square(blocks: Iterable[np.ndarray]) -> Measured:
    return Averages([block**2] for block in blocks).measure(np.sqrt)


def proportion(hits: np.ndarray, missing: np.ndarray, count: int) -> Measured:
    """A missing answer counts as a miss. Where all are missing there is no proportion."""
    share = np.where(missing < count, hits / max(count, 1), np.nan)
    return share, np.sqrt(share * (1 - share) / max(count, 1))
