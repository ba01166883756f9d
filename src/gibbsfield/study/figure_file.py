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
    computed = figure_theory.compute(Canonical(design).for_figures(parts), parts)
    with replacing(path) as file:
        computed.assign_attrs(names=json.dumps(names(design))).to_netcdf(file, engine="netcdf4")


def read(
    design: Canonical, parts: Sequence[str], path: Path | None, theory: Mapping[str, np.ndarray]
) -> xr.Dataset:
    """Curves through the design's own points, whose `theory` is given, and through those between
    them; maps and sample fields.
    """
    canonical = design.for_figures(parts)
    computed = None
    if path is not None:
        stored = xr.load_dataset(path, engine="netcdf4")
        stored = stored.drop_vars(_OWN_COORDINATES, errors="ignore")
        ordered = stored.isel(canonical.places, missing_dims="ignore")
        computed = renamed(ordered, json.loads(stored.attrs["names"]), design.given)
    at = {
        theta: {name: values[row] for name, values in theory.items()}
        for row, theta in enumerate(canonical.thetas)
    }
    complete = figure_theory.complete(canonical, computed, at.__getitem__)
    return complete.drop_vars(_OWN_COORDINATES, errors="ignore")


def names(design: Design) -> dict[str, list[str]]:
    """Those that the theory for figures holds."""
    return {"parameters": design.model.parameters, "lines": design.lines}


def renamed(found: xr.Dataset, before: Mapping[str, Any], design: Design) -> xr.Dataset:
    """Replace the `names` that were in use `before` by the design's, place by place."""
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
