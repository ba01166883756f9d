"""Set named tables and numbers in LaTeX, and in Markdown."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby

from gibbsfield.appearance import pieces
from gibbsfield.io.latex_text import markup_latex
from gibbsfield.io.rounding import ErrorStyle, Rounded
from gibbsfield.io.table_cells import Cell
from gibbsfield.io.text_tables import PAGE, as_latex, as_text, booktabs
from gibbsfield.study.named.layout import Column
from gibbsfield.study.named.macros import ERROR, VALUE


def latex_macros(name: str, cell: Cell, style: ErrorStyle) -> str:
    """They serve in text and in mathematics. The inner braces keep a number on one line."""
    if isinstance(cell, Rounded):
        parts = {name: cell, name + VALUE: cell.value_alone(), name + ERROR: cell.error_alone()}
        bodies = {key: rf"\ensuremath{{{{{x.mathematics(style)}}}}}" for key, x in parts.items()}
    else:
        text = markup_latex(cell)
        bodies = {name: rf"\TextOrMath{{{text}}}{{\mbox{{{text}}}}}"}
    return "".join(f"\\newcommand{{\\{macro}}}{{{body}}}\n" for macro, body in bodies.items())


def latex_table(columns: list[Column], style: ErrorStyle) -> str:
    """A booktabs table in the size of the text around it, with no float and no caption."""
    columns = list(map(_percent_in_heading, columns))
    rows = list(zip(*(_aligned(column.cells, style) for column in columns), strict=True))
    body = _grouped(rows, columns)
    if len(body) > PAGE:  # A name must not be left behind on an earlier page.
        body = list(map(_line, rows))
    alignment = "".join("l" if column.is_text else "c" for column in columns)
    packages = "booktabs,longtable" if len(body) > PAGE else "booktabs"
    table = "\n".join(booktabs(f"@{{}}{alignment}@{{}}", _header(columns), body))
    return f"% Needs \\usepackage{{{packages}}}.\n{table}%\n"


def _line(texts: list[str] | tuple[str, ...]) -> str:
    return " & ".join(texts) + r" \\"


def _percent_in_heading(column: Column) -> Column:
    if not any(isinstance(cell, Rounded) and cell.percent for cell in column.cells):
        return column
    bare = [replace(x, percent=False) if isinstance(x, Rounded) else x for x in column.cells]
    return replace(column, heading=f"{column.heading} (%)", cells=bare)


def _aligned(column: list[Cell], style: ErrorStyle) -> list[str]:
    """Line up the decimal points and the errors, by padding with invisible digits."""
    finite = [cell for cell in column if isinstance(cell, Rounded) and "inf" not in cell.value]
    numbers = {cell: _parts(cell, style) for cell in finite}
    if not numbers or any(number.power for number in numbers):
        return [as_latex(cell, style) for cell in column]
    wholes, fractions, errors = zip(*numbers.values(), strict=True)
    # A minus sign is wider than a digit.
    widest_whole = max(wholes, key=lambda whole: (len(whole), whole.startswith("-")))
    longest_fraction = max(fractions, key=len)
    longest_error = max(errors, key=len)

    def padded(cell: Cell) -> str:
        if not isinstance(cell, Rounded) or cell not in numbers:
            return as_latex(cell)
        whole, fraction, error = numbers[cell]
        gap = _padding(fraction, longest_fraction)
        end = _padding(error, longest_error)
        middle = error + gap if style == "compact" else gap + error
        return f"{_indent(whole, widest_whole)}${whole}{fraction}{middle}{end}$"

    return list(map(padded, column))


def _parts(number: Rounded, style: ErrorStyle) -> tuple[str, str, str]:
    """The whole part, the fraction with its point, and all that shows the error."""
    value = number.value_alone().mathematics()
    whole, point, fraction = value.partition(".")
    return whole, point + fraction, number.mathematics(style).removeprefix(value)


def _indent(whole: str, widest: str) -> str:
    """Room before a number. Within its mathematics, it would turn a minus into a subtraction."""
    lacking = re.sub(r"\d", "0", widest)[: len(widest) - len(whole)]
    if whole.startswith("-"):
        lacking = lacking.replace("-", "0")
    return rf"\phantom{{${lacking}$}}" if lacking else ""


def _padding(own: str, longest: str) -> str:
    """Room for the characters that `own` lacks. All digits are equally wide."""
    zeros, own_zeros = (re.sub(r"\d", "0", text) for text in (longest, own))
    lacking = "".join((Counter(zeros) - Counter(own_zeros)).elements()) if own else zeros
    return rf"\phantom{{{{}}{lacking}}}" if lacking else ""


def _grouped(rows: list[tuple[str, ...]], columns: list[Column]) -> list[str]:
    """A name that is repeated on the left stands once, with some space above its rows."""
    is_name = [not (column.has_errors or column.under) for column in columns[:-1]]
    names = [*is_name, False].index(False)
    repeats = []
    for above, row in zip([None, *rows], rows, strict=False):
        same = [above is not None and above[i] == row[i] for i in range(names - 1)]
        repeats.append([*same, False].index(False))
    lines: list[str] = []
    for row, repeated in zip(rows, repeats, strict=True):
        if lines and any(repeats) and not repeated:
            lines.append(r"\addlinespace")
        lines.append(_line([""] * repeated + list(row[repeated:])))
    return lines


def _header(columns: list[Column]) -> list[str]:
    """A lone measure stands over the pivot's values. Several stand under each of them."""
    is_lone = _has_lone_measure(columns)
    paths = [(c.heading, *c.under) if is_lone else (*c.under, c.heading) for c in columns]
    depth = max(map(len, paths))
    paths = [("",) * (depth - len(path)) + path for path in paths]
    lines = []
    for level in range(1, depth):
        texts, rules, first = [], "", 1
        for path, group in groupby(path[:level] for path in paths):
            span = len(list(group))
            last = first + span - 1
            texts.append(_centred(path[-1], first, last, len(columns)))
            if path[-1]:
                trimmed = "l" * (first > 1) + "r" * (last < len(columns))
                rules += rf"\cmidrule({trimmed}){{{first}-{last}}}"
            first = last + 1
        lines += [_line(texts), rules]
    return [*lines, _line([markup_latex(path[-1]) for path in paths])]


