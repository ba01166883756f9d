"""Outside Dobrushin's region: find the stable phase, or find that one vertex cannot describe it.

An environment keeps whatever phase its boundary favours, stable or not. So runs start from
several boundaries, and the one with the highest pressure wins (the variational principle).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product

import numpy as np

from gibbsfield.engines.ctmrg.converge import Run
from gibbsfield.engines.ctmrg.couplings import Couplings
from gibbsfield.engines.ctmrg.environment import Environment, frozen
from gibbsfield.engines.ctmrg.network import Network
from gibbsfield.engines.ctmrg.scheme import Scheme
from gibbsfield.model.local import LocalFunction, Term

_SCOUTING = 1e-3  # the tolerance of a run that only asks where a boundary leads
_SAME_PHASE = 0.03  # in half ranges: well above a scout's error, and below the gap between phases
_ROUNDING = 1e-14  # relative, in an energy or a pressure
_UNEVEN = 100  # errors by which a mean may change with its place before the order is staggered
_STAGGERED_GAIN = 10  # the generic function shows only a part of an order's contrast
_MOST_CELLS = 2**16  # periodic configurations of one shape that are worth listing


@dataclass(frozen=True)
class Phase:
    """A run, and the period of states that its boundary held; None for a free boundary."""

    run: Run
    cell: np.ndarray | None
    least_pressure: float = -np.inf  # that of the boundary's configuration, with no entropy

    @property
    def periodic(self) -> bool:
        """Such a run can show that a staggered phase wins, but it cannot describe that phase."""
        return self.cell is not None and self.cell.size > 1


def boundary(network: Network, cell: np.ndarray | None) -> Environment | None:
    if cell is None:
        return None
    return _held(network, tuple(map(tuple, cell.tolist())))


@lru_cache(maxsize=256)
def _held(network: Network, rows: tuple[tuple[int, ...], ...]) -> Environment:
    cell = np.array(rows)
    return frozen(network.cases[:4, network.cases_in(cell)], network.legs)


@cache
def _shifted_pairs(states: int) -> list[list[Term]]:
    """For each axis, one generic pair function: alone, and at both places in a line of three."""
    first, second = np.random.default_rng(0).permuted([np.linspace(-0.5, 1, states)] * 2, axis=1)
    pair = np.outer(first, second + 0.25)
    line = np.ones((states,) * 3)
    tables = pair, line * pair[:, :, None], line * pair

    def along(step: np.ndarray, table: np.ndarray) -> Term:
        return LocalFunction.from_table(np.outer(range(table.ndim), step), table).terms[0]

    return [[along(step, table) for table in tables] for step in np.eye(2, dtype=int)]


def may_stagger(couplings: Couplings | None) -> bool:
    return not (couplings and couplings.attractive)


def reject_staggered(run: Run) -> None:
    """Unsettle a run whose means depend on where they are read. It holds the translates of a
    staggered phase, in shares that follow the lattice's parity.
    """
    terms = _shifted_pairs(len(run.network.values))
    gap = np.ptp([[run.mean(term) for term in axis] for axis in terms], axis=1).max()
    if not gap <= _UNEVEN * max(run.error, run.scheme.tolerance):
        run.settled = False
        run.error = max(run.error, _STAGGERED_GAIN * gap)


@cache
def _periodic_cells(states: int) -> list[np.ndarray]:
    """Stacks [configuration, row, column] of those with a 2×2 cell, or that are stripes of period
    3 or 4 in any of four directions. None is uniform.
    """
    patterns = [np.arange(4).reshape(2, 2)]
    for period in (3, 4):
        steps = np.arange(period)
        lines = steps[:, None], steps[None], steps[:, None] + steps, steps[:, None] - steps
        patterns += [line % period for line in lines]
    patterns.append(np.array([[0, 1]]))
    stacks = []
    for pattern in patterns:
        if states ** (count := pattern.max() + 1) <= _MOST_CELLS:
            choices = np.array(list(product(range(states), repeat=count)))
            stacks.append(choices[np.ptp(choices, axis=1) > 0][:, pattern])
    return stacks


class PhaseSearch:
    """The phases of one network at one θ. `converge` makes a run from a boundary.

    States that the potentials cannot tell apart give phases that differ only in their labels. One
    of them stands for all, unless there are `statistics`, which might tell them apart.
    """

    def __init__(
        self,
        network: Network,
        theta: np.ndarray,
        couplings: Couplings | None,
        scheme: Scheme,
        converge: Callable[[Scheme, Environment | None], Run],
        statistics: bool,
    ) -> None:
        self._statistics = statistics
        self._couplings = couplings
        self._may_stagger = may_stagger(couplings)
        self._network = network
        self._scheme = scheme
        self._converge = converge
        self._energy = theta @ network.features
        self._uniform = np.arange(len(network.values)).reshape(-1, 1, 1)

    def _energies(self, cells: np.ndarray) -> np.ndarray:
        return self._energy[self._network.cases_in(cells)].mean(axis=(1, 2))

    def _from(self, cell: np.ndarray | None) -> Phase:
        run = self._converge(self._scheme, boundary(self._network, cell))
        if self._may_stagger:
            reject_staggered(run)
        if cell is None or cell.size == 1 or self._network.continuous:
            return Phase(run, cell)
        return Phase(run, cell, self._energies(cell[None])[0])

    def contenders(self) -> list[Phase]:
        """The stable phase, and then any that cannot be told from it by their pressure."""
        couplings = self._couplings
        if couplings and couplings.ferromagnet and self._scheme.whole_ring:
            energies = self._energies(self._uniform)
            best = energies >= energies.max() - _ROUNDING * abs(energies).max()
            return _highest([self._from(cell) for cell in self._uniform[best]])
        free = self._from(None)
        if couplings and couplings.antiferromagnet:
            return [free]
        return _highest([*self._rivals(free.run), free])

    def _rivals(self, free: Run) -> Iterator[Phase]:
        """The runs from frozen boundaries that do not lead to where the free one did."""
        network = self._network
        scouting = replace(self._scheme, tolerance=max(_SCOUTING, self._scheme.tolerance))
        done = set()
        for cell in self._frozen_cells(free.pressure):
            key = network.features[:, network.cases_in(cell)].tobytes()
            if key in done:
                continue
            scout = self._converge(scouting, boundary(network, cell))
            distance = abs(network.observables @ (scout.law - free.law)).max()
            melted = free.settled and distance < _SAME_PHASE
            if melted or not self._statistics:
                done.add(key)
            if not melted:
                yield self._from(cell)

    def _frozen_cells(self, pressure: float) -> Iterator[np.ndarray]:
        """Each uniform configuration, and the best periodic one if entropy could make it win."""
        energies = self._energies(self._uniform)
        if self._network.continuous:
            # Neighbouring nodes lie in one well, so its deepest stands for them all.
            padded = np.pad(energies, 1, constant_values=-np.inf)
            yield from self._uniform[(energies >= padded[:-2]) & (energies >= padded[2:])]
        else:
            yield from self._uniform
        if not self._may_stagger:
            return
        scored = ((self._energies(cells), cells) for cells in _periodic_cells(len(self._uniform)))
        scores, cells = max(scored, key=lambda pair: pair[0].max())
        # An order that fixes every other site has at most half of the entropy of free sites. On an
        # interval that has no bound, so the uniform configurations set the bar.
        entropy = np.log(len(self._uniform)) / 2
        if scores.max() > (energies.max() if self._network.continuous else pressure - entropy):
            yield cells[scores.argmax()]


def _highest(phases: list[Phase]) -> list[Phase]:
    """Those whose pressure may be the highest, with a settled, uniform one first if any."""
    pressures = np.array([max(phase.run.pressure, phase.least_pressure) for phase in phases])
    errors = np.array([phase.run.error for phase in phases]) + _ROUNDING * abs(pressures)
    least = np.nan_to_num(pressures - errors, nan=-np.inf).max()
    beaten = pressures + errors < least
    left = [phase for phase, out in zip(phases, beaten, strict=True) if not out]
    return sorted(left, key=lambda phase: (phase.periodic, not phase.run.settled))
