"""One chart for the bulk of a batch, and small ones for the tiles that it does not serve.

On a small window the fits reach towards a phase transition, where no one polynomial will do.
"""

from collections.abc import Callable

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine
from gibbsfield.fitting.chart import Chart, Probe
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solver import Solution
from gibbsfield.fitting.status import Status

_TILE = 1.5  # standard errors
_TILE_SCALE = 0.3
_WIDEST = 1000  # sites; simulated nodes spread as the fits on such a window would
_FEWEST = 4  # pilot points that make a tile worth its nodes
_FARTHEST = 12.0  # log-odds from a chart's centre, past which a predicted θ is an artefact


def direct_accuracy(sites: int) -> float:
    """What one field's own fit asks of a simulation: 2% of a standard error."""
    return 0.02 / sites**0.5


def node_accuracy(problem: EstimationProblem, sites: int) -> float:
    """What a node asks of the engine. A simulation cannot be made as precise as the others."""
    if problem.engine.is_monte_carlo:
        # A chart's error is common to all replicates, so a batch must keep it smaller.
        return 0.008 / max(sites, 4 * _WIDEST) ** 0.5 if problem.pilot else direct_accuracy(sites)
    return 2e-4 * problem.slack / sites**0.5


def node_means(
    problem: EstimationProblem, theta: np.ndarray, centre: np.ndarray, sites: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of θ at which the engine is accurate enough, and its means there."""
    engine, accuracy = problem.engine, node_accuracy(problem, sites)
    theta = theta[problem.model.max_log_odds(theta - centre) < _FARTHEST]
    if not len(theta):
        return theta, engine.blank(0).mean
    found = engine.evaluate(theta, DerivativeOrder.MEANS, Accuracy(accuracy, 1.0))
    good = found.error < (np.inf if engine.is_monte_carlo else 20 * accuracy)
    return theta[good], found.mean[good]


def error_floor(engine: Engine, theta: np.ndarray, means: np.ndarray, sites: int) -> np.ndarray:
    """The error in each E f that is always allowed, since its own standard error may be zero."""
    if not engine.is_monte_carlo:
        return 1e-3 / sites * np.maximum(abs(means), 0.01)
    found = engine.evaluate(theta[None], DerivativeOrder.VARIANCES, Accuracy(1.0, 0.05))
    return 0.1 * np.sqrt(found.variance[0] / sites)


# At a centre: a probe, the outputs, their slope, their errors' floor and the inputs' covariance.
Seed = tuple[Probe, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Atlas:
    """`begin` is given a centre and the root chart, if there is one yet. It may fail with None.

    Tiles follow from the pilot `cloud` alone, so the order of later queries changes nothing.
    """

    def __init__(
        self,
        problem: EstimationProblem,
        begin: Callable[[np.ndarray, Chart | None], Seed | None],
        cloud: np.ndarray,
        sites: int,
    ) -> None:
        # Noisy nodes must lie far apart, or their noise tilts the fit for every replicate alike.
        self._reach = max(1.0, (sites / _WIDEST) ** 0.5) if problem.engine.is_monte_carlo else 1.0
        self._begin, self._tolerance = (
            begin,
            0.1 if problem.engine.is_monte_carlo else 0.006 * problem.slack,
        )
        self.root: Chart | None = None
        self.root = self._chart(cloud, 1.0)
        self._clouds: dict[bytes, np.ndarray] = {}
        self._tiles: dict[bytes, Chart | None] = {}
        if self.root is not None and not problem.engine.batched:
            missed = cloud[self.root(cloud).status != Status.OK]
            for key, rows in self._by_tile(missed).items():
                if len(rows) >= _FEWEST:
                    self._clouds[key] = missed[rows]

    def _chart(self, cloud: np.ndarray, scale: float) -> Chart | None:
        centre = cloud.mean(axis=0)
        if (seed := self._begin(centre, self.root)) is None:
            return None
        probe, value, slope, floor, covariance = seed
        axes = scale * (np.linalg.cholesky(covariance) if self.root is None else self.root.axes)
        tolerance, reach = self._tolerance / scale, self._reach if self.root is None else 1.0
        return Chart(probe, centre, value, slope, axes, cloud, tolerance, floor, reach)

    def _by_tile(self, inputs: np.ndarray) -> dict[bytes, list[int]]:
        assert self.root is not None
        tiles: dict[bytes, list[int]] = {}
        for row, index in enumerate(np.rint(self.root.standardised(inputs) / _TILE).astype(int)):
            tiles.setdefault(index.tobytes(), []).append(row)
        return tiles

    def __call__(self, inputs: np.ndarray, slopes: bool) -> Solution:
        """Rows that no chart serves keep the best guess at hand, and a status other than OK."""
        assert self.root is not None
        result = self.root(inputs, slopes)
        missed = np.flatnonzero(result.status != Status.OK)
        for key, rows in self._by_tile(inputs[missed]).items() if self._clouds else ():
            if key in self._clouds and key not in self._tiles:
                self._tiles[key] = self._chart(self._clouds[key], _TILE_SCALE)
            if tile := self._tiles.get(key):
                result[missed[rows]] = tile(inputs[missed[rows]], slopes)
        return result
