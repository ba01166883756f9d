"""|V|·Var of each estimator on one window, with the noise of far-apart sites taken out.

An estimate is a slope times its linear part, plus a residual. The linear part's variance is the
sum of the products of its tiles, and those of distant tiles have mean zero. So they are a control
variate (Lavenberg and Welch, 1981), and are left out. docs/precision.md has the details.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gibbsfield.study.running_moments import Averages, Measured

_FEWEST_REPLICATES = 32  # with fewer, the shells' errors are too rough to choose a reach by
_SIGNIFICANT = 4  # standard errors, which one empty shell in 15,000 exceeds
_PLAUSIBLE = 2  # standard errors, by which a shell may be larger than it looks
# The plain variance is skewed, and to trust it only when it strays would be the worst of choices.
_FAR_SIGNIFICANT = 6
_SLOWEST_DECAY = 0.7  # from shell to shell. Tiles are made large enough for 0.2 or so.
_NEGLIGIBLE = 0.25  # a bias of this many standard errors adds 3% to the error
# A side's noise is about this share of its limit's error, as the other sides and the extrapolation
# add theirs. A forecast that allowed more would choose a shorter, quieter reach than the run.
_SIDE_PRECISION = 0.5


@dataclass(frozen=True)
class WindowVariance:
    """|V|·Var and its errors. Arrays are [estimator, statistic].

    Attributes:
        per_replicate: The variance of `value` from its replicates, times their number.
        truncation: The covariance beyond the shells that were kept, which `value` lacks.
        numerical: The standard error that interpolating the estimator adds.
        shells: The last shell that was kept; infinite where `value` is the plain one.
        plain: The sample variance and its standard error, as a check.
    """

    value: np.ndarray
    per_replicate: np.ndarray
    truncation: np.ndarray
    numerical: np.ndarray
    shells: np.ndarray
    plain: Measured
    replicates: int

    @property
    def mcse(self) -> np.ndarray:
        noise = self.per_replicate / self.replicates
        return np.sqrt(noise + self.truncation**2 + self.numerical**2)


def features(error: np.ndarray, linear: np.ndarray, products: np.ndarray) -> list[np.ndarray]:
    """What is averaged over replicates, which are the last axis. `error` is √|V| times the
    estimate's distance from some value near its mean, and `products` begins with the shells.
    """
    return [error, error**2, linear, linear**2, error * linear, *products]


class _Moments:
    """Functions of the features' means, for `Averages.measure`."""

    def __init__(self, averages: Averages, shares: np.ndarray) -> None:
        self._averages = averages
        self._shares = shares

    def plain(self, error: np.ndarray, square: np.ndarray, *_: np.ndarray) -> np.ndarray:
        return self._averages.bessel * (square - error**2)

    def linear(self, *means: np.ndarray) -> np.ndarray:
        return self.plain(*means[2:])

    def slope(self, *means: np.ndarray) -> np.ndarray:
        error, _, linear, _, cross, *_ = means
        return self._averages.bessel * (cross - error * linear) / self.linear(*means)

    def shell(self, shell: int, *means: np.ndarray) -> np.ndarray:
        """The covariance in a shell. The tiles were centred on a pilot, whose mean is a little
        off, and each shell holds its share of that offset's square.
        """
        _, _, linear, _, _, *products = means
        squared_offset = linear**2 - self.linear(*means) / self._averages.count
        return products[shell] - self._shares[shell] * squared_offset

    def near(self, last: int, *means: np.ndarray) -> np.ndarray:
        return np.sum([self.shell(shell, *means) for shell in range(last + 1)], axis=0)

    def controlled(self, last: int, *means: np.ndarray) -> np.ndarray:
        far = self.linear(*means) - self.near(last, *means)
        return self.plain(*means) - self.slope(*means) ** 2 * far

    def log_whole_over_near(self, *means: np.ndarray) -> np.ndarray:
        return np.log(self.linear(*means) / self.near(len(self._shares) - 1, *means))


def window_variance(
    blocks: Iterable[list[np.ndarray]],
    shares: np.ndarray | None,
    slope_error: np.ndarray | float = 0.0,
    precision: float = np.inf,
) -> WindowVariance:
    """From blocks of `features`, and each shell's share of the pairs of sites.

    With no shares there is no control, and the first two features suffice. `slope_error` is that
    of the estimator's interpolant, times √|V|. The reach is that for the replicates at hand, or
    for a run to the relative error `precision` if that needs a longer one.
    """
    averages = Averages(blocks)
    moments = _Moments(averages, np.zeros(0) if shares is None else shares)
    plain = averages.measure(moments.plain)
    # The value, its noise, its truncation and its last shell.
    chosen = np.array(np.broadcast_arrays(*plain, 0.0, np.inf))
    if shares is not None and averages.count >= _FEWEST_REPLICATES:
        with np.errstate(all="ignore"):
            controlled = _controlled(averages, moments, len(shares), precision)
            # Relative errors are compared, since the smaller absolute one favours a low value.
            better = np.hypot(controlled[1], controlled[2]) * plain[0] < plain[1] * controlled[0]
        far, far_error = averages.measure(moments.log_whole_over_near)
        nothing_far = abs(far) <= _FAR_SIGNIFICANT * far_error
        chosen = np.where(better & nothing_far, controlled, chosen)
    value, noise, truncation, shells = chosen
    numerical = 2 * np.sqrt(abs(value)) * slope_error
    per_replicate = averages.count * noise**2
    return WindowVariance(
        value, per_replicate, truncation, numerical, shells, plain, averages.count
    )


def _controlled(averages: Averages, moments: _Moments, shells: int, precision: float) -> np.ndarray:
    """The value, noise, truncation and last shell at the first reach that leaves out little."""

    def for_each_shell(function: partial) -> np.ndarray:
        return np.stack([averages.measure(partial(function, k)) for k in range(shells)], axis=1)

    values, noise = for_each_shell(partial(moments.controlled))
    slope, _ = averages.measure(moments.slope)
    truncation = slope**2 * beyond(*for_each_shell(partial(moments.shell)))
    enough = truncation <= _NEGLIGIBLE * np.minimum(
        noise, _SIDE_PRECISION * precision * abs(values)
    )
    enough[0] = False  # shell 1 holds placements that overlap
    enough[-1] = True
    last = enough.argmax(axis=0)
    return np.array([*(last.choose(each) for each in (values, noise, truncation)), last])


def beyond(shells: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The size of the covariance beyond each shell; infinite if a later shell plainly holds some.

    The shells are taken to go on falling as they did into the last that stands out of its noise,
    or faster if the next one shows that they do.
    """
    numbers = np.arange(len(shells)).reshape(-1, *(1,) * (shells.ndim - 1))
    sizes = abs(shells)
    last = np.where(sizes > _SIGNIFICANT * errors, numbers, 0).max(axis=0)
    unknown = np.full_like(sizes[:1], np.inf)
    into = np.concatenate([unknown, sizes[1:] / sizes[:-1]])
    out_of = np.concatenate([(sizes + _PLAUSIBLE * errors)[1:] / sizes[:-1], unknown])
    decay = np.fmin(last.choose(np.fmin(into, out_of)), _SLOWEST_DECAY)
    tail = last.choose(sizes) * decay ** (numbers + 1 - last) / (1 - decay)
    return np.where(numbers < last, np.inf, tail)
