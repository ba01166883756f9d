"""The spread of estimates, against the truth and against their own standard errors.

The measures are those of Morris, White and Crowther (2019). Their Monte Carlo errors come from the
delta method, so they assume neither normal estimates nor that an estimate and its standard error
are independent.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from gibbsfield.study.running_moments import Averages, Measured

Block = tuple[np.ndarray, np.ndarray | None]  # estimates and any standard errors, [..., replicate]
_CENTRING_REPLICATES = 256


def mean_where_known(blocks: Iterable[np.ndarray]) -> Measured:
    """The mean over the replicates that have a value."""
    averages = Averages(_known(block) for block in blocks)
    mean = averages.measure(lambda share, total: total / share)
    return _if_enough(mean, averages.count * averages.mean[..., 0])


def _known(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether there is a value, and the value or 0. The ratio of their means skips the gaps."""
    is_known = np.isfinite(values)
    return is_known, np.where(is_known, values, 0)


def _if_enough(measured: Measured, count: np.ndarray) -> Measured:
    """One replicate says nothing of an error."""
    value, error = (np.where(np.rint(count) > 1, each, np.nan) for each in measured)
    return value, error


def _root(square: Measured) -> Measured:
    """The square root. That of a constant zero has no error."""
    value, error = square
    root = np.sqrt(np.maximum(value, 0))
    return root, np.where(root == 0, 0, error / (2 * root))


def _middle(values: np.ndarray) -> np.ndarray:
    """The median of the known values, or else 0. Powers about it lose no digits."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=-1)  # NaN comes last
    half = np.isfinite(ordered).sum(axis=-1, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(ordered, half, axis=-1)[..., 0])


class Spread:
    """Measures of some estimates, each over the replicates that have what it needs."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        first = next(blocks)
        self._centre = _middle(first[0][..., :_CENTRING_REPLICATES])
        self._averages = Averages(self._features(chain([first], blocks)))
        counts = np.rint(self._averages.count * self._averages.mean)
        self._has_stderr = counts.shape[-1] > 3
        self.estimates = counts[..., 0].astype(int)
        self.stderrs = counts[..., 3].astype(int) if self._has_stderr else 0 * self.estimates

    def _features(self, blocks: Iterable[Block]) -> Iterator[list[np.ndarray]]:
        for estimate, stderr in blocks:
            is_known, centred = _known(estimate - self._centre[..., None])
            yield [is_known, centred, centred**2, *(() if stderr is None else _known(stderr**2))]

    def _variance(self, share: np.ndarray, mean: np.ndarray, square: np.ndarray) -> np.ndarray:
        bessel = self.estimates / (self.estimates - 1)
        return bessel * (square / share - (mean / share) ** 2)

    def accuracy(self, truth: np.ndarray) -> dict[str, Measured]:
        offset = self._centre - truth
        bias = self._averages.measure(lambda share, mean, *_: mean / share + offset)
        mse = self._averages.measure(
            lambda share, mean, square, *_: (square + 2 * offset * mean) / share + offset**2
        )
        count = np.where(np.isnan(truth), 0, self.estimates)
        return {"bias": _if_enough(bias, count), "rmse": _if_enough(_root(mse), count)}

    def standard_errors(self) -> dict[str, Measured]:
        """`relative_error` is `model_se` / `empirical_se` − 1."""
        variance = self._averages.measure(lambda *means: self._variance(*means[:3]))
        empirical = _if_enough(_root(variance), self.estimates)
        if not self._has_stderr:
            return _without_stderr(empirical)
        model = self._averages.measure(lambda *means: means[4] / means[3])
        squared_ratio = self._averages.measure(
            lambda *means: means[4] / means[3] / self._variance(*means[:3])
        )
        ratio, error = _if_enough(_root(squared_ratio), np.where(empirical[0] > 0, self.stderrs, 0))
        return {
            "empirical_se": empirical,
            "model_se": _if_enough(_root(model), self.stderrs),
            "relative_error": (ratio - 1, error),
        }


def _without_stderr(empirical: Measured) -> dict[str, Measured]:
    unknown = (np.nan * empirical[0], np.nan * empirical[0])
    return {"empirical_se": empirical, "model_se": unknown, "relative_error": unknown}
