"""E f under a law that is built outward from a centre, one sphere at a time.

The centre gets the law of one site. Each other site gets its law given its neighbours on the
sphere before. In d = 1 that is the Markov chain; beyond, it is the talk's factorisation.
"""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from gibbsfield import limits
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import LimitError
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.plugin.contraction import ROW, Contraction, Labels
from gibbsfield.estimators.plugin.frequencies import Counts, Frequencies, Series, default_degrees
from gibbsfield.estimators.plugin.influence import (
    TrueLaws,
    in_groups,
    in_parts,
    linear_limit,
    standard_error,
)
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields

Shape = tuple[Offset, ...]
Factor = tuple[Shape, int]  # a site with its parents, moved to the origin, and its place in them


def _families(sites: Sequence[Offset]) -> dict[Offset, Shape]:
    """Each site with its parents, and so on inward. The rest of the ball integrates to 1."""
    families, waiting = {}, list(sites)
    while waiting:
        if (site := waiting.pop()) not in families:
            inward = np.array(site) - np.diag(np.sign(site))
            families[site] = tuple(sorted({site, *map(tuple, inward.tolist())}))
            waiting += families[site]
    return families


def _shape(family: Shape) -> Shape:
    return tuple(map(tuple, (np.array(family) - np.min(family, axis=0)).tolist()))


class _Integral:
    """One term's network: a conditional law for each site, and the cores of the term."""

    def __init__(self, term: Term, sites: Sequence[Offset], frequencies: Frequencies) -> None:
        families, cores = _families(sites), frequencies.train(term)
        self.factors = [(_shape(family), family.index(site)) for site, family in families.items()]
        sizes: dict[Hashable, int] = dict.fromkeys(families, len(frequencies.values))
        labels: list[Labels] = [(*family, ROW) for family in families.values()]
        self._cores = []
        for i, (site, core) in enumerate(zip(sites, cores, strict=True)):
            axes = zip((i, site, i + 1), core.shape, strict=True)
            own = {label: size for label, size in axes if size > 1}
            sizes |= own
            labels.append(tuple(own))
            self._cores.append(core.reshape(tuple(own.values())))
        self._contraction = Contraction(labels, sizes)
        self.entries = self._contraction.entries
        if self.entries > 4 * limits.TABLE_ENTRIES:
            raise LimitError(
                f"integrating the term {term} sphere by sphere needs more than "
                f"{4 * limits.TABLE_ENTRIES:,} numbers; write it nearer to offset 0, or use "
                "fewer states or a lower degree"
            )

    def __call__(
        self, conditionals: Mapping[Factor, np.ndarray], differentiate: bool
    ) -> tuple[np.ndarray, list[tuple[Factor, np.ndarray]]]:
        operands = [conditionals[factor] for factor in self.factors] + self._cores
        value, gradients = self._contraction(operands, differentiate)
        return value, [(self.factors[i], gradient) for i, gradient in gradients.items()]


