"""What a heat-bath kernel for finite states provides, and which one serves a model."""

from functools import lru_cache
from typing import Protocol

import numpy as np

from gibbsfield.model.model import Model
from gibbsfield.sampling.bounds import ranges
from gibbsfield.sampling.layout import Route
from gibbsfield.sampling.many_state import ManyState
from gibbsfield.sampling.pairs import PairEnergies, is_pair_potential
from gibbsfield.sampling.state_sets import StateSets
from gibbsfield.sampling.two_state import TwoState

# Tables of whole neighbourhoods make updates many times faster. Up to these sizes they take about
# a second and 200 MB to build: the planar Potts model with 8 states in a bounding chain, and with
# 20 in a plain one.
_MOST_BOUNDS = 2**20  # neighbourhoods of ranges × states
_MOST_FEATURES = 2**22  # neighbourhoods × states × parameters
# Between the two, a bounded draw from tables is over ten times as fast as an exact one without.
# Exactness comes first up to this many neighbourhoods of ranges, or 10 Potts states.
_MOST_EXACT_FIRST = 2**19


class Kernel(Protocol):
    """Updates cells[cell, plane, word], each of which holds one site of `lanes` fields."""

    lanes: int
    planes: int

    def fill(self, cells: np.ndarray, random: np.random.Generator | None) -> None:
        """Start every site at a uniform state, or with no generator as undetermined."""

    def run(self, state: np.ndarray, key: np.uint64, route: Route, rings: np.ndarray) -> None:
        """Sweep the flattened cells once for each entry of `rings`, from the last to the first.

        The random numbers depend on the key, the entry's index and the site alone.
        """

    def unknown(self, cells: np.ndarray, inside: np.ndarray) -> int:
        """The number of undetermined sites, in the lanes that `inside` marks."""

    def read(self, cells: np.ndarray, core: np.ndarray) -> np.ndarray:
        """The states [lane, site] of the cells that `core` lists."""


def kernel(model: Model, theta: np.ndarray, bounding: bool) -> Kernel:
    if not tabulates(model, bounding):
        return StateSets(PairEnergies.of(model, theta), bounding)
    law = model.conditional
    kind = TwoState if len(model.finite_states) == 2 else ManyState
    return kind(law.diagram, law.probabilities(theta), bounding)


def tabulates(model: Model, bounding: bool) -> bool:
    """Whether updates use tables of whole neighbourhoods. Only pair potentials can do without."""
    states = len(model.finite_states)
    if states == 2 or not is_pair_potential(model):
        return True
    of_states, of_ranges = _neighbourhoods(model)
    if of_states * states * len(model.parameters) > _MOST_FEATURES:
        return False
    return not bounding or of_ranges * states <= _MOST_BOUNDS


def prefers_a_bound(model: Model) -> bool:
    """Whether a plain chain with a total-variation bound is tried before a coupling."""
    if model.continuous or tabulates(model, bounding=True):
        return False
    return tabulates(model, bounding=False) and _neighbourhoods(model)[1] > _MOST_EXACT_FIRST


@lru_cache(maxsize=1)  # a sampler asks several times
def _neighbourhoods(model: Model) -> tuple[int, int]:
    """How many a pair potential tells apart, of states and of ranges of states."""
    states, parameters = len(model.finite_states), len(model.parameters)
    # At a θ with no whole ratios, only those neighbours act alike that do so at every θ.
    energies = PairEnergies.of(model, np.exp(np.arange(parameters) / parameters))
    return energies.neighbourhoods(states), energies.neighbourhoods(len(ranges(states)))
