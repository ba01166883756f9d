"""What each command prints, as paragraphs and tables. Whatever bears on trust comes first."""

import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
import xarray as xr
from rich.console import RenderableType
from rich.table import Table

from gibbsfield.cli import transition_report
from gibbsfield.cli.console import ABSENT, number, table, with_error
from gibbsfield.estimators.registry import BASELINE
from gibbsfield.limits import PARAMETERS

Parts = Iterator[RenderableType]

_REPLICATES_SHOWN = 10  # As many as fit on a screen.
_NEGLIGIBLE = 0.01  # A numerical error below this share of the standard error is not shown.
_UNWRAPPED = 200  # Columns: a drawn field keeps each of its rows on one line.
_THEORY_WARNINGS = {
    "outside_dobrushin": "θ is outside Dobrushin's region (γ ≥ 1), so the field may not be unique "
    "and the theory gives no guarantee.",
    "not_converged": "The computation did not converge, as happens at or near a phase transition, "
    "so there are no numbers to give. Weaken the dependence.",
}


def _cells(array: xr.DataArray, digits: int = 6) -> list[str]:
    return [number(value, digits) for value in array.values.ravel()]


def _with_errors(result: xr.Dataset, name: str) -> list[str]:
    values = result[name].values.ravel()
    errors = np.ravel(result.get(f"{name}_error", np.zeros_like(values)))
    return list(map(with_error, values, errors))


def _labels(array: xr.DataArray) -> dict[str, list[str]]:
    """A column for each dimension, in the order of the array's entries."""
    rows = list(product(*(array[dim].values for dim in array.dims)))
    return {str(dim): [str(row[i]) for row in rows] for i, dim in enumerate(array.dims)}


def _intervals(lower: xr.DataArray, upper: xr.DataArray) -> list[str]:
    pairs = zip(_cells(lower, 4), _cells(upper, 4), strict=True)
    return [ABSENT if ABSENT in pair else " to ".join(pair) for pair in pairs]


def _caveat(result: xr.Dataset) -> str:
    return f"Caveat: {text}" if (text := result.attrs.get("caveat")) else ""


def theory(result: xr.Dataset, stderr: float | None, fit: str | None) -> Parts:
    status = result["status"].item()
    yield _THEORY_WARNINGS.get(status, "")
    yield _caveat(result)
    yield f"γ = {_with_errors(result, 'gamma')[0]}, engine {result.attrs['engine']}"
    if status == "not_converged":
        return
    yield ", ".join(f"{name} {_with_errors(result, name)[0]}" for name in ("pressure", "entropy"))
    diagonal = result.sel(parameter2=result["parameter"])
    yield table(
        _labels(result["theta"]),
        {
            "θ": _cells(result["theta"], 9),
            "E Φ": _with_errors(result, "moments"),
            "B(Φ,Φ)": _with_errors(diagonal, "information"),
        },
    )
    if not result["statistic"].size:
        return
    yield table(_labels(result["mean"]), {"E f": _with_errors(result, "mean")})
    yield _limits(result, stderr)
    if fit:
        yield f"The efficient estimator assumes the model {fit}."
    if spanned := result["statistic"][result["in_span"]].values.tolist():
        yield f"In the span of the potentials, so with nothing to gain: {', '.join(spanned)}"


def _limits(result: xr.Dataset, stderr: float | None) -> Table:
    result = result.transpose(..., "statistic", "estimator")
    variance = result["limit_variance"]
    # Where the limit is zero, terms of smaller order decide the gain and the sites needed.
    positive = variance > result["limit_variance_error"]
    gain = variance.sel(estimator=BASELINE, drop=True) / variance.where(positive)
    columns = {}
    if (abs(result["limit_mean"] - result["mean"]) > result["mean_error"]).any():
        columns["tends to"] = _with_errors(result, "limit_mean")
    columns["|V|·Var"] = _with_errors(result, "limit_variance")
    columns["gain"] = _cells(gain, 3)
    if stderr is not None:
        needed = [result[f"sites_{label}"] for label in result["estimator"].values]
        sites = np.where(positive, np.transpose(needed), np.nan).ravel()
        columns[f"sites for s.e. {stderr:g}"] = [
            ABSENT if np.isnan(n) else f"{n:,.0f}" for n in sites
        ]
    return table(_labels(variance), columns)


def sample(field: xr.DataArray, show_values: bool) -> Parts:
    attrs = field.attrs
    quality = f"{attrs['quality']}, by {attrs['method']}"
    if "sweeps" in attrs:
        quality += f" with {attrs['sweeps']:,} sweeps"
    if bound := attrs.get("total_variation_bound"):
        quality += f", total variation at most {bound:.1g}"
    count = "1 field" if len(field) == 1 else f"{len(field):,} fields"
    shape = "×".join(map(str, field.shape[1:]))
    yield f"{count} of {shape}, boundary {attrs['boundary']}, seed {attrs['seed']}: {quality}."
    if show_values:
        yield np.array2string(field.values[0], max_line_width=_UNWRAPPED, precision=3)
        yield "This is the first field. Save all values with -o FILE.nc, or print them with --json."


