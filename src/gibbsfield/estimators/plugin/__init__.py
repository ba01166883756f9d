"""The consistent plug-in estimator, which assumes nearest-neighbour interactions and no more.

docs/plugin.md has the formulas. The chain's starts in `spheres`, and the other in `checkerboard`.
"""

from dataclasses import replace

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.empirical import empirical
from gibbsfield.estimators.plugin.checkerboard import Checkerboard
from gibbsfield.estimators.plugin.requirements import check_problem, terms_of
from gibbsfield.estimators.plugin.spheres import SphereFactorisation
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.ranges import ranges

# A count that lies z standard errors above zero amounts to z² independent clumps. With fewer than
# the usual five, the normal approximation of the plug-in fails.
_FEWEST_CLUMPS = 5


def _form(problem: EstimationProblem, degree: int | None) -> SphereFactorisation | Checkerboard:
    check_problem("plugin", problem, degree)
    if problem.model.dim == 1:
        return SphereFactorisation(problem, degree, from_first_site=True)
    return Checkerboard(problem, degree)


def _limit(asymptotics: Asymptotics, *, degree: int | None) -> Limit:
    model = asymptotics.problem.model
    limit = asymptotics.consistent(lambda run: run.variance * np.nan)
    if model.continuous and model.dim > 1:
        return limit  # the sieve's variance is known only by simulation
    own = asymptotics.problem.shared(_form, degree).limit(asymptotics.truth)
    return replace(limit, variance=own.variance, variance_error=own.variance_error)


@estimator(
    limit=_limit,
    check=lambda problem, degree: problem.shared(_form, degree),
    lost_spans=(1, 1),
    fits_model=False,
    seconds_per_site=2e-8,
    colour=2,
    marker="D",
)
def plugin(batch: Batch, *, degree: int | None = None) -> Estimate:
    """The Markov chain's formula for d = 1, and the checkerboard form beyond.

    For continuous states, `degree` is that of the density estimates (d = 1) or of the clique
    functions (d ≥ 2). By default it grows with the window.
    """
    own = batch.problem.shared(_form, degree)(batch.observed, batch.intervals)
    if not batch.intervals or batch.model.continuous:
        return own
    return _with_empirical_intervals_if_rare(batch, own)


def _with_empirical_intervals_if_rare(batch: Batch, own: Estimate) -> Estimate:
    """A pattern that is hardly seen gets a product of small frequencies, whose estimated error
    shrinks with it. The count of the pattern itself still bounds its mean.
    """
    terms = terms_of(batch.problem.functions)
    if not all(batch.observed.window.placements(term.offsets).any() for term in terms):
        return own  # A chain's plug-in reaches across gaps, where nothing can be counted.
    counted = batch.estimate(empirical)
    assert own.stderr is not None
    assert counted.stderr is not None
    low, high = ranges(batch.problem.functions, batch.model.states)
    from_end = np.minimum(counted.value - low, high - counted.value)
    is_common = from_end > _FEWEST_CLUMPS**0.5 * counted.stderr
    return replace(
        own,
        stderr=np.where(is_common, own.stderr, counted.stderr),
        dof=np.where(is_common, own.dof, counted.dof),
        centre=np.where(is_common, own.value, counted.value),
    )
