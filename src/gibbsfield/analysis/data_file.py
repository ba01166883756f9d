"""From a data file to estimates. The command line and the workflow's analyses share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import gibbsfield as gf
from gibbsfield.analysis.assumptions import MODEL_FREE, when_it_holds
from gibbsfield.analysis.transition_table import with_labels
from gibbsfield.estimators.registry import DEFAULT, EstimatorLike, resolve_all
from gibbsfield.io.models import dimension, load_model
from gibbsfield.io.readers import implied_by, read_fields
from gibbsfield.io.reading_options import ReadingOptions
from gibbsfield.model.local import Statistics
from gibbsfield.model.model import Model

_NAMES_SHOWN = 6  # Of pooled fields, so that their description fits in a line or two.


def model_for(
    description: str | Mapping[str, Any],
    path: str | PathLike[str],
    reading: ReadingOptions,
    statistics: Statistics | None = None,
) -> Model:
    """Build a model, completing a family from the file's kind, its options and the statistics."""
    dim, q = implied_by(path, reading.keywords)
    return load_model(description, dim=dim or dimension(statistics), q=q)


@dataclass(frozen=True)
class DataFile:
    """The fields of one file, as states of one model."""

    source: str
    model: Model
    arrays: dict[str, np.ndarray]
    boundary: str
    legend: list[str]  # Each finite state, with its label in the file.
    reading: ReadingOptions
    labels: Sequence[str] = ()  # The labels alone.

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        model: Model,
        reading: ReadingOptions,
        boundary: str | None = None,
    ) -> "DataFile":
        states = None if model.continuous else model.finite_states
        fields = read_fields(path, states=states, dim=model.dim, **reading.keywords)
        boundary = boundary or fields.boundary or "infinite"
        legend = [
            f"{state:g} ({label})" if label else f"{state:g}"
            for state, label in zip_longest(states or (), fields.labels)
        ]
        return cls(Path(path).name, model, fields.arrays, boundary, legend, reading, fields.labels)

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
        if len(self.arrays) > 1:
            parts = [self._described(name) for name in islice(self.arrays, _NAMES_SHOWN)]
            if len(self.arrays) > _NAMES_SHOWN:
                parts.append("…")
            kind = "sequences" if self.model.dim == 1 else "fields"
            text = f"{len(self.arrays):,} {kind} pooled under one θ ({', '.join(parts)})"
        elif self.reading.select:
            text = f"selected field {self._described(next(iter(self.arrays)))}"
        elif self.first.ndim > self.model.dim:
            text = f"{len(self.first):,} replicates of {_sides(self.first[0])}, taken one by one"
        else:
            text = _sides(self.first)
        for column, values in self.reading.where.items():
            text += f", where {column} is {' or '.join(values)}"
        if self.reading.thin > 1:
            text += f", after thinning by {self.reading.thin}"
        if unseen := sum(int(np.isnan(array).sum()) for array in self.arrays.values()):
            text += f", {unseen:,} sites unobserved"
        return f"{self.source}: {text}, boundary {self.boundary}"

    def _described(self, name: str) -> str:
        array = self.arrays[name]
        return f"{name} of {len(array):,} sites" if array.ndim == 1 else f"{name} {_sides(array)}"

    def estimate(
        self, statistics: Statistics, estimators: Sequence[EstimatorLike] = DEFAULT, **options: Any
    ) -> xr.Dataset:
        """`gf.estimate`'s result with the model-free intervals first, and when each `holds`."""
        chosen = sorted(resolve_all(estimators), key=lambda each: when_it_holds(each) != MODEL_FREE)
        options |= self.arguments
        result = gf.estimate(self.model, statistics=statistics, estimators=chosen, **options)
        description = {"long_name": "when each estimator's interval holds"}
        result["holds"] = "estimator", list(map(when_it_holds, chosen)), description
        if result["thinning"].any():
            # The option counts the file's sites, and these data may have been thinned already.
            step = result["thinning"].item()
            option = f"(--thin {step * self.reading.thin})"
            result["advice"] = result["advice"].str.replace(f"(--thin {step})", option, regex=False)
        return self.credited(with_labels(result, self.labels))

    def credited(self, result: xr.Dataset) -> xr.Dataset:
        """Record with a result what it was computed from."""
        return result.assign_attrs(data=str(self), states=", ".join(self.legend))


def _sides(array: np.ndarray) -> str:
    return "×".join(map(str, array.shape))
