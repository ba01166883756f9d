"""A chain's transitions by the likelihood of each state given its history (Anderson and Goodman
1957). Unlike the stationary fit, it holds however the sequences start.
"""

import numpy as np

from gibbsfield.fitting.chains.law import ratios
from gibbsfield.inference.transitions import (
    binomial_trials,
    chains_at,
    step_scores,
    transition_intervals,
)
from gibbsfield.model.model import Model
from gibbsfield.model.words import WordBasis

_MAX_STEPS = 50  # of Fisher's scoring, which takes about five unless θ is on its way to infinity
_CONVERGED = 1e-8  # the last step's largest change in the logarithm of a transition
_LONGEST_STEP = 1.0  # in that logarithm


def conditional_transitions(
    model: Model, words: WordBasis, start: np.ndarray, counts: np.ndarray, level: float | None
) -> dict[str, np.ndarray]:
    """Columns [1, history, state] from counts[history, state]. A submodel's search begins at θ =
    `start`. Where it has no finite maximum, the count ratios stand, as they do for a full family.
    """
    found = None
    if not words.is_full and np.isfinite(start).all():
        found = _submodel_fit(model, words, start, counts)
    step, trials = found or _count_ratios(counts)
    return transition_intervals(step, trials, level)


def _count_ratios(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    occurrences = counts.sum(axis=1, keepdims=True) * np.ones(counts.shape)
    return np.where(occurrences > 0, ratios(counts), np.nan)[None], occurrences[None]


def _submodel_fit(
    model: Model, words: WordBasis, theta: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The steps and their binomial trials, or None if the counts do not determine a finite θ."""
    for _ in range(_MAX_STEPS):
        step, stationary = chains_at(model, words, theta[None])
        slopes = step_scores(words, step, stationary)[0]
        expected_counts = (counts.sum(axis=1, keepdims=True) * step).ravel()
        information = (slopes.T * expected_counts) @ slopes
        if np.linalg.matrix_rank(information, hermitian=True) < len(theta):
            return None
        covariance = np.linalg.inv(information)
        change = covariance @ (counts.ravel() @ slopes)
        largest = abs(slopes @ change).max()
        if largest < _CONVERGED:
            return step, binomial_trials(step, slopes[None], covariance[None])
        theta = theta + change * _LONGEST_STEP / max(largest, _LONGEST_STEP)
    return None
