"""The compiled integral of a tensor train against a law for each site, at every placement.

A train is a product of one matrix a site (Oseledets 2011), so each site is integrated by itself.
"""

import numpy as np
from numba import njit

from gibbsfield.estimators.plugin.characteristic import INTEGRATED

_RUN = 256  # placements that go through together: enough to vectorise, and they stay in the cache


@njit(cache=True, fastmath={"contract"})
def _add_product(total: np.ndarray, factor: float, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * first[i] * second[i]


@njit(cache=True)
def integrate(
    planes: np.ndarray,
    kinds: np.ndarray,
    shifts: np.ndarray,
    cores: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    amounts: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Set amounts[row, place] to weights[place] times the train's integral against the planes.

    Site i reads planes[kinds[i]], shifts[i] further on. `cores` holds each site's
    [ranks[i], state, ranks[i + 1]], end to end. Unless `gradient` is empty, the derivative of a
    row's sum in planes[INTEGRATED] is added to it.
    """
    sites = len(kinds)
    q = planes.shape[1]
    forward = np.empty((sites + 1, ranks.max(), _RUN))  # [i]: the product over the sites before i
    backward = np.empty((2, ranks.max(), _RUN))  # the product over the later sites, used in turn
    for row in range(len(amounts)):
        for start in range(0, len(weights), _RUN):
            run = min(_RUN, len(weights) - start)
            entry = 0
            for place in range(run):
                forward[0, 0, place] = weights[start + place]
            for i in range(sites):
                at = start + shifts[i]
                forward[i + 1, : ranks[i + 1]] = 0.0
                for a in range(ranks[i]):
                    for state in range(q):
                        law = planes[kinds[i], state, row, at : at + run]
                        for b in range(ranks[i + 1]):
                            _add_product(forward[i + 1, b, :run], cores[entry], forward[i, a], law)
                            entry += 1
            for place in range(run):
                amounts[row, start + place] = forward[sites, 0, place]
            if not len(gradient):
                continue

            # The same entries in reverse. A site's slope joins the products on its two sides.
            backward[sites % 2, 0] = 1.0
            for i in range(sites - 1, -1, -1):
                at = start + shifts[i]
                after = backward[(i + 1) % 2]
                from_here = backward[i % 2]
                from_here[: ranks[i]] = 0.0
                for a in range(ranks[i] - 1, -1, -1):
                    for state in range(q - 1, -1, -1):
                        law = planes[kinds[i], state, row, at : at + run]
                        slope = gradient[state, row, at : at + run]
                        for b in range(ranks[i + 1] - 1, -1, -1):
                            entry -= 1
                            _add_product(from_here[a, :run], cores[entry], after[b], law)
                            if kinds[i] == INTEGRATED:
                                _add_product(slope, cores[entry], forward[i, a], after[b])
