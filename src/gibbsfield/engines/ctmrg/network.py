"""A planar field as a square network of identical tensors.

Each placement of a term is weighed at one vertex. The states that it reads travel there along
their own row and then along the vertex's column, so a bond holds the states of a few sites.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import product

import numpy as np

from gibbsfield.model.cliques import is_clique
from gibbsfield.model.local import LocalFunction, Term, total_span
from gibbsfield.model.model import Model

Sites = frozenset[tuple[int, int]]

_FARTHEST_VERTEX = 8  # a term that spans more fits no bond, wherever it is weighed
# The states of one bond, and of a horizontal and a vertical one together, past which a step of
# the iteration takes seconds.
_MOST_BOND = 100
_MOST_BONDS = 1024
_PROBE_SEED = 0  # any fixed seed: the probe need only be generic


def _bonds(needed: np.ndarray) -> tuple[Sites, Sites]:
    """The sites on the bonds to the right of the origin and below it, if it reads `needed`."""

    def between(step: int) -> range:
        return range(min(step, 0) + 1, max(step, 0) + 1)

    right = {(0, c) for _, column in needed.tolist() for c in between(column)}
    down = {(r, column) for row, column in needed.tolist() for r in between(row)}
    return frozenset(right), frozenset(down)


class Routing:
    """Places each term, widest first, where it adds the least to the bonds."""

    def __init__(self, functions: Sequence[LocalFunction]) -> None:
        self.functions = functions
        self.reads: dict[Term, np.ndarray] = {}  # each term's sites, seen from its vertex
        self.right: Sites = frozenset()
        self.down: Sites = frozenset()
        terms = [term for function in functions for term in function.terms]
        for term in sorted(terms, key=lambda term: -(term.span + 1).prod()):
            vertices = product(*(range(min(span, _FARTHEST_VERTEX), -1, -1) for span in term.span))
            self.reads[term] = min((term.offsets - vertex for vertex in vertices), key=self._cost)
            self.right, self.down = self._with(self.reads[term])

    def _with(self, needed: np.ndarray) -> tuple[Sites, Sites]:
        right, down = _bonds(needed)
        return self.right | right, self.down | down

    def _cost(self, needed: np.ndarray) -> tuple[int, int]:
        sizes = [len(bond) for bond in self._with(needed)]
        return sum(sizes), max(sizes)

    def fits(self, states: int) -> bool:
        sizes = states ** len(self.right), states ** len(self.down)
        return max(sizes) <= _MOST_BOND and sizes[0] * sizes[1] <= _MOST_BONDS


def _digits(digits: Iterable[np.ndarray], radix: int) -> np.ndarray:
    return reduce(lambda number, digit: number * radix + digit, digits)


class Network:
    """The legs are up, right, down and left. A case is one choice of the states at a vertex."""

    def __init__(self, routing: Routing, model: Model, nodes: int) -> None:
        values, weights = model.alphabet(nodes)
        self.continuous = model.continuous
        right, down = sorted(routing.right), sorted(routing.down)
        q = len(values)
        legs = [(r - 1, c) for r, c in down], right, down, [(r, c - 1) for r, c in right]
        sites = sorted({(0, 0)}.union(*legs))
        state = dict(zip(sites, np.indices((q,) * len(sites)).reshape(len(sites), -1), strict=True))
        self.values = values
        self.legs = np.array([q ** len(leg) for leg in legs])
        self.bonds = q ** (len(right) + len(down))  # the states of two bonds together
        self.cliques = [all(map(is_clique, function.terms)) for function in routing.functions]
        self.reach = int(total_span(routing.functions).max())
        self._sites = np.array(sites)
        own = state[0, 0]
        # The index on each leg, and then the vertex's own state.
        indices = (_digits([np.zeros_like(own), *(state[site] for site in leg)], q) for leg in legs)
        self.cases = np.array([*indices, own])
        self._log_prior = np.log(weights)[own]
        self.features = np.zeros((len(routing.functions), len(own)))
        for row, function in zip(self.features, routing.functions, strict=True):
            row += function.constant
            for term in function.terms:
                columns = (state[r, c] for r, c in routing.reads[term].tolist())
                row += term.table(values)[tuple(columns)]
        self.ranges = np.ptp(self.features, axis=1)

    def weights(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        """Each case's weight, and the logarithm of the factor taken out."""
        energy = theta @ self.features + self._log_prior
        top = energy.max()
        return np.exp(energy - top), top

    def cases_in(self, cells: np.ndarray) -> np.ndarray:
        """The case at each vertex, when the states cells[…, row, column] are repeated for ever."""
        height, width = cells.shape[-2:]
        rows = (np.arange(height)[:, None, None] + self._sites[:, 0]) % height
        columns = (np.arange(width)[:, None] + self._sites[:, 1]) % width
        return cells[..., rows, columns] @ len(self.values) ** np.arange(len(self._sites))[::-1]

    @cached_property
    def probe(self) -> np.ndarray:
        """A generic energy for each case, which couples all the sites that a vertex sees."""
        return np.random.default_rng(_PROBE_SEED).standard_normal(len(self._log_prior))

    @cached_property
    def observables(self) -> np.ndarray:
        """Each function in units of half its range, and then the indicator of each own state."""
        halves = np.where(self.ranges > 0, self.ranges / 2, 1)
        states = np.arange(len(self.values))[:, None] == self.cases[4]
        return np.vstack([self.features / halves[:, None], states])

    @cached_property
    def exits(self) -> list[np.ndarray]:
        """With side 0 or 1 as the top, number the cases by what they pass right and down."""
        radix = max(*self.legs, len(self.values))
        codes = (_digits(self.cases[[4, turn + 1, turn + 2]], radix) for turn in (0, 1))
        return [np.unique(code, return_inverse=True)[1] for code in codes]
