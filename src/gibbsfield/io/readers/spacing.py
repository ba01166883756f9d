"""Place coordinates on a regular lattice."""

import numpy as np
import pandas as pd

ROUNDING = 0.04  # Of a step: admits thirds written as 0.33, 0.67, 1.
_NOISE = 1e-13  # Of the coordinate: 0.1 + 0.2 is the same place as 0.3.


def lattice_steps(values: np.ndarray, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each value's steps from the least in its field, a mask of the first stray, and the spacing.

    The spacing is the commonest gap and not the smallest, so that one mistyped coordinate is
    reported and does not quietly spread the field over a finer lattice. All fields share it, so
    that a subject seen only at times 0 and 2 is unobserved at 1.
    """
    order = np.lexsort((values, fields))
    ranked = values[order]
    same_field = np.diff(fields[order]) == 0
    gaps = np.where(same_field, np.diff(ranked), 0)
    apart = gaps > _NOISE * np.abs(ranked[1:])
    steps = np.zeros(len(values))
    stray = np.zeros(len(values), bool)
    if not apart.any():
        return steps, stray, 1.0
    sizes = np.sort(gaps[apart])
    ends = np.searchsorted(sizes, sizes * (1 + 2 * ROUNDING), side="right")
    start = np.argmax(ends - np.arange(len(sizes)))
    spacing = float(sizes[start : ends[start]].mean())
    jumps = np.rint(gaps / spacing)
    steps[order[1:]] = pd.Series(jumps).groupby(fields[order[1:]]).cumsum()
    uneven = apart & ((jumps == 0) | (np.abs(gaps / spacing - jumps) > ROUNDING))
    # Only the first: the value after a stray one has an uneven gap too, but is in its place.
    stray[order[1:][uneven][:1]] = True
    return steps, stray, spacing
