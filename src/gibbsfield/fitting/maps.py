"""The two maps that estimators need of an engine: θ ↦ E f, and Φ̂ ↦ (θ̂, E f at θ̂)."""

from abc import ABC, abstractmethod

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Evaluation
from gibbsfield.fitting.polynomial_surrogate import Linearisation
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse

_ANY = 1.0  # an accuracy that every engine meets at once
# Slopes only scale standard errors, for which three digits, or a simulation's two, are plenty.
_SLOPE_ERROR = 3e-3
_SLOPE_NOISE = 0.02
_NODE_SLACK = 20  # times the accuracy asked for, past which a node has not converged
_USABLE_ERROR = 0.01  # standard errors, past which a direct evaluation has not converged
# A predicted θ is an artefact past these log-odds from the centre, and past the centre's own.
_FARTHEST_NODE = 12.0
# An E f with no first-order error still varies by about mean/|V|. This share of that is allowed.
_FLOOR_SHARE = 1e-3
_LEAST_MEAN = 0.01
_SIMULATED_FLOOR = 0.1  # empirical standard errors
_FLOOR_VARIANCE_ERROR = 0.05
_GUESS_DIGITS = 6  # the same Φ̂ gets the same start, whatever rounding its batch causes
_MAX_REMEMBERED = 100_000  # solutions, or some tens of megabytes
_JUMP_STEP = 0.1  # standard errors from θ̂ at which U is compared with Φ̂
_JUMP_ACCURACY = 1e-4


