"""E f at Besag's maximum pseudo-likelihood estimate of θ (The Statistician 24, 1975)."""

from dataclasses import replace
from math import ceil, prod

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.errors import SamplingError
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.jackknife import leave_one_out, standard_error
from gibbsfield.linalg import diagonal, inverse, transformed
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_GROUPS = 64  # of the jackknife, which then knows its own error to a tenth
# By dimension, in ranges of the model: some thousands of sites, and no dependence around a torus.
_SIDES = {1: 2**14, 2: 48, 3: 16, 4: 8}
_SIMULATED_SITES = 2**23  # give H and J to about 0.2%
_MAX_WORK = 2.0  # in `Sampler.cost`; a slow sampler gives fewer sites, and a larger error


def _limit(asymptotics: Asymptotics) -> Limit:
    """B(f,Φ)·H⁻¹JH⁻¹·B(Φ,f). H and J involve overlapping neighbourhoods, and are simulated."""
    truth = asymptotics.truth
    try:
        sums = _simulate(asymptotics.problem, truth.theta)
    except SamplingError:
        return asymptotics.consistent(lambda run: np.nan * run.variance)
    # All groups, and then each left out in turn.
    curvature, variance = leave_one_out(sums).swapaxes(0, 1)
    share_of_sites = np.array([1] + [1 - 1 / _GROUPS] * _GROUPS)
    covariance = transformed(inverse(curvature), variance) * share_of_sites[:, None, None]
    limit = asymptotics.consistent(lambda run: diagonal(transformed(run.cross, covariance[0])))
    noise = standard_error(diagonal(transformed(truth.runs[0].cross, covariance)))
    return replace(limit, variance_error=np.hypot(limit.variance_error, noise))


def _simulate(problem: EstimationProblem, theta: np.ndarray) -> np.ndarray:
    """Each group's share of H and J for one site: [group, 2, parameter, parameter]."""
    model = problem.model
    shape = (_SIDES[model.dim] * np.maximum(model.reach, 1)).tolist()
    sampler = Sampler(model, theta, shape, periodic=model.dim > 1)
    wanted_fields = min(_SIMULATED_SITES / prod(shape), _MAX_WORK / sampler.cost)
    group_size = ceil(wanted_fields / _GROUPS)
    count = group_size * _GROUPS
    window = Window(sampler.shape, sampler.periodic)
    parts = []
    for block in sampler.blocks(problem.seed, 0, count, Stream.PSEUDO_LIMIT):
        likelihood = PseudoLikelihood(model, Fields(block, model.states, window))
        matrices = likelihood.sandwich(np.tile(theta, (len(block), 1)))
        parts.append(np.stack(matrices, axis=1) / (likelihood.sites * count))
    by_field = np.concatenate(parts)
    return by_field.reshape(_GROUPS, group_size, *by_field.shape[1:]).sum(axis=1)


@estimator(limit=_limit, lost_spans=(0, 2), seconds_per_site=3e-8, colour=4, marker="^")
def pseudo(batch: Batch) -> Estimate:
    """Its standard error is the sandwich's, carried to E f by the delta method."""
    likelihood = PseudoLikelihood(batch.model, batch.observed)
    theta, solved = likelihood.maximise()
    theta[~solved] = np.nan
    found = batch.evaluate_at(theta)
    estimate = Estimate(found.value, error=found.error, status=found.status, theta=theta)
    if not batch.intervals:
        return estimate
    curvature, variance = likelihood.sandwich(np.nan_to_num(theta))
    covariance = transformed(inverse(curvature), variance)
    covariance[~solved] = np.nan
    # On a small window the estimate of J may fail to be positive.
    with np.errstate(invalid="ignore"):
        theta_stderr = np.sqrt(diagonal(covariance))
        stderr = np.sqrt(diagonal(transformed(found.slope, covariance)) + found.error**2)
    return replace(
        estimate,
        stderr=stderr,
        theta_stderr=theta_stderr,
        curvature=batch.curvature_at(theta, covariance, found),
    )
