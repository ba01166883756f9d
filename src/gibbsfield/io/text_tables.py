"""Frames as text for people: rounded to their errors, and set in LaTeX."""

import math

import pandas as pd

from gibbsfield.io.latex_text import escape_latex

MISSING = "–"
_PAGE = 45  # rows that a table can have without breaking across pages
_LINE = 110  # characters that fit across a page at footnote size
_HEADING = 80  # characters that fit on one line above a group of rows
_COLUMN_GAP = 2  # characters
_EXACT = 1e-7  # a smaller relative error is that of rounding, and is not shown
_WHOLE = (1e4, 1e9)  # numbers of these sizes read better in full than with an exponent
_PLAIN_POWERS = range(-3, 6)  # of ten, at which a value with an error needs no exponent


def number(value: object) -> str:
    """To four digits."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    text = f"{value:.0f}" if _WHOLE[0] <= abs(value) < _WHOLE[1] else f"{value:z.4g}"
    return text.replace("inf", "∞").replace("-", "−")


def with_error(value: float, error: float) -> str:
    """The value to the second digit of its error."""
    if not (math.isfinite(value) and math.isfinite(error)) or error <= _EXACT * abs(value):
        return number(float(value))
    last_digit = int(f"{error:.1e}".partition("e")[2]) - 1  # as a power of ten
    power = math.floor(math.log10(max(abs(value), error)))
    if power in _PLAIN_POWERS:
        power = 0
    decimals = max(0, power - last_digit)
    text = " ± ".join(f"{x / 10.0**power:z.{decimals}f}" for x in (value, error))
    return (f"({text})e{power}" if power else text).replace("-", "−")


def is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column)


def _error_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The column that holds the standard error, for each that has one."""
    numeric = [name for name in frame if not is_text(frame[name])]
    errors = {name: "mcse" if name == "simulated" else f"{name}_mcse" for name in numeric}
    return {name: error for name, error in errors.items() if error in numeric}


def cells(frame: pd.DataFrame, columns: list[str] | None = None) -> dict[str, list[str]]:
    """Each column as text. An error joins its value, unless `columns` asks for it apart."""
    errors = _error_columns(frame)
    if columns is None:
        columns = [name for name in frame if name not in errors.values()]
    found = {}
    for name in columns:
        values = frame[name]
        if name in errors and errors[name] not in columns:
            found[name] = list(
                map(with_error, values.astype(float), frame[errors[name]].astype(float))
            )
        elif name == "z" and values.dtype == float:
            found[name] = [f"{z:z.2f}".replace("-", "−").replace("nan", MISSING) for z in values]
        else:
            found[name] = [" ".join(number(value).split()) for value in values.tolist()]
    return found


def _take_headings(frame: pd.DataFrame, columns: dict[str, list[str]]) -> list[str]:
    """Take the study and θ out of `columns`, for which they are too wide, to head their rows."""
    names = [name for name in ("study", "theta") if name in frame and is_text(frame[name])]
    if "theta" in names:
        names += [name for name in ("gamma", "beyond_dobrushin") if name in frame]
    if len(names) in (0, len(columns)):
        return [""] * len(frame)
    parts = {name: columns.pop(name) for name in names}
    if "gamma" in parts:
        parts["gamma"] = [f"γ = {gamma}" for gamma in parts["gamma"]]
    if "beyond_dobrushin" in parts:
        words = "beyond Dobrushin's region"
        parts["beyond_dobrushin"] = [words if beyond else "" for beyond in frame.beyond_dobrushin]
    return [", ".join(filter(None, row)) for row in zip(*parts.values(), strict=True)]


def _body(columns: dict[str, list[str]], headings: list[str]) -> list[str]:
    lines: list[str] = []
    previous = ""
    for heading, *row in zip(headings, *columns.values(), strict=True):
        if heading != previous:
            if lines:
                lines.append(r"\addlinespace")
            form = "l" if len(heading) <= _HEADING else r"p{0.9\linewidth}"
            lines.append(rf"\multicolumn{{{len(row)}}}{{{form}}}{{{escape_latex(heading)}}} \\*")
            previous = heading
        lines.append(" & ".join(map(escape_latex, row)) + r" \\")
    return lines


def latex(frame: pd.DataFrame) -> str:
    """A booktabs table, in ASCII."""
    columns = cells(frame)
    headings = _take_headings(frame, columns)
    body = _body(columns, headings)
    is_long = len(body) > _PAGE
    environment = "longtable" if is_long else "tabular"
    width = sum(_COLUMN_GAP + max(map(len, [str(name), *texts])) for name, texts in columns.items())
    size = "footnotesize" if width <= _LINE else "scriptsize"
    alignment = "".join("l" if is_text(frame[name]) else "r" for name in columns)
    header = " & ".join(escape_latex(str(name).replace("_", " ")) for name in columns)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}.",
        rf"{{\{size}\setlength{{\tabcolsep}}{{4pt}}",
        rf"\begin{{{environment}}}{{{alignment or 'l'}}}",
        r"\toprule",
        header + r" \\",
        r"\midrule\endhead" if is_long else r"\midrule",
        *body,
        r"\bottomrule",
        rf"\end{{{environment}}}}}",
    ]
    return "".join(f"{line}\n" for line in lines)
