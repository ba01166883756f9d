"""The options that say how to read a data file.

`read_fields`, the command line and a config's `analyses` all take them from this one model.
"""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError

from gibbsfield.errors import InputError


def _word(item: Any) -> str:
    if isinstance(item, bool):
        raise ValueError("YAML reads yes, no, on, off, true and false as truth values; quote it")
    if _is_list(item):
        raise ValueError("give a name or a number here, not a list")
    return str(item).strip()


def _listed(items: Any) -> list[Any]:
    """A single item may stand for its list."""
    if isinstance(items, Mapping):
        raise ValueError("give a list, not a mapping")
    if items is None:
        return []
    return list(items) if _is_list(items) else [items]


def _is_list(item: Any) -> bool:
    # An array of no axes claims to be iterable.
    return isinstance(item, Iterable) and not isinstance(item, str) and getattr(item, "ndim", 1) > 0


_Typed = str | int | float
Word = Annotated[str, BeforeValidator(_word, json_schema_input_type=_Typed)]
Words = Annotated[
    list[Word], BeforeValidator(_listed, json_schema_input_type=_Typed | list[_Typed] | None)
]
Classes = Annotated[
    list[Words],
    BeforeValidator(_listed, json_schema_input_type=list[_Typed | list[_Typed]] | None),
]


class ReadingOptions(BaseModel):
    """Where a file's fields are, and how its values become states. See docs/files.md."""

    model_config = ConfigDict(extra="forbid")

    coords: Words = Field([], description="A long table's coordinate columns, in array-axis order.")
    value: Word | None = Field(None, description="The column, netCDF variable or band to read.")
    sequence: Words = Field(
        [], description="The first and last columns of a table that has one sequence a row."
    )
    where: dict[Word, Words] = Field(
        {}, description="Keep the rows in which each named column has one of the given values."
    )
    group: Words = Field(
        [], description="The columns that split a long table into fields, pooled under one θ."
    )
    select: Words = Field([], description="The groups, FASTA records or sheets to keep.")
    labels: Classes = Field(
        [], description="The file's label, or labels, for each of the model's states, in order."
    )
    missing: Words = Field(
        [], description="Labels that mean unobserved, besides empty, NA and NaN."
    )
    threshold: Word | None = Field(
        None, description="A number, or median. Values above it take the second state."
    )
    bins: StrictInt | Words = Field(
        [], description="Cut points, or a count of equal-frequency bins."
    )
    rescale: Words = Field([], description="For continuous states: map this range onto [0, 1].")
    thin: int = Field(1, ge=1, description="Keep each N-th site along every axis.")

    @property
    def keywords(self) -> dict[str, Any]:
        """As `read_fields` takes them, without the fields that a subclass adds."""
        return self.model_dump(include=set(ReadingOptions.model_fields))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Check options that come from Python or the command line. None stands for the default."""
        try:
            return cls(
                **{name: _plain(item) for name, item in keywords.items() if item is not None}
            )
        except ValidationError as error:
            first = error.errors()[-1]
            name = str(first["loc"][0])
            if name not in cls.model_fields:
                known = ", ".join(ReadingOptions.model_fields)
                raise InputError(f"there is no option {name!r}. Choose from {known}.") from None
            cause = first["msg"].removeprefix("Value error, ")
            raise InputError(f"--{name} is {keywords[name]!r}: {cause}.") from None


def _plain(item: Any) -> Any:
    """Python's own types. Here, unlike in YAML, a truth value was meant: it is the label True."""
    if isinstance(item, Mapping):
        return {name: _plain(each) for name, each in item.items()}
    if _is_list(item):
        return [_plain(each) for each in item]
    if isinstance(item, bool):
        return str(item)
    return int(item) if isinstance(item, Integral) else item
