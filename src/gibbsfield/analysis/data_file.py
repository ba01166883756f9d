"""From a data file to estimates. The command line and the workflow's analyses share this."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import gibbsfield as gf
from gibbsfield.io.models import dimension, load_model
from gibbsfield.io.readers import implied_by, read_fields
from gibbsfield.model.local import Statistics
from gibbsfield.model.model import Model

_NAMES_SHOWN = 6


def model_for(
    description: str | Mapping[str, Any],
    path: str | PathLike[str],
    reading: Mapping[str, Any],
    statistics: Statistics | None = None,
) -> Model:
    """Build a model, completing a family from the file's kind, its options and the statistics."""
    dim, q = implied_by(path, reading)
    return load_model(description, dim=dim or dimension(statistics), q=q)


@dataclass(frozen=True)
class DataFile:
    """The fields of one file, as states of one model."""

    source: str
    model: Model
    arrays: dict[str, np.ndarray]
    boundary: str
    legend: list[str]  # Each finite state, with its label in the file.
    reading: Mapping[str, Any]

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        model: Model,
        reading: Mapping[str, Any],
        boundary: str | None = None,
    ) -> "DataFile":
        states = None if model.continuous else model.finite_states
        fields = read_fields(path, states=states, dim=model.dim, **reading)
        boundary = boundary or fields.boundary or "infinite"
        legend = [
            f"{state:g}" + f" ({label})" * bool(label)
            for state, label in zip_longest(states or (), fields.labels)
        ]
        return cls(Path(path).name, model, fields.arrays, boundary, legend, reading)

    @property
    def first(self) -> np.ndarray:
        return next(iter(self.arrays.values()))

    @property
    def arguments(self) -> dict[str, Any]:
        """The data, as `estimate` and `compare` take them."""
        pool = len(self.arrays) > 1
        return {
            "data": self.arrays if pool else self.first,
            "pool": pool,
            "boundary": self.boundary,
        }

    def __str__(self) -> str:
        """Say which fields were read, and whether they are pooled or taken one by one."""
        named = len(self.arrays) > 1 or self.reading.get("select")
        parts = [
            f"{name} " * bool(named) + "×".join(map(str, array.shape[-self.model.dim :]))
            for name, array in self.arrays.items()
        ]
        text = ", ".join(parts[:_NAMES_SHOWN] + ["…"] * (len(parts) > _NAMES_SHOWN))
        if len(parts) > 1:
            text = f"{len(parts)} fields pooled under one θ ({text})"
        elif named:
            text = f"selected field {text}"
        elif self.first.ndim > self.model.dim:
            text = f"{len(self.first):,} replicates of {text}, taken one by one"
        if (thin := self.reading.get("thin", 1)) > 1:
            text += f", after thinning by {thin}"
        if unseen := sum(int(np.isnan(array).sum()) for array in self.arrays.values()):
            text += f", {unseen:,} sites unobserved"
        return f"{self.source}: {text}, boundary {self.boundary}"

    def estimate(self, statistics: Statistics, **options: Any) -> xr.Dataset:
        result = gf.estimate(self.model, statistics=statistics, **self.arguments, **options)
        return self.credited(result)

    def credited(self, result: xr.Dataset) -> xr.Dataset:
        """Record with a result what it was computed from."""
        return result.assign_attrs(data=str(self), states=", ".join(self.legend))
