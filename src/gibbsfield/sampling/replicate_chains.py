"""Heat-bath chains (Geman and Geman 1984) on a ring of sites, with a θ for each replicate.

The other samplers prepare their tables for one θ. Here θ may change with every sweep. A chain keeps
its average of Φ up to date from the changes that it makes, so that it is never counted.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from gibbsfield.sampling.vectors import WORDS, advance, seed_streams, store

MIN_MIXING_SWEEPS = 6  # a small field can meet its twin early by luck
MAX_MIXING_SWEEPS = 512  # a chain that needs more is taken not to mix
# The share of sites at which a field and its twin may differ. The last few take long to agree on
# a large field, and no longer affect its averages.
_DISAGREEMENT = 0.01
_RUN = 64 * WORDS  # sites updated together; their scratch arrays stay in the processor's cache
_UNIFORM_RANGE = 2.0**32  # a uniform number has 32 bits


class UpdateRule(NamedTuple):
    """How to update a ring that is stored by colour. Sites of one colour are not neighbours.

    A colour's `length` sites lie between two halos, which repeat the sites at its other end.
    """

    length: int
    halo: int
    reads: np.ndarray  # [colour, neighbour]: the cell that the colour's first site reads
    # From the neighbours' states to their class; see `many_state.merged_layers`.
    jumps: np.ndarray
    groups: np.ndarray
    features: np.ndarray  # [class, state, parameter], as in `Conditional`


class Workspace(NamedTuple):
    """Scratch arrays, allocated once for all replicates. The first two are flattened."""

    thresholds: np.ndarray  # [class, state]: the distribution function, scaled to 32 bits
    moves: np.ndarray  # [class, old state, new state]: counts of the last sweep
    weights: np.ndarray  # [state]
    node: np.ndarray  # [site of a run]: how far its neighbours have led through `jumps`
    noise: np.ndarray  # two uniform numbers a word


@njit(inline="always")
def new_workspace(rule: UpdateRule) -> Workspace:
    classes, q = rule.features.shape[:2]
    return Workspace(
        np.zeros(classes * q, np.int64),
        np.zeros(classes * q * q, np.int32),
        np.zeros(q),
        np.zeros(_RUN, np.uint32),
        np.zeros(_RUN // 2, np.uint64),
    )


@njit(inline="always")
def log_odds(rule: UpdateRule, kind: int, state: int, theta: np.ndarray) -> float:
    """Of `state` against the first state, at a site whose neighbours are in the class `kind`."""
    total = 0.0
    for k in range(len(theta)):
        total += rule.features[kind, state, k] * theta[k]
    return total


@njit(cache=True)
def set_law(rule: UpdateRule, work: Workspace, theta: np.ndarray) -> None:
    """Make the sweeps that follow run at θ."""
    classes, q = rule.features.shape[:2]
    for kind in range(classes):
        largest = 0.0
        for state in range(q):
            work.weights[state] = log_odds(rule, kind, state, theta)
            largest = max(largest, work.weights[state])
        total = 0.0
        for state in range(q):
            total += np.exp(work.weights[state] - largest)
            work.weights[state] = total
        for state in range(q):
            work.thresholds[kind * q + state] = work.weights[state] / total * _UNIFORM_RANGE


@njit(inline="always")
def _read_neighbours(
    rule: UpdateRule, work: Workspace, field: np.ndarray, colour: int, first: int, count: int
) -> np.ndarray:
    """For `count` sites from `first`, set `work.node`. Returns the table from that to a class."""
    node = work.node
    radix = np.uint32(rule.features.shape[1])
    for i in range(count):
        node[i] = 0
    jump = rule.jumps
    for group in range(len(rule.groups)):
        if group > 0:
            for i in range(count):
                node[i] = jump[node[i]]
        for neighbour in range(rule.groups[group, 0], rule.groups[group, 1]):
            # An unsigned index spares numba its test for a negative one.
            there = np.uint64(rule.reads[colour, neighbour] + first)
            for i in range(count):
                node[i] = node[i] * radix + field[there + np.uint64(i)]
        jump = rule.jumps[rule.groups[group, 2] :]
    return jump


@njit(inline="always")
def _draw(sites: np.ndarray, class_of: np.ndarray, work: Workspace, states: int) -> None:
    """Give each site a new state by inverting its distribution function, and count the move."""
    q = np.uint64(states)
    uniforms = work.noise.view(np.uint32)
    thresholds = work.thresholds
    moves = work.moves
    node = work.node
    for i in range(len(sites)):
        row = class_of[node[i]] * q
        new = np.uint64(0)
        for state in range(states - 1):
            new += np.uint64(uniforms[i] >= thresholds[row + np.uint64(state)])
        moves[(row + sites[i]) * q + new] += 1
        sites[i] = new


@njit(inline="always")
def _update_moments(rule: UpdateRule, work: Workspace, moments: np.ndarray) -> None:
    """A move changes the sum of Φ by the difference of its two states' features."""
    classes, q = rule.features.shape[:2]
    per_site = 1 / (rule.length * len(rule.reads))
    for kind in range(classes):
        for state in range(1, q):  # the first state's features are zero
            gained = 0
            for other in range(q):
                gained += work.moves[(kind * q + other) * q + state]
                gained -= work.moves[(kind * q + state) * q + other]
            if gained != 0:
                for k in range(len(moments)):
                    moments[k] += gained * per_site * rule.features[kind, state, k]


