"""What every engine is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from gibbsfield.linalg import inverse
from gibbsfield.model.cliques import NODES, degree
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.model import Model
from gibbsfield.model.smoothness import bounds
from gibbsfield.model.states import States

# A variance whose error is more than this share of it is reported as unknown: NaN.
UNKNOWN = 0.25
_TERM_TOLERANCE = 1e-7  # Legendre coefficients of a term below this do not add to its degree


class DerivativeOrder(IntEnum):
    """How much to evaluate: the means, also B(function, Φ), or also B(f, f)."""

    MEANS = 0
    SLOPES = 1
    VARIANCES = 2


@dataclass(frozen=True)
class Accuracy:
    """The error allowed in means, per unit of a function's spread, and the relative error in B.

    A simulation stops short of it at `noise`, or at its own limit of work, unless `strict` is set.
    An engine then also measures the errors of its variances, and works on until they are within it.
    """

    mean: float
    covariance: float
    strict: bool = False
    noise: float = 0.002

    @property
    def tolerance(self) -> float:
        """The error allowed in means that are to be differentiated.

        It is B's error times a step, which is about a tenth of that error or 1e-4 if that is more.
        """
        return min(self.mean, max(self.covariance**2 / 10, 1e-4 * self.covariance))


@dataclass
class Evaluation:
    """One row for each θ. The functions are Φ¹…Φᴷ and then the statistics; NaN if not asked for."""

    pressure: np.ndarray
    mean: np.ndarray  # [row, function]
    slope: np.ndarray  # [row, function, parameter]: B(function, Φ)
    variance: np.ndarray  # [row, statistic]: B(f, f)
    error: np.ndarray  # of the means, in the units of Accuracy.mean
    is_simulated: np.ndarray  # whether the means are

    @classmethod
    def blank(cls, rows: int, parameters: int, statistics: int) -> "Evaluation":
        size = parameters + statistics
        shapes = (), (size,), (size, parameters), (statistics,), ()
        pressure, mean, slope, variance, error = (np.full((rows, *s), np.nan) for s in shapes)
        return cls(pressure, mean, slope, variance, error, np.zeros(rows, bool))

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


def term_ranges(function: LocalFunction, states: States) -> list[float]:
    """How far apart the values of each term can lie."""
    return [np.ptp(bounds(term, states)) for term in function.terms]


def function_ranges(functions: Sequence[LocalFunction], states: States) -> np.ndarray:
    """For each function, a bound on how far apart its values lie; 1 for a constant."""
    return np.array([sum(term_ranges(function, states)) or 1.0 for function in functions])


class Engine(ABC):
    """Evaluates a model's potentials and some statistics."""

    name: str
    batched = False  # whether many θ at once cost little more than one
    is_monte_carlo = False

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], seed: int = 0) -> None:
        self.model = model
        self.statistics = list(statistics)
        self.seed = seed
        self.functions = [*model.basis, *statistics]
        self.work = 0.0  # a count of operations: it decides results, so it never reads a clock

    @property
    def is_slow(self) -> bool:
        """Whether one θ costs so much that callers should ask for fewer digits."""
        return self.is_monte_carlo or (self.model.continuous and self.model.dim > 1)

    def restart(self) -> None:
        """Forget earlier calls, so that what follows does not depend on them."""
        self.work = 0.0

    def check(self, theta: np.ndarray, accuracy: Accuracy) -> None:  # noqa: B027
        """Raise at once any LimitError that evaluating at θ would raise."""

    def blank(self, rows: int) -> Evaluation:
        return Evaluation.blank(rows, len(self.model.basis), len(self.statistics))

    @abstractmethod
    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        """Evaluate at each row of θ."""

    def evaluate_without_simulation(self, theta: np.ndarray, accuracy: Accuracy) -> Evaluation:
        """Evaluate everything at each row of θ, but leave NaN what only simulation could give."""
        if self.is_monte_carlo:
            return self.blank(len(theta))
        return self.evaluate(theta, DerivativeOrder.VARIANCES, accuracy)

    def reaches_joint_law(self, term: Term | None, sites: Sequence[Offset]) -> bool:
        """Whether `joint_law` can give this table of finite states in reasonable memory."""
        return True

    @abstractmethod
    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        """The table of E[term · 1(the states at `sites`)]; with no term, their joint law."""

    @abstractmethod
    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        """Evaluate everything at one θ, then again in ways that show the error.

        The error of any derived number is the root of its summed squared changes from the first.
        """

    def displaced(self, run: Evaluation, errors: Evaluation) -> list[Evaluation]:
        """Copies of a run, moved by its own error and by the `errors` of its slopes and variances.

        What a derived number divides or subtracts moves in another copy, so that nothing cancels.
        """
        of_potentials = np.arange(len(self.functions))[:, None] < len(self.model.basis)
        return [
            replace(
                run,
                mean=run.mean + np.outer(run.error, self.ranges / 2),
                slope=run.slope + np.where(of_potentials, errors.slope, 0),
            ),
            replace(
                run,
                pressure=run.pressure + run.error,
                slope=run.slope + np.where(of_potentials, 0, errors.slope),
            ),
            replace(run, variance=run.variance + errors.variance),
        ]

    @cached_property
    def ranges(self) -> np.ndarray:
        return function_ranges(self.functions, self.model.states)

    @cached_property
    def quadrature_degree(self) -> int:
        """The polynomial degree, in one site, of the products that a quadrature must integrate."""
        interval = self.model.cliques.interval
        terms = (term for function in self.functions for term in function.terms)
        return 2 * max(degree(term, interval, _TERM_TOLERANCE) or 0 for term in terms)

    def nodes(self, theta: np.ndarray, tolerance: float, most: int = NODES) -> tuple[int, float]:
        """The number of quadrature nodes and their error; none for finite states."""
        if not self.model.continuous:
            return 0, 0.0
        return self.model.cliques.nodes_needed(theta, self.quadrature_degree, tolerance, most)

    def quadratures(
        self, theta: np.ndarray, rows: np.ndarray, tolerance: float, shared: int, most: int = NODES
    ) -> Iterator[tuple[np.ndarray, int, float]]:
        """Split `rows` of θ into groups, each with its number of nodes and their error.

        A row that needs more than `shared` nodes is alone, so that the others do not pay for it.
        """
        if len(rows):
            nodes, error = self.nodes(theta[rows], tolerance, most if len(rows) == 1 else shared)
            if error <= tolerance or len(rows) == 1:
                yield rows, nodes, error
            else:
                for half in np.array_split(rows, 2):
                    yield from self.quadratures(theta, half, tolerance, shared, most)
