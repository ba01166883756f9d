"""Whether a round of Robbins–Monro steps has solved U(θ) = Φ̂.

Residuals are measured in standard deviations of the average of Φ over one sweep, given the field
before it.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from gibbsfield.estimators.stochastic.chains import Chains, response
from gibbsfield.fitting.status import Status
from gibbsfield.model.model import Model
from gibbsfield.sampling.replicate_chains import MAX_MIXING_SWEEPS

_SETTLED = 0.25  # the squared mean residual a parameter: within half a standard deviation
# A fresh field's squared residual is about one a parameter, and more if the chain mixes slowly.
_DIVERGED = 10  # times the parameters and the mixing sweeps together
_MAX_SLOWDOWN = 3  # a chain that ends this much slower than was budgeted has had too few steps
_EXTREME_LOG_ODDS = 6.0  # a θ on its way to infinity has passed these

# The test of the convex hull. Each is far above rounding, and far below a residual's noise.
_FLAT = 1e-7  # a hull that is thinner has no inside
_NUDGE = 1e-6  # keeps rounding from carrying points on a face of the hull across it
_NO_MISFIT = 1e-9


class Verdict(NamedTuple):
    """For each replicate, its `Status`, and whether its last field is nothing like the data."""

    status: np.ndarray
    diverged: np.ndarray


def judge(
    model: Model,
    chains: Chains,
    target: np.ndarray,
    residuals: np.ndarray,
    budgeted_mixing: np.ndarray,
    *,
    simulated_sites: int,
    enlargement: float,
) -> Verdict:
    """`residuals` come from `Chains.step`, and the chains have since mixed at their new θ."""
    parameters = target.shape[1]
    standardise = np.linalg.cholesky(simulated_sites * chains.gain)
    stretches = residuals @ standardise
    last_field = (chains.moments - target)[:, None] @ standardise

    diverged = (last_field**2).sum(axis=(1, 2)) > _DIVERGED * (parameters + chains.mixing_sweeps)
    in_range = _surround_zero(stretches)
    centred = (stretches.sum(axis=1) ** 2).mean(axis=1) < _SETTLED
    mixed = chains.mixing_sweeps < np.minimum(MAX_MIXING_SWEEPS, _MAX_SLOWDOWN * budgeted_mixing)
    settled = in_range & centred & mixed & ~diverged

    # A θ that runs off while its fields come close to Φ̂ has met the end of U's range.
    close = _squared_distance(model, residuals.sum(axis=1)) * simulated_sites < enlargement
    on_boundary = close & ~in_range & (model.max_log_odds(chains.theta) > _EXTREME_LOG_ODDS)
    outcomes = [Status.OK, Status.NO_SOLUTION]
    return Verdict(np.select([settled, on_boundary], outcomes, Status.NOT_CONVERGED), diverged)


def _squared_distance(model: Model, gap: np.ndarray) -> np.ndarray:
    """The squared size of gap[row] a parameter, in the variance of Φ at θ = 0.

    Unlike the gain, that yardstick does not shrink as the field freezes.
    """
    law = model.conditional
    variance = response(law, np.zeros_like(gap[:1]), np.ones((1, len(law.features))))[0]
    return (gap @ np.linalg.inv(variance) * gap).mean(axis=1)


def _surround_zero(residuals: np.ndarray) -> np.ndarray:
    """Whether 0 is inside the hull of each residuals[row], which proves Φ̂ inside U's range.

    It is so when the points span the space, and minus their sum is a combination of them with no
    negative weight.
    """
    inside = np.linalg.svd(residuals, compute_uv=False)[:, -1] > _FLAT
    for row in np.flatnonzero(inside):
        total = residuals[row].sum(axis=0)
        _, misfit = nnls((residuals[row] + _NUDGE * total).T, -total)
        inside[row] = misfit < _NO_MISFIT
    return inside
