"""The heat bath for two states, on 512 lanes at once with one bit a lane.

A site becomes 1 if a uniform lies below its conditional probability. A circuit compares their
leading binary digits in all lanes together. The few lanes that are still tied are settled one by
one, on all 64 bits.
"""

from typing import NamedTuple

import numpy as np

from gibbsfield.model.diagram import Diagram
from gibbsfield.sampling.bounds import extreme, thresholds
from gibbsfield.sampling.circuit import ALL_TIED, comparison
from gibbsfield.sampling.counts import LOWER, UPPER, by_counts
from gibbsfield.sampling.layout import Route, read_lanes, stitch
from gibbsfield.sampling.machine_code import compiled, run_circuit
from gibbsfield.sampling.vectors import (
    WORDS,
    aligned,
    bare_kernel,
    fill_noise,
    inlined,
    keyed_word,
    load,
    lowest_bit,
    seed_streams,
    set_words,
)

# One lane in 2¹² is still tied after these digits. Settling those costs about as much as one more
# digit for all lanes would.
DIGITS = 12
# The circuit of a diagram with more edges takes a second to compile, and gains little on leaving
# every lane tied.
MOST_EDGES = 4096
_RUN = 64 // WORDS  # cells that are updated together; one word can flag the words of their ties


class _Tables(NamedTuple):
    """For each plane, what settles a tie: the law's diagram, and the thresholds at its leaves."""

    edges: np.ndarray  # [plane, node, symbol]
    thresholds: np.ndarray  # [plane, node], less the digits that are compared already


class TwoState:
    """A plain heat bath, or a bounding chain (Huber 2004) with a lower and an upper plane.

    The lower plane takes the least probability of a 1 that the neighbours' bounds allow, and the
    upper plane the greatest. Both meet the same uniform.
    """

    lanes = 64 * WORDS

    def __init__(self, classes: Diagram, probabilities: np.ndarray, bounding: bool) -> None:
        law = Diagram(classes.layers, probabilities[:, 1].copy()).reduced()
        laws = [extreme(law, np.minimum), extreme(law, np.maximum)] if bounding else [law]
        self.planes = len(laws)
        self._counted = [by_counts(law) for law in laws]
        if all(law.edge_count <= MOST_EDGES for law in self._counted):
            self.digits = DIGITS
            self._code = [compiled(comparison(law, DIGITS)) for law in self._counted]
        else:
            self.digits = 0
            self._code = [compiled(ALL_TIED)] * self.planes
        self._tables = _tables(laws, self.digits)

    def fill(self, cells: np.ndarray, random: np.random.Generator | None) -> None:
        if random is None:
            cells[:, LOWER] = 0
            cells[:, UPPER] = ~np.uint64(0)
        else:
            cells[...] = random.bit_generator.random_raw(cells.shape)

    def unknown(self, cells: np.ndarray, inside: np.ndarray) -> int:
        differ = cells[..., LOWER, :] ^ cells[..., UPPER, :]
        return int(np.bitwise_count(differ & inside).sum())

    def run(self, state: np.ndarray, key: np.uint64, route: Route, rings: np.ndarray) -> None:
        offsets = np.zeros((self.planes, 1 + self.planes * len(route.steps)), np.int64)
        for plane, law in enumerate(self._counted):
            read = [route.steps[neighbour] * self.planes + at for neighbour, at in law.bits]
            offsets[plane, : 1 + len(read)] = [plane, *read]
        addresses = np.array([code.address for code in self._code])
        noise, ties = aligned(_RUN * DIGITS * WORDS), aligned(_RUN * WORDS)
        circuits = addresses, offsets * WORDS, self.digits
        _sweep(state, key, route, rings, *circuits, self._tables, noise, ties)

    def read(self, cells: np.ndarray, core: np.ndarray) -> np.ndarray:
        return read_lanes(cells, core, self.lanes)


def _tables(laws: list[Diagram], digits: int) -> _Tables:
    nodes = max(law.edges[1][-1] for law in laws)
    symbols = len(laws) + 1
    tables = _Tables(
        np.zeros((len(laws), nodes, symbols), np.uint32), np.zeros((len(laws), nodes), np.uint64)
    )
    for plane, law in enumerate(laws):
        edges, starts = law.edges
        tables.edges[plane, : len(edges)] = edges
        remainders = thresholds(law.leaves) << np.uint64(digits)
        tables.thresholds[plane, starts[-2] : starts[-1]] = remainders
    return tables


@bare_kernel
def _sweep(
    state: np.ndarray,
    key: np.uint64,
    route: Route,
    rings: np.ndarray,
    addresses: np.ndarray,
    offsets: np.ndarray,
    digits: int,
    tables: _Tables,
    noise: np.ndarray,
    ties: np.ndarray,
) -> None:
    planes, colours = len(addresses), len(route.starts)
    stride = planes * WORDS
    for time in range(len(rings) - 1, -1, -1):
        for colour in range(colours):
            phase_key = keyed_word(key, time * colours + colour)
            streams = seed_streams(phase_key, noise)
            start, end = route.starts[colour], route.ends[colour, rings[time]]
            for first in range(start, end, _RUN):
                count = min(_RUN, end - first)
                cells = route.cells[first:]
                streams = fill_noise(streams, noise, count * digits)
                for plane in range(planes):
                    code = addresses[plane]
                    run_circuit(code, state, stride, cells, count, offsets[plane], noise, ties)
                    tied_words = 0
                    for i in range(count):
                        tied_words |= set_words(load(ties, i * WORDS)) << (i * WORDS)
                    while tied_words:
                        i = lowest_bit(tied_words)
                        tied_words &= tied_words - 1
                        home = cells[i // WORDS] * stride + i % WORDS
                        counter = ((first - start) * WORDS + i) * 64
                        _settle(
                            state, home, plane, ties[i], route.steps, tables, phase_key, counter
                        )
            stitch(state, planes, route)


@inlined
def _settle(
    state: np.ndarray,
    home: int,
    plane: int,
    tied: np.uint64,
    steps: np.ndarray,
    tables: _Tables,
    key: np.uint64,
    counter: int,
) -> None:
    """Finish the comparisons in one word's tied lanes, with digits keyed by site and lane."""
    planes = len(tables.edges)
    lanes = np.int64(tied)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        node = np.uint32(0)
        for neighbour in range(len(steps)):
            there = home + steps[neighbour] * planes * WORDS
            # Unsigned indices spare numba's test for negative ones.
            low = np.int64(state[np.uint64(there)]) >> lane & 1
            high = np.int64(state[np.uint64(there + (planes - 1) * WORDS)]) >> lane & 1
            symbol = 2 * high - low  # 0, 1, or 2 for "either"
            node = tables.edges[plane, node, np.uint64(symbol)]
        below = keyed_word(key, counter + lane) < tables.thresholds[plane, node]
        state[home + plane * WORDS] |= np.uint64(below) << np.uint64(lane)
