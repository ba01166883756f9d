"""Split a text file into cells."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from gibbsfield.errors import InputError
from gibbsfield.io.readers.cells import Cells

_LINES_SAMPLED = 50  # To find the separator: enough that half of them lie below any title.


def read_cells(path: Path, separator: str | None = None) -> Cells:
    with path.open(encoding="utf-8-sig") as file:
        separator = separator or _separator(list(islice(filter(str.strip, file), _LINES_SAMPLED)))
        file.seek(0)
        lines = (line.strip().replace("\t", " ") for line in file) if separator == " " else file
        return Cells(_rows(lines, separator), semicolons=separator == ";")


def _separator(lines: list[str]) -> str:
    """The separator in most lines. csv.Sniffer is misled by titles and by decimal commas."""
    lines = lines[len(lines) // 2 :]  # Past any title.
    for separator in "\t;|,":
        if 2 * sum(separator in line for line in lines) >= len(lines):
            return separator
    return " "


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, or an unclosed quote would swallow the rest of the file as one cell.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split ({error}). Check its quotes.") from error
