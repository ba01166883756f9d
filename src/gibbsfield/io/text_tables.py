"""Frames as text for people: rounded to their errors, in LaTeX or Markdown."""

import math
import re
import unicodedata

import pandas as pd

from gibbsfield.errors import InputError

MISSING = "–"
_PAGE = 45  # rows that a table can have without breaking across pages
_LINE = 110  # characters that fit across a page at footnote size
_HEADING = 80  # characters that fit on one line above a group of rows
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)
_GREEK = "αβγδεζηθικμνξπρστυφχψω"
_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%#_{}"},
    # Braces keep these from being read as options of the line break before them.
    **{symbol: f"{{{symbol}}}" for symbol in "[*"},
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$" for letter in _GREEK},
    "λ": r"$\lambda$",  # Unicode spells it lamda
    "$": r"\char36{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "-": "-{}",
    "`": "{`}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "∞": r"$\infty$",
    "·": r"$\cdot$",
    "–": "--",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}


def number(value: object) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    text = f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value + 0:.4g}"
    return text.replace("inf", "∞").replace("-", "−")


def with_error(value: float, error: float) -> str:
    """The value to the second digit of its error."""
    if not (math.isfinite(value) and math.isfinite(error)) or error <= 1e-7 * abs(value):
        return number(float(value))
    place = int(f"{error:.1e}".partition("e")[2]) - 1
    power = math.floor(math.log10(max(abs(value), error)))
    power = power if not -4 < power < 6 else 0
    parts = (f"{x / 10.0**power:z.{max(0, power - place)}f}" for x in (value, error))
    text = " ± ".join(parts)
    return (f"({text})e{power}" if power else text).replace("-", "−")


def error_column(name: str) -> str:
    return "mcse" if name == "simulated" else f"{name}_mcse"


def cells(frame: pd.DataFrame, columns: list[str] | None = None) -> dict[str, list[str]]:
    """Each column as text. An error joins its value, unless `columns` asks for it apart."""
    if columns is None:
        errors = {error_column(name) for name in frame}
        columns = [name for name in frame if name not in errors]
    found = {}
    for name in columns:
        values, error = frame[name].tolist(), error_column(name)
        if error in frame and error not in columns:
            found[name] = list(map(with_error, values, frame[error].tolist()))
        elif name == "z":
            found[name] = [f"{z:z.2f}".replace("-", "−").replace("nan", MISSING) for z in values]
        else:
            found[name] = [" ".join(number(value).split()) for value in values]
    return found


def _is_text(frame: pd.DataFrame, name: str) -> bool:
    return not pd.api.types.is_numeric_dtype(frame[name])


def _latex_character(character: str) -> str:
    if character in _LATEX or " " <= character <= "~":
        return _LATEX.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(character):04X}]"  # pdflatex has no glyph for it


def escape_latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", text)))


def latex(frame: pd.DataFrame) -> str:
    """A booktabs table. The study and θ head their rows, since they are too wide for columns."""
    columns = cells(frame)
    heads = {name: columns.pop(name) for name in list(columns) if name in ("study", "theta")}
    if "theta" in heads and "gamma" in columns:
        heads["gamma"] = [f"γ = {gamma}" for gamma in columns.pop("gamma")]
    lines, previous = [], ""
    for i, row in enumerate(zip(*columns.values(), strict=True)):
        if (head := ", ".join(part[i] for part in heads.values())) != previous:
            form = "l" if len(head) <= _HEADING else r"p{0.9\linewidth}"
            lines += [r"\addlinespace"] * bool(i)
            lines += [rf"\multicolumn{{{len(row)}}}{{{form}}}{{{escape_latex(head)}}} \\*"]
            previous = head
        lines.append(" & ".join(map(escape_latex, row)) + r" \\")
    kind = "longtable" if len(lines) > _PAGE else "tabular"
    width = sum(2 + max(map(len, [name, *column])) for name, column in columns.items())
    size = "footnotesize" if width <= _LINE else "scriptsize"
    alignment = "".join("l" if _is_text(frame, name) else "r" for name in columns)
    header = " & ".join(escape_latex(str(name).replace("_", " ")) for name in columns)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,longtable}.",
            rf"{{\{size}\setlength{{\tabcolsep}}{{4pt}}",
            rf"\begin{{{kind}}}{{{alignment}}}",
            r"\toprule",
            header + r" \\",
            r"\midrule" + r"\endhead" * (kind == "longtable"),
            *lines,
            r"\bottomrule",
            rf"\end{{{kind}}}}}",
            "",
        ]
    )


def _spread(found: dict[str, list[str]], heads: list[str]) -> dict[str, list[str]]:
    """Turn the last column into one for each distinct head."""
    *keys, last = found
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for i, head in enumerate(heads):
        row = rows.setdefault(tuple(found[key][i] for key in keys), {})
        if head in row:
            raise InputError(f"several rows give {last} under {head}; add a filter or a column")
        row[head] = found[last][i]
    spread = {head: [row.get(head, MISSING) for row in rows.values()] for head in heads}
    return {key: [row[i] for row in rows] for i, key in enumerate(keys)} | spread


def markdown(
    frame: pd.DataFrame, columns: list[str] | None = None, across: str | None = None
) -> str:
    """With `across`, the last of `columns` is spread over the values of that column."""
    found = cells(frame, columns)
    if across:
        prefix = "" if _is_text(frame, across) else f"{across} "
        found = _spread(found, [prefix + number(head) for head in frame[across].tolist()])
    header = [name.replace("_", " ") if name in frame else name for name in found]
    rows = [header, *zip(*found.values(), strict=True)]
    lines = [[re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", cell) for cell in row] for row in rows]
    lines.insert(
        1, ["---" if name in frame and _is_text(frame, name) else "---:" for name in found]
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
