"""Flat pictures of the data and of a draw from the fitted model, stored beside the estimates."""

import json
from collections.abc import Sequence
from functools import partial
from math import ceil, prod

import numpy as np
import xarray as xr

import gibbsfield as gf
from gibbsfield.analysis.data_file import DataFile
from gibbsfield.errors import SamplingError
from gibbsfield.estimators.base import Estimator
from gibbsfield.model.states import Interval

_LINE = 100  # A sequence is set in lines, like text.
_LONGEST = {1: 20 * _LINE, 2: 384}  # Past this, single sites could not be told apart in print.
_LONGEST_IN_SLICE = 96  # The draw beside a slice needs a whole volume around it.
_SWEEPS = 2000  # Where no exact draw can be had: enough for the eye.


def with_pictures(
    result: xr.Dataset, data_file: DataFile, seed: int, estimators: Sequence[Estimator] = ()
) -> xr.Dataset:
    """Add `picture`[panel, row, column] to the result for one field. A panel's name is its title.

    Of several replicates, only the first is kept. So are the colours and markers of `estimators`,
    since the figure is drawn without the user's module.
    """
    model = data_file.model
    name, data = next(iter(data_file.arrays.items()))
    title = f"Data, {name}" if len(data_file.arrays) > 1 else "Data"
    if "replicate" in result.dims:
        result = result.isel(replicate=0)
        data = data[0]
        title = "Data, replicate 0"
    part, description = _visible(data)
    panels = {title + description: part}
    if np.isfinite(result["theta"]).all():
        boundary = data_file.boundary if part.shape == data.shape else "infinite"
        draw = partial(gf.sample, model, result["theta"], part.shape, seed=seed, boundary=boundary)
        title = "A draw from the fitted model"
        try:
            field = draw()
        except SamplingError:
            field = draw(sweeps=_SWEEPS)
            title += f" (approximate: {_SWEEPS:,} sweeps)"
        panels[title] = np.where(np.isnan(part), np.nan, field[0])
    states = model.states
    attrs: dict[str, object]
    if isinstance(states, Interval):
        attrs = {"interval": [states.low, states.high]}
    else:
        attrs = {"states": list(states), "legend": json.dumps(data_file.legend)}
    pictures = np.array([_flat(panel) for panel in panels.values()])
    picture = ("panel", "row", "column"), pictures, attrs | {"long_name": "states, for the figure"}
    looks = {
        each.label: {"colour": each.traits.colour, "marker": each.traits.marker}
        for each in estimators
    }
    result = result.assign_attrs(traits=json.dumps(looks))
    return result.assign(picture=picture).assign_coords(panel=list(panels))


def _visible(data: np.ndarray) -> tuple[np.ndarray, str]:
    """The part to show, with all its axes, and words that say which part it is."""
    longest = _LONGEST.get(data.ndim, _LONGEST_IN_SLICE)
    sides = [1] * (data.ndim - 2) + [min(side, longest) for side in data.shape[-2:]]
    starts = [(whole - side) // 2 for whole, side in zip(data.shape, sides, strict=True)]
    part = data[tuple(slice(a, a + side) for a, side in zip(starts, sides, strict=True))]
    description = ""
    if part.shape != data.shape:
        kind = "slice" if data.ndim > 2 else "sites"
        description = f": the middle {'×'.join(map(str, sides[-2:]))} {kind}"
    if data.ndim == 1 and part.size > _LINE:
        description += f", {_LINE} to a line"
    return part.astype(float), description


def _flat(part: np.ndarray) -> np.ndarray:
    if part.ndim > 1:
        return part.reshape(part.shape[-2:])
    shape = ceil(part.size / _LINE), min(part.size, _LINE)
    return np.pad(part, (0, prod(shape) - part.size), constant_values=np.nan).reshape(shape)
