"""Which fields are fitted from their words, and how."""

from collections.abc import Sequence

import numpy as np

from gibbsfield import limits
from gibbsfield.fitting.chains import submodel
from gibbsfield.fitting.chains.tables import recurrent
from gibbsfield.fitting.chains.word_fit import WordFit, WordProblem
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.words import WordBasis
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_MAX_SUBMODEL_WORDS = 2**10  # its limiting fit takes dense matrices of words by words


class WordFitter:
    """Fits a full family to any field, and a submodel to a field that has only a limiting fit."""

    def __init__(
        self, words: WordBasis, statistics: Sequence[LocalFunction], window: Window
    ) -> None:
        self._words = words
        self._problem = WordProblem(words, statistics, window)
        self._tables = self._problem.tables
        self._possible: dict[bytes, np.ndarray] = {}

    @staticmethod
    def reaches(words: WordBasis, window: Window) -> bool:
        if words.is_full:
            return True
        whole_word = np.arange(words.order + 1)[:, None]
        return words.size <= _MAX_SUBMODEL_WORDS and bool(window.placements(whole_word).any())

    def __call__(
        self, fields: Fields, moments: np.ndarray, searched: np.ndarray
    ) -> dict[int, WordFit | None]:
        """By row, the fits that replace a search's; None where there is not even a limiting one.

        `searched` marks the rows for which a search has found θ̂. That stands, unless it only
        reflects the observation that raking adds to a table with unreachable margins.
        """
        fits: dict[int, WordFit | None] = {}
        known: dict[bytes, WordFit | None] = {}  # Short fields repeat their tables.
        every_row = np.arange(len(fields))
        for rows, part in fields.in_parts(limits.TABLE_ENTRIES // self._words.size):
            counts = self._tables.counts(part)
            stands = searched[rows] & (counts.all(axis=(1, 2)) | ~self._words.reads_whole_words)
            for row, own in zip(every_row[rows][~stands].tolist(), counts[~stands], strict=True):
                possible = self._possible_words(own > 0)
                if self._words.is_full or _is_limit(possible, own > 0):
                    key = own.tobytes() + moments[row].tobytes()
                    if key not in known:
                        field = Fields(fields.data[row : row + 1], fields.states, fields.window)
                        known[key] = self._fit(field, own, possible)
                    fits[row] = known[key]
        return fits

    def _possible_words(self, seen: np.ndarray) -> np.ndarray:
        if seen.tobytes() not in self._possible:
            self._possible[seen.tobytes()] = submodel.possible_words(self._words, seen)
        return self._possible[seen.tobytes()]

    def _fit(self, field: Fields, counts: np.ndarray, possible: np.ndarray) -> WordFit | None:
        table = self._tables.table(field, counts, possible)
        if not table.shares.any():
            return None
        if self._words.is_full:
            return WordFit(self._problem, table, table.shares)
        fitted = submodel.most_entropy(self._words, table.shares, possible)
        return None if fitted is None else WordFit(self._problem, table, fitted)


def _is_limit(possible: np.ndarray, seen: np.ndarray) -> bool:
    """Whether a submodel rules out some words, and yet has a chain that holds all the seen ones."""
    return not possible.all() and bool(recurrent(possible)[seen].all())
