"""The exact covariance, on a window, of averages over a chain.

For averages over the placements of supports g and h, |V|·Cov = Σ_t c(t)·ω(t), as in
`windows/edges.py`. Here the covariance c(t) at each lag comes from powers of the chain.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from gibbsfield.fitting.chains.law import Cores, WordChain
from gibbsfield.windows.overlaps import overlaps
from gibbsfield.windows.window import Window

# Lags are followed until this share of the chain's memory is left, or up to the last. The rest are
# summed in one, and given the weight of the last.
_FORGOTTEN = 1e-4
_LAST_LAG = 2**11


@dataclass(frozen=True)
class Averages:
    """Functions that are read in the same steps, and the support over which each is averaged."""

    cores: Cores
    supports: np.ndarray  # a place among the window's supports, for each output
    first_step: int  # from a placement to the site that the first core reads


class WindowOverlaps:
    """The weights ω for some supports on one window."""

    def __init__(self, window: Window, supports: Sequence[np.ndarray]) -> None:
        self.window = window
        self._supports = supports
        self._found: dict[int, np.ndarray] = {}

    def up_to(self, lag: int) -> np.ndarray:
        """ω[lag, g, h]. A negative lag counts from the end, as an index does."""
        radius = 1 << lag.bit_length()  # a power of two, so that it serves many chains
        if radius not in self._found:
            omega = overlaps(self.window, self._supports, np.array([radius]))
            self._found[radius] = np.roll(omega.transpose(2, 0, 1), -radius, axis=0)
        return self._found[radius]

    @property
    def same_field(self) -> float:
        """The chance that two observed sites lie in the same one of the pooled fields."""
        mask = self.window.mask
        sites = np.ones(1) if mask is None else np.add.reduceat(mask, self.window.starts, dtype=int)
        return float(((sites / sites.sum()) ** 2).sum())


class WindowCovariance:
    """For one chain on one window. Its closed classes differ only between pooled fields."""

    def __init__(self, chain: WordChain, weights: WindowOverlaps) -> None:
        self._chain = chain
        self._weights = weights
        self._sites = weights.window.sites
        self._memory = _memory(chain, min(_LAST_LAG, weights.window.shape[0]))

    def _ahead(self, starts: np.ndarray) -> Iterator[np.ndarray]:
        """The centred mean of starts[history, …] after 0, 1, … steps; last, the sum of the rest."""
        chain = self._chain
        ahead = starts - np.tensordot(chain.long_run, starts, 1)
        for _ in range(self._memory):
            yield ahead
            ahead = np.einsum("hs,hs...->h...", chain.step, ahead[chain.following])
        yield np.tensordot(chain.fundamental, ahead, 1)

    def of_words(self, parts: np.ndarray) -> np.ndarray:
        """The variance of each function's sum of averages, for parts[region, word, function].

        The regions are the window's first supports. The functions have mean 0 in every class.
        """
        chain = self._chain
        regions = len(parts)
        omega = self._weights.up_to(self._memory + 1)[:, :regions, :regions]
        values = np.moveaxis(parts, 0, 1).reshape(*chain.table.shape, regions, -1)
        class_means = np.tensordot(
            chain.long_run, np.einsum("hs,hs...->h...", chain.step, values), 1
        )
        values = values - class_means[:, None]
        variance = np.einsum("hs,hsrf,hsrf->f", chain.table, values, omega[0] @ values)
        ends = chain.advance(chain.stationary[:, None, None, None] * values)
        starts = np.einsum("hs,hs...->h...", chain.step, values)
        for lag, ahead in enumerate(self._ahead(starts), 1):
            variance += 2 * np.einsum("hrf,hrf->f", ends, omega[lag] @ ahead)
        return np.maximum(variance, 0) / self._sites

    def of_averages(self, groups: Sequence[Averages]) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of all the groups' averages: on the window, and in the limit, B/|V|."""
        chain = self._chain
        forward = [chain.forward(group.cores) for group in groups]
        backward = [chain.backward(group.cores) for group in groups]
        bounds = np.cumsum([0, *(len(group.supports) for group in groups)])
        outputs = list(map(slice, bounds, bounds[1:]))
        supports = np.concatenate([group.supports for group in groups])
        ends = np.hstack([messages[-1] for messages in forward])
        starts = np.hstack([messages[0][:, 0] for messages in backward])
        class_means = chain.long_run @ starts
        uncentred = class_means.T @ (chain.stationary[:, None] * class_means)
        lengths = np.repeat([len(group.cores) for group in groups], np.diff(bounds))
        first_steps = np.repeat([group.first_step for group in groups], np.diff(bounds))
        # The lag between two placements whose first cores are read at the same site.
        aligned = first_steps[:, None] - first_steps
        omega = self._weights.up_to(int(self._memory + lengths.max() + aligned.max()))

        # Only the pairs in which the second is read no earlier. Those at the same site count half.
        on_window, limit = np.zeros((2, bounds[-1], bounds[-1]))
        for g, h in product(range(len(groups)), repeat=2):
            block = outputs[g], outputs[h]
            for lag in range(len(groups[g].cores)):
                both = _product(
                    chain,
                    groups[g].cores[lag:],
                    forward[g][lag],
                    groups[h].cores,
                    backward[g][lag:],
                    backward[h],
                )
                covariance = (both - uncentred[block]) * (1 if lag else 0.5)
                weight = omega[aligned[block] + lag, supports[block[0], None], supports[block[1]]]
                on_window[block] += weight * covariance
                limit[block] += covariance
        for gap, ahead in enumerate(self._ahead(starts)):
            covariance = ends.T @ ahead
            lags = aligned + lengths[:, None] + gap
            on_window += omega[lags, supports[:, None], supports] * covariance
            limit += covariance
        means = ends.sum(axis=0)
        between = (uncentred - np.outer(means, means)) * self._weights.same_field
        on_window, limit = ((half + half.T) / self._sites + between for half in (on_window, limit))
        return on_window, limit


def _product(
    chain: WordChain,
    first: Cores,
    before: np.ndarray,
    second: Cores,
    first_rest: Sequence[np.ndarray],
    second_rest: Sequence[np.ndarray],
) -> np.ndarray:
    """E[f·g] for each pair of outputs. f has been read up to `before`, and g starts now."""
    both = before[:, :, None]
    shared = min(len(first), len(second))
    for f, g in zip(first[: shared - 1], second, strict=False):
        half = both.swapaxes(1, 2) @ f.reshape(*f.shape[:2], -1)
        half = np.moveaxis(half.reshape(*half.shape[:2], *f.shape[2:]), 1, -1)
        both = chain.advance(half @ g.swapaxes(1, 2))
    # One of them ends at the last shared step, and the other's rest depends on the history alone.
    f, g = (
        cores[shared - 1].swapaxes(1, 2) @ rest[shared][chain.following]
        if len(cores) > shared
        else cores[shared - 1].swapaxes(1, 2)
        for cores, rest in ((first, first_rest), (second, second_rest))
    )
    weighted = (both[:, None] * chain.step[..., None, None]) @ g
    return np.tensordot(
        np.broadcast_to(f, (*weighted.shape[:3], f.shape[3])), weighted, ((0, 1, 2), (0, 1, 2))
    )


def _memory(chain: WordChain, most: int) -> int:
    """About how many steps it takes to forget the start, from the Frobenius norm of the powers."""
    root = np.sqrt(chain.stationary)
    power = root[:, None] * (chain.matrix - chain.long_run) / np.where(root > 0, root, 1)
    steps = 1
    while steps < most and np.linalg.norm(power) > _FORGOTTEN:
        power = power @ power
        steps *= 2
    return steps
