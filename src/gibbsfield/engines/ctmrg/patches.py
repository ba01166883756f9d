"""The expectation of a term in an environment: contract the box that holds it."""

from functools import lru_cache

import numpy as np

from gibbsfield.engines.ctmrg.environment import Environment, side
from gibbsfield.engines.ctmrg.numba_linalg import kernel, put, swap, times
from gibbsfield.engines.tensor_train import over_box, side_by_side
from gibbsfield.model.expression import Offset, moved
from gibbsfield.model.local import Term
from gibbsfield.model.states import Values


def _turned(site: Offset) -> Offset:
    return -site[1], site[0]


@lru_cache(maxsize=4096)
def patch(
    term: Term | None, values: Values, sites: tuple[Offset, ...] = ()
) -> tuple[int, int, np.ndarray, np.ndarray]:
    """A term's train as `contract` takes it: turn, width, cores and ranks.

    The box is turned if that makes it narrower. The first output is 1, for the normaliser.
    """
    height, width = np.ptp([*(term.sites if term else ()), *sites], axis=0)
    turn = 1 if width > height and not sites else 0
    if term and turn:
        term = Term(moved(term.node, _turned), term.factor)
    box, cores = over_box(term, values, sites)
    cores = side_by_side([[np.ones((1, len(values), 1))], cores])
    ranks = np.array([1, *(core.shape[2] for core in cores)])
    return turn, box[1], np.concatenate([core.ravel() for core in cores]), ranks


@kernel
def contract(
    state: Environment,
    weights: np.ndarray,
    cases: np.ndarray,
    legs: np.ndarray,
    exits: np.ndarray,
    turn: int,
    width: int,
    cores: np.ndarray,
    ranks: np.ndarray,
) -> np.ndarray:
    """Contract a train over a box, row by row, and return its outputs.

    The box is `width` wide, with side `turn` as its top. `cases[4]` is the vertex's own state.
    `exits` numbers the cases by that state and their legs to the right and below.
    """
    corners = state[0]
    chi = corners.shape[1]
    one = np.int64(1)
    up, right, down, left = cases[turn], cases[turn + 1], cases[turn + 2], cases[(turn + 3) % 4]
    tall, wide = legs[turn], legs[turn + 1]
    own = cases[4]
    example = np.zeros(len(weights), np.int64)  # one case with each exit
    count = states = 0
    for c in range(len(weights)):
        example[exits[c]] = c
        count = max(count, exits[c] + 1)
        states = max(states, own[c] + 1)
    front, bottom = corners[turn].ravel(), corners[turn + 2].ravel()
    for _ in range(width):
        front = times(front, side(state, legs, turn), chi)
        bottom = times(bottom, side(state, legs, turn + 2), chi)
        bottom = swap(bottom, len(bottom) // (tall * chi), tall, chi)
    bottom = times(bottom, corners[(turn + 3) % 4].ravel(), chi)
    # Between rows the front is [rank, legs across the box, right side, left side].
    front = swap(times(front, corners[turn + 1].ravel(), chi), chi, len(front) // chi, one)
    wall = swap(side(state, legs, turn + 3), chi * wide, chi, one)
    rest = len(front) // tall
    at = 0  # where the next site's core starts
    for place in range(len(ranks) - 1):
        before, after = ranks[place], ranks[place + 1]
        if place % width == 0:
            front = times(front, wall, chi)
            front = swap(front, len(front) // wide, wide, one)
        passed = np.zeros(count * before * rest)
        for c in range(len(weights)):
            for r in range(before):
                source = np.uint64(((left[c] * before + r) * tall + up[c]) * rest)
                target = np.uint64((exits[c] * before + r) * rest)
                weight = weights[c]
                for i in range(np.uint64(rest)):
                    passed[target + i] += weight * front[source + i]
        front = np.zeros(wide * after * rest * tall)
        for row in range(count * before):
            c = example[row // before]
            for r in range(after):
                weight = cores[at + (row % before * states + own[c]) * after + r]
                if weight == 0:
                    continue
                start = (right[c] * after + r) * rest * tall + down[c]
                for j in range(rest):
                    front[np.uint64(start + j * tall)] += weight * passed[np.uint64(row * rest + j)]
        at += before * states * after
        if place % width == width - 1:
            line = rest * tall // chi
            front = swap(swap(front, wide, after * chi, line), chi * wide, line, one)
            front = swap(times(front, side(state, legs, turn + 1), chi * wide), chi, line, one)
            put(front, front)
    return times(front, bottom, len(bottom))
