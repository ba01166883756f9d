"""The engine for any dimension and any support: exact draws of many small tori."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, prod

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term, total_span
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_GROUPS = 32
_SECONDS = 2.5  # near a transition, real seconds are about three times these
_MOST_SECONDS = 36_000.0


class MonteCarloEngine(Engine):
    name = "monte carlo"
    is_monte_carlo = True

    def _sampler(self, theta: np.ndarray, span: np.ndarray) -> Sampler:
        """Make the torus so long that no dependence reaches around it.

        Dependence spreads as the square root of the time that the chain takes to forget.
        """
        model = self.model
        if model.dim == 1:
            return Sampler(model, theta, 4096 + 64 * int(span[0]))
        memory = Sampler(model, theta, (2 * model.reach + 2).tolist()).mixing_sweeps
        sides = 2 * span + np.ceil(2 * memory**0.5) * model.reach + 1
        period = np.lcm(model.reach + 1, 2)
        return Sampler(model, theta, (-(-sides // period) * period).astype(int).tolist(), True)

    def _fields(self, sampler: Sampler, count: int) -> Iterator[Fields]:
        window = Window(sampler.shape, sampler.periodic)
        for block in sampler.blocks(self.seed, 0, count, Stream.MONTE_CARLO_ENGINE):
            yield Fields(block, self.model.states, window)

    def _count(self, sampler: Sampler, level: DerivativeOrder, accuracy: Accuracy) -> int:
        relative = (
            accuracy.covariance if accuracy.strict else max(accuracy.covariance, accuracy.noise)
        )
        wanted = max(1 / (accuracy.mean**2 * prod(sampler.shape)), 2 / relative**2 * (level > 0))
        if accuracy.strict and 2 / relative**2 * sampler.cost > _MOST_SECONDS:
            raise LimitError(
                f"a tolerance of {relative:g} would take more than ten hours to simulate"
            )
        count = 2 / relative**2 if accuracy.strict else min(wanted, _SECONDS / sampler.cost)
        self.work += count * sampler.cost + 0.02
        return ceil(max(count, 512) / _GROUPS) * _GROUPS

    def jackknife(
        self,
        theta: np.ndarray,
        accuracy: Accuracy,
        level: DerivativeOrder = DerivativeOrder.VARIANCES,
    ) -> list[Evaluation]:
        """The evaluation from all tori, then with each group of them left out."""
        sampler = self._sampler(theta, total_span(self.functions))
        count, size = self._count(sampler, level, accuracy), len(self.functions)
        sums, done, centre = np.zeros((_GROUPS, size + 1, size + 1)), 0, None
        for fields in self._fields(sampler, count):
            means = fields.means(self.functions)
            centre = means.mean(axis=0) if centre is None else centre
            rows = np.column_stack([means - centre, np.ones(len(means))])
            groups = (done + np.arange(len(rows))) * _GROUPS // count
            for group in range(groups[0], groups[-1] + 1):
                sums[group] += rows[groups == group].T @ rows[groups == group]
            done += len(rows)
        pooled = sums.sum(axis=0) - np.concatenate([0 * sums[:1], sums])
        used = pooled[:, -1:, -1:]
        mean = pooled[:, :-1, -1:] / used
        products = pooled[:, :-1, :-1] - used * mean * mean.transpose(0, 2, 1)
        sites, parameters = prod(sampler.shape), len(theta)
        covariance = sites * products / (used - 1)
        runs = Evaluation(
            np.full(len(pooled), np.nan),
            centre + mean[:, :, 0],
            covariance[:, :, :parameters],
            np.einsum("rii->ri", covariance)[:, parameters:],
            np.full(len(pooled), (count * sites) ** -0.5),
        )
        return [runs[i : i + 1] for i in range(len(pooled))]

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        result = self.blank(len(theta))
        for row, point in enumerate(theta):
            try:
                result[row : row + 1] = self.jackknife(point, accuracy, level)[0]
            except SamplingError:
                # The row stays NaN, which callers report as not converged.
                self.work += 2
        return result

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        try:
            runs = self.jackknife(theta, replace(accuracy, mean=1.0))
        except SamplingError:
            return [self.blank(1)] * 2
        pressure, error = self.pressure(theta, 4 * runs[0].error[0])
        for run in runs:
            run.pressure[0] = pressure
        return [*runs, replace(runs[0], pressure=runs[0].pressure + error)]

    def pressure(self, theta: np.ndarray, error: float) -> tuple[float, float]:
        """Integrate ∇q = U along the ray from 0, where the sites are independent and uniform."""
        nodes, weights = np.polynomial.legendre.leggauss(8)
        plain = MonteCarloEngine(self.model, [], self.seed)
        path = plain.evaluate(
            np.outer((nodes + 1) / 2, theta), DerivativeOrder.MEANS, Accuracy(error, 1.0)
        )
        rises = path.mean @ theta
        noise = np.linalg.norm(weights / 2 * path.error * np.sqrt(path.information @ theta @ theta))
        return np.log(self.model.alphabet(2)[1].sum()) + weights @ rises / 2, float(noise)

    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        points = np.array([*(term.sites if term else ()), *sites])
        points -= points.min(axis=0)
        sampler = self._sampler(theta, points.max(axis=0))
        values = self.model.finite_states
        shape = (len(values),) * len(sites)
        table, placed = np.zeros(prod(shape)), 0
        for fields in self._fields(sampler, ceil(2**23 / prod(sampler.shape))):
            columns = list(fields.window.columns(fields.data, points))
            case = np.ravel_multi_index(columns[-len(sites) :], shape).ravel()
            weight = None
            if term:
                diagram = term.diagram(values)
                weight = diagram.leaves[diagram.classify(columns[: -len(sites)])].ravel()
            table, placed = table + np.bincount(case, weight, len(table)), placed + len(case)
        return table.reshape(shape) / placed
