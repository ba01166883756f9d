"""The law of one site given the others, for finite states, and Dobrushin's coefficient."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gibbsfield.model.diagram import Diagram, combine
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Values

_ENTRIES_TOGETHER = 2**17  # probabilities that are compared at once: a megabyte, for the cache
_BLOCK_ENTRIES = 2**22  # log-odds that are held at once: 32 MB


def neighbourhood(basis: Sequence[LocalFunction]) -> tuple[Offset, ...]:
    """The sites that share a term with the origin, in lexicographic order."""
    lags = {
        tuple((a - b).tolist())
        for function in basis
        for term in function.terms
        for a in term.offsets
        for b in term.offsets
    }
    return tuple(sorted(lag for lag in lags if any(lag)))


def softmax(energy: np.ndarray, axis: int) -> np.ndarray:
    """As scipy's, whose import would add a tenth of a second to every command and job."""
    weights = np.exp(energy - energy.max(axis=axis, keepdims=True))
    return weights / weights.sum(axis=axis, keepdims=True)


class Conditional:
    """Sorts the neighbours' configurations into classes that act alike at every θ.

    In class c, state s has probability proportional to exp(features[c, s] @ θ).
    """

    def __init__(self, basis: Sequence[LocalFunction], states: Values) -> None:
        self.neighbours = neighbourhood(basis)
        each = [self._energy(function, states) for function in basis]
        self.diagram = combine(lambda *energies: np.stack(energies, axis=-1), each)
        self.features = self.diagram.leaves

    def _energy(self, function: LocalFunction, states: Values) -> Diagram:
        """The placements of a function that cover the origin, for each state less the first."""
        count = len(self.neighbours)
        q = len(states)
        total = Diagram((), np.zeros((1, q))).embedded([], count, q)
        for term in function.terms:
            sites = sorted([*self.neighbours, (0,) * len(term.span)])
            for origin in term.offsets:
                places = [sites.index(tuple(site)) for site in (term.offsets - origin).tolist()]
                placed = term.diagram(states).embedded(places, count + 1, q)
                # The neighbourhood is symmetric, so the origin is its middle site.
                total = combine(_add, [total, *(placed.fixed(count // 2, s) for s in range(q))])
        return total

    def probabilities(self, theta: np.ndarray) -> np.ndarray:
        """Return P[class, state], with any leading axes of θ in front."""
        return softmax(np.tensordot(theta, self.features, (-1, -1)), -1)

    def max_log_odds(self, theta: np.ndarray) -> np.ndarray:
        """For each row of θ, the largest log-odds of any state against the first."""
        features = self.features.reshape(-1, theta.shape[1])
        parts = np.array_split(theta, 1 + len(theta) * len(features) // _BLOCK_ENTRIES)
        return np.concatenate([abs(part @ features.T).max(axis=1) for part in parts])

    @cached_property
    def _contrasts(self) -> list[np.ndarray]:
        """For each neighbour, the pairs of classes that differ by its state alone."""
        places = range(len(self.neighbours))
        return [self.diagram.contrasts(place, ordered=False) for place in places]

    def influences(self, theta: np.ndarray) -> np.ndarray:
        """Dobrushin's (1968) γ_t[row, neighbour] for each row of θ.

        It is the greatest total variation by which that neighbour alone can change the law.
        """
        result = np.zeros((len(theta), len(self.neighbours)))
        entries = max(map(len, self._contrasts), default=1) * self.features.shape[1]
        step = max(1, _ENTRIES_TOGETHER // entries)
        for start in range(0, len(theta), step):
            rows = slice(start, start + step)
            law = softmax(self.features @ theta[rows].T, 1)  # [class, state, row]
            found: dict[bytes, np.ndarray] = {}  # neighbours that act alike have the same pairs
            for place, pairs in enumerate(self._contrasts):
                key = pairs.tobytes()
                if key not in found:
                    distances = abs(law[pairs[:, 0]] - law[pairs[:, 1]]).sum(axis=1) / 2
                    found[key] = distances.max(axis=0)
                result[rows, place] = found[key]
        return result


def _add(total: np.ndarray, *values: np.ndarray) -> np.ndarray:
    return total + (np.stack(values, axis=1) - values[0][:, None])
