"""Rewrite a two-state law as a function of counts, which a short circuit can evaluate.

Neighbours that the law treats alike matter only through how many of them are 1. The Ising law is
then a function of one count from 0 to 4, and the second-order law of two. A bounding chain holds
each site as two bits, a lower and an upper bound; where the law needs both, their count tells 0,
"either" and 1 apart.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from gibbsfield.model.diagram import Diagram, distinct_rows

LOWER, UPPER = 0, 1  # the planes of a bounding chain; a plain chain has only the first
ZERO, ONE, EITHER = 0, 1, 2  # its symbols, as in `bounds.ranges`
_MOST_COMBINATIONS = 2**16  # of counts; a larger table would take longer than a small draw

Bit = tuple[int, int]  # a neighbour, and one of its planes


@dataclass(frozen=True)
class CountLaw:
    """A layer with k + 1 edges from each node reads how many of the next k `bits` are set."""

    bits: list[Bit]
    diagram: Diagram

    @property
    def edge_count(self) -> int:
        return sum(layer.size for layer in self.diagram.layers)


def by_counts(law: Diagram) -> CountLaw:
    """`law` is a reduced diagram that reads a symbol for each neighbour."""
    groups = []
    for neighbour, layer in enumerate(law.layers):
        planes, symbols = _planes_read(layer)
        groups.append([(neighbour, plane) for plane in planes])
        law = law.relabelled(neighbour, np.array(symbols))
    merged = _interchangeable(law)
    sizes = [sum(len(groups[place]) for place in places) for places in merged]
    if len(merged) < len(groups) and prod(size + 1 for size in sizes) <= _MOST_COMBINATIONS:
        groups = [[bit for place in places for bit in groups[place]] for places in merged]
        law = _tabulated(law, merged, sizes)
    return CountLaw([bit for group in groups for bit in group], law)


def _planes_read(layer: np.ndarray) -> tuple[list[int], list[int]]:
    """The planes of a neighbour that matter, and the symbol that each count of them stands for."""

    def alike(first: int, second: int) -> bool:
        return np.array_equal(layer[:, first], layer[:, second])

    if alike(ZERO, ONE):
        return [], [ZERO]
    if layer.shape[1] == 2 or alike(EITHER, ZERO):
        return [LOWER], [ZERO, ONE]
    if alike(EITHER, ONE):
        return [UPPER], [ZERO, ONE]
    return [LOWER, UPPER], [ZERO, EITHER, ONE]


def _interchangeable(law: Diagram) -> list[list[int]]:
    """Sort the places into sets, within which binary variables can be swapped freely."""
    unread = [place for place, layer in enumerate(law.layers) if layer.shape[1] == 1]
    sets = [unread] if unread else []
    for first, layer in enumerate(law.layers):
        if any(first in places for places in sets):
            continue
        sets.append([first])
        if layer.shape[1] != 2:
            continue
        pairs = layer  # the nodes reached with 0 and with 1 at `first`, all else being equal
        for place in range(first + 1, len(law.layers)):
            reached = law.layers[place][pairs]  # [pair, value at first, value at place]
            if reached.shape[2] == 2 and np.array_equal(reached[:, 0, 1], reached[:, 1, 0]):
                sets[-1].append(place)
            pairs = reached.transpose(0, 2, 1).reshape(-1, 2)
            pairs = pairs[distinct_rows(pairs)[0]]
    return sets


def _tabulated(law: Diagram, merged: list[list[int]], sizes: list[int]) -> Diagram:
    """Evaluate the law at one configuration for each combination of counts."""
    combinations = np.indices([size + 1 for size in sizes], sparse=True)
    columns = {}
    for places, count in zip(merged, combinations, strict=True):
        for place in places:
            columns[place] = np.minimum(count, law.layers[place].shape[1] - 1)
            count = count - columns[place]
    leaves = law.classify([columns[place] for place in sorted(columns)])
    return Diagram.from_table(law.leaves[leaves])
