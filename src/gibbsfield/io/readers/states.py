"""Turn grids of labels or measurements into arrays of the model's state values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid
from gibbsfield.io.readers.reading import UNKNOWN, UNOBSERVED, Reading
from gibbsfield.io.readers.words import listing, numbers

_BYTES = range(-128, 128)  # What int8 holds.


def to_states(
    grids: dict[str, Grid], options: Reading
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """Return the fields, and what each state stands for in the file, if not for itself."""
    labels: tuple[str, ...] = ()
    if (states := options.states) is None:
        arrays = [_continuous(grid, options) for grid in grids.values()]
    else:
        if options.measured:
            measurements = [_measurements(grid, options) for grid in grids.values()]
            positions, labels = _binned(measurements, options)
        else:
            own = next(iter(grids.values())).labels
            if not options.labels and len(own) == len(states):
                options = options.changed(labels=own)
            labels = tuple("|".join(each) for each in options.labels)
            positions = [_labelled(grid, options) for grid in grids.values()]
        arrays = [_state_values(each, states) for each in positions]
    fields: dict[str, np.ndarray] = {}
    for (name, grid), array in zip(grids.items(), arrays, strict=True):
        fields |= {name: array} if grid.parts is None else _split(array, grid.parts)
    if options.thin > 1:
        kept: Any = (..., *[slice(None, None, options.thin)] * options.dim)
        fields = {name: array[kept] for name, array in fields.items()}
    if all(np.isnan(array).all() for array in fields.values()):
        raise InputError("no site is observed. Check the file, --value, --missing and --thin.")
    return {name: np.ascontiguousarray(array) for name, array in fields.items()}, labels


def _split(flat: np.ndarray, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    fields = {}
    start = 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        fields[name] = flat[start:stop].reshape(shape)
        start = stop
    return fields


def _positions(grid: Grid, options: Reading) -> np.ndarray:
    """Each site's position among the states, UNOBSERVED or UNKNOWN."""
    if grid.words is not None:
        positions = np.fromiter(map(options.position, grid.words), np.int8)[grid.values]
    else:
        positions = np.full(grid.values.shape, UNKNOWN, np.int8)
        for label, position in options.loose_legend.items():
            if isinstance(label, float):
                # Arithmetic is several times faster than assignment through an irregular mask.
                positions += (grid.values == label) * np.int8(position - UNKNOWN)
        positions[np.isnan(grid.values)] = UNOBSERVED
    if grid.absent is not None:
        positions[grid.absent] = UNOBSERVED
    return positions


def _labelled(grid: Grid, options: Reading) -> np.ndarray:
    positions = _positions(grid, options)
    expected = [label for labels in options.labels for label in labels]
    expected = expected or [f"{state:g}" for state in options.states or ()]
    grid.refuse(
        positions == UNKNOWN,
        f"is not among the {'labels' if options.labels else 'states'} {listing(expected)}. "
        "List the file's labels with --labels, mark this one unobserved with --missing, "
        "or cut measurements with --threshold or --bins.",
    )
    return positions


def _measurements(grid: Grid, options: Reading) -> np.ndarray:
    if grid.words is None:
        # Floats keep their precision, in which a stored 0.3 equals a cut at 0.3.
        values = grid.values.astype(grid.values.dtype if grid.values.dtype.kind == "f" else float)
        unobserved = _positions(grid, options) == UNOBSERVED
    else:
        spelt = grid.word_numbers()
        # Only the few words that might be labels are looked up: all may be distinct.
        skip = np.isin(spelt, numbers(options.missing))
        for i in np.flatnonzero(np.isnan(spelt)).tolist():
            skip[i] = options.position(grid.words[i]) == UNOBSERVED
        values = spelt[grid.values]
        unobserved = skip[grid.values]
        if grid.absent is not None:
            unobserved |= grid.absent
    grid.refuse(
        ~(np.isfinite(values) | unobserved),
        "is not a finite number. Correct it, or mark it unobserved with --missing.",
    )
    values[unobserved] = np.nan
    return values


def _continuous(grid: Grid, options: Reading) -> np.ndarray:
    values = _measurements(grid, options)
    if options.rescale:
        low, high = numbers(options.rescale).astype(values.dtype).tolist()
        grid.refuse(
            (values < low) | (values > high),
            f"is outside --rescale {low:g},{high:g}. Widen the range, or use --missing.",
        )
        values = (values.astype(float) - low) / (high - low)
    return values.astype(float, copy=False)


def _binned(fields: list[np.ndarray], options: Reading) -> tuple[list[np.ndarray], tuple[str, ...]]:
    cuts = options.cuts
    if isinstance(cuts, int):
        cuts = _quantiles(np.concatenate([each[~np.isnan(each)] for each in fields]), cuts)
    binned = []
    for values in fields:
        # A site's position is the number of cuts below its value. NaN is above none.
        positions = np.where(np.isnan(values), np.int8(UNOBSERVED), np.int8(0))
        for cut in cuts.tolist():
            positions += values > cut
        binned.append(positions)
    return binned, (*(f"≤ {cut:g}" for cut in cuts), *(f"> {cut:g}" for cut in cuts[-1:]))


def _quantiles(values: np.ndarray, count: int) -> np.ndarray:
    """Cut points from all fields together, so that a state means the same in each."""
    if not values.size:
        return values
    # Cutting at data values makes the same classes as interpolating, and shows an empty one.
    cuts = np.quantile(values, np.arange(1, count + 1) / count, method="lower")
    if (tied := cuts[1:][np.diff(cuts) == 0]).size:
        raise InputError(
            f"so many values equal {tied[0]:g} that one of {count} equal-frequency classes would "
            "be empty. Give cut points with --threshold or --bins, or use --labels."
        )
    return cuts[:-1]


def _state_values(positions: np.ndarray, states: Sequence[float]) -> np.ndarray:
    """Look the states up, in the smallest type that holds them exactly."""
    table = np.array([*states, np.nan])  # UNOBSERVED indexes the last entry.
    if all(state in _BYTES for state in states) and (positions != UNOBSERVED).all():
        table = table[:-1].astype(np.int8)
    elif np.array_equal(table.astype(np.float32), table, equal_nan=True):
        table = table.astype(np.float32)
    return table[positions]
