"""The sets of sites whose tables must agree, as in Kikuchi's cluster variation method."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from gibbsfield.model.interactions import Support, as_support

Axes = tuple[int, ...]  # some of a support's sites, by their places in it

# Up to this many sites, every subset gets a table: with holes it has many more placements than the
# whole. A larger support has too many subsets, and keeps those that it shares with others.
_ALL_SUBSETS_UP_TO = 4


@dataclass(frozen=True)
class Region:
    """A support, and the margins of its table that smaller regions fix."""

    support: Support
    margins: tuple[Axes, ...]

    def part(self, axes: Axes) -> Support:
        return as_support([self.support[axis] for axis in axes])


def places_within(part: Support, whole: Support) -> Axes | None:
    """Where some shift of `part` lies in `whole`, if one does."""
    place = {site: axis for axis, site in enumerate(whole)}
    for anchor in whole:
        moved = list(map(tuple, (np.subtract(part, part[0]) + anchor).tolist()))
        if all(site in place for site in moved):
            return tuple(place[site] for site in moved)
    return None


def regions_of(supports: Iterable[Support]) -> list[Region]:
    """The regions under the largest supports, smallest first."""
    largest: list[Support] = []
    for support in sorted(set(supports), key=len, reverse=True):
        if not any(places_within(support, other) for other in largest):
            largest.append(support)
    found: dict[Support, Region] = {}
    waiting = list(largest)
    while waiting:
        support = waiting.pop()
        if support not in found:
            found[support] = region = Region(support, _margins(support, largest))
            waiting += map(region.part, region.margins)
    return sorted(found.values(), key=lambda region: (len(region.support), region.support))


def _margins(support: Support, largest: list[Support]) -> tuple[Axes, ...]:
    size = len(support)
    if size == 1:
        return ()
    if size <= _ALL_SUBSETS_UP_TO:
        return tuple(combinations(range(size), size - 1))
    overlaps = set()
    for other in largest:
        # The sites of the support that each shift of the other one covers.
        covered: dict[tuple[int, ...], set[int]] = {}
        for axis, site in enumerate(support):
            for shift in np.subtract(site, other).tolist():
                covered.setdefault(tuple(shift), set()).add(axis)
        overlaps |= {frozenset(axes) for axes in covered.values() if len(axes) < size}
    maximal = (axes for axes in overlaps if not any(axes < other for other in overlaps))
    return tuple(sorted(tuple(sorted(axes)) for axes in maximal))
