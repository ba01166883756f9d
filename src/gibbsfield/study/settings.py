"""The keys of a study that a replicate depends on, apart from its θ, its side and its number."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gibbsfield.estimators.registry import DEFAULT


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads yes, no, on, off, true and false as truth values, not numbers")
    # YAML reads 1e5 as text.
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            return float(value)
    return value


Count = Annotated[int, Field(gt=0), BeforeValidator(_number)]
NonNegative = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_number)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_number)]
Vector = dict[str, Number]


class Section(BaseModel):
    """A mapping in the config. A misspelt key is refused, with the nearest right one."""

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


class WindowShape(Section):
    """A window other than the full cube."""

    rows: Count | None = Field(None, description="Fix the first axis, for a strip.")
    mask: Literal["disc"] | None = Field(None, description="Observe the inscribed disc only.")
    missing: float = Field(0.0, ge=0, lt=1, description="The share of sites lost, in fixed holes.")


class SimulationSettings(Section):
    """How fields are drawn and analysed. Replicates follow from what these keys mean."""

    model: str | dict[str, Any]
    fit: str | dict[str, Any] | None = Field(None, description="The model that estimators assume.")
    generator: str | None = Field(None, description="Your own `module:function` to draw fields.")
    shift: Vector | None = Field(None, description="Draw at theta + shift/sqrt(sites).")
    statistics: dict[str, str] = Field(min_length=1)
    estimators: list[str] = Field(list(DEFAULT), min_length=1)
    boundary: Literal["infinite", "periodic"] = "infinite"
    window: WindowShape = WindowShape.model_construct()
    intervals: NonNegative | Literal["all"] = Field(2048, description="Replicates with intervals.")
    record: list[Literal["likelihood_ratio", "density"]] = []
    alpha: Vector | None = Field(None, description="The likelihood ratio's local alternative.")

    @model_validator(mode="after")
    def _alpha_is_recorded(self) -> Self:
        if ("likelihood_ratio" in self.record) != (self.alpha is not None):
            raise ValueError("alpha and record: [likelihood_ratio] go together")
        return self
