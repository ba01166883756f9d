"""Compare models fitted to the same data."""

from collections.abc import Mapping, Sequence

import xarray as xr

from gibbsfield.api.data import Data, Observations
from gibbsfield.checks import whole_number
from gibbsfield.errors import InputError
from gibbsfield.inference.criteria import information_criteria
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.labelled import by_name, distinct
from gibbsfield.model.local import total_span
from gibbsfield.model.model import Model

_LONG_NAMES = {
    "parameters": "number of parameters",
    "effective_parameters": "Takeuchi's count of parameters, for the actual window",
    "effective_parameters_error": "numerical error of effective_parameters",
    "log_likelihood": "|V| (theta . moments - pressure), or the counts' among full chains",
    "log_likelihood_error": "numerical error of log_likelihood",
    "aic": "Akaike's criterion; smaller is better",
    "aic_error": "numerical error of aic",
    "aic_rank": "1 + the models whose aic is smaller by more than the numerical errors",
    "bic": "Schwarz's criterion; smaller is better",
    "bic_error": "numerical error of bic",
    "bic_rank": "1 + the models whose bic is smaller by more than the numerical errors",
    "gamma": "Dobrushin coefficient at the fitted theta",
    "status": "outcome of the fit",
}


def compare(
    models: Mapping[str, Model | str] | Sequence[str],
    data: Observations,
    *,
    boundary: str | None = None,
    pool: bool = False,
    seed: int = 0,
) -> xr.Dataset:
    """Fit each model to one field, or to pooled ones, and return AIC and BIC along `model`.

    The log-likelihood is |V|·(θ̂·Φ̂ − q(θ̂)). A window with edges or holes knows less than that
    suggests, and the penalties count `effective_parameters` to match. Models whose criteria differ
    by no more than their numerical errors share an `aic_rank` or a `bic_rank`. Full Markov
    families are compared among themselves by the likelihood of their counts (docs/chains.md).

    Args:
        models: A list of families' texts, or a mapping of names to models. All must have the
            same states and dimension.
        data: One field's state values, NaN where unobserved; or several fields, with `pool`.
        boundary: "infinite" or "periodic". By default what `sample` recorded, or "infinite".
        pool: Take `data` as several fields, of any shapes, under one θ.
        seed: Seeds whatever is simulated.

    Returns:
        An xarray Dataset with `log_likelihood`, `effective_parameters`, `aic`, `bic`, `aic_rank`,
        `bic_rank`, `gamma` and `status`.
    """
    seed = whole_number("seed", seed, 0)
    if isinstance(models, str | Model):
        raise InputError("give the models in a list, or in a mapping by name")
    named = by_name(models, "model") or distinct(((str(m), m) for m in models), "model")
    built = {name: as_model(model) for name, model in named.items()}
    if len({(model.states, model.dim) for model in built.values()}) != 1:
        raise InputError("give one or more models, all with the same states and dimension")
    span = total_span(phi for model in built.values() for phi in model.basis)
    observed = Data(next(iter(built.values())), data, boundary, pool, span)
    if len(observed) > 1:
        raise InputError("compare takes one field; pass pool=True to fit several under one θ")
    ((window, rows),) = observed.groups()
    ((_, fields),) = observed.blocks(window, rows)
    columns = information_criteria(list(built.values()), fields, seed)
    variables = {
        name: ("model", columns[name], {"long_name": text}) for name, text in _LONG_NAMES.items()
    }
    attrs = provenance(models={name: model.describe() for name, model in built.items()})
    return xr.Dataset(variables, {"model": list(built)}, attrs | {"sites": window.sites})
