"""From the counts of a chain's words to a stationary table that keeps their zeros.

The raked table is that, wherever its margins allow. Where they do not, as when a sequence ends in a
history that it had not visited, the counts are balanced instead.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import splu

from gibbsfield.fitting.chains.law import classes, following
from gibbsfield.fitting.moments.raked import RakedTables
from gibbsfield.model.interactions import Support
from gibbsfield.windows.fields import Fields

# Raking that leaves a word less than this of its share is on its way to emptying the cell.
_LEAST_KEPT = 0.01
_BALANCED = 1e-13  # the difference between the shares that enter and leave a history
_MAX_STEPS = 200  # of the balancing, which takes about ten
_LONGEST_STEP = 1.0  # in a word's logarithm
_RIDGE = 1e-11  # picks one of many equal solutions, and is too small to move any other


@dataclass(frozen=True)
class WordTable:
    """Arrays are [history, state]."""

    counts: np.ndarray
    shares: np.ndarray  # stationary; all zero if no history recurs
    is_raked: bool


class WordTables:
    """The words of one order, and the smaller regions to which their table is raked.

    For a family of `reversible` chains, a word and its mirror image share their counts (§8.4).
    """

    def __init__(self, states: int, order: int, reversible: bool = False) -> None:
        self._states = states
        self._length = order + 1
        self._whole: Support = tuple((site,) for site in range(self._length))
        self._raking = RakedTables([self._whole], states)
        self._mirror = mirror_images(states, order) if reversible else None
        self.supports = [np.array(region.support) for region in self._raking.regions]

    def _by_history(self, tables: np.ndarray) -> np.ndarray:
        if self._mirror is not None:
            tables = (tables + tables[:, self._mirror]) / 2
        return tables.reshape(len(tables), -1, self._states)

    def counts(self, fields: Fields) -> np.ndarray:
        """[replicate, history, state]"""
        return self._by_history(self._raking.counts(fields, self._raking.regions[-1]))

    def raked(self, field: Fields, counts: np.ndarray, possible: np.ndarray) -> np.ndarray | None:
        """One field's raked table, if it keeps the seen words and holds only `possible` ones."""
        seen = counts > 0
        if not recurrent(seen)[seen].all():
            return None
        raked = self._by_history(self._raking(field)[self._whole])[0]
        keeps_words = (raked >= _LEAST_KEPT * counts / counts.sum()).all()
        return raked if keeps_words and not raked[~possible].any() else None

    def table(self, field: Fields, counts: np.ndarray, possible: np.ndarray) -> WordTable:
        """One field's table, which is 0 outside the `possible` words."""
        if (raked := self.raked(field, counts, possible)) is not None:
            return WordTable(counts, raked, is_raked=True)
        # As in raking, one more observation stands for the words that the model wants kept.
        unseen = possible & (counts == 0)
        weights = (counts + unseen / max(unseen.sum(), 1)) * recurrent(possible)
        return WordTable(counts, balance(weights) if weights.any() else weights, is_raked=False)

    @cached_property
    def _cells(self) -> list[np.ndarray]:
        """For each region, placed at the start of a word, the cell in which each word falls."""
        digits = np.indices((self._states,) * self._length).reshape(self._length, -1)
        return [
            np.ravel_multi_index(digits[offsets[:, 0]], (self._states,) * len(offsets))
            for offsets in self.supports
        ]

    def linearised(self, table: WordTable, law: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Split values[word, function] into [region, word, function]. To first order, the table's
        mean of a function is the sum of its parts' plain averages, each over its own region.

        Raking acts as a regression under the `law` of the words: what a region's margins explain is
        averaged on the smaller regions. Balancing removes what the gradients explain.
        """
        parts = np.zeros((len(self.supports), *values.shape))
        if not table.is_raked:
            design = gradients(*law.shape)
            parts[-1] = values - design @ regress(values, design, law.ravel())
            return parts
        on_region = {self._whole: values}
        for place, region in reversed(list(enumerate(self._raking.regions))):
            own = on_region[region.support]
            if region.margins:
                cells = self._raking.margin_cells[region]
                design = _indicators(cells)
                explained = regress(own, design, np.bincount(self._cells[place], law.ravel()))
                own = own - design @ explained
                for axes, places in zip(region.margins, cells, strict=True):
                    moved = explained[places.min() : places.max() + 1]
                    on_region[region.part(axes)] = on_region.get(region.part(axes), 0) + moved
            parts[place] = own[self._cells[place]]
        return parts


def recurrent(possible: np.ndarray) -> np.ndarray:
    """The possible words that lie on a cycle of such. A stationary chain can have no others."""
    labels = classes(possible)
    return possible & (labels[:, None] == labels[following(*possible.shape)])


def mirror_images(states: int, order: int) -> np.ndarray:
    """The number of each word when it is read backwards."""
    return np.arange(states ** (order + 1)).reshape((states,) * (order + 1)).T.ravel()


def gradients(histories: int, states: int) -> sparse.csr_array:
    """[word, history]: 1 where the word leads to the history, less 1 where it starts from it.

    A table is stationary if each column has mean 0.
    """
    identity = sparse.eye_array(histories, format="csr")
    starts = np.repeat(np.arange(histories), states)
    return identity[following(histories, states).ravel()] - identity[starts]


def drift_p_value(counts: np.ndarray) -> float:
    """Whether the words' first and last histories have one law, as in a stationary chain.

    This is the test of marginal homogeneity of Stuart (1955), which is cautious for long paths.
    """
    of_word = counts.ravel().astype(float)
    design = gradients(*counts.shape)
    chi_squared = of_word @ design @ regress(np.ones((counts.size, 1)), design, of_word)[:, 0]
    return float(special.chdtrc(max(counts.any(axis=1).sum() - 1, 1), chi_squared))


def balance(weights: np.ndarray) -> np.ndarray:
    """Scale each word by d(next history)/d(history), until as much enters each history as leaves it
    (Osborne 1960). That is the stationary table nearest in relative entropy, found by Newton steps.
    """
    design = gradients(*weights.shape)
    table = weights.ravel() / weights.sum()
    for _ in range(_MAX_STEPS):
        if abs(design.T @ table).max() < _BALANCED:
            break
        step = -design @ regress(np.ones((len(table), 1)), design, table)[:, 0]
        step[table == 0] = 0
        table = table * np.exp(step * _LONGEST_STEP / max(abs(step).max(), _LONGEST_STEP))
    return table.reshape(weights.shape) / table.sum()


def _indicators(cells: np.ndarray) -> sparse.csr_array:
    """[cell, margin's cell], from the places in cells[margin, cell]."""
    rows = np.broadcast_to(np.arange(cells.shape[1]), cells.shape).ravel()
    return sparse.csr_array((np.ones(cells.size), (rows, cells.ravel())))


def regress(values: np.ndarray, design: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """The weighted least-squares coefficients of values[cell, function] on the design's columns."""
    weighted = design * weights[:, None]
    gram = design.T @ weighted
    diagonal = gram.diagonal()
    ridge = sparse.diags_array(np.where(diagonal > 0, _RIDGE * diagonal, 1))
    return splu((gram + ridge).tocsc()).solve(weighted.T @ values)
