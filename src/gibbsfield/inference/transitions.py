"""A fitted chain's transition probabilities, with Wilson's (1927) intervals.

Each probability is taken as a binomial share of the number of trials that gives its variance. For
a probability of 0 or 1, that is the number of times that its history occurs.
"""

import numpy as np
from scipy import special

from gibbsfield import limits
from gibbsfield.fitting.chains.law import ratios, scores
from gibbsfield.fitting.model_fit import ModelFit
from gibbsfield.model.markov import TransferMatrix
from gibbsfield.model.model import Model
from gibbsfield.model.words import WordBasis

_NO_TRIALS = 1e-30  # stands for none, whose interval runs from 0 to 1


def fitted_transitions(
    model: Model, words: WordBasis, fit: ModelFit, level: float | None
) -> dict[str, np.ndarray]:
    """The columns of the stationary fit."""
    step, trials = np.full((2, len(fit.status), words.histories, len(words.states)), np.nan)
    searched = np.setdiff1d(np.flatnonzero(fit.is_regular), list(fit.word_fits), assume_unique=True)
    at_once = max(1, limits.TABLE_ENTRIES // (words.size * words.parameters + words.histories**2))
    for start in range(0, len(searched), at_once):
        rows = searched[start : start + at_once]
        step[rows], stationary = _searched_chains(model, words, fit, rows)
        if level and (covariance := fit.uncertainty.theta_covariance) is not None:
            slopes = step_scores(words, step[rows], stationary)
            trials[rows] = binomial_trials(step[rows], slopes, covariance[rows])
    for row, own in fit.word_fits.items():
        step[row] = own.transition
        if level:
            trials[row] = own.trials
    return transition_intervals(step, trials, level)


def transition_intervals(
    step: np.ndarray, trials: np.ndarray, level: float | None
) -> dict[str, np.ndarray]:
    """Columns [replicate, history, state], with intervals if there is a `level`.

    A history of which nothing is known has NaN, from 0 to 1.
    """
    if not level:
        return {"transition": step}
    lower, upper = wilson_interval(step, trials, level)
    unknown = np.isnan(step) & np.isfinite(step).any(axis=(1, 2), keepdims=True)
    lower[unknown] = 0
    upper[unknown] = 1
    return {"transition": step, "transition_lower": lower, "transition_upper": upper}


def _searched_chains(
    model: Model, words: WordBasis, fit: ModelFit, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if words.is_full:
        tables = words.tables_with(fit.moments[rows])
        return ratios(tables), tables.sum(axis=2)
    return chains_at(model, words, fit.theta[rows])


def chains_at(model: Model, words: WordBasis, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps [row, history, state] and the histories' stationary law [row, history]."""
    # A potential may be written with a longer range than it has. The oldest states then do nothing.
    chain = TransferMatrix(model, 0).chain(theta)
    stationary = chain.stationary.reshape(len(theta), -1, words.histories).sum(axis=1)
    return chain.step[:, : words.histories], stationary


def step_scores(words: WordBasis, step: np.ndarray, stationary: np.ndarray) -> np.ndarray:
    """The derivative of each step's logarithm in θ: [row, word, parameter]."""
    long_run = np.repeat(stationary[:, None], words.histories, axis=1)
    features = words.features.toarray().reshape(*step.shape[1:], -1)
    return scores(step, long_run, features).reshape(len(step), words.size, -1)


def binomial_trials(step: np.ndarray, slopes: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """By the delta method, from the `step_scores` and the covariance of θ̂."""
    of_logarithm = np.einsum("rwk,rwk->rw", slopes @ covariance, slopes).reshape(step.shape)
    with np.errstate(divide="ignore"):
        return (1 - step) / (step * abs(of_logarithm))


def wilson_interval(share: np.ndarray, trials: np.ndarray, level: float) -> np.ndarray:
    """[2, …]: the probabilities that the score test does not reject."""
    pull = special.ndtri((1 + level) / 2) ** 2 / np.maximum(trials, _NO_TRIALS)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    ends = (share + pull / 2 + np.multiply.outer([-1, 1], half)) / (1 + pull)
    # Rounding must not leave a probability of 0 or 1 outside its own interval.
    return np.clip(ends, [0 * share, share], [share, 0 * share + 1])
