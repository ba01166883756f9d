"""What the columns of a source are: cases, components of θ, or measures."""

import re

import pandas as pd

from gibbsfield.io.column_names import CASES, MEASURES, OF_A_CASE
from gibbsfield.io.table_cells import error_columns
from gibbsfield.study.named.entries import Selection

_PARAMETER = re.compile(r"(?:^| )(.+?)=\S+")  # in the text of a θ


def components(rows: pd.DataFrame) -> dict[str, str]:
    """The parameter that each component's column holds. It undoes `columns.component_columns`."""
    thetas = rows["theta"].dropna().astype(str).unique() if "theta" in rows else []
    parameters = {name for theta in thetas for name in _PARAMETER.findall(theta)}
    found = {}
    for parameter in parameters:
        form = re.compile(f"(theta_)*{re.escape(parameter)}_?")
        others = parameters - {parameter}
        if columns := [name for name in rows if form.fullmatch(name) and name not in others]:
            found[max(columns, key=len)] = parameter
    return found


def namesakes(rows: pd.DataFrame, entry: Selection) -> dict[str, str]:
    """Names in `entry` that a parameter shares with another column, with the parameter's column.

    An entry that uses that column too tells the two apart.
    """
    used = entry.columns_used()
    held = components(rows).items()
    return {name: column for column, name in held if name in used and column not in used}


def cases(rows: pd.DataFrame) -> set[str]:
    return {*CASES, *components(rows)}


def measures(rows: pd.DataFrame) -> set[str]:
    errors = error_columns(rows)
    return {*MEASURES, *errors, *errors.values()} - cases(rows)


def varying(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if rows[name].nunique(dropna=False) > 1]


def telling_apart(rows: pd.DataFrame) -> list[str]:
    """The columns that best say how the cases of some rows differ."""
    measured = measures(rows)
    names = [name for name in varying(rows) if name not in measured]
    parameters = components(rows)
    needless = OF_A_CASE - set(parameters)
    if set(names) & set(parameters):
        needless |= {"theta"}
    return [name for name in names if name not in needless] or names
