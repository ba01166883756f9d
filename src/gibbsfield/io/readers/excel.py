"""Workbooks: each sheet is a long table or a matrix."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from gibbsfield.errors import InputError
from gibbsfield.io.readers import long, matrix
from gibbsfield.io.readers.cells import Cells
from gibbsfield.io.readers.grid import Grid
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.words import key, listing, pick

# openpyxl lists merged cells only if it loads a whole workbook, at many times the memory.
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read(path: Path, options: Reading) -> dict[str, Grid]:
    with (
        # The warnings are about styles and extensions, which hold no data.
        warnings.catch_warnings(action="ignore", category=UserWarning),
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        sheets = [sheet for sheet in book.worksheets if any(any(r) for _, r in _rows(sheet))]
        titles = [sheet.title for sheet in sheets]
        # With --group, the selected names that are not sheets are groups.
        groups = [
            name for name in options.select if options.group and key(name) not in map(key, titles)
        ]
        wanted = [name for name in options.select if name not in groups]
        if not sheets:
            raise InputError("every sheet is empty.")
        if len(sheets) > 1 and not wanted and options.long:
            tables = [sheet.title for sheet in sheets if _has_columns(sheet, options)]
            wanted = tables if len(tables) == 1 else []  # The others are notes.
        if len(sheets) > 1 and not wanted:
            raise InputError(f"there are several sheets: {listing(titles)}. Choose with --select.")
        chosen = [sheets[i] for i in pick(wanted, titles, "sheet")]
        grids = {}
        for sheet in chosen:
            prefix = f"{sheet.title}/" if options.group and len(chosen) > 1 else ""
            for name, grid in _read_sheet(sheet, options.changed(select=groups)).items():
                parts = grid.parts and {prefix + part: shape for part, shape in grid.parts.items()}
                grids[prefix + name] = replace(grid, parts=parts)
        return grids


def _has_columns(sheet: Any, options: Reading) -> bool:
    top = islice(_rows(sheet), long.TITLE_ROWS)
    return any(long.column_keys(options) <= set(map(key, row)) for _, row in top)


def _read_sheet(sheet: Any, options: Reading) -> dict[str, Grid]:
    cells = Cells(_unmerged(sheet, options), sheet=sheet.title)
    if options.long:
        return long.read(cells, sheet.title, options)
    return {sheet.title: matrix.read(cells, options)}


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs record a wrong extent, which would cut the data.
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        words = ("" if cell is None else str(cell).strip() for cell in row)
        yield line, [word.removesuffix(" 00:00:00") for word in words]  # A date has no time.


def _unmerged(sheet: Any, options: Reading) -> Iterator[tuple[int, list[str]]]:
    """The rows, with a merged cell's value in each cell that it covers. A title stays one cell."""
    with sheet._get_source() as source:
        ranges = [range_boundaries(found.decode()) for found in _MERGED.findall(source.read())]
    starting = defaultdict(list)
    for left, top, right, bottom in ranges:
        starting[top].append((range(left - 1, right), bottom))
    covering: list[tuple[range, int, str]] = []
    for line, row in _rows(sheet):
        covering = [(columns, bottom, word) for columns, bottom, word in covering if bottom >= line]
        for columns, bottom in starting[line]:
            if columns.start < len(row) and row[columns.start]:
                covering.append((columns, bottom, row[columns.start]))
        filled = {column for column, word in enumerate(row) if word} if covering else set()
        for columns, _, word in covering:
            if options.is_datum(word) or filled - {columns.start}:
                row += [""] * (columns.stop - len(row))
                row[columns.start : columns.stop] = [word] * len(columns)
        yield line, row
