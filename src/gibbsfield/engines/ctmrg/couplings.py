"""Recognise the potentials that act like the Ising model's: pairs of one kind, at several lags."""

from dataclasses import dataclass
from math import sinh

import numpy as np

from gibbsfield.model.model import Model

_AXES = (0, 1), (1, 0)
_DIAGONALS = (1, 1), (1, -1)
_LAGS = _AXES + _DIAGONALS
_NODES = 12  # at which pair terms on an interval are compared
_ROUNDING = 1e-12
# Below this, loops through an axis weigh too little for the whole ring to keep what they carry.
_WEAKEST_AXIS = 0.005
# A diagonal stronger than this many times an axis starts to split the lattice into two.
_STRONGEST_DIAGONAL = 1.5
# The Ising model orders at sinh 2β₁ · sinh 2β₂ = 1 (Onsager 1944). This is β = 0.38.
_DISORDERED = 0.7
# A diagonal moves that point by at most 1/√2 times as much as both axes (Dalton and Wood 1969).
_DIAGONAL_WORTH = 0.75
_LARGEST_EXPONENT = 100  # keeps sinh from overflowing


@dataclass(frozen=True)
class Couplings:
    """At one θ, the multiples of one symmetric table that act along the axes and the diagonals.

    They are scaled as the Ising model's β.
    """

    axes: list[float]
    diagonals: list[float]
    two_states: bool
    semidefinite: bool  # whether the table is positive semidefinite

    @property
    def weakest_axis(self) -> float:
        return min(map(abs, self.axes))

    @property
    def short_loops_dominate(self) -> bool:
        """Whether every loop of interactions has a heavier one within a 2×2 block."""
        diagonal = max(map(abs, self.diagonals))
        return self.weakest_axis >= max(_WEAKEST_AXIS, diagonal / _STRONGEST_DIAGONAL)

    @property
    def nearest_neighbour(self) -> bool:
        return not any(self.diagonals)

    @property
    def disordered(self) -> bool:
        """Whether the field has one phase by a test that is sharper than Dobrushin's.

        With no frustration, flipping some sites gives a ferromagnet in a varying field. That has
        one phase if it has with no field (Ding, Song and Sun 2023).
        """
        frustrated = any(self.axes[0] * self.axes[1] * diagonal < 0 for diagonal in self.diagonals)
        if not self.two_states or frustrated or not self.short_loops_dominate:
            return False
        extra = _DIAGONAL_WORTH * sum(map(abs, self.diagonals))
        first, second = (2 * (abs(axis) + extra) for axis in self.axes)
        return max(first, second) < _LARGEST_EXPONENT and sinh(first) * sinh(second) < _DISORDERED

    @property
    def attractive(self) -> bool:
        """Whether like states attract at every lag, so that no order is staggered."""
        return self.semidefinite and min(self.axes) > 0 and min(self.diagonals) >= 0

    @property
    def ferromagnet(self) -> bool:
        """Then the field alone picks the phase (Lee and Yang 1952)."""
        return self.two_states and self.attractive

    @property
    def antiferromagnet(self) -> bool:
        """Then the only order is staggered, and no uniform phase is metastable."""
        return self.two_states and self.nearest_neighbour and min(self.axes) < 0


class PairStructure:
    """The linear map from θ to `Couplings`, for a model that has them."""

    def __init__(self, model: Model) -> None:
        self._two_states = not model.continuous and len(model.finite_states) == 2
        self._semidefinite = False
        self._map = self._multiples(model)

    def _multiples(self, model: Model) -> np.ndarray | None:
        values, weights = model.alphabet(_NODES)
        weights = weights / weights.sum()
        centre = np.sqrt(weights)[:, None] * (np.eye(len(values)) - weights)
        tables = np.zeros((len(_LAGS), len(model.basis), len(values), len(values)))
        for k, function in enumerate(model.basis):
            for term in function.terms:
                if len(term.sites) == 1:
                    continue
                lag = tuple((term.offsets[1] - term.offsets[0]).tolist())
                if len(term.sites) > 2 or lag not in (_LAGS if self._two_states else _AXES):
                    return None
                tables[_LAGS.index(lag), k] += centre @ term.table(values) @ centre.T
        flat = tables.reshape(-1, len(values), len(values))
        largest = flat[abs(flat).max(axis=(1, 2)).argmax()]
        if not largest.any():
            return np.zeros(tables.shape[:2])
        # The sign makes equal neighbours gain from a positive multiple.
        unit = (largest + largest.T) / 2 / np.copysign(np.linalg.norm(largest, 2), largest.trace())
        self._semidefinite = bool(np.linalg.eigvalsh(unit)[0] > -_ROUNDING)
        multiples = np.tensordot(tables, unit, 2) / max((unit**2).sum(), _ROUNDING)
        misfit = abs(tables - multiples[..., None, None] * unit).max()
        return multiples if misfit <= _ROUNDING * abs(largest).max() else None

    def at(self, theta: np.ndarray) -> Couplings | None:
        if self._map is None:
            return None
        multiples = (self._map @ theta).tolist()
        return Couplings(multiples[:2], multiples[2:], self._two_states, self._semidefinite)
