"""Frames as text for people: rounded to their errors, and set in LaTeX."""

import math
from collections.abc import Sequence

import pandas as pd

from gibbsfield.appearance import Appearance
from gibbsfield.io.latex_text import markup_latex
from gibbsfield.io.rounding import MISSING, ErrorStyle, Rounded, rounded
from gibbsfield.io.table_cells import Cell, cells, error_columns, heading, in_common, is_text

PAGE = 45  # rows that a table can have without breaking across pages
_LINE = 110  # characters that fit across a page at footnote size
_HEADING = 80  # characters that fit on one line above a group of rows
_COLUMN_GAP = 2  # characters


def with_error(value: float, error: float) -> str:
    """The value to the second digit of its error."""
    return MISSING if math.isnan(value) else rounded(float(value), error).text()


def as_text(cell: Cell, style: ErrorStyle = "plus_minus") -> str:
    return cell.text(style) if isinstance(cell, Rounded) else cell


def as_latex(cell: Cell, style: ErrorStyle = "plus_minus") -> str:
    return f"${cell.mathematics(style)}$" if isinstance(cell, Rounded) else markup_latex(cell)


def booktabs(alignment: str, header: Sequence[str], body: Sequence[str]) -> list[str]:
    """The lines of a table, which breaks across pages if it is long."""
    is_long = len(body) > PAGE
    environment = "longtable" if is_long else "tabular"
    return [
        rf"\begin{{{environment}}}{{{alignment}}}",
        r"\toprule",
        *header,
        r"\midrule\endhead" if is_long else r"\midrule",
        *body,
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]


def _take_headings(
    frame: pd.DataFrame, columns: dict[str, list[Cell]], appearance: Appearance
) -> list[str]:
    """Take the study and θ out of `columns`, for which they are too wide, to head their rows."""
    names = [name for name in ("study", "theta") if name in frame and is_text(frame[name])]
    if "theta" in names:
        names += [name for name in ("gamma", "beyond_dobrushin") if name in frame]
    if len(names) in (0, len(columns)):
        return [""] * len(frame)
    parts = {name: list(map(as_text, columns.pop(name))) for name in names}
    if "gamma" in parts:
        symbol = appearance.word("gamma", "γ")
        parts["gamma"] = [f"{symbol} = {gamma}" for gamma in parts["gamma"]]
    if "beyond_dobrushin" in parts:
        words = "beyond Dobrushin's region"
        parts["beyond_dobrushin"] = [words if beyond else "" for beyond in frame.beyond_dobrushin]
    return [", ".join(filter(None, row)) for row in zip(*parts.values(), strict=True)]


def _body(columns: dict[str, list[Cell]], headings: list[str]) -> list[str]:
    lines: list[str] = []
    previous = ""
    for above, *row in zip(headings, *columns.values(), strict=True):
        if above != previous:
            if lines:
                lines.append(r"\addlinespace")
            form = "l" if len(above) <= _HEADING else r"p{0.9\linewidth}"
            lines.append(rf"\multicolumn{{{len(row)}}}{{{form}}}{{{markup_latex(above)}}} \\*")
            previous = above
        lines.append(" & ".join(map(as_latex, row)) + r" \\")
    return lines


def latex(frame: pd.DataFrame, appearance: Appearance | Sequence[Appearance] | None = None) -> str:
    """A booktabs table of every column, in ASCII. Each row may have its own appearance."""
    if isinstance(appearance, Sequence):
        by_row, appearance = appearance, in_common(appearance)
    else:
        appearance = appearance or Appearance()
        by_row = [appearance] * len(frame)
    # Beside an interval, an estimate with ± its standard error would be taken for another one.
    joined = [error for error in error_columns(frame).values() if not error.endswith("stderr")]
    shown = [name for name in frame if name not in joined]
    columns = {name: cells(frame, name, by_row, shown=shown) for name in shown}
    body = _body(columns, _take_headings(frame, columns, appearance))
    width = sum(
        _COLUMN_GAP + max(map(len, [str(name), *map(as_text, column)]))
        for name, column in columns.items()
    )
    size = "footnotesize" if width <= _LINE else "scriptsize"
    alignment = "".join("l" if is_text(frame[name]) else "r" for name in columns)
    header = " & ".join(markup_latex(heading(str(name), appearance)) for name in columns)
    table = "\n".join(booktabs(alignment or "l", [header + r" \\"], body))
    return (
        "% Needs \\usepackage{booktabs,longtable}.\n"
        f"{{\\{size}\\setlength{{\\tabcolsep}}{{4pt}}\n{table}}}\n"
    )
