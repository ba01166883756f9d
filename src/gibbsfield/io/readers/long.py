"""Tables with named columns: a long one has a row for each site, a wide one for each sequence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gibbsfield.errors import InputError
from gibbsfield.io.readers.cells import Cells
from gibbsfield.io.readers.grid import Grid, check_size
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.spacing import lattice_steps
from gibbsfield.io.readers.words import check_time_order, counted, find, key, listing, numbers, pick

TITLE_ROWS = 100  # The header is looked for this far down.
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def read(cells: Cells, name: str, options: Reading) -> dict[str, Grid]:
    if not options.coords and options.dim > 1:
        raise InputError("a long table needs --coords: one column an axis, such as row,col.")
    if options.select and not options.group:
        raise InputError("--select needs --group, the column that names the fields.")
    top = _header_row(cells, options)
    header = cells.row(top)
    if _is_site(header, options):
        raise InputError(
            f"{cells.where(top)} holds data, not names: {listing(header)}. "
            "Add a first line that names the columns."
        )
    axes, groups, conditions, ends = (
        [find(column, header, "column") for column in columns]
        for columns in (options.coords, options.group, options.where, options.sequence)
    )
    body = _body(cells, top, ends)
    rows = _chosen(cells, body, header, options)
    if ends:
        return {name: _sequences(cells, rows, header, *ends)}
    value = _value_column(header, axes + groups + conditions, options.value)
    if len({*axes, *groups, value}) <= len(axes + groups):
        raise InputError("--coords, --value and --group name a column twice; name each once.")
    if not axes:
        cells.refuse_gaps(top, len(header))

    names = [name]
    fields = np.zeros(len(rows), int)
    if groups:
        names, fields = _groups(cells, rows, {header[i]: i for i in groups}, options)
        rows = rows[fields >= 0]
        fields = fields[fields >= 0]
    steps = [_steps(cells, rows, fields, axis, header[axis]) for axis in axes]
    steps = steps or [_steps_in_order(cells, body, rows, fields, groups)]
    shapes, sites = _lay_out(fields, steps)
    grid = _scatter(cells, rows, sites, shapes, value, {header[i]: i for i in axes})
    return {name: replace(grid, parts=dict(zip(names, map(tuple, shapes.tolist()), strict=True)))}


def column_keys(options: Reading) -> set[str | float]:
    names = (*options.coords, options.value, *options.group, *options.where, *options.sequence)
    return {key(name) for name in names if name}


def _header_row(cells: Cells, options: Reading) -> int:
    """The first row with most of the named columns, or else the first of the usual width."""
    wanted = column_keys(options)
    rows = [cells.row(row) for row in range(min(len(cells), TITLE_ROWS))]
    hits = [len(wanted & set(map(key, row))) for row in rows]
    usual = np.median([sum(map(bool, row)) for row in rows])
    return int(np.argmax(hits if any(hits) else [sum(map(bool, row)) >= usual for row in rows]))


def _is_site(header: list[str], options: Reading) -> bool:
    """Whether the supposed header is a row of data. pandas does name columns 0, 1, 2."""
    numeric = np.isfinite(numbers(header))
    data = [bool(x) or options.is_datum(word) for x, word in zip(numeric, header, strict=True)]
    return bool(options.coords) and all(data) and header != list(map(str, range(len(header))))


def _value_column(header: list[str], keys: list[int], value: str | None) -> int:
    if value is not None:
        return find(value, header, "column")
    others = [i for i, name in enumerate(header) if name and i not in keys]
    if len(others) != 1:
        raise InputError(f"name the column of values with --value. There are {listing(header)}.")
    return others[0]


def _sequences(cells: Cells, rows: np.ndarray, header: list[str], first: int, last: int) -> Grid:
    """One a row. Where the columns are numbered, a number that is skipped is unobserved."""
    if first >= last:
        raise InputError("--sequence takes its first column, and then a later one.")
    names = header[first : last + 1]
    check_time_order(names)
    times = counted(names)
    if not np.isfinite(times).all():
        times = np.arange(len(names))
    steps, stray, spacing = lattice_steps(times, np.zeros(len(times), int))
    if stray.any():
        raise InputError(
            f"column {names[stray.argmax()]!r} makes the times irregular: the usual step is "
            f"{spacing:g}. Number the columns 1, 2, 3, …, leaving out the unobserved times."
        )
    check_size((len(rows), steps[-1] + 1), "Look for a mistyped number in the header.")
    codes = np.zeros((len(rows), int(steps[-1]) + 1), np.int32)
    codes[:, steps.astype(int)] = cells.block(rows, range(first, last + 1))
    return cells.sequences(codes, rows, first + np.searchsorted(steps, range(codes.shape[1])))


def _body(cells: Cells, top: int, sequence: list[int]) -> np.ndarray:
    rows = np.arange(top + 1, len(cells))
    if not rows.size:
        raise InputError(f"there are no data below the header in {cells.where(top)}.")
    # A separator at the end of a line is harmless.
    named = max(i for i, name in enumerate(cells.row(top)) if name) + 1
    if sequence and sequence[1] == named - 1:  # Nothing follows it, so it may end early.
        named = sequence[0] + 1
    width = int(cells.widths[top])
    widths = cells.widths[rows]
    ragged = (widths < named) | (widths > width + 1) | (cells.column(rows, width) > 0)
    cells.refuse_ragged(rows[ragged], width, "the header has")
    # Summed coordinates would pass for a far-off site.
    if (first := next(filter(None, cells.row(rows[-1])))).casefold().rstrip(":") in _SUMMARIES:
        raise InputError(
            f"{cells.where(rows[-1])} is a summary ({first!r}), not a site. Delete it."
        )
    return rows


def _column(cells: Cells, rows: np.ndarray, column: int) -> Grid:
    return cells.grid(cells.column(rows, column), lambda index: cells.where(rows[index]))


def _chosen(cells: Cells, rows: np.ndarray, header: list[str], options: Reading) -> np.ndarray:
    """The rows that meet every condition of --where."""
    kept = np.ones(len(rows), bool)
    for name, wanted in options.where.items():
        grid = _column(cells, rows, find(name, header, "column"))
        words = grid.words or ()
        chosen = {spelling for word in wanted for spelling in _spellings(word, words, name)}
        kept &= np.array([word in chosen for word in words])[grid.values]
    if not kept.any():
        raise InputError("no row meets all the conditions of --where together.")
    return rows[kept]


def _spellings(wanted: str, words: Sequence[str], column: str) -> list[str]:
    """As spelt, so that plots 1.1 and 1.10 stay apart as in --group; or else as a number."""
    found = [word for word in words if word.casefold() == wanted.casefold()]
    found = found or [word for word in words if key(word) == key(wanted)]
    if not found:
        raise InputError(f"no row has {column}={wanted}. That column has {listing(words)}.")
    if len({word.casefold() for word in found}) > 1:
        raise InputError(f"{column}={wanted} may mean any of {listing(found)}. Spell it as one.")
    return found


def _steps_in_order(
    cells: Cells, body: np.ndarray, rows: np.ndarray, fields: np.ndarray, groups: list[int]
) -> np.ndarray:
    """Each chosen row's position in its sequence, where there are no coordinates."""
    steps = pd.Series(fields).groupby(fields).cumcount().to_numpy()
    if len(rows) == len(body):
        return steps
    spellings = pd.factorize(pd.Series(cells.words).str.casefold())[0]
    owners = [spellings[cells.column(body, column)] for column in groups] or np.zeros(len(body))
    before_choosing = pd.Series(body).groupby(owners).cumcount().to_numpy()[rows - body[0]]
    dropped = pd.Series(before_choosing - steps)
    if (after_gap := dropped.groupby(fields).diff() > 0).any():
        raise InputError(
            f"--where drops rows from within a sequence, before {cells.where(rows[after_gap][0])}. "
            "If they are unobserved times, give a column of times with --coords, or write NA as "
            "their values. If they belong to other sequences, name that column with --group too."
        )
    return steps


