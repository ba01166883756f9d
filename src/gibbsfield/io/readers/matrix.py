"""Matrices: a cell for each site, perhaps under a title and framed by row and column numbers.

For a model in one dimension, each row of a matrix is a sequence.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gibbsfield.errors import InputError
from gibbsfield.io.readers.cells import Cells
from gibbsfield.io.readers.grid import Grid, check_shape, check_size
from gibbsfield.io.readers.reading import UNKNOWN, Reading
from gibbsfield.io.readers.spacing import ROUNDING
from gibbsfield.io.readers.words import check_time_order, counted, listing, number, numbers

_LEADING_COLUMNS = 8  # Where a long table's coordinates are looked for.
_CHANCE = 1e-3  # Below this, a pattern in a matrix's cells is taken to be no accident.
# So many numbers are seldom evenly spaced, or sorted, by accident.
_EVEN_RUN = 4
_SORTED_RUN = 8
_SORTED_FRAME = 7  # In the first row and the first column together.
_YEARS = range(1800, 2200)  # As they stand in headers and titles.
_FAR = 10  # A heading's number may be told by being this many times any value below it.


def read(cells: Cells, options: Reading) -> Grid:
    width = int(cells.widths.max() if cells.sheet else np.sort(cells.widths)[len(cells) // 2])
    top = next((row for row in range(len(cells)) if not _title(cells, row, width, options)), 0)
    rows = np.arange(top, len(cells))
    ragged = rows[cells.widths[rows] != width]
    if options.dim == 1 and ragged.size and not cells.sheet:
        raise InputError(
            f"{cells.where(ragged[0])} is ragged. For sequences of unequal length, put a header "
            "that names every column above them, and give its first and last with --sequence."
        )
    cells.refuse_ragged(ragged, width, "other rows have")
    check_size((len(rows), width))
    codes = cells.block(rows, range(width))
    used = np.flatnonzero(codes.any(axis=0))
    codes = codes[:, used[0] : used[-1] + 1]

    first_row = cells.words[codes[0]].tolist()
    first_column = cells.words[codes[:, 0]].tolist()
    # R's write.table leaves out the corner, so its short header was skipped as a title.
    above = cells.row(top - 1) if top else []
    if len(above) == width - 1 and _numbering(above) and _numbering(first_column):
        header, index = 0, 1
    else:
        header, index = _frame(first_row, first_column, cells.where(top), options)
    if not header and _is_heading(first_row, cells, codes[1:], options):
        raise InputError(
            f"{cells.where(top)} reads {listing(filter(None, first_row))}, which may be data or a "
            "header or title. For one sequence a row, give its first and last columns with "
            "--sequence. For a matrix, delete the line, or, if these are data, save it as .npy."
        )
    codes = codes[header:, index:]
    rows = rows[header:]
    left = used[0] + index
    if not codes.size:
        raise InputError("there are no data besides row or column numbers.")
    if axes := _coordinate_columns(codes):
        raise InputError(
            f"columns {left + axes[0] + 1} to {left + axes[-1] + 1} look like the coordinates of "
            "a long table that has no header. Add a line of column names and give --coords and "
            "--value, or, if this is a matrix, save it as .npy."
        )
    shape = codes.shape
    if options.dim == 1 and 1 not in shape:
        if header:
            check_time_order(first_row[index:])
        if len(rows) >= _SORTED_RUN and _sorted(cells.words[codes[:, 0]].tolist()):
            raise InputError(
                f"column {left + 1} is sorted, like times or names, so the rows may not be "
                "sequences. Name the columns, and give --coords and --value, or --sequence."
            )
        return cells.sequences(codes, rows, left + np.arange(shape[1]))
    cells.refuse_gaps(rows[0], shape[1])
    if options.dim == 1:
        codes = codes.ravel()
    check_shape(codes.shape, options.dim)

    def place(site: tuple[int, ...]) -> str:
        row, column = site if len(site) == 2 else divmod(site[0], shape[1])
        return f"{cells.where(rows[row])}, column {left + column + 1}"

    return cells.grid(codes, place)


def _title(cells: Cells, row: int, width: int, options: Reading) -> bool:
    """Whether a row starts with text that is no datum and is not shaped like a row of data."""
    words = [word for word in cells.row(row) if word]
    if options.is_datum(words[0]) or not math.isnan(number(words[0])) or width == 1:
        return False
    if words[0].startswith("#") and not any(map(options.is_datum, words)):
        return True
    return len(words) == 1 or (
        cells.widths[row] != width and not any(map(options.is_datum, words[:2]))
    )


def _is_heading(row: list[str], cells: Cells, below: np.ndarray, options: Reading) -> bool:
    """Whether a row's numbers are a lone or sorted few that are years, or unlike all the rest."""
    words = [word for word in row if options.position(word) == UNKNOWN and word.isdecimal()]
    is_all_numbers = set(row[1:]) <= {"", *words}  # The corner may hold a name.
    if not (words and is_all_numbers and (_sorted(words) or sum(map(bool, row)) == 1)):
        return False
    if len(row) > 1 and all(number(word) in _YEARS for word in words):
        return True
    sizes = abs(numbers(cells.words[pd.unique(below.ravel())].tolist()))
    return bool(0 < _FAR * np.nanmax(sizes, initial=0) < numbers(words).min())


