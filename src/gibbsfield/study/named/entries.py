"""The keys of a named table and of a named number."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from gibbsfield.appearance import BUILT_IN, Appearance, Labels
from gibbsfield.errors import InputError
from gibbsfield.io.rounding import ErrorStyle
from gibbsfield.study.named import macros
from gibbsfield.study.named.columns import COMBINED, component_columns
from gibbsfield.study.settings import Section
from gibbsfield.style_settings import Style

NUMBERS_FILE = "tables/numbers.tex"
_MOST_DECIMALS = 10  # the CSV files hold ten digits

Cell = bool | int | float | str
Decimals = Annotated[int, Field(ge=0, le=_MOST_DECIMALS, strict=True)]


def _or_single(kind: Any) -> BeforeValidator:
    """For a list, of which a single item may stand alone."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=kind | list[kind],
    )


Names = Annotated[list[str], _or_single(str)]
Cells = Annotated[list[Cell], Field(min_length=1), _or_single(Cell)]


class Selection(Section):
    """Some rows of one of the run's CSV files."""

    source: str = Field(
        description="A CSV file, as asymptotic_variance, ising-coverage or figures/ising-variance."
    )
    rows: dict[str, Cells] = Field({}, description="The values to keep, by column.")
    errors: ErrorStyle = Field(
        "plus_minus", description="0.949 ± 0.012, or 0.949 (0.012), or 0.949(12)."
    )
    labels: Labels = Field({}, description="Headings and cells, for this entry alone.")

    @field_validator("source")
    @classmethod
    def _as_path(cls, source: str) -> str:
        """The file's path under the results folder."""
        folder = "" if source.startswith(("tables/", "figures/")) else "tables/"
        return f"{folder}{source.removesuffix('.csv')}.csv"

    @field_validator("labels")
    @classmethod
    def _well_formed(cls, labels: dict[str, str]) -> dict[str, str]:
        if labels:  # No figure shows these, so their mathematics is for LaTeX alone to judge.
            Appearance.of(Style(settings={"text.usetex": True}), labels)
        return labels

    @property
    def owner(self) -> str:
        """The study, or `applications/<analysis>`, whose file it reads. Empty for all studies'."""
        name = self.source.partition("/")[2]
        return name.partition(".")[0] if "/" in name else name.rpartition("-")[0]

    @property
    def short_source(self) -> str:
        return self.source.removeprefix("tables/").removesuffix(".csv")

    def columns_used(self) -> list[str]:
        return list(self.rows)

    def without_prefixes(self) -> Self:
        """With each column by its name in the source, so that `builtin.gamma` is `gamma`."""

        def bare(names: Any) -> Any:
            if isinstance(names, dict):
                return {bare(name): value for name, value in names.items()}
            if isinstance(names, list):
                return list(map(bare, names))
            return names.replace(BUILT_IN, "", 1) if isinstance(names, str) else names

        keys = set(type(self).model_fields) - {"source", "errors", "labels"}
        return self.model_copy(update={key: bare(getattr(self, key)) for key in keys})

    def check_columns(self, there: Iterable[str]) -> None:
        there = list(there)
        used = self.without_prefixes().columns_used()
        if unknown := [name for name in used if name not in there]:
            raise InputError(
                f"{self.short_source} has no column {unknown[0]!r}, only {', '.join(there)}"
            )


