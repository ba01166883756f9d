"""The engine for d = 2. B is the derivative of a mean when a function joins the potential."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from gibbsfield.engines.base import UNKNOWN, Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.engines.ctmrg.couplings import PairStructure
from gibbsfield.engines.ctmrg.derivatives import UnsettledError
from gibbsfield.engines.ctmrg.environment import Environment
from gibbsfield.engines.ctmrg.network import Network, Routing
from gibbsfield.engines.ctmrg.patches import patch
from gibbsfield.engines.ctmrg.point import Point
from gibbsfield.engines.ctmrg.scheme import Scheme
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.engines.tolerance import FINEST, error_of_theory, largest_ratio, refined
from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.jackknife import standard_error
from gibbsfield.linalg import diagonal
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term, total_span
from gibbsfield.model.model import Model

# The reach. Past these a run takes more than seconds, and simulation is the better buy.
_MOST_FRONT = 2**16  # states of the bonds across a statistic's box
_LARGEST_FRONT = 2**19  # the same, once θ has asked for more nodes than usual
_MOST_JOINT_FRONT = 2**17  # the same with the open sites of a joint law, which is found once
_MOST_BONDS = 256  # states of a horizontal and a vertical bond together
_FRONT_ENTRIES = 2**25  # a front's states times χ²: 270 MB
_MOST_NODES = 32
_USUAL_NODES = 6  # assumed when the reach is judged, which is before θ is known
_SHARED_NODES = 12  # rows share their nodes, and so their warm start, up to this many
_FINEST_QUADRATURE = 1e-9
_JOINT_TOLERANCE = 1e-9
_QUADRATURE_GAIN = 4  # B's relative error is a few times that in a site's moments
_GRID_SLACK = 1.1  # γ on an interval is a maximum over a coarse grid, and can fall this short
# The second evaluation, whose change from the first shows the error: looser, and with less room.
_COARSER_MEANS = 30
_COARSER_COVARIANCE = 8
_COARSER_ROOM = 0.75
_AGREEMENT = 0.02  # two values of B(Φ,Φ) that differ by more are by a transition


@dataclass(frozen=True)
class _Checked:
    """An evaluation at one θ, a coarser one to check it, and the errors that the first knows of."""

    fine: Evaluation
    coarse: Evaluation
    errors: Evaluation
    is_trusted: bool


class CornerEngine(Engine):
    """The corner transfer matrix renormalisation group (Nishino and Okunishi 1996).

    Where it cannot give a number and the field is unique, that number is simulated.
    """

    name = "corner transfer matrices"

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], seed: int = 0) -> None:
        super().__init__(model, statistics, seed)
        self._routing = Routing(model.basis)
        self._lag = int(total_span(self.functions).max())  # the longest span of a term
        self._network = lru_cache(maxsize=None)(self._build)
        self._front = lru_cache(maxsize=None)(self._widest_front)
        self._starts: dict[Network, Environment] = {}

    def reaches(self) -> bool:
        """Whether the bonds, and the front across each statistic's box, are small enough."""
        q = len(self.model.alphabet(_USUAL_NODES)[0])
        bonds = q ** (len(self._routing.down) + len(self._routing.right))
        if not self._routing.fits(q) or bonds > _MOST_BONDS:
            return False
        return self._front(_USUAL_NODES) <= _MOST_FRONT

    def _widest_front(self, nodes: int) -> float:
        """The most states on a front across a statistic's box: the bonds' times the rank."""
        values = self.model.alphabet(nodes)[0]
        bonds = len(self._routing.down), len(self._routing.right)
        widest = 1
        for term in (term for function in self.statistics for term in function.terms):
            across, along = bonds[::-1] if term.span[1] > term.span[0] else bonds
            front = len(values) ** (across * (int(term.span.min()) + 1) + along)
            if front > _LARGEST_FRONT:
                return np.inf
            try:
                widest = max(widest, front * int(patch(term, values)[-1].max()))
            except LimitError:
                return np.inf
        return widest

    def restart(self) -> None:
        super().restart()
        self._starts.clear()

    def _build(self, nodes: int, statistic: LocalFunction | None = None) -> Network | None:
        routing = self._routing if statistic is None else Routing([*self.model.basis, statistic])
        fits = routing.fits(len(self.model.alphabet(nodes)[0]))
        return Network(routing, self.model, nodes) if fits else None

    @cached_property
    def _pairs(self) -> PairStructure:
        return PairStructure(self.model)

    @cached_property
    def _span_weights(self) -> list[np.ndarray | None]:
        return [self.model.span_weights(function) for function in self.statistics]

    def _unique(self, theta: np.ndarray) -> np.ndarray:
        """For each row, whether Dobrushin's condition promises one phase."""
        if self.model.continuous:
            return _GRID_SLACK * self.model.cliques.influences(theta, coarse=True).sum(axis=1) < 1
        return self.model.influences(theta).sum(axis=1) < 1

    def _point(
        self,
        theta: np.ndarray,
        nodes: int,
        front: float,
        tolerance: float,
        unique: bool,
        room: float,
    ) -> Point:
        network = self._network(nodes)
        assert network is not None
        couplings = self._pairs.at(theta)
        unique = unique or (couplings is not None and couplings.disordered)
        scheme = Scheme.choose(couplings, self._lag, tolerance, unique, room)
        if not scheme.whole_ring:
            scheme = replace(scheme, ceiling=(_FRONT_ENTRIES / front) ** 0.5)
        point = Point(
            network,
            theta,
            self.functions,
            self.ranges,
            couplings,
            scheme,
            self._starts.pop(network, None),
        )
        if point.settled:
            self._starts[network] = point.run.state
        return point

    def _contract(
        self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy, room: float = 1.0
    ) -> tuple[Evaluation, Evaluation]:
        """All that corner matrices can give, and the errors of its slopes and variances.

        What a transition, an underflow or a limit of size cuts short stays NaN.
        """
        result, errors = self.blank(len(theta)), self.blank(len(theta))
        finite = np.flatnonzero(np.isfinite(theta).all(axis=1))
        tolerance = accuracy.tolerance if level > DerivativeOrder.MEANS else accuracy.mean
        needed = max(min(accuracy.mean, accuracy.covariance), _FINEST_QUADRATURE)
        for rows, nodes, quadrature in self.quadratures(theta, finite, needed, _SHARED_NODES):
            if nodes > _MOST_NODES or self._front(nodes) > _LARGEST_FRONT:
                continue
            for row, unique in zip(rows, self._unique(theta[rows]), strict=True):
                point = None
                with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, UnsettledError):
                    point = self._point(
                        theta[row], nodes, self._front(nodes), tolerance, unique, room
                    )
                    result.pressure[row] = point.run.pressure
                    result.mean[row] = point.means
                    result.error[row] = point.error + quadrature
                    if point.settled and level >= DerivativeOrder.SLOPES:
                        slope, noise = point.slopes(accuracy)
                        result.slope[row] = slope
                        errors.slope[row] = np.outer(self.ranges / 2, noise)
                        errors.slope[row] += _QUADRATURE_GAIN * quadrature * abs(slope)
                        if level == DerivativeOrder.VARIANCES and np.isfinite(slope).all():
                            out, error = result[row : row + 1], errors[row : row + 1]
                            self._fill_variances(out, error, point, theta[row], accuracy)
                self.work += point.work if point else 0.0
        return result, errors

    def _fill_variances(
        self,
        out: Evaluation,
        error: Evaluation,
        point: Point,
        theta: np.ndarray,
        accuracy: Accuracy,
    ) -> None:
        """B(f,f), from B(Φ,Φ) if f is in the span, or else from a network that weighs f too."""
        nodes, quadrature = self.nodes(theta, accuracy.covariance / _QUADRATURE_GAIN)
        for i, weights in enumerate(self._span_weights):
            if weights is not None:
                out.variance[0, i] = weights @ out.information[0] @ weights
                error.variance[0, i] = abs(weights) @ error.information[0] @ abs(weights)
            elif (larger := self._network(nodes, self.statistics[i])) and larger.ranges[-1] > 0:
                with suppress(UnsettledError):
                    value, noise = point.variance(larger, len(theta) + i, accuracy)
                    if noise < UNKNOWN * value:
                        out.variance[0, i] = value
                        error.variance[0, i] = noise + _QUADRATURE_GAIN * quadrature * value

    def _simulator(self, statistics: Sequence[LocalFunction]) -> MonteCarloEngine:
        return MonteCarloEngine(self.model, statistics, self.seed)

    def _can_simulate(self, theta: np.ndarray) -> bool:
        """Whether the heat bath is known to contract, so that trying it is not wasted."""
        if not np.isfinite(theta).all():
            return False
        if self.model.continuous:
            return self.model.cliques.contracts(theta)
        return bool(self._unique(theta[None])[0])

    def _simulate_variances(
        self, out: Evaluation, error: Evaluation, theta: np.ndarray, accuracy: Accuracy
    ) -> None:
        """Fill in each missing B(f,f), by simulating only the part of it above the bound."""
        missing = np.flatnonzero(np.isnan(out.variance[0]))

        def variances(runs: list[Evaluation]) -> tuple[np.ndarray, np.ndarray]:
            excess = np.array([(run.variance - run.bound)[0] for run in runs])
            return out.bound[0, missing] + excess[0], standard_error(excess)

        def error_of(runs: list[Evaluation]) -> float:
            values, errors = variances(runs)
            return largest_ratio(errors, values)

        if len(missing) and np.isfinite(out.slope).all():
            simulator = self._simulator([self.statistics[i] for i in missing])
            with suppress(SamplingError, LimitError):
                simulate = partial(simulator.jackknife, theta, error_of=error_of)
                runs = _as_far_as_possible(simulate, replace(accuracy, mean=1.0))
                out.variance[0, missing], error.variance[0, missing] = variances(runs)

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        result, errors = self._contract(theta, level, accuracy)
        failed = ~(result.error < _AGREEMENT)
        if level >= DerivativeOrder.SLOPES:
            failed |= np.isnan(result.slope).any(axis=(1, 2))
            failed |= _out_of_room(result, errors, accuracy)
        for row in range(len(theta)):
            rows = slice(row, row + 1)
            if failed[row] and self._can_simulate(theta[row]):
                simulator = self._simulator(self.statistics)
                result[rows] = simulator.evaluate(
                    theta[rows], level, replace(accuracy, strict=False)
                )
                self.work += simulator.work
            elif level == DerivativeOrder.VARIANCES:
                self._simulate_variances(result[rows], errors[rows], theta[row], accuracy)
        return result

    def evaluate_without_simulation(self, theta: np.ndarray, accuracy: Accuracy) -> Evaluation:
        return self._contract(theta, DerivativeOrder.VARIANCES, accuracy)[0]

    def _checked(self, theta: np.ndarray, accuracy: Accuracy) -> _Checked:
        level = DerivativeOrder.VARIANCES
        fine, errors = self._contract(theta[None], level, accuracy)
        coarse = fine
        if np.isfinite(fine.slope).all():
            self.restart()
            rough = Accuracy(
                _COARSER_MEANS * accuracy.mean, _COARSER_COVARIANCE * accuracy.covariance
            )
            coarse = self._contract(theta[None], level, rough, _COARSER_ROOM)[0]
        if _out_of_room(fine, errors, accuracy)[0] or not _agree(fine, coarse, errors, accuracy):
            fine.slope[:] = np.nan
            fine.variance[:] = np.nan
            return _Checked(fine, coarse, errors, is_trusted=False)
        fine.variance[~(abs(coarse.variance - fine.variance) <= UNKNOWN * fine.variance)] = np.nan
        # The two runs' derivatives can agree by chance, so half the error aimed at is the least.
        errors.slope += accuracy.covariance / 2 * abs(fine.slope)
        errors.variance += accuracy.covariance / 2 * abs(fine.variance)
        return _Checked(fine, coarse, errors, is_trusted=True)

    def _runs(self, found: _Checked) -> list[Evaluation]:
        return [found.fine, found.coarse, *self.displaced(found.fine, found.errors)]

    def _within_tolerance(self, theta: np.ndarray, accuracy: Accuracy) -> _Checked:
        """The errors reported are mostly the coarser run's, so it is that which aims at them."""

        def error_of(found: _Checked) -> float:
            return error_of_theory(self._runs(found)) if found.is_trusted else np.nan

        tolerance = accuracy.covariance
        aim = replace(accuracy, covariance=max(tolerance / _COARSER_COVARIANCE, FINEST))
        return refined(partial(self._checked, theta), error_of, aim, tolerance)

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        found = (self._within_tolerance if accuracy.strict else self._checked)(theta, accuracy)
        if not found.is_trusted:
            if self._can_simulate(theta):
                simulator = self._simulator(self.statistics)
                return _as_far_as_possible(partial(simulator.evaluate_with_errors, theta), accuracy)
            return self._runs(found)
        fine, errors = found.fine, found.errors
        simulated = np.isnan(fine.variance)
        of_bound = standard_error(np.array([run.bound for run in self._runs(found)]))
        self._simulate_variances(fine, errors, theta, accuracy)
        found.coarse.variance[simulated] = fine.variance[simulated]
        errors.variance[simulated] = np.hypot(errors.variance, of_bound)[simulated]
        return self._runs(found)

    def _joint_front(self, term: Term | None, sites: Sequence[Offset], nodes: int) -> int:
        """The states on a front across a joint law's box, with its open sites."""
        values = self.model.alphabet(nodes)[0]
        width = int(np.ptp([*(term.sites if term else ()), *sites], axis=0)[1]) + 1
        rank = max(map(len, term.diagram(values).train)) if term else 1
        return len(values) ** (len(sites) + width + 1) * rank

    def reaches_joint_law(self, term: Term | None, sites: Sequence[Offset]) -> bool:
        return self._joint_front(term, sites, 0) <= _MOST_JOINT_FRONT

    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        self._starts.clear()
        front = min(self._joint_front(term, sites, nodes), _MOST_JOINT_FRONT)
        unique = self._unique(theta[None])[0]
        point = self._point(theta, nodes, front, _JOINT_TOLERANCE, unique, room=1.0)
        table = point.run.joint_law(term, tuple(sites))
        if not point.settled:
            table[:] = np.nan
        return table.reshape((len(point.run.network.values),) * len(sites))


