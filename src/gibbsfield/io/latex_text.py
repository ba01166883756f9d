"""Any text as LaTeX that prints it, in ASCII, with no package and under any font encoding."""

import re
import unicodedata

from gibbsfield.appearance import pieces

# Each accent's command in text, and in mathematics, which can put it over anything.
_ACCENTS_ABOVE = {
    "\N{COMBINING GRAVE ACCENT}": ("`", "grave"),
    "\N{COMBINING ACUTE ACCENT}": ("'", "acute"),
    "\N{COMBINING CIRCUMFLEX ACCENT}": ("^", "hat"),
    "\N{COMBINING TILDE}": ("~", "tilde"),
    "\N{COMBINING MACRON}": ("=", "bar"),
    "\N{COMBINING BREVE}": ("u", "breve"),
    "\N{COMBINING DOT ABOVE}": (".", "dot"),
    "\N{COMBINING DIAERESIS}": ('"', "ddot"),
    "\N{COMBINING RING ABOVE}": ("r", "mathring"),
    "\N{COMBINING DOUBLE ACUTE ACCENT}": ("H", "ddot"),
    "\N{COMBINING CARON}": ("v", "check"),
}
_ACCENTS_BELOW = {
    "\N{COMBINING CEDILLA}": "c",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING MACRON BELOW}": "b",
    "\N{COMBINING COMMA BELOW}": "textcommabelow",
}
_OGONEK = "\N{COMBINING OGONEK}"
_ACCENTS = {*_ACCENTS_ABOVE, *_ACCENTS_BELOW, _OGONEK}
_WITH_ITS_ACCENTS = re.compile(".[\u0300-\u036f]*", re.DOTALL)


def _pairs(table: str) -> dict[str, str]:
    """Words such as `ßss`: a character, and then the name of its command."""
    return {word[0]: word[1:] for word in table.split()}


def _in_t1(command: str) -> str:
    """For what LaTeX's default font encoding lacks."""
    return rf"{{\fontencoding{{T1}}\selectfont{command}}}"


_LETTERS = _pairs("ßss øo ØO łl ŁL æae ÆAE œoe ŒOE ıi §S ¶P £pounds …dots †dag ©copyright")
_T1_LETTERS = _pairs("ðdh ÐDH đdj ĐDJ þth ÞTH ŋng ŊNG «guillemotleft »guillemotright „quotedblbase")
_MATHEMATICS = _pairs(
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu νnu "
    "ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta "
    "ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega "
    "±pm ×times ÷div ·cdot ∞infty √surd ≤leq ≥geq ≠neq ≈approx →to ∈in ∫int"
)
_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%#_{}"},
    # Braces keep these from being read as options of the line break before them.
    **{symbol: f"{{{symbol}}}" for symbol in "[*"},
    **{letter: f"\\{command}{{}}" for letter, command in _LETTERS.items()},
    **{letter: _in_t1(f"\\{command}") for letter, command in _T1_LETTERS.items()},
    **{symbol: f"$\\{command}$" for symbol, command in _MATHEMATICS.items()},
    # TeX writes these Greek letters with the Latin ones that they look like.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **{raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{lowered: f"$_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "$": r"\char36{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # Two of these in a row would join into another sign.
    "-": "-{}",
    "'": "'{}",
    "`": "{`}",
    "−": "$-$",
    "°": r"$^\circ$",
    "–": "--",
    "—": "---",
    "‘": "{`}",
    "’": "'{}",
    "“": "``",
    "”": "''",
    "\N{NO-BREAK SPACE}": "~",
    **dict.fromkeys("\t\r\n", " "),
}


def escape_latex(text: str) -> str:
    return "".join(map(_character, _WITH_ITS_ACCENTS.findall(unicodedata.normalize("NFC", text))))


def markup_latex(markup: str) -> str:
    """A label: `$…$` stays mathematics, and the rest is text."""
    parts = pieces(markup)
    parts[::2] = map(escape_latex, parts[::2])
    parts[1::2] = (f"${_formula(formula)}$" if formula else "" for formula in parts[1::2])
    return "".join(parts)


def _formula(formula: str) -> str:
    """Matplotlib takes some characters in mathematics that LaTeX does not."""

    def spelt(character: str) -> str:
        if character in _MATHEMATICS:
            return f"{{\\{_MATHEMATICS[character]}}}"
        return character if character.isascii() else f"\\mbox{{{_character(character)}}}"

    formula = re.sub(r"(?<!\\)[%#&]", r"\\\g<0>", unicodedata.normalize("NFC", formula))
    return "".join(map(spelt, _WITH_ITS_ACCENTS.findall(formula)))


def _unaccented(character: str) -> str | None:
    is_printable_ascii = len(character) == 1 and " " <= character <= "~"
    return _LATEX.get(character, character if is_printable_ascii else None)


def _character(character: str) -> str:
    if whole := _unaccented(character):
        return whole
    base, *accents = list(unicodedata.normalize("NFD", character))
    text = _unaccented(base)
    if text is None or not _ACCENTS.issuperset(accents):
        # pdflatex has no glyph for it.
        return "".join(_unaccented(part) or f"{{[}}U+{ord(part):04X}]" for part in character)
    above = [_ACCENTS_ABOVE[accent] for accent in accents if accent in _ACCENTS_ABOVE]
    if above and base in "ij":
        text = f"\\{base}"  # without its dot
    if above and base.isalpha() and base not in _MATHEMATICS:
        in_text, _ = above.pop(0)
        text = f"\\{in_text}{{{text}}}"
    for accent in accents:
        if accent in _ACCENTS_BELOW:
            text = f"\\{_ACCENTS_BELOW[accent]}{{{text}}}"
        elif accent == _OGONEK:
            text = _in_t1(f"\\k{{{text}}}")
    for _, in_mathematics in above:
        text = f"$\\{in_mathematics}{{\\mbox{{{text}}}}}$"
    return text
