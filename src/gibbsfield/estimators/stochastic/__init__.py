"""Janžura's §9: solve U(θ) = Φ̂ by simulation on a window M, then average f over the last field."""

from dataclasses import replace
from numbers import Real

import numpy as np

from gibbsfield.checks import whole_number
from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.stochastic.approximation import StochasticApproximation
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem


def _check(problem: EstimationProblem, *, enlargement: float, steps: int | None) -> None:
    if problem.model.continuous:
        raise InputError(
            "the stochastic estimator needs finite states; on an interval use efficient"
        )
    is_number = isinstance(enlargement, Real) and not isinstance(enlargement, bool)
    if not (is_number and 0 < enlargement < np.inf):
        raise InputError(f"enlargement must be a positive number, not {enlargement!r}")
    if steps is not None:
        whole_number("steps", steps, 1)


def _limit(asymptotics: Asymptotics, *, enlargement: float, steps: int | None) -> Limit:
    return asymptotics.consistent(lambda run: run.bound + run.variance / enlargement)


@estimator(
    limit=_limit,
    check=_check,
    lost_spans=(0, 0.5),
    seconds_per_site=lambda enlargement, steps: 6e-7 * enlargement,
    colour=9,
    marker="P",
)
def stochastic(batch: Batch, *, enlargement: float = 16, steps: int | None = None) -> Estimate:
    """`enlargement` is |M|/|V|. `steps` counts Robbins–Monro steps, of one sweep each.

    By default a replicate takes as many steps as keep the noise in θ̂ to about 1% of the
    estimator's variance, given how fast its chain mixes.
    """
    simulated = batch.problem.shared(StochasticApproximation, enlargement, steps)(batch)
    if not batch.intervals:
        return replace(simulated, stderr=None)
    # The last field's noise adds to the error that the exact solution would have.
    noise = simulated.stderr
    assert noise is not None
    exact = batch.fit.uncertainty
    stderr = np.hypot(exact.stderr, noise)
    failed = np.isnan(simulated.value[:, :1])
    return replace(
        simulated,
        stderr=stderr,
        # Satterthwaite's degrees of freedom, for a known variance plus an estimated one.
        dof=simulated.dof * (stderr / noise) ** 4,
        stderr_asymptotic=np.hypot(exact.stderr_asymptotic, noise),
        curvature=batch.curvature * exact.stderr / stderr,
        theta_stderr=np.where(failed, np.nan, exact.theta_stderr),
    )