class NamedTable(Selection):
    """A table with chosen rows and columns, written to tables/<name>.csv and .tex."""

    columns: Names = Field([], description="The columns to show; by default, all.")
    pivot: Names = Field(
        [], description="Each value of these heads the measures that vary with them."
    )
    order: Names = Field([], description="Columns to sort by; -side sorts downwards.")
    digits: Decimals | dict[str, Decimals] = Field(
        {},
        description="Decimal places, by column or for all with errors. By default, the error's.",
    )
    percent: Names = Field([], description="Columns to show as percentages.")

    @field_validator("percent", mode="before")
    @classmethod
    def _columns_listed(cls, percent: Any) -> Any:
        if isinstance(percent, bool):
            raise ValueError("a table lists the columns to show so, as in percent: [coverage]")
        return percent

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("columns", "pivot"):
            names = getattr(self, key)
            if len(set(names)) < len(names):
                raise ValueError(f"{key} lists a column twice: {names}")
        if self.pivot and not set(self.columns) - set(self.pivot):
            raise ValueError("pivot needs columns, the last of which fills the cells")
        for name in [*self.rounded_columns, *self.percent] if self.columns else ():
            if name not in self.columns + self.pivot:
                raise ValueError(f"digits or percent names {name!r}, which is not in columns")
        return self

    def decimals(self, column: str, is_measured: bool) -> int | None:
        """One number for all is not meant for sides, counts and θ, which have no errors."""
        if isinstance(self.digits, int):
            return self.digits if is_measured else None
        return self.digits.get(column)

    @property
    def rounded_columns(self) -> list[str]:
        return [] if isinstance(self.digits, int) else list(self.digits)

    def columns_used(self) -> list[str]:
        order = [name.removeprefix("-") for name in self.order]
        return [
            *self.rows,
            *self.columns,
            *self.pivot,
            *order,
            *self.rounded_columns,
            *self.percent,
        ]


class NamedNumber(Selection):
    """One cell, written as a macro to tables/numbers.tex."""

    column: str
    digits: Decimals | None = Field(None, description="Decimal places; by default, the error's.")
    percent: bool = False

    def columns_used(self) -> list[str]:
        return [*self.rows, self.column]


def _file_names(tables: dict[str, NamedTable]) -> dict[str, NamedTable]:
    # Some file systems ignore case.
    lowered = [name.lower() for name in tables]
    for name in tables:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
            raise ValueError(f"{name!r} is to name a file: use up to 100 letters, digits, _ and -")
        if lowered.count(name.lower()) > 1:
            raise ValueError(f"the name {name.lower()!r} is used twice")
        if f"tables/{name.lower()}.tex" == NUMBERS_FILE:
            raise ValueError(f"{NUMBERS_FILE} is kept for the numbers; choose another name")
    return tables


def _macro_names(numbers: dict[str, NamedNumber]) -> dict[str, NamedNumber]:
    macros.check_names(numbers)
    return numbers


Tables = Annotated[dict[str, NamedTable], AfterValidator(_file_names)]
Numbers = Annotated[dict[str, NamedNumber], AfterValidator(_macro_names)]


class Named(Section):
    """All that the job needs of the config."""

    tables: Tables = Field({})
    numbers: Numbers = Field({})
    labels: dict[str, str] = Field({})  # those at the top of the config
    study_labels: dict[str, dict[str, str]] = Field({})  # by `Selection.owner`
    names: list[str] = Field(default=[])  # as in `Appearance`

    def entries(self) -> Iterator[tuple[str, Selection]]:
        """Each table and number, after its place in the config."""
        yield from ((f"tables.{name}", table) for name, table in self.tables.items())
        yield from ((f"numbers.{name}", number) for name, number in self.numbers.items())

    def files(self) -> list[str]:
        """The public files that are written."""
        tables = [f"tables/{name}.{suffix}" for name in self.tables for suffix in ("csv", "tex")]
        return tables + ([NUMBERS_FILE] if self.numbers else [])

    def sources(self) -> dict[str, str]:
        """The public CSV files that are read, each with the place of an entry that reads it."""
        return {entry.source: place for place, entry in self.entries()}

    def check_columns(self, parameters: Iterable[str]) -> None:
        """Refuse a column that a combined table will lack. `parameters` are all the studies'."""
        components = component_columns(parameters).values()
        for place, entry in self.entries():
            if columns := COMBINED.get(entry.short_source):
                try:
                    entry.check_columns([*columns, *components])
                except InputError as error:
                    raise InputError(f"{place}: {error}") from None
