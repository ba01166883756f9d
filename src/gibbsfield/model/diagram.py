"""Decision diagrams: functions of many finite variables, stored without their full table.

A diagram reads one variable a layer. `layers[i][node, state]` is the node of the next layer, and
the last layer points into `leaves`. "All 25 sites are equal" takes 73 nodes, not 2**25 entries.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import LimitError

# Sums taken in another order differ in their last bits, and are the same leaf.
_ROUNDED_BITS = 6
_NUMBERS_A_CASE = 32  # in the leaves, count as one edge: the limit then allows 512 MB of them
_RANK_TOLERANCE = 1e-14  # relative singular values below it are rounding error


def _bits(numbers: np.ndarray) -> int:
    """The bits that hold any of the numbers, or 0 if they are not natural numbers."""
    natural = numbers.dtype.kind == "i" and numbers.min(initial=0) == 0
    return int(numbers.max(initial=0)).bit_length() if natural else 0


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index of each distinct row, and each row's place among them."""
    flat = np.ascontiguousarray(rows.reshape(len(rows), -1))
    # Whole numbers sort many times faster than rows of bytes.
    columns = flat.shape[1]
    if columns == 1:
        keys = flat[:, 0]
    elif (bits := _bits(flat)) and bits * columns < 64:
        keys = flat @ (1 << bits * np.arange(columns))
    else:
        keys = flat.view(f"V{columns * flat.itemsize}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse


def _check_size(edges: int) -> None:
    if edges > limits.DIAGRAM_EDGES:
        raise LimitError(
            f"a local function distinguishes more than {limits.DIAGRAM_EDGES:,} cases; "
            "use fewer states, or fewer sites in a term or a neighbourhood"
        )


@dataclass(frozen=True, eq=False)
class Diagram:
    """An ordered decision diagram (Bryant 1986), with any number of states and of leaves.

    No edge skips a layer. A leaf is a number, or an array along the further axes of `leaves`.
    """

    layers: tuple[np.ndarray, ...]
    leaves: np.ndarray

    @classmethod
    def from_table(cls, table: np.ndarray) -> "Diagram":
        widths = np.cumprod((1, *table.shape))
        layers = [np.arange(widths[i + 1]).reshape(-1, q) for i, q in enumerate(table.shape)]
        return cls(tuple(layers), table.reshape(-1)).reduced()

    def reduced(self) -> "Diagram":
        """Merge the nodes that stand for the same function."""
        bits = (self.leaves + 0.0).view(np.int64)  # −0 becomes 0
        first, merged = distinct_rows((bits + 2 ** (_ROUNDED_BITS - 1)) >> _ROUNDED_BITS)
        leaves = self.leaves[first]
        layers = []
        for layer in reversed(self.layers):
            renamed = merged[layer]
            first, merged = distinct_rows(renamed)
            layers.append(renamed[first])
        return Diagram(tuple(reversed(layers)), leaves)

    def embedded(self, places: Sequence[int], length: int, states: int) -> "Diagram":
        """Read the variables at `places`, in increasing order, of `length` variables."""
        own = dict(zip(places, self.layers, strict=True))
        widths = [len(layer) for layer in self.layers] + [len(self.leaves)]
        layers = []
        done = 0
        for place in range(length):
            if place in own:
                layers.append(own[place])
                done += 1
            else:
                layers.append(np.repeat(np.arange(widths[done])[:, None], states, axis=1))
        return Diagram(tuple(layers), self.leaves)

    def relabelled(self, place: int, states: np.ndarray) -> "Diagram":
        """At `place`, read symbol j as `states[j]`."""
        layers = list(self.layers)
        layers[place] = layers[place][:, states]
        return Diagram(tuple(layers), self.leaves)

    def fixed(self, place: int, state: int) -> "Diagram":
        """Hold one variable at `state`, and drop it."""
        layers = list(self.layers)
        step = layers.pop(place)[:, state]
        if place == len(layers):
            return Diagram(tuple(layers), self.leaves[step])
        layers[place] = layers[place][step]
        return Diagram(tuple(layers), self.leaves)

    def classify(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Return the leaf that each configuration reaches; `columns[i]` holds variable i."""
        node = np.zeros((), np.intp)
        for layer, column in zip(self.layers, columns, strict=True):
            node = layer[node, column]
        return node

    def contrasts(self, place: int, ordered: bool = True) -> np.ndarray:
        """The distinct pairs of leaves whose configurations differ at `place` alone.

        If `ordered`, the first of each pair has the lower state there.
        """

        def distinct(pairs: np.ndarray) -> np.ndarray:
            rows = pairs.reshape(-1, 2) if ordered else np.sort(pairs.reshape(-1, 2), axis=1)
            return rows[distinct_rows(rows)[0]]

        layer = self.layers[place]
        pairs = distinct(layer[:, np.transpose(np.triu_indices(layer.shape[1], 1))])
        for later in self.layers[place + 1 :]:
            pairs = distinct(later[pairs].transpose(0, 2, 1))
        return pairs

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """All layers as one array for compiled code, and the first node of each layer.

        Nodes are numbered through the layers, then the leaves.
        """
        starts = np.cumsum([0] + [len(layer) for layer in self.layers] + [len(self.leaves)])
        rows = [layer + start for layer, start in zip(self.layers, starts[1:], strict=False)]
        return np.concatenate(rows or [np.zeros((0, 1))]).astype(np.int64), starts

    @cached_property
    def train(self) -> tuple[np.ndarray, ...]:
        """A tensor train (Oseledets 2011): f(x) = cores[0][:, x₀] @ cores[1][:, x₁] @ …"""
        rest = self.leaves.reshape(-1, 1)
        cores = []
        for layer in reversed(self.layers):
            unfolded = rest[layer].reshape(len(layer), -1)
            left, weights, right = np.linalg.svd(unfolded, full_matrices=False)
            rank = max(1, int((weights > _RANK_TOLERANCE * weights[0]).sum()))
            cores.append(right[:rank].reshape(rank, layer.shape[1], -1))
            rest = left[:, :rank] * weights[:rank]
        cores[-1] = cores[-1] * rest[0, 0]
        return tuple(reversed(cores))


def combine(operation: Callable[..., np.ndarray], diagrams: Sequence[Diagram]) -> Diagram:
    """Apply `operation` to the values of diagrams that read the same variables."""
    nodes = np.zeros((1, len(diagrams)), np.intp)
    layers = []
    edges = 0
    for step in zip(*(diagram.layers for diagram in diagrams), strict=True):
        edges += len(nodes) * step[0].shape[1]
        _check_size(edges)
        reached = np.stack([layer[nodes[:, j]] for j, layer in enumerate(step)], axis=-1)
        reached = reached.reshape(-1, len(diagrams))
        first, inverse = distinct_rows(reached)
        layers.append(inverse.reshape(len(nodes), -1))
        nodes = reached[first]
    numbers = len(nodes) * sum(diagram.leaves[0].size for diagram in diagrams)
    _check_size(numbers // _NUMBERS_A_CASE)
    leaves = operation(*(diagram.leaves[nodes[:, j]] for j, diagram in enumerate(diagrams)))
    return Diagram(tuple(layers), np.asarray(leaves, float)).reduced()