@njit(cache=True)
def sweep(
    rule: UpdateRule, work: Workspace, field: np.ndarray, moments: np.ndarray, streams: Any
) -> Any:
    """Update every site once, and `moments` with them. Returns the advanced random streams."""
    q = rule.features.shape[1]
    length = rule.length
    halo = rule.halo
    for i in range(len(work.moves)):
        work.moves[i] = 0
    for colour in range(len(rule.reads)):
        home = colour * (length + 2 * halo) + halo
        for first in range(0, length, _RUN):
            count = min(_RUN, length - first)
            for word in range(0, (count + 1) // 2, WORDS):
                bits, streams = advance(streams)
                store(work.noise, word, bits)
            class_of = _read_neighbours(rule, work, field, colour, first, count)
            sites = field[home + first : home + first + count]
            # A constant number of states lets the compiler unroll the comparisons.
            if q == 2:
                _draw(sites, class_of, work, 2)
            elif q == 3:
                _draw(sites, class_of, work, 3)
            else:
                _draw(sites, class_of, work, q)
        for i in range(halo):
            field[home - halo + i] = field[home + length - halo + i]
            field[home + length + i] = field[home + i]
    _update_moments(rule, work, moments)
    return streams


@njit(cache=True)
def mix(
    rule: UpdateRule,
    keys: np.ndarray,
    fields: np.ndarray,
    moments: np.ndarray,
    theta: np.ndarray,
    mixing_sweeps: np.ndarray,
    visits: np.ndarray,
) -> None:
    """Sweep each field until it has forgotten its start, and record how long that took.

    A twin starts from independent states and meets the same random numbers; `mixing_sweeps[row]`
    gets the sweeps until the two nearly agree. `visits[row, class]` counts the last sweep's sites.
    """
    work = new_workspace(rule)
    twin = np.zeros(fields.shape[1], np.uint8)
    no_moments = np.zeros(0)
    independent = np.zeros(theta.shape[1])
    moves_per_class = len(work.moves) // visits.shape[1]
    for row in range(len(fields)):
        field = fields[row]
        streams = seed_streams(keys[row], work.noise)
        set_law(rule, work, independent)
        streams = sweep(rule, work, twin, no_moments, streams)
        set_law(rule, work, theta[row])
        sweeps = 0
        unlike = len(twin)
        while sweeps < MAX_MIXING_SWEEPS and unlike > _DISAGREEMENT * len(twin):
            sweep(rule, work, twin, no_moments, streams)
            streams = sweep(rule, work, field, moments[row], streams)
            sweeps += 1
            unlike = 0
            for i in range(len(twin)):
                unlike += twin[i] != field[i]
        mixing_sweeps[row] = max(sweeps, MIN_MIXING_SWEEPS)
        # The moment of agreement favours some fields, so the chain runs on past it.
        for _ in range(mixing_sweeps[row] // 2):
            streams = sweep(rule, work, field, moments[row], streams)
        for i in range(len(work.moves)):
            visits[row, i // moves_per_class] += work.moves[i]
