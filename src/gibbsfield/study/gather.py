"""Join a study's chunks and theory into one dataset, in bounded memory.

The same writes are made in the same order however the replicates were divided into chunks, so
the file's bytes do not depend on that.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gibbsfield.io.atomic import replacing
from gibbsfield.io.provenance import provenance
from gibbsfield.model.local import total_span
from gibbsfield.study import archive, figure_theory, traits
from gibbsfield.study.chunks import ChunkIndex, Range
from gibbsfield.study.dataset import VARIABLES, netcdf, stored_name
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta, label, vector

Theory = Mapping[Theta, Mapping[str, Any]]

# Replicates in one of netCDF's own chunks. The last is stored whole, so they are short.
_STORED_ROWS = 1024
_WRITTEN_ROWS = 32768  # replicates held in memory at once
_CACHE_BYTES = 2**20  # for each variable: its chunks are written once, and not read back
_NO_STATUS = -1
_OF_EACH_SCENARIO = ("total_variation", "tile", "shell_share", "slope_error")


def gather(
    design: Design,
    path: Path,
    *,
    replicates: Sequence[Path],
    theory: Sequence[Path],
    for_figures: Path | None,
    fingerprint: str,
) -> None:
    """Write the dataset. Chunks that turn out damaged are removed, to be made again."""
    if damaged := [file for file in [*replicates, *theory] if not archive.intact(file)]:
        for file in damaged:
            file.unlink()
        names = ", ".join(map(str, damaged))
        raise archive.DamagedFile(f"removed the damaged {names}; run the same command again")
    theory_at = _read_theory(theory)
    chunks = _Replicates(design, replicates)
    values = _design(design) | chunks.sizes() | _theory(design, theory_at)
    abouts = [
        [next(chunks.abouts(theta, side)) for side in design.sides] for theta in design.thetas
    ]
    for name in _OF_EACH_SCENARIO:
        values[name] = [[about[name] for about in row] for row in abouts]
    about = theory_at[design.thetas[0]]["about"]
    with _created(path) as dataset:
        dataset.setncatts(_attributes(design) | about | {"fingerprint": fingerprint})
        for name, value in values.items():
            dims, long_name = VARIABLES[name]
            _store(dataset, name, dims.split(), np.asarray(value), {"long_name": long_name})
        for name, variable in _for_figures(design, for_figures, theory_at).items():
            attributes = {"long_name": VARIABLES[name][1]} | variable.attrs
            _store(dataset, name, variable.dims, variable.values, attributes)
        chunks.write(dataset)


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
        title=study.title or study.name,
        config=json.dumps(study.model_dump()),
        model=design.model.describe(),
        fitted_model=design.fitted.describe(),
        traits=traits.to_store(study.estimators, design.folder),
        seed=design.seed,
        boundary=study.boundary,
        dim=design.model.dim,
        level=study.level,
        check=int(study.check),
    )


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


def _read_theory(files: Sequence[Path]) -> Theory:
    theory = {}
    for file in files:
        with archive.opened(file) as entries:
            for place, theta in enumerate(entries.chunk.thetas):
                names = entries.names(f"{place}/")
                theory[theta] = {name: entries[f"{place}/{name}"] for name in names}
    return theory


def _theory(design: Design, theory: Theory) -> dict[str, Any]:
    rows = [theory[theta] for theta in design.thetas]
    values = {name: np.array([row[name] for row in rows]) for name in rows[0] if name != "about"}
    for target, mean in ("target", "mean"), ("target_error", "mean_error"):
        values[target] = np.array(
            [
                [theory[design.drawn_at(theta, side)][mean] for side in design.sides]
                for theta in design.thetas
            ]
        )
    if design.study.alpha is not None:
        alpha = vector(design.model, design.study.alpha)
        values["lan_variance"] = values["information"] @ alpha @ alpha
        values["lan_variance_error"] = values["information_error"] @ abs(alpha) @ abs(alpha)
    return values


def _for_figures(design: Design, file: Path | None, theory: Theory) -> dict[str, Any]:
    """Curves through the design's own points and those between them; maps and sample fields."""
    import xarray as xr

    computed = None if file is None else xr.load_dataset(file, engine="netcdf4")
    complete = figure_theory.complete(design, computed, theory.__getitem__)
    own = ("estimator", "statistic", "theta")
    return {str(name): each for name, each in complete.variables.items() if name not in own}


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


