"""The heat bath for any number of states, on 64 lanes at once with one byte a lane.

The new state is the inverse of the conditional distribution function at a uniform. A table gives
it from the neighbours' class and the uniform's first byte; where that byte does not decide, all
64 bits do.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from gibbsfield.errors import LimitError
from gibbsfield.model.diagram import Diagram
from gibbsfield.sampling.bounds import extreme, ranges, thresholds
from gibbsfield.sampling.layout import Route, read_lanes, stitch
from gibbsfield.sampling.vectors import (
    WORDS,
    aligned,
    append_digits,
    bare_kernel,
    fill_noise,
    inlined,
    keyed_word,
    load_numbers,
    lowest_bit,
    match_bytes,
    seed_streams,
    store,
)

_LANES = 8 * WORDS
_NUMBER_WORDS = _LANES // 2  # hold a uint32 for each lane
_RUN = 32  # cells that pass through each stage together, in the nearest cache
_BYTES = 256  # the values of a uniform's first byte
_FIRST_BYTE = np.uint64(56)  # its shift within the uniform
_UNDECIDED = 255  # in the table; every symbol is smaller
_JUMP_ENTRIES = 2**21  # of one merged layer: 8 MB
# Up to this many neighbourhoods get a row of the table each, which saves a look-up. The rows that
# are much used then still fit the cache.
_DIRECT_ROWS = 2**11


class _Tables(NamedTuple):
    jumps: np.ndarray  # see `merged_layers`
    groups: np.ndarray
    radix: np.uint32  # the number of symbols
    direct: bool  # whether a row stands for a neighbourhood, and not for a class of them
    outcomes: np.ndarray  # [row · 256 + first byte]: the new symbol
    thresholds: np.ndarray  # [row, bound, state]: the greatest and least distribution function
    symbol: np.ndarray  # [lowest, highest]: the symbol for that range of states


class ManyState:
    """A plain heat bath, or a bounding chain (Huber 2004) that holds a range of states a site.

    The ends of the new range come from the greatest and the least distribution function that the
    neighbours' ranges allow.
    """

    lanes = _LANES
    planes = 1

    def __init__(self, classes: Diagram, probabilities: np.ndarray, bounding: bool) -> None:
        self._states = q = probabilities.shape[1]
        cumulative = probabilities.cumsum(axis=1)[:, :-1]
        # With the sign, one minimum finds both the greatest and the least.
        law = Diagram(classes.layers, np.stack([-cumulative, cumulative], axis=1)).reduced()
        symbols = ranges(q) if bounding else ranges(q)[:q]
        if len(symbols) > _UNDECIDED:
            raise LimitError(f"{q} states are too many for a bounding chain")
        if bounding:
            law = extreme(law, np.minimum)
        symbol = np.zeros((q, q), np.uint8)
        symbol[*symbols.T] = np.arange(len(symbols))
        jumps, groups = merged_layers(law, len(symbols))
        direct = len(groups) == 1 and len(jumps) <= _DIRECT_ROWS
        rows = thresholds(abs(law.leaves[jumps] if direct else law.leaves))
        radix = np.uint32(len(symbols))
        self._tables = _Tables(jumps, groups, radix, direct, _tabulate(rows, symbol), rows, symbol)

    def fill(self, cells: np.ndarray, random: np.random.Generator | None) -> None:
        lanes = cells.view(np.uint8)
        if random is None:
            lanes[...] = self._tables.symbol[0, -1]
        else:
            lanes[...] = random.integers(self._states, size=lanes.shape, dtype=np.uint8)

    def unknown(self, cells: np.ndarray, inside: np.ndarray) -> int:
        return int(np.count_nonzero((cells[..., 0, :] & inside).view(np.uint8) >= self._states))

    def run(self, state: np.ndarray, key: np.uint64, route: Route, rings: np.ndarray) -> None:
        noise, numbers = aligned(_RUN * WORDS), aligned(_RUN * _NUMBER_WORDS)
        _sweep(state, key, route, rings, self._tables, noise, numbers)

    def read(self, cells: np.ndarray, core: np.ndarray) -> np.ndarray:
        return read_lanes(cells, core, self.lanes)


def merged_layers(law: Diagram, radix: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge runs of layers, so that one look-up reads several neighbours.

    Returns the merged layers end to end, and for each (first neighbour, last + 1, start).
    """
    merged = [np.zeros(1, np.intp)]
    firsts = [0]
    for place, layer in enumerate(law.layers):
        if merged[-1].size * radix > _JUMP_ENTRIES:
            merged.append(np.arange(len(layer)))
            firsts.append(place)
        merged[-1] = layer[merged[-1]].ravel()
    starts = np.cumsum([0, *map(len, merged)])
    groups = np.transpose([firsts, [*firsts[1:], len(law.layers)], starts[:-1]])
    return np.concatenate(merged).astype(np.uint32), np.ascontiguousarray(groups)


