"""Weighted sums of centred averages of terms, split among the tiles of a window.

Each placement of a term goes to the tile of its first corner. For finite states, terms on nearby
sites share one table, with a row for each pattern and a lane for each sum. An unobserved site is
one more state, at which a term is zero. So a site costs one look-up, however many the sums are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term
from gibbsfield.model.states import Interval, States, Values
from gibbsfield.sampling.vectors import bare_kernel
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.lanes import LANES, add_lanes
from gibbsfield.windows.tiles import SHELLS, Tiles
from gibbsfield.windows.window import Window

_MOST_PATTERNS = 2**13  # of a table, which then stays in the processor's cache
_CACHED_BYTES = 2**20  # of tiles at a time


@dataclass(frozen=True)
class _Summand:
    """What each placement of a term adds: `weights[lane]` times its distance from `centre`."""

    term: Term
    centre: float
    weights: np.ndarray

    @property
    def sites(self) -> list[Offset]:
        return list(map(tuple, self.term.offsets.tolist()))


class TileSums:
    """The sums Σ weights[term, sum] · (the term's average − centres[term]), on one window."""

    def __init__(
        self,
        terms: Sequence[Term],
        centres: np.ndarray,
        weights: np.ndarray,
        states: States,
        window: Window,
    ) -> None:
        placements = np.array([window.placements(term.offsets).sum() for term in terms])
        self._count = weights.shape[1]
        shares = np.pad(weights / placements[:, None], [(0, 0), (0, -self._count % LANES)])
        self._groups = [
            _Lanes(list(map(_Summand, terms, centres, lanes)), states)
            for lanes in np.split(shares, shares.shape[1] // LANES, axis=1)
        ]

    def products(self, fields: Fields, tiles: Tiles) -> tuple[np.ndarray, np.ndarray]:
        """The sums, [replicate, sum]; and their products in each shell, [replicate, shell, sum]."""
        totals = np.empty((len(fields), len(self._groups) * LANES))
        shells = np.empty((len(fields), SHELLS, len(self._groups) * LANES))
        for rows, part in fields.in_parts(_CACHED_BYTES // tiles.bytes_per_field):
            for place, group in enumerate(self._groups):
                lanes = slice(place * LANES, (place + 1) * LANES)
                sums = group.tile_sums(part, tiles)
                totals[rows, lanes], shells[rows, :, lanes] = tiles.products(sums)
        return totals[..., : self._count], shells[..., : self._count]


class _Lanes:
    """As many of the sums as one array of tiles holds."""

    def __init__(self, summands: list[_Summand], states: States) -> None:
        self._untabulated = summands
        self._tables = []
        if not isinstance(states, Interval):
            groups, self._untabulated = _grouped(summands, len(states) + 1)
            self._tables = [_table(group, states) for group in groups]

    def tile_sums(self, fields: Fields, tiles: Tiles) -> np.ndarray:
        sums = tiles.zeros(len(fields))
        for offsets, table in self._tables:
            _add_table(fields, offsets, table, tiles, sums)
        for summand in self._untabulated:
            values = _centred_values(fields, summand).reshape(len(fields), len(tiles.rows), -1)
            _spread(values, summand.weights.astype(np.float32), tiles.rows, tiles.columns, sums)
        return sums


def _sites(summands: list[_Summand]) -> list[Offset]:
    return sorted({site for summand in summands for site in summand.sites})


def _grouped(summands: list[_Summand], radix: int) -> tuple[list[list[_Summand]], list[_Summand]]:
    """Groups of terms that can share a table, and the terms that are too wide for any."""
    groups: list[list[_Summand]] = []
    wide = []
    for summand in summands:
        for group in [*groups, []]:
            if radix ** len(_sites([*group, summand])) <= _MOST_PATTERNS:
                if not group:
                    groups.append(group)
                group.append(summand)
                break
        else:
            wide.append(summand)
    return groups, wide


def _table(summands: list[_Summand], states: Values) -> tuple[np.ndarray, np.ndarray]:
    """The terms' joint offsets, and what each pattern on them adds: [*state at each, lane]."""
    sites = _sites(summands)
    radix = len(states) + 1
    table = np.zeros((*(radix,) * len(sites), LANES))
    for summand in summands:
        centred = np.pad(summand.term.table(states) - summand.centre, (0, 1))
        shape = [radix if site in summand.sites else 1 for site in sites]
        table += centred.reshape(*shape, 1) * summand.weights
    return np.array(sites), table.astype(np.float32)


def _add_table(
    fields: Fields, offsets: np.ndarray, table: np.ndarray, tiles: Tiles, sums: np.ndarray
) -> None:
    window = fields.window
    unobserved = len(table) - 1
    span = offsets.max(axis=0)
    padded = window.extended(fields.data, span)
    if not window.periodic:
        padded = np.full((len(fields), *(window.shape + span)), unobserved, np.uint8)
        padded[(slice(None), *map(slice, window.shape))] = fields.data
    shape = padded.shape[1:]
    rows = np.ravel_multi_index(np.ix_(*map(np.arange, (*window.shape[:-1], 1))), shape).ravel()
    shifts = np.ravel_multi_index(tuple(offsets.T), shape)
    patterns = np.empty(window.shape[-1], np.uint16)
    flat = np.ascontiguousarray(padded).reshape(len(fields), -1)
    _look_up(flat, rows, shifts, unobserved, table.ravel(), tiles.rows, tiles.side, patterns, sums)


def _centred_values(fields: Fields, summand: _Summand) -> np.ndarray:
    """A term less its centre at each corner, and zero where it has no placement."""
    term = summand.term
    if isinstance(fields.states, Interval):
        values, placed = fields.evaluate(term)
        return (values - summand.centre * placed).astype(np.float32)
    diagram = term.diagram(fields.states)
    amounts = np.tile(diagram.leaves - summand.centre, (len(fields), 1))
    return np.ascontiguousarray(fields.site_contributions([(diagram, term.offsets, amounts)]))


@bare_kernel
def _look_up(
    fields: np.ndarray,
    rows: np.ndarray,
    shifts: np.ndarray,
    unobserved: int,
    table: np.ndarray,
    first_tiles: np.ndarray,
    side: int,
    patterns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to each site's tile the table's row for the pattern that `shifts` see from there."""
    last_state = np.uint8(unobserved)
    radix = np.uint16(unobserved + 1)
    length = len(patterns)
    for replicate in range(len(fields)):
        for row in range(len(rows)):
            patterns[:] = 0
            for shift in shifts:
                seen = fields[replicate, rows[row] + shift :]
                for site in range(length):
                    patterns[site] = patterns[site] * radix + min(seen[site], last_state)
            # Successive additions go to different tiles, so that none waits for the last.
            for start in range(side):
                tile = replicate * sums.shape[1] + first_tiles[row]
                for site in range(start, length, side):
                    add_lanes(sums, tile, table, patterns[np.uint64(site)], 1.0)
                    tile += 1


@bare_kernel
def _spread(
    values: np.ndarray,
    weights: np.ndarray,
    first_tiles: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to each site's tile values[replicate, row, column] times the weights."""
    for replicate in range(len(values)):
        for row in range(len(first_tiles)):
            first = replicate * sums.shape[1] + first_tiles[row]
            for site in range(len(columns)):
                add_lanes(sums, first + columns[site], weights, 0, values[replicate, row, site])
