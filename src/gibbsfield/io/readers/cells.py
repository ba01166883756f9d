"""Rows of text cells, from a delimited file or a sheet, stored as codes of distinct words."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np
import pandas as pd

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid

_USUAL_WORDS = 1024  # Left to itself, pandas makes room for as many words as there are cells.


class Cells:
    """The rows that are not blank. Rows lie end to end, so one long row costs only its length."""

    def __init__(
        self,
        rows: Iterable[tuple[int, Sequence[str]]],
        *,
        semicolons: bool = False,
        sheet: str = "",
    ) -> None:
        """Take (line number, cells) pairs. A sheet omits empty cells at the end of a row."""
        self.semicolons = semicolons
        self.sheet = sheet
        numbers = array("q")
        lengths = array("q")

        def noted() -> Iterator[Sequence[str]]:
            for line, row in rows:
                numbers.append(line)
                lengths.append(len(row))
                yield row

        # Code 0 is an empty cell. A word takes the next code when it is first seen.
        index: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self.codes = np.fromiter(map(index.__getitem__, chain.from_iterable(noted())), np.int32)
        self.words = np.fromiter(map(str.strip, index), object)
        self.codes[(self.words == "")[self.codes]] = 0

        lines = np.asarray(numbers)
        widths = np.asarray(lengths)
        starts = np.cumsum(widths) - widths
        filled = widths > 0
        filled[filled] = np.maximum.reduceat(self.codes, starts[filled]) > 0
        if not filled.any():
            raise InputError("there are no data, only blank lines.")
        self.lines = lines[filled]
        self.starts = starts[filled]
        self.widths = widths[filled]
        self._blank_lines = lines[~filled]
        self._blank_widths = widths[~filled]

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return self._name(self.lines[row])

    def _name(self, line: int) -> str:
        return f"sheet {self.sheet!r}, row {line}" if self.sheet else f"line {line}"

    def row(self, row: int) -> list[str]:
        return self.words[self.codes[self.starts[row] :][: self.widths[row]]].tolist()

    def column(self, rows: np.ndarray, column: int | np.ndarray) -> np.ndarray:
        """The codes in these rows. A row that ends before the column is empty there."""
        inside = column < self.widths[rows]
        codes = self.codes.take(self.starts[rows] + column, mode="clip")
        return np.where(inside, codes, 0)

    def block(self, rows: np.ndarray, columns: range) -> np.ndarray:
        """The codes [row, column]."""
        return self.column(rows[:, None], np.array(columns))

    def grid(self, codes: np.ndarray, place: Callable[[tuple[int, ...]], str]) -> Grid:
        """A grid of these codes that keeps only the words which they use."""
        values, used = pd.factorize(codes.ravel(), size_hint=_USUAL_WORDS)
        values = values.astype(np.min_scalar_type(len(used))).reshape(codes.shape)
        return Grid(values, self.words[used].tolist(), place=place, semicolons=self.semicolons)

    def sequences(self, codes: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Grid:
        """A grid with one sequence in each row of `codes`, read from these rows and columns."""
        length = codes.shape[1]

        def place(site: tuple[int, ...]) -> str:
            row, column = divmod(site[0], length)
            return f"{self.where(rows[row])}, column {columns[column] + 1}"

        parts = {self._name(line): (length,) for line in self.lines[rows].tolist()}
        return replace(self.grid(codes.ravel(), place), parts=parts)

    def refuse_ragged(self, rows: np.ndarray, width: int, model: str) -> None:
        if rows.size and not self.sheet:
            raise InputError(
                f"{self.where(rows[0])} is ragged: it has {self.widths[rows[0]]} cells, but "
                f"{model} {width}. Give every row the same cells, with NA where unobserved, and "
                "remove notes and unnamed row names."
            )

    def refuse_gaps(self, first: int, width: int) -> None:
        """Where order gives position, a row of empty cells is a spacer or unobserved sites."""
        lines = self._blank_lines
        gaps = (lines > self.lines[first]) & (lines < self.lines[-1])
        if width > 1 and not self.sheet:
            gaps &= self._blank_widths > 1
        if gaps.any():
            raise InputError(
                f"{self._name(lines[gaps][0])} is empty, which is ambiguous between rows of data. "
                "Delete it, or write NA in its cells if they are unobserved sites."
            )
