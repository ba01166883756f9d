"""The engine for any dimension and any support: exact draws of many small tori."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from math import ceil, log2, prod

import numpy as np
from numpy.polynomial import legendre
from scipy.special import logsumexp

from gibbsfield.engines.base import UNKNOWN, Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.engines.tori import GROUPS, Averages, draws, growing_samplers
from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.jackknife import standard_error
from gibbsfield.linalg import diagonal
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term, total_span
from gibbsfield.sampling.sampler import Sampler

# In the units of `Sampler.cost`, of which one takes a core between one and three seconds.
_USUAL_WORK = 2.5
_LARGEST_TORI = 20.0  # the work of the fewest tori, past which their sides stop growing
_MOST_WORK = 36_000.0
_SET_UP = 0.02
_FAILURE = 2.0  # a sampler tries about this long before it gives up
_FEWEST_TORI = 512  # B is then good to 6%
_FEWEST_FOR_MEANS = 2 * GROUPS
_SMALLER_SHARE = 0.25  # the smaller tori need only show an effect several times the larger ones'
_SIGNIFICANT = 3  # standard errors by which two sizes must differ for the sides to grow
_JOINT_SITES = 2**23  # give a joint probability to about 2e-4
# The pressure's integral: Gauss nodes a panel, and the log-odds that the first panel may span.
_PATH_NODES = 8
_PANEL_LOG_ODDS = 4.0
_PATH_NOISE = 4  # each node may be this much noisier than the means at θ, since they are averaged
_SITE_NODES = 512  # integrate one site's law on an interval to rounding


class MonteCarloEngine(Engine):
    """Means and B from independent replicates, with jackknife errors (Efron 1982).

    The pressure comes from thermodynamic integration (Ogata 1989; Gelman and Meng 1998).
    """

    name = "monte carlo"
    is_monte_carlo = True

    def check(self, theta: np.ndarray, accuracy: Accuracy) -> None:
        if accuracy.strict:
            with suppress(SamplingError):
                _, sampler = islice(
                    growing_samplers(self.model, theta, total_span(self.functions)), 2
                )
                self._count(sampler, DerivativeOrder.VARIANCES, accuracy)

    def _count(self, sampler: Sampler, level: DerivativeOrder, accuracy: Accuracy) -> float:
        """The tori that the accuracy needs. From n of them, B has the relative error √(2/n)."""
        if accuracy.strict:
            count = 2 / accuracy.covariance**2
            if count * sampler.cost > _MOST_WORK:
                raise LimitError(
                    f"a tolerance of {accuracy.covariance:g} would take more than ten hours to "
                    "simulate"
                )
            return count
        count = 1 / (accuracy.mean**2 * prod(sampler.shape))
        if level > DerivativeOrder.MEANS:
            count = max(count, 2 / max(accuracy.covariance, accuracy.noise) ** 2)
        return min(count, _USUAL_WORK / sampler.cost)

    def _simulate(self, sampler: Sampler, count: float, level: DerivativeOrder) -> Averages:
        fewest = _FEWEST_TORI if level > DerivativeOrder.MEANS else _FEWEST_FOR_MEANS
        count = ceil(max(count, fewest) / GROUPS) * GROUPS
        self.work += count * sampler.cost + _SET_UP
        jumps = np.array([max(terms) or 1.0 for terms in self.term_ranges])
        return Averages.simulate(sampler, self.seed, count, self.functions, jumps)

    def _large_enough(
        self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy
    ) -> tuple[Averages, np.ndarray]:
        """Grow the tori until their size matters less than the noise, and return its effect too."""
        span = total_span(self.functions)
        samplers = growing_samplers(self.model, theta, span)
        first, sampler = islice(samplers, 2)
        count = self._count(sampler, level, accuracy)
        larger = self._simulate(sampler, count, level)
        if first.shape == sampler.shape:
            # No site acts on another.
            return larger, np.zeros_like(larger.unseen)
        smaller = self._simulate(first, _SMALLER_SHARE * count, level)
        while (larger.size_effect(smaller, span, _SIGNIFICANT) > larger.noise).any():
            sampler = next(samplers)
            if _FEWEST_TORI * sampler.cost > _LARGEST_TORI:
                raise SamplingError("the dependence reaches around the largest torus")
            smaller = larger
            larger = self._simulate(sampler, self._count(sampler, level, accuracy), level)
        return larger, larger.size_effect(smaller, span, 1)

    def jackknife(
        self,
        theta: np.ndarray,
        accuracy: Accuracy,
        level: DerivativeOrder = DerivativeOrder.VARIANCES,
    ) -> list[Evaluation]:
        """The evaluation from all tori, then with each group of them left out, and then moved by
        what their size and any unseen pattern can add. A B(f,f) that is lost in its error is NaN.
        """
        averages, size_effect = self._large_enough(theta, level, accuracy)
        systematic = np.hypot(size_effect, averages.unseen)
        moments = np.concatenate([averages.moments, [averages.moments[0] + systematic]])
        covariance = moments[:, :, 1:]
        variances = diagonal(covariance)
        known = standard_error(variances) < UNKNOWN * variances[0]
        # The error of the means is per unit of each function's own spread.
        bias = (size_effect[known, 0] / np.sqrt(variances[0, known])).max(initial=0)
        runs = Evaluation(
            np.full(len(moments), np.nan),
            moments[:, :, 0],
            covariance[:, :, : len(theta)],
            np.where(known, variances, np.nan)[:, len(theta) :],
            np.full(len(moments), np.hypot(averages.sites**-0.5, bias)),
        )
        return [runs[i : i + 1] for i in range(len(moments))]

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        result = self.blank(len(theta))
        for row, point in enumerate(theta):
            try:
                result[row : row + 1] = self.jackknife(point, accuracy, level)[0]
            except SamplingError:
                # The row stays NaN, which callers report as not converged.
                self.work += _FAILURE
        return result

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        try:
            runs = self.jackknife(theta, replace(accuracy, mean=1.0))
        except SamplingError:
            return [self.blank(1)] * 2
        pressure = error = np.nan
        # The path can cross a transition that θ itself is clear of.
        with suppress(SamplingError):
            pressure, error = self._pressure(theta, _PATH_NOISE * runs[0].error[0])
        for run in runs:
            run.pressure[0] = pressure
        return [*runs, replace(runs[0], pressure=runs[0].pressure + error)]

    def _independent_part(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        """θ with only its potentials on single sites, and the pressure there."""
        values, weights = self.model.alphabet(_SITE_NODES)
        start = np.zeros(len(theta))
        energy = np.log(weights)
        for k, function in enumerate(self.model.basis):
            if all(len(term.sites) == 1 for term in function.terms):
                start[k] = theta[k]
                table = function.constant + sum(term.table(values) for term in function.terms)
                energy = energy + theta[k] * table
        return start, float(logsumexp(energy))

    def _pressure(self, theta: np.ndarray, noise: float) -> tuple[float, float]:
        """Integrate ∇q = U along the line from independent sites, and give the error too.

        A strong interaction does most of its work early, so the panels double in length.
        """
        start, pressure = self._independent_part(theta)
        way = theta - start
        if not way.any():
            return pressure, 0.0
        strength = self.model.max_log_odds(way[None])[0]
        doublings = ceil(log2(max(strength / _PANEL_LOG_ODDS, 1)))
        nodes, weights = legendre.leggauss(_PATH_NODES)
        plain = MonteCarloEngine(self.model, [], self.seed)
        variance = 0.0
        for low, high in pairwise([0, *2.0 ** np.arange(-doublings, 1)]):
            half = (high - low) / 2
            accuracy = Accuracy(mean=noise / (high - low), covariance=1.0)
            rises, errors = np.zeros((2, _PATH_NODES))
            for i, share in enumerate(low + half * (nodes + 1)):
                runs = plain.jackknife(start + share * way, accuracy, DerivativeOrder.MEANS)
                values = np.array([run.mean[0] @ way for run in runs])
                rises[i], errors[i] = values[0], standard_error(values)
            pressure += float(half * weights @ rises)
            variance += half**2 * (np.sum((weights * errors) ** 2) + _rule_error(nodes, rises) ** 2)
        return pressure, variance**0.5

    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        points = np.array([*(term.sites if term else ()), *sites])
        points -= points.min(axis=0)
        _, sampler = islice(growing_samplers(self.model, theta, points.max(axis=0)), 2)
        values = self.model.finite_states
        shape = (len(values),) * len(sites)
        table = np.zeros(prod(shape))
        placed = 0
        for fields in draws(sampler, self.seed, ceil(_JOINT_SITES / prod(sampler.shape))):
            columns = list(fields.window.columns(fields.data, points))
            case = np.ravel_multi_index(columns[-len(sites) :], shape).ravel()
            weight = None
            if term:
                diagram = term.diagram(values)
                weight = diagram.leaves[diagram.classify(columns[: -len(sites)])].ravel()
            table += np.bincount(case, weight, len(table))
            placed += len(case)
        return table.reshape(shape) / placed


def _rule_error(nodes: np.ndarray, values: np.ndarray) -> float:
    """A Gauss rule is exact to twice the degree that its nodes show. So its error is about the
    last Legendre coefficients, times the factor by which they have fallen.
    """
    sizes = abs(legendre.legfit(nodes, values, len(nodes) - 1))
    return float(sizes[-2:].sum() ** 2 / max(sizes[1:].sum(), np.finfo(float).tiny))
