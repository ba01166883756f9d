"""The cells of a table as they are shown: numbers rounded to their errors, and names as labels."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from gibbsfield.appearance import IN_FULL, Appearance, as_markup
from gibbsfield.io.column_names import OURS
from gibbsfield.io.rounding import MISSING, Rounded, rounded, rounded_theory

Cell = Rounded | str  # text is markup, as `appearance` defines it

# A column x has its standard error in x_mcse or x_stderr, but for these.
_STANDARD_ERRORS = {"simulated": "mcse", "value": "stderr", "theta_hat": "theta_stderr"}
_NUMERICAL_ERRORS = {"theory": "theory_error", "gain": "gain_error"}
# The ends of an interval have the digits of its standard error.
_ENDS = {
    f"{prefix}{end}": f"{prefix}stderr" for prefix in ("", "theta_") for end in ("lower", "upper")
}
_Z_DECIMALS = 2


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biuf"


def error_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The column that holds the error, for each that has one."""
    numeric = [name for name in frame if not is_text(frame[name])]
    found = {}
    for name in numeric:
        usual = (f"{name}_mcse", f"{name}_stderr")
        candidates = (*usual, _STANDARD_ERRORS.get(name), _NUMERICAL_ERRORS.get(name))
        if error := next((each for each in candidates if each in numeric), None):
            found[name] = error
    return found


def cells(
    frame: pd.DataFrame,
    name: str,
    appearances: Sequence[Appearance],
    *,
    shown: Collection[str] = (),
    decimals: int | None = None,
    percent: bool = False,
) -> list[Cell]:
    """One column, with an appearance for each row. Its error joins it, unless that is `shown`."""
    values = frame[name].tolist()
    if is_text(frame[name]) or pd.api.types.is_bool_dtype(frame[name]):
        return list(map(_named, values, appearances))
    errors = error_columns(frame)
    error_name = errors.get(name, _ENDS.get(name))
    if name in errors.values():  # An error's own column has two digits, as it has beside a value.
        error_name = name
    sizes = np.zeros(len(frame))
    if error_name in frame and not is_text(frame[error_name]):
        sizes = frame[error_name].to_numpy(float, na_value=np.nan)
    is_apart = name not in errors or error_name in shown
    is_numerical = name in errors and error_name == _NUMERICAL_ERRORS.get(name)
    if name == "z" and decimals is None and frame[name].dtype.kind == "f" and name not in errors:
        decimals = _Z_DECIMALS
    scale = 100 if percent else 1
    largest = scale * max((abs(value) for value in values if pd.notna(value)), default=0)
    to_digits = rounded_theory if is_numerical else partial(rounded, largest=largest)

    def cell(value: float, error: float) -> Cell:
        if pd.isna(value):
            return MISSING
        number = replace(to_digits(scale * value, scale * error, decimals), percent=percent)
        if error_name == name and (number.error or number.error_below):
            return number.error_alone()
        return number.value_alone() if is_apart else number

    return list(map(cell, values, sizes))


def _named(value: object, appearance: Appearance) -> Cell:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real):  # in a column that also has text
        return rounded(value if isinstance(value, int) else float(value))
    return " ".join(appearance.label(str(value)).split())


def heading(name: str, appearance: Appearance, parameter: str | None = None) -> str:
    """`parameter` is the component of θ that the column holds, if any."""
    plain = as_markup(name).replace("_", " ")
    if parameter is None and name in OURS:
        return appearance.word(
            name, IN_FULL.get(name, plain) if name in appearance.names else plain
        )
    if parameter not in (None, name) and name not in appearance.labels:  # as in theta_side
        return appearance.labels.get(parameter, f"{as_markup(parameter)} (parameter)")
    label = appearance.label(name)
    return plain if label == as_markup(name) else label


def in_common(appearances: Iterable[Appearance]) -> Appearance:
    """The labels that can head the rows of several studies: those on which none disagree."""
    given: dict[str, set[str]] = {}
    names: set[str] = set()
    for appearance in {id(each): each for each in appearances}.values():
        names.update(appearance.names)
        for name, label in appearance.labels.items():
            given.setdefault(name, set()).add(label)
    agreed = {name: labels.pop() for name, labels in given.items() if len(labels) == 1}
    return Appearance(labels=agreed, names=sorted(names))
