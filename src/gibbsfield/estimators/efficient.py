"""Janžura's estimator T = E f at θ̂ = U⁻¹(Φ̂), and the specification test that comes with it."""

from functools import cached_property

import numpy as np
from scipy import special

from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.estimators.base import Estimate, Estimator
from gibbsfield.fitting.covariance import Covariance, Covariances, residual_rows
from gibbsfield.fitting.fit import Fit
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.linalg import diagonal, transformed
from gibbsfield.windows.fields import Fields


class Efficient(Estimator):
    """Other estimators build on this one, so it remembers its last batch."""

    def __init__(self, problem: EstimationProblem) -> None:
        super().__init__(problem)
        self._count, self._fit = len(problem.model.basis), Fit(problem)
        self._last: tuple[Fields, Estimate] | None = None

    @cached_property
    def _covariances(self) -> Covariances:
        assert self._last is not None
        return Covariances(self.problem, self._last[0].window, self._fit.chart)

    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Estimate:
        if (
            self._last
            and self._last[0] is fields
            and (self._last[1].stderr is not None) >= intervals
        ):
            return self._last[1]
        count, sites, fit = self._count, fields.window.sites, self._fit(fields, intervals)
        theta, value = np.split(fit.value, [count], axis=1)
        result = Estimate(value, error=fit.error[:, count:], status=fit.status, theta=theta)
        self._last = fields, result
        if intervals:
            found = self._covariances(fields.means(self.problem.model.basis), fit)
            self.covariance: Covariance = found
            on_window, in_limit = (
                abs(diagonal(transformed(found.slope, matrices[:, :count, :count]))) / sites
                for matrices in (found.window, found.limit)
            )
            stderr = np.sqrt(on_window + fit.error**2)
            result.theta_stderr, result.stderr = np.split(stderr, [count], axis=1)
            result.stderr_asymptotic = np.sqrt(in_limit[:, count:])
        return result

    def p_values(self) -> tuple[np.ndarray, np.ndarray]:
        """Compare the empirical and efficient values, one by one and jointly, on the last batch.

        That batch must have been given intervals. A statistic in the span has no test.
        """
        assert self._last is not None
        (fields, estimate), found = self._last, self.covariance
        tested, rank = ~self._covariances.in_span, self._covariances.rank
        rows = residual_rows(found.slope[:, self._count :])
        matrices = transformed(rows, np.nan_to_num(found.window)) / fields.window.sites
        # Edges add variance. Much less than the limit's can only be noise in the edge terms.
        least = diagonal(transformed(rows, np.nan_to_num(found.limit))) / fields.window.sites / 2
        least[np.isnan(diagonal(found.window)[:, self._count :])] = np.nan
        sizes = np.sqrt(np.maximum(diagonal(matrices), abs(least)) + estimate.error**2)[:, tested]
        z, joint = np.full(estimate.value.shape, np.nan), np.full(len(fields), np.nan)
        z[:, tested] = (fields.means(self.problem.functions) - estimate.value)[:, tested] / sizes
        correlation = matrices[:, tested][:, :, tested] / (sizes[:, None] * sizes[:, :, None])
        diagonal(correlation)[:] = 1
        usable = np.isfinite(correlation).all(axis=(1, 2)) & np.isfinite(z[:, tested]).all(axis=1)
        if rank:
            # The pseudo-inverse keeps as many directions as the statistics have outside the span.
            weights, directions = np.linalg.eigh(correlation[usable])
            parts = (z[usable][:, None, tested] @ directions[:, :, -rank:])[:, 0]
            joint[usable] = (parts**2 / np.maximum(weights[:, -rank:], 0.005)).sum(axis=1)
        return 2 * special.ndtr(-abs(z)), special.chdtrc(rank, joint)

    def limit(self, truth: TheoryAtTheta) -> Limit:
        return truth.limit(lambda run: run.bound)
