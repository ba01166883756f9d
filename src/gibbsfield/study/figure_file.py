"""The file that holds a study's theory for figures, and how it serves under other names."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.io.atomic import replacing
from gibbsfield.study import figure_theory
from gibbsfield.study.canonical import Canonical
from gibbsfield.study.design import Design

_OWN_COORDINATES = ("estimator", "statistic", "theta", "true_parameter")


def write(design: Design, parts: Sequence[str], path: Path) -> None:
    computed = figure_theory.compute(_as_computed(design), parts)
    with replacing(path) as file:
        computed.assign_attrs(names=json.dumps(names(design))).to_netcdf(file, engine="netcdf4")


def read(design: Design, path: Path | None, theory: Mapping[str, np.ndarray]) -> xr.Dataset:
    """Curves through the design's own points, whose `theory` is given, and through those between
    them; maps and sample fields.
    """
    computed = None
    if path is not None:
        stored = xr.load_dataset(path, engine="netcdf4").drop_vars(
            _OWN_COORDINATES, errors="ignore"
        )
        places = _as_computed(design).places
        ordered = stored.isel({dim: places[dim] for dim in places if dim in stored.dims})
        computed = renamed(ordered, json.loads(stored.attrs["names"]), design)
    at = {
        theta: {name: values[row] for name, values in theory.items()}
        for row, theta in enumerate(design.thetas)
    }
    complete = figure_theory.complete(design, computed, at.__getitem__)
    return complete.drop_vars(_OWN_COORDINATES, errors="ignore")


def _as_computed(design: Design) -> Canonical:
    """The parameters keep the config's order, since that says which runs along a map's axis."""
    return Canonical(design, sort_parameters=False)


def names(design: Design) -> dict[str, list[str]]:
    """Those that the theory for figures holds."""
    return {"parameters": design.model.parameters, "lines": design.lines}


def renamed(found: xr.Dataset, before: Mapping[str, Any], design: Design) -> xr.Dataset:
    """Replace the `names` that were in use `before` by the design's, which have the same order."""
    parameters, lines = (
        dict(zip(before[kind], now, strict=True)) for kind, now in names(design).items()
    )
    found = found.copy()
    for variable in found.variables.values():
        if "parameter" in variable.attrs:
            variable.attrs["parameter"] = parameters[variable.attrs["parameter"]]
    if "curve_sweep" in found:
        sweeps = found["curve_sweep"]
        found["curve_sweep"] = sweeps.copy(data=np.array([lines[name] for name in sweeps.values]))
    return found
