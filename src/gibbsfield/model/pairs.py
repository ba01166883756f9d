"""Pair potentials, as a table for the site and one for each neighbour.

These stay small with any number of states, where a table of whole neighbourhoods would not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb, prod

import numpy as np

from gibbsfield.model.influence import greatest_influence, influence_bound
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Values

# Neighbourhoods × states × parameters of a table that takes about a second and 200 MB to build:
# the planar Potts model with 20 states.
_MOST_FEATURES = 2**22
# Neighbourhoods × states, up to which a table also gives γ faster: 10 Potts states.
_SMALL_TABLE = 2**13
# Combinations of the other neighbours × states, for an exact influence. It is enough for 64 states
# in the plane and 26 in space, if the neighbours act alike.
_MOST_ENERGIES = 2**22
_BLOCK_ENTRIES = 2**20  # of links, for the rows of θ that are taken together
_SIGNATURE_DIGITS = 10  # fewer than rounding leaves, and too many for two to agree by chance


def is_pair_potential(basis: Sequence[LocalFunction]) -> bool:
    return all(len(term.sites) <= 2 for function in basis for term in function.terms)


@dataclass(frozen=True)
class PairEnergies:
    """State s has weight exp(site[s] + Σ_n links[n, x_n, s]), if the n-th neighbour holds x_n."""

    site: np.ndarray
    links: np.ndarray

    def influence(self, neighbour: int, surroundings: np.ndarray | None) -> float:
        """Its γ_t, over the states `surroundings[n, combination]`; or with none, a bound on it."""
        link = self.links[neighbour]
        if surroundings is None:
            rest = np.delete(self.links, neighbour, axis=0)
            rest -= np.median(rest, axis=2, keepdims=True)  # narrows the range, and changes no law
            lowest = self.site + rest.min(axis=1).sum(axis=0)
            highest = self.site + rest.max(axis=1).sum(axis=0)
            return influence_bound(link, lowest, highest)
        others = np.tile(self.site, (surroundings.shape[1], 1))
        for other, held in zip(self.links, surroundings, strict=True):
            others += other[held]
        return greatest_influence(link, others)


class PairPotential:
    """The auto-models of Besag (1974), with finite states.

    `site` is [parameter, state]. `links` is [potential, neighbour, its state, state], for the
    potentials that `linked` lists. Both are zero wherever a state is the first.
    """

    def __init__(
        self, basis: Sequence[LocalFunction], states: Values, neighbours: np.ndarray
    ) -> None:
        self.states = q = len(states)
        self.linked = np.flatnonzero([any(len(t.sites) == 2 for t in f.terms) for f in basis])
        place = {tuple(lag): n for n, lag in enumerate(neighbours.tolist())}
        site = np.zeros((len(basis), q))
        links = np.zeros((len(self.linked), len(neighbours), q, q))
        for k, function in enumerate(basis):
            for term in function.terms:
                table = term.table(states)
                if table.ndim == 1:
                    site[k] += table
                else:
                    own = links[np.searchsorted(self.linked, k)]
                    lag = term.offsets[1] - term.offsets[0]
                    own[place[tuple(lag)]] += table.T
                    own[place[tuple(-lag)]] += table
        site[self.linked] += links[:, :, 0].sum(axis=1)
        links = links - links[:, :, :1]
        self.site = site - site[:, :1]
        self.links = links - links[..., :1]

    def at(self, theta: np.ndarray) -> PairEnergies:
        """Any leading axes of θ stay in front."""
        return PairEnergies(theta @ self.site, np.tensordot(theta[..., self.linked], self.links, 1))

    @cached_property
    def _signatures(self) -> np.ndarray:
        """A complex number for each [neighbour, its state]: a generic projection of its energies.

        Two neighbourhoods act alike at every θ if and only if their signatures have the same sum.
        """
        sizes = abs(self.links).max(axis=(1, 2, 3), initial=np.finfo(float).tiny)
        angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (len(sizes), self.states))
        scaled = self.links / sizes[:, None, None, None]
        return np.einsum("knxs,ks->nx", scaled, np.exp(1j * angles))

    @cached_property
    def _kinds(self) -> np.ndarray:
        """For each neighbour, the first that acts like it."""
        firsts: dict[bytes, int] = {}
        rounded = self._signatures.round(_SIGNATURE_DIGITS) + 0.0  # −0 becomes 0
        return np.array([firsts.setdefault(r.tobytes(), n) for n, r in enumerate(rounded)], int)

    def neighbourhoods(self, symbols: int) -> int:
        """How many there are, if each neighbour holds one of `symbols` and like ones can swap."""
        return prod(comb(symbols + count - 1, count) for count in np.bincount(self._kinds).tolist())

    @property
    def fits_a_table(self) -> bool:
        """Whether a table of whole neighbourhoods is worth building, to simulate or to count."""
        return (
            self.states == 2 or self.neighbourhoods(self.states) * self.site.size <= _MOST_FEATURES
        )

    @cached_property
    def has_a_small_table(self) -> bool:
        small = self.neighbourhoods(self.states) * self.states <= _SMALL_TABLE
        return self.states == 2 or (small and self.fits_a_table)

    def max_log_odds(self, theta: np.ndarray) -> np.ndarray:
        """For each row of θ, the largest log-odds of any state against the first."""
        found = []
        for part in np.array_split(theta, 1 + len(theta) * self.links[:1].size // _BLOCK_ENTRIES):
            energies = self.at(part)
            highest = energies.site + energies.links.max(axis=2).sum(axis=1)
            lowest = energies.site + energies.links.min(axis=2).sum(axis=1)
            found.append(np.maximum(highest, -lowest).max(axis=1))
        return np.concatenate(found)

    def influences(self, theta: np.ndarray) -> np.ndarray:
        """Dobrushin's γ_t[row, neighbour], or an upper bound where that is out of reach."""
        result = np.full((len(theta), len(self._kinds)), np.nan)
        for row in np.flatnonzero(np.isfinite(theta).all(axis=1)):
            energies = self.at(theta[row])
            for first, surroundings in self._surroundings.items():
                result[row, self._kinds == first] = energies.influence(first, surroundings)
        return result

    @cached_property
    def _surroundings(self) -> dict[int, np.ndarray | None]:
        return {int(first): self._distinct_others(first) for first in np.unique(self._kinds)}

    def _distinct_others(self, fixed: int) -> np.ndarray | None:
        """States [neighbour, combination] for each way in which the neighbours can act, while
        the `fixed` one holds the first state. None if there are too many.
        """
        sums = np.zeros(1, complex)
        held = np.zeros((0, 1), np.uint8)
        for neighbour, signatures in enumerate(self._signatures):
            choices = signatures[:1] if neighbour == fixed else signatures
            sums = np.add.outer(sums, choices).ravel()
            _, kept = np.unique(sums.round(_SIGNATURE_DIGITS), return_index=True)
            if len(kept) * self.states > _MOST_ENERGIES:
                return None
            before, state = np.divmod(kept, len(choices))
            sums = sums[kept]
            held = np.vstack([held[:, before], state.astype(np.uint8)])
        return held
