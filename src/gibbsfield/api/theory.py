"""Means and asymptotic variances at a given θ."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.checks import whole_number
from gibbsfield.engines.base import Evaluation
from gibbsfield.engines.theory_at_theta import TheoryAtTheta, converged, theory_accuracy
from gibbsfield.errors import InputError
from gibbsfield.estimators.misspecified import misspecified_limit
from gibbsfield.estimators.registry import build_all, caveats
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.local import FunctionLike, LocalFunction, Statistics
from gibbsfield.model.model import Model, Theta

_STATISTIC, _PARAMETER = ("statistic",), ("parameter",)
_BOTH = (*_STATISTIC, *_PARAMETER)


def _positive(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise InputError(f"{name} must be a positive number, not {value!r}")


def theory(
    model: Model | str,
    theta: Theta,
    statistics: Statistics | None = None,
    *,
    estimators: Sequence[str] = (),
    stderr: float | None = None,
    tolerance: float | None = None,
    engine: str = "auto",
    fit: Model | str | None = None,
    seed: int = 0,
    **settings: Any,
) -> xr.Dataset:
    """Return the pressure, U, B(Φ,Φ), and each statistic's mean and limiting variances.

    `var_empirical` is B(f,f), and `var_efficient` is the bound B(f,Φ)B(Φ,Φ)⁻¹B(Φ,f). Each number
    comes with its `_error`. Where `status` is "not_converged" the numbers are NaN.

    Args:
        estimators: Others to give `mean_<name>` and `var_<name>` for.
        stderr: Also give `sites_<name>`, the sites that each estimator needs for this error.
        tolerance: The relative error asked of variances; a simulation runs until it is reached.
        engine: "auto" or "monte_carlo".
        fit: A wrong model for the efficient estimator to assume.
        settings: Passed to the estimators that take them.
    """
    model, seed = as_model(model), whole_number("seed", seed, 0)
    _positive("stderr", stderr)
    _positive("tolerance", tolerance)
    point, accuracy = model.vector(theta), theory_accuracy(model, tolerance)
    problem = EstimationProblem(
        model, {} if statistics is None else model.statistics(statistics), seed, engine
    )
    asked = [estimators] if isinstance(estimators, str) else estimators
    chosen = build_all(list(dict.fromkeys(["empirical", "efficient", *asked])), problem, settings)
    if fit is not None and len(chosen) > 2:
        raise InputError("a wrong model's limits are known for empirical and efficient only")
    truth = TheoryAtTheta(point, accuracy, problem.engine.evaluate_with_errors(point, accuracy))
    gamma, count = model.gamma(point), len(point)
    status = Status.OUTSIDE_DOBRUSHIN if gamma >= 1 and model.dim > 1 else Status.OK
    if not converged(truth):
        status, truth = (
            Status.NOT_CONVERGED,
            TheoryAtTheta(point, accuracy, [problem.engine.blank(1)]),
        )

    result = xr.Dataset(coords={"parameter": model.parameters, "parameter2": model.parameters})
    result.coords["statistic"] = np.array(list(problem.statistics), str)
    variables: dict[str, Any] = {}

    def add(name: str, dims: tuple[str, ...], long_name: str, *pair: np.ndarray) -> None:
        variables[name] = dims, pair[0], {"long_name": long_name}
        variables[f"{name}_error"] = dims, pair[1], {"long_name": f"error of {name}"}

    def entropy(run: Evaluation) -> np.ndarray:
        return run.pressure - run.mean[:, :count] @ point

    square = ("parameter", "parameter2")
    add("pressure", (), "pressure q", *truth.mean_with_error(lambda run: run.pressure))
    add("entropy", (), "entropy rate H", *truth.mean_with_error(entropy))
    add("moments", _PARAMETER, "U = E Phi", *truth.mean_with_error(lambda run: run.mean[:, :count]))
    add(
        "information",
        square,
        "B(Phi, Phi)",
        *truth.covariance_with_error(lambda run: run.information),
    )
    add("mean", _STATISTIC, "E f", *truth.mean_with_error(lambda run: run.mean[:, count:]))
    add("cross", _BOTH, "B(f, Phi)", *truth.covariance_with_error(lambda run: run.cross))
    add(
        "gradient",
        _BOTH,
        "B(f, Phi) / B(Phi, Phi)",
        *truth.covariance_with_error(lambda run: run.gradient),
    )
    for label, estimator in chosen.items():
        if status == Status.NOT_CONVERGED or not problem.statistics:
            limit = truth.limit(lambda run: run.variance)
        elif fit is not None and label == "efficient":
            limit = misspecified_limit(problem, truth, as_model(fit))
        else:
            limit = estimator.limit(truth)
        add(f"mean_{label}", _STATISTIC, f"limit of {label}", limit.mean, limit.mean_error)
        variance = limit.variance, limit.variance_error
        add(f"var_{label}", _STATISTIC, f"limit of |V| Var of {label}", *variance)
        if stderr is not None:
            needed = np.ceil(limit.variance / stderr**2), limit.variance_error / stderr**2
            add(f"sites_{label}", _STATISTIC, f"sites that {label} needs", *needed)
    in_span = np.array([model.span_weights(f) is not None for f in problem.functions], bool)
    variables["in_span"] = (
        _STATISTIC,
        in_span,
        {"long_name": "the empirical estimator is efficient"},
    )
    variables["theta"] = _PARAMETER, point, {"long_name": "theta"}
    variables["gamma"] = (), gamma, {"long_name": "Dobrushin coefficient"}
    if model.continuous:
        rough = model.cliques.influences(point[None], coarse=True).sum()
        add("gamma", (), "Dobrushin coefficient", np.array(gamma), abs(rough - gamma))
    variables["status"] = (), status.name.lower(), {"long_name": "outcome of the computation"}
    result.attrs = provenance(
        model=model.describe(),
        statistics={name: str(function) for name, function in problem.statistics.items()},
        engine=problem.engine.name,
        seed=str(seed),
        caveat=caveats(chosen),
    )
    return result.assign(variables)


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
