"""Read a study's numbers from its chunks, as if each θ and side were in one piece."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gibbsfield import user_code
from gibbsfield.study import archive
from gibbsfield.study.canonical import Canonical, rearranged
from gibbsfield.study.chunks import ChunkIndex, Range
from gibbsfield.study.contents import OF_EACH_SCENARIO, Column, own_theta_columns
from gibbsfield.study.dataset import VARIABLES, stored_name
from gibbsfield.study.parameters import Theta

Piece = tuple[Range, Path, str]  # some replicates, their file, and the start of its entries' names


class FromChunks:
    """`Numbers` from the jobs' files. Those that turn out damaged are removed, to be made again."""

    def __init__(self, design: Canonical, replicates: Sequence[Path], theory: Sequence[Path]):
        _remove_damaged([*replicates, *theory])
        self._design = design
        self._chunks = {}
        for file in replicates:
            with archive.opened(file) as entries:
                self._chunks[file] = entries.chunk
        self._index = ChunkIndex(self._chunks)

        theory_at = _read_theory(theory)
        self.attributes = theory_at[design.thetas[0]]["about"]
        values = self._sizes() | _theory(design, theory_at) | self._constants()
        self.values = {
            name: rearranged(value, VARIABLES[name][0].split(), design.places)
            for name, value in values.items()
        }
        self._columns = self._read_columns()
        self.columns = dict(self._columns.values())

    def _counts(self, theta: Theta) -> dict[int, int]:
        target = self._design.target
        return self._index.sizes[theta, target][0].counts if target else self._design.counts(theta)

    def _sizes(self) -> dict[str, Any]:
        """The numbers of replicates, and what the pilots said if they chose them."""
        design = self._design
        counts = [list(self._counts(theta).values()) for theta in design.thetas]
        values = {"replicates": counts, "interval_replicates": np.minimum(counts, design.intervals)}
        if target := design.target:
            sizes = [self._index.sizes[theta, target][0] for theta in design.thetas]
            values["out_of_reach"] = [size.out_of_reach for size in sizes]
        return values

    def _pieces(self, theta: Theta, side: int) -> Iterator[Piece]:
        for part, file in self._index.cover(theta, side, self._counts(theta)[side]):
            if file is None:
                raise FileNotFoundError(f"no chunk holds {part} at θ = {theta}")
            yield part, file, f"{self._chunks[file].thetas.index(theta)}/{side}/"

    def _abouts(self, theta: Theta, side: int) -> Iterator[dict[str, Any]]:
        """What each piece says of its sampler and its columns."""
        for _, file, prefix in self._pieces(theta, side):
            with archive.opened(file) as entries:
                about = entries[f"{prefix}about"]
            yield about

    def _constants(self) -> dict[str, Any]:
        thetas, sides = self._design.thetas, self._design.sides
        abouts = [[next(self._abouts(theta, side)) for side in sides] for theta in thetas]
        return {name: [[each[name] for each in row] for row in abouts] for name in OF_EACH_SCENARIO}

    def _read_columns(self) -> dict[str, tuple[str, Column]]:
        """By its name in the chunks, each column's name in the dataset and its description."""
        design = self._design
        described: dict[str, Any] = {}
        for theta, side in product(design.thetas, design.sides):
            for about in self._abouts(theta, side):
                described |= about["columns"]
        statuses = about["statuses"]
        flags = {
            "flag_values": np.arange(len(statuses), dtype=np.int8),
            "flag_meanings": " ".join(statuses),
        }
        as_written: dict[str, str] = {}
        for label in design.estimator_labels:
            plain = own_theta_columns(user_code.plain_label(label))
            as_written |= dict(zip(plain, own_theta_columns(label), strict=True))
        columns = {}
        for name, (dims, long_name, kind) in described.items():
            is_status = np.issubdtype(kind, np.integer)
            attributes = {"long_name": long_name} | (flags if is_status else {})
            stored = stored_name(as_written.get(name, name))
            columns[name] = stored, Column(tuple(dims), kind, attributes)
        return columns

    def rows(self, theta: int, side: int, start: int, stop: int) -> dict[str, np.ndarray]:
        design = self._design
        pieces = self._pieces(design.thetas[theta], design.sides[side])
        found = {}
        for name, values in _read_rows(pieces, start, stop).items():
            stored, column = self._columns[name]
            found[stored] = rearranged(values, ("replicate", *column.dims), design.places)
        return found


def _remove_damaged(files: Sequence[Path]) -> None:
    if damaged := [file for file in files if not archive.intact(file)]:
        for file in damaged:
            file.unlink(missing_ok=True)  # Another study may share it.
        names = ", ".join(map(str, damaged))
        raise archive.DamagedFile(f"removed the damaged {names}; run the same command again")


def _read_theory(files: Sequence[Path]) -> dict[Theta, dict[str, Any]]:
    theory = {}
    for file in files:
        with archive.opened(file) as entries:
            for place, theta in enumerate(entries.chunk.thetas):
                names = entries.names(f"{place}/")
                theory[theta] = {name: entries[f"{place}/{name}"] for name in names}
    return theory


def _theory(design: Canonical, theory: dict[Theta, dict[str, Any]]) -> dict[str, Any]:
    rows = [theory[theta] for theta in design.thetas]
    values = {name: [row[name] for row in rows] for name in rows[0] if name != "about"}
    for target, mean in ("target", "mean"), ("target_error", "mean_error"):
        values[target] = [
            [theory[design.drawn_at(theta, side)][mean] for side in design.sides]
            for theta in design.thetas
        ]
    return values


def _read_rows(pieces: Iterator[Piece], start: int, stop: int) -> dict[str, np.ndarray]:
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
    return {name: _joined(found[name]) for name in found}


def _joined(runs: dict[int, np.ndarray]) -> np.ndarray:
    """Runs of rows, by the place of their first. Rows that none of them holds are NaN."""
    last = runs[max(runs)]
    joined = np.empty((max(runs) + len(last), *last.shape[1:]), last.dtype)
    if sum(map(len, runs.values())) < len(joined):
        joined[:] = np.nan
    for first, rows in runs.items():
        joined[first : first + len(rows)] = rows
    return joined
