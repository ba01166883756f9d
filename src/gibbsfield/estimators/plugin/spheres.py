"""The estimator that puts estimated laws into the factorisation by spheres."""

from functools import partial

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.plugin.factorisation import Factorisation
from gibbsfield.estimators.plugin.frequencies import Counts, Series, default_degrees
from gibbsfield.estimators.plugin.groups import by_degree, joined, within_memory
from gibbsfield.estimators.plugin.limit import Linearisation, TrueLaws, linear_limit
from gibbsfield.estimators.plugin.requirements import terms_of
from gibbsfield.estimators.plugin.stderr import Contributions, standard_error
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields


class SphereFactorisation:
    """The estimator of Wefelmeyer, Greenwood and McKeague (Salerno, 2018): a `Factorisation` at the
    observed frequencies, or at series estimates of `degree`.
    """

    def __init__(
        self, problem: EstimationProblem, degree: int | None, from_first_site: bool
    ) -> None:
        self._problem = problem
        self._degree = degree
        self._from_first_site = from_first_site
        self._by_degree: dict[int, Factorisation] = {}
        if not problem.model.continuous:
            counts = Counts(problem.model.finite_states)
            self._counted = Factorisation(problem.functions, counts, from_first_site)

    def _of_series(self, degree: int) -> Factorisation:
        if degree not in self._by_degree:
            functions = self._problem.functions
            series = Series(self._problem.model.cliques.interval, degree, terms_of(functions))
            self._by_degree[degree] = Factorisation(functions, series, self._from_first_site)
        return self._by_degree[degree]

    def __call__(self, fields: Fields, intervals: bool) -> Estimate:
        def estimate(factorisation: Factorisation, group: Fields) -> Estimate:
            of_part = partial(_estimate, factorisation, intervals=intervals)
            return within_memory(group, factorisation.entries, of_part)

        if not isinstance(fields.states, Interval):
            return estimate(self._counted, fields)
        if self._degree is not None:
            return estimate(self._of_series(self._degree), fields)
        groups = by_degree(fields, default_degrees(fields, fields.states))
        estimates = (
            (rows, estimate(self._of_series(degree), group)) for degree, rows, group in groups
        )
        return joined(len(fields), estimates)

    def limit(self, truth: TheoryAtTheta) -> Limit:
        return linear_limit(self._problem, truth, self._linearise)

    def _linearise(self, laws: TrueLaws) -> Linearisation:
        continuous = self._problem.model.continuous
        factorisation = self._of_series(laws.nodes - 1) if continuous else self._counted
        frequencies = factorisation.frequencies
        tables = {family: laws.law(family, frequencies)[None] for family in factorisation.families}
        values, slopes = factorisation(tables, differentiate=True)
        influences: list[LocalFunction | None] = []
        for by_family in slopes:
            influence = LocalFunction(())
            for family, slope in by_family.items():
                influence += frequencies.function(np.array(family), slope[0])
            influences.append(influence)
        return Linearisation(values[0], influences)


def _estimate(factorisation: Factorisation, fields: Fields, intervals: bool) -> Estimate:
    frequencies = factorisation.frequencies
    laws = {family: frequencies.law(fields, np.array(family)) for family in factorisation.families}
    values, slopes = factorisation(laws, differentiate=intervals)
    if not intervals:
        return Estimate(values)
    stderr, dof = np.empty((2, *values.shape))
    for i, function in enumerate(factorisation.functions):
        parts = []
        for family, slope in slopes[i].items():
            offsets = np.array(family)
            valid = fields.window.placements(offsets)
            amounts = frequencies.site_contributions(fields, offsets, slope / valid.sum())
            parts.append(Contributions(amounts, valid, offsets))
        stderr[:, i], dof[:, i] = standard_error(function, fields, parts)
    return Estimate(values, stderr, dof)
