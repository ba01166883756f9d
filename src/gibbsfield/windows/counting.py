"""Run a diagram over every placement in a window, 512 placements at a time.

A field is flattened, and kept as one bit string for each state. A site that was not observed is
in none of them, so a placement that touches it reaches no leaf.
"""

import numpy as np
from numba import njit

from gibbsfield.sampling.vectors import WORDS, add_where, count_bits, load, match_bytes, store

WORD_BITS = 64
_RUN = 8 * WORDS  # words handled at once, so that two layers of a diagram stay in the cache


def words_for(sites: int) -> int:
    """The words that hold a bit for each site, in whole vectors."""
    return -(-sites // (WORD_BITS * WORDS)) * WORDS


@njit(cache=True)
def pack(codes: np.ndarray, planes: np.ndarray) -> None:
    """Set planes[replicate, state, word] from codes[replicate, site]."""
    whole = codes.shape[1] // WORD_BITS
    for row in range(len(codes)):
        field = codes[row]
        for state in range(planes.shape[1]):
            for word in range(whole):
                planes[row, state, word] = match_bytes(field, WORD_BITS * word, state)
            for site in range(WORD_BITS * whole, len(field)):
                if field[site] == state:
                    planes[row, state, whole] |= np.uint64(1) << np.uint64(site % WORD_BITS)


@njit(cache=True)
def visit(
    planes: np.ndarray,
    anchors: np.ndarray,
    shifts: np.ndarray,
    edges: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    amounts: np.ndarray,
    field: np.ndarray,
) -> None:
    """Fill counts[replicate, leaf]; or, if it is empty, add amounts[replicate, leaf] to
    field[replicate, anchor] at each placement.
    """
    flat = planes.ravel()
    _, q, length = planes.shape
    width = 0
    for layer in range(len(starts) - 1):
        width = max(width, starts[layer + 1] - starts[layer])
    # For each node of this layer and of the next, the placements that have come to it.
    reached = np.empty(2 * width * _RUN, np.uint64)
    tests = np.empty(_RUN, np.uint64)  # the placements whose next site holds a given state
    for row in range(len(planes)):
        for first in range(0, len(anchors), _RUN):
            run = min(_RUN, len(anchors) - first)
            now = 0
            after = width * _RUN
            for w in range(0, run, WORDS):
                store(reached, w, load(anchors, first + w))
            for layer in range(len(shifts)):
                for node in range(starts[layer + 2] - starts[layer + 1]):
                    for w in range(0, run, WORDS):
                        store(reached, after + node * _RUN + w, load(anchors, first + w) & 0)
                word, bit = divmod(shifts[layer], WORD_BITS)
                for state in range(q):
                    at = (row * q + state) * length + first + word
                    for w in range(0, run, WORDS):
                        # In two steps, since a shift by a whole word is undefined.
                        carried = (load(flat, at + w + 1) << 1) << (WORD_BITS - 1 - bit)
                        store(tests, w, (load(flat, at + w) >> bit) | carried)
                    for node in range(starts[layer], starts[layer + 1]):
                        source = now + (node - starts[layer]) * _RUN
                        target = after + (edges[node, state] - starts[layer + 1]) * _RUN
                        for w in range(0, run, WORDS):
                            passed = load(reached, source + w) & load(tests, w)
                            store(reached, target + w, load(reached, target + w) | passed)
                now, after = after, now
            for leaf in range(starts[-1] - starts[-2]):
                at = now + leaf * _RUN
                if len(counts):
                    total = 0
                    for w in range(run):
                        total += count_bits(reached[np.uint64(at + w)])
                    counts[row, leaf] += total
                else:
                    for w in range(run):
                        place = WORD_BITS * (row * len(anchors) + first + w)
                        add_where(field, place, reached[np.uint64(at + w)], amounts[row, leaf])
