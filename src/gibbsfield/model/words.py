"""A finite chain's potentials as functions of its words.

In a chain of order m, a history is m states in a row, and a word is a history with the next state.
Both are numbered as digits, so a table of words is [history, state]. A pattern is a word in which
the digit 0 stands for any state. The indicators of the patterns that do not start with it are the
coordinates of the vacuum form.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from gibbsfield import limits
from gibbsfield.errors import LimitError
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.span import Span
from gibbsfield.model.states import Values

_ROUNDING = 1e-11  # beside the largest weight in a row, which is what cancellation leaves


def check_parameter_count(parameters: int, is_full_chain: bool) -> None:
    if parameters > (limits.CHAIN_PARAMETERS if is_full_chain else limits.PARAMETERS):
        raise LimitError(
            f"{parameters:,} parameters are more than the limit of {limits.PARAMETERS}, or of "
            f"{limits.CHAIN_PARAMETERS:,} for the family of all Markov chains of an order"
        )


def check_histories(states: int, order: int) -> None:
    if states**order > limits.CHAIN_STATES:
        raise LimitError(
            f"a chain of order {order} on {states} states has more than "
            f"{limits.CHAIN_STATES} histories"
        )


class WordBasis:
    """`order` is the least that any equivalent potential has, whatever the text's own range."""

    def __init__(
        self, basis: Sequence[LocalFunction], states: Values, span: Span, order: int
    ) -> None:
        q = len(states)
        self.states = states
        self.order = order
        self.histories = q**order
        self.size = q ** (order + 1)
        self.parameters = len(basis)
        self.is_full = self.parameters == self.size - self.histories
        supports: list[Any] = [sites for sites, _ in span.rows]
        self.reads_whole_words = np.bool_(max(map(len, supports)) > order)
        self._basis = basis
        self._span = span

    @cached_property
    def _patterns(self) -> np.ndarray:
        """The pattern of each of the span's coordinates."""
        q = len(self.states)
        patterns = []
        coordinates: Any = self._span.rows
        for sites, place in coordinates:
            pattern = 0
            for (site,) in reversed(sites):
                place, state = divmod(place, q - 1)
                pattern += (state + 1) * q ** (self.order - site)
            patterns.append(pattern)
        return np.array(patterns)

    def _at_each_site(self, sign: int) -> sparse.csr_array:
        """With sign 1, whether [word, pattern] match. With −1, the inverse, which is Möbius's."""
        one_site = np.eye(len(self.states))
        one_site[1:, 0] = sign
        return reduce(sparse.kron, [sparse.csr_array(one_site)] * (self.order + 1)).tocsr()

    @cached_property
    def features(self) -> sparse.csr_array:
        """[word, parameter]: each potential is equivalent to its column plus its constant."""
        return (self._at_each_site(1)[:, self._patterns] @ self._span.matrix).tocsr()

    @cached_property
    def constants(self) -> np.ndarray:
        """Each potential where all sites hold the first state."""
        first = np.array(self.states[0])

        def on_vacuum(function: LocalFunction) -> float:
            values = (term([first] * len(term.sites), self.states) for term in function.terms)
            return function.constant + sum(map(float, values))

        return np.array(list(map(on_vacuum, self._basis)))

    @cached_property
    def to_theta(self) -> sparse.csr_array:
        """[parameter, word]: gives θ from any function of words that is equivalent to θ·Φ, such as
        the logarithms of the transition probabilities.
        """
        q = len(self.states)
        shifted = np.arange(self.size)
        for _ in range(self.order):
            shifted = np.where(shifted < self.histories, shifted * q, shifted)
        every_pattern = np.arange(self.size)
        shift = sparse.csr_array((np.ones(self.size), (shifted, every_pattern)))
        to_coordinates = shift[self._patterns] @ self._at_each_site(-1)
        if self.is_full:
            inverse = self._span.inverse
        else:
            inverse = sparse.csr_array(np.linalg.pinv(self._span.matrix.toarray()))
        weights = (inverse @ to_coordinates).tocoo()
        largest = abs(weights).max(axis=1).toarray()
        weights.data[abs(weights.data) < _ROUNDING * largest[weights.row]] = 0
        weights.eliminate_zeros()
        return weights.tocsr()

    def tables_with(self, moments: np.ndarray) -> np.ndarray:
        """For a full family, the stationary tables [row, history, state] that have these means."""
        tables = (moments - self.constants) @ self.to_theta
        tables[:, 0] += 1  # All the features are 0 on the first state's own chain.
        return tables.reshape(len(moments), self.histories, -1)


def word_basis(basis: Sequence[LocalFunction], states: Values, span: Span) -> WordBasis | None:
    """None if a term is too wide to be expanded, or if the histories are too many."""
    supports: list[Any] = [key for key, _ in span.rows]
    if not supports or any(isinstance(sites[0], str) for sites in supports):
        return None
    order = max(sites[-1][0] for sites in supports)
    if len(states) ** order > limits.CHAIN_STATES:
        return None
    return WordBasis(basis, states, span, order)
