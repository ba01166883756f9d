"""The covariance of the averages (Φ̂, f̂) under the fitted model, in the limit and on the window.

B is put together from B(Φ,Φ), the gradient g, and the residual R = B(f − gΦ, f − gΦ). The first
two come with the fit. The rest changes slowly: a batch interpolates R's diagonal, and takes
R's correlations and the window's edge terms at its centre.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.fitting.chart import Chart
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solver import Solution
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import diagonal, inverse, transformed
from gibbsfield.model.vacuum import span_weights
from gibbsfield.windows.edges import Edges
from gibbsfield.windows.window import Window

_ANCHOR = 1.5  # standard errors from the centre
_TINY = 1e-300


@dataclass(frozen=True)
class Covariance:
    """`limit` is B and `window` is |V|·Cov, both [replicate, function, function]."""

    slope: np.ndarray
    limit: np.ndarray
    window: np.ndarray


def residual_rows(gradient: np.ndarray) -> np.ndarray:
    """The weights of f − gΦ on (Φ, f)."""
    *leading, size, _ = gradient.shape
    return np.concatenate([-gradient, np.broadcast_to(np.eye(size), (*leading, size, size))], -1)


def _scales(variances: np.ndarray) -> np.ndarray:
    sizes = np.sqrt(np.maximum(variances, _TINY))
    return sizes[..., :, None] * sizes[..., None, :]


class Covariances:
    def __init__(self, problem: EstimationProblem, window: Window, chart: Chart | None) -> None:
        self._task, self._chart, model = problem, chart, problem.model
        self._edges = Edges(model, problem.engine.functions, window)
        self._count, self._size = len(model.basis), len(problem.engine.functions)
        self.in_span = np.array([model.span_weights(f) is not None for f in problem.functions])
        independent = list(model.basis)
        for function in problem.functions:
            if span_weights(function, independent, model.states) is None:
                independent.append(function)
        self.rank = len(independent) - self._count

    def _limit(self, slope: np.ndarray, residual: np.ndarray) -> np.ndarray:
        count = self._count
        own = np.broadcast_to(np.eye(count), slope[:, :count].shape)
        information = inverse((slope[:, :count] + slope[:, :count].transpose(0, 2, 1)) / 2)
        limit = transformed(np.concatenate([own, slope[:, count:]], axis=1), information)
        limit[:, count:, count:] += residual
        return limit

    def _residuals(self, theta: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each row of θ: a better slope, and the diagonal of R."""
        model, engine = self._task.model, self._task.engine
        fine = self._chart is None and not (model.continuous and model.dim > 1)
        accuracy = Accuracy(1e-7, 1e-4, noise=0.01) if fine else Accuracy(1e-4, 3e-3, noise=0.02)
        if engine.is_monte_carlo:
            accuracy = Accuracy(1.0, accuracy.noise)
        if self._task.pilot is not None:
            engine.restart()
        found = engine.evaluate(theta, DerivativeOrder.VARIANCES, accuracy)
        better = np.concatenate([inverse(found.information), found.gradient], axis=1)
        sizes = found.variance - found.bound
        # R is lost in the error of B, as when a simulation never met a rare pattern.
        sizes[~(sizes > 1e-6 * abs(found.variance))] = np.nan
        sizes[:, self.in_span] = _TINY
        return np.where(np.isfinite(better), better, slope), sizes

    def _shape(self, theta: np.ndarray, slope: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """At one θ, the edges' shift of B and the correlations in R, as two matrices like B."""
        count, edges = self._count, self._edges.at(theta, self._task.seed, 2**20 * (self.rank > 1))
        rough = transformed(residual_rows(slope[count:]), edges.limit)
        shape = np.zeros((2, *edges.shift.shape))
        shape[1, count:, count:] = np.clip(rough / _scales(diagonal(rough)), -1, 1)
        np.fill_diagonal(shape[1], 1)
        limit = self._limit(slope[None], shape[1, count:, count:] * _scales(sizes))[0]
        shape[0] = edges.shift / _scales(diagonal(limit))
        return shape

    @cached_property
    def _anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of 1, z and z² along each axis in log R, and the centre's shape."""
        chart, count = self._chart, self._count
        assert chart is not None
        points = _ANCHOR * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
        near = chart(chart.centre + points @ chart.axes.T, slopes=True)
        slope, sizes = self._residuals(near.value[:, :count], near.slope)
        centre, up, down = np.split(np.log(sizes), [1, count + 1])
        changes = np.vstack([(up - down) / _ANCHOR, (up + down - 2 * centre) / _ANCHOR**2]) / 2
        shape = self._shape(near.value[0, :count], slope[0], sizes[0])
        return np.vstack([centre, np.nan_to_num(changes)]), shape

    def __call__(self, moments: np.ndarray, fit: Solution) -> Covariance:
        count, size = self._count, self._size
        sizes = np.full((len(moments), size - count), np.nan)
        shapes = np.full((len(moments), 2, size, size), np.nan)
        slope, alone = fit.slope.copy(), fit.status == Status.OK
        if self._chart is not None:
            (coefficients, shapes[:]), z = self._anchors, self._chart.standardised(moments)
            alone &= np.linalg.norm(z, axis=1) > count**0.5 + 6
            z = np.clip(z, -3.5, 3.5)
            sizes = np.exp(np.hstack([np.ones((len(z), 1)), z, z**2]) @ coefficients)
        if alone.any():
            slope[alone], sizes[alone] = self._residuals(fit.value[alone, :count], slope[alone])
        for row in np.flatnonzero(alone):
            shapes[row] = self._shape(fit.value[row, :count], slope[row], sizes[row])
        limit = self._limit(slope, shapes[:, 1, count:, count:] * _scales(sizes))
        window = self._edges.weight * limit + shapes[:, 0] * _scales(diagonal(limit))
        return Covariance(slope, limit, window)
