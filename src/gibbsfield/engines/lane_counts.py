"""Averages of local functions on 512 tori at once, with one bit a torus.

Small tori are counted side by side, as the sampler holds them. Counted one by one, each would cost
many times the sweeps that renew it.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from gibbsfield.model.diagram import Diagram
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Values
from gibbsfield.sampling.vectors import WORDS, add_where, aligned, bare_kernel, load, store
from gibbsfield.windows.counting import pack

LANES = 64 * WORDS
_CACHED_VECTORS = 2**13  # nodes × sites of one run: half a megabyte
_SHORTEST_RUN = 8  # sites; each run ends with a sum for every leaf
_ROOT = 0  # the node at which every term's diagram starts


class LaneCounts:
    """Runs the terms' diagrams over every site of a torus, bit-sliced (Biham 1997).

    A term's commonest value is taken as a constant, so only the paths to its others are followed.
    """

    def __init__(
        self, functions: Sequence[LocalFunction], states: Values, shape: tuple[int, ...]
    ) -> None:
        self._sites = prod(shape)
        self._states = len(states)
        self._constants = np.array([function.constant for function in functions], float)
        self._nodes = 1
        places: dict[tuple[int, ...], int] = {}  # the offsets that some term reads
        edges = [np.zeros((0, 4), int)]  # rows of (place, state, source, target)
        leaves = [np.zeros(0, int)]
        weights = [np.zeros((0, len(functions)))]  # [leaf, function]
        for own, function in zip(np.eye(len(functions)), functions, strict=True):
            for term in function.terms:
                diagram = term.diagram(states)
                usual = _commonest_leaf(diagram)
                read = [places.setdefault(tuple(at), len(places)) for at in term.offsets.tolist()]
                others = np.arange(len(diagram.leaves)) != usual
                found, numbers = self._edges_to(diagram, others, read)
                edges += found
                leaves.append(numbers[others])
                weights.append(np.outer(diagram.leaves[others] - diagram.leaves[usual], own))
                self._constants += diagram.leaves[usual] * own
        self._edges = np.concatenate(edges)
        self._leaves = np.concatenate(leaves)
        self._weights = np.concatenate(weights) / self._sites
        grid = np.arange(self._sites).reshape(shape)
        seen = [np.roll(grid, np.negative(offset), range(len(shape))) for offset in places]
        self._around = np.array(seen, int).reshape(-1, self._sites)
        run = min(self._sites, max(_SHORTEST_RUN, _CACHED_VECTORS // self._nodes))
        self._reached = aligned(self._nodes * run * WORDS).reshape(self._nodes, -1)
        self._reached[_ROOT] = ~np.uint64(0)

    def _edges_to(
        self, diagram: Diagram, wanted: np.ndarray, places: list[int]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Number the nodes that lead to `wanted` leaves. Return their edges, and the leaves'."""
        leading = [wanted]
        for layer in reversed(diagram.layers):
            leading.insert(0, leading[0][layer].any(axis=1))
        numbers = np.array([_ROOT])
        edges = []
        for place, layer, kept in zip(places, diagram.layers, leading[1:], strict=True):
            following = self._nodes + kept.cumsum() - 1
            self._nodes += int(kept.sum())
            node, state = np.nonzero(kept[layer])
            ends = numbers[node], following[layer[node, state]]
            edges.append(np.column_stack([np.full(len(node), place), state, *ends]))
            numbers = following
        return edges, numbers

    @property
    def passes(self) -> int:
        """How often `means` goes over the sites."""
        return len(self._edges) + self._nodes + len(self._leaves)

    def planes(self, tori: np.ndarray) -> np.ndarray:
        """From the states of up to `LANES` tori to bits [site, state, word]."""
        by_site = np.zeros((self._sites, LANES), np.uint8)
        by_site[:, : len(tori)] = tori.reshape(len(tori), -1).T
        planes = np.empty((self._sites, self._states, WORDS), np.uint64)
        pack(by_site, planes)
        return planes

    def means(self, planes: np.ndarray) -> np.ndarray:
        """[lane, function], from bits [site, state, word] that say where each state is held."""
        counts = np.zeros((len(self._leaves), LANES), np.float32)
        _count(
            planes.ravel(),
            self._states,
            self._around,
            self._edges,
            self._leaves,
            self._reached,
            counts,
        )
        return counts.T @ self._weights + self._constants


def _commonest_leaf(diagram: Diagram) -> int:
    """Under independent, uniform states."""
    chances = np.ones(1)
    for layer in diagram.layers:
        chances = np.bincount(layer.ravel(), np.repeat(chances, layer.shape[1])) / layer.shape[1]
    return int(chances.argmax())


@bare_kernel
def _count(
    planes: np.ndarray,
    states: int,
    around: np.ndarray,
    edges: np.ndarray,
    leaves: np.ndarray,
    reached: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add to counts[leaf, lane], a run of sites at a time. `reached` is [node, site and word]."""
    run = reached.shape[1] // WORDS
    for first in range(0, around.shape[1], run):
        length = min(run, around.shape[1] - first)
        for node in range(_ROOT + 1, len(reached)):
            for i in range(length):
                store(reached[node], i * WORDS, load(planes, 0) & 0)
        for edge in edges:
            sites, state = around[edge[0], first:], edge[1]
            source, target = reached[edge[2]], reached[edge[3]]
            for i in range(length):
                holds = load(planes, (sites[i] * states + state) * WORDS)
                store(target, i * WORDS, load(target, i * WORDS) | load(source, i * WORDS) & holds)
        for leaf in range(len(leaves)):
            _add_bits(reached[leaves[leaf]], length, counts[leaf])


@bare_kernel
def _add_bits(bits: np.ndarray, length: int, counts: np.ndarray) -> None:
    """Add to each lane's count how many of `length` vectors have its bit set, using them up.

    Carry-save adders leave one binary digit of the sum, and half as many vectors of carries.
    """
    weight = 1
    while length:
        digit = load(bits, 0)
        for i in range(length // 2):
            a = load(bits, (2 * i + 1) * WORDS)
            b = load(bits, (2 * i + 2) * WORDS) if 2 * i + 2 < length else a & 0
            store(bits, i * WORDS, (a & b) | ((a ^ b) & digit))
            digit = digit ^ a ^ b
        length //= 2
        store(bits, length * WORDS, digit)
        for word in range(WORDS):
            add_where(counts, 64 * word, bits[length * WORDS + word], weight)
        weight *= 2
