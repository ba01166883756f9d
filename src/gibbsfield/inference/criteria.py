"""Akaike's and Schwarz's criteria, with Takeuchi's (1976) penalty for the actual window.

|V|·(θ̂·Φ̂ − q(θ̂)) is the log-likelihood up to edge terms. Where those are large, as with holes or
short pooled chains, a spare parameter gains more than a true likelihood would let it. The penalty
tr(B(Φ,Φ)⁻¹·|V|·Cov Φ̂) grows by the same factor.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.fitting.model_fit import ModelFit, ModelFitter
from gibbsfield.fitting.moments import Moments, moments_of
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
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
    # All models read the same tables, or their likelihoods would differ by the tables' noise.
    moments = moments_of([phi for model in models for phi in model.basis], field.states)
    observed = moments(field)
    rows = []
    start = 0
    for model in models:
        own = _OwnPart(moments, slice(start, start + len(model.basis)))
        start += len(model.basis)
        problem = EstimationProblem(model, {}, seed)
        fit = ModelFitter(problem, field.window)(field, observed[:, own.columns])
        rows.append(_row(problem, field, fit, own))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    for name, price in ("aic", 2), ("bic", np.log(field.window.sites)):
        value = price * columns["effective_parameters"] - 2 * columns["log_likelihood"]
        error = np.hypot(
            price * columns["effective_parameters_error"], 2 * columns["log_likelihood_error"]
        )
        columns |= {name: value, f"{name}_error": error, f"{name}_rank": _ranks(value, error)}
    return columns


def _row(
    problem: EstimationProblem, field: Fields, fit: ModelFit, moments: _OwnPart
) -> dict[str, object]:
    status = Status(fit.status[0])
    likelihood = likelihood_error = penalty = penalty_error = np.nan
    if status < Status.NO_SOLUTION:
        theta = fit.theta[0].copy()
        sites = field.window.sites
        runs = problem.engine.evaluate_with_errors(theta, _ACCURACY)
        theory = TheoryAtTheta(theta, _ACCURACY, runs)
        pressure, pressure_error = theory.mean_with_error(lambda run: run.pressure)
        likelihood = sites * float(theta @ fit.moments[0] - pressure)
        likelihood_error = sites * float(pressure_error)
        edges = Edges(problem.model, moments, [], field.window)
        penalty, penalty_error = _penalty(edges, theory, problem.seed)
    return {
        "parameters": len(problem.model.basis),
        "effective_parameters": penalty,
        "effective_parameters_error": penalty_error,
        "log_likelihood": likelihood,
        "log_likelihood_error": likelihood_error,
        "gamma": fit.gamma[0],
        "status": status.name.lower(),
    }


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
