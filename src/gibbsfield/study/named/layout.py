"""A named table as columns of cells, and a named number as one cell, ready to be set in type."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gibbsfield.appearance import Appearance
from gibbsfield.errors import InputError
from gibbsfield.io.rounding import MISSING, Rounded
from gibbsfield.io.table_cells import Cell, cells, error_columns, heading, in_common, is_text
from gibbsfield.io.text_tables import as_text
from gibbsfield.study.named import roles, selection
from gibbsfield.study.named.entries import Named, NamedNumber, NamedTable


@dataclass(frozen=True)
class Column:
    """`heading` and `under`, the pivot's values, are markup. `data` is what the CSV file gets."""

    heading: str
    under: tuple[str, ...]
    cells: list[Cell]
    data: pd.DataFrame  # the values, and then any errors that join them

    @property
    def is_text(self) -> bool:
        return is_text(self.data.iloc[:, 0])

    @property
    def has_errors(self) -> bool:
        return self.data.shape[1] > 1


def number(frame: pd.DataFrame, entry: NamedNumber, named: Named) -> Cell:
    rows = selection.chosen(frame, entry)
    entry = entry.without_prefixes()
    if len(rows) > 1:
        raise InputError(
            f"{len(rows)} rows of {entry.short_source} match, and a number needs one; "
            + selection.differences(rows)
        )
    if rows[entry.column].isna().all():
        note = rows["note"].item() if "note" in rows else None
        reason = f" ({note})" if pd.notna(note) else ""
        raise InputError(f"{entry.column} is empty in that row of {entry.short_source}{reason}")
    if entry.percent or entry.digits is not None:
        _check_numeric(rows, [entry.column])
    looks = selection.appearances(rows, entry, named)
    return cells(rows, entry.column, looks, decimals=entry.digits, percent=entry.percent)[0]


def table(frame: pd.DataFrame, entry: NamedTable, named: Named) -> list[Column]:
    rows = selection.chosen(frame, entry)
    entry = entry.without_prefixes()
    _check_numeric(rows, [*entry.percent, *entry.rounded_columns])
    errors = error_columns(rows)
    shown = entry.columns or [name for name in rows if name not in errors.values()]
    fixed, spread = _fixed_and_spread(rows, shown, entry.pivot)
    across = [term for term in entry.order if term.removeprefix("-") in entry.pivot]
    down = [term for term in entry.order if term not in across]
    rows = selection.in_order(rows, entry, down, fixed).reset_index(drop=True)
    looks = selection.appearances(rows, entry, named)
    agreed = in_common(looks)
    common = Appearance(labels=named.labels | agreed.labels, names=agreed.names)
    columns = {name: _column(rows, name, entry, shown, looks, common) for name in fixed + spread}
    if not entry.pivot:
        _check_told_apart(rows, shown)
        return list(columns.values())

    # Each row of the source goes to one line of the table, under one value of the pivot.
    line = _groups(rows, fixed)
    first_rows = pd.Series(rows.index).groupby(line).first().tolist()
    laid_out = [_taken(columns[name], first_rows) for name in fixed]
    pivoted = selection.in_order(rows, entry, across, entry.pivot)
    for _, group in pivoted.groupby(_groups(pivoted, entry.pivot)):
        lines = line[group.index]
        if len(set(lines)) < len(lines):
            same = group[lines == np.bincount(lines).argmax()]
            raise InputError(
                f"{len(same)} rows would share a cell; {selection.differences(same)}. "
                "Choose among them in rows, or list what differs first in columns"
            )
        row_of = dict(zip(lines, group.index, strict=True))
        places = [row_of.get(each, -1) for each in range(len(first_rows))]
        laid_out += [
            _under(_taken(columns[name], places), group.head(1), entry, common) for name in spread
        ]
    return laid_out


