"""Besag's maximum pseudo-likelihood estimate of θ, and its sandwich covariance."""

import numpy as np

from gibbsfield.fitting.scores import scores_of
from gibbsfield.linalg import inverse
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields

_MAX_STEPS = 80
_LAST_STEP = 1e-4  # in log-odds; what is left after it is its square
# A step longer than this that gains less than that runs along a ray to infinity.
_LONG_STEP = 0.3
_NO_GAIN = 1e-6


class PseudoLikelihood:
    """The product of each site's conditional probability, where its neighbours were observed."""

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
        for _ in range(_MAX_STEPS):
            score, curvature = self._scores.totals(theta[rows], rows)
            score = score - penalty * theta[rows]
            step = (inverse(curvature + np.diag(penalty)) @ score[:, :, None])[:, :, 0]
            size = self._model.max_log_odds(step)
            gain = (step * score).sum(axis=1)
            going = np.isfinite(size) & ((size < _LONG_STEP) | (gain > _NO_GAIN))
            rows, step, size = rows[going], step[going], size[going]
            # The curvature changes by at most exp(size), so a logarithmic step can't overshoot far.
            long = np.maximum(size, 1)
            theta[rows] += step * ((1 + np.log(long)) / long)[:, None]
            solved[rows[size < _LAST_STEP]] = True
            rows = rows[size >= _LAST_STEP]
            if not len(rows):
                break
        return theta, solved

    def sandwich(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the curvature H, and the variance J of the summed score.

        The estimate's covariance is H⁻¹JH⁻¹. A site's score has mean zero given all other sites,
        so it is correlated with its neighbours' alone.
        """
        each = self._scores.by_site(theta)
        neighbours = self._scores.neighbours
        axes = tuple(range(2, each.ndim))
        # In a window the far border holds zeros, so rolling pairs nothing across it.
        near = each / 2
        for lag in neighbours[: len(neighbours) // 2]:
            near += np.roll(each, lag, axes)
        half = each.reshape(*theta.shape, -1) @ near.reshape(*theta.shape, -1).swapaxes(1, 2)
        curvature = self._scores.totals(theta, np.arange(len(theta)))[1]
        return curvature, (half + half.swapaxes(1, 2)).astype(float)
