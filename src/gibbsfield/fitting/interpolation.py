"""Interpolate a map where that is within tolerance, and solve it directly elsewhere."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gibbsfield.fitting.effort import FULL_WORK
from gibbsfield.fitting.maps import EngineMap
from gibbsfield.fitting.piecewise_surrogate import PiecewiseSurrogate
from gibbsfield.fitting.polynomial_surrogate import PolynomialSurrogate
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status

# Simulated nodes must lie far apart, or their noise tilts the fit for every replicate alike. They
# spread at least as widely as the fits on a window of this many sites would.
_SIMULATED_SPREAD_SITES = 1000


def _axes(covariance: np.ndarray) -> np.ndarray:
    """A square root of the covariance. It takes the inputs by their variances, so that the nodes
    do not depend on the order in which the parameters were written.
    """
    order = np.argsort(covariance.diagonal(), kind="stable")
    return np.linalg.cholesky(covariance[np.ix_(order, order)])[np.argsort(order)]


class InterpolateOrSolve:
    """`pilot` holds arrays of inputs like those to come. With none, every row is solved directly.

    `guess` is near the outputs at the pilot's centre, for a map that needs a start.

    Attributes:
        slope_error: For each E f, that of the surrogate; 0 where there is none.
    """

    def __init__(
        self, exact: EngineMap, pilot: Sequence[np.ndarray], guess: np.ndarray | None = None
    ) -> None:
        self._exact = exact
        self.bulk: PolynomialSurrogate | None = None
        self.slope_error = np.zeros(len(exact.problem.statistics))
        self._surrogate: Callable[[np.ndarray], Solution] | None = None
        points = np.concatenate([np.zeros((0, exact.inputs)), *pilot])
        points = points[np.isfinite(points).all(axis=1)]
        if len(points):
            self._build(points, np.zeros(exact.outputs) if guess is None else guess)

    def _build(self, points: np.ndarray, guess: np.ndarray) -> None:
        exact = self._exact
        start = exact.linearise_at(points.mean(axis=0), guess, FULL_WORK)
        if start is None:
            return
        reach = 1.0
        if exact.engine.is_monte_carlo:
            reach = max(reach, (exact.sites / _SIMULATED_SPREAD_SITES) ** 0.5)
        tolerance = exact.tolerances.surrogate
        axes = _axes(start.covariance)
        self._surrogate = self.bulk = PolynomialSurrogate(start, axes, points, tolerance, reach)
        self.slope_error = self.bulk.slope_error()[exact.outputs - len(self.slope_error) :]
        # An engine that takes many θ at once solves the rest for less than a tile would cost.
        if not exact.engine.batched:
            linearise_at = partial(exact.linearise_at, work=exact.tolerances.work)
            self._surrogate = PiecewiseSurrogate(self.bulk, linearise_at, points, tolerance)

    def __call__(
        self, inputs: np.ndarray, guesses: Callable[[], np.ndarray] | None = None
    ) -> Solution:
        """`guesses` gives outputs to start from, and is called only if there is no surrogate.

        A row with no input has no solution. Every row that is not OK is NaN.
        """
        exact = self._exact
        result = Solution.blank(len(inputs), exact.outputs, exact.inputs)
        given = np.isfinite(inputs).all(axis=1)
        if self._surrogate is not None:
            result[given] = self._surrogate(inputs[given])
        elif guesses is not None:
            result.value[:] = guesses()
        rest = given & (result.status != Status.OK)
        if rest.any():
            result[rest] = exact.solve(inputs[rest], result.value[rest])
        result.status[~given] = Status.NO_SOLUTION
        result.value[result.status != Status.OK] = np.nan
        return result
