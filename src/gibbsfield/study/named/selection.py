"""Choose rows of a CSV file, and put them in order."""

from pathlib import Path

import numpy as np
import pandas as pd

from gibbsfield.appearance import BUILT_IN, IN_FULL, Appearance, label_key
from gibbsfield.errors import InputError
from gibbsfield.io.csv_tables import read_csv
from gibbsfield.io.table_cells import is_text
from gibbsfield.study.named import roles
from gibbsfield.study.named.entries import Cell, Named, NamedTable, Selection

_NAMES = ("study", "theta", "statistic", "estimator", "parameter", "parameter2", "sweep", "note")
_DIGITS = range(4, 11)  # from those that a table prints to those that a CSV file holds
_MOST_LISTED = 20  # values in a message
_MOST_DIFFERENCES = 4  # columns in a message; those that name a case come first


def read(path: Path) -> pd.DataFrame:
    try:
        return read_csv(path, text=_NAMES)
    except pd.errors.EmptyDataError:
        return pd.DataFrame()


def chosen(frame: pd.DataFrame, entry: Selection) -> pd.DataFrame:
    """The rows that `entry.rows` asks for. Every value that it lists must be among them."""
    entry.check_columns(frame.columns)
    if frame.empty:
        raise InputError(f"{entry.short_source} has no rows")
    _check_rows_are_plain(frame, entry)
    rows = _matching(frame, entry.without_prefixes())
    _check_columns_are_plain(rows, entry)
    return rows


def _two_meanings(name: str, column: str) -> InputError:
    return InputError(
        f"{name} is a parameter here, and also a built-in column. Write {column} for the "
        f"parameter, or {BUILT_IN}{name} for {IN_FULL.get(name, 'the built-in one')}"
    )


def _check_rows_are_plain(frame: pd.DataFrame, entry: Selection) -> None:
    """A value that the parameter never takes can only be meant for the built-in column."""
    for name, column in roles.namesakes(frame, entry).items():
        if any(_matches(frame[column], wanted).any() for wanted in entry.rows.get(name, [])):
            raise _two_meanings(name, column)


def _check_columns_are_plain(rows: pd.DataFrame, entry: Selection) -> None:
    for name, column in roles.namesakes(rows, entry).items():
        if name not in entry.rows:
            raise _two_meanings(name, column)


def _matching(frame: pd.DataFrame, entry: Selection) -> pd.DataFrame:
    # Names go first, so that a number is sought only among the rows that they leave.
    names = sorted(entry.rows, key=lambda name: frame[name].dtype.kind == "f")
    for name in 2 * names:  # A later column may take away the last row with an earlier value.
        matches = [_matches(frame[name], wanted) for wanted in entry.rows[name]]
        for wanted, found in zip(entry.rows[name], matches, strict=True):
            if not found.any():
                raise InputError(
                    f"no row of {entry.short_source} has {name} = {wanted!r}"
                    f"{' with the other values asked for' if len(names) > 1 else ''}; "
                    f"there is {_listed(frame[name])}"
                )
        frame = frame[np.any(matches, axis=0)]
    return frame.reset_index(drop=True)


def _matches(column: pd.Series, wanted: Cell) -> np.ndarray:
    """A number that no cell equals may be given to four digits or more, as tables print it."""
    if wanted == "":
        return column.isna().to_numpy()
    if column.dtype.kind not in "if":
        names = column.dropna().astype(str).map(label_key).reindex(column.index)
        return (names == label_key(str(wanted))).to_numpy()
    number = pd.to_numeric(str(wanted), errors="coerce")
    if (column == number).any():
        return (column == number).to_numpy()
    fractions = column[column % 1 > 0].unique()
    near = [x for x in fractions if any(float(f"{x:.{n}g}") == number for n in _DIGITS)]
    return column.isin(near).to_numpy()


def _listed(column: pd.Series) -> str:
    values = [repr("" if pd.isna(value) else value) for value in column.drop_duplicates().tolist()]
    more = f" and {len(values) - _MOST_LISTED} more" if len(values) > _MOST_LISTED else ""
    return ", ".join(values[:_MOST_LISTED]) + more


def differences(rows: pd.DataFrame) -> str:
    """What tells apart some rows that should have been one."""
    cases = roles.telling_apart(rows) or roles.varying(rows)
    words = [f"{name} ({_listed(rows[name])})" for name in cases[:_MOST_DIFFERENCES]]
    return f"they differ in {'; '.join(words)}" if words else "they are all alike"


def in_order(
    frame: pd.DataFrame, table: NamedTable, order: list[str], columns: list[str]
) -> pd.DataFrame:
    """Sort by `order`, and then by `columns`: values come as `rows` lists them, or as they came."""
    keys = []
    for term in order:
        column = frame[term.removeprefix("-")]
        values = column.astype("string").str.casefold() if is_text(column) else column
        keys.append(values.rank(ascending=not term.startswith("-"), na_option="bottom"))
    for name in columns:
        if name in table.rows:
            keys.append(np.argmax([_matches(frame[name], x) for x in table.rows[name]], axis=0))
        keys.append(pd.factorize(frame[name], use_na_sentinel=False)[0])
    return frame.iloc[np.lexsort(keys[::-1])] if keys else frame


def appearances(rows: pd.DataFrame, entry: Selection, named: Named) -> list[Appearance]:
    """Each row's labels: the entry's own override its study's, and those the config's."""
    owners = rows["study"] if "study" in rows and not entry.owner else [entry.owner] * len(rows)
    names = sorted({*named.names, *roles.components(rows).values()})
    by_owner = {
        owner: Appearance(
            labels=named.labels | named.study_labels.get(owner, {}) | entry.labels, names=names
        )
        for owner in set(owners)
    }
    return [by_owner[owner] for owner in owners]