def _centred(markup: str, first: int, last: int, columns: int) -> str:
    """A heading over some columns. The table has no margin on its outer edges."""
    form = "@{}" * (first == 1) + "c" + "@{}" * (last == columns)
    return rf"\multicolumn{{{last - first + 1}}}{{{form}}}{{{markup_latex(markup)}}}"


def _has_lone_measure(columns: list[Column]) -> bool:
    heads = [column.under for column in columns if column.under]
    return len(set(heads)) == len(heads)


def markdown_text(cell: Cell, style: ErrorStyle = "plus_minus") -> str:
    parts = pieces(as_text(cell, style))
    parts[::2] = [re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", part) for part in parts[::2]]
    # A bar would end the table's cell.
    formulas = (part.replace(r"\|", r"\Vert ").replace("|", r"\vert ") for part in parts[1::2])
    parts[1::2] = [f"${formula.strip()}$" for formula in formulas]
    return "".join(parts)


def markdown_table(columns: list[Column], style: ErrorStyle) -> str:
    """Markdown has one row of headings, so a lone measure is left for the text to name."""
    is_lone = _has_lone_measure(columns)
    paths = [c.under if is_lone and c.under else (*c.under, c.heading) for c in columns]
    rows = zip(*(column.cells for column in columns), strict=True)
    lines = [
        [markdown_text(", ".join(path)) for path in paths],
        ["---" if column.is_text else "---:" for column in columns],
        *([markdown_text(cell, style) for cell in row] for row in rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
