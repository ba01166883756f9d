"""What a heat-bath kernel for finite states provides, and which one serves a model."""

from typing import Protocol

import numpy as np

from gibbsfield.model.model import Model
from gibbsfield.model.pairs import PairPotential
from gibbsfield.sampling.bounds import ranges
from gibbsfield.sampling.layout import Route
from gibbsfield.sampling.many_state import ManyState
from gibbsfield.sampling.state_sets import StateSets
from gibbsfield.sampling.two_state import TwoState

# Tables of whole neighbourhoods make updates many times faster. A bounding chain's take about a
# second and 200 MB to build at this size, which is the planar Potts model's with 8 states.
_MOST_BOUNDS = 2**20  # neighbourhoods of ranges × states
# Past it, a bounded draw from a plain chain's tables is over ten times as fast as an exact one.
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
    if model.pairs and not tabulates(model, bounding):
        return StateSets(model.pairs.at(theta), bounding)
    law = model.conditional
    kind = TwoState if len(model.finite_states) == 2 else ManyState
    return kind(law.diagram, law.probabilities(theta), bounding)


def tabulates(model: Model, bounding: bool) -> bool:
    """Whether updates use tables of whole neighbourhoods. Only pair potentials can do without."""
    pairs = model.pairs
    if pairs is None or pairs.states == 2:
        return True
    if bounding and _neighbourhoods_of_ranges(pairs) * pairs.states > _MOST_BOUNDS:
        return False
    return pairs.fits_a_table


def prefers_a_bound(model: Model) -> bool:
    """Whether a plain chain with a total-variation bound is tried before a coupling."""
    pairs = model.pairs
    if pairs is None or tabulates(model, bounding=True):
        return False
    return pairs.fits_a_table and _neighbourhoods_of_ranges(pairs) > _MOST_EXACT_FIRST


def _neighbourhoods_of_ranges(pairs: PairPotential) -> int:
    return pairs.neighbourhoods(len(ranges(pairs.states)))
