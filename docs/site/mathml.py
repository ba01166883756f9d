"""Turn mathematics into MathML as the site is built, so that browsers need no script for it."""

import re

from docutils import nodes
from docutils.utils.math import MathError
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

logger = logging.getLogger(__name__)

COMMAND_OR_CHARACTER = re.compile(r"\\[A-Za-z]+|\\.|.")
CLOSERS = {"{": "}", r"\left": r"\right", r"\begin": r"\end"}
BAR_OR_SLASH = re.compile(r'<mo(?: class="mathopen"| stretchy="false")?>([|/])</mo>')
BEFORE_BARE_ARGUMENT = re.compile(r"<mo>&ApplyFunction;</mo>(?!\s*(?:<mrow>\s*)?<mo[ >])")


def _check(latex: str) -> None:
    """Docutils lets these faults pass, but GitHub shows an error in the formula's place."""
    if "`" in latex:
        raise MathError("it runs into code; write a plain dollar sign as \\$")
    if r"\operatorname" in latex:
        raise MathError(r"GitHub refuses \operatorname; write \mathrm")
    awaited = []
    for token in COMMAND_OR_CHARACTER.findall(latex):
        if token in CLOSERS:
            awaited.append(CLOSERS[token])
        elif token in CLOSERS.values() and (not awaited or awaited.pop() != token):
            raise MathError(f"{token} closes nothing")
    if awaited:
        raise MathError(f"{awaited[-1]} is missing")


def _spaced(markup: str) -> str:
    """Space |V|, 2/3 and "log x" as TeX does. Browsers spread the first two, and join the last."""
    markup = BAR_OR_SLASH.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', markup)
    return BEFORE_BARE_ARGUMENT.sub('<mo rspace="0.17em">&ApplyFunction;</mo>', markup)


def _write(translator: HTML5Translator, formula: nodes.Element) -> None:
    latex = formula.astext()
    displayed = isinstance(formula, nodes.math_block)
    try:
        _check(latex)
        markup = _spaced(tex2mathml(latex, as_block=displayed))
    except MathError as error:
        logger.warning("cannot read the mathematics %r: %s", latex, error, location=formula)
    else:
        translator.body.append(f'<div class="formula">{markup}</div>' if displayed else markup)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_write, None), (_write, None))
