"""From a plug-in estimator's influence function to its standard error and its limiting variance."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil, prod
from typing import Any

import numpy as np

from gibbsfield import limits
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.ctmrg.engine import CornerEngine
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import SamplingError
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.plugin.frequencies import Frequencies, alike, along_each, few_states
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Interval
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.series_stderr import spread
from gibbsfield.windows.window import Window

Part = tuple[np.ndarray, np.ndarray, np.ndarray]  # amounts, where they lie, the offsets they read

_JOINT_ERROR = 1e-8  # of a deterministic engine's joint laws
_ROUNDING = 1e-14
_MOST_FRONT = 2**17  # states that the corner engine carries across a patch, for a joint law
_SERIES_NOISE = 0.01  # the relative error of a simulated variance, unless a tolerance is given
_SIMULATIONS = 4
_SIMULATED_SITES = 2**17


def in_groups(
    fields: Fields, kinds: np.ndarray, estimate: Callable[[int, Fields], Estimate]
) -> Estimate:
    """Estimate from the replicates of each kind together, and put the results in order."""
    whole: dict[str, Any] = {}
    for kind, rows, part in alike(fields, kinds):
        for name, found in vars(estimate(kind, part)).items():
            if isinstance(found, np.ndarray):
                shape = len(fields), *found.shape[1:]
                whole.setdefault(name, np.empty(shape, found.dtype))[rows] = found
    return Estimate(**whole)


def in_parts(fields: Fields, entries: int, estimate: Callable[[Fields], Estimate]) -> Estimate:
    """Estimate from so few replicates at once that `entries` numbers for each fit in memory."""
    parts = np.arange(len(fields)) // max(1, limits.TABLE_ENTRIES // entries)
    return in_groups(fields, parts, lambda _, part: estimate(part))


def standard_error(
    function: LocalFunction, fields: Fields, parts: Sequence[Part]
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error of the sum of all the parts' amounts, and its degrees of freedom.

    It is NaN where the amounts are mere rounding, since the statistic never varied.
    """
    total, support = np.zeros(fields.data.shape, np.float32), np.zeros(fields.window.shape, bool)
    spans = np.array([offsets.max(axis=0) for _, _, offsets in parts])
    axes = tuple(range(-spans.shape[1], 0))
    # The parts largely cancel, which shows only if each lies at the middle of what it reads.
    for (amounts, valid, _), span in zip(parts, spans, strict=True):
        total += np.roll(amounts, span // 2, axes)
        support |= np.roll(valid, span // 2, axes)
    error, dof = spread(fields, total, support, spans.max(axis=0))
    diagrams = (term.diagram(few_states([term], fields.states)) for term in function.terms)
    size = sum(abs(diagram.leaves).max() for diagram in diagrams)
    return np.where(error > _ROUNDING * size, error, np.nan), dof


class TrueLaws:
    """The field's joint laws at θ. Runs after the first differ by what shows their error: other
    random numbers, or fewer quadrature nodes.
    """

    def __init__(self, problem: EstimationProblem, truth: TheoryAtTheta, run: int) -> None:
        model, self._theta, self._seed = problem.model, truth.theta, problem.seed + run
        self._engine = choose_engine(model, [], self._seed, problem.engine_name)
        self.simulated, self.nodes = self._engine.is_monte_carlo, 0
        if model.continuous:
            self.nodes = problem.engine.nodes(truth.theta, 1e-10 if model.dim == 1 else 1e-4)[0]
            self.simulated |= model.dim == 2 and self.nodes**6 > _MOST_FRONT
            self.nodes -= 0 if self.simulated else run
        self._known: dict[tuple[Term | None, tuple[Offset, ...]], np.ndarray] = {}

    def joint(self, term: Term | None, sites: tuple[Offset, ...]) -> np.ndarray:
        """The table of E[term · 1(the states at `sites`)], which are in lexicographic order."""
        engine = self._engine
        if (term, sites) not in self._known:
            if isinstance(engine, CornerEngine) and not self.nodes:
                values = engine.model.finite_states
                width = int(np.ptp([*(term.sites if term else ()), *sites], axis=0)[1]) + 1
                rank = max(map(len, term.diagram(values).train)) if term else 1
                if len(values) ** (len(sites) + width + 1) * rank > _MOST_FRONT:
                    engine, self.simulated = MonteCarloEngine(engine.model, [], self._seed), True
            self._known[term, sites] = engine.joint_law(self._theta, term, sites, self.nodes)
        return self._known[term, sites]

    def law(self, sites: tuple[Offset, ...], frequencies: Frequencies) -> np.ndarray:
        """The joint law of `sites`, which start at 0, as a table like those of `frequencies`."""
        model = self._engine.model
        if not isinstance(model.states, Interval):
            return self.joint(None, sites)
        if not self.simulated:
            nodes = np.array(model.states.nodes(self.nodes))
            onto = model.states.point_masses(nodes, len(frequencies.values), self.nodes - 1)
            return along_each(self.joint(None, sites)[None], onto)[0]
        return frequencies.law(self._fields, np.array(sites)).mean(axis=0)

    @cached_property
    def _fields(self) -> Fields:
        model = self._engine.model
        shape = (ceil(2 ** (14 / model.dim)),) * model.dim
        count = _SIMULATED_SITES // prod(shape)
        data = Sampler(model, self._theta, shape).draw(self._seed, 0, count, Stream.PLUGIN_LIMIT)
        return Fields(data, model.states, Window(shape))


Linearise = Callable[[TrueLaws], tuple[np.ndarray, list[LocalFunction | None]]]


def linear_limit(problem: EstimationProblem, truth: TheoryAtTheta, linearise: Linearise) -> Limit:
    """`linearise` gives each statistic's limit and its influence function ψ, or None for a ψ that
    is too wide to write down. The variance is B(ψ,ψ).
    """
    plain = truth.limit(lambda run: run.variance)
    unknown = Limit.unknown(len(problem.functions))
    if np.isnan(plain.mean).any():
        return unknown
    try:
        laws = TrueLaws(problem, truth, 0)
        runs = [linearise(laws)]
        count = _SIMULATIONS if laws.simulated else 2 if laws.nodes else 1
        runs += [linearise(TrueLaws(problem, truth, run)) for run in range(1, count)]
    except SamplingError:
        return unknown
    means = np.array([mean for mean, _ in runs])
    influences = [function for _, functions in runs for function in functions]
    variances, noise = _variances(problem, truth, influences).reshape(2, *means.shape)

    def combined(values: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if laws.simulated:
            return values.mean(axis=0), values.std(axis=0, ddof=1) / count**0.5
        return values[0], np.hypot(values[-1] - values[0], floor)

    # The engine finds joint laws as well as it finds means.
    floor = plain.mean_error + _JOINT_ERROR * abs(means[0])
    variance, error = combined(variances, _JOINT_ERROR * variances[0])
    return Limit(*combined(means, floor), variance, np.hypot(error, noise[0]))


def _variances(
    problem: EstimationProblem, truth: TheoryAtTheta, functions: list[LocalFunction | None]
) -> np.ndarray:
    """B(ψ,ψ) for each function, and its error."""
    model, result = problem.model, np.full((2, len(functions)), np.nan)
    if known := {i: function for i, function in enumerate(functions) if function}:
        # With quadrature nodes for states, the corner engine's bonds cannot carry ψ.
        name = "monte_carlo" if model.continuous and model.dim > 1 else problem.engine_name
        engine = choose_engine(model, list(known.values()), problem.seed, name)
        if isinstance(engine, MonteCarloEngine):
            # A series costs more to evaluate than a field to draw, which the engine does not count.
            noise = max(truth.accuracy.noise, _SERIES_NOISE * model.continuous)
            # Its full assessment would go on to simulate the pressure.
            runs = engine.jackknife(truth.theta, replace(truth.accuracy, mean=1.0, noise=noise))
        else:
            runs = engine.evaluate_with_errors(truth.theta, truth.accuracy)
        result[:, list(known)] = TheoryAtTheta(
            truth.theta, truth.accuracy, runs
        ).covariance_with_error(lambda r: r.variance)
    return result
