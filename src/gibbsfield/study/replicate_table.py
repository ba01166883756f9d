"""A study's replicates as one long table."""

from os import PathLike
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.errors import InputError
from gibbsfield.estimators.registry import BOUND
from gibbsfield.study.dataset import open_study
from gibbsfield.study.named.columns import REPLICATES, component_columns
from gibbsfield.study.summary.settings import is_misspecified, outcome_names, setting
from gibbsfield.study.summary.theta_hat import stored_names

_ROW = ("replicate", "estimator", "statistic")  # within one θ and side; the first varies slowest
_NEEDED = ("estimate", "outcome", "replicates", "target", "true_theta", "gamma")
# The variable that each column of numbers is read from.
_NUMBERS = {name: name for name in ("gamma", "estimate", "stderr", "lower", "upper")}
_NUMBERS["truth"] = "target"


def tidy(
    dataset: xr.Dataset | str | PathLike[str], *, of: Literal["statistics", "theta"] = "statistics"
) -> pd.DataFrame:
    """A study's results, with a row for each replicate, estimator and statistic.

    This is the long table that R's rsimsum, ggplot2 and seaborn take. It needs about 80 bytes a
    row, so choose a part of a large study first: only that part is read from the file.

    Args:
        dataset: The path of `datasets/<study>.nc`, or that file as xarray opens it, or any part
            of it that `.sel` or `.isel` has chosen.
        of: With "theta" the table is of θ̂, for the estimators that have one. It has `parameter`
            in the place of `statistic`, and nothing stands in for a fit that failed.

    Returns:
        The columns `study`, `theta`, `gamma`, one for each component of θ, `side`, `replicate`,
        `estimator`, `statistic`, `estimate`, `stderr`, `lower`, `upper`, `truth`, `outcome` and
        `intervals`. Only the first `intervals` replicates have a standard error and an interval.
        Where `outcome` is `no_solution` or `not_converged`, `estimate` is the empirical value.
        `replicate` counts from 0 among those that were chosen.

    Raises:
        InputError: If it is not the dataset of a study.
    """
    if of not in ("statistics", "theta"):
        raise InputError(f"of must be 'statistics' or 'theta', not {of!r}")
    if isinstance(dataset, str | PathLike):
        with open_study(dataset) as opened:
            return tidy(opened, of=of)
    if not isinstance(dataset, xr.Dataset):
        raise InputError(
            f"tidy takes a study's dataset or its path, not a {type(dataset).__name__}"
        )
    if lacking := [name for name in _NEEDED if name not in dataset]:
        raise InputError(
            f"tidy needs a study's dataset, as in datasets/<study>.nc; this has no {lacking[0]!r}"
        )

    if of == "theta":
        dataset = _by_parameter(dataset)
    cases = [
        dataset.isel(theta=theta, side=side, missing_dims="ignore")
        for theta in range(dataset.sizes.get("theta", 1))
        for side in range(dataset.sizes.get("side", 1))
    ]
    if "replicate" in dataset.dims:
        cases = list(map(_without_padding, cases))
    else:  # One replicate was chosen.
        cases = list(filter(_is_real, cases))
    ends = np.cumsum([0, *(np.prod(list(_sizes(case).values())) for case in cases)])

    # Each column is allocated once and filled in place, so no second copy is ever held.
    names = _names(dataset)
    components = component_columns(_values(dataset, "true_parameter"))
    types = {name: np.min_scalar_type(-len(known) - 1) for name, known in names.items()}
    types |= dict.fromkeys([*_NUMBERS, *components.values()], np.dtype(float))
    # Sides are as wide as usual, so that side**3 cannot overflow.
    present = {*dataset.dims, *dataset.coords}
    types |= {name: np.dtype(int) for name in ("side", "replicate") if name in present}
    if "interval_replicates" in dataset:
        most = int(dataset["interval_replicates"].values.max(initial=0))
        types["intervals"] = np.min_scalar_type(-most - 1)
    columns = {name: np.empty(ends[-1], dtype) for name, dtype in types.items()}
    for case, start, end in zip(cases, ends, ends[1:], strict=False):
        sizes = _sizes(case)
        source = _with_theta_hat(case) if of == "theta" else case
        for name, column in columns.items() if end > start else ():
            variable = _variable(source, name, names, list(components.values()))
            column[start:end].reshape(*sizes.values())[...] = variable.set_dims(sizes).values

    order = list(REPLICATES)
    order[order.index("side") : order.index("side")] = components.values()
    texts = {name: pd.Categorical.from_codes(columns[name], known) for name, known in names.items()}
    table = columns | texts
    headings = {"statistic": "parameter"} if of == "theta" else {}
    ordered = {headings.get(name, name): table[name] for name in order if name in table}
    return pd.DataFrame(ordered, copy=False)


