"""Akaike's and Schwarz's criteria, with Takeuchi's (1976) penalty for the actual window.

|V|·(θ̂·Φ̂ − q(θ̂)) is the log-likelihood up to edge terms. Where those are large, as with holes or
short pooled chains, a spare parameter gains more than a true likelihood would let it. The penalty
tr(B(Φ,Φ)⁻¹·|V|·Cov Φ̂) grows by the same factor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.fitting.chains.moments import WordMoments
from gibbsfield.fitting.model_fit import ModelFit, ModelFitter, has_costly_gamma
from gibbsfield.fitting.moments import Moments, moments_of
from gibbsfield.fitting.problem import DataProblem, EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.chain_criteria import (
    Likelihood,
    MarkovOrders,
    check_stationary,
    counted_likelihoods,
)
from gibbsfield.linalg import inverse
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.words import WordBasis
from gibbsfield.windows.edges import Edges
from gibbsfield.windows.fields import Fields

_ACCURACY = Accuracy(1e-9, 1e-3)  # the pressure's error is multiplied by |V|
_PENALTY_RUNS = 8  # simulations of the edge terms, whose spread gives the penalty's error
_DISTINCT = 4  # numerical errors by which one model must beat another


@dataclass(frozen=True)
class _OwnPart:
    """One model's share of the moments of all."""

    moments: Moments
    columns: slice

    @property
    def supports(self) -> list[np.ndarray]:
        return self.moments.supports

    def linearised(self, typical: Fields) -> list[LocalFunction]:
        return self.moments.linearised(typical)[self.columns]


def information_criteria(
    models: Sequence[Model], field: Fields, seed: int
) -> dict[str, np.ndarray]:
    """Columns with a row for each model. One with no fit has NaN, and no rank."""
    orders = MarkovOrders(field)
    full_orders = [model.words.order for model in models if model.words and model.words.is_full]
    of_order: Callable[[int], Likelihood] = orders.full
    if len(full_orders) == len(models):
        of_order = counted_likelihoods(field, max(full_orders)).__getitem__
    elif models[0].dim == 1 and not field.continuous:
        check_stationary(field)
    searched = _searched_moments(models, field)
    rows = []
    for model in models:
        problem = DataProblem(model, {}, seed)
        words = model.words
        if words and words.is_full:
            gamma = _gamma_of_full_chain(problem, words, field)
            rows.append(_row(model, of_order(words.order), gamma, Status.OK))
            continue
        own, observed = searched[model]
        fit = ModelFitter(problem, field.window)(field, observed)
        found = Likelihood()
        if words and fit.word_fits:
            found = orders.submodel(words.order, fit.word_fits[0].chain.step, len(model.basis))
        elif fit.is_regular[0]:
            found = _at_theta(problem, field, fit, own)
        rows.append(_row(model, found, fit.gamma[0], Status(fit.status[0])))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    for name, price in ("aic", 2), ("bic", np.log(field.window.sites)):
        value = price * columns["effective_parameters"] - 2 * columns["log_likelihood"]
        error = np.hypot(
            price * columns["effective_parameters_error"], 2 * columns["log_likelihood_error"]
        )
        columns |= {name: value, f"{name}_error": error, f"{name}_rank": _ranks(value, error)}
    return columns


def _searched_moments(
    models: Sequence[Model], field: Fields
) -> dict[Model, tuple[_OwnPart, np.ndarray]]:
    """Φ̂ for the models that take a search, with what linearises it.

    All models read the same tables, or their likelihoods would differ by the tables' noise.
    """
    if all(model.is_full_chain for model in models):
        return {}
    small = [model for model in models if not model.is_large]
    moments = moments_of([phi for model in small for phi in model.basis], field.states)
    observed = moments(field)
    bounds = np.cumsum([0, *(len(model.basis) for model in small)])
    return {
        model: (_OwnPart(moments, columns), observed[:, columns])
        for model, columns in zip(small, map(slice, bounds, bounds[1:]), strict=True)
    }


def _row(model: Model, found: Likelihood, gamma: float, status: Status) -> dict[str, object]:
    return {
        "parameters": len(model.basis),
        "effective_parameters": found.penalty,
        "effective_parameters_error": found.penalty_error,
        "log_likelihood": found.value,
        "log_likelihood_error": found.error,
        "gamma": gamma,
        "status": status.name.lower(),
    }


def _gamma_of_full_chain(problem: EstimationProblem, words: WordBasis, field: Fields) -> float:
    if has_costly_gamma(problem.model):
        return np.nan
    return ModelFitter(problem, field.window)(field, WordMoments(words)(field)).gamma[0]


def _at_theta(
    problem: EstimationProblem, field: Fields, fit: ModelFit, moments: _OwnPart
) -> Likelihood:
    theta = fit.theta[0].copy()
    sites = field.window.sites
    runs = problem.engine.evaluate_with_errors(theta, _ACCURACY)
    theory = TheoryAtTheta(theta, _ACCURACY, runs)
    pressure, pressure_error = theory.mean_with_error(lambda run: run.pressure)
    edges = Edges(problem.model, moments, [], field.window)
    return Likelihood(
        sites * float(theta @ fit.moments[0] - pressure),
        sites * float(pressure_error),
        *_penalty(edges, theory, problem.seed),
    )


def _penalty(edges: Edges, theory: TheoryAtTheta, seed: int) -> tuple[float, float]:
    terms = [edges.at(theory.theta, _PENALTY_RUNS * seed + run) for run in range(_PENALTY_RUNS)]
    shifts = np.array([each.shift for each in terms])

    def trace(information: np.ndarray, shift: np.ndarray) -> np.ndarray:
        return np.trace(inverse(information) @ shift, axis1=-2, axis2=-1)

    shift, engine_error = theory.covariance_with_error(
        lambda run: trace(run.information, shifts.mean(axis=0))
    )
    noise = trace(theory.runs[0].information, shifts).std(ddof=1) / _PENALTY_RUNS**0.5
    return float(np.trace(terms[0].weight) + shift), float(np.hypot(noise, engine_error))


def _ranks(value: np.ndarray, error: np.ndarray) -> np.ndarray:
    beaten_by = value[:, None] - value > _DISTINCT * np.hypot(error[:, None], error)
    return np.where(np.isnan(value), np.nan, 1 + beaten_by.sum(axis=1))
