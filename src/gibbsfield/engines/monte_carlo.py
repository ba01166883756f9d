"""The engine for any dimension and any support: many small tori, each with the exact law."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from math import ceil, log2, prod

import numpy as np
from numpy.polynomial import legendre
from scipy.special import logsumexp

from gibbsfield.engines.base import (
    UNKNOWN,
    Accuracy,
    DerivativeOrder,
    Engine,
    Evaluation,
    term_ranges,
)
from gibbsfield.engines.samples import GROUPS, Samples
from gibbsfield.engines.tolerance import error_of_theory, error_of_variances
from gibbsfield.engines.tori import Averages, draws, growing_samplers
from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.jackknife import standard_error
from gibbsfield.linalg import diagonal
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term, total_span

# In the units of `Sampler.cost`, of which one takes a core about a second.
_USUAL_WORK = 2.5
_LARGEST_TORI = 20.0  # the work of the fewest tori, past which their sides stop growing
_MOST_WORK = 36_000.0
_FAILURE = 2.0  # a sampler tries about this long before it gives up
_FEWEST_TORI = 1024  # B is then good to 5%
# To meet a tolerance: a pilot, the run that it sizes, and others if rare patterns misled it.
_ROUNDS = 4
_AIM = 0.85  # of the tolerance, since an error is itself known to an eighth
# A run may have this many times the tori that a normal variable's variance needs, and a small bound
# needs 19. A rare pattern may have more, up to a fixed amount of work.
_MOST_EXTRA_TORI = 32
_RARE_PATTERN_WORK = 20.0
_FEWEST_FOR_MEANS = 4 * GROUPS
_AMPLE_SITES = 900  # a block of such tori takes several times as long as the calls that renew it
_SMALLER_SHARE = 0.25  # the smaller tori need only show an effect several times the larger ones'
_SIGNIFICANT = 3  # standard errors by which two sizes must differ for the sides to grow
_JOINT_SITES = 2**23  # give a joint probability to about 2e-4
# The pressure's integral: Gauss nodes a panel, and the log-odds that the first panel may span.
_PATH_NODES = 8
_PANEL_LOG_ODDS = 4.0
# Each node may be this much noisier than the means at θ: they are averaged, over a short path.
_PATH_NOISE = 8
_SITE_NODES = 512  # integrate one site's law on an interval to rounding


class MonteCarloEngine(Engine):
    """Means and B from independent groups of tori, with jackknife errors (Efron 1982).

    The pressure comes from thermodynamic integration (Ogata 1989; Gelman and Meng 1998).
    """

    name = "monte carlo"
    is_monte_carlo = True

    def check(self, theta: np.ndarray, accuracy: Accuracy) -> None:
        if accuracy.strict:
            with suppress(SamplingError):
                _, samples = islice(self._growing(theta), 2)
                self._count(samples, DerivativeOrder.VARIANCES, accuracy)

    def _growing(self, theta: np.ndarray, sites: float = 0) -> Iterator[Samples]:
        for sampler in growing_samplers(self.model, theta, total_span(self.functions), sites):
            yield Samples(sampler, self.functions)

    def _count(self, samples: Samples, level: DerivativeOrder, accuracy: Accuracy) -> float:
        """The samples that the accuracy needs."""
        if accuracy.strict:
            count = samples.per_variance * _tori_for_b(level, accuracy)
            if count * samples.cost > _MOST_WORK:
                raise LimitError("the tolerance would take more than ten hours to simulate")
            return count
        count = samples.per_mean / (accuracy.mean**2 * samples.sites)
        count = max(count, samples.per_variance * _tori_for_b(level, accuracy))
        return min(count, _USUAL_WORK / samples.cost)

    def _simulate(self, samples: Samples, count: float, level: DerivativeOrder) -> Averages:
        fewest = _FEWEST_TORI if level > DerivativeOrder.MEANS else _FEWEST_FOR_MEANS
        count = ceil(max(count, fewest) / GROUPS) * GROUPS
        self.work += samples.start_cost + count * samples.cost
        return Averages.simulate(samples, self.seed, count, self._jumps)

    @cached_property
    def _jumps(self) -> np.ndarray:
        """The most that one placement of a term can change each function."""
        return np.array([max(term_ranges(f, self.model.states)) or 1.0 for f in self.functions])

    def _large_enough(
        self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy
    ) -> tuple[Averages, np.ndarray]:
        """Grow the tori until their size matters less than the noise, and return its effect too."""
        span = total_span(self.functions)
        growing = self._growing(theta, _cheapest_sites(level, accuracy))
        first, samples = islice(growing, 2)
        count = self._count(samples, level, accuracy)
        larger = self._simulate(samples, count, level)
        if first.sites == samples.sites:
            # No site acts on another.
            return larger, np.zeros_like(larger.unseen)
        smaller = self._simulate(first, _SMALLER_SHARE * count, level)
        while (larger.size_effect(smaller, span, _SIGNIFICANT) > larger.noise).any():
            samples = next(growing)
            if samples.start_cost + _FEWEST_TORI * samples.cost > _LARGEST_TORI:
                raise SamplingError("the dependence reaches around the largest torus")
            smaller = larger
            larger = self._simulate(samples, self._count(samples, level, accuracy), level)
        return larger, larger.size_effect(smaller, span, 1)

    def jackknife(
        self,
        theta: np.ndarray,
        accuracy: Accuracy,
        level: DerivativeOrder = DerivativeOrder.VARIANCES,
        error_of: Callable[[list[Evaluation]], float] = error_of_variances,
    ) -> list[Evaluation]:
        """The evaluation from all tori, then with each group of them left out, and then moved by
        what their size, any unseen pattern and the bound's bias can add. A B(f,f) that is lost in
        its error is NaN.

        A strict accuracy is one for `error_of`, the largest relative error that the caller minds.
        """
        if not accuracy.strict:
            return self._jackknife(theta, accuracy, level)
        tolerance = accuracy.covariance
        finest = tolerance / _MOST_EXTRA_TORI**0.5
        aim = (2 / _FEWEST_TORI) ** 0.5
        for done in range(_ROUNDS):
            before = self.work
            runs = self._jackknife(theta, replace(accuracy, covariance=aim), level)
            error = error_of(runs)
            if done:  # the pilot is too small to tell how rare a pattern is
                finest = min(finest, aim * ((self.work - before) / _RARE_PATTERN_WORK) ** 0.5)
            if max(error, aim) <= tolerance or aim <= finest:
                break
            shortfall = max(error, _AIM * aim) / (_AIM * tolerance)
            aim = max(aim / shortfall, finest)
        return runs

    def _jackknife(
        self, theta: np.ndarray, accuracy: Accuracy, level: DerivativeOrder
    ) -> list[Evaluation]:
        averages, size_effect = self._large_enough(theta, level, accuracy)
        systematic = np.hypot(size_effect, averages.unseen)
        moments = np.concatenate([averages.moments, [averages.moments[0] + systematic]])
        covariance = moments[:, :, 1:]
        variances = diagonal(covariance)
        known = standard_error(variances) < UNKNOWN * variances[0]
        # The error of the means is per unit of each function's own spread.
        spreads = np.sqrt(variances[0, known])
        bias = (size_effect[known, 0] / spreads).max(initial=0)
        measured = standard_error(averages.moments[:, known, 0]) / spreads
        noise = measured.max(initial=averages.sites**-0.5)
        runs = Evaluation(
            np.full(len(moments), np.nan),
            moments[:, :, 0],
            covariance[:, :, : len(theta)],
            np.where(known, variances, np.nan)[:, len(theta) :],
            np.full(len(moments), np.hypot(noise, bias)),
            np.ones(len(moments), bool),
        )
        each = [runs[i : i + 1] for i in range(len(moments))]
        return [*each, _without_overfit(each[0], averages.tori)]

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
            runs = self.jackknife(theta, replace(accuracy, mean=1.0), error_of=error_of_theory)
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


def _tori_for_b(level: DerivativeOrder, accuracy: Accuracy) -> float:
    """n independent tori give B a relative error of √(2/n), whatever their size."""
    if level == DerivativeOrder.MEANS and not accuracy.strict:
        return 0.0
    error = accuracy.covariance if accuracy.strict else max(accuracy.covariance, accuracy.noise)
    return 2 / error**2


def _cheapest_sites(level: DerivativeOrder, accuracy: Accuracy) -> float:
    """Means need a number of sites in all, and large tori hold them more cheaply than small."""
    if accuracy.strict:
        return 0.0
    return min(_AMPLE_SITES, 1 / accuracy.mean**2 / max(_tori_for_b(level, accuracy), _FEWEST_TORI))


def _without_overfit(run: Evaluation, tori: float) -> Evaluation:
    """Shrink B(f,Φ) until the bound has lost its bias.

    The bound is the variance that a regression on K potentials explains, and by chance that
    takes in K/n of the rest (Wherry 1931). With many parameters this can exceed its noise.
    """
    parameters = run.slope.shape[2]
    with np.errstate(all="ignore"):
        by_chance = parameters / tori * (run.variance / run.bound - 1)
    slope = run.slope.copy()
    slope[:, parameters:] *= np.sqrt(1 - np.nan_to_num(by_chance).clip(0, 1))[:, :, None]
    return replace(run, pressure=run.pressure.copy(), slope=slope)


def _rule_error(nodes: np.ndarray, values: np.ndarray) -> float:
    """A Gauss rule is exact to twice the degree that its nodes show. So its error is about the
    last Legendre coefficients, times the factor by which they have fallen.
    """
    sizes = abs(legendre.legfit(nodes, values, len(nodes) - 1))
    return float(sizes[-2:].sum() ** 2 / max(sizes[1:].sum(), np.finfo(float).tiny))