def _groups(
    cells: Cells, rows: np.ndarray, columns: dict[str, int], options: Reading
) -> tuple[list[str], np.ndarray]:
    """The selected groups' names, such as A/2, and each row's position among them, or -1."""
    labels = {}
    for name, column in columns.items():
        grid = _column(cells, rows, column)
        grid.refuse(cells.column(rows, column) == 0, f"names no group. Fill in {name!r}.")
        spelling: dict[str, str] = {}
        words = [spelling.setdefault(word.casefold(), word) for word in grid.words or ()]
        labels[name] = pd.Categorical(words)[grid.values]
    table = pd.DataFrame(labels)
    fields = table.groupby(list(labels), observed=True).ngroup().to_numpy()
    _, first_rows = np.unique(fields, return_index=True)
    names = ["/".join(words) for words in table.iloc[first_rows].to_numpy().tolist()]
    if len(set(names)) < len(names):
        raise InputError("two groups get one name when their labels are joined by '/'. Rename one.")
    selected = pick(options.select, names, "group")
    return [names[i] for i in selected], pd.Index(selected).get_indexer(fields)


def _steps(
    cells: Cells, rows: np.ndarray, fields: np.ndarray, column: int, name: str
) -> np.ndarray:
    """Each row's position along one axis of its field."""
    grid = _column(cells, rows, column)
    values = grid.word_numbers()
    grid.refuse(
        ~np.isfinite(values)[grid.values],
        f"in column {name!r} is not a number. Give each row its coordinates, or delete the row.",
    )
    # Each coordinate of a field is placed once, however many rows have it.
    pair_of_row, pairs = pd.factorize(fields * len(values) + grid.values)
    pair_fields, pair_words = np.divmod(pairs, len(values))
    steps, stray, spacing = lattice_steps(values[pair_words], pair_fields)
    grid.refuse(
        stray[pair_of_row],
        f"makes the spacing of {name!r} irregular: the usual step is {spacing:g}. "
        "Correct it, number the positions 1, 2, 3, …, or add rows with NA for skipped ones.",
    )
    return steps[pair_of_row]


