"""A sum of products of tables, taken two at a time, and its gradient in each table."""

from collections.abc import Hashable, Sequence
from math import prod

import numpy as np
import opt_einsum

ROW = "row"  # labels the replicates' axis, which is last in the tables that have it
Labels = tuple[Hashable, ...]  # one for each axis of a table


class TensorNetwork:
    """Sums over every label but ROW, each of which belongs to two or more tables.

    The order is opt_einsum's greedy one (Smith and Gray 2018). The gradient takes the same steps
    backwards: reverse-mode differentiation. `entries` is the numbers held for one row.
    """

    def __init__(self, labels: Sequence[Labels], sizes: dict[Hashable, int]) -> None:
        self._labels = list(labels)  # of the tables given, and then of each step's result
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
            still_needed = {label for other in waiting for label in self._labels[other]}
            both = dict.fromkeys(self._labels[first] + self._labels[second])
            kept = [label for label in both if label in still_needed and label != ROW]
            if ROW in both:
                kept.append(ROW)
            waiting.append(len(self._labels))
            self._labels.append(tuple(kept))
            self._steps.append((first, second))
        self.entries = sum(prod(sizes.get(label, 1) for label in each) for each in self._labels)

    def __call__(
        self, tables: Sequence[np.ndarray], differentiate: bool
    ) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Return the sum for each row, and its gradient in each table that has rows."""
        arrays = list(tables)
        for first, second in self._steps:
            arrays.append(self._product(arrays[first], first, arrays[second], second, len(arrays)))
        if not differentiate:
            return arrays[-1], {}
        gradients = {len(arrays) - 1: np.ones_like(arrays[-1])}
        for made, (first, second) in reversed(list(enumerate(self._steps, len(tables)))):
            for own, other in ((first, second), (second, first)):
                if ROW in self._labels[own]:
                    gradients[own] = self._product(gradients[made], made, arrays[other], other, own)
            gradients.pop(made, None)
        return arrays[-1], gradients

    def _product(
        self, left: np.ndarray, left_like: int, right: np.ndarray, right_like: int, result_like: int
    ) -> np.ndarray:
        """Multiply two arrays and sum. Each has the axes of the table that it is like."""
        labels = [self._labels[table] for table in (left_like, right_like, result_like)]
        # numpy knows 52 labels: too few for a whole network, but enough for any one step.
        number = {label: i for i, label in enumerate(dict.fromkeys(labels[0] + labels[1]))}
        left_axes, right_axes, result_axes = ([number[label] for label in each] for each in labels)
        return np.einsum(left, left_axes, right, right_axes, result_axes)
