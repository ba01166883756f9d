"""The one style of every figure. Make, fill and save a figure inside `with theme():`.

The Snakefile loads this package, so matplotlib is imported only by the functions that use it.
`page`, which is all matplotlib, is imported by those who draw.
"""

from gibbsfield.style.lettering import label, markup, typeset
from gibbsfield.style.palette import GREY, PALE, PALETTE, RAMP, estimator_looks, shade
from gibbsfield.style.themes import DOUBLE, ROUND_TICKS, SINGLE, em, save, theme, width, write

__all__ = [
    "DOUBLE",
    "GREY",
    "PALE",
    "PALETTE",
    "RAMP",
    "ROUND_TICKS",
    "SINGLE",
    "em",
    "estimator_looks",
    "label",
    "markup",
    "save",
    "shade",
    "theme",
    "typeset",
    "width",
    "write",
]
