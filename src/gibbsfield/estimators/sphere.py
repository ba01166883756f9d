"""The plug-in estimator of Wefelmeyer, Greenwood and McKeague (Salerno, 2018), as published."""

from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.plugin.requirements import check_problem
from gibbsfield.estimators.plugin.spheres import SphereFactorisation
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem


def _form(problem: EstimationProblem, degree: int | None) -> SphereFactorisation:
    check_problem("sphere", problem, degree)
    return SphereFactorisation(problem, degree, from_first_site=False)


def _limit(asymptotics: Asymptotics, *, degree: int | None) -> Limit:
    return asymptotics.problem.shared(_form, degree).limit(asymptotics.truth)


@estimator(
    limit=_limit,
    check=lambda problem, degree: problem.shared(_form, degree),
    caveat="The sphere estimator is inconsistent for d ≥ 2 unless the sites are independent: its "
    "intervals are for its own limit, not for E f. Use plugin instead.",
    lost_spans=(1, 0),
    fits_model=False,
    seconds_per_site=2e-8,
    colour=3,
    marker="v",
)
def sphere(batch: Batch, *, degree: int | None = None) -> Estimate:
    """Takes the sites of each sphere around offset 0 to be independent given the sphere before.

    They are so only given the next sphere too, so the limit is E f only for chains and for
    independent sites. For continuous states, `degree` is that of the density estimates.
    """
    return batch.problem.shared(_form, degree)(batch.observed, batch.intervals)
