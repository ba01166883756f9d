"""The options of `read_fields` as a type checker sees them. `ReadingOptions` explains each."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

Word = str | float
Words = Word | Iterable[Word]  # A single item may stand for its list.


class ReadingKeywords(TypedDict, total=False):
    coords: Words | None
    value: Word | None
    sequence: Words | None
    where: Mapping[str, Words] | None
    group: Words | None
    select: Words | None
    labels: Iterable[Words] | None
    missing: Words | None
    threshold: Word | None
    bins: Words | None
    rescale: Words | None
    thin: int | None
