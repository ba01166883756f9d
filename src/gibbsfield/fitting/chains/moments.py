"""Φ̂ for a full Markov family that is too large for a table of each potential."""

import numpy as np

from gibbsfield.fitting.chains.tables import WordTables
from gibbsfield.model.words import WordBasis
from gibbsfield.windows.fields import Fields


class WordMoments:
    """Reads all the potentials' means from one stationary table of words."""

    def __init__(self, words: WordBasis) -> None:
        self._words = words
        self._tables = WordTables(len(words.states), words.order)

    def __call__(self, fields: Fields) -> np.ndarray:
        """Φ̂[replicate, potential]."""
        moments = []
        for _, field in fields.in_parts(1):
            counts = self._tables.counts(field)[0]
            shares = self._tables.table(field, counts, counts > 0).shares
            if not shares.any():
                shares = counts / counts.sum()
            moments.append(shares.ravel() @ self._words.features)
        return self._words.constants + np.array(moments)
