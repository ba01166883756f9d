"""Read observed fields from files. docs/files.md lists the formats and options.

Each format's module turns a file into grids of labels, and `states` turns those into states.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid
from gibbsfield.io.readers.keywords import ReadingKeywords
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.states import to_states
from gibbsfield.model.states import Interval

__all__ = ["FileFields", "implied_by", "read_fields"]

_FASTA = (".fa", ".fasta", ".fna", ".faa", ".fas")
# Modules are imported on use, so that one format does not pay for the libraries of the others.
_FORMATS = {
    "text": (".csv", ".tsv", ".txt", ".tab", ".dat"),
    "excel": (".xlsx", ".xlsm"),
    "npy": (".npy",),
    "netcdf": (".nc", ".nc4", ".cdf"),
    "raster": (".png", ".tif", ".tiff"),
    "esri": (".asc",),
    "fasta": (*_FASTA, *(f"{suffix}.gz" for suffix in _FASTA)),
}
_MODULES = {suffix: module for module, suffixes in _FORMATS.items() for suffix in suffixes}
# For each optional import, its package and the extra that installs it.
_EXTRAS = {"openpyxl": ("openpyxl", "excel"), "Bio": ("biopython", "fasta")}


@dataclass(frozen=True)
class FileFields:
    """A file's named arrays of state values, NaN where unobserved, to be pooled under one θ."""

    arrays: dict[str, np.ndarray]
    boundary: str | None = None
    labels: tuple[str, ...] = ()  # What each state stands for in the file, if not for itself.


def read_fields(
    path: str | PathLike[str],
    *,
    states: Collection[float] | Interval | None,
    dim: int,
    **options: Unpack[ReadingKeywords],
) -> FileFields:
    """Read the fields in a file, whose suffix gives its format.

    Args:
        states: The model's states. None, like an Interval, stands for continuous ones.
        dim: The model's dimension. .npy and netCDF may have one more axis, of replicates.
        options: `coords`, `value`, `sequence`, `where`, `group` and `select` say where the fields
            are, as in `where={"date": 2}, group=["site", "plot"]`. `labels`, `missing`,
            `threshold`, `bins` and `rescale` turn values into states, as in
            `labels=[[41, 42], 11]`, and `thin` drops sites. docs/files.md explains each.

    Returns:
        An object whose `arrays` maps each field's name to its state values, with NaN where
        unobserved. Its `labels` say what each state stands for in the file, and its `boundary`
        is the one that the file records, if any.

    Raises:
        InputError: The file or an option cannot be used; LimitError if the field is too large.
    """
    finite_states = None if isinstance(states, Interval) else states
    reading = Reading.from_keywords({**options, "states": finite_states, "dim": dim})
    reading.check()
    try:
        grids = _read_grids(Path(path), reading)
        first = next(iter(grids.values()))
        # A thinned torus closes up only if the step divides its sides.
        closes = not any(side % reading.thin for side in first.values.shape[-dim:])
        arrays, labels = to_states(grids, reading)
        return FileFields(arrays, first.boundary if closes else None, labels)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__


def implied_by(
    path: str | PathLike[str], options: Mapping[str, Any]
) -> tuple[int | None, int | None]:
    """The dimension and the number of states, where a format or the options settle them."""
    reading = Reading.from_keywords({**options, "dim": 0})  # Not yet known, and not used.
    if _suffix(Path(path)) in _FORMATS["fasta"]:
        return 1, reading.classes or len("ACGT")
    dim = 1 if reading.sequence else len(reading.coords)
    return dim or None, reading.classes


def _suffix(path: Path) -> str:
    count = 2 if path.suffix.lower() == ".gz" else 1
    return "".join(path.suffixes[-count:]).lower()


def _read_grids(path: Path, options: Reading) -> dict[str, Grid]:
    suffix = _suffix(path)
    try:
        if not path.is_file():
            raise InputError("this is a folder; name a file." if path.is_dir() else "no such file.")
        if suffix not in _MODULES:
            raise InputError(f"unknown format {suffix!r}. Use one of {' '.join(_MODULES)}.")
        if not path.stat().st_size:
            raise InputError("the file is empty.")
        return import_module(f"{__name__}.{_MODULES[suffix]}").read(path, options)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        if missing := _EXTRAS.get(str(error.name).partition(".")[0]):
            package, extra = missing
            raise InputError(
                f"this format needs the extra {extra!r}. Add it with: pip install {package}"
            ) from error
        raise
    except UnicodeDecodeError as error:
        raise InputError("this is not UTF-8 text. Save it again as UTF-8.") from error
    except Exception as error:  # The libraries raise almost any type on a damaged file.
        raise InputError(
            f"cannot be read as {suffix} ({error.__cause__ or error}). Check that it is complete "
            "and of that format."
        ) from error
