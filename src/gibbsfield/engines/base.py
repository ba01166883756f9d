"""What every engine is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from gibbsfield.linalg import inverse
from gibbsfield.model.cliques import degree
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.model import Model


class DerivativeOrder(IntEnum):
    MEANS = 0
    SLOPES = 1
    VARIANCES = 2


@dataclass(frozen=True)
class Accuracy:
    """The error allowed in means, per unit of a function's spread, and the relative error in B.

    A simulation stops short of it at `noise`, or at its own limit of work, unless `insist` is set.
    """

    mean: float
    covariance: float
    strict: bool = False
    noise: float = 0.002

    @property
    def tolerance(self) -> float:
        """The error allowed in means that are to be differentiated."""
        return min(self.mean, max(self.covariance**2 / 10, 1e-4 * self.covariance))


@dataclass
class Evaluation:
    """One row for each θ. The functions are Φ¹…Φᴷ and then the statistics; NaN if not asked for."""

    pressure: np.ndarray
    mean: np.ndarray  # [row, function]
    slope: np.ndarray  # [row, function, parameter]: B(function, Φ)
    variance: np.ndarray  # [row, statistic]: B(f, f)
    error: np.ndarray  # of the means, in the units of Accuracy.mean

    @classmethod
    def blank(cls, rows: int, parameters: int, statistics: int) -> "Evaluation":
        size = parameters + statistics
        shapes = (), (size,), (size, parameters), (statistics,), ()
        return cls(*(np.full((rows, *shape), np.nan) for shape in shapes))

    def __getitem__(self, rows: np.ndarray | slice) -> "Evaluation":
        return Evaluation(*(getattr(self, part.name)[rows] for part in fields(self)))

    def __setitem__(self, rows: np.ndarray | slice, other: "Evaluation") -> None:
        for part in fields(self):
            getattr(self, part.name)[rows] = getattr(other, part.name)

    @property
    def information(self) -> np.ndarray:
        own = self.slope[:, : self.slope.shape[2]]
        return (own + own.transpose(0, 2, 1)) / 2

    @property
    def cross(self) -> np.ndarray:
        return self.slope[:, self.slope.shape[2] :]

    @property
    def gradient(self) -> np.ndarray:
        """B(f,Φ)·B(Φ,Φ)⁻¹: the weights of each statistic's projection on Φ."""
        return self.cross @ inverse(self.information)

    @property
    def bound(self) -> np.ndarray:
        return (self.gradient * self.cross).sum(axis=2)


class Engine(ABC):
    """Evaluates a model's potentials and some statistics."""

    name: str
    batched = False  # whether many θ at once cost little more than one
    is_monte_carlo = False

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], seed: int = 0) -> None:
        self.model, self.statistics, self.seed = model, list(statistics), seed
        self.functions = [*model.basis, *statistics]
        self.work = 0.0  # a count of operations, scaled to be roughly seconds

    @property
    def is_slow(self) -> bool:
        """Whether one θ costs so much that callers should ask for fewer digits."""
        return self.is_monte_carlo or (self.model.continuous and self.model.dim > 1)

    def restart(self) -> None:
        """Forget earlier calls, so that what follows does not depend on them."""
        self.work = 0.0

    def blank(self, rows: int) -> Evaluation:
        return Evaluation.blank(rows, len(self.model.basis), len(self.statistics))

    @abstractmethod
    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        """Evaluate at each row of θ."""

    @abstractmethod
    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        """The table of E[term · 1(the states at `sites`)]; with no term, their joint law."""

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        """Evaluate everything at one θ, then again in ways that show the error.

        The error of any derived number is the root of its summed squared changes from the first.
        """
        coarse = Accuracy(30 * accuracy.mean, 30 * accuracy.covariance)
        runs = [
            self.evaluate(theta[None], DerivativeOrder.VARIANCES, each)
            for each in (accuracy, coarse)
        ]
        return [*runs, self._displaced(runs[0])]

    def _displaced(self, run: Evaluation) -> Evaluation:
        """Move the means by the run's own error, since two runs can stop at the same place."""
        values = self.model.alphabet(4)[0]
        ranges = [sum(np.ptp(t.diagram(values).leaves) for t in f.terms) for f in self.functions]
        shift = np.outer(run.error, ranges) / 2
        return replace(run, pressure=run.pressure + run.error, mean=run.mean + shift)

    @cached_property
    def quadrature_degree(self) -> int:
        """The polynomial degree, in one site, of the products that a quadrature must integrate."""
        interval = self.model.cliques.interval
        return 2 * max(degree(t, interval, 1e-7) or 0 for f in self.functions for t in f.terms)

    def nodes(self, theta: np.ndarray, tolerance: float) -> tuple[int, float]:
        """The number of quadrature nodes and their error; none for finite states."""
        if not self.model.continuous:
            return 0, 0.0
        return self.model.cliques.nodes_needed(theta, self.quadrature_degree, tolerance)
