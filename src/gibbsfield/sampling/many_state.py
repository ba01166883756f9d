"""The heat bath for any number of states, on 64 lanes at once with one byte a lane.

The new state is the inverse of the conditional distribution function at a uniform. A table gives
it from the neighbours' class and the uniform's first byte; where that byte does not decide, all
64 bits do. A bounding chain holds a range of states at each site.
"""

import numpy as np
from numba import njit

from gibbsfield.errors import LimitError
from gibbsfield.model.diagram import Diagram
from gibbsfield.sampling.bounds import extreme, ranges, thresholds
from gibbsfield.sampling.layout import Route, stitch
from gibbsfield.sampling.vectors import (
    WORDS,
    advance,
    append_digits,
    keyed_word,
    lowest_bit,
    match_bytes,
    seed_streams,
    store,
)

_LANES = 8 * WORDS
_UNDECIDED = 255
_JUMP_ENTRIES = 2**21


class ManyState:
    lanes = _LANES
    planes = 1

    def __init__(self, classes: Diagram, probabilities: np.ndarray, bounding: bool) -> None:
        self._states = q = probabilities.shape[1]
        cumulative = probabilities.cumsum(axis=1)[:, :-1]
        law = Diagram(classes.layers, np.stack([-cumulative, cumulative], axis=1)).reduced()
        symbols = ranges(q) if bounding else ranges(q)[:q]
        if len(symbols) > _UNDECIDED:
            raise LimitError(f"{q} states are too many for a bounding chain")
        if bounding:
            law = extreme(law, np.minimum)
        self._symbol = np.zeros((q, q), np.uint8)
        self._symbol[*symbols.T] = np.arange(len(symbols))
        limits = thresholds(abs(law.leaves))
        jumps = *merged_layers(law, len(symbols)), np.uint32(len(symbols))
        self._tables = *jumps, _tabulate(limits, self._symbol), limits, self._symbol

    def fill(self, cells: np.ndarray, random: np.random.Generator | None) -> None:
        """Start cells[cell, plane, word] as unknown, or at random."""
        lanes = cells.view(np.uint8)
        if random is None:
            lanes[...] = self._symbol[0, -1]
        else:
            lanes[...] = random.integers(self._states, size=lanes.shape, dtype=np.uint8)

    def unknown(self, cells: np.ndarray, inside: np.ndarray) -> int:
        return int(np.count_nonzero((cells[..., 0, :] & inside).view(np.uint8) >= self._states))

    def run(self, state: np.ndarray, key: np.uint64, route: Route, rings: np.ndarray) -> None:
        _sweep(state, key, route, rings, *self._tables)


def merged_layers(law: Diagram, radix: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge runs of layers, so that one look-up reads several neighbours.

    Returns the merged layers end to end, and for each (first neighbour, last + 1, start).
    """
    merged, firsts = [np.zeros(1, np.intp)], [0]
    for place, layer in enumerate(law.layers):
        if merged[-1].size * radix > _JUMP_ENTRIES:
            merged.append(np.arange(len(layer)))
            firsts.append(place)
        merged[-1] = layer[merged[-1]].ravel()
    starts = np.cumsum([0, *map(len, merged)])
    groups = np.transpose([firsts, [*firsts[1:], len(law.layers)], starts[:-1]])
    return np.concatenate(merged).astype(np.uint32), np.ascontiguousarray(groups)


@njit(cache=True)
def _decide(limits: np.ndarray, leaf: int, uniform: np.uint64, symbol: np.ndarray) -> np.uint8:
    low = high = 0
    for s in range(limits.shape[2]):
        low += uniform >= limits[leaf, 0, s]
        high += uniform >= limits[leaf, 1, s]
    return symbol[min(low, high), high]


@njit(cache=True)
def _tabulate(limits: np.ndarray, symbol: np.ndarray) -> np.ndarray:
    table = np.empty(256 * len(limits), np.uint8)
    for leaf in range(len(limits)):
        row = table[256 * leaf : 256 * leaf + 256]
        for byte in range(256):
            row[byte] = _UNDECIDED - 1
        for limit in limits[leaf].ravel():
            row[limit >> np.uint64(56)] = _UNDECIDED
        value = _decide(limits, leaf, np.uint64(0), symbol)
        for byte in range(256):
            if row[byte] != _UNDECIDED:
                row[byte] = value
            else:
                value = _decide(limits, leaf, np.uint64(byte + 1) << np.uint64(56), symbol)
    return table


@njit(cache=True)
def _sweep(
    state: np.ndarray,
    key: np.uint64,
    route: Route,
    rings: np.ndarray,
    jumps: np.ndarray,
    groups: np.ndarray,
    radix: np.uint32,
    table: np.ndarray,
    limits: np.ndarray,
    symbol: np.ndarray,
) -> None:
    cells, starts, ends, steps = route.cells, route.starts, route.ends, route.steps
    sites = state.view(np.uint8)
    scratch = np.empty(4 * WORDS, np.uint64)
    noise = scratch.view(np.uint8)
    node = np.zeros(_LANES, np.uint32)
    last = len(groups) - 1
    for time in range(len(rings) - 1, -1, -1):
        for colour in range(len(starts)):
            phase_key = keyed_word(key, time * len(starts) + colour)
            streams = seed_streams(phase_key, scratch)
            todo = cells[starts[colour] : ends[colour, rings[time]]]
            for position in range(len(todo)):
                bits, streams = advance(streams)
                store(scratch, 0, bits)
                for group in range(len(groups)):
                    for place in range(groups[group, 0], groups[group, 1]):
                        there = (todo[position] + steps[place]) * _LANES
                        append_digits(node, sites, there, radix if place else np.uint32(0))
                    start = np.uint64(groups[group, 2])
                    if group < last:
                        for lane in range(_LANES):
                            node[lane] = jumps[start + node[lane]]
                here = np.uint64(todo[position] * _LANES)
                for lane in range(_LANES):
                    row = np.uint64(jumps[start + node[lane]]) * np.uint64(256)
                    sites[here + np.uint64(lane)] = table[row + noise[lane]]
                undecided = np.int64(match_bytes(sites, here, _UNDECIDED))
                while undecided:
                    lane = lowest_bit(undecided)
                    undecided &= undecided - 1
                    rest = keyed_word(phase_key, position * _LANES + lane) >> np.uint64(8)
                    uniform = np.uint64(noise[lane]) << np.uint64(56) | rest
                    leaf = jumps[start + node[lane]]
                    sites[here + np.uint64(lane)] = _decide(limits, leaf, uniform, symbol)
            stitch(state, 1, route)
