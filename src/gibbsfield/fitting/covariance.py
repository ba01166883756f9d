"""The covariance of the averages (Φ̂, f̂) under the fitted model, in the limit and on the window.

B is put together from B(Φ,Φ), the gradient g, and the residual R = B(f − gΦ, f − gΦ). The first
two come with the fit. The rest changes slowly: a batch interpolates R's diagonal, and carries
R's correlations and the window's edge terms over from its centre.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsfield.engines.base import DerivativeOrder
from gibbsfield.fitting.polynomial_surrogate import PolynomialSurrogate
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.solver import fit_slope
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import diagonal, inverse, transformed
from gibbsfield.windows.edges import Edges, EdgeTerms
from gibbsfield.windows.window import Window

# In standard errors from a batch's centre: where R is computed, how far its quadratic is followed,
# and how far beyond the usual distance a replicate gets a computation of its own.
_ANCHOR = 1.5
_QUADRATIC_REACH = 3.5
_OUTLIER = 6.0
_LOST_RESIDUAL = 1e-6  # beside B(f,f); a smaller R is the engine's error
_CORRELATION_SITES = 2**20  # give R's correlations to about 0.01
_TINY = 1e-300  # stands for a variance of zero, so that it has a logarithm and can divide


@dataclass(frozen=True)
class Uncertainty:
    """What the fitted model says of the errors. Arrays are [replicate, statistic] unless noted.

    Those not called asymptotic are for the actual window.
    """

    theta_stderr: np.ndarray  # [replicate, parameter]
    stderr: np.ndarray  # of T = E f at θ̂
    stderr_asymptotic: np.ndarray
    empirical_stderr: np.ndarray  # of f̂
    empirical_stderr_asymptotic: np.ndarray
    difference_covariance: np.ndarray  # of f̂ − T: [replicate, statistic, statistic]
    difference_variance_asymptotic: np.ndarray
    theta_covariance: np.ndarray | None = None  # [replicate, parameter, parameter], from a search


@dataclass(frozen=True)
class _Reference:
    """All that is computed at one θ, to serve there and nearby."""

    slope: np.ndarray
    residuals: np.ndarray  # R's diagonal
    correlation: np.ndarray  # R's
    edges: EdgeTerms


class Covariances:
    """Finds the `Uncertainty` of fits on one window. `surrogate` is the batch's, if it has one."""

    def __init__(
        self, problem: EstimationProblem, window: Window, surrogate: PolynomialSurrogate | None
    ) -> None:
        model = problem.model
        self._problem = problem
        self._surrogate = surrogate
        self._sites = window.sites
        self._parameters = len(model.basis)
        self._edges = Edges(model, problem.moments, problem.functions, window)

    def __call__(self, moments: np.ndarray, fit: Solution) -> Uncertainty:
        size = fit.value.shape[1]
        slope = fit.slope.copy()
        limit, on_window = np.full((2, len(moments), size, size), np.nan)
        fitted = fit.status == Status.OK
        usual = np.zeros(len(moments), bool)
        if self._surrogate is not None:
            z = self._surrogate.standardised(moments)
            usual = fitted & (np.linalg.norm(z, axis=1) <= self._parameters**0.5 + _OUTLIER)
        if usual.any():
            centre, coefficients = self._centre
            z = np.clip(z[usual], -_QUADRATIC_REACH, _QUADRATIC_REACH)
            residuals = centre.residuals * np.exp(np.hstack([z, z**2]) @ coefficients)
            limit[usual], on_window[usual] = self._carried(centre, slope[usual], residuals)
        for row in np.flatnonzero(fitted & ~usual):
            theta = fit.value[row, : self._parameters]
            slopes, residuals = self._residuals(theta[None], slope[row][None])
            own = self._reference(theta, slopes[0], residuals[0])
            slope[row] = own.slope
            limit[[row]], on_window[[row]] = self._carried(own, slopes, residuals)
        return self._uncertainty(slope, fit.error, limit / self._sites, on_window / self._sites)

    def _uncertainty(
        self, slope: np.ndarray, error: np.ndarray, limit: np.ndarray, on_window: np.ndarray
    ) -> Uncertainty:
        """The delta method. The numerical `error` of θ̂ and T is part of their standard errors."""
        count = self._parameters
        of_fit = transformed(slope, on_window[:, :count, :count])
        theta_stderr, stderr = np.split(np.sqrt(abs(diagonal(of_fit)) + error**2), [count], axis=1)
        bound = diagonal(transformed(slope[:, count:], limit[:, :count, :count]))
        # A statistic whose variance is unknown must not spoil the others'.
        difference = transformed(_residual_rows(slope[:, count:]), np.nan_to_num(on_window))
        return Uncertainty(
            theta_stderr=theta_stderr,
            stderr=stderr,
            stderr_asymptotic=np.sqrt(abs(bound)),
            empirical_stderr=np.sqrt(abs(diagonal(on_window)[:, count:])),
            empirical_stderr_asymptotic=np.sqrt(diagonal(limit)[:, count:]),
            difference_covariance=difference,
            difference_variance_asymptotic=diagonal(limit)[:, count:] - bound,
            theta_covariance=of_fit[:, :count, :count],
        )

    def _residuals(self, theta: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each row of θ: a better slope, and R's diagonal, which is NaN where it is unknown."""
        problem = self._problem
        accuracy = problem.effort.tolerances(problem.engine, self._sites).covariance
        problem.engine.restart()
        found = problem.engine.evaluate(theta, DerivativeOrder.VARIANCES, accuracy)
        residuals = found.variance - found.bound
        residuals[~(residuals > _LOST_RESIDUAL * abs(found.variance))] = np.nan
        residuals[:, problem.in_span] = _TINY
        better = fit_slope(found)
        return np.where(np.isfinite(better), better, slope), residuals

    def _reference(self, theta: np.ndarray, slope: np.ndarray, residuals: np.ndarray) -> _Reference:
        has_correlations = np.count_nonzero(~self._problem.in_span) > 1
        least_sites = _CORRELATION_SITES if has_correlations else 0
        edges = self._edges.at(theta, self._problem.seed, least_sites)
        rough = transformed(_residual_rows(slope[self._parameters :]), edges.limit)
        correlation = np.clip(rough / _scales(diagonal(rough)), -1, 1)
        np.fill_diagonal(correlation, 1)
        return _Reference(slope, residuals, correlation, edges)

    @cached_property
    def _centre(self) -> tuple[_Reference, np.ndarray]:
        """The batch's centre, and the coefficients of z and z² along each axis in log R."""
        surrogate = self._surrogate
        assert surrogate is not None
        count = self._parameters
        z = _ANCHOR * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
        anchors = surrogate(surrogate.centre + z @ surrogate.axes.T)
        theta = anchors.value[:, :count]
        slopes, residuals = self._residuals(theta, anchors.slope)
        centre, up, down = np.split(np.log(residuals), [1, count + 1])
        linear = (up - down) / (2 * _ANCHOR)
        quadratic = (up + down - 2 * centre) / (2 * _ANCHOR**2)
        coefficients = np.nan_to_num(np.vstack([linear, quadratic]))
        return self._reference(theta[0], slopes[0], residuals[0]), coefficients

    def _limit(self, slope: np.ndarray, residual: np.ndarray) -> np.ndarray:
        count = self._parameters
        of_theta, gradient = np.split(slope, [count], axis=1)
        information = inverse((of_theta + of_theta.swapaxes(1, 2)) / 2)
        identity = np.broadcast_to(np.eye(count), of_theta.shape)
        limit = transformed(np.concatenate([identity, gradient], axis=1), information)
        limit[:, count:, count:] += residual
        return limit

    def _carried(
        self, reference: _Reference, slope: np.ndarray, residuals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """B and |V|·Cov at fits near a reference.

        The edges' shift is carried over by the linear map that stretches Φ and each residual from
        their spread there to their spread here. That does not depend on the model's basis.
        """
        count = self._parameters
        limit = self._limit(slope, reference.correlation * _scales(residuals))
        residual = reference.correlation * _scales(reference.residuals)
        there = self._limit(reference.slope[None], residual)[0]
        of_potentials = _stretch(there[:count, :count], limit[:, :count, :count])
        ratios = diagonal(limit)[:, count:] / diagonal(there)[count:]
        of_residuals = np.sqrt(np.nan_to_num(ratios, nan=1.0))[:, :, None]
        stretch = np.zeros(limit.shape)
        stretch[:, :count, :count] = of_potentials
        stretch[:, count:] = of_residuals * _residual_rows(reference.slope[count:])
        stretch[:, count:, :count] += slope[:, count:] @ of_potentials
        edges = reference.edges
        return limit, edges.weight * limit + transformed(np.nan_to_num(stretch), edges.shift)


def _residual_rows(gradient: np.ndarray) -> np.ndarray:
    """The weights of f − gΦ on (Φ, f)."""
    *leading, size, _ = gradient.shape
    return np.concatenate([-gradient, np.broadcast_to(np.eye(size), (*leading, size, size))], -1)


def _scales(variances: np.ndarray) -> np.ndarray:
    """What turns a correlation matrix into the covariance with this diagonal."""
    sizes = np.sqrt(np.maximum(variances, _TINY))
    return sizes[..., :, None] * sizes[..., None, :]


def _stretch(source: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each target, the matrix M = (target·source⁻¹)^½, for which M·source·Mᵀ = target."""
    if not np.isfinite(source).all():
        return np.full(targets.shape, np.nan)
    root = np.linalg.cholesky(source)
    whiten = np.linalg.inv(root)
    ratios, directions = np.linalg.eigh(np.nan_to_num(transformed(whiten, targets)))
    scaled = directions * np.sqrt(np.maximum(ratios, 0))[:, None]
    return root @ scaled @ directions.swapaxes(1, 2) @ whiten
