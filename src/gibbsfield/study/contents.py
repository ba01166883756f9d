"""The numbers that go into a dataset, wherever they were read from."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from gibbsfield.inference.intervals import INTERVAL_PARTS

# What a dataset calls the columns from which an interval at any level follows.
PARTS = {part: f"interval_{part}" for part in INTERVAL_PARTS}
LIMITS = ("lower", "upper", "theta_lower", "theta_upper")  # the only columns that need a level
OF_EACH_SCENARIO = ("total_variation", "tile", "shell_share", "slope_error")


def own_theta_columns(label: str) -> tuple[str, str]:
    """What `EstimatorSet` calls an estimator's own θ̂, and its standard error."""
    return f"theta_{label}", f"theta_{label}_stderr"


class Column(NamedTuple):
    """A variable of replicates. `dims` are those after `theta, side, replicate`."""

    dims: tuple[str, ...]
    kind: str
    attributes: dict[str, Any]


class Numbers(Protocol):
    """A study's theory and replicates, in the config's order and under its names.

    Attributes:
        attributes: What the jobs say of their making.
        values: The theory, the numbers of replicates and `OF_EACH_SCENARIO`, each by θ first.
    """

    attributes: dict[str, Any]
    values: dict[str, np.ndarray]
    columns: dict[str, Column]

    def rows(self, theta: int, side: int, start: int, stop: int) -> dict[str, np.ndarray]:
        """Each column's replicates start…stop−1, up to the last that it has, but for `LIMITS`."""
