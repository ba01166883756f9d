"""Pair potentials at one θ, as a table for the site and one for each neighbour.

These stay small with any number of states, where a table of whole neighbourhoods would not.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np

from gibbsfield.model.conditional import softmax
from gibbsfield.model.model import Model

# Of the other neighbours' states, that are tried for an exact influence. It is enough for 64
# states in the plane, if the neighbours act alike, and takes seconds.
_MOST_COMBINATIONS = 2**16


def is_pair_potential(model: Model) -> bool:
    return all(len(term.sites) <= 2 for function in model.basis for term in function.terms)


@dataclass(frozen=True)
class PairEnergies:
    """State s has weight exp(site[s] + Σ_n links[n, x_n, s]), if the n-th neighbour holds x_n."""

    site: np.ndarray
    links: np.ndarray

    @classmethod
    def of(cls, model: Model, theta: np.ndarray) -> "PairEnergies":
        states = model.finite_states
        place = {tuple(lag): n for n, lag in enumerate(model.neighbours.tolist())}
        site = np.zeros(len(states))
        links = np.zeros((len(place), len(states), len(states)))
        for weight, function in zip(theta, model.basis, strict=True):
            for term in function.terms:
                table = weight * term.table(states)
                if table.ndim == 1:
                    site += table
                else:
                    lag = term.offsets[1] - term.offsets[0]
                    links[place[tuple(lag)]] += table.T
                    links[place[tuple(-lag)]] += table
        return cls(site, links)

    def neighbourhoods(self, symbols: int) -> int:
        """How many there are, if each neighbour holds one of `symbols` and like ones can swap."""
        return _combinations(np.unique(self.links, axis=0, return_counts=True)[1], symbols)

    def influences(self) -> np.ndarray:
        """Dobrushin's γ_t for each neighbour, or an upper bound where that is out of reach."""
        tables, kind, counts = np.unique(
            self.links, axis=0, return_inverse=True, return_counts=True
        )
        found = []
        for table, own in zip(tables, np.eye(len(tables), dtype=int), strict=True):
            others = counts - own
            if _combinations(others, len(self.site)) <= _MOST_COMBINATIONS:
                found.append(_influence(table, self._energies(tables, others)))
            else:
                found.append(_influence_bound(table))
        return np.array(found)[kind]

    def _energies(self, tables: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """[combination, state], with counts[i] neighbours that act through tables[i]."""
        energies = self.site[None]
        for table, count in zip(tables, counts, strict=True):
            held = np.array(list(combinations_with_replacement(range(len(table)), count)), int)
            energies = (energies[:, None] + table[held].sum(axis=1)).reshape(-1, len(table))
        return energies


def _combinations(counts: np.ndarray, symbols: int) -> int:
    return prod(comb(symbols + count - 1, count) for count in counts.tolist())


def _influence(link: np.ndarray, energies: np.ndarray) -> float:
    """The greatest total variation between the laws that two states of a neighbour give."""
    from scipy.spatial.distance import pdist  # slow to import, and seldom needed

    return max(pdist(softmax(energy + link, 1), "cityblock").max() for energy in energies) / 2


def _influence_bound(link: np.ndarray) -> float:
    """Two laws whose log ratio spans D are within tanh(D/4) in total variation."""
    return float(np.tanh(np.ptp(link[:, None] - link, axis=2).max() / 4))
