"""E f at the maximum pseudo-likelihood estimate of θ."""

from functools import cached_property
from math import ceil, prod

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.theory_at_theta import Limit, TheoryAtTheta
from gibbsfield.errors import SamplingError
from gibbsfield.estimators.base import Estimate, Estimator
from gibbsfield.fitting.atlas import Atlas, Seed, error_floor, node_accuracy, node_means
from gibbsfield.fitting.chart import Chart
from gibbsfield.fitting.pseudolikelihood import maximise, sandwich
from gibbsfield.fitting.solver import Solution
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import diagonal, inverse, transformed
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_GROUPS = 64


class Pseudo(Estimator):
    def __call__(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Estimate:
        model, atlas, sites = self.problem.model, self._atlas, fields.window.sites
        theta, solved = maximise(model, fields)
        found = Solution.blank(len(fields), len(self.problem.statistics), theta.shape[1])
        if atlas is not None and atlas.root is not None:
            found = atlas(theta, intervals)
        rows = np.flatnonzero(solved & (found.status != Status.OK))
        if len(rows):
            self.problem.engine.restart()
            found[rows] = self._evaluate(theta[rows], sites, intervals)
        found.status[~solved] = Status.NO_SOLUTION
        found.value[found.status != Status.OK] = np.nan
        result = Estimate(found.value, error=found.error, status=found.status)
        result.theta = np.where(solved[:, None], theta, np.nan)
        if intervals:
            curvature, variance, _ = sandwich(model, fields, np.where(solved[:, None], theta, 0))
            covariance = transformed(inverse(curvature), variance)
            covariance[~solved] = np.nan
            # On a small window the estimate of J may fail to be positive.
            with np.errstate(invalid="ignore"):
                result.theta_stderr = np.sqrt(diagonal(covariance))
                spread = diagonal(transformed(found.slope, covariance))
                result.stderr = np.sqrt(spread + found.error**2)
        return result

    def _evaluate(self, theta: np.ndarray, sites: int, slopes: bool) -> Solution:
        engine, accuracy = self.problem.engine, node_accuracy(self.problem, sites)
        if not engine.is_monte_carlo:
            alone = 1e-7 if self.problem.model.continuous else 1e-9
            accuracy = alone if self.problem.pilot is None else 10 * accuracy
        level = DerivativeOrder.SLOPES if slopes else DerivativeOrder.MEANS
        found = engine.evaluate(theta, level, Accuracy(accuracy, 3e-3, noise=0.02))
        good = found.error < (np.inf if engine.is_monte_carlo else 0.01 / sites**0.5)
        error = found.error[:, None] * np.sqrt(np.nan_to_num(found.variance, nan=1.0))
        status = np.where(good, Status.OK, Status.NOT_CONVERGED)
        return Solution(found.mean[:, theta.shape[1] :], error, found.cross, status)

    @cached_property
    def _atlas(self) -> Atlas | None:
        if self.problem.pilot is None:
            return None
        engine, clouds = self.problem.engine, []
        for fields in self.problem.pilot():
            theta, solved = maximise(self.problem.model, fields)
            clouds.append(theta[solved])
        cloud, sites = np.concatenate(clouds), fields.window.sites

        def begin(centre: np.ndarray, _: Chart | None) -> Seed | None:
            engine.restart()
            accuracy = Accuracy(node_accuracy(self.problem, sites), 3e-3, noise=0.02)
            found = engine.evaluate(centre[None], DerivativeOrder.SLOPES, accuracy)
            covariance, means = inverse(found.information[0]) / sites, found.mean[0, len(centre) :]
            if not np.isfinite(covariance).all() or not (
                engine.is_monte_carlo or found.error[0] < 20 * accuracy.mean
            ):
                return None

            def probe(theta: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                nodes, at = node_means(self.problem, theta, centre, sites)
                return nodes, at[:, len(centre) :]

            return (
                probe,
                means,
                found.cross[0],
                error_floor(engine, centre, means, sites),
                covariance,
            )

        return Atlas(self.problem, begin, cloud, sites) if len(cloud) else None

    def limit(self, truth: TheoryAtTheta) -> Limit:
        """B(f,Φ)·H⁻¹JH⁻¹·B(Φ,f). H and J involve overlapping neighbourhoods, and are simulated."""
        try:
            sums = self._simulate(truth.theta)
        except SamplingError:
            return truth.limit(lambda run: np.nan * run.variance)
        curvature, variance = (sums.sum(axis=0) - np.concatenate([0 * sums[:1], sums])).swapaxes(
            0, 1
        )
        share = np.array([1] + [1 - 1 / _GROUPS] * _GROUPS)[:, None, None]
        covariance = transformed(inverse(curvature), variance) * share
        each = diagonal(transformed(truth.runs[0].cross, covariance))
        limit = truth.limit(lambda run: diagonal(transformed(run.cross, covariance[0])))
        error = np.hypot(limit.variance_error, np.linalg.norm(each - each[0], axis=0))
        return Limit(limit.mean, limit.mean_error, limit.variance, error)

    def _simulate(self, theta: np.ndarray) -> np.ndarray:
        """Each group's share of H and J for one site: [group, 2, parameter, parameter]."""
        model = self.problem.model
        shape = ((2**14, 48, 16, 8)[model.dim - 1] * np.maximum(model.reach, 1)).tolist()
        sampler = Sampler(model, theta, shape, periodic=model.dim > 1)
        size = ceil(min(2**23 / prod(shape), 2 / sampler.cost) / _GROUPS)
        window, parts = Window(sampler.shape, sampler.periodic), []
        for block in sampler.blocks(self.problem.seed, 0, size * _GROUPS, Stream.PSEUDO_LIMIT):
            fields = Fields(block, model.states, window)
            curvature, variance, sites = sandwich(model, fields, np.tile(theta, (len(block), 1)))
            parts.append(np.stack([curvature, variance], axis=1) / (sites * size * _GROUPS))
        return np.concatenate(parts).reshape(_GROUPS, size, *parts[0].shape[1:]).sum(axis=1)