class _Replicates:
    """A study's chunks, read as if each θ and side were in one piece."""

    def __init__(self, design: Design, files: Sequence[Path]) -> None:
        self._design = design
        self._chunks = {}
        for file in files:
            with archive.opened(file) as entries:
                self._chunks[file] = entries.chunk
        self._index = ChunkIndex(self._chunks)

    def _counts(self, theta: Theta) -> dict[int, int]:
        target = self._design.target
        return self._index.sizes[theta, target][0].counts if target else self._design.counts(theta)

    def sizes(self) -> dict[str, Any]:
        """The numbers of replicates, and what the pilots said if they chose them."""
        design = self._design
        counts = [list(self._counts(theta).values()) for theta in design.thetas]
        values = {"replicates": counts, "interval_replicates": np.minimum(counts, design.intervals)}
        if target := design.target:
            sizes = [self._index.sizes[theta, target][0] for theta in design.thetas]
            values["out_of_reach"] = [size.out_of_reach for size in sizes]
        return values

    def _pieces(self, theta: Theta, side: int) -> Iterator[tuple[Range, Path, str]]:
        """Ranges of replicates, each with its file and the start of its entries' names."""
        for part, file in self._index.cover(theta, side, self._counts(theta)[side]):
            if file is None:
                raise FileNotFoundError(f"no chunk holds {part} at θ = {theta}")
            yield part, file, f"{self._chunks[file].thetas.index(theta)}/{side}/"

    def abouts(self, theta: Theta, side: int) -> Iterator[dict[str, Any]]:
        """What each piece says of its sampler and its columns."""
        for _, file, prefix in self._pieces(theta, side):
            with archive.opened(file) as entries:
                about = entries[f"{prefix}about"]
            yield about

    def write(self, dataset: Any) -> None:
        self._create_variables(dataset)
        for i, theta in enumerate(self._design.thetas):
            for j, (side, count) in enumerate(self._counts(theta).items()):
                pieces = list(self._pieces(theta, side))
                for start in range(0, count, _WRITTEN_ROWS):
                    for name, column in _read_rows(pieces, start, start + _WRITTEN_ROWS).items():
                        dataset[stored_name(name)][i, j, start : start + len(column)] = column

    def _create_variables(self, dataset: Any) -> None:
        design = self._design
        longest = max(max(self._counts(theta).values()) for theta in design.thetas)
        dataset.createDimension("replicate", longest)
        columns: dict[str, Any] = {}
        for theta, side in product(design.thetas, design.sides):
            for about in self.abouts(theta, side):
                columns |= about["columns"]
        statuses = about["statuses"]
        for name, (dims, long_name, kind) in sorted(columns.items()):
            is_status = np.issubdtype(kind, np.integer)
            further = [len(dataset.dimensions[dim]) for dim in dims]
            variable = dataset.createVariable(
                stored_name(name),
                kind,
                ("theta", "side", "replicate", *dims),
                fill_value=_NO_STATUS if is_status else np.nan,
                chunksizes=[1, 1, min(longest, _STORED_ROWS), *further],
                fletcher32=True,
            )
            variable.set_var_chunk_cache(_CACHE_BYTES)
            variable.long_name = long_name
            if is_status:
                variable.flag_values = np.arange(len(statuses), dtype=np.int8)
                variable.flag_meanings = " ".join(statuses)


def _read_rows(
    pieces: list[tuple[Range, Path, str]], start: int, stop: int
) -> dict[str, np.ndarray]:
    """Each column's replicates start…stop−1, up to the last that it has."""
    found: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for part, file, prefix in pieces:
        low = max(start, part.start)
        high = min(stop, part.stop)
        if low >= high:
            continue
        with archive.opened(file) as entries:
            for name in entries.names(prefix):
                rows, _, column = name.partition("/")
                if not column:
                    continue
                first, end = map(int, rows.split("-"))
                if first < high and end > low:
                    wanted = slice(max(low - first, 0), high - first)
                    found[column][max(low, first) - start] = entries[prefix + name][wanted]
    return {name: _joined(found[name]) for name in sorted(found)}


def _joined(runs: dict[int, np.ndarray]) -> np.ndarray:
    """Runs of rows, by the place of their first. Rows that none of them holds are NaN."""
    last = runs[max(runs)]
    joined = np.empty((max(runs) + len(last), *last.shape[1:]), last.dtype)
    if sum(map(len, runs.values())) < len(joined):
        joined[:] = np.nan
    for first, rows in runs.items():
        joined[first : first + len(rows)] = rows
    return joined
