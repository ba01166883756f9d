"""The cells of a table as they are shown: numbers rounded to their errors, and names as labels."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from gibbsfield.appearance import Appearance, as_markup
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
        if error_name == name and number.error:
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


def heading(name: str, appearance: Appearance) -> str:
    label = appearance.label(name)
    return label.replace("_", " ") if label == as_markup(name) else label


def in_common(appearances: Iterable[Appearance]) -> dict[str, str]:
    """The labels that can head the rows of several studies: those on which none disagree."""
    given: dict[str, set[str]] = {}
    for appearance in {id(each): each for each in appearances}.values():
        for name, label in appearance.labels.items():
            given.setdefault(name, set()).add(label)
    return {name: labels.pop() for name, labels in given.items() if len(labels) == 1}
