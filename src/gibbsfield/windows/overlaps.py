"""How many pairs of placements a window has at each lag."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import prod

import numpy as np
from numba import njit

from gibbsfield.windows.window import Window

# A larger window's placements are sampled, which leaves an error of under 1% at each lag.
_MAX_ANCHORS = 2**16
_MAX_LOOKUPS = 2**25  # for one pair of supports: some hundredths of a second


def overlaps(window: Window, supports: Sequence[np.ndarray], radius: np.ndarray) -> np.ndarray:
    """ω[g, h, lag] = |V|·#{s : g fits at s and h at s + lag} / (#g·#h).

    The lags fill the box of `radius`, in lexicographic order. Pooled fields are independent, so
    no pair counts that spans two of them.
    """
    lags = [np.arange(-r, r + 1) for r in radius]
    count = _on_box if window.mask is None else _on_mask
    return window.sites * count(window, supports, lags)


def _on_box(window: Window, supports: Sequence[np.ndarray], lags: list[np.ndarray]) -> np.ndarray:
    shares = np.empty((len(supports), len(supports), prod(map(len, lags))))
    boxes = [window.corners(offsets.max(axis=0)) for offsets in supports]
    for (g, first), (h, second) in product(enumerate(boxes), repeat=2):
        along = [
            np.full(len(t), a) if window.periodic else np.minimum(a, b - t) - np.maximum(0, -t)
            for a, b, t in zip(first, second, lags, strict=True)
        ]
        pairs = reduce(np.multiply.outer, [np.maximum(n, 0.0) for n in along])
        shares[g, h] = pairs.ravel() / (prod(first) * prod(second))
    return shares


def _on_mask(window: Window, supports: Sequence[np.ndarray], lags: list[np.ndarray]) -> np.ndarray:
    placed = np.array([window.placements(offsets) for offsets in supports])
    totals = np.array([np.count_nonzero(each) for each in placed])
    margin = [(len(t) // 2, len(t) // 2) for t in lags]
    padded = np.pad(placed, [(0, 0), *margin], "wrap" if window.periodic else "constant")
    steps = reduce(np.add.outer, map(np.multiply, lags, padded.strides[1:])).ravel()
    rows_moved = np.repeat(lags[0], len(steps) // len(lags[0]))
    bounds = np.array([-np.inf, *window.starts[1:], np.inf])
    most = min(_MAX_ANCHORS, _MAX_LOOKUPS // len(steps))
    shares = np.empty((len(supports), len(supports), len(steps)))
    for g, valid in enumerate(placed):
        anchors = np.flatnonzero(np.pad(valid, margin))
        if len(anchors) > most:
            anchors = np.sort(np.random.default_rng(0).choice(anchors, most, replace=False))
        rows = anchors // padded.strides[1] - margin[0][0]
        field = np.searchsorted(bounds, rows, side="right")
        room = np.column_stack([bounds[field - 1] - rows, bounds[field] - rows])
        pairs = _count_pairs(padded.reshape(len(supports), -1), anchors, room, steps, rows_moved)
        shares[g] = pairs / (len(anchors) * totals[:, None])
    return (shares + shares.transpose(1, 0, 2)[:, :, ::-1]) / 2


@njit(cache=True)
def _count_pairs(
    placed: np.ndarray,
    anchors: np.ndarray,
    room: np.ndarray,
    steps: np.ndarray,
    rows_moved: np.ndarray,
) -> np.ndarray:
    """[support, lag]. An anchor stays in its field while the rows moved are within its `room`."""
    pairs = np.zeros((len(placed), len(steps)), np.int64)
    for i in range(len(anchors)):
        first = np.searchsorted(rows_moved, room[i, 0])
        stop = np.searchsorted(rows_moved, room[i, 1])
        for h in range(len(placed)):
            for lag in range(first, stop):
                pairs[h, lag] += placed[h, anchors[i] + steps[lag]]
    return pairs
