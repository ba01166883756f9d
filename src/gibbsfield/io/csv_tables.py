"""Frames as CSV files, in which no text can act as a formula."""

import os
import re
from collections.abc import Iterable

import pandas as pd

from gibbsfield.io.atomic import replacing

# A spreadsheet runs a cell that starts so, even between quotes, unless an apostrophe comes first.
# Text with its own apostrophes there gets one more, so that `unguarded` can restore any text.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def guarded(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def unguarded(cell: object) -> object:
    """The text that `write_csv` was given."""
    if isinstance(cell, str) and _FORMULA.match(cell):
        return cell.removeprefix("'")
    return cell


def write_csv(frame: pd.DataFrame, stem: str | os.PathLike[str]) -> None:
    safe = frame.apply(lambda column: column.map(guarded) if column.dtype.kind == "O" else column)
    with replacing(f"{os.fspath(stem)}.csv") as partial:
        safe.rename(columns=guarded).to_csv(
            partial, index=False, float_format="%.10g", lineterminator="\n"
        )


def read_csv(path: str | os.PathLike[str], text: Iterable[str] = ()) -> pd.DataFrame:
    """What `write_csv` was given. The columns in `text` stay text, even `1`; `NA` always does."""
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
    )
    plain = frame.apply(
        lambda column: column.map(unguarded) if column.dtype.kind == "O" else column
    )
    return plain.rename(columns=unguarded)
