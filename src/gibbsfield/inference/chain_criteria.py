"""The likelihood and Takeuchi's penalty of the full Markov families, one order after another.

Each order adds |V| times the information that a word's first state gives about its last, given
those between. That is the G² statistic of Anderson and Goodman (1957), and bears empty cells.

Among themselves the full families are compared on the counts, which holds however the sequences
start. Beside other models they are put on those models' scale, that of a stationary field.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import special

from gibbsfield.errors import InputError
from gibbsfield.fitting.chains.law import WordChain, conditional_entropy, ratios
from gibbsfield.fitting.chains.tables import WordTable, WordTables, drift_p_value
from gibbsfield.fitting.chains.window_covariance import WindowCovariance, WindowOverlaps
from gibbsfield.fitting.chains.word_fit import has_exact_variances
from gibbsfield.inference.drift import PLAIN_DRIFT
from gibbsfield.model.states import Values
from gibbsfield.windows.fields import Fields

# A large window with holes has its overlaps sampled, to this share of what the holes add.
_SAMPLED_SITES = 2**16
_SAMPLING_ERROR = 0.01


@dataclass(frozen=True)
class Likelihood:
    """A fit's log-likelihood and its effective number of parameters, with numerical errors."""

    value: float = np.nan
    error: float = np.nan
    penalty: float = np.nan
    penalty_error: float = np.nan


@dataclass(frozen=True)
class _Order:
    likelihood: Likelihood
    shares: np.ndarray  # of the words: raked, or else as counted
    parameters: int
    price: float  # of a parameter that needs whole words: the sites for each placement


def counted_likelihoods(field: Fields, highest: int) -> list[Likelihood]:
    """Of each order up to `highest`. An order gains the log-likelihood ratio of its whole words'
    last states, given their histories. So a spare one gains χ²/2, and needs no other penalty.
    """
    states = len(cast(Values, field.states))
    value = 0.0
    found = []
    for order in range(highest + 1):
        counts = WordTables(states, order).counts(field)[0]
        value -= conditional_entropy(counts)
        if order:
            value += conditional_entropy(counts.reshape(states, -1, states).sum(axis=0))
        found.append(Likelihood(value, 0.0, float(counts.size - len(counts)), 0.0))
    return found


def check_stationary(field: Fields) -> None:
    """Refuse to compare sequences as stationary ones where they plainly are not."""
    if not field.window.placements(np.array([[0], [1]])).any():
        return
    pairs = WordTables(len(cast(Values, field.states)), 1).counts(field)[0]
    if drift_p_value(pairs) < PLAIN_DRIFT:
        raise InputError(
            "the sequences drift from their first states to their last, but a submodel's "
            "likelihood takes them to be stationary; compare only full families, such as "
            "markov(order=1) and markov(order=2)"
        )


class MarkovOrders:
    """The full families' stationary fits to one field, each computed once."""

    def __init__(self, field: Fields) -> None:
        self._field = field
        self._sites = field.window.sites
        self._orders: list[_Order] = []

    def full(self, order: int) -> Likelihood:
        return self._at(order).likelihood

    def submodel(self, order: int, step: np.ndarray, parameters: int) -> Likelihood:
        """Of a limiting fit with these transition probabilities, from what it loses to the full."""
        full = self._at(order)
        loss = special.rel_entr(full.shares, full.shares.sum(axis=1, keepdims=True) * step).sum()
        penalty = full.likelihood.penalty - (full.parameters - parameters) * full.price
        value = full.likelihood.value - self._sites * loss
        return Likelihood(value, 0.0, max(penalty, parameters), full.likelihood.penalty_error)

    def _at(self, order: int) -> _Order:
        while len(self._orders) <= order:
            self._orders.append(self._next_order())
        return self._orders[order]

    def _next_order(self) -> _Order:
        states = len(cast(Values, self._field.states))
        tables = WordTables(states, len(self._orders))
        counts = tables.counts(self._field)[0]
        raked = tables.raked(self._field, counts, counts > 0)
        shares = counts / counts.sum() if raked is None else raked
        parameters = counts.size - len(counts)
        price = self._sites / counts.sum()
        value = -self._sites * conditional_entropy(shares)
        # A word that happens not to occur still counts. With only the seen ones' parameters, a
        # table of mostly single occurrences would always win.
        penalty = parameters * price
        penalty_error = 0.0
        if self._orders:
            lower = self._orders[-1]
            shorter = shares.reshape(states, -1, states).sum(axis=0)
            value += lower.likelihood.value + self._sites * conditional_entropy(shorter)
            penalty += lower.likelihood.penalty - lower.parameters * price
            penalty_error = lower.likelihood.penalty_error
        if raked is not None and counts.all() and has_exact_variances(tables, counts.size):
            penalty = self._trace(tables, WordTable(counts, raked, is_raked=True))
            if self._field.window.mask is not None and self._sites > _SAMPLED_SITES:
                penalty_error = _SAMPLING_ERROR * abs(penalty - parameters)
        return _Order(Likelihood(value, 0.0, penalty, penalty_error), shares, parameters, price)

    def _trace(self, tables: WordTables, table: WordTable) -> float:
        """tr(B⁻¹·|V|·Cov Φ̂), as the summed variances of the words' Pearson residuals."""
        histories, states = table.shares.shape
        same_history = np.kron(np.eye(histories), np.ones((states, states)))
        residuals = np.eye(table.shares.size) - same_history * ratios(table.shares).ravel()
        parts = tables.linearised(table, table.shares, residuals / np.sqrt(table.shares.ravel()))
        overlaps = WindowOverlaps(self._field.window, tables.supports)
        return (
            self._sites * WindowCovariance(WordChain(table.shares), overlaps).of_words(parts).sum()
        )
