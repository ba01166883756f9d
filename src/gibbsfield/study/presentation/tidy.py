"""Summaries as tidy frames: a row for each case, and a column for each measure."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.estimators.registry import BASELINE
from gibbsfield.study.named.columns import component_columns
from gibbsfield.study.summary.limits import vanishing
from gibbsfield.study.summary.settings import beyond_dobrushin, setting

_ORDER = ("theta", "side", "statistic", "estimator")  # the first varies slowest


def tidy(summary: xr.Dataset, *names: str, **renamed: str) -> pd.DataFrame:
    """A row for each combination of the variables' dimensions, with their Monte Carlo errors.

    A keyword gives a variable another name as a column.
    """
    columns = {}
    for column, name in ({name: name for name in names} | renamed).items():
        columns[column] = summary.variables[name]
        if f"{name}_mcse" in summary:
            columns[f"{column}_mcse"] = summary.variables[f"{name}_mcse"]
    present = dict.fromkeys(dim for variable in columns.values() for dim in variable.dims)
    sizes = {dim: summary.sizes[dim] for dim in (*_ORDER, *present) if dim in present}
    keys = [dim for dim in sizes if dim in summary.coords]
    if "theta" in keys:
        keys.insert(1, "gamma")
    columns = {str(key): summary.variables[key] for key in keys} | columns
    return pd.DataFrame(
        {column: variable.set_dims(sizes).values.ravel() for column, variable in columns.items()}
    )


def by_group(
    frame: pd.DataFrame, keys: list[str], row: Callable[[pd.DataFrame], dict]
) -> pd.DataFrame:
    """One row for each value of `keys`, made by `row` from the rows that have it."""
    groups = frame.groupby(keys, sort=False, dropna=False)
    rows = [dict(zip(keys, key, strict=True)) | row(group) for key, group in groups]
    return pd.DataFrame(rows) if rows else frame[keys]


def mark_beyond_dobrushin(frame: pd.DataFrame, study: xr.Dataset) -> pd.DataFrame:
    """Add a column that marks rows with γ ≥ 1, if the study allows them."""
    if "theta" not in frame or not setting(study, "beyond_dobrushin"):
        return frame
    return frame.assign(beyond_dobrushin=frame["theta"].isin(beyond_dobrushin(study)))


def components(study: xr.Dataset) -> pd.DataFrame:
    """A row for each θ, by its text, and a column for each parameter."""
    return pd.DataFrame(study["true_theta"].transpose("theta", "true_parameter").to_pandas())


def with_components(frame: pd.DataFrame, study: xr.Dataset) -> pd.DataFrame:
    """Add θ's components as numbers, if the frame has a column of the study's θ."""
    known = components(study)
    if "theta" not in frame or not (frame.empty or frame["theta"].isin(known.index).any()):
        return frame
    values = known.reindex(frame["theta"]).set_axis(frame.index)
    # A user's table may have some of them already.
    lacking = [name for name in values if not values[name].equals(frame.get(name))]
    return insert_components(frame, values[lacking])


def insert_components(frame: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """They come after the table's own columns, which so keep their places. The mark stays last."""
    values = values.rename(columns=component_columns(values.columns, frame.columns))
    place = frame.shape[1] - (frame.columns[-1] == "beyond_dobrushin")
    return pd.concat([frame.iloc[:, :place], values, frame.iloc[:, place:]], axis=1)


def with_nonzero_limit(summary: xr.Dataset) -> xr.Dataset:
    """Add `nonzero_limit`, the theory's variance where a ratio to it is defined."""
    return summary.assign(nonzero_limit=summary["limit_variance"].where(~vanishing(summary)))


def with_ratio(frame: pd.DataFrame, name: str, divisor: pd.Series) -> pd.DataFrame:
    """Add `ratio` and its error, for a measure over a value that is taken as exact."""
    return frame.assign(ratio=frame[name] / divisor, ratio_mcse=frame[f"{name}_mcse"] / divisor)


def with_z(frame: pd.DataFrame, value: str, error: str) -> pd.DataFrame:
    """Put `z`, the distance from `theory` in standard errors, in the place of `theory_error`."""
    z = (frame[value] - frame.theory) / np.hypot(frame[error], frame.theory_error)
    return frame.drop(columns="theory_error").assign(z=z)


def mse_ratios(summary: xr.Dataset, *names: str) -> pd.DataFrame:
    """Each other estimator's mean squared error over the baseline's, after the columns `names`."""
    summary = summary.assign(
        ratio=1 / summary["gain"], ratio_mcse=summary["gain_mcse"] / summary["gain"] ** 2
    )
    frame = tidy(summary, *names, "ratio", "missing")
    return frame[frame.estimator != BASELINE]


def slope(frame: pd.DataFrame, name: str) -> tuple[float, float]:
    """The least-squares exponent of a measure against the number of sites, and its error."""
    log_sites = np.log(frame.sites.to_numpy(float))
    centred = log_sites - log_sites.mean()
    weights = centred / (centred**2).sum()
    values = frame[name].to_numpy()
    relative_errors = frame[f"{name}_mcse"].to_numpy() / values
    return float(weights @ np.log(values)), float(np.linalg.norm(weights * relative_errors))


def with_slope(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    def row(group: pd.DataFrame) -> dict[str, float]:
        value, error = slope(group, name)
        return {"slope": value, "slope_mcse": error}

    return frame.merge(by_group(frame, ["theta", "statistic"], row))
