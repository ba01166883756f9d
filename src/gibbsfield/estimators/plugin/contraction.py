"""A sum of products of tables, taken two at a time, and its gradient in each table."""

from collections.abc import Hashable, Sequence
from math import prod

import numpy as np
import opt_einsum

ROW = "row"
Labels = tuple[Hashable, ...]


def _product(
    first: np.ndarray, second: np.ndarray, labels: tuple[Labels, Labels, Labels]
) -> np.ndarray:
    # numpy knows 52 labels: too few for a whole network, but enough for any one step.
    number = {label: i for i, label in enumerate(dict.fromkeys(labels[0] + labels[1]))}
    a, b, out = ([number[label] for label in each] for each in labels)
    return np.einsum(first, a, second, b, out)


class Contraction:
    """Sums over every label but ROW, each of which belongs to two or more operands.

    ROW numbers the replicates. It is the last axis of the operands that have it.
    """

    def __init__(self, labels: Sequence[Labels], sizes: dict[Hashable, int]) -> None:
        self._labels = list(labels)
        self._steps: list[tuple[int, int]] = []
        symbol = {label: opt_einsum.get_symbol(i) for i, label in enumerate(sizes)}
        path = opt_einsum.paths.greedy(
            [frozenset(symbol[label] for label in each if label != ROW) for each in labels],
            frozenset(),
            {symbol[label]: size for label, size in sizes.items()},
        )
        waiting = list(range(len(labels)))
        for pair in path:
            first, second = (waiting.pop(place) for place in sorted(pair, reverse=True))
            needed = {label for other in waiting for label in self._labels[other]} | {ROW}
            both = dict.fromkeys(self._labels[first] + self._labels[second])
            kept = sorted((label for label in both if label in needed), key=lambda x: x == ROW)
            waiting.append(len(self._labels))
            self._labels.append(tuple(kept))
            self._steps.append((first, second))
        self.entries = sum(prod(sizes.get(label, 1) for label in each) for each in self._labels)

    def __call__(
        self, operands: Sequence[np.ndarray], differentiate: bool
    ) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Return the sum for each row, and its gradient in each operand that has rows."""
        arrays, labels = list(operands), self._labels
        for a, b in self._steps:
            step = labels[a], labels[b], labels[len(arrays)]
            arrays.append(_product(arrays[a], arrays[b], step))
        if not differentiate:
            return arrays[-1], {}
        gradients = {len(arrays) - 1: np.ones_like(arrays[-1])}
        for made, (a, b) in reversed(list(enumerate(self._steps, len(operands)))):
            for own, other in ((a, b), (b, a)):
                if ROW in labels[own]:
                    step = labels[made], labels[other], labels[own]
                    gradients[own] = _product(gradients[made], arrays[other], step)
            gradients.pop(made, None)
        return arrays[-1], gradients
