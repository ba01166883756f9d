"""From a name to its markup (see `appearance`), and from markup to matplotlib's text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gibbsfield.appearance import as_markup, pieces
from gibbsfield.io.latex_text import escape_latex
from gibbsfield.style import tex_fonts
from gibbsfield.style.themes import current

if TYPE_CHECKING:
    from matplotlib.font_manager import FontProperties

# What a line never breaks in: a formula, a dollar sign, or a letter with its accents.
_ATOM = r"(?:\\\$|\$(?:\\\$|[^$])*\$|\S[\u0300-\u036f]*)"
_WORD = re.compile(rf"{_ATOM}+(?: = {_ATOM}+)?")
_TEX_COMMAND = re.compile(r"\\[A-Za-z]+")
_CUT = "…"


def markup(name: object, default: str | None = None) -> str:
    """A name's label. Without one, `default` or the name itself, as plain text."""
    if default is not None and name not in current().labels:
        return as_markup(default)
    return current().label(str(name))


def label(name: object) -> str:
    """What the config's `labels` call a name, as text to give to matplotlib.

    The name is a parameter, statistic or estimator, a θ such as `field=0 coupling=0.2`, or any
    other key of `labels`. One with no label is shown as it is, whatever characters it has.
    """
    return typeset(markup(name))


def title() -> str:
    """The config's `title`, as markup. It is plain text, unless it is a name with a label."""
    return markup(current().title, default=current().title)


def _uses_latex() -> bool:
    from matplotlib import rcParams

    return bool(rcParams["text.usetex"])


def typeset(text: str) -> str:
    """Matplotlib reads markup as it is. For LaTeX, what is not mathematics must be escaped."""
    if not _uses_latex():
        return tex_fonts.rewritten(text) if tex_fonts.are_in_use() else text
    lines = []
    for line in text.split("\n"):
        parts = pieces(line)
        parts[::2] = map(escape_latex, parts[::2])
        parts[1::2] = [f"${formula}$" for formula in parts[1::2]]
        lines.append("".join(parts))
    return "\n".join(lines)


def length(text: str, font: FontProperties) -> float:
    """Of the longest line of some markup, in inches."""
    return max(_line_length(line, font) for line in text.split("\n"))


def _line_length(line: str, font: FontProperties) -> float:
    from matplotlib.textpath import text_to_path

    if not _uses_latex():
        line = typeset(line)
    parts = pieces(line)
    is_math = len(parts) > 1 and not _uses_latex()
    if not is_math:
        # LaTeX is too slow to ask. A command counts as a letter, in a font that is wider than its.
        parts[1::2] = [_TEX_COMMAND.sub("x", formula) for formula in parts[1::2]]
        line = "".join(parts)
    return text_to_path.get_text_width_height_descent(line, font, is_math)[0] / 72 if line else 0


def longest_word(text: str, font: FontProperties) -> float:
    return max((length(word, font) for word in _WORD.findall(text)), default=0)


def longest_formula(text: str, font: FontProperties) -> float:
    """No line can be shorter than this."""
    return max((length(f"${formula}$", font) for formula in pieces(text)[1::2]), default=0)


def wrap(text: str, font: FontProperties, inches: float, most_lines: int = 4) -> str:
    """Break each line of some markup to a length. What would take more than `most_lines` is cut."""
    wrapped = []
    for line in text.split("\n"):
        lines = [line] if length(line, font) <= inches else _evenly(line, font, inches)
        if len(lines) > most_lines:
            last = _fill(lines[most_lines - 1], font, inches - length(_CUT, font))[0]
            lines = [*lines[: most_lines - 1], last + _CUT]
        wrapped += lines
    return "\n".join(wrapped)


def _evenly(text: str, font: FontProperties, inches: float) -> list[str]:
    """Two lines break where they are most alike, and so leave no word alone on the second."""
    lines = _fill(text, font, inches)
    words = _WORD.findall(text)
    if len(lines) != 2 or len(words) < 2:
        return lines
    pairs = [[" ".join(words[:at]), " ".join(words[at:])] for at in range(1, len(words))]
    return min([lines, *pairs], key=lambda pair: length("\n".join(pair), font))


def _fill(text: str, font: FontProperties, inches: float) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        space = " "
        for part in _parts(word, font, inches):
            longer = f"{lines[-1]}{space}{part}".lstrip()
            if lines[-1] and length(longer, font) > inches:
                lines.append(part.lstrip())
            else:
                lines[-1] = longer
            space = ""
    return lines


def _parts(word: str, font: FontProperties, inches: float) -> list[str]:
    """A word that is too long breaks before a bracket or underscore, and failing that anywhere."""
    if length(word, font) <= inches:
        return [word]
    atoms = re.findall(rf" ?{_ATOM}", word)
    parts = [""]
    for atom in atoms:
        if atom in ("(", "_", "*", " ="):
            parts.append("")
        parts[-1] += atom
    return parts if all(length(part, font) <= inches for part in parts) else atoms
