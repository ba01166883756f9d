"""Replicates of a field on one window, and the averages of local functions over them."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from math import prod

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.model.diagram import Diagram
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Interval, States, Values
from gibbsfield.sampling.vectors import WORDS
from gibbsfield.windows import counting
from gibbsfield.windows.window import Window

MISSING = 255
_USUAL_SPAN = 2  # a torus is extended at least this far, so that most terms share one packing
_MARGIN = 1e-9  # keeps a correlation's logarithm finite, and not zero
# Empty outputs, which tell `counting.visit` what is not wanted.
_NO_COUNTS = np.zeros((0, 0), np.int64)
_NO_AMOUNTS = np.zeros((0, 0), np.float32)
_NO_FIELD = np.zeros(0, np.float32)


class Fields:
    """`data[replicate, …]` holds state indices, or values on an interval.

    Sites outside the window's mask hold MISSING, or NaN on an interval.
    """

    def __init__(self, data: np.ndarray, states: States, window: Window) -> None:
        self.data = data
        self.states = states
        self.window = window
        self._packed: tuple[np.ndarray, np.ndarray, tuple[int, ...]] | None = None
        self._means: dict[Term, tuple[np.ndarray, int]] = {}

    @classmethod
    def masked(cls, data: np.ndarray, states: States, window: Window) -> "Fields":
        """Take whole fields, and blank in place the sites that the window does not observe."""
        if window.mask is not None:
            data[:, ~window.mask] = np.nan if isinstance(states, Interval) else MISSING
        return cls(data, states, window)

    def __len__(self) -> int:
        return len(self.data)

    @property
    def continuous(self) -> bool:
        return isinstance(self.states, Interval)

    def in_parts(self, size: int) -> Iterator[tuple[slice, "Fields"]]:
        """Consecutive runs of `size` replicates, or of one, with their rows."""
        if size >= len(self):
            yield slice(None), self
            return
        size = max(size, 1)
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield rows, Fields(self.data[rows], self.states, self.window)

    def state_values(self) -> np.ndarray:
        """A new array of the states themselves, with NaN where unobserved."""
        if isinstance(self.states, Interval):
            return self.data.astype(float)
        values = np.full(MISSING + 1, np.nan)
        values[: len(self.states)] = self.states
        return values[self.data]

    @cached_property
    def filled(self) -> np.ndarray:
        """The data with some valid state at every site, for arithmetic that is masked later."""
        if self.window.mask is None:
            return self.data
        some = self.states.nodes(2)[0] if isinstance(self.states, Interval) else 0
        return np.where(self.window.mask, self.data, some)

    def _planes(self, span: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
        """The bit strings [replicate, state, word], and the shape that they flatten."""
        if self._packed is None or (self.window.periodic and (span > self._packed[0]).any()):
            span = np.maximum(span, _USUAL_SPAN if self._packed is None else self._packed[0])
            codes = np.ascontiguousarray(self.window.extended(self.data, span))
            # A shifted read runs at most one whole field past the end.
            words = counting.words_for(codes[0].size)
            q = len(self._values)
            memory = np.zeros((len(self) + 1) * q * words + WORDS, np.uint64)
            planes = memory[: len(self) * q * words].reshape(len(self), q, words)
            counting.pack(codes.reshape(len(self), -1), planes)
            self._packed = span, planes, codes.shape[1:]
        return self._packed[1:]

    @property
    def _values(self) -> Values:
        assert not isinstance(self.states, Interval)
        return self.states

    def _visit(self, diagram: Diagram, offsets: np.ndarray, *outputs: np.ndarray) -> None:
        span = offsets.max(axis=0)
        if prod(self.window.corners(span)):
            planes, stored = self._planes(span)
            shifts = np.ravel_multi_index(tuple(offsets.T), stored).astype(np.int64)
            anchors = self.window.anchors(span, stored)
            counting.visit(planes, anchors, shifts, *diagram.edges, *outputs)

    def counts(self, diagram: Diagram, offsets: np.ndarray) -> np.ndarray:
        """How many placements of `offsets` reach each leaf: [replicate, leaf]."""
        counts = np.zeros((len(self), len(diagram.leaves)), np.int64)
        self._visit(diagram, offsets, counts, _NO_AMOUNTS, _NO_FIELD)
        return counts

    def site_contributions(
        self, layers: Sequence[tuple[Diagram, np.ndarray, np.ndarray]]
    ) -> np.ndarray:
        """For each (diagram, offsets, amounts[replicate, leaf]), add each placement's amount at
        its first corner. Returns float32 [replicate, *shape].
        """
        stored = self._planes(np.max([offsets.max(axis=0) for _, offsets, _ in layers], axis=0))[1]
        padded = counting.WORD_BITS * counting.words_for(prod(stored))
        field = np.zeros((len(self), padded), np.float32)
        for diagram, offsets, amounts in layers:
            amounts = np.ascontiguousarray(amounts, np.float32)
            self._visit(diagram, offsets, _NO_COUNTS, amounts, field.ravel())
        whole = field[:, : prod(stored)].reshape(len(self), *stored)
        return whole[(slice(None), *map(slice, self.window.shape))]

    def evaluate(self, term: Term) -> tuple[np.ndarray, np.ndarray]:
        """A term of continuous states at every corner, and which corners count."""
        valid = self.window.placements(term.offsets)
        values = np.zeros(self.data.shape)
        box = tuple(map(slice, self.window.corners(term.span)))
        values[(slice(None), *box)] = term(list(self.window.columns(self.filled, term.offsets)))
        return values * valid, valid

    def _mean(self, term: Term) -> tuple[np.ndarray, int]:
        """Each replicate's average of a term, and the number of its placements."""
        if term not in self._means:
            if self.continuous:
                values, valid = self.evaluate(term)
                total = values.reshape(len(self), -1).sum(axis=1)
                placed = int(valid.sum())
            else:
                diagram = term.diagram(self._values)
                counts = self.counts(diagram, term.offsets)
                total = (counts * diagram.leaves).sum(axis=1)
                placed = int(counts[0].sum())
            if not placed:
                raise InputError(
                    f"the term {term} fits nowhere on the observed sites of a window of shape "
                    f"{self.window.shape}"
                )
            self._means[term] = total / placed, placed
        return self._means[term]

    def means(self, functions: Sequence[LocalFunction]) -> np.ndarray:
        """The empirical estimator: each term's average over its own placements."""
        means = np.zeros((len(self), len(functions)))
        for k, function in enumerate(functions):
            means[:, k] = sum(self._mean(term)[0] for term in function.terms) + function.constant
        return means

    def deviations(self, terms: Sequence[Term]) -> np.ndarray:
        """What each placement adds to the terms' averages, beyond its even share."""
        shares = [(term, *self._mean(term)) for term in terms]
        if not self.continuous:
            diagrams = [term.diagram(self._values) for term in terms]
            return self.site_contributions(
                [
                    (diagram, term.offsets, (diagram.leaves - mean[:, None]) / placed)
                    for diagram, (term, mean, placed) in zip(diagrams, shares, strict=True)
                ]
            )
        total = np.zeros(self.data.shape, np.float32)
        for term, mean, placed in shares:
            values, valid = self.evaluate(term)
            total += (values - np.multiply.outer(mean, valid)) / placed
        return total

    @cached_property
    def lag_one_correlation(self) -> np.ndarray:
        """The correlation of adjacent sites, [replicate, axis]. For finite states: Cohen's κ."""
        dim = len(self.window.shape)
        result = np.zeros((len(self), dim))
        for axis, step in enumerate(np.eye(dim, dtype=np.int64)):
            offsets = np.array([0 * step, step])
            if self.continuous:
                first, second = (
                    c.reshape(len(self), -1) for c in self.window.columns(self.data, offsets)
                )
                chance = 2 * np.nanvar(self.data.reshape(len(self), -1), axis=1)
                unlike = np.nansum((first - second) ** 2, axis=1)
                pairs = np.isfinite(first[0] + second[0]).sum()
            else:
                q = len(self._values)
                table = self.counts(pattern_diagram(q, 2), offsets).reshape(-1, q, q)
                pairs = table[0].sum()
                chance = 1 - (table.sum(1) * table.sum(2)).sum(axis=1) / max(pairs, 1) ** 2
                unlike = pairs - np.trace(table, axis1=1, axis2=2)
            varies = chance * pairs > 0
            result[varies, axis] = 1 - unlike[varies] / (chance * pairs)[varies]
        return result

    @property
    def correlation_lengths(self) -> np.ndarray:
        return correlation_length(self.lag_one_correlation)


def correlation_length(lag_one_correlation: np.ndarray) -> np.ndarray:
    """The distance over which correlations would fall by a factor of e, if they fell evenly."""
    return -1 / np.log(np.clip(lag_one_correlation, _MARGIN, 1 - _MARGIN))


@cache
def pattern_diagram(states: int, sites: int) -> Diagram:
    """A diagram with a leaf for every pattern, in the order of a table's entries."""
    layers = (np.arange(states ** (i + 1)).reshape(-1, states) for i in range(sites))
    return Diagram(tuple(layers), np.arange(float(states**sites)))
