"""Which sites of a field were observed, and where a set of offsets can be placed on them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from gibbsfield.windows.counting import WORD_BITS, words_for


class Window:
    """A box or a torus. `mask` marks the observed sites, and is None when all are.

    Pooled fields lie end to end along the first axis, with gaps. `starts` holds their first rows.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        periodic: bool = False,
        mask: np.ndarray | None = None,
        starts: Sequence[int] = (0,),
    ) -> None:
        self.shape = shape
        self.periodic = periodic
        self.starts = starts
        self.mask = None if mask is None or mask.all() else mask
        self.sites = prod(shape) if self.mask is None else int(np.count_nonzero(self.mask))
        self.memo: dict[Any, Any] = {}

    @property
    def observed(self) -> np.ndarray:
        """The mask, also where every site is observed."""
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    @cached_property
    def is_pooled(self) -> bool:
        """Whether two or more fields have observed sites."""
        if len(self.starts) == 1:
            return False
        return bool(np.count_nonzero(self.field_sums(self.observed[None])) > 1)

    @cached_property
    def field_of_row(self) -> np.ndarray:
        """For each row, which pooled field it lies in, or follows."""
        return np.searchsorted(self.starts, np.arange(self.shape[0]), side="right") - 1

    @cached_property
    def field_bounds(self) -> np.ndarray:
        """[2, row]: the first row of each row's field, and that of the next field."""
        edges = np.append(self.starts, self.shape[0])
        return np.array([edges[self.field_of_row], edges[self.field_of_row + 1]])

    def field_sums(self, arrays: np.ndarray) -> np.ndarray:
        """The sum of arrays[series, *shape] over each pooled field: [series, field]."""
        rows = arrays.reshape(len(arrays), self.shape[0], -1).sum(axis=2, dtype=float)
        return np.add.reduceat(rows, self.starts, axis=1)

    def extended(self, array: np.ndarray, span: np.ndarray) -> np.ndarray:
        """On a torus, repeat the first `span` sites of each axis after the last."""
        if not self.periodic:
            return array
        leading = [(0, 0)] * (array.ndim - len(self.shape))
        return np.pad(array, leading + [(0, step) for step in span], mode="wrap")

    def corners(self, span: np.ndarray) -> tuple[int, ...]:
        """The box, from the origin, in which the first corner of a placement can lie."""
        return self.shape if self.periodic else tuple(np.maximum(self.shape - span, 0).tolist())

    def columns(self, array: np.ndarray, offsets: np.ndarray) -> Iterator[np.ndarray]:
        """For each offset, what it sees from every corner. Leading axes are kept."""
        span = offsets.max(axis=0)
        array = self.extended(array, span)
        box = self.corners(span)
        for offset in offsets:
            index: tuple[Any, ...] = (..., *map(slice, offset, offset + box))
            yield array[index]

    def placements(self, offsets: np.ndarray) -> np.ndarray:
        """Mark the corners at which all of `offsets` were observed."""
        valid = np.zeros(self.shape, bool)
        box = valid[tuple(map(slice, self.corners(offsets.max(axis=0))))]
        box[...] = True
        if self.mask is not None:
            for seen in self.columns(self.mask, offsets):
                box &= seen
        return valid

    def anchors(self, span: np.ndarray, stored: tuple[int, ...]) -> np.ndarray:
        """The box of corners as a bit string, within a flattened array of shape `stored`."""
        key = "anchors", span.tobytes(), stored
        if key not in self.memo:
            inside = np.zeros(WORD_BITS * words_for(prod(stored)), bool)
            inside[: prod(stored)].reshape(stored)[tuple(map(slice, self.corners(span)))] = True
            self.memo[key] = np.packbits(inside, bitorder="little").view(np.uint64)
        return self.memo[key]
