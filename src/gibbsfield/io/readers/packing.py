"""Measurements that a file stores as whole numbers, with a scale and an offset."""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from gibbsfield.io.readers.grid import Grid
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.words import numbers

_SINGLE_DIGITS = 6  # The decimal digits that always survive in single precision.
_MOST_DECIMALS = 12  # A scale with more is no round decimal, and has no digits to restore.


def unpacked(grid: Grid, scale: float, offset: float, options: Reading) -> Grid:
    """Apply the scale and offset so that 3 × 0.1 is 0.3, which a cut or a label can then equal."""
    if (scale, offset) == (1, 0):
        return grid
    stored = grid.values
    packing = _as_written(scale), _as_written(offset)
    values = stored.astype(float) * packing[0] + packing[1]
    decimals = max(-int(Decimal(repr(each)).as_tuple().exponent) for each in packing)
    if decimals <= _MOST_DECIMALS:
        values = np.where(stored == np.rint(stored), values.round(decimals), values)
    # A code for missing data, such as -9999, is often quoted as it is stored.
    for code in numbers(options.missing).tolist():
        if not (values == code).any():
            values[stored == code] = np.nan
    return replace(grid, values=values, labels=())


def _as_written(number: float) -> float:
    """0.1, for the 0.10000000149 that single precision made of it."""
    short = float(f"{number:.{_SINGLE_DIGITS}g}")
    return short if float(np.float32(short)) == float(number) else float(number)