def _frame(row: list[str], column: list[str], where: str, options: Reading) -> tuple[int, int]:
    """How many header rows and index columns there are, from the first row and column."""

    def certain(words: list[str], what: str) -> int:
        even = _numbering(words)
        holed = len(words) >= _SORTED_RUN and all(map(str.isdecimal, words)) and _sorted(words)
        if (even or holed) and all(map(options.is_datum, words)):
            raise InputError(
                f"{what} reads {listing(words)}, which may be data or a header or index. Save the "
                "matrix without row and column names, or, if these are data, as .npy."
            )
        return 1 if even else 0

    header = certain(row, where)
    index = certain(column, "the first column")
    if header or index:
        return header, index
    if not row[0] or not options.is_datum(row[0]):  # A corner, empty or with the index's name.
        across = _numbering(row[1:])
        down = _numbering(column[1:])
        if options.dim == 1 and across and len(set(column)) == len(column):
            return 1, 1  # Sequences may have any names, in any order.
        if options.dim == 1 and across:
            raise InputError(
                f"{where} is a header, but the first column repeats itself, so it may be names or "
                "data. Give the first and last columns of the sequences with --sequence."
            )
        if down and (across or (len(row) == 2 and not row[0])):
            return 1, 1
        axes = len(row) + len(column) >= _SORTED_FRAME and _sorted(row[1:]) and _sorted(column[1:])
        if across or (down and not row[0]) or axes:
            raise InputError(
                f"{where} and the first column look like a header and an index, but are not both "
                "evenly numbered. Sort and complete them, or save the matrix without them."
            )
    if row == ["0"] and len(column) > 1 and all("." in word for word in column[1:] if word):
        raise InputError(f"{where}: '0' may be a header from pandas. Delete it, or write 0.0.")
    names = [word for word in row if word]
    if len(set(names)) == len(names) and not any(
        options.is_datum(name) or math.isfinite(number(name)) for name in names
    ):
        raise InputError(
            f"{where} holds names, not data: {listing(names)}. For a long table, give --coords "
            "and --value. For one sequence a row, give its first and last columns with "
            "--sequence. For a matrix, delete the header or give --labels."
        )
    return 0, 0


def _coordinate_columns(codes: np.ndarray) -> range | None:
    """Adjacent columns whose values recur though no combination does, beyond all chance."""
    height, width = codes.shape
    if width < 3 or height < 2 * width:
        return None
    levels = [len(np.unique(column)) for column in codes.T[:_LEADING_COLUMNS]]
    for size in 2, 3:
        for first in range(len(levels) - size + 1):
            cells = math.prod(levels[first : first + size])
            if cells < height:
                continue
            # The birthday problem: the chance that rows drawn at random would all differ.
            log_chance = np.log1p(-np.arange(height) / float(cells)).sum()
            combinations = np.unique(codes[:, first : first + size], axis=0)
            if log_chance < math.log(_CHANCE) and len(combinations) == height:
                return range(first, first + size)
    return None


def _numbering(words: Sequence[str]) -> bool:
    """Whether words count positions: 0, 1, 2 or V1, V2 or, if it is no accident, 10, 20, 30, 40."""
    if len(words) < 2:
        return False
    values = counted(words)
    if not np.isfinite(values).all():
        return False
    gaps = np.diff(values)
    if len(words) < _EVEN_RUN:
        return values[0] in (0, 1) and bool((gaps == 1).all())
    return bool(gaps[0] != 0 and np.allclose(gaps, gaps[0], rtol=ROUNDING, atol=0))


def _sorted(words: Sequence[str]) -> bool:
    """Whether numbers only rise or only fall, as coordinates do and data seldom do."""
    gaps = np.diff(numbers(words))
    return gaps.size > 0 and bool((gaps > 0).all() or (gaps < 0).all())
