"""The plug-in estimator for d ≥ 2, from Besag's factorisation.

Given the sites of one colour of a checkerboard, those of the other are independent. So a term's
sites of one parity can be integrated out, each against the estimated local characteristic.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
from numba import njit

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.plugin.characteristic import Characteristic, Fitted, Tallied, star
from gibbsfield.estimators.plugin.frequencies import check_degree, few_states, placements
from gibbsfield.estimators.plugin.influence import (
    Part,
    TrueLaws,
    in_parts,
    linear_limit,
    standard_error,
)
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Values
from gibbsfield.windows.fields import Fields

_RUN = 256  # placements that go through the kernel together
_MOST_DEGREE = 8
_MOST_TABLE = 2**18
_CACHED = 32  # parts this many times smaller than the limit of memory stay in the cache


def _around(site: Offset) -> tuple[Offset, ...]:
    return tuple(map(tuple, (star(len(site)) + site).tolist()))


class _Colouring:
    """A term with its sites of one parity integrated out, and its share of the term's average."""

    def __init__(self, term: Term, parity: int, values: Values) -> None:
        self.term, self.share = term, 1 / len({sum(site) % 2 for site in term.sites})
        self.inner = [site for site in term.sites if sum(site) % 2 == parity]
        sites = sorted(set(term.sites).union(*map(_around, self.inner)))
        self.outer = [site for site in sites if site not in self.inner]
        corner = np.min(sites, axis=0)
        self.offsets = sites - corner
        self._kinds = np.array([site in self.inner for site in term.sites], np.int64)
        self._reads = term.sites - corner - self._kinds[:, None]
        self._train = term.diagram(values).train
        self._ranks = np.array([*map(len, self._train), 1])
        self._cores = np.concatenate([core.ravel() for core in self._train])

    def average(self, fields: Fields, law: Characteristic, gradient: np.ndarray) -> Part:
        """Each placement's part of the average. Adds to `gradient` unless that is empty."""
        key = "colouring", self.offsets.tobytes()
        if key not in fields.window.memo:
            fields.window.memo[key] = placements(fields.window, self.offsets)
        valid = fields.window.memo[key]
        weights = law.flattened(valid) * (self.share / np.count_nonzero(valid))
        amounts, shifts = np.zeros(law.planes.shape[2:]), law.shifts(self._reads)
        reach = weights[: len(weights) - shifts.max()]
        _integrate(
            law.planes, self._kinds, shifts, self._cores, self._ranks, reach, amounts, gradient
        )
        return law.on_window(amounts), valid, self.offsets

    def influence(self, laws: TrueLaws, local: np.ndarray) -> LocalFunction:
        """E(f | the outer sites) + Σ_s [E(f | s and its neighbours) − E(f | its neighbours)].

        `local` is the true local characteristic, as a table over a star.
        """
        q, dim, place = len(local), len(self.inner[0]), self.outer.index
        # An axis for each outer site, which broadcasts until it is read, then the train's rank.
        table = np.ones((1,) * (len(self.outer) + 1))
        for site, core in zip(self.term.sites, self._train, strict=True):
            read, law = [site], np.eye(q)
            if site in self.inner:
                read, law = [s for s in _around(site) if s != site], np.moveaxis(local, dim, -1)
            shape = np.ones(len(self.outer), int)
            shape[list(map(place, read))] = q
            matrices = np.tensordot(law, core, (-1, 1)).reshape(*shape, *core.shape[::2])
            table = (table[..., None, :] @ matrices)[..., 0, :]
        total = LocalFunction.from_table(self.outer, table[..., 0])
        joint = laws.joint(None, _around((0,) * dim))
        for site in self.inner:
            given = _ratio(laws.joint(self.term, _around(site)), joint)
            change = given - (given * local).sum(axis=dim, keepdims=True)
            total += LocalFunction.from_table(_around(site), change)
        return total * self.share


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero for a pattern too rare to have been simulated."""
    return above / np.where(below > 0, below, np.inf)


class Checkerboard:
    def __init__(self, problem: EstimationProblem, degree: int | None) -> None:
        self.problem = problem
        check_degree(degree, _MOST_DEGREE)
        values = few_states(
            [term for f in problem.functions for term in f.terms], problem.model.states
        )
        self._states, self._degree = len(values), degree
        self._colourings = [
            [
                _Colouring(term, parity, values)
                for term in function.terms
                for parity in sorted({sum(site) % 2 for site in term.sites})
            ]
            for function in problem.functions
        ]
        self._span = np.max([c.offsets.max(axis=0) for cs in self._colourings for c in cs], axis=0)

    def __call__(self, fields: Fields, intervals: bool) -> Estimate:
        if fields.window.periodic and (self._span > fields.window.shape).any():
            raise InputError(
                f"the plugin estimator needs a torus with sides of at least {self._span.tolist()}, "
                "or the sites that it integrates meet around it"
            )
        entries = _CACHED * self._states * prod(fields.window.shape)
        return in_parts(fields, entries, lambda part: self._estimate(part, intervals))

    def _estimate(self, fields: Fields, intervals: bool) -> Estimate:
        law: Characteristic
        if fields.continuous:
            degree = min(max(2, round(fields.window.sites ** (1 / 8))), _MOST_DEGREE)
            law = Fitted(fields, self._span, self._states, self._degree or degree)
        else:
            law = Tallied(fields, self._span, self._states)
        axes, found = tuple(range(1, fields.data.ndim)), []
        for function, colourings in zip(self.problem.functions, self._colourings, strict=True):
            gradient = np.zeros(law.planes.shape[1:] if intervals else (0, 0, 0))
            parts = [colouring.average(fields, law, gradient) for colouring in colourings]
            sums = [amounts.sum(axis=axes) for amounts, _, _ in parts]
            found.append([sum(sums) + function.constant])
            if intervals:
                for (amounts, valid, _), total in zip(parts, sums, strict=True):
                    amounts -= np.multiply.outer(total, valid / np.count_nonzero(valid))
                fit = law.influence(gradient), law.valid, law.offsets
                found[-1] += standard_error(function, fields, [*parts, fit])
        columns = np.where(law.solved[:, None], np.transpose(found, (1, 2, 0)), np.nan)
        status = np.where(law.solved, Status.OK, Status.NO_SOLUTION)
        return replace(Estimate(*columns), status=status)

    def limit(self, truth: TheoryAtTheta) -> Limit:
        def influence(laws: TrueLaws, colourings: Sequence[_Colouring]) -> LocalFunction | None:
            if self._states ** max(len(c.outer) for c in colourings) > _MOST_TABLE:
                return None
            joint = laws.joint(None, _around((0,) * self.problem.model.dim))
            local = _ratio(joint, joint.sum(axis=self.problem.model.dim, keepdims=True))
            return sum((c.influence(laws, local) for c in colourings), LocalFunction(()))

        mean = truth.limit(lambda run: run.variance).mean
        return linear_limit(
            self.problem, truth, lambda laws: (mean, [influence(laws, c) for c in self._colourings])
        )


@njit(cache=True, fastmath={"contract"})
def _add_product(total: np.ndarray, factor: float, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * first[i] * second[i]


@njit(cache=True)
def _integrate(
    planes: np.ndarray,
    kinds: np.ndarray,
    shifts: np.ndarray,
    cores: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    amounts: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Set amounts[row, place] to weights[place] times the train's integral against the planes.

    Site i reads planes[kinds[i]], shifts[i] further on. Unless `gradient` is empty, the
    derivative of a row's sum in planes[1] is added to it.
    """
    sites, q = len(kinds), planes.shape[1]
    forward = np.empty((sites + 1, ranks.max(), _RUN))
    backward = np.empty((2, ranks.max(), _RUN))
    for row in range(len(amounts)):
        for start in range(0, len(weights), _RUN):
            run, entry = min(_RUN, len(weights) - start), 0
            for p in range(run):
                forward[0, 0, p] = weights[start + p]
            for i in range(sites):
                at = start + shifts[i]
                forward[i + 1, : ranks[i + 1]] = 0.0
                for a in range(ranks[i]):
                    for y in range(q):
                        law = planes[kinds[i], y, row, at : at + run]
                        for b in range(ranks[i + 1]):
                            _add_product(forward[i + 1, b, :run], cores[entry], forward[i, a], law)
                            entry += 1
            for p in range(run):
                amounts[row, start + p] = forward[sites, 0, p]
            if not len(gradient):
                continue
            backward[sites % 2, 0] = 1.0
            for i in range(sites - 1, -1, -1):
                at, now, after = start + shifts[i], backward[i % 2], backward[(i + 1) % 2]
                now[: ranks[i]] = 0.0
                for a in range(ranks[i] - 1, -1, -1):
                    for y in range(q - 1, -1, -1):
                        law = planes[kinds[i], y, row, at : at + run]
                        slope = gradient[y, row, at : at + run]
                        for b in range(ranks[i + 1] - 1, -1, -1):
                            entry -= 1
                            _add_product(now[a, :run], cores[entry], after[b], law)
                            if kinds[i]:
                                _add_product(slope, cores[entry], forward[i, a], after[b])
