"""Chains drawn and counted without the package."""

import numpy as np


def draw(step, length, random, replicates=1):
    """Stationary paths [replicate, site] of the chain with step[history, state]."""
    histories, q = step.shape
    burn_in = 200
    history = random.integers(histories, size=replicates)
    cumulative = step.cumsum(axis=1)[:, :-1]
    paths = np.empty((burn_in + length, replicates))
    for site, uniform in enumerate(random.random(paths.shape)):
        state = (uniform[:, None] > cumulative[history]).sum(axis=1)
        history = (history * q + state) % histories
        paths[site] = state
    return paths[burn_in:].T.copy()


def random_step(q, order, random, evenness=4):
    return random.dirichlet(np.full(q, evenness), q**order)


def word_counts(paths, q, order):
    """[history, state], over the placements that are wholly observed."""
    words = np.lib.stride_tricks.sliding_window_view(paths, order + 1, axis=-1)
    numbers = (words @ q ** np.arange(order, -1, -1.0)).ravel()
    return np.bincount(numbers[~np.isnan(numbers)].astype(int), None, q ** (order + 1)).reshape(
        -1, q
    )


def count_ratios(paths, q, order):
    counts = word_counts(paths, q, order)
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=1, keepdims=True)


def with_holes(paths, share, random):
    """The same holes in every path."""
    return np.where(random.random(paths.shape[-1]) < share, np.nan, paths)
