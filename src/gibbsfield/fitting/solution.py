"""The values of a smooth map at many inputs."""

from dataclasses import dataclass

import numpy as np

from gibbsfield.fitting.status import Status


@dataclass
class Solution:
    """A row for each input. Only rows whose status is OK are within tolerance."""

    value: np.ndarray  # [row, output]
    error: np.ndarray  # [row, output], numerical
    slope: np.ndarray  # [row, output, input]
    status: np.ndarray  # [row]

    @classmethod
    def blank(cls, rows: int, outputs: int, inputs: int) -> "Solution":
        return cls(
            value=np.full((rows, outputs), np.nan),
            error=np.full((rows, outputs), np.nan),
            slope=np.full((rows, outputs, inputs), np.nan),
            status=np.full(rows, Status.NOT_CONVERGED, np.int8),
        )

    def __getitem__(self, rows: np.ndarray | slice) -> "Solution":
        return Solution(*(part[rows] for part in vars(self).values()))

    def __setitem__(self, rows: np.ndarray | slice, other: "Solution") -> None:
        for name, part in vars(self).items():
            part[rows] = getattr(other, name)
