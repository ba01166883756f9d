"""The engine for d = 2. B is the derivative of a mean when a function joins the potential."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.engines.ctmrg.converge import Run
from gibbsfield.engines.ctmrg.environment import Environment
from gibbsfield.engines.ctmrg.network import Network, Routing
from gibbsfield.engines.ctmrg.patches import patch
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.model.cliques import is_clique
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.model import Model

_MOST_FRONT = 2**16
_MOST_NODES = 32


class _UnsettledError(ArithmeticError):
    """The environment did not converge, or a mean jumped: θ is by a phase transition."""


def _settled(run: Run) -> Run:
    if not run.settled:
        raise _UnsettledError
    return run


def _derivatives(
    function: Callable[[np.ndarray], np.ndarray], ranges: np.ndarray, error: float
) -> np.ndarray:
    """Differentiate at 0 along each coordinate, to about a relative `error`.

    The i-th output is the mean of what the i-th coordinate multiplies. Steps are as long as the
    error allows, since the environment drops what a very short one adds. They shrink where that
    mean moves fast, near a transition; where it jumps, there is no derivative.
    """
    weights = np.array([2 / 3, -1 / 12] if error < 1e-5 else [1 / 2])
    allowed, rows = error ** (1 / (2 * len(weights))), []

    def difference(shift: np.ndarray) -> np.ndarray:
        return function(shift) - function(-shift)

    for i, unit in enumerate(np.eye(len(ranges))):
        step, before = allowed / ranges[i] / (4 * len(weights)), np.inf
        while True:
            near = difference(step * unit)
            if (move := near[i] / ranges[i]) <= allowed:
                break
            if not move < 0.9 * before:
                raise _UnsettledError
            step, before = step * allowed / move / 2, move
        parts = [near] if len(weights) == 1 else [near, difference(2 * step * unit)]
        rows.append(weights @ parts / step)
    return np.array(rows)


class CornerEngine(Engine):
    name = "corner transfer matrices"

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], seed: int = 0) -> None:
        super().__init__(model, statistics, seed)
        self._routing = Routing(model.basis)
        self._network = lru_cache(maxsize=None)(self._build)
        self._starts: dict[Network, Environment] = {}
        self._patched = [
            (i, function)
            for i, function in enumerate(self.functions)
            if i >= len(model.basis) or not all(map(is_clique, function.terms))
        ]
        self._noise, self._simulating = np.zeros(len(statistics)), True

    def reaches(self) -> bool:
        """Whether the bonds, and the front across each statistic's box, are small enough."""
        values = self.model.alphabet(6)[0]
        q, bonds = len(values), (len(self._routing.down), len(self._routing.right))
        for term in (term for function in self.statistics for term in function.terms):
            turn = int(term.span[1] > term.span[0])
            front = q ** (bonds[turn] * (int(term.span.min()) + 1) + bonds[1 - turn])
            if front > _MOST_FRONT or front * patch(term, values)[-1].max() > _MOST_FRONT:
                return False
        return self._routing.fits(q) and q ** sum(bonds) <= 256

    def restart(self) -> None:
        super().restart()
        self._starts.clear()

    def _build(self, nodes: int, statistic: LocalFunction | None = None) -> Network | None:
        routing = self._routing if statistic is None else Routing([*self.model.basis, statistic])
        values, weights = self.model.alphabet(nodes)
        return Network(routing, values, weights) if routing.fits(len(values)) else None

    def _base(self, nodes: int) -> Network:
        network = self._network(nodes)
        assert network is not None
        return network

    def _converge(
        self,
        network: Network,
        theta: np.ndarray,
        tolerance: float,
        start: Environment | None = None,
        whole: bool = True,
    ) -> Run:
        run = Run(network, theta, tolerance, start, whole)
        self.work += run.work
        return run

    def _means(self, run: Run) -> np.ndarray:
        """A vertex's law is exact for cliques only: where a parameter is near 0, the environment
        forgets the sites that the bonds carry for it. Other functions get a patch of their own.
        """
        means = np.zeros(len(self.functions))
        means[: len(self.model.basis)] = run.means
        for i, function in self._patched:
            means[i] = function.constant + sum(run.expect(term)[0] for term in function.terms)
            self.work += sum(map(run.cost, function.terms))
        return means

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        result, needed = self.blank(len(theta)), max(min(accuracy.mean, accuracy.covariance), 1e-9)
        rows = np.flatnonzero(np.isfinite(theta).all(axis=1))
        unique = np.ones(len(theta), bool)
        if not self.model.continuous:
            unique[rows] = self.model.influences(theta[rows]).sum(axis=1) < 1
        shared = self.nodes(theta[rows], needed) if len(rows) else (0, 0.0)
        for row in rows:
            nodes, quadrature = shared if shared[0] <= 12 else self.nodes(theta[row], needed)
            if nodes <= _MOST_NODES:
                out = result[row : row + 1]
                # What a transition or an underflow cuts short stays NaN.
                with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, _UnsettledError):
                    self._fill(out, self._base(nodes), theta[row], unique[row], level, accuracy)
                out.error += quadrature
        return result

    def _fill(
        self,
        out: Evaluation,
        network: Network,
        theta: np.ndarray,
        unique: bool,
        level: DerivativeOrder,
        accuracy: Accuracy,
    ) -> None:
        tolerance = accuracy.tolerance if level else accuracy.mean
        # Where there may be several phases, an earlier state could hold on to the wrong one.
        start = self._starts.pop(network, None) if unique else None
        centre = self._converge(network, theta, tolerance, start)
        out.pressure[:], out.error[:] = centre.pressure, centre.error
        out.mean[:] = self._means(centre)
        if not centre.settled:
            return
        self._starts[network] = start = centre.state
        if level == DerivativeOrder.MEANS:
            return

        def means(shift: np.ndarray) -> np.ndarray:
            return self._means(_settled(self._converge(network, theta + shift, tolerance, start)))

        out.slope[0] = _derivatives(means, network.ranges, accuracy.covariance).T
        if level == DerivativeOrder.VARIANCES and np.isfinite(out.slope).all():
            out.variance[0] = [
                self._variance(out, theta, i, accuracy) for i in range(len(self.statistics))
            ]
            wide = np.flatnonzero(np.isnan(out.variance[0])).tolist()
            self._noise = self._simulate_variances(out, theta, wide, accuracy)

    def _variance(self, out: Evaluation, theta: np.ndarray, i: int, accuracy: Accuracy) -> float:
        """B(f,f), from a network that weighs f too. NaN if that is too large, or unsettled."""
        if (weights := self._span_weights[i]) is not None:
            return weights @ out.information[0] @ weights
        nodes = self._variance_nodes(theta, accuracy)[0]
        if (larger := self._network(nodes, self.statistics[i])) is None:
            return np.nan

        def means(shift: np.ndarray) -> np.ndarray:
            # A looser environment would drop all that the shift adds to it.
            tolerance = replace(accuracy, mean=1e-5).tolerance
            run = self._converge(larger, np.append(theta, shift), tolerance, whole=False)
            return _settled(run).means[-1:]

        with suppress(_UnsettledError):
            return _derivatives(means, larger.ranges[-1:], accuracy.covariance).item()
        return np.nan

    def _variance_nodes(self, theta: np.ndarray, accuracy: Accuracy) -> tuple[int, float]:
        """Nodes for B(f,f), and the relative error left: a few times that in a site's moments."""
        nodes, error = self.nodes(theta, accuracy.covariance / 4)
        return nodes, 4 * error

    @cached_property
    def _span_weights(self) -> list[np.ndarray | None]:
        return [self.model.span_weights(function) for function in self.statistics]

    def _simulate_variances(
        self, out: Evaluation, theta: np.ndarray, wide: list[int], accuracy: Accuracy
    ) -> np.ndarray:
        """For statistics too wide for the bonds, simulate only the part of B(f,f) above the
        bound. Returns the standard error of each variance.
        """
        errors = np.zeros(len(self.statistics))
        if wide and self._simulating:
            engine = MonteCarloEngine(self.model, [self.statistics[i] for i in wide], self.seed)
            try:
                runs = engine.jackknife(theta, replace(accuracy, mean=1.0))
            except (SamplingError, LimitError):
                return errors
            excess = np.array([(run.variance - run.bound)[0] for run in runs])
            out.variance[0, wide] = out.bound[0, wide] + excess[0]
            errors[wide] = np.linalg.norm(excess - excess[0], axis=0)
        return errors

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        self._noise = np.zeros(len(self.statistics))
        fine = self.evaluate(theta[None], DerivativeOrder.VARIANCES, accuracy)
        noise = self._noise
        self.restart()
        rough = Accuracy(30 * accuracy.mean, 8 * accuracy.covariance)
        self._simulating = False
        coarse = self.evaluate(theta[None], DerivativeOrder.VARIANCES, rough)
        self._simulating = True
        coarse.variance[:, noise > 0] = (fine.variance + noise)[:, noise > 0]
        # The two runs' derivatives can agree by chance, so half the error aimed at is the least.
        displaced, least = self._displaced(fine), 1 + accuracy.covariance / 2
        displaced.slope = fine.slope * least
        displaced.variance = fine.variance * (least + self._variance_nodes(theta, accuracy)[1])
        return [fine, coarse, displaced]

    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        network = self._base(nodes)
        table = self._converge(network, theta, 1e-9).expect(term, tuple(sites))
        return table.reshape((len(network.values),) * len(sites))
