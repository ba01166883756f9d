"""Compiled heat-bath chains with a θ for each replicate, and Robbins–Monro steps on that θ.

A chain keeps its average of Φ up to date from the changes that it makes, so a step costs one
sweep and no count.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from gibbsfield.sampling.vectors import WORDS, advance, seed_streams, store

LEAST_MEMORY, MOST_MEMORY = 6, 512
_RUN = 64 * WORDS
_DISAGREEMENT = 0.01
_LONGEST_STEP = 1.0  # in the log-odds of a site's conditional law


class Rule(NamedTuple):
    """How to update a field that is stored by colour, with `halo` cells around each colour."""

    length: int
    halo: int
    reads: np.ndarray  # [colour, neighbour]: the cell that the colour's first site reads
    jumps: np.ndarray
    groups: np.ndarray
    features: np.ndarray  # [class, state, parameter]


class _Work(NamedTuple):
    limits: np.ndarray  # [class, state]: the distribution function, scaled to 32 bits
    moves: np.ndarray  # [class, old state, new state]: counts of the last sweep
    energy: np.ndarray
    node: np.ndarray
    noise: np.ndarray


@njit(inline="always")
def _workspace(rule: Rule) -> _Work:
    classes, q = rule.features.shape[:2]
    return _Work(
        np.zeros(classes * q, np.int64),
        np.zeros(classes * q * q, np.int32),
        np.zeros(q),
        np.zeros(_RUN, np.uint32),
        np.zeros(_RUN // 2, np.uint64),
    )


@njit(inline="always")
def _energy(rule: Rule, leaf: int, state: int, theta: np.ndarray) -> float:
    total = 0.0
    for k in range(len(theta)):
        total += rule.features[leaf, state, k] * theta[k]
    return total


@njit(cache=True)
def _set_law(rule: Rule, work: _Work, theta: np.ndarray) -> None:
    classes, q = rule.features.shape[:2]
    for leaf in range(classes):
        top = total = 0.0
        for state in range(q):
            work.energy[state] = _energy(rule, leaf, state, theta)
            top = max(top, work.energy[state])
        for state in range(q):
            total += np.exp(work.energy[state] - top)
            work.energy[state] = total
        for state in range(q):
            work.limits[leaf * q + state] = work.energy[state] / total * 2.0**32


@njit(inline="always")
def _draw(sites: np.ndarray, last_jump: np.ndarray, work: _Work, states: int) -> None:
    q, uniforms = np.uint64(states), work.noise.view(np.uint32)
    limits, moves, node = work.limits, work.moves, work.node
    for i in range(len(sites)):
        row, new = last_jump[node[i]] * q, np.uint64(0)
        for state in range(states - 1):
            new += np.uint64(uniforms[i] >= limits[row + np.uint64(state)])
        moves[(row + sites[i]) * q + new] += 1
        sites[i] = new


@njit(cache=True)
def _sweep(rule: Rule, work: _Work, field: np.ndarray, moments: np.ndarray, streams: Any) -> Any:
    classes, q = rule.features.shape[:2]
    length, halo, node, radix = rule.length, rule.halo, work.node, np.uint32(q)
    for i in range(len(work.moves)):
        work.moves[i] = 0
    for colour in range(len(rule.reads)):
        home = colour * (length + 2 * halo) + halo
        for first in range(0, length, _RUN):
            count = min(_RUN, length - first)
            for word in range(0, (count + 1) // 2, WORDS):
                bits, streams = advance(streams)
                store(work.noise, word, bits)
            for i in range(count):
                node[i] = 0
            jump = rule.jumps
            for group in range(len(rule.groups)):
                for i in range(count * (group > 0)):
                    node[i] = jump[node[i]]
                for place in range(rule.groups[group, 0], rule.groups[group, 1]):
                    there = np.uint64(rule.reads[colour, place] + first)
                    for i in range(count):
                        node[i] = node[i] * radix + field[there + np.uint64(i)]
                jump = rule.jumps[rule.groups[group, 2] :]
            sites = field[home + first : home + first + count]
            # A constant number of states lets the compiler unroll the comparisons.
            if q == 2:
                _draw(sites, jump, work, 2)
            elif q == 3:
                _draw(sites, jump, work, 3)
            else:
                _draw(sites, jump, work, q)
        for i in range(halo):
            field[home - halo + i] = field[home + length - halo + i]
            field[home + length + i] = field[home + i]
    share = 1 / (length * len(rule.reads))
    for leaf in range(classes):
        for state in range(1, q):
            gained = 0
            for other in range(q):
                gained += work.moves[(leaf * q + other) * q + state]
                gained -= work.moves[(leaf * q + state) * q + other]
            for k in range(len(moments) * (gained != 0)):
                moments[k] += gained * share * rule.features[leaf, state, k]
    return streams


@njit(cache=True)
def mix(
    rule: Rule,
    keys: np.ndarray,
    fields: np.ndarray,
    moments: np.ndarray,
    theta: np.ndarray,
    memory: np.ndarray,
    visits: np.ndarray,
) -> None:
    """Sweep each field until it has forgotten its start, and record how long that took.

    A twin starts from independent states and meets the same random numbers; `memory` is the
    number of sweeps until the two nearly agree. `visits[row, class]` counts the last sweep's.
    """
    work, twin = _workspace(rule), np.zeros(fields.shape[1], np.uint8)
    unused, zero = np.zeros(0), np.zeros(theta.shape[1])
    pairs = len(work.moves) // visits.shape[1]
    for row in range(len(fields)):
        field, streams = fields[row], seed_streams(keys[row], work.noise)
        _set_law(rule, work, zero)
        streams = _sweep(rule, work, twin, unused, streams)
        _set_law(rule, work, theta[row])
        sweeps, unlike = 0, len(twin)
        while sweeps < MOST_MEMORY and unlike > _DISAGREEMENT * len(twin):
            _sweep(rule, work, twin, unused, streams)
            streams = _sweep(rule, work, field, moments[row], streams)
            sweeps, unlike = sweeps + 1, 0
            for i in range(len(twin)):
                unlike += twin[i] != field[i]
        memory[row] = max(sweeps, LEAST_MEMORY)
        # The moment of agreement favours some fields, so the chain runs on past it.
        for _ in range(memory[row] // 2):
            streams = _sweep(rule, work, field, moments[row], streams)
        for i in range(len(work.moves)):
            visits[row, i // pairs] += work.moves[i]


@njit(cache=True)
def iterate(
    rule: Rule,
    keys: np.ndarray,
    fields: np.ndarray,
    moments: np.ndarray,
    theta: np.ndarray,
    target: np.ndarray,
    gain: np.ndarray,
    steps: np.ndarray,
    trace: np.ndarray,
) -> None:
    """Step θ towards U(θ) = target, and leave in it the mean of the iterates past the first sixth.

    `trace[row, part]` gets each part's share of the mean residual over those steps.
    """
    work, size = _workspace(rule), theta.shape[1]
    now, change = np.zeros(size), np.zeros(size)
    for row in range(len(fields)):
        streams = seed_streams(keys[row], work.noise)
        skipped = steps[row] // 6
        kept = steps[row] - skipped
        for k in range(size):
            now[k], theta[row, k] = theta[row, k], 0.0
        for step in range(steps[row]):
            _set_law(rule, work, now)
            streams = _sweep(rule, work, fields[row], moments[row], streams)
            rate = 0.7 * (1 + step / 8) ** -0.6
            for k in range(size):
                change[k] = 0.0
                for j in range(size):
                    change[k] += rate * gain[row, k, j] * (target[row, j] - moments[row, j])
                if step >= skipped:
                    part = (step - skipped) * trace.shape[1] // kept
                    trace[row, part, k] += (moments[row, k] - target[row, k]) / kept
                    theta[row, k] += now[k] / kept
            longest = _LONGEST_STEP
            for leaf in range(rule.features.shape[0]):
                for state in range(1, rule.features.shape[1]):
                    longest = max(longest, abs(_energy(rule, leaf, state, change)))
            for k in range(size):
                now[k] += change[k] * _LONGEST_STEP / longest
