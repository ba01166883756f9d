"""Means and B from the averages on many small tori, and what their finite size leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from gibbsfield.engines.samples import GROUPS, Samples
from gibbsfield.jackknife import leave_one_out, standard_error
from gibbsfield.linalg import diagonal
from gibbsfield.model.model import Model
from gibbsfield.sampling.kernels import Kernel
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

# An event that n draws never showed can have a probability of 3/n (Hanley and Lippman-Hand 1983).
_UNSEEN = 3
# A window of a chain loses about (span + correlation length) of its sites at the ends.
_CHAIN_SITES = 4096
_CHAIN_SPANS = 256
_CHAIN_GROWTH = 5
_TORUS_GROWTH = 1.5
_SMALL_TORUS = 256  # sites; even where any side would do, fewer cost no less and show less


def draws(sampler: Sampler, seed: int, count: int) -> Iterator[Fields]:
    window = Window(sampler.shape, sampler.periodic)
    for block in sampler.blocks(seed, 0, count, Stream.MONTE_CARLO_ENGINE):
        yield Fields(block, sampler.model.states, window)


def growing_samplers(
    model: Model, theta: np.ndarray, span: np.ndarray, sites: float = 0
) -> Iterator[Sampler]:
    """Ever larger tori, or windows for d = 1. The second should be large enough already, and a
    torus then has at least about so many `sites`.

    Dependence spreads as the square root of the time that the chain takes to forget.
    """
    if model.dim == 1:
        length = (_CHAIN_SITES + _CHAIN_SPANS * int(span[0])) // _CHAIN_GROWTH
        while True:
            yield Sampler(model, theta, length)
            length *= _CHAIN_GROWTH
    kernels: dict[bool, Kernel] = {}
    memory = Sampler(model, theta, (2 * model.reach + 2).tolist(), kernels=kernels).mixing_sweeps
    period = np.lcm(model.reach + 1, 2)  # on such sides the sampler needs the fewest colours

    def whole_periods(sides: np.ndarray) -> np.ndarray:
        return (np.ceil(sides / period) * period).astype(int)

    margin = np.ceil(2 * memory**0.5) * model.reach
    margin = np.maximum(margin, (sites ** (1 / model.dim) - 2 * span - 1) * np.sign(model.reach))
    least_gain = np.where(model.reach > 0, period, 0)
    sides = np.minimum(
        whole_periods(2 * span + margin / 2 + 1), whole_periods(2 * span + margin + 1) - least_gain
    )
    sides = np.maximum(sides, whole_periods(2 * span + 1))
    if not model.reach.any():
        sides = np.maximum(sides, ceil(_SMALL_TORUS ** (1 / model.dim)))
    while True:
        yield Sampler(model, theta, sides.tolist(), periodic=True, kernels=kernels)
        sides = np.maximum(whole_periods(2 * span + margin + 1), sides + least_gain)
        margin = _TORUS_GROWTH * (sides - 2 * span) * np.sign(model.reach)


@dataclass(frozen=True)
class Averages:
    """`moments[0]` is [function, 1 + function]: each function's mean, and then its row of B.

    The later `moments` each leave out one group of tori. `unseen` is the error that a pattern too
    rare to have occurred could add. The samples are worth so many `sites` of independent tori in a
    mean, and so many `tori` in a variance.
    """

    moments: np.ndarray
    unseen: np.ndarray
    shape: tuple[int, ...]
    sites: float
    tori: float

    @classmethod
    def simulate(cls, samples: Samples, seed: int, count: int, jumps: np.ndarray) -> "Averages":
        """`jumps` is the most that one placement of a term can change each function."""
        sums = np.zeros((GROUPS, len(jumps) + 1, len(jumps) + 1))
        centre = None  # taken out before squaring, to keep the digits
        for groups, means in samples.means(seed, count):
            if centre is None:
                centre = means.mean(axis=(0, 1))
            rows = np.ones((*means.shape[:2], len(jumps) + 1))
            rows[..., :-1] = means - centre
            sums[groups] += rows.swapaxes(1, 2) @ rows
        assert centre is not None
        pooled = leave_one_out(sums)
        used = pooled[:, -1:, -1:]
        mean = pooled[:, :-1, -1:] / used
        products = pooled[:, :-1, :-1] - used * mean * mean.transpose(0, 2, 1)
        covariance = samples.sites * products / (used - 1)
        moments = np.concatenate([centre[:, None] + mean, covariance], axis=2)
        sites = count * samples.sites / samples.per_mean
        unseen = _UNSEEN / sites * np.outer(jumps, [1, *jumps])
        return cls(moments, unseen, samples.sampler.shape, sites, count / samples.per_variance)

    @property
    def noise(self) -> np.ndarray:
        return np.hypot(standard_error(self.moments), self.unseen)

    def size_effect(self, smaller: "Averages", span: np.ndarray, errors: float) -> np.ndarray:
        """What this size still leaves out, judged by the change from a `smaller` one, as far as
        that change exceeds so many standard `errors`.
        """
        change = abs(self.moments[0] - smaller.moments[0])
        excess = np.maximum(change - errors * np.hypot(self.noise, smaller.noise), 0)
        growths = (np.array(self.shape) - span) / (np.array(smaller.shape) - span)
        growth = growths[growths > 1].min()
        if len(self.shape) == 1:
            # A window's means have no bias, and its B has one that falls as 1/length.
            excess[:, 0] = 0
            return excess / (growth - 1)
        # On a torus it falls exponentially with the side. The rate that the change implies is
        # halved, since the exponential's own factor is not known.
        spreads = np.sqrt(abs(diagonal(self.moments[0, :, 1:])) + diagonal(self.unseen[:, 1:]))
        relative = np.minimum(change / np.outer(spreads, [1, *spreads]), 1)
        return excess * relative ** ((growth - 1) / 2)
