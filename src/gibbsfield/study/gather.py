"""Write a study's dataset, in bounded memory. Here its numbers get their names and their level.

The same writes are made in the same order however the replicates were divided into chunks, and
if they come from an earlier dataset, so the file's bytes do not depend on that.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.inference.intervals import theta_limits, value_limits
from gibbsfield.io.atomic import replacing
from gibbsfield.io.provenance import provenance
from gibbsfield.model.local import total_span
from gibbsfield.model.ranges import ranges
from gibbsfield.study import figure_file, traits
from gibbsfield.study.canonical import Canonical
from gibbsfield.study.config import PRESENTATION
from gibbsfield.study.contents import LIMITS, PARTS, Column, Numbers
from gibbsfield.study.dataset import VARIABLES, netcdf
from gibbsfield.study.design import Design
from gibbsfield.study.from_chunks import FromChunks
from gibbsfield.study.from_dataset import FromDataset
from gibbsfield.study.parameters import label, vector

# Replicates in one of netCDF's own chunks. The last is stored whole, so they are short.
_STORED_ROWS = 1024
_WRITTEN_ROWS = 32768  # replicates held in memory at once
_CACHE_BYTES = 2**20  # for each variable: its chunks are written once, and not read back
_NO_STATUS = -1


def gather(
    design: Design,
    path: Path,
    keys: Mapping[str, str],
    *,
    replicates: Sequence[Path],
    theory: Sequence[Path],
    for_figures: Path | None,
) -> None:
    """Write the dataset from chunks. Its `keys` are stored as attributes."""
    canonical = Canonical(design)
    numbers = FromChunks(canonical, replicates, theory)
    figures = figure_file.read(
        canonical, json.loads(keys["figure_parts"]), for_figures, numbers.values
    )
    _write(canonical, path, keys, numbers, figures)


def remake(
    design: Design, path: Path, keys: Mapping[str, str], *, earlier: Path, for_figures: Path | None
) -> None:
    """Write the dataset from an `earlier` one that has the same numbers."""
    canonical = Canonical(design)
    with netcdf(earlier) as stored:
        numbers = FromDataset(canonical, stored)
        if stored.figures_key == keys["figures_key"]:
            others = _values(design, numbers)
            kept = {
                name: numbers.variable(name) for name in numbers.variables if name not in others
            }
            figures = figure_file.renamed(xr.Dataset(kept), json.loads(stored.names), design)
        else:
            parts = json.loads(keys["figure_parts"])
            figures = figure_file.read(canonical, parts, for_figures, numbers.values)
        _write(canonical, path, keys, numbers, figures)


def _write(
    canonical: Canonical, path: Path, keys: Mapping[str, str], numbers: Numbers, figures: xr.Dataset
) -> None:
    design = canonical.given
    with _created(path) as dataset:
        attributes = _attributes(design) | {"places": json.dumps(canonical.places)}
        dataset.setncatts(attributes | numbers.attributes | dict(keys))
        for name, value in _values(design, numbers).items():
            dims, long_name = VARIABLES[name]
            _store(dataset, name, dims.split(), np.asarray(value), {"long_name": long_name})
        for name in sorted(map(str, figures.variables)):
            variable = figures.variables[name]
            attributes = {"long_name": VARIABLES[name][1]} | variable.attrs
            _store(dataset, name, list(map(str, variable.dims)), variable.values, attributes)
        _write_replicates(dataset, design, numbers)


@contextmanager
def _created(path: Path) -> Iterator[Any]:
    try:
        with replacing(path) as partial, netcdf(partial, "w") as dataset:
            yield dataset
    except (RuntimeError, PermissionError) as error:
        # The library hides the cause of a failed write behind "HDF error" or "Permission denied".
        raise OSError(f"cannot write {path} ({error}); is the disk full?") from None


def _attributes(design: Design) -> dict[str, Any]:
    study = design.study
    return provenance(
        study=study.name,
        config=json.dumps(study.model_dump(exclude=PRESENTATION)),
        model=design.model.describe(),
        fitted_model=design.fitted.describe(),
        traits=traits.to_store(study.estimators, design.folder),
        names=figure_file.names(design),
        seed=design.seed,
        boundary=study.boundary,
        dim=design.model.dim,
        level=study.level,
    )


def _values(design: Design, numbers: Numbers) -> dict[str, Any]:
    """All variables but the replicates and the theory for figures."""
    values = _design(design) | numbers.values
    if design.study.alpha is not None:
        alpha = vector(design.model, design.study.alpha)
        values["lan_variance"] = values["information"] @ alpha @ alpha
        values["lan_variance_error"] = values["information_error"] @ abs(alpha) @ abs(alpha)
    return values


def _design(design: Design) -> dict[str, Any]:
    model = design.model
    points = design.points
    functions = design.statistics.values()
    return {
        "theta": [label(model, theta) for theta in design.thetas],
        "side": list(design.sides),
        "estimator": design.estimator_labels,
        "statistic": list(design.statistics),
        **dict.fromkeys(("parameter", "parameter2"), design.fitted.parameters),
        **dict.fromkeys(("true_parameter", "true_parameter2"), model.parameters),
        "true_theta": design.thetas,
        "gamma": [design.gamma[theta] for theta in design.thetas],
        "sweep": [point.sweep for point in points],
        "swept": [model.parameters[point.swept] for point in points],
        "position": [point.theta[point.swept] for point in points],
        "sites": [design.sites(side) for side in design.sides],
        "shape": [design.shape(side) for side in design.sides],
        "statistic_span": [total_span([function]) for function in functions],
        "model_span": design.fitted.reach,
        "expression": list(design.study.statistics.values()),
        "in_span": [design.fitted.span_weights(function) is not None for function in functions],
    }


def _store(
    dataset: Any, name: str, dims: Sequence[str], array: np.ndarray, attributes: dict[str, Any]
) -> None:
    for dim, size in zip(dims, array.shape, strict=True):
        if dim not in dataset.dimensions:
            dataset.createDimension(dim, size)
    kind: Any = {"U": str, "O": str, "b": np.int8}.get(array.dtype.kind, array.dtype)
    variable = dataset.createVariable(name, kind, dims)
    variable.setncatts(attributes)
    if array.dtype == bool:
        variable.setncattr("dtype", "bool")  # xarray's convention
    variable[:] = array.astype(object if kind is str else kind)


def _write_replicates(dataset: Any, design: Design, numbers: Numbers) -> None:
    counts = numbers.values["replicates"]
    dataset.createDimension("replicate", counts.max())
    for name, column in sorted(numbers.columns.items()):
        _create_column(dataset, name, column)
    ends = ranges(list(design.statistics.values()), design.fitted.states)
    for (theta, side), count in np.ndenumerate(counts):
        for start in range(0, count, _WRITTEN_ROWS):
            rows = numbers.rows(theta, side, start, start + _WRITTEN_ROWS)
            with_intervals = numbers.values["interval_replicates"][theta, side] - start
            if with_intervals > 0:
                first = {name: values[:with_intervals] for name, values in rows.items()}
                rows |= _limits(first, ends, design.study.level)
            for name in sorted(rows):
                if len(values := _filled(rows[name])):
                    dataset[name][theta, side, start : start + len(values)] = values


def _create_column(dataset: Any, name: str, column: Column) -> None:
    longest, *further = (len(dataset.dimensions[dim]) for dim in ("replicate", *column.dims))
    variable = dataset.createVariable(
        name,
        column.kind,
        ("theta", "side", "replicate", *column.dims),
        fill_value=_NO_STATUS if np.issubdtype(column.kind, np.integer) else np.nan,
        chunksizes=[1, 1, min(longest, _STORED_ROWS), *further],
        fletcher32=True,
    )
    variable.set_var_chunk_cache(_CACHE_BYTES)
    variable.setncatts(column.attributes)


def _limits(rows: Mapping[str, np.ndarray], ends: np.ndarray, level: float) -> dict[str, Any]:
    parts = {part: rows[name] for part, name in PARTS.items()}
    of_values = value_limits(rows["stderr"], parts, ends, level)
    of_theta = theta_limits(rows["theta_hat"], rows["theta_stderr"], level)
    return dict(zip(LIMITS, [*of_values, *of_theta], strict=True))


def _filled(rows: np.ndarray) -> np.ndarray:
    """Up to the last replicate that has a number. What is never written takes no disk."""
    has_number = ~np.isnan(rows).reshape(len(rows), -1).all(axis=1)
    return rows[: np.flatnonzero(has_number).max(initial=-1) + 1]