def _as_far_as_possible(
    simulate: Callable[[Accuracy], list[Evaluation]], accuracy: Accuracy
) -> list[Evaluation]:
    """A tolerance that suits corner matrices can be past any simulation's reach. The simulation
    then does its usual work, and its errors tell how far that went.
    """
    with suppress(LimitError):
        return simulate(accuracy)
    return simulate(replace(accuracy, strict=False))


def _allowed(run: Evaluation, accuracy: Accuracy) -> np.ndarray:
    """The largest error on B(Φ,Φ)'s diagonal with which it is still worth reporting."""
    return max(_AGREEMENT, _COARSER_COVARIANCE * accuracy.covariance) * diagonal(run.information)


def _out_of_room(run: Evaluation, errors: Evaluation, accuracy: Accuracy) -> np.ndarray:
    """For each row, whether the largest environment left B(Φ,Φ) too rough."""
    rough = (diagonal(errors.information) > _allowed(run, accuracy)).any(axis=1)
    return rough & (run.error > _COARSER_MEANS * accuracy.tolerance)


def _agree(fine: Evaluation, coarse: Evaluation, errors: Evaluation, accuracy: Accuracy) -> bool:
    """By a transition the two evaluations part, and their difference no longer bounds the error."""
    # Under a strong field B(Φ,Φ) itself is no larger than the noise.
    allowed = _allowed(fine, accuracy) + _COARSER_MEANS * diagonal(errors.information)
    return bool((abs(diagonal(coarse.information - fine.information)) <= allowed).all())
