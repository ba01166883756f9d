"""The heat bath for pair potentials on many states, on 8 lanes with a 64-bit word a lane.

A word has a bit for each state that the site may hold. An update multiplies a row of weights for
each neighbour, so its time is linear in the number of states.
"""

from typing import NamedTuple

import numpy as np

from gibbsfield.model.conditional import softmax
from gibbsfield.model.pairs import PairEnergies
from gibbsfield.sampling.layout import Route, stitch
from gibbsfield.sampling.vectors import WORDS, bare_kernel, inlined, keyed_word, lowest_bit

# Where a bounding chain can coalesce, at least about one proposal in fifty is accepted, so this
# many seldom run out.
_PROPOSALS = 256
_GUIDE = 2**10  # entries; a search that starts from one seldom takes a step
_UNIT = 2.0**-53  # the spacing of uniforms
_ONE = np.uint64(1)


class _Tables(NamedTuple):
    """State s has weight proposal(s) · Π_n chances[n, x_n, s]."""

    cumulative: np.ndarray  # the proposal's distribution function
    guide: np.ndarray  # its inverse, on a grid
    chances: np.ndarray  # [neighbour, its state, state], at most 1
    widest: np.ndarray  # [bound, neighbour, state]: the least and greatest over all its states
    site: np.ndarray  # the energies, for a draw without proposals
    links: np.ndarray
    everything: int  # the set of all states


class StateSets:
    """A plain heat bath, or Huber's (2004) bounding chain, which holds a set of states a site.

    A state is proposed without regard to the neighbours, and accepted with a chance that depends on
    them. The new set has each proposal that some of their possible states accept, up to the first
    that all accept. If the proposals run out, the law is inverted instead, which is as exact.
    """

    lanes = WORDS
    planes = 1

    def __init__(self, energies: PairEnergies, bounding: bool) -> None:
        self._states = len(energies.site)
        # A plain chain gives up on proposals once they have cost as much as inverting would.
        self._proposals = _PROPOSALS if bounding else self._states
        # What a neighbour adds to every state alike changes no law, but would lower the chances.
        links = energies.links - energies.links.mean(axis=2, keepdims=True)
        ceilings = links.max(axis=1, keepdims=True)
        cumulative = softmax(energies.site + ceilings.sum(axis=(0, 1)), 0).cumsum()
        cumulative[-1] = 1
        guide = np.searchsorted(cumulative, np.arange(_GUIDE) / _GUIDE, side="right")
        chances = np.exp(links - ceilings)
        widest = np.array([chances.min(axis=1), chances.max(axis=1)])
        everything = int(np.uint64(2**self._states - 1).view(np.int64))
        self._tables = _Tables(cumulative, guide, chances, widest, energies.site, links, everything)

    def fill(self, cells: np.ndarray, random: np.random.Generator | None) -> None:
        if random is None:
            cells[...] = 2**self._states - 1
        else:
            cells[...] = _ONE << random.integers(self._states, size=cells.shape, dtype=np.uint64)

    def unknown(self, cells: np.ndarray, inside: np.ndarray) -> int:
        return int(np.count_nonzero(np.bitwise_count(cells[..., 0, :] & inside) > 1))

    def run(self, state: np.ndarray, key: np.uint64, route: Route, rings: np.ndarray) -> None:
        around = np.empty(len(route.steps), np.int64)
        work = np.empty((4, self._states))
        _sweep(state, key, route, rings, self._tables, self._proposals, around, work)

    def read(self, cells: np.ndarray, core: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.bitwise_count(cells[core, 0] - _ONE).T)


@bare_kernel
def _sweep(
    state: np.ndarray,
    key: np.uint64,
    route: Route,
    rings: np.ndarray,
    tables: _Tables,
    proposals: int,
    around: np.ndarray,
    work: np.ndarray,
) -> None:
    sets = state.view(np.int64)
    colours = len(route.starts)
    for time in range(len(rings) - 1, -1, -1):
        for colour in range(colours):
            phase_key = keyed_word(key, time * colours + colour)
            cells = route.cells[route.starts[colour] : route.ends[colour, rings[time]]]
            for position in range(len(cells)):
                for lane in range(WORDS):
                    here = cells[position] * WORDS + lane
                    for n in range(len(around)):
                        around[n] = sets[here + route.steps[n] * WORDS]
                    site_key = keyed_word(phase_key, position * WORDS + lane)
                    sets[here] = _update(around, site_key, tables, proposals, work)
            stitch(state, 1, route)


@inlined
def _update(
    around: np.ndarray, key: np.uint64, tables: _Tables, proposals: int, work: np.ndarray
) -> int:
    """The set of states that a site may take, if its neighbours hold the sets `around`."""
    known = True
    for held in around:
        known &= held & (held - 1) == 0
    if not known:
        _bound_chances(around, tables, work)
    possible = 0
    for attempt in range(proposals):
        uniform = _uniform(key, 2 * attempt)
        state = tables.guide[np.uint64(uniform * _GUIDE)]
        while uniform >= tables.cumulative[state]:
            state += 1
        if known:
            least = 1.0
            for n in range(len(around)):
                least *= tables.chances[n, np.uint64(lowest_bit(around[n])), np.uint64(state)]
            greatest = least
        else:
            least, greatest = work[0, state], work[1, state]
        uniform = _uniform(key, 2 * attempt + 1)
        if uniform < greatest:
            possible |= 1 << state
            if uniform < least:
                return possible
    if not known:
        return tables.everything
    return 1 << _invert(around, _uniform(key, 2 * proposals), tables, work)


@inlined
def _uniform(key: np.uint64, counter: int) -> float:
    return np.int64(keyed_word(key, counter) >> np.uint64(11)) * _UNIT


@bare_kernel
def _bound_chances(around: np.ndarray, tables: _Tables, work: np.ndarray) -> None:
    """Put each state's least chance of acceptance in work[0], and its greatest in work[1]."""
    chances, states = tables.chances, len(tables.site)
    for s in range(states):
        work[0, s] = work[1, s] = 1.0
    for n in range(len(around)):
        held = around[n]
        if held == tables.everything:
            for s in range(states):
                work[0, s] *= tables.widest[0, n, s]
                work[1, s] *= tables.widest[1, n, s]
            continue
        for s in range(states):
            work[2, s], work[3, s] = 1.0, 0.0
        while held:
            x = np.uint64(lowest_bit(held))
            held &= held - 1
            for s in range(states):
                work[2, s] = min(work[2, s], chances[n, x, s])
                work[3, s] = max(work[3, s], chances[n, x, s])
        for s in range(states):
            work[0, s] *= work[2, s]
            work[1, s] *= work[3, s]


@bare_kernel
def _invert(around: np.ndarray, uniform: float, tables: _Tables, work: np.ndarray) -> int:
    """The inverse of the conditional distribution function, given one state for each neighbour."""
    states = len(tables.site)
    for s in range(states):
        work[0, s] = tables.site[s]
    for n in range(len(around)):
        x = np.uint64(lowest_bit(around[n]))
        for s in range(states):
            work[0, s] += tables.links[n, x, s]
    highest = work[0, 0]
    for s in range(states):
        highest = max(highest, work[0, s])
    total = 0.0
    for s in range(states):
        total += np.exp(work[0, s] - highest)
        work[1, s] = total
    state = 0
    for s in range(states - 1):
        state += uniform * total >= work[1, s]
    return state