def _by_parameter(dataset: xr.Dataset) -> xr.Dataset:
    """The estimators that have a θ̂, with the parameters in the place of the statistics."""
    has_one = [stored_names(label)[0] in dataset for label in _values(dataset, "estimator")]
    if not any(has_one):
        raise InputError("none of these estimators has a θ̂ of its own, as efficient has")
    dataset = dataset.isel(estimator=np.flatnonzero(has_one), missing_dims="ignore")
    dataset = dataset.drop_dims("statistic", errors="ignore")
    return dataset.drop_vars("statistic", errors="ignore").rename(parameter="statistic")


def _with_theta_hat(case: xr.Dataset) -> xr.Dataset:
    """One case of `_by_parameter`, with θ̂ under the names that estimates have."""
    each = []
    for label in _values(case, "estimator"):
        names = dict(zip(("estimate", "stderr"), stored_names(label), strict=True))
        if label == BOUND:  # Only its θ̂ has intervals.
            names |= {"lower": "theta_lower", "upper": "theta_upper"}
        empty = xr.full_like(case[names["estimate"]], np.nan)
        parts = ("estimate", "stderr", "lower", "upper")
        each.append(xr.Dataset({part: case.get(names.get(part), empty).variable for part in parts}))
    fits = xr.concat(each, "estimator") if "estimator" in case.dims else each[0]
    meanings = outcome_names(case)
    failed = case["outcome"].isin([meanings.index("no_solution"), meanings.index("not_converged")])
    fits = fits.where(~failed.variable)

    drawn_at = dict(zip(_values(case, "true_parameter"), np.ravel(case["true_theta"]), strict=True))
    shift = setting(case, "shift") or {}
    truth = [
        drawn_at.get(name, np.nan) + shift.get(name, 0) / float(case["sites"]) ** 0.5
        for name in _values(case, "statistic")
    ]
    target = xr.Variable("statistic", np.where(is_misspecified(case), np.nan, truth))
    target = target if "statistic" in case.dims else target[0]
    return case.assign(fits.data_vars).assign(target=target)


def _sizes(case: xr.Dataset) -> dict[str, int]:
    return {dim: case.sizes.get(dim, 1) for dim in _ROW}


def _values(dataset: xr.Dataset, name: str) -> list[str]:
    return np.atleast_1d(dataset[name].values).tolist() if name in dataset.coords else []


def _without_padding(case: xr.Dataset) -> xr.Dataset:
    """Every case is stored as long as the longest. Its real replicates come first."""
    case = case.isel(replicate=slice(int(case["replicates"])))
    # A selection that skips the first replicates reaches the padding sooner.
    is_real = _is_real(case)
    return case if is_real.all() else case.isel(replicate=np.flatnonzero(is_real))


def _is_real(case: xr.Dataset) -> np.ndarray:
    outcome = case["outcome"].variable
    return (outcome >= 0).any([dim for dim in outcome.dims if dim != "replicate"]).values


def _names(dataset: xr.Dataset) -> dict[str, list[str]]:
    """The values that each column of text can take. A selection may have dropped a coordinate."""
    coordinates = [name for name in ("theta", "estimator", "statistic") if name in dataset.coords]
    names = {name: list(dict.fromkeys(_values(dataset, name))) for name in coordinates}
    study = {"study": [dataset.attrs["study"]]} if "study" in dataset.attrs else {}
    return study | names | {"outcome": outcome_names(dataset)}


def _variable(
    case: xr.Dataset, name: str, names: dict[str, list[str]], components: list[str]
) -> xr.Variable:
    """A column's values in one case. Text is given by its place in `names`."""
    if name in components:
        return xr.Variable((), np.atleast_1d(case["true_theta"].values)[components.index(name)])
    if name in _NUMBERS:  # A study without intervals has no variables for them.
        return case.variables.get(_NUMBERS[name], xr.Variable((), np.nan))
    if name == "intervals":
        return case["interval_replicates"].variable
    if name == "study":
        return xr.Variable((), 0)
    if name in names and name != "outcome":
        places = [names[name].index(value) for value in _values(case, name)]
        return xr.Variable(name, places) if name in case.dims else xr.Variable((), places[0])
    return case[name].variable
