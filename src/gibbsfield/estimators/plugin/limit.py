"""A plug-in estimator's limit. Its variance is B(ψ,ψ), for the influence function ψ."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import SamplingError
from gibbsfield.estimators.plugin.frequencies import Frequencies
from gibbsfield.estimators.plugin.legendre_series import along_each
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Interval
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_JOINT_ERROR = 1e-8  # relative, of a deterministic engine's joint laws
# The quadrature's error. Beyond a chain, the cost rises with a high power of the nodes.
_QUADRATURE_ERROR_OF_CHAIN = 1e-10
_QUADRATURE_ERROR = 1e-4
# For a site and its two parents, the corner engine holds the joint nodes of six sites. With more
# nodes than this, simulation is faster.
_MAX_NODES_IN_PLANE = 7

_SIMULATIONS = 4  # independent ones, whose spread is the error
_SIMULATED_SITES = 2**17  # in each, for continuous states: a law's moments to about 0.3%
_FIELD_SITES = 2**14  # in each field, so that little is spent on the sampler's margin
# The relative error at which the variance of a series is left, unless a tolerance is given.
_SERIES_NOISE = 0.01


class _NoLawError(Exception):
    """The engine did not settle on a joint law, as by a phase transition."""


class Linearisation(NamedTuple):
    """Each statistic's limit, and its ψ; None for a ψ that is too wide to write down."""

    means: np.ndarray
    influences: list[LocalFunction | None]


class TrueLaws:
    """The field's joint laws at θ. Runs after the first differ by what shows their error: other
    random numbers, or fewer quadrature nodes.
    """

    def __init__(self, problem: EstimationProblem, truth: TheoryAtTheta, run: int) -> None:
        model = problem.model
        self._model = model
        self._theta = truth.theta
        self._seed = problem.seed + run
        self._engine = choose_engine(model, [], self._seed, problem.engine_name)
        self._known: dict[tuple[Term | None, tuple[Offset, ...]], np.ndarray] = {}
        self.simulated = self._engine.is_monte_carlo  # whether any law so far was
        self.nodes = 0
        if model.continuous:
            error = _QUADRATURE_ERROR_OF_CHAIN if model.dim == 1 else _QUADRATURE_ERROR
            self.nodes, _ = problem.engine.nodes(truth.theta, error)
            if model.dim == 2 and self.nodes > _MAX_NODES_IN_PLANE:
                self.simulated = True
            if not self.simulated:
                self.nodes -= run

    def joint(self, term: Term | None, sites: tuple[Offset, ...]) -> np.ndarray:
        """The table of E[term · 1(the states at `sites`)], which are in lexicographic order."""
        if (term, sites) not in self._known:
            engine = self._engine
            if not self._model.continuous and not engine.reaches_joint_law(term, sites):
                engine = MonteCarloEngine(self._model, [], self._seed)
                self.simulated = True
            table = engine.joint_law(self._theta, term, sites, self.nodes)
            if np.isnan(table).any():
                raise _NoLawError
            self._known[term, sites] = table
        return self._known[term, sites]

    def law(self, sites: tuple[Offset, ...], frequencies: Frequencies) -> np.ndarray:
        """The joint law of `sites`, which start at 0, as a table like those of `frequencies`."""
        states = self._model.states
        if not isinstance(states, Interval):
            return self.joint(None, sites)
        if self.simulated:
            return frequencies.law(self._fields, np.array(sites)).mean(axis=0)
        own_nodes = np.array(states.nodes(self.nodes))
        onto_theirs = states.point_masses(own_nodes, len(frequencies.values), self.nodes - 1)
        return along_each(self.joint(None, sites)[None], onto_theirs)[0]

    @cached_property
    def _fields(self) -> Fields:
        model = self._model
        shape = (ceil(_FIELD_SITES ** (1 / model.dim)),) * model.dim
        count = _SIMULATED_SITES // prod(shape)
        data = Sampler(model, self._theta, shape).draw(self._seed, 0, count, Stream.PLUGIN_LIMIT)
        return Fields(data, model.states, Window(shape))


def linear_limit(
    problem: EstimationProblem,
    truth: TheoryAtTheta,
    linearise: Callable[[TrueLaws], Linearisation],
) -> Limit:
    """The limit of an estimator that is, to first order, the average of its ψ."""
    empirical = truth.limit(lambda run: run.variance)
    unknown = Limit.unknown(len(problem.functions))
    if np.isnan(empirical.mean).any():
        return unknown
    try:
        laws = TrueLaws(problem, truth, run=0)
        runs = [linearise(laws)]
        runs += [linearise(TrueLaws(problem, truth, run)) for run in range(1, _run_count(laws))]
        influences = [influence for run in runs for influence in run.influences]
        variances, engine_errors = _variances(problem, truth, influences).reshape(2, len(runs), -1)
    except (SamplingError, _NoLawError):
        return unknown

    def with_error(values: np.ndarray, least_error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if laws.simulated:
            return values.mean(axis=0), values.std(axis=0, ddof=1) / len(runs) ** 0.5
        return values[0], np.hypot(values[-1] - values[0], least_error)

    means = np.array([run.means for run in runs])
    # The engine finds joint laws as well as it finds means.
    mean, mean_error = with_error(means, empirical.mean_error + _JOINT_ERROR * abs(means[0]))
    variance, variance_error = with_error(variances, _JOINT_ERROR * variances[0])
    return Limit(mean, mean_error, variance, np.hypot(variance_error, engine_errors[0]))


def _run_count(first: TrueLaws) -> int:
    if first.simulated:
        return _SIMULATIONS
    return 2 if first.nodes else 1


def _variances(
    problem: EstimationProblem, truth: TheoryAtTheta, influences: list[LocalFunction | None]
) -> np.ndarray:
    """B(ψ,ψ) for each ψ, and then its error: [2, ψ]."""
    model = problem.model
    result = np.full((2, len(influences)), np.nan)
    known = {i: influence for i, influence in enumerate(influences) if influence is not None}
    if not known:
        return result
    functions = list(known.values())
    # With quadrature nodes for states, the corner engine's bonds cannot carry ψ.
    name = "monte_carlo" if model.continuous and model.dim > 1 else problem.engine_name
    engine = choose_engine(model, functions, problem.seed, name)
    accuracy = truth.accuracy
    if engine.is_monte_carlo:
        # A series costs more to evaluate than a field to draw, which the engine does not count.
        noise = max(accuracy.noise, _SERIES_NOISE) if model.continuous else accuracy.noise
        variances_only = replace(accuracy, mean=1.0, noise=noise)
        # `evaluate_with_errors` would go on to simulate the pressure.
        simulator = MonteCarloEngine(model, functions, problem.seed)
        runs = simulator.jackknife(truth.theta, variances_only)
    else:
        runs = engine.evaluate_with_errors(truth.theta, accuracy)
    theory = TheoryAtTheta(truth.theta, accuracy, runs)
    result[:, list(known)] = theory.covariance_with_error(lambda run: run.variance)
    return result
