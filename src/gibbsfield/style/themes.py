"""Matplotlib's settings, with the user's `style` over them, and the saving of a figure."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gibbsfield.appearance import Appearance, is_installed
from gibbsfield.io.atomic import replacing
from gibbsfield.style import tex_fonts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Journal column widths, in inches.
SINGLE = 3.4
DOUBLE = 7.0
ROUND_TICKS: dict[str, Any] = {"nbins": 5, "steps": [1, 2, 5, 10], "min_n_ticks": 3}

_FONT = "DejaVu Sans"  # comes with matplotlib, so figures look the same everywhere
_ASPECT = 0.75  # height over width, of a figure that a user's output makes
_INK = "#262626"  # of text and axes: softer than the black of a mark
_TICKS = {"color": _INK, "major.size": 2.5, "major.width": 0.6, "major.pad": 2}
_DEFAULTS: dict[str, Any] = {
    "font.family": _FONT,
    "font.size": 7,
    # So that `font.size` is the size of all text.
    **dict.fromkeys(("axes.titlesize", "figure.titlesize", "figure.labelsize"), "medium"),
    "figure.titleweight": "bold",
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    "axes.axisbelow": True,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "figure.figsize": (SINGLE, _ASPECT * SINGLE),
    "figure.constrained_layout.use": True,
    "axes.labelpad": 3,
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    # None of these is an estimator's colour, which a line must ask for.
    "axes.prop_cycle": "cycler(color=['#262626', '#b2182b', '#949494', '#8c6bb1', '#a6dba0'])",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.0,
    "lines.markersize": 3,
    "lines.markeredgewidth": 0.6,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "image.interpolation": "nearest",
    "savefig.dpi": 200,
    **{f"{axis}tick.{name}": value for axis in "xy" for name, value in _TICKS.items()},
}
# What no style can change.
_FIXED: dict[str, Any] = {
    **dict.fromkeys(("pdf.fonttype", "ps.fonttype"), 42),  # journals refuse Type 3 fonts
    "savefig.bbox": "standard",  # "tight" would change the width
    "figure.autolayout": False,
    "text.parse_math": True,  # for labels; other text has its dollars escaped
    "text.hinting": "no_hinting",  # so that text is as long in the PNG as in the PDF
    "svg.hashsalt": "gibbsfield",  # or else the ids are random
}
_NOT_STYLE = ("backend", "interactive")  # a job has no display
_NO_DATE: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}

_current: ContextVar[Appearance] = ContextVar("appearance")


def current() -> Appearance:
    """The appearance of the theme that is in force."""
    return _current.get(None) or Appearance()


@contextmanager
def theme(appearance: Appearance | None = None) -> Iterator[None]:
    """The style, over matplotlib's defaults and not this machine's own settings.

    Without an `appearance`, that of an enclosing theme holds.
    """
    import matplotlib.style
    from matplotlib import rcParams

    appearance = appearance or current()
    own = {key: value for key, value in appearance.settings.items() if key not in _NOT_STYLE}
    token = _current.set(appearance)
    try:
        with matplotlib.style.context(["default", _DEFAULTS, own, _FIXED]):
            # Many fonts lack θ̂ or √, which then come from the next one.
            if not rcParams["text.usetex"]:
                families = [*filter(is_installed, rcParams["font.family"]), _FONT]
                rcParams["font.family"] = list(dict.fromkeys(families))
                if tex_fonts.are_in_use():
                    for key, value in tex_fonts.SETTINGS.items():
                        rcParams[key] = own.get(key, value)  # type: ignore[index]
            if appearance.width:
                across, down = rcParams["figure.figsize"]
                rcParams["figure.figsize"] = (appearance.width, appearance.width * down / across)
            yield
    finally:
        _current.reset(token)


def width(default: float = DOUBLE) -> float:
    """The width that the config asks for, in inches, or else `default`."""
    from matplotlib import rcParams

    is_asked = current().width or "figure.figsize" in current().settings
    return float(rcParams["figure.figsize"][0]) if is_asked else default


def em() -> float:
    """The size of the font, in inches. Whatever must hold text is measured in these."""
    from matplotlib import rcParams

    return float(rcParams["font.size"]) / 72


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
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        for path in paths:
            write(figure, path)
    return paths
