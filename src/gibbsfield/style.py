"""The one style of every figure. Make, fill and save a figure inside `with theme():`.

Text is not read as mathtext, so any name is safe. Symbols are written in Unicode. The Snakefile
loads this module, so the plotting libraries are imported only by the functions that use them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.estimators.base import Traits
from gibbsfield.io.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Journal column widths, in inches.
SINGLE = 3.4
DOUBLE = 7.0
CHARACTER = 0.056  # inches; the mean width of a letter at the font size below

# Seaborn's "colorblind" palette, with a darker brown that cannot be taken for its orange. An
# estimator's traits give its place in it.
PALETTE = [
    *("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"),
    *("#7f4f24", "#fbafe4", "#949494", "#ece133", "#56b4e9"),
]
MARKERS = "osD^vPX<>h"
# For estimators with no look of their own. No built-in one has these.
EXTRA_COLOURS = ("#882255", "#332288", "#999933", "#000000", "#ee3377", "#225555")
EXTRA_MARKERS = "<>d*phH8"
GREY = "#555555"
PALE = "#e6e6e6"
RAMP = "viridis"  # for ordered values
ROUND_TICKS: dict[str, Any] = {"nbins": 5, "steps": [1, 2, 5, 10], "min_n_ticks": 3}

_INK = "#262626"  # of text and axes: softer than the black of a mark
_TICKS = {"color": _INK, "labelsize": 6.5, "major.size": 2.5, "major.width": 0.6, "major.pad": 2}
_SETTINGS: dict[str, Any] = {
    "font.family": "DejaVu Sans",  # comes with matplotlib, so figures look the same everywhere
    "font.size": 7,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    "axes.axisbelow": True,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "figure.figsize": (SINGLE, 0.75 * SINGLE),
    "figure.constrained_layout.use": True,
    "axes.titlesize": 7,
    "axes.labelsize": 7,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.0,
    "lines.markersize": 3,
    "lines.markeredgewidth": 0.6,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "image.cmap": RAMP,
    "image.interpolation": "nearest",
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    **{f"{axis}tick.{name}": value for axis in "xy" for name, value in _TICKS.items()},
}
_NO_DATE: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def theme(mathtext: bool = False) -> AbstractContextManager[None]:
    """The style, over matplotlib's defaults and not the user's own settings."""
    import matplotlib.style

    return matplotlib.style.context(["default", _SETTINGS, {"text.parse_math": mathtext}])


def figure(width: float, height: float, **options: Any) -> Figure:
    """A figure that needs no display. Sizes are in inches; `options` go to `Figure`."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), **options)


def shade(share: float, ramp: str = RAMP) -> tuple[float, ...]:
    """The colour that lies a share of the way along a ramp."""
    from matplotlib import colormaps

    return colormaps[ramp](float(share))


def estimator_looks(
    labels: Sequence[str], traits_of: Callable[[str], Traits] = registry.traits
) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each label, so that figures survive printing in grey.

    An estimator has those that its traits give, in every study. Its further variants, which
    differ in their settings, and estimators without such traits take the extra looks in turn.
    """
    extras = zip(cycle(EXTRA_COLOURS), cycle(EXTRA_MARKERS))
    taken: dict[str, tuple[str, str]] = {}
    for label in labels:
        traits = traits_of(label)
        if traits.colour is None:
            colour, marker = next(extras)
            own = (colour, traits.marker or marker)
        else:
            own = (_colour(label, traits.colour), traits.marker or "o")
        taken[label] = next(extras) if own in taken.values() else own
    return {label: {"color": colour, "marker": marker} for label, (colour, marker) in taken.items()}


def _colour(label: str, given: int | str) -> str:
    if isinstance(given, int) and given in range(len(PALETTE)):
        return PALETTE[given]
    from matplotlib.colors import is_color_like

    if isinstance(given, str) and is_color_like(given):
        return given
    raise InputError(
        f"the colour of {label} must be a place in the palette, from 0 to {len(PALETTE) - 1}, "
        f"or a name such as 'teal', not {given!r}"
    )


def write(figure: Figure, path: str | os.PathLike[str], **metadata: str) -> None:
    """Save one file, in the format that its suffix names, with no date in it."""
    with replacing(path) as partial:
        entries = _NO_DATE.get(partial.suffix.lower(), {}) | metadata
        figure.savefig(partial, metadata=entries or None)  # some formats take no mapping


def save(figure: Figure, stem: str | os.PathLike[str]) -> list[Path]:
    """Save `stem`.pdf and `stem`.png."""
    from matplotlib import rc_context

    paths = [Path(f"{os.fspath(stem)}.{suffix}") for suffix in ("pdf", "png")]
    # Lay it out once. Left to itself, matplotlib would do so, and draw it twice, for each file.
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    with rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        for path in paths:
            write(figure, path)
    return paths
