"""Means and asymptotic variances at a given θ."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.checks import whole_number
from gibbsfield.engines.base import Evaluation
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta, converged, theory_accuracy
from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.local import FunctionLike, LocalFunction, Statistics
from gibbsfield.model.model import Model, Theta
from gibbsfield.model.region import is_outside_region

Variables = dict[str, tuple[tuple[str, ...], Any, dict[str, str]]]

_STATISTIC = ("statistic",)
_PARAMETER = ("parameter",)
_BOTH = (*_STATISTIC, *_PARAMETER)


def _positive(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise InputError(f"{name} must be a positive number, not {value!r}")


def theory(
    model: Model | str,
    theta: Theta,
    statistics: Statistics | None = None,
    *,
    estimators: Sequence[registry.EstimatorLike] = (),
    stderr: float | None = None,
    tolerance: float | None = None,
    engine: str = "auto",
    fit: Model | str | None = None,
    seed: int = 0,
    **settings: Any,
) -> xr.Dataset:
    """Return each statistic's mean, and the limit of |V|·Var for its estimators, at a given θ.

    `var_empirical` is B(f,f), and `var_efficient` is the bound B(f,Φ)B(Φ,Φ)⁻¹B(Φ,f). Each number
    comes with its `_error`. Where `status` is "not_converged" the numbers are NaN.

    Args:
        estimators: Others to give `mean_<name>` and `var_<name>` for. `limit_mean` and
            `limit_variance` hold the same along `estimator`. A limit that is not known is NaN.
        stderr: Also give `sites_<name>`, the sites that each estimator needs for this error.
        tolerance: The relative error asked of variances. The engine works until it is reached.
        engine: "auto" or "monte_carlo".
        fit: A wrong model for the estimators to assume.
        seed: Seeds whatever is simulated.
        settings: Passed to the estimators that take them.

    Returns:
        An xarray Dataset. It also holds the `pressure`, the `entropy`, the potentials' means
        `moments`, and their covariance B(Φ,Φ) as `information`. docs/theory.md defines them.
    """
    model = as_model(model)
    seed = whole_number("seed", seed, 0)
    _positive("stderr", stderr)
    _positive("tolerance", tolerance)
    point = model.vector(theta)
    named = {} if statistics is None else model.statistics(statistics)
    problem = EstimationProblem(model, named, seed, engine)
    fitted = None if fit is None else as_model(fit)
    asked = registry.resolve_all(
        [*_other_defaults(estimators), *registry.as_list(estimators)], common=settings
    )
    for each in asked:
        each.check(problem if fitted is None else replace(problem, model=fitted))

    accuracy = theory_accuracy(model, tolerance)
    truth = TheoryAtTheta(point, accuracy, problem.engine.evaluate_with_errors(point, accuracy))
    gamma = model.gamma(point)
    status = Status.OUTSIDE_DOBRUSHIN if is_outside_region(model, gamma) else Status.OK
    if not converged(truth):
        status = Status.NOT_CONVERGED
        truth = TheoryAtTheta(point, accuracy, [problem.engine.blank(1)])
    asymptotics = Asymptotics(problem, truth, fitted)
    has_limits = status != Status.NOT_CONVERGED and bool(named)
    limits = {e.label: e.limit(asymptotics) if has_limits else asymptotics.unknown() for e in asked}

    variables = _field_variables(truth) | _limit_variables(limits, stderr)
    in_span = {"long_name": "the empirical estimator is efficient"}
    variables["in_span"] = _STATISTIC, problem.in_span, in_span
    variables["theta"] = _PARAMETER, point, {"long_name": "theta"}
    variables["gamma"] = (), gamma, {"long_name": "Dobrushin coefficient"}
    if model.continuous:
        rough = model.cliques.influences(point[None], coarse=True).sum()
        variables |= _with_error("gamma", (), "Dobrushin coefficient", gamma, abs(rough - gamma))
    variables["status"] = (), status.name.lower(), {"long_name": "outcome of the computation"}
    coords = {
        "parameter": model.parameters,
        "parameter2": model.parameters,
        "statistic": np.array(list(named), str),
        "estimator": list(limits),
    }
    attrs = provenance(
        model=model.describe(),
        statistics={name: str(function) for name, function in named.items()},
        engine=(MonteCarloEngine if truth.runs[0].is_simulated[0] else problem.engine).name,
        seed=str(seed),
        caveat=registry.caveats(asked),
    )
    return xr.Dataset(variables, coords, attrs)


def _other_defaults(estimators: Sequence[registry.EstimatorLike]) -> list[str]:
    """The default estimators are always given, whether or not they are asked for."""
    labels = {registry.resolve(each).label for each in registry.as_list(estimators)}
    return [label for label in registry.DEFAULT if label not in labels]


def _with_error(
    name: str, dims: tuple[str, ...], long_name: str, value: Any, error: Any
) -> Variables:
    return {
        name: (dims, value, {"long_name": long_name}),
        f"{name}_error": (dims, error, {"long_name": f"error of {name}"}),
    }


def _field_variables(truth: TheoryAtTheta) -> Variables:
    count = len(truth.theta)

    def entropy(run: Evaluation) -> np.ndarray:
        return run.pressure - run.mean[:, :count] @ truth.theta

    mean = truth.mean_with_error
    covariance = truth.covariance_with_error
    square = ("parameter", "parameter2")
    rows = [
        ("pressure", (), "pressure q", mean(lambda run: run.pressure)),
        ("entropy", (), "entropy rate H", mean(entropy)),
        ("moments", _PARAMETER, "U = E Phi", mean(lambda run: run.mean[:, :count])),
        ("information", square, "B(Phi, Phi)", covariance(lambda run: run.information)),
        ("mean", _STATISTIC, "E f", mean(lambda run: run.mean[:, count:])),
        ("cross", _BOTH, "B(f, Phi)", covariance(lambda run: run.cross)),
        ("gradient", _BOTH, "B(f, Phi) / B(Phi, Phi)", covariance(lambda run: run.gradient)),
    ]
    variables: Variables = {}
    for name, dims, long_name, value_and_error in rows:
        variables |= _with_error(name, dims, long_name, *value_and_error)
    return variables


def _limit_variables(limits: dict[str, Limit], stderr: float | None) -> Variables:
    """Each estimator's limit under its own names, and all of them along `estimator`."""
    variables: Variables = {}
    for label, limit in limits.items():
        mean = limit.mean, limit.mean_error
        variance = limit.variance, limit.variance_error
        variables |= _with_error(f"mean_{label}", _STATISTIC, f"limit of {label}", *mean)
        variables |= _with_error(
            f"var_{label}", _STATISTIC, f"limit of |V| Var of {label}", *variance
        )
        if stderr is not None:
            needed = np.ceil(limit.variance / stderr**2), limit.variance_error / stderr**2
            variables |= _with_error(
                f"sites_{label}", _STATISTIC, f"sites that {label} needs", *needed
            )
    dims = ("estimator", "statistic")
    for part, long_name in ("mean", "the estimator"), ("variance", "|V| Var of the estimator"):
        values = [getattr(limit, part) for limit in limits.values()]
        errors = [getattr(limit, f"{part}_error") for limit in limits.values()]
        variables |= _with_error(f"limit_{part}", dims, f"limit of {long_name}", values, errors)
    return variables


def canonical_gradient(model: Model | str, theta: Theta, statistic: FunctionLike) -> LocalFunction:
    """Return B(f,Φ)·B(Φ,Φ)⁻¹·(Φ − U), the projection of f on the potentials (Janžura, §7).

    It has mean zero, its B is the bound, and f less it is B-orthogonal to each potential.
    """
    model = as_model(model)
    found = theory(model, theta, [statistic])
    if found["status"] == "not_converged":
        raise InputError(f"the theory does not converge at θ = {theta}, by a phase transition")
    parts = zip(found["gradient"].values[0], model.basis, found["moments"].values, strict=True)
    return sum(((phi - float(mean)) * weight for weight, phi, mean in parts), LocalFunction(()))
