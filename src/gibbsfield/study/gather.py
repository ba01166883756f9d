"""Join a study's chunks and theory into one dataset, in bounded memory.

The same writes are made in the same order however the replicates were divided into chunks, so
the file's bytes do not depend on that.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby, product
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from gibbsfield.io.atomic import replacing
from gibbsfield.io.provenance import provenance
from gibbsfield.model.local import total_span
from gibbsfield.study import archive, sweeps
from gibbsfield.study.chunks import Chunk, Shelf
from gibbsfield.study.dataset import VARIABLES, stored_name
from gibbsfield.study.design import Design, Theta, theta_id

Columns = dict[str, np.ndarray]

_STORED_ROWS, _WRITTEN_ROWS = 2048, 32768
_CODES = ("status", "outcome")


def gather(design: Design, files: list[Path], fingerprint: str, path: Path) -> None:
    """`files` lie in work/<stage>/<study>/<key>/. Damaged ones are removed, to be made again."""
    if damaged := [file for file in files if not archive.intact(file)]:
        for file in damaged:
            file.unlink()
        names = ", ".join(map(str, damaged))
        raise archive.DamagedFile(f"removed the damaged {names}; run the same command again")
    stages = defaultdict(list)
    for file in files:
        stages[file.parents[2].name].append(file)
    theory: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in chain.from_iterable(map(archive.read, stages["theory"])):
        theory[name.split("/")[0]][name.split("/")[1]] = value
    sketch = dict(chain.from_iterable(map(archive.read, stages["sketches"])))
    replicates = _Replicates(design, stages["chunks"])
    values = _design(design) | _theory(design, theory) | _sketches(design, theory, sketch)
    values["total_variation"] = [
        [replicates.about(point.theta, side)["total_variation"] for side in design.replicates]
        for point in design.points
    ]
    about = theory[theta_id(design.points[0].theta)]["about"]
    with _created(path) as dataset:
        dataset.setncatts(_attributes(design) | about | {"fingerprint": fingerprint})
        for name, value in values.items():
            _store(dataset, name, np.asarray(value))
        for name in ("map_y", "map_x", "gain_y", "gain_x") if "map_gain" in values else ():
            dataset[name].parameter = design.model.parameters[name.endswith("x")]
        replicates.write(dataset)


@contextmanager
def _created(path: Path) -> Iterator[netCDF4.Dataset]:
    try:
        with replacing(path) as partial, netCDF4.Dataset(partial, "w") as dataset:
            yield dataset
    except (RuntimeError, PermissionError) as error:
        # The library hides the cause of a failed write behind "HDF error" or "Permission denied".
        raise OSError(f"cannot write {path} ({error}); is the disk full?") from None


def _attributes(design: Design) -> dict[str, Any]:
    study = design.study
    return provenance(
        study=study.name,
        title=study.title or study.name,
        config=json.dumps(study.model_dump()),
        model=design.model.describe(),
        fitted_model=design.fitted.describe(),
        seed=design.seed,
        boundary=study.boundary,
        dim=design.model.dim,
        level=study.level,
        check=int(study.check),
    )


def _design(design: Design) -> dict[str, Any]:
    model, points, statistics = design.model, design.points, design.statistics
    return {
        "theta": [sweeps.label(model, point.theta) for point in points],
        "side": list(design.replicates),
        "estimator": design.study.estimators,
        "statistic": list(statistics),
        **dict.fromkeys(("parameter", "parameter2"), design.fitted.parameters),
        **dict.fromkeys(("true_parameter", "true_parameter2"), model.parameters),
        "true_theta": [point.theta for point in points],
        "gamma": list(design.gamma.values()),
        "sweep": [point.sweep for point in points],
        "swept": [model.parameters[point.swept] for point in points],
        "position": [point.theta[point.swept] for point in points],
        "replicates": list(design.replicates.values()),
        "interval_replicates": np.minimum(list(design.replicates.values()), design.intervals),
        "sites": list(design.sites.values()),
        "shape": [design.shape(side) for side in design.replicates],
        "statistic_span": [total_span([function]) for function in statistics.values()],
        "model_span": design.fitted.reach,
        "expression": list(design.study.statistics.values()),
        "in_span": [design.fitted.span_weights(f) is not None for f in statistics.values()],
    }


def _theory(design: Design, theory: dict[str, dict[str, Any]]) -> dict[str, Any]:
    rows = [theory[theta_id(point.theta)] for point in design.points]
    values = {name: np.array([row[name] for row in rows]) for name in rows[0] if name != "about"}
    for end in ("", "_error"):
        drawn = product(design.points, design.replicates)
        means = [
            theory[theta_id(design.drawn_at(p.theta, side))]["mean" + end] for p, side in drawn
        ]
        values["target" + end] = np.reshape(means, (len(rows), len(design.replicates), -1))
    if design.study.alpha is not None:
        alpha = sweeps.vector(design.model, design.study.alpha)
        values["lan_variance"] = values["information"] @ alpha @ alpha
        values["lan_variance_error"] = values["information_error"] @ abs(alpha) @ abs(alpha)
    return values


def _sketches(
    design: Design, theory: dict[str, dict[str, Any]], sketch: dict[str, Any]
) -> dict[str, Any]:
    """Curves through the design's own points and those between them; maps and sample fields."""
    names = ("mean", "limit_mean", "limit_variance")
    found = {point: theory[theta_id(point.theta)] for point in design.swept_points}
    for index, (theta, line, swept) in enumerate(sketch.get("curve", {}).get("points", ())):
        point = sweeps.Point(tuple(theta), line, swept)
        found[point] = {name: sketch[f"curve/{index}/{name}"] for name in names}
    lines = list(dict.fromkeys(point.sweep for point in found))
    points = sorted(found, key=lambda point: (lines.index(point.sweep), point.theta[point.swept]))
    return {
        "curve_sweep": [point.sweep for point in points],
        "curve_position": [point.theta[point.swept] for point in points],
        "curve_gamma": [design.model.gamma(point.theta) for point in points],
        **{f"curve_{name}": [found[point][name] for point in points] for name in names},
        **{name: value for name, value in sketch.items() if not name.startswith("curve")},
    }


