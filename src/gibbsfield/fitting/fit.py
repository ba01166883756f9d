"""θ̂ = U⁻¹(Φ̂) and E f there, for one field to 1e-8 or for a batch through a chart."""

from functools import cached_property

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine
from gibbsfield.fitting.atlas import (
    Atlas,
    Seed,
    direct_accuracy,
    error_floor,
    node_accuracy,
    node_means,
)
from gibbsfield.fitting.chart import Chart
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import maximise
from gibbsfield.fitting.solver import Solution, solve
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields

_RIDGE = 1.0
_STRONGEST_START = 1.2  # γ
_SECONDS, _BATCH_SECONDS = 6.0, 0.2


def _start(model: Model, fields: Fields) -> np.ndarray:
    """The pseudo-likelihood estimate, drawn back from where phases may coexist.

    Newton's steps cannot see the crease in the pressure there, and zigzag across it.
    """
    theta = maximise(model, fields, _RIDGE)[0]
    for _ in range(20 * (model.dim > 1 and not model.continuous)):
        if not (strong := model.influences(theta).sum(axis=1) > _STRONGEST_START).any():
            break
        theta[strong] *= 0.85
    return theta


def _by_a_jump(engine: Engine, found: Solution, moments: np.ndarray, sites: int) -> bool:
    """Whether U jumps by a standard error within a tenth of one of θ̂, which makes E f moot."""
    theta = found.value[0, : len(moments)]
    if found.status[0] != Status.OK or engine.is_monte_carlo or engine.model.gamma(theta) < 1:
        return False
    axes = np.linalg.cholesky(found.slope[0, : len(moments)] * sites).T
    steps = np.vstack([axes, -axes]) / (10 * sites)
    around = engine.evaluate(theta + steps, DerivativeOrder.MEANS, Accuracy(1e-4, 1.0))
    moves = np.linalg.norm((around.mean[:, : len(moments)] - moments) @ axes.T, axis=1)
    return bool((moves > 1).any())


class Fit:
    def __init__(self, problem: EstimationProblem) -> None:
        self._task, self._count = problem, len(problem.model.basis)
        self._seconds = _BATCH_SECONDS * self._count / problem.slack
        self._known: dict[bytes, Solution] = {}

    def __call__(self, fields: Fields, slopes: bool) -> Solution:
        model, engine, sites = self._task.model, self._task.engine, fields.window.sites
        moments, atlas = fields.means(model.basis), self._atlas
        if atlas is None or atlas.root is None:
            result = Solution.blank(len(fields), len(engine.functions), self._count)
            rows = np.arange(len(fields))
            start = _start(model, fields)
        else:
            result = atlas(moments, slopes)
            rows = np.flatnonzero(result.status != Status.OK)
            start = result.value[rows, : self._count].round(6)
        costly = model.continuous and model.dim > 1
        tolerance, seconds = 1e-7 if costly else 1e-10, _SECONDS
        if engine.is_monte_carlo:
            tolerance = direct_accuracy(sites)
        elif self._task.pilot is not None:
            tolerance = 10 * node_accuracy(self._task, sites)
            seconds = _SECONDS if costly else self._seconds
        if engine.batched and len(rows):
            result[rows] = solve(engine, moments[rows], start, sites, tolerance, seconds)
            return result
        for row, near in zip(rows, start, strict=True):
            # Small windows repeat their Φ̂, and the same start gives the same solution.
            if (key := moments[row].tobytes() + near.tobytes()) not in self._known:
                if len(self._known) > 100_000:
                    self._known.clear()
                problem = moments[row][None], near[None], sites, tolerance, seconds
                self._known[key] = found = solve(engine, *problem)
                if self._task.pilot is None and _by_a_jump(engine, found, moments[row], sites):
                    self._known[key] = Solution.blank(1, *found.slope.shape[1:])
            result[row : row + 1] = self._known[key]
        return result

    @property
    def chart(self) -> Chart | None:
        return self._atlas.root if self._atlas else None

    @cached_property
    def _atlas(self) -> Atlas | None:
        problem, count = self._task, self._count
        if problem.pilot is None:
            return None
        engine = problem.engine
        clouds: list[np.ndarray] = []
        for fields in problem.pilot():
            if not clouds:
                some = Fields(fields.data[:9], fields.states, fields.window)
                first = np.median(_start(problem.model, some), axis=0, keepdims=True)
            clouds.append(fields.means(problem.model.basis))
        sites = fields.window.sites

        def begin(centre: np.ndarray, root: Chart | None) -> Seed | None:
            start = first if root is None else root(centre[None]).value[:, :count]
            seconds = _SECONDS if root is None else self._seconds
            found = solve(
                engine, centre[None], start, sites, node_accuracy(problem, sites), seconds
            )
            if found.status[0] != Status.OK:
                return None
            (theta, means), slope = np.split(found.value[0], [count]), found.slope[0]

            def probe(_: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                nodes, at = node_means(problem, expected[:, :count], theta, sites)
                return at[:, :count], np.hstack([nodes, at[:, count:]])

            floor = np.concatenate([0 * theta, error_floor(engine, theta, means, sites)])
            return probe, found.value[0], slope, floor, inverse(slope[:count]) / sites

        return Atlas(problem, begin, np.concatenate(clouds), sites)