def _conditional(joint: np.ndarray, axis: int, single: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide a table [*states, row] by its own marginal; return the result and the divisor.

    Parents that were never seen give the law of a single site. A series estimate can be negative,
    so where its marginal nearly cancels, enough of that law is mixed in to bound the ratio.
    """
    marginal, size = (part.sum(axis=axis, keepdims=True) for part in (joint, abs(joint)))
    divisor = np.where(size > 0, np.maximum(marginal, size / 2), 1)
    fallback = np.expand_dims(single, tuple(set(range(joint.ndim - 1)) - {axis}))
    return (joint + (divisor - marginal) * fallback) / divisor, divisor


class Factorisation:
    """The statistics as functions of the joint laws of a few `shapes`.

    The centre is offset 0, or with `anchored` each term's first site.
    """

    def __init__(
        self, functions: Sequence[LocalFunction], frequencies: Frequencies, anchored: bool
    ) -> None:
        self.frequencies, self.functions = frequencies, functions
        self._integrals = {
            term: _Integral(term, _shape(term.sites) if anchored else term.sites, frequencies)
            for function in functions
            for term in function.terms
        }
        self._factors = {factor for each in self._integrals.values() for factor in each.factors}
        self.shapes = sorted({shape for shape, _ in self._factors}, key=lambda s: (len(s), s))
        self.entries = sum(each.entries for each in self._integrals.values())

    def __call__(
        self, laws: Mapping[Shape, np.ndarray], differentiate: bool
    ) -> tuple[np.ndarray, list[dict[Shape, np.ndarray]]]:
        """Return the values [row, statistic], and for each statistic the gradient in each law.

        A gradient has mean zero under its law. Their sum is the influence function.
        """
        tables = {shape: np.moveaxis(law, 0, -1).copy() for shape, law in laws.items()}
        single, conditionals, divisors = tables[self.shapes[0]], {}, {}
        for factor in self._factors:
            shape, axis = factor
            conditionals[factor], divisors[factor] = _conditional(tables[shape], axis, single)
        values = np.tile([function.constant for function in self.functions], (single.shape[1], 1))
        slopes: list[dict[Shape, np.ndarray]] = [{} for _ in self.functions]
        for i, function in enumerate(self.functions):
            for term in function.terms:
                value, gradients = self._integrals[term](conditionals, differentiate)
                values[:, i] += value
                for factor, gradient in gradients:
                    shape, axis = factor
                    mean = (gradient * conditionals[factor]).sum(axis=axis, keepdims=True)
                    slope = np.moveaxis((gradient - mean) / divisors[factor], -1, 0)
                    slopes[i][shape] = slopes[i].get(shape, 0) + slope
        return values, slopes


class SphereFactorisation:
    """Puts frequencies, or series estimates of `degree`, into a `Factorisation`."""

    def __init__(self, problem: EstimationProblem, degree: int | None, anchored: bool) -> None:
        self.problem = problem
        self._degree, self._anchored = degree, anchored
        self._series: dict[int, Factorisation] = {}
        if not problem.model.continuous:
            counts = Counts(problem.model.finite_states)
            self._counted = Factorisation(problem.functions, counts, anchored)

    def _factorisation(self, degree: int) -> Factorisation:
        states, functions = self.problem.model.states, self.problem.functions
        if not isinstance(states, Interval):
            return self._counted
        if degree not in self._series:
            series = Series(states, degree, [term for f in functions for term in f.terms])
            self._series[degree] = Factorisation(functions, series, self._anchored)
        return self._series[degree]

    def __call__(self, fields: Fields, intervals: bool) -> Estimate:
        def estimate(degree: int, group: Fields) -> Estimate:
            form = self._factorisation(degree)
            return in_parts(group, form.entries, lambda part: _estimate(form, part, intervals))

        if isinstance(fields.states, Interval) and self._degree is None:
            return in_groups(fields, default_degrees(fields, fields.states), estimate)
        return estimate(self._degree or 0, fields)

    def limit(self, truth: TheoryAtTheta) -> Limit:
        def linearise(laws: TrueLaws) -> tuple[np.ndarray, list[LocalFunction | None]]:
            factorisation = self._factorisation(laws.nodes - 1)
            tables = {s: laws.law(s, factorisation.frequencies)[None] for s in factorisation.shapes}
            values, slopes = factorisation(tables, True)
            function = factorisation.frequencies.function
            return values[0], [
                sum((function(np.array(s), t[0]) for s, t in each.items()), LocalFunction(()))
                for each in slopes
            ]

        return linear_limit(self.problem, truth, linearise)


def _estimate(factorisation: Factorisation, fields: Fields, intervals: bool) -> Estimate:
    frequencies = factorisation.frequencies
    laws = {shape: frequencies.law(fields, np.array(shape)) for shape in factorisation.shapes}
    values, slopes = factorisation(laws, intervals)
    if not intervals:
        return Estimate(values)
    errors = []
    for function, each in zip(factorisation.functions, slopes, strict=True):
        parts = []
        for shape, slope in each.items():
            offsets = np.array(shape)
            valid = fields.window.placements(offsets)
            parts.append(
                (
                    frequencies.site_contributions(fields, offsets, slope / valid.sum()),
                    valid,
                    offsets,
                )
            )
        errors.append(standard_error(function, fields, parts))
    return Estimate(values, *np.stack(errors, axis=-1))