class EngineMap(ABC):
    """A smooth map from the engine, for fields with `sites` observed sites."""

    outputs: int

    def __init__(self, problem: EstimationProblem, sites: int) -> None:
        self.problem = problem
        self.engine = problem.engine
        self.sites = sites
        self.tolerances = problem.effort.tolerances(self.engine, sites)
        self.inputs = len(problem.model.basis)

    @abstractmethod
    def solve(self, inputs: np.ndarray, guesses: np.ndarray) -> Solution:
        """Evaluate each row directly."""

    @abstractmethod
    def linearise_at(
        self, centre: np.ndarray, guess: np.ndarray, work: float
    ) -> Linearisation | None:
        """None where the map can't be evaluated."""

    def _converged(self, found: Evaluation, allowed: float) -> np.ndarray:
        """A simulation's error is noise, which is carried along and is no failure."""
        return found.error < (np.inf if self.engine.is_monte_carlo else allowed)

    def _means_at_nodes(
        self, theta: np.ndarray, centre: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of θ at which the engine is accurate enough, and (U, E f) there."""
        log_odds = self.engine.model.max_log_odds
        farthest = max(_FARTHEST_NODE, log_odds(centre[None])[0])
        theta = theta[log_odds(theta - centre) < farthest]
        if not len(theta):
            return theta, self.engine.blank(0).mean
        accuracy = self.tolerances.node
        found = self.engine.evaluate(theta, DerivativeOrder.MEANS, Accuracy(accuracy, _ANY))
        good = self._converged(found, _NODE_SLACK * accuracy)
        return theta[good], found.mean[good]

    def _error_floor(self, theta: np.ndarray, means: np.ndarray) -> np.ndarray:
        if not self.engine.is_monte_carlo:
            return _FLOOR_SHARE / self.sites * np.maximum(abs(means), _LEAST_MEAN)
        rough = Accuracy(_ANY, _FLOOR_VARIANCE_ERROR)
        found = self.engine.evaluate(theta[None], DerivativeOrder.VARIANCES, rough)
        return _SIMULATED_FLOOR * np.sqrt(found.variance[0] / self.sites)


class ThetaToMeans(EngineMap):
    """θ ↦ E f, whose slope is B(f,Φ)."""

    def __init__(self, problem: EstimationProblem, sites: int) -> None:
        super().__init__(problem, sites)
        self.outputs = len(problem.statistics)

    def _evaluate(self, theta: np.ndarray, tolerance: float) -> Evaluation:
        self.engine.restart()
        accuracy = Accuracy(tolerance, _SLOPE_ERROR, noise=_SLOPE_NOISE)
        return self.engine.evaluate(theta, DerivativeOrder.SLOPES, accuracy)

    def solve(self, inputs: np.ndarray, guesses: np.ndarray) -> Solution:
        found = self._evaluate(inputs, self.tolerances.direct)
        good = self._converged(found, _USABLE_ERROR / self.sites**0.5)
        return Solution(
            value=found.mean[:, self.inputs :],
            error=found.error[:, None] * np.sqrt(np.nan_to_num(found.variance, nan=1.0)),
            slope=found.cross,
            status=np.where(good, Status.OK, Status.NOT_CONVERGED),
        )

    def linearise_at(
        self, centre: np.ndarray, guess: np.ndarray, work: float
    ) -> Linearisation | None:
        found = self._evaluate(centre[None], self.tolerances.node)
        covariance = inverse(found.information[0]) / self.sites
        converged = self._converged(found, _NODE_SLACK * self.tolerances.node)[0]
        if not (converged and np.isfinite(covariance).all()):
            return None

        def evaluate_nodes(theta: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nodes, means = self._means_at_nodes(theta, centre)
            return nodes, means[:, self.inputs :]

        means = found.mean[0, self.inputs :]
        floor = self._error_floor(centre, means)
        return Linearisation(centre, means, found.cross[0], covariance, floor, evaluate_nodes)


class MomentsToFit(EngineMap):
    """Φ̂ ↦ θ̂ = U⁻¹(Φ̂), followed by each E f at θ̂. Only the θ of a guess is read."""

    def __init__(self, problem: EstimationProblem, sites: int) -> None:
        super().__init__(problem, sites)
        self.outputs = self.inputs + len(problem.statistics)
        self._checks_for_jump = problem.effort.thorough and not self.engine.is_monte_carlo
        self._remembered: dict[bytes, Solution] = {}

    def solve(self, inputs: np.ndarray, guesses: np.ndarray) -> Solution:
        starts = guesses[:, : self.inputs].round(_GUESS_DIGITS)
        if self.engine.batched:
            return self._search(inputs, starts)
        result = Solution.blank(len(inputs), self.outputs, self.inputs)
        for row, (moments, start) in enumerate(zip(inputs, starts, strict=True)):
            result[row : row + 1] = self._solve_one(moments, start)
        return result

    def _search(self, moments: np.ndarray, starts: np.ndarray) -> Solution:
        tolerances = self.tolerances
        return solve(self.engine, moments, starts, self.sites, tolerances.direct, tolerances.work)

    def _solve_one(self, moments: np.ndarray, start: np.ndarray) -> Solution:
        # Small tori repeat their Φ̂, and the same start gives the same solution.
        key = moments.tobytes() + start.tobytes()
        if key not in self._remembered:
            if len(self._remembered) > _MAX_REMEMBERED:
                self._remembered.clear()
            found = self._search(moments[None], start[None])
            if self._checks_for_jump and self._near_first_order_transition(found, moments):
                found = Solution.blank(1, self.outputs, self.inputs)
            self._remembered[key] = found
        return self._remembered[key]

    def _near_first_order_transition(self, found: Solution, moments: np.ndarray) -> bool:
        """Whether a tiny step from θ̂ moves U by over a standard error, which makes E f moot."""
        theta = found.value[0, : self.inputs]
        if found.status[0] != Status.OK or self.engine.model.gamma(theta) < 1:
            return False
        # Each row is one standard error of θ̂; |V| times it turns a move in U into the same unit.
        axes = np.linalg.cholesky(found.slope[0, : self.inputs] / self.sites).T
        nearby = theta + _JUMP_STEP * np.vstack([axes, -axes])
        around = self.engine.evaluate(nearby, DerivativeOrder.MEANS, Accuracy(_JUMP_ACCURACY, _ANY))
        moves = (around.mean[:, : self.inputs] - moments) @ axes.T * self.sites
        return not (np.linalg.norm(moves, axis=1) <= 1).all()

    def linearise_at(
        self, centre: np.ndarray, guess: np.ndarray, work: float
    ) -> Linearisation | None:
        count = self.inputs
        start = guess[None, :count]
        found = solve(self.engine, centre[None], start, self.sites, self.tolerances.node, work)
        if found.status[0] != Status.OK:
            return None
        theta, means = np.split(found.value[0], [count])

        def evaluate_nodes(_: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """No search is needed: the expected θ is the exact fit to its own U."""
            nodes, at_nodes = self._means_at_nodes(expected[:, :count], theta)
            return at_nodes[:, :count], np.hstack([nodes, at_nodes[:, count:]])

        slope = found.slope[0]
        covariance = inverse(slope[:count]) / self.sites
        floor = np.concatenate([np.zeros(count), self._error_floor(theta, means)])
        return Linearisation(centre, found.value[0], slope, covariance, floor, evaluate_nodes)
