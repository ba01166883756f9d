"""The averages of local functions on many tori, from chains that go on from exact draws."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil, prod

import numpy as np

from gibbsfield.engines.lane_counts import LANES, LaneCounts
from gibbsfield.model.local import LocalFunction
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

GROUPS = 32  # of the jackknife; its errors are then themselves good to an eighth
# Successive samples of a chain are correlated by about 0.3. So many are worth one independent
# sample in a mean, and in a variance. These only size a run: its errors are measured.
_SAMPLES_A_MEAN = 2.0
_SAMPLES_A_VARIANCE = 1.25
_SITES_TOGETHER = 2**16  # repay a call to `Fields.means`

# In the units of `Sampler.cost`.
_SET_UP = 0.01  # of a sampler: its pilot and its kernel
_STEP = 6e-5  # Python's share of each block of samples
_PASS_A_SITE = 5e-12  # of `LaneCounts`
_PACK_A_SITE = 2e-9
_TERM_A_SITE = 1e-9  # of `Fields.means`
_CONTINUOUS_TERM_A_SITE = 1.5e-8


class Samples:
    """A chain that starts from an exact draw has the exact law at every later time, and a few
    sweeps nearly renew it. Each lane is such a chain, and belongs to one of `GROUPS` groups. So
    the groups are independent, however slowly the chains mix.

    For d = 1 every sample is a window, and is drawn afresh.
    """

    def __init__(self, sampler: Sampler, functions: Sequence[LocalFunction]) -> None:
        self.sampler = sampler
        self.sites = prod(sampler.shape)
        self.per_mean = _SAMPLES_A_MEAN if sampler.periodic else 1.0
        self.per_variance = _SAMPLES_A_VARIANCE if sampler.periodic else 1.0
        self._functions = functions
        model = sampler.model
        self._counts = None
        if sampler.periodic and not model.continuous:
            self._counts = LaneCounts(functions, model.finite_states, sampler.shape)

    @property
    def start_cost(self) -> float:
        return _SET_UP + max(self.sampler.size, GROUPS) * self.sampler.cost

    @property
    def cost(self) -> float:
        """Of each further sample."""
        if self._counts is None:
            a_term = _CONTINUOUS_TERM_A_SITE if self.sampler.model.continuous else _TERM_A_SITE
            counting = a_term * sum(len(function.terms) for function in self._functions)
        else:
            counting = _PASS_A_SITE * self._counts.passes
            if not self.sampler.holds_bits:
                counting += _PACK_A_SITE
        return self.sampler.renewal_cost + self.sites * counting + _STEP / self.sampler.size

    def means(self, seed: int, count: int) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some groups and their averages [group, sample, function], `count` in all."""
        width = min(self.sampler.size, GROUPS)
        for block, first in enumerate(range(0, GROUPS, width)):
            for means in self._of_block(seed, block, count // GROUPS * width):
                by_group = means.reshape(-1, width, means.shape[1]).swapaxes(0, 1)
                yield slice(first, first + width), by_group

    def _of_block(self, seed: int, block: int, count: int) -> Iterator[np.ndarray]:
        sampler, counts = self.sampler, self._counts
        as_bits = counts is not None and sampler.holds_bits
        chain = sampler.renewals(seed, block, Stream.MONTE_CARLO_ENGINE, as_bits)
        window = Window(sampler.shape, sampler.periodic)

        def gathered(wanted: float) -> np.ndarray:
            return np.concatenate(list(islice(chain, ceil(min(wanted, count) / sampler.size))))

        while count > 0:
            if counts is None:
                fields = Fields(
                    gathered(_SITES_TOGETHER / self.sites), sampler.model.states, window
                )
                means = fields.means(self._functions)
            elif as_bits:
                means = counts.means(next(chain))
            else:
                means = counts.means(counts.planes(gathered(LANES)))
            yield means[:count]
            count -= len(means)
