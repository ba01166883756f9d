"""The corner engine's work at one θ: the means, and B as their derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.ctmrg.converge import Run
from gibbsfield.engines.ctmrg.couplings import Couplings
from gibbsfield.engines.ctmrg.derivatives import UnsettledError, derivative
from gibbsfield.engines.ctmrg.environment import Environment
from gibbsfield.engines.ctmrg.network import Network
from gibbsfield.engines.ctmrg.phases import (
    Phase,
    PhaseSearch,
    boundary,
    may_stagger,
    reject_staggered,
)
from gibbsfield.engines.ctmrg.scheme import Scheme
from gibbsfield.model.local import LocalFunction

_COEXISTENCE = 100  # errors by which two runs' means may differ and still be of one phase
_OTHER_PHASE = 0.05  # in ranges: two opposite steps that move a mean so far have left the phase
# Compression errs almost alike at θ + h and θ − h. About this share of it is left in a difference.
_UNSHARED = 0.1
_LOOSEST_MEANS = 1e-5  # a looser environment would drop all that a step adds to it
_COMMON = 0.01  # a pattern that is rarer than this needs a tolerance in proportion
_NO_VALUE = 2.0  # an error of the whole range
_ROUNDING = 1e-15
_FAINT = 1e-3  # θ times a range, below which compression may drop the sites of a term


class Point:
    """The stable phase of a network at θ, and the functions' means in it.

    `functions` are the network's own and then the statistics, and `ranges` are theirs. `start` is
    an environment from a θ nearby; it is used only where the field is unique.
    """

    def __init__(
        self,
        network: Network,
        theta: np.ndarray,
        functions: Sequence[LocalFunction],
        ranges: np.ndarray,
        couplings: Couplings | None,
        scheme: Scheme,
        start: Environment | None,
    ) -> None:
        self._runs: list[Run] = []
        self._network = network
        self._theta = theta
        self._functions = functions
        self._couplings = couplings
        self._scheme = scheme
        self._cliques = network.cliques
        if scheme.unique:
            phases = [Phase(self._converge(scheme, start), None)]
        else:
            search = PhaseSearch(
                network, theta, couplings, scheme, self._converge, len(functions) > len(theta)
            )
            phases = search.contenders()
        self.run = phases[0].run
        self._cell = phases[0].cell
        self.means = self._means(self.run)
        self.error = self.run.error
        self.settled = self.run.settled
        if phases[0].periodic:
            self.error = _NO_VALUE
            self.settled = False
        for rival in phases[1:]:
            gap = (2 * abs(self._means(rival.run) - self.means) / ranges).max()
            if not gap <= _COEXISTENCE * max(self.run.error, scheme.tolerance):
                self.settled = False
            self.error = np.maximum(self.error, gap)

    @property
    def work(self) -> float:
        return sum(run.work for run in self._runs)

    def _run(
        self,
        network: Network,
        theta: np.ndarray,
        scheme: Scheme,
        start: Environment | None,
        watched: np.ndarray | None,
    ) -> Run:
        run = Run(network, theta, scheme, start, watched)
        self._runs.append(run)
        return run

    def _strong(self, theta: np.ndarray) -> np.ndarray:
        """The potentials whose mean at a vertex is true: cliques, and those that are not faint."""
        return np.logical_or(self._cliques, abs(theta) * self._network.ranges > _FAINT)

    def _watched(self, theta: np.ndarray, scheme: Scheme) -> np.ndarray | None:
        """What must settle; None for the whole law at a vertex."""
        if scheme.whole_ring:
            return None
        return np.delete(self._network.observables, np.flatnonzero(~self._strong(theta)), axis=0)

    def _converge(self, scheme: Scheme, start: Environment | None) -> Run:
        watched = self._watched(self._theta, scheme)
        return self._run(self._network, self._theta, scheme, start, watched)

    def _means(self, run: Run) -> np.ndarray:
        """A vertex's law is exact for cliques only: where a parameter is near 0, the environment
        forgets the sites that the bonds carry for it. Other functions get a patch of their own.
        """
        means = np.zeros(len(self._functions))
        for i, function in enumerate(self._functions):
            if i < len(self._cliques) and self._cliques[i]:
                means[i] = run.means[i]
            else:
                means[i] = function.constant + sum(map(run.mean, function.terms))
        return means

    def _noise(self, run: Run) -> float:
        """The error that a run adds to a difference, if it is settled."""
        if not self._scheme.unique and may_stagger(self._couplings):
            reject_staggered(run)
        if not run.settled:
            raise UnsettledError
        return run.remainder + _UNSHARED * (run.error - run.remainder) + _ROUNDING

    def _target(self, accuracy: Accuracy) -> float:
        """The relative error to aim at. Steps must grow with the noise in the means."""
        if self.run.error <= _COEXISTENCE * self._scheme.tolerance:
            return accuracy.covariance
        return max(accuracy.covariance, self.run.error)

    def slopes(self, accuracy: Accuracy) -> tuple[np.ndarray, np.ndarray]:
        """B(function, Φ), and each column's error in units of half a function's range."""
        columns = [
            derivative(self._along(k), k, size, self._target(accuracy))
            for k, size in enumerate(self._network.ranges)
        ]
        slopes, noises = zip(*columns, strict=True)
        return np.transpose(slopes), np.array(noises)

    def _along(self, k: int) -> Callable[[float], tuple[np.ndarray, float]]:
        """The means as a function of a shift in the k-th parameter."""
        scheme, start = self._scheme, self.run.state

        def means(shift: float) -> tuple[np.ndarray, float]:
            nonlocal scheme, start
            theta = self._theta.copy()
            theta[k] += shift
            run = self._run(self._network, theta, scheme, start, self._watched(theta, scheme))
            noise = self._noise(run)
            if scheme.probed:
                # The paths that this shift needs are now open, and the next one needs the same.
                scheme, start = replace(scheme, probed=False), run.state
            return self._means(run), noise

        return means

    def variance(self, larger: Network, i: int, accuracy: Accuracy) -> tuple[float, float]:
        """B(f,f) and its error, for the i-th function, from a `larger` network that weighs it."""
        weighed, size = larger.features[-1], larger.ranges[-1]
        rarity = min(self.means[i] - weighed.min(), weighed.max() - self.means[i]) / size
        tolerance = replace(accuracy, mean=_LOOSEST_MEANS).tolerance * min(1, rarity / _COMMON)
        # Two placements of a longer term close loops that the whole ring does not see.
        compact = all(term.span.sum() <= 2 for term in self._functions[i].terms)
        scheme = Scheme.choose(
            self._couplings if compact and self._scheme.whole_ring else None,
            0,  # its mean is read at a vertex
            max(tolerance, _ROUNDING),
            self._scheme.unique,
            self._scheme.room,
        )
        start = boundary(larger, self._cell_on(larger))
        watched = larger.observables[len(self._theta) :]
        moments = []  # of the potentials, in each run

        def means(shift: float) -> tuple[np.ndarray, float]:
            nonlocal scheme, start
            run = self._run(larger, np.append(self._theta, shift), scheme, start, watched)
            noise = self._noise(run)
            scheme, start = replace(scheme, probed=False), run.state
            moments.append(run.means[:-1])
            return run.means[-1:], noise

        slope, noise = derivative(means, 0, size, self._target(accuracy))
        drift = abs(np.mean(moments[-2:], axis=0) - self.run.means) / self._network.ranges
        if not self._scheme.unique and (drift[self._strong(self._theta)] > _OTHER_PHASE).any():
            raise UnsettledError
        return slope.item(), noise * size / 2

    def _cell_on(self, network: Network) -> np.ndarray | None:
        """This phase's boundary, in the nearest states of a network with other nodes."""
        if self._cell is None:
            return None
        held = np.array(self._network.values)[self._cell]
        return abs(held[..., None] - np.array(network.values)).argmin(axis=-1)
