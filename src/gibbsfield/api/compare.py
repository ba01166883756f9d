"""Compare models fitted to the same data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.api.data import Data
from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.errors import InputError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import EstimatorSet
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.local import total_span
from gibbsfield.model.model import Model

_LONG_NAMES = {
    "parameters": "number of parameters",
    "log_likelihood": "|V| (theta . moments - pressure) at the fitted theta",
    "log_likelihood_error": "numerical error of log_likelihood",
    "aic": "Akaike's criterion; smaller is better",
    "bic": "Schwarz's criterion; smaller is better",
    "gamma": "Dobrushin coefficient at the fitted theta",
    "status": "outcome of the fit",
}


def compare(
    models: Mapping[str, Model | str] | Sequence[str],
    data: Any,
    *,
    boundary: str | None = None,
    pool: bool = False,
    seed: int = 0,
) -> xr.Dataset:
    """Fit each model to one field, or to pooled ones, and return AIC and BIC along `model`.

    The log-likelihood is |V|·(θ̂·Φ̂ − q(θ̂)), which leaves out terms of the order of the boundary.
    """
    named = models if isinstance(models, Mapping) else {str(model): model for model in models}
    built = {str(name): as_model(model) for name, model in named.items()}
    if len({(model.states, model.dim) for model in built.values()}) != 1:
        raise InputError("give one or more models, all with the same states and dimension")
    span = total_span(phi for model in built.values() for phi in model.basis)
    observed = Data(next(iter(built.values())), data, boundary, pool, span)
    if len(observed) > 1:
        raise InputError("compare takes one field; pass pool=True to fit several under one θ")
    ((window, rows),) = observed.groups()
    ((_, fields),) = observed.blocks(window, rows)
    table = []
    for model in built.values():
        problem, count = EstimationProblem(model, {"first": model.basis[0]}, seed), len(model.basis)
        found = EstimatorSet(problem, ["efficient"])(fields, np.random.default_rng(seed), False)
        status, theta = Status(found["status"][0]), found["theta"][0]
        likelihood = error = np.nan
        if status < Status.NO_SOLUTION:
            accuracy = Accuracy(1e-8, 1e-3)
            truth = TheoryAtTheta(
                theta, accuracy, problem.engine.evaluate_with_errors(theta, accuracy)
            )
            pressure, error = window.sites * np.array(
                truth.mean_with_error(lambda run: run.pressure)
            )
            likelihood = window.sites * theta @ found["moments"][0] - pressure
        criteria = np.array([2, np.log(window.sites)]) * count - 2 * likelihood
        table.append((count, likelihood, error, *criteria, found["gamma"][0], status.name.lower()))
    columns = zip(_LONG_NAMES.items(), zip(*table, strict=True), strict=True)
    variables = {name: ("model", list(row), {"long_name": text}) for (name, text), row in columns}
    attrs = provenance(models={name: model.describe() for name, model in built.items()})
    return xr.Dataset(variables, {"model": list(built)}, attrs | {"sites": window.sites})
