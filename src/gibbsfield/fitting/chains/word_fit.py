"""One field's fit from its table of words, with all its standard errors (Janžura 2014, §8.3).

Every estimate is a smooth function of the table. Its influence is the function of words whose mean
it follows to first order, and its variance is that of this mean on the actual window.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isqrt

import numpy as np
from scipy import linalg, sparse

from gibbsfield.engines.tensor_train import Train, over_box, side_by_side
from gibbsfield.fitting.chains import submodel
from gibbsfield.fitting.chains.law import WordChain, ratios, scores
from gibbsfield.fitting.chains.tables import WordTable, WordTables, drift_p_value
from gibbsfield.fitting.chains.window_covariance import Averages, WindowCovariance, WindowOverlaps
from gibbsfield.fitting.covariance import Uncertainty
from gibbsfield.linalg import diagonal, inverse, transformed
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.ranges import ranges
from gibbsfield.model.words import WordBasis
from gibbsfield.windows.window import Window

# Up to this many regions × words², θ̂'s and the transitions' variances are the window's own. Past
# it they are those of the count ratios, which are a little larger where there are holes.
_EXACT_SIZE = 2**20
_MESSAGE_SIZE = 2**18  # histories × rank², which bounds the terms that are read together
_MEAN_ROUNDING = 1e-15  # of a statistic's range
_ROUNDING = 1e-12  # of a variance, beside the square of the function's size
_LEAST_SCORE = 1e-9  # a combination of the potentials that varies less is constant on the face
_TIED = 1e-9  # the variance of f̂ − T beside that of f̂, where they are equal on the face
# What the fit makes certain gets the standard error of this many occurrences. Its 95% interval
# then reaches 3.9 of them, as Wilson's does for a count of 0.
_UNSEEN_OCCURRENCES = 2.0
# A generous level for the test of drift, since a false alarm costs only a little precision.
DRIFT_LEVEL = 0.05


class WordProblem:
    """What the fits of one family and its statistics share on one window."""

    def __init__(
        self, words: WordBasis, statistics: Sequence[LocalFunction], window: Window
    ) -> None:
        self.words = words
        self.statistics = statistics
        self.tables = WordTables(len(words.states), words.order, submodel.is_reversible(words))
        self.ranges = ranges(statistics, words.states)
        self.terms = [(i, term) for i, f in enumerate(statistics) for term in f.terms]
        self._trains = [over_box(term, words.states)[1] for _, term in self.terms]
        supports = [*self.tables.supports, *(term.offsets for _, term in self.terms)]
        distinct = {offsets.tobytes(): offsets for offsets in supports}
        self._places = np.array([list(distinct).index(each.tobytes()) for each in supports])
        self.overlaps = WindowOverlaps(window, list(distinct.values()))

    def term_cores(self) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Each term's cores, with the place of its statistic."""
        for (owner, _), train in zip(self.terms, self._trains, strict=True):
            yield owner, _as_cores(train)

    @cached_property
    def term_averages(self) -> list[Averages]:
        """All the statistics' terms, in order, several at a time."""
        supports = self._places[len(self.tables.supports) :]
        ranks = np.cumsum([max(map(len, train)) for train in self._trains])
        group_of = ranks // isqrt(_MESSAGE_SIZE // self.words.histories)
        groups = (np.flatnonzero(group_of == group) for group in np.unique(group_of))
        return [
            Averages(_as_cores(side_by_side([self._trains[j] for j in terms])), supports[terms], 0)
            for terms in groups
        ]


def _as_cores(train: Train) -> list[np.ndarray]:
    return [core[None] for core in train]


def has_exact_variances(tables: WordTables, words: int) -> bool:
    return len(tables.supports) * words**2 <= _EXACT_SIZE


