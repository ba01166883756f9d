"""Dobrushin's (1968) influence of one neighbour that acts through a table, `link[its state, s]`.

The bounds rest on one fact. Let each state a of the neighbour multiply a law by exp(link[a]), which
adds the weight gain_a at some states, takes loss_a from others, and leaves total_a. If total_a ≥
total_b, the two laws are within (gain_a + loss_b)/total_a in total variation.
"""

import numpy as np

from gibbsfield.model.conditional import softmax

_ROUNDING = 1e-13  # in an influence, and in a link beside its largest entry
_LARGEST_ENERGY = 200.0  # up to it, products of weights neither overflow nor lose what matters


def greatest_influence(link: np.ndarray, others: np.ndarray) -> float:
    """The greatest total variation between the laws that two states of the neighbour give, over
    the energies `others[combination, s]` that the rest can add.

    Combinations are taken by an upper bound, the highest first, until none can beat the best.
    """
    if _orders_the_laws(link):
        change = softmax(others + link[0], 1) - softmax(others + link[-1], 1)
        return float(abs(change).sum(axis=1).max() / 2)
    from scipy.spatial.distance import pdist  # slow to import, and seldom needed

    ceilings = np.full(len(others), _any_surroundings(link))
    usual, deviations = _centred(link)
    if abs(deviations).max() < _LARGEST_ENERGY:
        law = softmax(others + usual, 1)
        gain, loss = _gain_and_loss(law, deviations)
        total = law @ np.exp(deviations).T
        bounds = (gain + loss.max(axis=1, keepdims=True)) / total
        ceilings = np.minimum(ceilings, bounds.max(axis=1))
    best = 0.0
    for row in np.argsort(-ceilings):
        if ceilings[row] <= best + _ROUNDING:
            break
        best = max(best, pdist(softmax(others[row] + link, 1), "cityblock").max() / 2)
    return float(best)


def influence_bound(link: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> float:
    """An upper bound, if the rest add an energy between `lowest[s]` and `highest[s]`."""
    bound = _any_surroundings(link)
    usual, deviations = _centred(link)
    if abs(deviations).max() < _LARGEST_ENERGY:
        # A state is likeliest when it alone is at its highest.
        likeliest = softmax(usual + lowest + np.diag(highest - lowest), 1).diagonal()
        gain, loss = (part.max() for part in _gain_and_loss(likeliest, deviations))
        if loss <= 1 / 2:  # only then does the ratio below grow with the gain
            bound = min(bound, (gain + loss) / (1 + gain - loss))
    return float(bound)


def _any_surroundings(link: np.ndarray) -> float:
    """Two laws whose log ratio spans D are within tanh(D/4) in total variation."""
    return float(np.tanh(np.ptp(link[:, None] - link, axis=2).max() / 4))


def _orders_the_laws(link: np.ndarray) -> bool:
    """Whether likelihood ratios are monotone (Karlin and Rubin 1956), as for a convex function of
    a difference. The first and the last state then give the laws that are farthest apart.
    """
    mixed = np.diff(np.diff(link, axis=0), axis=1)
    slack = _ROUNDING * abs(link).max()
    return bool(mixed.min() >= -slack or mixed.max() <= slack)


def _centred(link: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and what is left once each row's is out too: nearly all zeros for
    the Potts model. A row's constant changes no law, and this choice makes the bounds tight.
    """
    link = link - np.median(link - np.median(link, axis=0), axis=1, keepdims=True)
    usual = np.median(link, axis=0)
    return usual, link - usual


def _gain_and_loss(law: np.ndarray, link: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    change = np.expm1(link).T
    return law @ np.maximum(change, 0), law @ np.maximum(-change, 0)
