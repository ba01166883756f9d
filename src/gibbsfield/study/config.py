"""The keys of a workflow config. `checks` asks whether their values make sense together."""

import difflib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    FiniteFloat,
    PositiveInt,
    Tag,
    ValidationError,
    field_validator,
    model_validator,
)

from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.errors import InputError
from gibbsfield.study import catalogue

Vector = dict[str, FiniteFloat]
Replicates = Annotated[int, Field(ge=2, le=10**10)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, entries: Any) -> Any:
        known = list(cls.model_fields)
        for key in entries if isinstance(entries, Mapping) else ():
            if key not in known:
                near = difflib.get_close_matches(str(key), known, 1)
                hint = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return entries


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _or_single(kind: Any) -> BeforeValidator:
    """For a list, of which a single item may stand alone."""
    return BeforeValidator(_listed, json_schema_input_type=kind | list[kind])


Numbers = Annotated[list[FiniteFloat], Field(min_length=1), _or_single(float)]


class Ray(Section):
    """The first θ on the ray from `origin` at which Dobrushin's coefficient is each `gamma`."""

    direction: Vector
    gamma: Numbers
    origin: Vector = {}


def _sweep_kind(sweep: Any) -> str:
    # A parameter may itself be named "direction", but its values are never a mapping.
    nested = isinstance(sweep, Mapping) and any(isinstance(v, Mapping) for v in sweep.values())
    return "ray" if nested or isinstance(sweep, Ray) else "grid"


Grid = dict[str, Numbers]
Sweep = Annotated[
    Annotated[Ray, Tag("ray")] | Annotated[Grid, Tag("grid")], Discriminator(_sweep_kind)
]


class Outline(Section):
    """A window other than the full cube."""

    rows: PositiveInt | None = Field(None, description="Fix the first axis, for a strip.")
    mask: Literal["disc"] | None = Field(None, description="Observe the inscribed disc only.")
    missing: float = Field(0.0, ge=0, lt=1, description="The share of sites lost, in fixed holes.")


class Study(Section):
    """Some estimators on simulated fields, at each θ and window side."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=48)
    title: str = ""
    model: str | dict[str, Any]
    fit: str | dict[str, Any] | None = Field(None, description="The model that estimators assume.")
    theta: Annotated[list[Sweep], Field(min_length=1), _or_single(Ray | Grid)]
    shift: Vector | None = Field(None, description="Draw at theta + shift/sqrt(sites).")
    statistics: dict[str, str] = Field(min_length=1)
    estimators: list[str] = Field(["empirical", "efficient"], min_length=1)
    sides: list[PositiveInt] = Field(min_length=1)
    replicates: Annotated[list[Replicates], _or_single(int)]
    boundary: Literal["infinite", "periodic"] = "infinite"
    window: Outline = Outline.model_construct()
    intervals: int | Literal["all"] = Field(2048, description="Replicates that get intervals.")
    level: float = Field(0.95, gt=0, lt=1)
    record: list[Literal["likelihood_ratio", "density"]] = []
    alpha: Vector | None = Field(None, description="The likelihood ratio's local alternative.")
    tolerance: float | None = Field(None, gt=0, lt=1, description="Relative error of the theory.")
    check: bool = Field(True, description="Whether the verdict judges this study.")
    show: list[str] = Field(
        list(catalogue.DEFAULT_SHOW),
        json_schema_extra={"items": {"enum": [*sorted(catalogue.KINDS)]}},
    )

    @property
    def shows_curves(self) -> bool:
        return bool({"variance", "bias"} & set(self.show))

    @field_validator("intervals", mode="before")
    @classmethod
    def _count_or_all(cls, value: Any) -> Any:
        if value != "all" and (type(value) is not int or value < 0):
            raise ValueError(f"give a number of replicates or 'all', not {value!r}")
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("sides", "estimators", "record", "show"):
            if len(set(values := getattr(self, key))) < len(values):
                raise ValueError(f"{key} lists a value twice: {values}")
        if len(self.replicates) not in (1, len(self.sides)):
            raise ValueError(f"replicates needs one number, or one for each of sides {self.sides}")
        if unknown := [kind for kind in self.show if kind not in catalogue.KINDS]:
            raise ValueError(f"cannot show {unknown[0]!r}; choose from {sorted(catalogue.KINDS)}")
        if ("likelihood_ratio" in self.record) != (self.alpha is not None):
            raise ValueError("alpha and record: [likelihood_ratio] go together")
        return self


class Config(Section):
    """A gibbsfield workflow."""

    seed: int = Field(1, ge=0, lt=2**63)
    # Snakemake would read braces as wildcards.
    results: str = Field("results", pattern=r"^[^{}]+$", description="The output folder.")
    studies: list[Study] = []
    analyses: list[DataAnalysis] = []
    chunk_seconds: float | None = Field(None, gt=0, description="The work aimed at in one job.")
    chunk_replicates: PositiveInt | None = Field(None, description="At most so many in one job.")
    keep_datasets: bool = Field(False, description="Use existing datasets even if out of date.")

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        if not self.studies and not self.analyses:
            raise ValueError("there is nothing to run: list studies or analyses")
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
            entries, text = entries[step], f"{text}.{step}"
    return text.removeprefix(".") or "config"


def parse(entries: Any) -> Config:
    try:
        return Config.model_validate(entries)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "missing":
                message = f"the key {fault['loc'][-1]!r} is missing"
            lines.append(f"{_place(entries, fault['loc'])}: {message}")
        raise InputError("\n".join(dict.fromkeys(lines))) from None


def read(path: str | PathLike[str]) -> Config:
    try:
        return parse(yaml.safe_load(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {error}") from None


def schema() -> str:
    """The text of workflow/schemas/config.schema.json."""
    return json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False) + "\n"
