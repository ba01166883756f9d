"""Read the lists, numbers and names that are typed as options."""

import csv
import re
from collections.abc import Sequence

from gibbsfield.errors import InputError
from gibbsfield.model.labelled import distinct

# The = of a name is no part of ==, <=, >= or !=, and stands before any site.
_NAMED = re.compile(r"(?P<name>(?:(?!\bx\s*\[)[^=])*[^=<>!\s])\s*=(?!=)(?P<expression>.*)", re.S)
_BAR = re.compile(r"(?<!\\)\|")


def split(text: str) -> list[str]:
    """Split at commas. Double quotes keep a comma in a word."""
    return [word.strip() for word in next(csv.reader([text], skipinitialspace=True))]


def theta(text: str) -> list[float] | dict[str, float]:
    """Read `0.05,0.2` or `field=0.05,coupling=0.2`. Spaces separate too, as in the tables."""
    items = re.split(r"\s*,\s*|\s+", re.sub(r"\s*=\s*", "=", text.strip()).replace("−", "-"))
    pairs = [item.rpartition("=") for item in items]
    try:
        values = [float(value) for _, _, value in pairs]
    except ValueError:
        raise InputError(f"--theta is {text!r}; give numbers, such as 0.05,0.2.") from None
    names = [name for name, _, _ in pairs]
    if not any(names):
        return values
    if not all(names):
        raise InputError(f"--theta is {text!r}; name every parameter, or none.")
    return distinct(zip(names, values, strict=True), "parameter")


def shape(text: str) -> tuple[int, ...]:
    sides = re.split(r"\s*[xX×,]\s*", text.strip())
    if not all(map(str.isdecimal, sides)):
        raise InputError(f"--shape is {text!r}; give whole numbers, such as 64x64.")
    return tuple(map(int, sides))


def labels(text: str) -> list[list[str]]:
    r"""Read `41|42,11`: commas part the states, and bars one state's labels. \| is a plain bar."""
    return [[x.replace(r"\|", "|") for x in _BAR.split(state)] for state in split(text)]


def conditions(texts: Sequence[str]) -> dict[str, list[str]]:
    """Read `date=2` or `plot=A,B`."""
    pairs = []
    for text in texts:
        column, equals, values = text.partition("=")
        if not equals or "=" in values:
            raise InputError(
                f"--where is {text!r}; give a column and its values, such as plot=A,B, and repeat "
                "--where for another column."
            )
        pairs.append((column.strip(), split(values)))
    return distinct(pairs, "column")


def bins(text: str) -> int | list[str]:
    """A whole number alone is a count of bins; anything else is cut points."""
    return int(text) if text.strip().isdecimal() else split(text)


def statistics(texts: Sequence[str] | None) -> dict[str, str] | None:
    """Read `name=expression`. An expression alone is its own name."""
    pairs = [m.groups() if (m := _NAMED.fullmatch(text)) else (text, text) for text in texts or ()]
    return distinct(((name.strip(), f.strip()) for name, f in pairs), "statistic") or None


def estimators(texts: Sequence[str] | None) -> list[str]:
    """Split at the commas outside brackets, which hold an estimator's settings."""
    labels = (label.strip() for text in texts or () for label in re.split(r",(?![^()]*\))", text))
    return list(dict.fromkeys(labels))
