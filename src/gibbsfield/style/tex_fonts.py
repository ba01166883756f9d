"""Matplotlib's Computer Modern fonts, such as cmr10, which have TeX's encoding and not Unicode.

They would draw | as a dash, and ± as ffi. Such characters are set as mathematics.
"""

import re
from pathlib import Path

from gibbsfield.appearance import as_markup, pieces
from gibbsfield.errors import InputError

_FAMILIES = ("cmr10", "cmss10", "cmb10")
# Their mathematics, which also gives the ticks their minus sign.
SETTINGS = {"mathtext.fontset": "cm", "axes.formatter.use_mathtext": True}

_NOT_IN_PLACE = re.compile(r"""[^A-Za-z0-9 \n!#$%&'()*+,\-./:;=?@\[\]]""")
_HOLDS_ANOTHER = range(0xA1, 0xC5)  # codes at which these fonts keep Greek capitals and ligatures
_FORMULAS = {
    **{sign: sign for sign in "|<>"},
    **{sign: f"\\{sign}" for sign in "{}_"},
    **{raised: f"^{digit}" for digit, raised in enumerate("¹²³", start=1)},
    **{"\\": r"\backslash", "~": r"\sim", "^": r"^\wedge", '"': "''", "`": "'", "−": "-"},
    **{"±": r"\pm", "·": r"\cdot", "°": r"^\circ", "µ": r"\mu", "γ": r"\gamma", "θ": r"\theta"},
    **{"À": r"\grave{\mathrm{A}}", "Á": r"\acute{\mathrm{A}}", "Ä": r"\ddot{\mathrm{A}}"},
}


def are_in_use() -> bool:
    from matplotlib.font_manager import FontProperties, findfont

    return Path(findfont(FontProperties())).stem in _FAMILIES


def rewritten(markup: str) -> str:
    parts = pieces(markup)
    parts[::2] = [_text(part) for part in parts[::2]]
    parts[1::2] = [f"${formula}$" for formula in parts[1::2]]
    return "".join(parts)


def _text(text: str) -> str:
    return "".join(
        _formula(sign) if _NOT_IN_PLACE.match(sign) else as_markup(sign) for sign in text
    )


def _formula(sign: str) -> str:
    if sign not in _FORMULAS and ord(sign) in _HOLDS_ANOTHER:
        raise InputError(f"Computer Modern has no {sign}; choose another font.family")
    formula = _FORMULAS.get(sign, rf"\mathrm{{{sign}}}")
    return f"${{{formula}}}$"
