"""A fitted chain's transition probabilities, with Wilson's (1927) intervals.

Each probability is taken as a binomial share of the number of trials that gives its variance. For
a probability of 0 or 1, that is the number of times that its history occurs.
"""

import numpy as np
from scipy import special

from gibbsfield import limits
from gibbsfield.fitting.chains.law import scores
from gibbsfield.fitting.model_fit import ModelFit
from gibbsfield.model.markov import TransferMatrix
from gibbsfield.model.model import Model
from gibbsfield.model.words import WordBasis

_NO_TRIALS = 1e-30  # stands for none, whose interval runs from 0 to 1


def fitted_transitions(
    model: Model, words: WordBasis, fit: ModelFit, level: float | None
) -> dict[str, np.ndarray]:
    """Columns [replicate, history, state], with intervals if there is a `level`.

    A history of which nothing is known has NaN, from 0 to 1.
    """
    step, trials = np.full((2, len(fit.status), words.histories, len(words.states)), np.nan)
    searched = np.setdiff1d(np.flatnonzero(fit.is_regular), list(fit.word_fits))
    if len(searched):
        transfer = TransferMatrix(model, 0)
        size = len(searched) * (transfer.features.size + transfer.histories**2)
        for rows in np.array_split(searched, min(1 + size // limits.TABLE_ENTRIES, len(searched))):
            step[rows], trials[rows] = _at_theta(transfer, words.histories, fit, rows, level)
    for row, own in fit.word_fits.items():
        step[row] = own.transition
        if level:
            trials[row] = own.trials
    if not level:
        return {"transition": step}
    lower, upper = wilson_interval(step, trials, level)
    unknown = np.isnan(step) & np.isfinite(step).any(axis=(1, 2), keepdims=True)
    lower[unknown] = 0
    upper[unknown] = 1
    return {"transition": step, "transition_lower": lower, "transition_upper": upper}


def _at_theta(
    transfer: TransferMatrix, histories: int, fit: ModelFit, rows: np.ndarray, level: float | None
) -> tuple[np.ndarray, np.ndarray | float]:
    """The steps and their trials, by the delta method.

    A potential may be written with a longer range than it has. Its first `histories` then say all.
    """
    chain = transfer.chain(fit.theta[rows])
    step = chain.step[:, :histories]
    covariance = fit.uncertainty.theta_covariance if level else None
    if covariance is None:
        return step, np.nan
    long_run = np.repeat(chain.stationary[:, None], transfer.histories, axis=1)
    slopes = scores(chain.step, long_run, transfer.features.transpose(1, 2, 0))[:, :histories]
    slopes = slopes.reshape(len(rows), -1, slopes.shape[-1])
    of_logarithm = np.einsum("rwk,rwk->rw", slopes @ covariance[rows], slopes).reshape(step.shape)
    with np.errstate(divide="ignore"):
        return step, (1 - step) / (step * abs(of_logarithm))


def wilson_interval(share: np.ndarray, trials: np.ndarray, level: float) -> np.ndarray:
    """[2, …]: the probabilities that the score test does not reject."""
    pull = special.ndtri((1 + level) / 2) ** 2 / np.maximum(trials, _NO_TRIALS)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    ends = (share + pull / 2 + np.multiply.outer([-1, 1], half)) / (1 + pull)
    # Rounding must not leave a probability of 0 or 1 outside its own interval.
    return np.clip(ends, [0 * share, share], [share, 0 * share + 1])
