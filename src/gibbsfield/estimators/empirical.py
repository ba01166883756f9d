"""The average of each term over its placements. Its standard error assumes no model."""

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.estimators.base import Estimate, Estimator
from gibbsfield.model.local import total_span
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.series_stderr import spread


class Empirical(Estimator):
    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Estimate:
        result = Estimate(fields.means(self.problem.functions))
        if intervals:
            spreads = []
            for function in self.problem.functions:
                placed = (fields.window.placements(term.offsets) for term in function.terms)
                support = np.logical_or.reduce(list(placed))
                deviations = fields.deviations(function.terms)
                spreads.append(spread(fields, deviations, support, total_span([function])))
            result.stderr, result.dof = np.stack(spreads, axis=2)
        return result

    def limit(self, truth: TheoryAtTheta) -> Limit:
        return truth.limit(lambda run: run.variance)