class WordFit:
    """`fitted[history, state]` is the stationary table of the fitted chain."""

    def __init__(self, problem: WordProblem, table: WordTable, fitted: np.ndarray) -> None:
        words = problem.words
        self._problem = problem
        self._words = words
        self._table = table
        self.chain = WordChain(fitted)
        self._on_face = fitted.ravel() > 0
        self.is_limit = not self._on_face.all()
        self.moments = words.constants + fitted.ravel() @ words.features
        self._to_theta = words.to_theta
        if not words.is_full:
            self._to_theta = sparse.csr_array(submodel.to_theta_on(words, fitted > 0))
        self.theta = self._find_theta()
        self.value, self._influences = self._find_means()

    def _find_theta(self) -> np.ndarray:
        """A component is ±inf if the zeros all pull it one way, and NaN if they leave it open."""
        weights = self._to_theta
        theta = weights @ np.log(np.where(self._on_face, self.chain.step.ravel(), 1))
        off_face = ~self._on_face
        falls = (weights > 0) @ off_face
        rises = (weights < 0) @ off_face
        # The steps from a history that never occurs are not 0, but unknown.
        zeros = off_face & np.repeat(self.chain.stationary > 0, len(self._words.states))
        is_infinite = (falls != rises) & ((weights != 0) @ zeros)
        theta[falls | rises] = np.nan
        theta[is_infinite] = np.where(falls, -np.inf, np.inf)[is_infinite]
        return theta

    def _find_means(self) -> tuple[np.ndarray, np.ndarray]:
        """E f, and the influences [word, statistic] in the full family."""
        problem = self._problem
        value = np.array([function.constant for function in problem.statistics], float)
        influences = np.zeros((self._words.size, len(value)))
        for owner, cores in problem.term_cores():
            mean, influence = self.chain.mean_and_influence(cores)
            value[owner] += mean
            influences[:, owner] += influence.ravel()
        if self.is_limit:
            rounding = _MEAN_ROUNDING * np.ptp(problem.ranges, axis=0)
            for end in problem.ranges:
                value = np.where(abs(value - end) < rounding, end, value)
        return value, influences

    @cached_property
    def _scores(self) -> np.ndarray:
        """[word, parameter]"""
        features = self._words.features.toarray().reshape(*self.chain.step.shape, -1)
        return scores(self.chain.step, self.chain.long_run, features).reshape(self._words.size, -1)

    def _with_scores(self, functions: np.ndarray) -> np.ndarray:
        """E[score · function]: [parameter, function]."""
        return (self._scores.T * self.chain.table.ravel()) @ functions

    def slope(self) -> np.ndarray:
        """Of θ̂ and then each E f, in Φ̂."""
        of_theta = inverse(self._with_scores(self._scores))
        return np.vstack([of_theta, self._with_scores(self._influences).T @ of_theta])

    def _parts(self, influences: np.ndarray) -> np.ndarray:
        """[region, word, function]. A submodel keeps only what its own scores explain."""
        law = self.chain.table
        if not self._words.is_full:
            by_history = influences.reshape(*law.shape, -1)
            of_class = np.einsum("hs,hsf->hf", self.chain.step, by_history)
            root = np.sqrt(law.reshape(-1, 1))
            sizes = abs(self._words.features).max(axis=0).toarray()
            unit = self._scores / sizes
            explained = unit @ linalg.pinv(root * unit, atol=_LEAST_SCORE) @ (root * influences)
            influences = explained + np.repeat(of_class, law.shape[1], axis=0)
        return self._problem.tables.linearised(self._table, law, influences)

    @cached_property
    def _covariance(self) -> WindowCovariance:
        return WindowCovariance(self.chain, self._problem.overlaps)

    def _variances(self, weights: sparse.csr_array) -> np.ndarray:
        """Of each row of weights[function, word] times the logarithms of the steps on the face."""
        histories, states = self.chain.step.shape
        weights = weights * self._on_face
        same_history = sparse.kron(sparse.eye_array(histories), np.ones((states, 1)), "csr")
        by_history = weights @ same_history
        per_word = _reciprocal(self.chain.table.ravel())
        per_history = _reciprocal(self.chain.stationary)
        if self._words.is_full and not has_exact_variances(self._problem.tables, len(per_word)):
            limit = weights.power(2) @ per_word - by_history.power(2) @ per_history
            return np.maximum(limit, 0) / self._table.counts.sum()
        influences = weights * per_word - (by_history * per_history) @ same_history.T
        return self._covariance.of_words(self._parts(influences.T.toarray()))

    @property
    def shows_count_ratios(self) -> bool:
        """Counts that are not stationary still give a full family's transitions."""
        return self._words.is_full and (not self._table.is_raked or self.drifts)

    @cached_property
    def transition(self) -> np.ndarray:
        """[history, state]. A row is NaN if nothing is known of its history."""
        step = ratios(self._table.counts) if self.shows_count_ratios else self.chain.step
        return np.where(step.any(axis=1, keepdims=True), step, np.nan)

    @cached_property
    def trials(self) -> np.ndarray:
        """[history, state]: the binomial trials that would give each transition its variance."""
        step = self.chain.step
        occurrences = self._table.counts.sum(axis=1, keepdims=True) * np.ones(step.shape)
        if self.shows_count_ratios:
            return occurrences
        variance = self._variances(sparse.diags_array(step.ravel(), format="csr"))
        with np.errstate(divide="ignore", invalid="ignore"):
            trials = step * (1 - step) / variance.reshape(step.shape)
        return np.where((step > 0) & (step < 1), trials, occurrences)

    @cached_property
    def drifts(self) -> bool:
        return drift_p_value(self._table.counts) < DRIFT_LEVEL

    def _statistics_covariance(self) -> list[np.ndarray]:
        """Of (T, f̂): on the window, and in the limit."""
        problem = self._problem
        parts = self._parts(self._influences)
        regions, _, count = parts.shape
        core = np.moveaxis(parts, 0, 1).reshape(len(self.chain.step), 1, -1, regions * count)
        of_table = Averages([core], np.repeat(np.arange(regions), count), self._words.order)
        owners = [*range(count)] * regions + [count + owner for owner, _ in problem.terms]
        sums = np.eye(2 * count)[:, owners]
        found = self._covariance.of_averages([of_table, *problem.term_averages])
        return [transformed(sums, covariance) for covariance in found]

    def uncertainty(self, tested: np.ndarray) -> Uncertainty:
        """Without the axis of replicates. `tested` marks the statistics outside the span."""
        count = len(self.value)
        on_window, limit = self._statistics_covariance()
        less = np.hstack([-np.eye(count), np.eye(count)])
        difference = transformed(less, on_window)
        difference_limit = diagonal(transformed(less, limit))
        stderr, empirical = np.sqrt(abs(diagonal(on_window))).reshape(2, count)
        asymptotic, empirical_asymptotic = np.sqrt(abs(diagonal(limit))).reshape(2, count)
        theta_stderr = np.sqrt(self._variances(self._to_theta))
        if self.is_limit:
            placements = self._table.counts.sum()
            width = np.ptp(self._problem.ranges, axis=0)
            least = _UNSEEN_OCCURRENCES * width / placements
            size = abs(self._influences).max(axis=0, where=self._on_face[:, None], initial=0)
            spread = asymptotic * placements**0.5
            is_certain = spread <= _ROUNDING**0.5 * size + _ROUNDING * width
            stderr, empirical = np.where(
                is_certain, np.maximum([stderr, empirical], least), [stderr, empirical]
            )
            # On the face f̂ may equal T. It then says nothing, and if all do there is no test.
            is_tied = is_certain | (difference_limit <= _TIED * empirical_asymptotic**2)
            difference += np.diag(is_tied * least**2)
            if is_tied[tested].all():
                difference[:] = np.nan
            is_estimated = np.isfinite(self.theta) & (theta_stderr > _ROUNDING**0.5 / placements)
            theta_stderr[~is_estimated] = np.nan
        return Uncertainty(
            theta_stderr=theta_stderr,
            stderr=stderr,
            stderr_asymptotic=asymptotic,
            empirical_stderr=empirical,
            empirical_stderr_asymptotic=empirical_asymptotic,
            difference_covariance=difference,
            difference_variance_asymptotic=difference_limit,
        )


def _reciprocal(shares: np.ndarray) -> np.ndarray:
    return 1 / np.where(shares > 0, shares, np.inf)
