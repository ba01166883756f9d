"""The consistent plug-in estimator, which assumes nearest-neighbour interactions and no more."""

from dataclasses import replace

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.plugin.checkerboard import Checkerboard
from gibbsfield.estimators.plugin.directed import SphereFactorisation
from gibbsfield.estimators.plugin.frequencies import check_degree, smoothness
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.states import Interval


def check_problem(name: str, problem: EstimationProblem, degree: int | None) -> None:
    """Refuse what no plug-in estimator can do."""
    states = problem.model.states
    if not problem.model.nearest_neighbour:
        raise InputError(
            f"the {name} estimator needs a nearest-neighbour model: each term of the potential "
            "must be on one site or on two adjacent ones"
        )
    if isinstance(states, Interval):
        check_degree(degree)
        for term in (term for function in problem.functions for term in function.terms):
            smoothness(term, states)
    elif degree is not None:
        raise InputError(f"the {name} estimator takes a degree only for continuous states")


def _form(problem: EstimationProblem, degree: int | None) -> SphereFactorisation | Checkerboard:
    check_problem("plugin", problem, degree)
    if problem.model.dim == 1:
        return SphereFactorisation(problem, degree, anchored=True)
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
    return batch.problem.shared(_form, degree)(batch.observed, batch.intervals)
