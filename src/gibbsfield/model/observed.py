"""Plain arrays from the containers in which users hold data. No mask or label is passed over."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.errors import InputError
from gibbsfield.model.states import Interval

REPLICATE = "replicate"
_LATTICE_AXIS = re.compile(r"axis\d")  # As `sample` names them.
_UNEVEN = 0.2  # Of the usual step: months and rounded coordinates vary by less, a lost site by 1.
_CONTAINERS = (list, tuple, np.ndarray, pd.Series, pd.DataFrame, xr.DataArray)


def observed_array(data: Any, dim: int) -> np.ndarray:
    """Numbers, NaN where unobserved, with any replicates first and the lattice's axes in order."""
    if type(data) is np.ndarray and data.dtype.kind in "biuf":  # Pooling may ask this 10⁵ times.
        return data
    data = as_labelled(data, dim)
    if isinstance(data, Mapping):
        raise InputError(
            f"the data are several named fields ({', '.join(map(str, list(data)[:3]))}); "
            "choose one, or pass pool=True to take them all under one θ"
        )
    if isinstance(data, xr.DataArray):
        for name in data.dims[-dim:]:
            if name in data.coords:
                _check_even(name, data[name].to_index())
        data = data.values
    elif isinstance(data, list | tuple) and _holds_containers(data):
        data = [observed_array(part, dim) for part in data]
    try:
        if np.ma.isMaskedArray(data):
            return _numbers(np.where(np.ma.getmaskarray(data), np.nan, data.data))
        return _numbers(np.asarray(data))
    except (TypeError, ValueError):
        raise InputError(
            "the data must be one rectangular array of state values, with NaN where unobserved; "
            "pass pool=True for fields of different shapes, and read labels with read_fields"
        ) from None


def as_labelled(data: Any, dim: int) -> Any:
    """A Series, DataFrame or Dataset of one variable as a DataArray, with its axes in order."""
    if isinstance(data, xr.Dataset) and len(data) == 1:
        (variable,) = data.values()
        data = variable.assign_attrs(data.attrs | variable.attrs)
    if isinstance(data, pd.Series | pd.DataFrame):
        data = xr.DataArray(data)
    if isinstance(data, xr.DataArray):
        return data.transpose(*axis_order(data.dims, dim))
    return data


def axis_order(names: Sequence[Hashable], dim: int) -> list[Hashable]:
    """Named axes in the order of an array of fields: any replicates, then axis0, axis1, …."""
    shown = f"the data's dimensions are ({', '.join(map(str, names))})"
    if REPLICATE in names and len(names) != dim + 1:
        raise InputError(f"{shown}, but the model needs {dim} besides {REPLICATE!r}")
    lattice = sorted((name for name in names if _LATTICE_AXIS.fullmatch(str(name))), key=str)
    if len(lattice) > dim:
        raise InputError(
            f"{shown}, but the model's lattice has {dim}; rename one to {REPLICATE!r} to take "
            "its slices as separate fields"
        )
    if len(lattice) < dim:
        lattice = [name for name in names if name != REPLICATE]
    return [*(name for name in names if name not in lattice), *lattice]


def recorded_boundary(data: Any, dim: int) -> str | None:
    """The boundary that `sample` recorded. A part of a torus does not close up: it is a window."""
    if isinstance(data, list | tuple) and _holds_containers(data):
        boundaries = {recorded_boundary(part, dim) for part in data}
        return boundaries.pop() if len(boundaries) == 1 else None
    if not isinstance(data := as_labelled(data, dim), xr.DataArray):
        return None
    sides = data.shape[-dim:]
    if np.ravel(data.attrs.get("sides", sides)).tolist() != list(sides):
        return None
    return data.attrs.get("boundary")


def check_in_interval(values: np.ndarray, interval: Interval) -> None:
    """Refuse continuous values that the model cannot have made. NaN is unobserved, and passes."""
    outside = values[(values < interval.low) | (values > interval.high)]
    if outside.size:
        raise InputError(
            f"the data hold {outside[0]:g}, outside the interval from {interval.low:g} to "
            f"{interval.high:g}; rescale them"
        )


def _holds_containers(items: Sequence[Any]) -> bool:
    return any(issubclass(kind, _CONTAINERS) for kind in set(map(type, items)))


def _numbers(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "cmM":  # numpy would cast these, and lose what they mean.
        raise TypeError
    return np.where(pd.isna(array), np.nan, array.astype(object)).astype(float)


def _check_even(name: Hashable, labels: pd.Index) -> None:
    """Refuse coordinates which say that neighbours in the array are not neighbours in fact."""
    if isinstance(labels, pd.MultiIndex):
        raise InputError(f"the axis {name!r} has several levels of labels; unstack it into axes")
    if isinstance(labels, pd.DatetimeIndex):
        days = labels.tz_localize(None).to_numpy("datetime64[D]")
        if not labels.hasnans and (np.busday_count(days[:-1], days[1:]) == 1).all():
            return  # Successive business days.
    if isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        labels = pd.Index(labels.asi8)
    if len(labels) < 2 or labels.dtype.kind not in "iuf":
        return
    steps = np.diff(labels.to_numpy(float))
    usual = np.median(steps)
    if (uneven := np.flatnonzero(~(abs(steps - usual) < _UNEVEN * abs(usual)))).size:
        raise InputError(
            f"the labels along {name!r} are not evenly spaced, from position {uneven[0]} on. Sort "
            "and reindex the data, with NaN at the gaps; or pass .values to take them as they stand"
        )
