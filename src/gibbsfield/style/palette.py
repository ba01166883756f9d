"""Colours. Those of the palette are estimators, violet is θ, and grey is all else."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gibbsfield.calls import read_call
from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.estimators.base import Traits
from gibbsfield.style.themes import current

# Seaborn's "colorblind" palette, with a darker brown that cannot be taken for its orange. An
# estimator's traits give its place in it.
PALETTE = [
    *("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"),
    *("#7f4f24", "#fbafe4", "#949494", "#ece133", "#56b4e9"),
]
# For estimators with no look of their own, from Paul Tol's schemes. No built-in one has these.
EXTRA_COLOURS = ("#882255", "#999933", "#ee3377", "#225555", "#44bb99", "#000000")
EXTRA_MARKERS = "<>*dph"
GREY = "#555555"
PALE = "#e6e6e6"
RAMP = "viridis"  # for the areas of a map, which has a colour bar
GREYS = "Greys"  # for a field's states
MOST_GREYS = 6  # that can be told apart

_VIOLETS = ("#1d0a40", "#6a3fc0", "#c3b1f2")  # evenly spaced in lightness, for printing in grey
_PALEST = 0.15  # of the greys, so that a field stands out from the paper

Colour = tuple[float, ...]


def shade(share: float, ramp: str = RAMP) -> Colour:
    """The colour that lies a share of the way along a ramp."""
    from matplotlib import colormaps

    return colormaps[ramp](float(share))


def violet(share: float) -> Colour:
    """From dark at 0 to light at 1."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("violets", _VIOLETS)(float(share))


def state_colours(count: int) -> list[Colour]:
    if count <= MOST_GREYS:
        return [shade(share, GREYS) for share in np.linspace(_PALEST, 1, count)]
    return [shade(share) for share in np.linspace(0, 1, count)]


def estimator_looks(
    labels: Sequence[str], traits_of: Callable[[str], Traits] = registry.traits
) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each label, so that figures survive printing in grey.

    An estimator has those that its traits give. Its further variants, which differ in their
    settings, and estimators without such traits get extra looks. These depend on the names in the
    whole config, and not on their order or on the study.
    """
    known = sorted({*map(str, labels), *current().estimators})
    traits = {label: traits_of(label) for label in map(str, labels)}
    settled = {name for name in registry.NAMES if name in traits and traits[name].marker}
    extras = _extra_looks([label for label in known if label not in settled])
    first_variants = {read_call(label).name: label for label in reversed(known)}.values()
    looks = {}
    for label, own in traits.items():
        colour, marker = extras.get(label, (GREY, "o"))
        if label in first_variants:
            colour = colour if own.colour is None else _colour(label, own.colour)
            marker = own.marker or marker
        looks[label] = {"color": colour, "marker": marker}
    return looks


def _extra_looks(labels: list[str]) -> dict[str, tuple[str, str]]:
    """Each name picks a look, or the next that is free, so a new estimator seldom moves another.

    When the colours run out they are used again, with other markers.
    """
    count = len(EXTRA_COLOURS)
    looks = {}
    for lap, start in enumerate(range(0, len(labels), count)):
        free = set(range(count))
        for label in labels[start : start + count]:
            wanted = zlib.crc32(label.encode())
            place = min(free, key=lambda place: (place - wanted) % count)
            free.remove(place)
            looks[label] = (EXTRA_COLOURS[place], EXTRA_MARKERS[(place + lap) % count])
    return looks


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
