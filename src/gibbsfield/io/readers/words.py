"""What the text in a cell means: a number, a name or a label."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from gibbsfield.errors import InputError

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_PREFIX = re.compile(r"[^\W\d][^\d]*(?=\d+$)")  # The V of V1, or the col_ of col_0.
# So much of a word, and of a list, that a message stays a few lines long.
SHOWN_LENGTH = 60
_SHOWN_WORDS = 12


def number(word: str) -> float:
    """The number that a word spells, with a decimal point or comma; NaN if there is none."""
    try:
        return float(word.replace(",", ".").replace("−", "-").replace("_", "?"))
    except ValueError:
        return math.nan


def key(word: str) -> str | float:
    """Equal for words that differ only in letter case or in how they spell a number."""
    value = number(word)
    return word.strip().casefold() if math.isnan(value) else value


def numbers(words: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(number, words), float, len(words))


def counted(words: Sequence[str]) -> np.ndarray:
    """The numbers in names such as V1, V2; NaN where a name does not start as the first does."""
    words = [word.casefold() for word in words]
    prefix = _PREFIX.match(words[0])
    return numbers([word.removeprefix(prefix[0]) for word in words] if prefix else words)


def check_time_order(columns: Sequence[str]) -> None:
    """Refuse a sequence's columns if their numbers do not rise, as in week1, week10, week2."""
    times = counted(columns)
    if np.isfinite(times).all() and (np.diff(times) <= 0).any():
        raise InputError(f"the columns {listing(columns)} are not in the order of time. Sort them.")


def doubtful_comma(words: Sequence[str], semicolons: bool) -> int | None:
    """The index of a number whose comma may separate thousands, if the others do not settle it."""
    commas = [i for i, word in enumerate(words) if "," in word and not math.isnan(number(word))]
    if not commas:
        return None
    points = any("." in word and not math.isnan(number(word)) for word in words)
    decimal = semicolons or not all(_THOUSANDS.fullmatch(words[i]) for i in commas)
    return None if decimal and not points else commas[0]


def listing(words: Iterable[object]) -> str:
    """The first few items, for a message."""
    shown = [repr(str(word)[:SHOWN_LENGTH]) for word in islice(words, _SHOWN_WORDS + 1)]
    if len(shown) > _SHOWN_WORDS:
        shown[-1] = "…"
    return ", ".join(shown)


def find(name: str, names: Sequence[str], kind: str) -> int:
    """The position of a column, sheet or the like. Letter case counts only to break a tie."""
    hits = [i for i, other in enumerate(names) if other == name]
    hits = hits or [i for i, other in enumerate(names) if key(other) == key(name)]
    if not hits:
        raise InputError(f"there is no {kind} {name!r}. Choose from {listing(names)}.")
    if len(hits) > 1:
        raise InputError(f"more than one {kind} is named {name!r}. Rename all but one.")
    return hits[0]


def pick(wanted: Sequence[str], names: Sequence[str], kind: str) -> list[int]:
    """The positions of the wanted names in the file's order, or of all if none is asked for."""
    return sorted({find(name, names, kind) for name in wanted}) or list(range(len(names)))
