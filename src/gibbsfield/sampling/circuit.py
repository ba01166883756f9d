"""The logic gates that update a two-state site in many lanes at once, one bit a lane.

A wire carries a set of lanes. The gates count each group of the neighbours' bits, follow the law's
diagram to the leading binary digits of each lane's probability, and compare those with random
digits. This is multi-spin coding, for any potential.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from gibbsfield.sampling.bounds import thresholds
from gibbsfield.sampling.counts import CountLaw

Wire = int
NO_LANES, ALL_LANES = 0, 1  # the first two wires


class Gate(NamedTuple):
    """The "and", "or" or "xor" of two wires, or the `first`-th "neighbour" bit or "noise" digit."""

    operation: str
    first: int
    second: int = 0


class Circuit(NamedTuple):
    """Gates in an order in which they can be evaluated. Gate i drives wire 2 + i."""

    gates: tuple[Gate, ...]
    below: Wire  # the lanes whose uniform is surely below their probability
    tied: Wire  # the lanes that the digits leave undecided


ALL_TIED = Circuit((), below=NO_LANES, tied=ALL_LANES)  # the comparison of no digits


def comparison(law: CountLaw, digits: int) -> Circuit:
    """Compare the first `digits` of each lane's probability with those of its uniform.

    The noise is the uniform's complement, and starts with the least significant digit.
    """
    gates = _Gates()
    nodes, at_least, leaves = _follow(gates, law)
    probabilities = thresholds(law.diagram.leaves)[leaves]  # [node, count]
    below, tied = NO_LANES, ALL_LANES
    for place in range(digits):
        is_one = (probabilities >> np.uint64(64 - digits + place)) % 2 == 1
        digit = _lanes_where(gates, is_one, nodes, at_least)
        same = gates.xor(digit, gates.read("noise", place))
        # This digit overrules the less significant ones, except where the uniform has the same.
        below = gates.xor(digit, gates.both(same, gates.xor(below, digit)))
        tied = gates.both(tied, same)
    return Circuit(tuple(gates.wires), below, tied)


class _Gates:
    """A circuit under construction. It makes no gate twice, and none that a constant decides."""

    def __init__(self) -> None:
        self.wires: dict[Gate, Wire] = {}

    def _add(self, gate: Gate) -> Wire:
        return self.wires.setdefault(gate, 2 + len(self.wires))

    def read(self, source: str, index: int) -> Wire:
        return self._add(Gate(source, index))

    def both(self, first: Wire, second: Wire) -> Wire:
        first, second = sorted((first, second))
        if first in (NO_LANES, ALL_LANES):
            return second if first == ALL_LANES else NO_LANES
        return self._add(Gate("and", first, second))

    def either(self, first: Wire, second: Wire) -> Wire:
        first, second = sorted((first, second))
        if first in (NO_LANES, ALL_LANES):
            return second if first == NO_LANES else ALL_LANES
        return self._add(Gate("or", first, second))

    def xor(self, first: Wire, second: Wire) -> Wire:
        first, second = sorted((first, second))
        return second if first == NO_LANES else self._add(Gate("xor", first, second))


def _follow(gates: _Gates, law: CountLaw) -> tuple[list[Wire], list[Wire], np.ndarray]:
    """Follow the diagram up to its last layer, whose edges would each need a wire.

    Returns the lanes at that layer's nodes, the counts of its group, and the layer.
    """
    layers, leaves = list(law.diagram.layers), law.diagram.leaves
    if not layers or len(layers[-1]) >= len(leaves):
        # The leaves need fewer wires still, so end on a layer that has them for nodes.
        layers.append(np.arange(len(leaves))[:, None])
    bits = (gates.read("neighbour", i) for i in range(len(law.bits)))
    nodes = [ALL_LANES]
    for layer in layers[:-1]:
        at_least = _counts(gates, [next(bits) for _ in range(layer.shape[1] - 1)])
        arrivals = defaultdict(list)
        for node, children in zip(nodes, layer.tolist(), strict=True):
            for child in sorted(set(children)):
                counts = _count_among(gates, [other == child for other in children], at_least)
                arrivals[child].append(gates.both(node, counts))
        nodes = [reduce(gates.either, arrivals[child]) for child in sorted(arrivals)]
    return nodes, _counts(gates, list(bits)), layers[-1]


def _counts(gates: _Gates, bits: list[Wire]) -> list[Wire]:
    """The lanes in which at least 0, 1, … of the bits are set, by an insertion sort."""
    at_least = [ALL_LANES]
    for bit in bits:
        for count in range(1, len(at_least)):
            before = at_least[count]
            at_least[count] = gates.either(before, bit)
            bit = gates.both(before, bit)
        at_least.append(bit)
    return at_least


def _count_among(gates: _Gates, wanted: Sequence[bool], at_least: list[Wire]) -> Wire:
    """The lanes whose count c has wanted[c]. Each count at which that changes flips the answer."""
    changes = zip(at_least, wanted, [False, *wanted[:-1]], strict=True)
    flips = [lanes for lanes, now, before in changes if now != before]
    return reduce(gates.xor, reversed(flips), NO_LANES)


def _lanes_where(
    gates: _Gates, wanted: np.ndarray, nodes: list[Wire], at_least: list[Wire]
) -> Wire:
    """The lanes at node n with count c, for all (n, c) that have wanted[n, c]."""
    rows = list(map(tuple, wanted.tolist()))
    lanes = NO_LANES
    for row in sorted(filter(any, set(rows))):
        alike = [node if own == row else NO_LANES for node, own in zip(nodes, rows, strict=True)]
        found = gates.both(_union(gates, alike), _count_among(gates, row, at_least))
        lanes = gates.either(lanes, found)
    return lanes


def _union(gates: _Gates, wires: list[Wire]) -> Wire:
    """Halving the list lets different unions share their parts."""
    if len(wires) == 1 or max(wires) == NO_LANES:
        return wires[0]
    half = len(wires) // 2
    return gates.either(_union(gates, wires[:half]), _union(gates, wires[half:]))
