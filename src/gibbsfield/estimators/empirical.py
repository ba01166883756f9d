"""The average of each term over its placements. Its standard error assumes no model."""

from functools import partial

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.model.local import LocalFunction, total_span
from gibbsfield.model.smoothness import bounds
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.series_stderr import spread

# The standard error of a count of 0. Its 95% interval then reaches Poisson's limit of 3.7.
_UNSEEN_COUNT_STDERR = 1.9


def _limit(asymptotics: Asymptotics) -> Limit:
    return asymptotics.consistent(lambda run: run.variance)


@estimator(
    limit=_limit,
    limit_if_misspecified=_limit,
    lost_spans=(1, 0),
    fits_model=False,
    seconds_per_site=0.0,
    colour=1,
    marker="s",
)
def empirical(batch: Batch) -> Estimate:
    """If the model is fitted anyway, it gives the asymptotic standard error. It also speaks for a
    statistic that never varied in the data, which has no spread of its own.
    """
    functions = batch.problem.functions
    value = batch.observed.means(functions)
    if not batch.intervals:
        return Estimate(value)
    fields = batch.observed
    placed = [[fields.window.placements(term.offsets) for term in f.terms] for f in functions]
    stderr, dof = np.stack(list(map(partial(_stderr, fields), functions, placed)), axis=2)
    if not batch.reports_fit:
        return Estimate(value, stderr, dof)
    modelled = batch.fit.uncertainty
    never_varied = np.isnan(stderr)
    unseen = np.zeros(len(functions))
    if never_varied.any():
        unseen = np.array(list(map(partial(_unseen_stderr, fields), functions, placed)))
    return Estimate(
        value,
        stderr=np.where(never_varied, np.maximum(modelled.empirical_stderr, unseen), stderr),
        dof=np.where(never_varied, np.inf, dof),
        stderr_asymptotic=modelled.empirical_stderr_asymptotic,
    )


def _stderr(
    fields: Fields, function: LocalFunction, placed: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """`placed` marks each term's placements."""
    support = np.logical_or.reduce(placed)
    return spread(fields, fields.deviations(function.terms), support, total_span([function]))


def _unseen_stderr(fields: Fields, function: LocalFunction, placed: list[np.ndarray]) -> float:
    """The least that is right whatever the model says: that of isolated occurrences (Poisson)."""
    steps = [
        np.ptp(bounds(term, fields.states)) / placements.sum()
        for term, placements in zip(function.terms, placed, strict=True)
    ]
    return _UNSEEN_COUNT_STDERR * max(steps)