def _store(dataset: netCDF4.Dataset, name: str, array: np.ndarray) -> None:
    dims, long_name = VARIABLES[name]
    for dim, size in zip(dims.split(), array.shape, strict=True):
        if dim not in dataset.dimensions:
            dataset.createDimension(dim, size)
    kind: Any = {"U": str, "b": np.int8}.get(array.dtype.kind, array.dtype)
    variable = dataset.createVariable(name, kind, dims.split())
    variable.long_name = long_name
    if array.dtype == bool:
        variable.setncattr("dtype", "bool")  # xarray's convention
    variable[:] = array.astype(object if kind is str else kind)


class _Replicates:
    def __init__(self, design: Design, files: list[Path]) -> None:
        self._design, self._files = design, {Chunk.named(file.stem): file for file in files}
        self._shelf = Shelf(self._files)

    def _pieces(self, theta: Theta, side: int) -> Iterator[tuple[int, int, Path]]:
        for wanted, chunk in self._shelf.cover(
            theta_id(theta), side, self._design.replicates[side]
        ):
            if chunk is None:
                raise FileNotFoundError(f"no chunk holds {wanted} at θ = {theta}")
            yield wanted.start, wanted.stop, self._files[chunk]

    def about(self, theta: Theta, side: int) -> dict[str, Any]:
        file = next(self._pieces(theta, side))[2]
        about = dict(archive.read(file, f"{theta_id(theta)}/{side}/about"))[""]
        if tuple(about["theta"]) != theta:
            raise archive.DamagedFile(f"{file} holds θ = {about['theta']}, not {theta}")
        return about

    def _runs(self, theta: Theta, side: int) -> Iterator[tuple[int, Columns]]:
        """Consecutive runs of replicates, each with the number of its first."""
        for start, stop, file in self._pieces(theta, side):
            members = archive.read(file, f"{theta_id(theta)}/{side}/rows/")
            for first, group in groupby(members, lambda member: int(member[0].split("/")[0])):
                rows = slice(max(start - first, 0), max(stop - first, 0))
                columns = {name.split("/")[1]: column[rows] for name, column in group}
                if len(columns["value"]):
                    yield max(start, first), columns

    def _slabs(self, theta: Theta, side: int) -> Iterator[Columns]:
        """The same, cut anew at multiples of _WRITTEN_ROWS."""
        held: dict[str, list[np.ndarray]] = defaultdict(list)
        done, count = 0, self._design.replicates[side]
        for first, columns in self._runs(theta, side):
            for name, column in columns.items():
                held[name].append(column)
            while done < count and first + len(columns["value"]) >= min(
                done + _WRITTEN_ROWS, count
            ):
                joined = {name: np.concatenate(held[name]) for name in sorted(held)}
                yield {name: all_[:_WRITTEN_ROWS] for name, all_ in joined.items() if len(all_)}
                held.update({name: [all_[_WRITTEN_ROWS:]] for name, all_ in joined.items()})
                done += _WRITTEN_ROWS
        if done < count:
            raise archive.DamagedFile(f"the chunks at θ = {theta}, side {side} lack replicates")

    def write(self, dataset: netCDF4.Dataset) -> None:
        design = self._design
        longest = max(design.replicates.values())
        dataset.createDimension("replicate", longest)
        about = self.about(design.points[0].theta, min(design.replicates))
        for name, (dims, long_name) in sorted(about["columns"].items()):
            fill = np.int8(-1) if name in _CODES else np.float32(np.nan)
            sizes = [1, 1, min(longest, _STORED_ROWS), *(len(dataset.dimensions[d]) for d in dims)]
            variable = dataset.createVariable(
                stored_name(name),
                fill.dtype,
                ("theta", "side", "replicate", *dims),
                fill_value=fill,
                chunksizes=sizes,
                fletcher32=True,
            )
            variable.set_var_chunk_cache(2**20)
            variable.long_name = long_name
            if name in _CODES:
                variable.flag_values = np.arange(len(about["statuses"]), dtype=np.int8)
                variable.flag_meanings = " ".join(about["statuses"])
        for (i, point), (j, side) in product(
            enumerate(design.points), enumerate(design.replicates)
        ):
            for number, slab in enumerate(self._slabs(point.theta, side)):
                first = number * _WRITTEN_ROWS
                for name, column in slab.items():
                    dataset[stored_name(name)][i, j, first : first + len(column)] = column
