"""The keys of a workflow config. `checks` asks whether their values make sense together."""

import difflib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    field_validator,
    model_validator,
)

from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.appearance import Labels
from gibbsfield.errors import InputError
from gibbsfield.study import named, outputs
from gibbsfield.study.settings import (
    Count,
    NonNegative,
    Number,
    Section,
    SimulationSettings,
    Vector,
    WindowShape,
)
from gibbsfield.style_settings import Style, Width

# The keys of a study that its dataset does not follow from.
PRESENTATION = {"title", "labels", "width", "check"}

_FEWEST_REPLICATES = 2  # a variance needs two
_MOST_REPLICATES = 10**10  # terabytes of estimates: more is a slip of the pen
_FINEST_PRECISION = 1e-5  # which takes about as many
_COARSEST_PRECISION = 0.1  # more is likely a percentage


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _or_single(kind: Any) -> BeforeValidator:
    """For a list, of which a single item may stand alone."""
    return BeforeValidator(_listed, json_schema_input_type=kind | list[kind])


Numbers = Annotated[list[Number], Field(min_length=1), _or_single(float)]


class Ray(Section):
    """The first θ on the ray from `origin` at which Dobrushin's coefficient is each `gamma`."""

    direction: Vector
    gamma: Numbers
    origin: Vector = Field({})


def _sweep_kind(sweep: Any) -> str:
    # A parameter may itself be named "direction", but its values are never a mapping.
    nested = isinstance(sweep, Mapping) and any(isinstance(v, Mapping) for v in sweep.values())
    return "ray" if nested or isinstance(sweep, Ray) else "grid"


Grid = dict[str, Numbers]
Sweep = Annotated[
    Annotated[Ray, Tag("ray")] | Annotated[Grid, Tag("grid")], Discriminator(_sweep_kind)
]


class Study(SimulationSettings):
    """Some estimators on simulated fields, at each θ and window side."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=48)
    title: str = Field("", description="Shown above its figures.")
    labels: Labels = Field({}, description="How names are shown, over the labels at the top.")
    width: Width | None = Field(None, description="Of its figures, if not that of the style.")
    theta: Annotated[list[Sweep], Field(min_length=1), _or_single(Ray | Grid)]
    beyond_dobrushin: bool = Field(False, description="Allow gamma >= 1. Such rows are marked.")
    sides: Annotated[list[Count], Field(min_length=1)] | None = None
    replicates: Annotated[list[Count], _or_single(int)] | None = None
    precision: Number | None = Field(
        None, description="The relative standard error wanted of each limit. Replaces replicates."
    )
    level: float = Field(0.95, gt=0, lt=1)
    tolerance: float | None = Field(None, gt=0, lt=1, description="Relative error of the theory.")
    check: bool = Field(True, description="Whether the verdict judges this study.")
    show: list[str] = Field(
        list(outputs.DEFAULT_SHOW),
        json_schema_extra={
            "items": {"anyOf": [{"enum": [*sorted(outputs.KINDS)]}, {"pattern": ":"}]}
        },
    )

    @field_validator("intervals", mode="wrap")
    @classmethod
    def _count_or_all(cls, value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"give a number of replicates or 'all', not {value!r}") from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("sides", "estimators", "record", "show"):
            values = getattr(self, key) or []
            if len(set(values)) < len(values):
                raise ValueError(f"{key} lists a value twice: {values}")
        return self

    @model_validator(mode="after")
    def _sized_one_way(self) -> Self:
        if self.precision is not None:
            if self.replicates is not None:
                raise ValueError("give precision or replicates, not both")
            if not _FINEST_PRECISION <= self.precision <= _COARSEST_PRECISION:
                bounds = f"{_FINEST_PRECISION:.5f} to {_COARSEST_PRECISION}"
                raise ValueError(f"precision must be {bounds}; 0.002 stands for 0.2%")
            if "intervals" not in self.model_fields_set:
                self.intervals = 0  # On large windows they would cost more than the limits.
            return self
        if self.replicates is None or self.sides is None:
            raise ValueError("give precision, or else both sides and replicates")
        if len(self.replicates) not in (1, len(self.sides)):
            raise ValueError(f"replicates needs one number, or one for each of sides {self.sides}")
        if min(self.replicates) < _FEWEST_REPLICATES or max(self.replicates) > _MOST_REPLICATES:
            raise ValueError(f"replicates must be {_FEWEST_REPLICATES} to {_MOST_REPLICATES:,}")
        return self


class Config(Section):
    """A gibbsfield workflow."""

    seed: NonNegative = 1
    results: str = Field("results", min_length=1, description="The output folder.")
    studies: list[Study] = Field([])
    analyses: list[DataAnalysis] = Field([])
    labels: Labels = Field({}, description="How names are shown. $...$ is mathematics.")
    style: Style = Field(Style(), description="Fonts, sizes and the width of figures.")
    tables: named.Tables = Field({}, description="Tables with chosen rows and columns, by name.")
    numbers: named.Numbers = Field({}, description="Cells to write as LaTeX macros, by name.")
    chunk_seconds: float | None = Field(None, gt=0, description="The work aimed at in one job.")
    chunk_replicates: Count | None = Field(None, description="At most so many in one job.")
    keep_datasets: bool = Field(False, description="Use existing datasets even if out of date.")

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        if not self.studies and not self.analyses:
            raise ValueError(
                "there is nothing to run: list studies or analyses. To change some keys of "
                "config.yaml, name it first, as in --configfile config.yaml changes.yaml"
            )
        for entries in (self.studies, self.analyses):
            # Names become file names, and some file systems ignore case.
            names = [entry.name.lower() for entry in entries]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name {twice[0]!r} is used twice")
        return self


def _place(entries: Any, path: tuple[int | str, ...]) -> str:
    """Write pydantic's path as the user would, with the names of list entries."""
    text = ""
    for step in path:
        if isinstance(step, int) and isinstance(entries, list):
            entries = entries[step]
            text += f"[{entries.get('name', step) if isinstance(entries, Mapping) else step}]"
        elif isinstance(entries, Mapping) and step in entries:
            entries = entries[step]
            text += f".{step}"
    return text.removeprefix(".") or "config"


