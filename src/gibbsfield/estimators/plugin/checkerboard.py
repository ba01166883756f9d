"""The plug-in estimator for d ≥ 2."""

from collections.abc import Sequence
from math import prod

import numpy as np

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.plugin.characteristic import Characteristic, Fitted, Tallied
from gibbsfield.estimators.plugin.colouring import Colouring, parities
from gibbsfield.estimators.plugin.groups import within_memory
from gibbsfield.estimators.plugin.limit import Linearisation, TrueLaws, linear_limit
from gibbsfield.estimators.plugin.requirements import check_degree, few_states, terms_of
from gibbsfield.estimators.plugin.stderr import standard_error
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.model.local import LocalFunction
from gibbsfield.windows.fields import Fields

# The degree of the clique functions on an interval.
_MIN_DEFAULT_DEGREE = 2  # holds a quadratic potential, however small the window
_MAX_DEGREE = 8  # that of `gf.sieve`
_DEGREE_POWER = 1 / 8  # of |V|, so that the parameters grow as |V|^(1/4)

_MAX_INFLUENCE_TABLE = 2**18  # entries; no engine finds the variance of a wider ψ in fair time
_CACHE_MARGIN = 32  # parts this many times smaller than the limit of memory stay in the cache
_NO_GRADIENT = np.zeros((0, 0, 0))


class Checkerboard:
    """Integrates a term's sites of one parity against the estimated local characteristic.

    Given the sites of one colour of a checkerboard, those of the other are independent: the
    factorisation behind Besag's coding method (J. R. Statist. Soc. B 36, 1974).
    """

    def __init__(self, problem: EstimationProblem, degree: int | None) -> None:
        check_degree(degree, _MAX_DEGREE)
        self._problem = problem
        self._degree = degree
        values = few_states(terms_of(problem.functions), problem.model.states)
        self._states = len(values)
        self._colourings = [
            [Colouring(term, parity, values) for term in f.terms for parity in parities(term)]
            for f in problem.functions
        ]
        spans = [each.offsets.max(axis=0) for of_one in self._colourings for each in of_one]
        self._span = np.max(spans, axis=0)

    def __call__(self, fields: Fields, intervals: bool) -> Estimate:
        if fields.window.periodic and (self._span > fields.window.shape).any():
            raise InputError(
                f"the plugin estimator needs a torus with sides of at least {self._span.tolist()}, "
                "or the sites that it integrates meet around it"
            )
        entries = _CACHE_MARGIN * self._states * prod(fields.window.shape)
        return within_memory(fields, entries, lambda part: self._estimate(part, intervals))

    def _characteristic(self, fields: Fields) -> Characteristic:
        if not fields.continuous:
            return Tallied(fields, self._span, self._states)
        growing = round(fields.window.sites**_DEGREE_POWER)
        default = min(max(growing, _MIN_DEFAULT_DEGREE), _MAX_DEGREE)
        return Fitted(fields, self._span, self._states, self._degree or default)

    def _estimate(self, fields: Fields, intervals: bool) -> Estimate:
        law = self._characteristic(fields)
        window_axes = tuple(range(1, fields.data.ndim))
        value, stderr, dof = np.zeros((3, len(fields), len(self._colourings)))
        for i, function in enumerate(self._problem.functions):
            gradient = np.zeros(law.planes.shape[1:]) if intervals else _NO_GRADIENT
            parts = [each.average(fields, law, gradient) for each in self._colourings[i]]
            sums = [part.amounts.sum(axis=window_axes) for part in parts]
            value[:, i] = sum(sums) + function.constant
            if intervals:
                # What a placement adds beyond its even share is its part of the error.
                for (amounts, valid, _), total in zip(parts, sums, strict=True):
                    amounts -= np.multiply.outer(total, valid / np.count_nonzero(valid))
                parts.append(law.contributions(gradient))
                stderr[:, i], dof[:, i] = standard_error(function, fields, parts)
        for result in (value, stderr, dof):
            result[~law.solved] = np.nan
        status = np.where(law.solved, Status.OK, Status.NO_SOLUTION)
        if not intervals:
            return Estimate(value, status=status)
        return Estimate(value, stderr, dof, status=status)

    def limit(self, truth: TheoryAtTheta) -> Limit:
        """For finite states."""
        means = truth.limit(lambda run: run.variance).mean

        def linearise(laws: TrueLaws) -> Linearisation:
            return Linearisation(means, [self._influence(each, laws) for each in self._colourings])

        return linear_limit(self._problem, truth, linearise)

    def _influence(self, colourings: Sequence[Colouring], laws: TrueLaws) -> LocalFunction | None:
        widest = max(len(each.outer) for each in colourings)
        if self._states**widest > _MAX_INFLUENCE_TABLE:
            return None
        return sum((each.influence(laws) for each in colourings), LocalFunction(()))
