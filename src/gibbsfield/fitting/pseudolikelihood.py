"""Besag's maximum pseudo-likelihood estimate of θ, and its sandwich covariance."""

import numpy as np

from gibbsfield.fitting.scores import scores_of
from gibbsfield.linalg import inverse
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields

_MAX_STEPS = 80  # a maximum takes about ten
# A narrow law on an interval lies thousands of log-odds away, too far for steps that are sure to be
# safe. After so many of those, each may be twice the last, for as long as they fall short.
_CAUTIOUS_STEPS = 15
_LAST_STEP = 1e-4  # in log-odds; what is left after it is its square
# Signs of a ray to infinity, along which the pseudo-likelihood only approaches its supremum.
_LONG_STEP = 0.3  # log-odds that the next step still wants, though …
_NO_GAIN = 1e-6  # … it would gain less than this in χ²
# Past these log-odds, steps are judged beside θ's own length. No ray is followed that many steps.
_LONG_THETA = 100


class PseudoLikelihood:
    """The product of each site's conditional probability, where its neighbours were observed
    (Besag, The Statistician 24, 1975).
    """

    def __init__(self, model: Model, fields: Fields) -> None:
        self._model = model
        self._replicates = len(fields)
        self._scores = scores_of(model, fields)
        self.sites = self._scores.sites

    def maximise(self, ridge: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Return θ[replicate, parameter], and whether each maximum exists, by Newton's method.

        `ridge` pulls θ towards 0 with the weight of about that many sites.
        """
        theta = np.zeros((self._replicates, len(self._model.basis)))
        solved = np.zeros(self._replicates, bool)
        rows = np.arange(self._replicates)
        penalty = ridge * self._scores.scale
        last_step = np.zeros_like(theta)
        for taken in range(_MAX_STEPS):
            score, curvature = self._scores.totals(theta[rows], rows)
            score = score - penalty * theta[rows]
            step = (inverse(curvature + np.diag(penalty)) @ score[:, :, None])[:, :, 0]
            size = self._model.max_log_odds(step)
            gain = (step * score).sum(axis=1)
            unit = np.maximum(self._model.max_log_odds(theta[rows]) / _LONG_THETA, 1)
            hopeful = np.isfinite(size) & ((size < _LONG_STEP * unit) | (gain > _NO_GAIN))
            arrived = size < _LAST_STEP * unit
            # The curvature changes by at most exp(size), so a logarithmic step can't overshoot far.
            length = np.maximum(size, 1)
            allowed = 1 + np.log(length)
            if taken >= _CAUTIOUS_STEPS:
                fell_short = (score * last_step[rows]).sum(axis=1) > 0
                doubled = np.clip(2 * self._model.max_log_odds(last_step[rows]), allowed, length)
                allowed = np.where(fell_short, doubled, allowed)
            moving = rows[hopeful]
            last_step[moving] = step[hopeful] * (allowed[hopeful] / length[hopeful])[:, None]
            theta[moving] += last_step[moving]
            solved[rows[arrived]] = True
            rows = rows[hopeful & ~arrived]
            if not len(rows):
                break
        return theta, solved

    def curvature(self, theta: np.ndarray) -> np.ndarray:
        """H, minus the second derivative of the logarithm: [replicate, parameter, parameter]."""
        _, curvature = self._scores.totals(theta, np.arange(len(theta)))
        return curvature

    def site_scores(self, theta: np.ndarray) -> np.ndarray:
        """[replicate, parameter, *shape], at the first corner of each site and its neighbours."""
        return self._scores.by_site(theta)

    def sandwich(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the curvature H, and the variance J of the summed score.

        The estimate's covariance is H⁻¹JH⁻¹ (Godambe 1960). A site's score has mean zero given
        all other sites, so it is correlated with its neighbours' alone.
        """
        scores = self.site_scores(theta)
        neighbours = self._scores.neighbours
        window_axes = tuple(range(2, scores.ndim))
        # Half of each site's products: with itself, and with one of each two opposite neighbours.
        # In a window the far border holds zeros, so rolling pairs nothing across it.
        partners = scores / 2
        for lag in neighbours[: len(neighbours) // 2]:
            partners += np.roll(scores, lag, window_axes)
        half = scores.reshape(*theta.shape, -1) @ partners.reshape(*theta.shape, -1).swapaxes(1, 2)
        return self.curvature(theta), (half + half.swapaxes(1, 2)).astype(float)
