"""The consistent plug-in estimator, which assumes nearest-neighbour interactions and no more."""

from dataclasses import replace

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate, Estimator
from gibbsfield.estimators.plugin.checkerboard import Checkerboard
from gibbsfield.estimators.plugin.directed import SphereFactorisation
from gibbsfield.estimators.plugin.frequencies import check_degree, smoothness
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields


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


class Plugin(Estimator):
    """The Markov chain's formula for d = 1, and the checkerboard form beyond.

    For continuous states, `degree` is that of the density estimates (d = 1) or of the clique
    functions (d ≥ 2). By default it grows with the window.
    """

    def __init__(self, problem: EstimationProblem, *, degree: int | None = None) -> None:
        super().__init__(problem)
        check_problem("plugin", problem, degree)
        chain = problem.model.dim == 1
        self._form = (
            SphereFactorisation(problem, degree, anchored=True)
            if chain
            else Checkerboard(problem, degree)
        )

    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Estimate:
        return self._form(fields, random, intervals)

    def limit(self, truth: TheoryAtTheta) -> Limit:
        limit, model = truth.limit(lambda run: run.variance * np.nan), self.problem.model
        if model.continuous and model.dim > 1:
            return limit  # the sieve's variance is known only by simulation
        own = self._form.limit(truth)
        return replace(limit, variance=own.variance, variance_error=own.variance_error)