def estimate(result: xr.Dataset, model: str) -> Parts:
    batch = "replicate" in result.dims
    if batch:
        yield _batch_advice(result)
    elif "advice" in result:
        yield str(result["advice"].item())
    yield _caveat(result)
    states = result.attrs["states"]
    described = f"{model}, states {states}" if states else model
    yield f"Data:  {result.attrs['data']}\nModel: {described}"
    if batch:
        yield from _batch(result)
        return
    yield _estimates(result)
    outcomes = zip(result["estimator"].values, result["outcome"].values, strict=True)
    yield "\n".join(f"Status of {label}: {why}" for label, why in outcomes if why != "ok")
    yield _tests(result)
    yield from transition_report.parts(result, _interval_heading(result))
    if result.sizes["parameter"] <= PARAMETERS:  # A large Markov family's would fill the screen.
        yield _parameters(result)
    notes = [f"{result['sites'].item():,} observed sites."]
    if result["gamma"].notnull():
        notes.append(f"γ(θ̂) = {result['gamma'].item():.4f}.")
    if draws := result["bootstrap"].item():
        notes.append(f"Efficient intervals and p-values are from {draws:,} bootstrap draws.")
    yield " ".join(notes)


def _tests(result: xr.Dataset) -> Table | str:
    p_values = {}
    if result["p_value"].notnull().any():
        for name, p_value in result["p_value"].to_series().items():
            p_values[f"the model, by {name}"] = p_value
        p_values["the model, jointly"] = result["p_joint"].item()
    if result["p_pooled"].notnull():
        p_values["pooled fields alike"] = result["p_pooled"].item()
    if not p_values:
        return ""
    return table(
        {"test of": list(p_values)}, {"p-value": [number(p, 3) for p in p_values.values()]}
    )


def _interval_heading(result: xr.Dataset) -> str:
    return f"{100 * result.attrs['level']:g}% interval"


def _estimates(result: xr.Dataset) -> Table:
    result = result.transpose(..., "statistic", "estimator")
    columns = {
        "value": _cells(result["value"]),
        "s.e.": _cells(result["stderr"], 3),
        _interval_heading(result): _intervals(result["lower"], result["upper"]),
    }
    # Only simulation leaves a numerical error that matters beside the standard error.
    if (result["value_error"] > _NEGLIGIBLE * result["stderr"]).any():
        columns["numerical error"] = _cells(result["value_error"], 2)
    holds = xr.where(result["lower"].notnull(), result["holds"], ABSENT)
    columns["holds"] = holds.values.ravel().tolist()
    return table(_labels(result["value"]), columns)


def _parameters(result: xr.Dataset) -> Table:
    columns = {"mean of Φ": _cells(result["moments"])}
    if result["theta"].notnull().any():
        columns |= {"θ": _cells(result["theta"]), "s.e.": _cells(result["theta_stderr"], 3)}
        columns[_interval_heading(result)] = _intervals(
            result["theta_lower"], result["theta_upper"]
        )
    for label in result["estimator"].values:
        if (name := f"theta_{label}") in result:
            columns[f"θ, {label}"] = _cells(result[name])
            if f"{name}_stderr" in result:
                columns[f"s.e., {label}"] = _cells(result[f"{name}_stderr"], 3)
    return table(_labels(result["moments"]), columns)


def _batch_advice(result: xr.Dataset) -> str:
    if "advice" not in result:
        return ""
    statuses = Counter(result["status"].values.tolist())
    listed = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in statuses.items())
    passed = int(result["not_rejected"].sum())
    return (
        "Report the empirical intervals, which need no model. The efficient ones hold only if the "
        f"model is exact. Fits: {listed}. The model was tested and not rejected in {passed:,} of "
        f"the {statuses['ok']:,} replicates whose fit is ok."
    )


def _batch(result: xr.Dataset) -> Parts:
    values = result["value"].transpose(..., "statistic", "estimator")
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Too few values.
        mean = values.mean("replicate")
        spread = values.std("replicate", ddof=1)
    columns = {
        "replicates with a value": [f"{n:,}" for n in values.count("replicate").values.flat],
        "their mean": _cells(mean),
        "their s.d.": _cells(spread, 3),
    }
    yield table(_labels(mean), columns)
    yield _estimates(result.isel(replicate=slice(_REPLICATES_SHOWN)))
    shown = f"These are the first {_REPLICATES_SHOWN}. " if len(values) > _REPLICATES_SHOWN else ""
    yield f"{shown}For each replicate's θ̂, test and advice, use -o FILE.nc or --json."


def _preference(result: xr.Dataset, criterion: str) -> str:
    """Models within each other's numerical errors share the first rank, and none is preferred."""
    best = result["model"][result[f"{criterion}_rank"] == 1].values.tolist()
    if len(best) == 1:
        return f"{criterion.upper()} prefers {best[0]}"
    return f"{criterion.upper()} ties {' with '.join(best)}"


def compare(result: xr.Dataset) -> Parts:
    ranked = result.sortby(result["aic"].fillna(np.inf))
    if ranked["aic"].isnull().all():
        yield "No model could be fitted, so there is no ranking."
    else:
        yield f"{_preference(ranked, 'aic')}, and {_preference(ranked, 'bic')}."
    yield f"Data: {result.attrs['data']}"
    columns = {"parameters": _cells(ranked["parameters"])}
    for heading, values in {
        "effective": ranked["effective_parameters"],
        "log-likelihood": ranked["log_likelihood"],
        "error": ranked["log_likelihood_error"],
        "AIC": ranked["aic"],
        "ΔAIC": ranked["aic"] - ranked["aic"].fillna(np.inf).min(),
        "BIC": ranked["bic"],
        "γ": ranked["gamma"],
    }.items():
        columns[heading] = [ABSENT if np.isnan(x) else f"{x:.2f}" for x in values.values]
    columns["AIC rank"] = _cells(ranked["aic_rank"])
    columns["BIC rank"] = _cells(ranked["bic_rank"])
    columns["status"] = ranked["status"].values.tolist()
    yield table(_labels(ranked["aic"]), columns)
