"""A number rounded to its error, and the ways to print it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

MISSING = "–"
ErrorStyle = Literal["plus_minus", "brackets", "compact"]

_DIGITS = 4  # significant ones, of a number with no error
_TYPED_DIGITS = 6  # a number with no more than these was likely typed in, and is shown whole
_EXACT = 1e-7  # a smaller relative error is that of rounding, and is not shown
_ERRORS_FROM_ZERO = 2  # a value farther than so many of its errors is significantly not zero
_WHOLE = (1e4, 1e9)  # numbers of these sizes read better in full than with an exponent
_PLAIN_POWERS = range(-3, 6)  # of ten, at which a value with an error needs no exponent
_MOST_PLACES = 7  # of a smaller value that goes without one, so as to match the rest of its column


@dataclass(frozen=True)
class _Signs:
    plus_minus: str
    space: str
    power: str
    percent: str


_TEXT = _Signs(" ± ", " ", "e{}", "%")
_LATEX = _Signs(r" \pm ", r"\ ", r" \times 10^{{{}}}", r"\%")


@dataclass(frozen=True)
class Rounded:
    """The digits of (value ± error)·10^power. An exact number has no `error`."""

    value: str
    error: str = ""
    power: int = 0
    percent: bool = False
    error_below: str = ""  # a unit of the last digit, if the error is too small to be printed

    def value_alone(self) -> "Rounded":
        return replace(self, error="", error_below="")

    def error_alone(self) -> "Rounded":
        if self.error_below:
            return Rounded(f"<{self.error_below}", percent=self.percent)
        return replace(self, value=self.error, error="") if self.error else Rounded("0")

    def text(self, style: ErrorStyle = "plus_minus") -> str:
        return self._joined(style, _TEXT).replace("inf", "∞").replace("-", "−")

    def mathematics(self, style: ErrorStyle = "plus_minus") -> str:
        """LaTeX, without the dollars."""
        return self._joined(style, _LATEX).replace("inf", r"\infty")

    def _joined(self, style: ErrorStyle, signs: _Signs) -> str:
        unit = signs.power.format(self.power) if self.power else ""
        unit += signs.percent if self.percent else ""
        if not self.error:
            return self.value + unit
        if style == "brackets":
            return f"{self.value}{unit}{signs.space}({self.error}{unit})"
        if style == "compact":
            return f"{self.value}({self.error.lstrip('0.')}){unit}"
        both = self.value + signs.plus_minus + self.error
        return f"({both}){unit}" if unit else both


def rounded(
    value: float, error: float = 0.0, decimals: int | None = None, largest: float = 0.0
) -> Rounded:
    """To the second digit of a standard error, or else to `decimals`. The value is not NaN.

    `largest` is the size of the largest number in its column.
    """
    if _would_vanish(value, error, decimals):
        decimals = None
    if not (math.isfinite(value) and math.isfinite(error)) or error <= _EXACT * abs(value):
        return _exact(value) if decimals is None else Rounded(f"{value:z.{decimals}f}")
    if decimals is not None:
        value_text, error_text, unit = (f"{x:z.{decimals}f}" for x in (value, error, 0.1**decimals))
        if float(error_text) == 0:  # The rounding of the value covers it.
            return Rounded(value_text, error_below=unit)
        return Rounded(value_text, error_text)
    last_digit = int(f"{error:.1e}".partition("e")[2]) - 1  # as a power of ten
    power = math.floor(math.log10(max(abs(value), error)))
    is_among_plain = largest >= 10.0**_PLAIN_POWERS.start and last_digit >= -_MOST_PLACES
    if power in _PLAIN_POWERS or (power < 0 and is_among_plain):
        power = 0
    places = max(0, power - last_digit)
    value_text, error_text = (f"{x / 10.0**power:z.{places}f}" for x in (value, error))
    return Rounded(value_text, error_text, power)


def _would_vanish(value: float, error: float, decimals: int | None) -> bool:
    """Whether a value that is significantly not zero would be printed as zero."""
    is_significant = abs(value) > _ERRORS_FROM_ZERO * error > 0
    return decimals is not None and is_significant and round(value, decimals) == 0


def rounded_theory(value: float, error: float, decimals: int | None = None) -> Rounded:
    """A numerical error is shown only if it reaches the last of the usual digits."""
    if not (error > 0 and math.isfinite(value)):
        return rounded(value, decimals=decimals)
    if _would_vanish(value, error, decimals):
        decimals = None
    plain = (
        _significant(value, f"#.{_DIGITS}g") if decimals is None else rounded(value, 0, decimals)
    )
    last_digit = 10.0 ** (plain.power - len(plain.value.partition(".")[2]))
    return plain if error < last_digit / 2 else rounded(value, error, decimals)


def _exact(value: float) -> Rounded:
    if isinstance(value, int):
        return Rounded(str(value))
    is_typed = float(f"{value:.{_TYPED_DIGITS}g}") == value
    return _significant(value, f".{_TYPED_DIGITS if is_typed else _DIGITS}g")


def _significant(value: float, form: str) -> Rounded:
    if _WHOLE[0] <= abs(value) < _WHOLE[1]:
        return Rounded(f"{value:.0f}")
    digits, _, power = format(value, f"z{form}").partition("e")
    return Rounded(digits.removesuffix("."), power=int(power or 0))
