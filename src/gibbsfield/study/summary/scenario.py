"""One θ and one side of a study's dataset, read a block of replicates at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod

import numpy as np
import xarray as xr

BLOCK_VALUES = 2**18  # read at once, so that memory does not grow with the replicates
_FEWEST_IN_BLOCK = 256  # replicates; with fewer, reading costs more than the sums


@dataclass
class Scenario:
    """A cell of the design, as Morris, White and Crowther (2019) use the word.

    `theta` and `side` are positions along the dataset's dimensions of those names.
    """

    dataset: xr.Dataset
    theta: int
    side: int
    _variables: dict[str, xr.Variable] = field(default_factory=dict)

    def _variable(self, name: str) -> xr.Variable:
        if name not in self._variables:
            here = {"theta": self.theta, "side": self.side}
            variable = self.dataset.variables[name].isel(here, missing_dims="ignore")
            if "replicate" in variable.dims:
                variable = variable[: int(self["replicates"])]
            # Several measures read it, and each reading has a fixed cost.
            self._variables[name] = variable.load() if variable.size <= BLOCK_VALUES else variable
        return self._variables[name]

    def __getitem__(self, name: str) -> np.ndarray:
        """A value of the design or the theory."""
        return self._variable(name).values

    @property
    def estimators(self) -> list[str]:
        return self["estimator"].tolist()

    def has_intervals(self, *names: str) -> bool:
        """Whether any replicate has these variables, which only the `interval_replicates` get."""
        return all(name in self.dataset for name in names) and bool(self["interval_replicates"])

    def blocks(self, *names: str, count: int | None = None) -> Iterator[list[np.ndarray]]:
        """The first `count` replicates, by default all, with the replicate axis last."""
        variables = [self._variable(name) for name in names]
        total = int(self["replicates"])
        if count is not None:
            total = min(count, total)
        values_each = max(prod(variable.shape[1:]) for variable in variables)
        size = max(_FEWEST_IN_BLOCK, BLOCK_VALUES // values_each)
        for first in range(0, total, size):
            parts = (variable[first : min(first + size, total)].values for variable in variables)
            yield [np.moveaxis(part, 0, -1).astype(float, order="C") for part in parts]

    def first(self, name: str, count: int) -> np.ndarray:
        """The first `count` replicates of one variable, all in memory."""
        return np.concatenate([block for (block,) in self.blocks(name, count=count)], axis=-1)