def _lay_out(fields: np.ndarray, steps: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The shapes [field, axis], and each row's site when the fields lie flat and end to end."""
    shapes = pd.DataFrame(np.transpose(steps)).groupby(fields).max().to_numpy(float) + 1
    with np.errstate(over="ignore"):
        sizes = shapes.prod(axis=1)
    for size in shapes[sizes.argmax()].tolist(), [sizes.sum()]:
        check_size(size, "Look for a mistyped or far-off coordinate.")
    within = np.zeros(len(fields))
    for sides, step in zip(shapes.T, steps, strict=True):
        within = within * sides[fields] + step
    starts = np.cumsum(sizes) - sizes
    return shapes.astype(int), (starts[fields] + within).astype(np.intp)


def _scatter(
    cells: Cells,
    rows: np.ndarray,
    sites: np.ndarray,
    shapes: np.ndarray,
    value: int,
    axes: dict[str, int],
) -> Grid:
    """Put each row's value at its site. A site without a row is unobserved."""
    source = np.full(shapes.prod(axis=1).sum(), -1, np.int32)
    order = np.arange(len(rows))
    source[sites] = order
    if (lost := np.flatnonzero(source[sites] != order)).size:
        first = rows[lost[0]]
        again = rows[source[sites[lost[0]]]]
        site = ", ".join(f"{name}={cells.row(first)[i]}" for name, i in axes.items())
        raise InputError(
            f"{cells.where(first)} and {cells.where(again)} have duplicate coordinates ({site}). "
            "If the table holds several fields, name the columns that tell them apart with "
            "--group, or choose one with --where; otherwise delete one of the rows."
        )
    column = _column(cells, rows, value)
    return replace(
        column,
        values=column.values[source],
        absent=source < 0,
        place=lambda site: cells.where(rows[source[site]]),
    )
