"""Which sets of sites really interact in a local function, however it is written."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Values

Support = tuple[Offset, ...]  # in lexicographic order, with each coordinate starting at 0

MAX_CELLS = 2**12  # of a support's table: a pair of 64 states, or twelve sites of two
_MAX_PARTS = 2**12  # of one term; all the subsets of twelve sites
_ROUNDING = 1e-11  # beside a term's size, which is what cancellation leaves


@dataclass(frozen=True)
class Interactions:
    """A function up to shifts of its parts: `constant` + Σ `parts` + Σ `wide_terms`.

    A part is a table that vanishes where a site holds the first state (Möbius inversion). The
    smaller parts depend on which state is first, but the largest supports do not. A wide term
    joins too many sites for a table.
    """

    constant: float
    parts: dict[Support, np.ndarray]
    wide_terms: tuple[Term, ...]


def as_support(sites: np.ndarray | list[Offset] | Support) -> Support:
    points = np.array(sites)
    return tuple(sorted(map(tuple, (points - points.min(axis=0)).tolist())))


def interactions(function: LocalFunction, states: Values) -> Interactions:
    constant = function.constant
    sums: dict[Support, np.ndarray] = defaultdict(lambda: np.zeros(()))
    wide_terms = []
    size = 0.0
    for term in function.terms:
        expansion = expand(term, states)
        if expansion is None:
            wide_terms.append(term)
            continue
        size = max(size, abs(term.diagram(states).leaves).max())
        for sites, values in expansion.items():
            if sites:
                table = np.pad(values.reshape((len(states) - 1,) * len(sites)), (1, 0))
                sums[as_support(sites)] = sums[as_support(sites)] + table
            else:
                constant += values.item()
    parts = {support: part for support, part in sums.items() if abs(part).max() > _ROUNDING * size}
    return Interactions(constant, parts, tuple(wide_terms))


def expand(term: Term, states: Values) -> dict[Support, np.ndarray] | None:
    """The term's parts by their sites, or None if it is wide.

    Each site either holds the first state or contributes its difference from that. Branches that
    vanish are dropped, so a long sum inside a product costs only the parts that it has.
    """
    diagram = term.diagram(states)
    q = len(states)
    branches: dict[Support, np.ndarray] = {(): np.ones((1, 1))}  # [joint state, rank]
    for place, (site, core) in enumerate(zip(term.sites, diagram.train, strict=True)):
        first = core[:, 0]
        differences = (core[:, 1:] - first[:, None]).reshape(len(core), -1)
        # The later cores are orthonormal, so a row's norm sums over the later sites' states.
        later_states = float(q) ** (len(term.sites) - place - 1)
        negligible = _ROUNDING * abs(diagram.leaves).max() * later_states**0.5
        grown = {}
        for sites, rows in branches.items():
            grown[sites] = rows @ first
            grown[(*sites, site)] = (rows @ differences).reshape(-1, core.shape[2])
        branches = {sites: rows for sites, rows in grown.items() if abs(rows).max() > negligible}
        if len(branches) > _MAX_PARTS or any(q ** len(sites) > MAX_CELLS for sites in branches):
            return None
    return branches
