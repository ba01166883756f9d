"""Besag's maximum pseudo-likelihood estimate of θ, and its sandwich covariance."""

import numpy as np

from gibbsfield.fitting.scores import scores_of
from gibbsfield.linalg import inverse
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields

_MOST_STEPS = 80


def maximise(model: Model, fields: Fields, ridge: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return θ[replicate, parameter], and whether each maximum exists.

    `ridge` pulls θ towards 0 with the weight of about that many sites.
    """
    scores = scores_of(model, fields)
    theta, solved = np.zeros((len(fields), len(model.basis))), np.zeros(len(fields), bool)
    rows, penalty = np.arange(len(fields)), ridge * scores.scale
    for _ in range(_MOST_STEPS):
        score, curvature = scores.totals(theta[rows], rows)
        score = score - penalty * theta[rows]
        step = (inverse(curvature + np.diag(penalty)) @ score[:, :, None])[:, :, 0]
        size = model.max_log_odds(step)
        # A long step that gains nothing runs along a ray to infinity.
        going = np.isfinite(size) & ((size < 0.3) | ((step * score).sum(axis=1) > 1e-6))
        rows, step, size = rows[going], step[going], size[going]
        # The curvature changes by at most exp(size), so a logarithmic step cannot overshoot far.
        long = np.maximum(size, 1)
        theta[rows] += step * ((1 + np.log(long)) / long)[:, None]
        solved[rows[size < 1e-4]] = True
        if not len(rows := rows[size >= 1e-4]):
            break
    return theta, solved


def sandwich(model: Model, fields: Fields, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the curvature H, the variance J of the summed score, and the sites that they sum.

    The estimate's covariance is H⁻¹JH⁻¹. A site's score has mean zero given all other sites, so
    it is correlated with its neighbours' alone.
    """
    scores = scores_of(model, fields)
    each, axes = scores.by_site(theta), tuple(range(2, model.dim + 2))
    # In a window the far border holds zeros, so rolling pairs nothing across it.
    near = each / 2
    for lag in model.neighbours[: len(model.neighbours) // 2]:
        near += np.roll(each, lag, axes)
    half = each.reshape(*theta.shape, -1) @ near.reshape(*theta.shape, -1).transpose(0, 2, 1)
    curvature = scores.totals(theta, np.arange(len(theta)))[1]
    return curvature, (half + half.transpose(0, 2, 1)).astype(float), scores.sites
