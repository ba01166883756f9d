"""The limiting fit of a family that is not full, such as the reversible chains.

The likelihood's supremum lies on a face of the family's closure (Csiszár and Matúš 2008), where
some words have probability 0. On that face the fit has the most entropy that the moments allow.
"""

from functools import lru_cache

import numpy as np
from scipy import linalg

from gibbsfield.fitting.chains.law import classes, ratios
from gibbsfield.fitting.chains.tables import gradients, mirror_images, recurrent
from gibbsfield.model.words import WordBasis

_MAX_STEPS = 100  # the search takes about ten
_CONVERGED = 1e-9  # the last step's largest relative change
_LONGEST_FALL = 0.7  # the share of a word's probability that one step may take
_START_SHARE = 0.01  # of the start is spread evenly, so that every word of the face is in it
_RANK = 1e-10  # beside the largest singular value


@lru_cache(maxsize=1)
def _constraints(words: WordBasis) -> np.ndarray:
    """[word, function]: the potentials, and then those that are equivalent to a constant."""
    features = words.features.toarray()
    return np.column_stack(
        [
            features / abs(features).max(axis=0),
            gradients(words.histories, len(words.states)).toarray(),
            np.ones(words.size),
        ]
    )


def is_reversible(words: WordBasis) -> bool:
    """Whether the family is a submodel whose potentials are equivalent to their mirror images."""
    if words.is_full:
        return False
    potentials, trivial = np.split(_constraints(words), [words.parameters], axis=1)
    change = potentials[mirror_images(len(words.states), words.order)] - potentials
    return bool(abs(trivial @ np.linalg.lstsq(trivial, change)[0] - change).max() < _CONVERGED)


def possible_words(words: WordBasis, seen: np.ndarray) -> np.ndarray:
    """The seen words, and those that can be added with no change in the moments."""
    if words.is_full or seen.all():
        return seen
    constraints = _constraints(words)
    # Only a potential that is constant on the seen words could single out the others.
    if np.linalg.matrix_rank(constraints[seen.ravel()]) == words.parameters + words.histories:
        return np.ones_like(seen)
    from scipy.optimize import linprog  # Slow to import, and rarely needed.

    # The change in a seen word is free. An unseen one's is a part up to 1, which counts, and more.
    on_seen, on_unseen = (constraints[each.ravel()].T for each in (seen, ~seen))
    unseen = on_unseen.shape[1]
    found = linprog(
        np.repeat([-1, 0], [unseen, words.size]),
        A_eq=np.hstack([on_unseen, on_unseen, on_seen]),
        b_eq=np.zeros(len(on_seen)),
        bounds=[(0, 1)] * unseen + [(0, None)] * unseen + [(None, None)] * on_seen.shape[1],
    )
    possible = seen.copy()
    possible[~seen] = found.x[:unseen].round() == 1
    # A closed class that the data never visit gets no share, even if the moments would allow one.
    labels = classes(possible)
    return possible & np.isin(labels, labels[seen.any(axis=1)])[:, None]


def most_entropy(words: WordBasis, shares: np.ndarray, possible: np.ndarray) -> np.ndarray | None:
    """The stationary table with the moments of `shares` whose chain has the greatest entropy.

    Newton's steps are taken in the words' relative changes. None if they do not settle.
    """
    face = recurrent(possible)
    constraints = _constraints(words)[face.ravel()]
    same_history = np.equal.outer(*[np.nonzero(face)[0]] * 2)
    # The moments may leave the closed classes' shares open. They then stay as the data have them.
    labels = classes(face)
    of_class = np.bincount(labels, shares.sum(axis=1)) / np.bincount(labels, face.sum(axis=1)).clip(
        1
    )
    table = (1 - _START_SHARE) * shares + _START_SHARE * face * of_class[labels, None]
    for _ in range(_MAX_STEPS):
        root = np.sqrt(table[face])
        step = ratios(table)[face]
        scaled = constraints.T * root
        gap = (shares - table)[face] @ constraints
        change = np.linalg.lstsq(scaled, gap, _RANK)[0]
        free = linalg.null_space(scaled, _RANK)
        curvature = np.eye(len(root)) - same_history * np.sqrt(np.outer(step, step))
        slope = -root * np.log(step) - curvature @ change
        change += free @ linalg.pinvh(free.T @ curvature @ free, atol=_RANK) @ (free.T @ slope)
        relative = change / root
        table[face] *= 1 + relative * _LONGEST_FALL / max(-relative.min(), _LONGEST_FALL)
        if abs(relative).max() < _CONVERGED:
            return table
    return None


def to_theta_on(words: WordBasis, face: np.ndarray) -> np.ndarray:
    """`words.to_theta`, but on the face alone for each parameter that the face determines."""
    weights = words.to_theta.toarray()
    constraints = _constraints(words)
    wanted = weights @ constraints
    on_face = np.zeros(weights.shape)
    on_face[:, face.ravel()] = wanted @ np.linalg.pinv(constraints[face.ravel()], _RANK)
    misfit = abs(on_face @ constraints - wanted).max(axis=1)
    determined = misfit < _CONVERGED * abs(wanted).max(axis=1)
    on_face[abs(on_face) < _RANK * abs(on_face).max(axis=1, keepdims=True)] = 0
    return np.where(determined[:, None], on_face, weights)
