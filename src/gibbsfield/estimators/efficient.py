"""Janžura's estimator T = E f at θ̂ = U⁻¹(Φ̂) (Kybernetika 50, 2014, §7)."""

from dataclasses import replace

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.fitting.asymptotics import Asymptotics


def _limit(asymptotics: Asymptotics) -> Limit:
    # In the span the bound is B(f,f), also where a strong field leaves B(Φ,Φ) singular.
    in_span = asymptotics.problem.in_span
    return asymptotics.consistent(lambda run: np.where(in_span, run.variance, run.bound))


def _limit_if_misspecified(asymptotics: Asymptotics) -> Limit:
    fit = asymptotics.pseudo_true
    return fit.limit if fit else asymptotics.unknown()


@estimator(
    limit=_limit,
    limit_if_misspecified=_limit_if_misspecified,
    is_model_fit=True,
    lost_spans=(0, 0.5),
    seconds_per_site=0.0,
    colour=0,
    marker="o",
)
def efficient(batch: Batch) -> Estimate:
    fit = batch.fit
    estimate = Estimate(fit.value, error=fit.value_error, status=fit.status, theta=fit.theta)
    if not batch.intervals:
        return estimate
    return replace(
        estimate,
        stderr=fit.uncertainty.stderr,
        stderr_asymptotic=fit.uncertainty.stderr_asymptotic,
        theta_stderr=fit.uncertainty.theta_stderr,
        curvature=batch.curvature,
    )