_LEVELS = {
    "at the top of the config": set(Config.model_fields),
    "in a study": set(Study.model_fields),
    "in a study's window": set(WindowShape.model_fields),
    "in a ray of theta": set(Ray.model_fields),
    "in an analysis": set(DataAnalysis.model_fields),
    "under style": {"file", "width"},
    "in one of tables": set(named.NamedTable.model_fields),
    "in one of numbers": set(named.NamedNumber.model_fields),
}
_UNKNOWN = re.compile(r"unknown key '([^']*)'(?:; did you mean '([^']*)')?")
_ALIKE = 0.8  # difflib's likeness of a word with a letter or two wrong


def _misplaced(key: str, near: str | None = None) -> str | None:
    """Where a key belongs, if it is known at another level. Only a style's keys have dots."""
    levels = [level for level, keys in _LEVELS.items() if key in keys]
    if "." in key:
        levels = ["under style"]
    if not levels:
        return None
    is_slip = near and difflib.get_close_matches(key, [near], 1, _ALIKE)
    hint = f". Or did you mean {near!r}?" if is_slip else ""
    return f"unknown key {key!r} here; it belongs {', or '.join(levels)}{hint}"


def _message(fault: Mapping[str, Any]) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    given = fault["input"]
    if fault["type"] == "missing":
        return f"the key {fault['loc'][-1]!r} is missing"
    if fault["type"] == "extra_forbidden":
        return _misplaced(str(fault["loc"][-1])) or message
    if fault["type"] == "string_type" and isinstance(given, bool):
        return "YAML reads yes, no, on, off, true and false as truth values; put the text in quotes"
    if fault["type"] == "string_type" and isinstance(given, int | float):
        return f"YAML reads {given} as a number; put it in quotes, as in '{given}'"
    if unknown := _UNKNOWN.match(message):
        return _misplaced(unknown[1], unknown[2]) or message
    return message


def parse(entries: Any) -> Config:
    try:
        config = Config.model_validate(entries)
    except ValidationError as error:
        lines = [f"{_place(entries, fault['loc'])}: {_message(fault)}" for fault in error.errors()]
        raise InputError("\n".join(dict.fromkeys(lines))) from None
    # A style takes any key, for matplotlib to judge.
    for setting in config.style.settings:
        key = setting.partition(".")[0]
        if key in Config.model_fields or key in Study.model_fields:
            raise InputError(f"style: {_misplaced(key)}")
    return config


def schema() -> str:
    """The text of workflow/schemas/config.schema.json."""
    return json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False) + "\n"
