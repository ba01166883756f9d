"""Checks on the plain numbers that users pass."""

from numbers import Integral
from typing import Any

from gibbsfield.errors import InputError


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)