def _check_numeric(rows: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if rows[name].dtype.kind not in "if":
            raise InputError(f"{name} holds no numbers, so it takes neither digits nor percent")


def _check_told_apart(rows: pd.DataFrame, shown: list[str]) -> None:
    """Measures do not say which case a row is."""
    measures = roles.measures(rows)
    line = _groups(rows, [name for name in shown if name not in measures])
    same = rows[line == np.bincount(line).argmax()]
    if lacking := roles.telling_apart(same):
        raise InputError(
            f"{len(same)} rows could not be told apart; {selection.differences(same)}. "
            f"Add {lacking[0]} to columns, or choose one value of it in rows"
        )


def _fixed_and_spread(
    rows: pd.DataFrame, shown: list[str], pivot: list[str]
) -> tuple[list[str], list[str]]:
    """The pivot spreads the last column, those listed after it, and all that vary with it."""
    others = [name for name in shown if name not in pivot]
    if not pivot:
        return others, []
    place = min((shown.index(name) for name in pivot if name in shown), default=len(others))
    place = min(place, len(others) - 1)
    before = others[:place]
    line = _groups(rows, _keys(rows, before, pivot))
    fixed = [name for name in before if rows[name].groupby(line).nunique(dropna=False).max() == 1]
    return fixed, [name for name in others if name not in fixed]


def _keys(rows: pd.DataFrame, candidates: list[str], pivot: list[str]) -> list[str]:
    """The columns that say which line of a pivoted table a row belongs to."""
    measures = roles.measures(rows)
    keys = [name for name in candidates if name not in measures]
    cases = roles.cases(rows)
    # Of the others, such as γ or a user's own, only those are keys without which rows would clash.
    for name in keys[::-1]:
        rest = [key for key in keys if key != name]
        if name not in cases and not rows.duplicated(rest + pivot).any():
            keys = rest
    return keys


def _groups(rows: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Number the combinations of some columns' values, as they first come."""
    if not names:
        return np.zeros(len(rows), int)
    return pd.factorize(rows.groupby(names, dropna=False).ngroup())[0]


def _column(
    rows: pd.DataFrame,
    name: str,
    entry: NamedTable,
    shown: list[str],
    looks: list[Appearance],
    common: Appearance,
) -> Column:
    errors = error_columns(rows)
    joined = [errors[name]] if name in errors and errors[name] not in shown else []
    decimals = entry.decimals(name, is_measured=name in (*errors, *errors.values()))
    # An error that stands apart has the unit of its value.
    percent = any(name in (each, errors.get(each)) for each in entry.percent)
    found = cells(rows, name, looks, shown=shown, decimals=decimals, percent=percent)
    return Column(_heading(rows, name, common), (), found, rows[[name, *joined]])


def _heading(rows: pd.DataFrame, name: str, common: Appearance) -> str:
    return heading(name, common, roles.components(rows).get(name))


def _taken(column: Column, places: list[int]) -> Column:
    """The cells at `places`, where −1 stands for none."""
    found = [column.cells[place] if place >= 0 else MISSING for place in places]
    return replace(column, cells=found, data=column.data.reindex(places).reset_index(drop=True))


def _under(column: Column, row: pd.DataFrame, entry: NamedTable, common: Appearance) -> Column:
    """Head a column with the pivot's values in `row`. In CSV, gain under side 16 is gain_16."""
    heads = []
    words = []
    for name in entry.pivot:
        decimals = entry.decimals(name, is_measured=False)
        (cell,) = cells(row, name, [common], decimals=decimals, percent=name in entry.percent)
        value = row[name].tolist()[0]
        needs_name = isinstance(cell, Rounded) or not isinstance(value, str)
        head = f"{_heading(row, name, common)} = {as_text(cell)}" if needs_name else str(cell)
        heads.append(head)
        words.append(f"{value:.10g}" if isinstance(value, float) else str(value))
    measure, *errors = column.data.columns
    stem = "_".join([measure, *words])
    names = [stem, *(f"{stem}_{error.rpartition('_')[2]}" for error in errors)]
    return replace(column, under=tuple(heads), data=column.data.set_axis(names, axis=1))