@inlined
def _decide(rows: np.ndarray, row: int, uniform: np.uint64, symbol: np.ndarray) -> np.uint8:
    low = high = 0
    for state in range(rows.shape[2]):
        low += uniform >= rows[row, 0, state]
        high += uniform >= rows[row, 1, state]
    return symbol[min(low, high), high]


@njit(cache=True)
def _tabulate(rows: np.ndarray, symbol: np.ndarray) -> np.ndarray:
    """A first byte decides unless a threshold has it too. Between those the outcome is constant."""
    table = np.zeros(_BYTES * len(rows), np.uint8)
    for row in range(len(rows)):
        outcomes = table[_BYTES * row : _BYTES * (row + 1)]
        for threshold in rows[row].ravel():
            outcomes[threshold >> _FIRST_BYTE] = _UNDECIDED
        value = _decide(rows, row, np.uint64(0), symbol)
        for byte in range(_BYTES):
            if outcomes[byte] != _UNDECIDED:
                outcomes[byte] = value
            else:
                value = _decide(rows, row, np.uint64(byte + 1) << _FIRST_BYTE, symbol)
    return table


@bare_kernel
def _sweep(
    state: np.ndarray,
    key: np.uint64,
    route: Route,
    rings: np.ndarray,
    tables: _Tables,
    noise: np.ndarray,
    numbers: np.ndarray,
) -> None:
    sites, first_bytes = state.view(np.uint8), noise.view(np.uint8)
    entries = numbers.view(np.uint32)
    colours = len(route.starts)
    for time in range(len(rings) - 1, -1, -1):
        for colour in range(colours):
            phase_key = keyed_word(key, time * colours + colour)
            streams = seed_streams(phase_key, noise)
            start, end = route.starts[colour], route.ends[colour, rings[time]]
            for first in range(start, end, _RUN):
                cells = route.cells[first : min(first + _RUN, end)]
                streams = fill_noise(streams, noise, len(cells))
                _find_entries(sites, cells, route.steps, first_bytes, tables, numbers, entries)
                _look_up(sites, cells, entries, tables.outcomes)
                _settle(sites, cells, entries, tables, phase_key, (first - start) * _LANES)
            stitch(state, 1, route)


@bare_kernel
def _find_entries(
    sites: np.ndarray,
    cells: np.ndarray,
    steps: np.ndarray,
    first_bytes: np.ndarray,
    tables: _Tables,
    numbers: np.ndarray,
    entries: np.ndarray,
) -> None:
    """Set entries[cell · 64 + lane] to its place in the table. `numbers` is the same memory.

    Each group's neighbours are appended as digits to the node that the groups before it led to.
    Here and below, unsigned indices spare numba's test for negative ones.
    """
    groups = tables.groups
    for i in range(len(cells)):
        digits = load_numbers(numbers, i * _NUMBER_WORDS) & 0
        for group in range(len(groups)):
            for place in range(groups[group, 0], groups[group, 1]):
                there = (cells[i] + steps[np.uint64(place)]) * _LANES
                digits = append_digits(digits, sites, there, tables.radix)
            if not tables.direct:
                store(numbers, i * _NUMBER_WORDS, digits)
                start = np.uint64(groups[group, 2])
                for lane in range(_LANES):
                    at = np.uint64(i * _LANES + lane)
                    entries[at] = tables.jumps[start + entries[at]]
                digits = load_numbers(numbers, i * _NUMBER_WORDS)
        store(numbers, i * _NUMBER_WORDS, append_digits(digits, first_bytes, i * _LANES, _BYTES))


@bare_kernel
def _look_up(
    sites: np.ndarray, cells: np.ndarray, entries: np.ndarray, outcomes: np.ndarray
) -> None:
    for i in range(len(cells)):
        here = cells[i] * _LANES
        for lane in range(_LANES):
            sites[np.uint64(here + lane)] = outcomes[entries[np.uint64(i * _LANES + lane)]]


@inlined
def _settle(
    sites: np.ndarray,
    cells: np.ndarray,
    entries: np.ndarray,
    tables: _Tables,
    key: np.uint64,
    counter: int,
) -> None:
    """Finish the lanes that their first byte left undecided, with bits keyed by site and lane."""
    # Flagging the cells first spares a branch for each, which the processor could not predict.
    flagged = 0
    for i in range(len(cells)):
        flagged |= int(match_bytes(sites, cells[i] * _LANES, _UNDECIDED) != 0) << i
    while flagged:
        i = lowest_bit(flagged)
        flagged &= flagged - 1
        here = cells[i] * _LANES
        undecided = np.int64(match_bytes(sites, here, _UNDECIDED))
        while undecided:
            lane = lowest_bit(undecided)
            undecided &= undecided - 1
            row, byte = divmod(np.int64(entries[i * _LANES + lane]), _BYTES)
            rest = keyed_word(key, counter + i * _LANES + lane) >> np.uint64(8)
            uniform = np.uint64(byte) << _FIRST_BYTE | rest
            sites[here + lane] = _decide(tables.thresholds, row, uniform, tables.symbol)
