"""The model at θ̂ = U⁻¹(Φ̂) (Janžura 2014, §7), which estimators, tests and the bootstrap share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from gibbsfield.fitting.chains.fitter import WordFitter
from gibbsfield.fitting.chains.word_fit import WordFit
from gibbsfield.fitting.coexistence import needs_several_phases
from gibbsfield.fitting.covariance import Covariances, Uncertainty
from gibbsfield.fitting.interpolation import InterpolateOrSolve
from gibbsfield.fitting.maps import MomentsToFit
from gibbsfield.fitting.polynomial_surrogate import PolynomialSurrogate
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status
from gibbsfield.model.model import Model
from gibbsfield.model.region import is_outside_region
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_START_RIDGE = 1.0  # sites' worth of pull towards θ = 0, so that a start always exists
# A start is shrunk until γ is below this, which is short of the Ising model's transition at 1.41.
_STRONGEST_START = 1.2
_START_SHRINKAGE = 0.85
_MAX_SHRINKINGS = 20
_STARTING_FIELDS = 9  # of the pilot, whose median start serves its centre
# A chain's γ restricts nothing, and is left out past this many neighbourhoods × parameters.
_MAX_GAMMA_SIZE = 2**18


@dataclass(frozen=True, eq=False)
class ModelFit:
    """One fit for each replicate, read-only. Where there is none, its numbers are NaN.

    In a chain's limiting fit, some components of θ̂ are infinite, or NaN if nothing decides them.
    """

    moments: np.ndarray  # Φ̂: [replicate, parameter]
    theta: np.ndarray  # θ̂: [replicate, parameter]
    value: np.ndarray  # E f at θ̂: [replicate, statistic]
    value_error: np.ndarray  # numerical
    slope: np.ndarray  # of θ̂ and then each E f, in Φ̂
    gamma: np.ndarray
    status: np.ndarray
    find_uncertainty: Callable[[], Uncertainty] = field(repr=False)
    word_fits: Mapping[int, WordFit] = field(repr=False)  # by row, those that took no search
    surrogate: PolynomialSurrogate | None = field(repr=False)  # a batch's

    def __post_init__(self) -> None:
        _freeze(self)

    @property
    def is_regular(self) -> np.ndarray:
        """Whether samplers and engines can take θ̂: it is finite, and not of a large family."""
        searched = ~np.isin(np.arange(len(self.status)), list(self.word_fits))
        has_slope = np.isfinite(self.slope[:, 0, 0])
        return (self.status < Status.NO_SOLUTION) & (searched | has_slope)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Computed on first use, since it costs more than the fit."""
        found = self.find_uncertainty()
        _freeze(found)
        return found


class ModelFitter:
    """Fits a problem's model to fields on one window.

    A full Markov family needs no search, though a batch's surrogate is quicker still. Any chain's
    limiting fit comes from its words too.
    """

    def __init__(self, problem: EstimationProblem, window: Window) -> None:
        model = problem.model
        self._problem = problem
        words = problem.words_to_fit
        self._from_words = None
        if words is not None and WordFitter.reaches(words, window):
            self._from_words = WordFitter(words, problem.functions, window)
        is_closed_form = words is not None and words.is_full and problem.effort.thorough
        self._search = None if is_closed_form or model.is_large else _Search(problem, window)

    @property
    def slope_error(self) -> np.ndarray:
        """For each E f, that of the search's surrogate."""
        return self._search.slope_error if self._search else np.zeros(len(self._problem.statistics))

    def __call__(self, fields: Fields, moments: np.ndarray) -> ModelFit:
        count = moments.shape[1]
        found = self._search(fields, moments) if self._search else self._unsolved(len(fields))
        word_fits = {}
        if self._from_words:
            word_fits = self._from_words(fields, moments, found.status == Status.OK)
        found.status[list(word_fits)] = Status.NO_SOLUTION  # Nothing of the search stands there.
        found.value[list(word_fits)] = np.nan
        fitted = {row: fit for row, fit in word_fits.items() if fit is not None}
        find_uncertainty = partial(self._uncertainty, moments, found, fitted)
        if fitted:
            moments, found = self._with_word_fits(moments, found, fitted)
        theta = found.value[:, :count]
        gamma, status = judge_region(self._problem, theta, found.status)
        return ModelFit(
            moments=moments,
            theta=theta,
            value=found.value[:, count:],
            value_error=found.error[:, count:],
            slope=found.slope,
            gamma=gamma,
            status=status,
            find_uncertainty=find_uncertainty,
            word_fits=fitted,
            surrogate=self._search.surrogate if self._search else None,
        )

    def _unsolved(self, rows: int) -> Solution:
        """Its slope is NaN, and takes no memory however large the family."""
        parameters = len(self._problem.model.basis)
        outputs = parameters + len(self._problem.statistics)
        unsolved = Solution.blank(rows, outputs, 1)
        unsolved.slope = np.broadcast_to(np.nan, (rows, outputs, parameters))
        return unsolved

    def _with_word_fits(
        self, moments: np.ndarray, found: Solution, fits: Mapping[int, WordFit]
    ) -> tuple[np.ndarray, Solution]:
        is_large = self._problem.model.is_large
        moments = moments.copy()
        slope = found.slope if is_large else found.slope.copy()
        found = Solution(found.value.copy(), found.error.copy(), slope, found.status.copy())
        for row, fit in fits.items():
            moments[row] = fit.moments
            found.value[row] = np.concatenate([fit.theta, fit.value])
            found.error[row] = 0
            found.status[row] = Status.OK
            if not is_large:
                found.slope[row] = np.nan if fit.is_limit else fit.slope()
        return moments, found

    def _uncertainty(
        self, moments: np.ndarray, searched: Solution, fits: Mapping[int, WordFit]
    ) -> Uncertainty:
        if self._search:
            found = self._search.covariances(moments, searched)
        else:
            rows, parameters = moments.shape
            found = _unknown_uncertainty(rows, parameters, len(self._problem.statistics))
        own = {fit: fit.uncertainty(~self._problem.in_span) for fit in set(fits.values())}
        for row, fit in fits.items():
            for name, part in vars(own[fit]).items():
                if part is not None:
                    getattr(found, name)[row] = part
        return found


class _Search:
    """Newton's search for θ̂, or for a batch a surrogate of it."""

    def __init__(self, problem: EstimationProblem, window: Window) -> None:
        self._problem = problem
        self._window = window
        pilot = []
        guess = None
        for fields in problem.pilot():
            pilot.append(problem.moments(fields))
            if guess is None:
                _, first = next(fields.in_parts(_STARTING_FIELDS))
                guess = np.median(self._guesses(first), axis=0)
        self._fit = InterpolateOrSolve(MomentsToFit(problem, window.sites), pilot, guess)
        self.slope_error = self._fit.slope_error
        self.surrogate = self._fit.bulk

    @cached_property
    def covariances(self) -> Covariances:
        return Covariances(self._problem, self._window, self._fit.bulk)

    def _guesses(self, fields: Fields) -> np.ndarray:
        """A start for θ, and no guess at E f."""
        theta = _start(self._problem.model, fields)
        return np.pad(theta, [(0, 0), (0, len(self._problem.statistics))])

    def __call__(self, fields: Fields, moments: np.ndarray) -> Solution:
        # The first row alone nearly always settles this, at no cost to a batch.
        if all(needs_several_phases(self._problem, part).all() for part in (moments[:1], moments)):
            rows, parameters = moments.shape
            return Solution.blank(rows, parameters + len(self._problem.statistics), parameters)
        return self._fit(moments, lambda: self._guesses(fields))


def _unknown_uncertainty(rows: int, parameters: int, statistics: int) -> Uncertainty:
    def unknown(*shape: int) -> np.ndarray:
        return np.full((rows, *shape), np.nan)

    return Uncertainty(
        theta_stderr=unknown(parameters),
        stderr=unknown(statistics),
        stderr_asymptotic=unknown(statistics),
        empirical_stderr=unknown(statistics),
        empirical_stderr_asymptotic=unknown(statistics),
        difference_covariance=unknown(statistics, statistics),
        difference_variance_asymptotic=unknown(statistics),
    )


def judge_region(
    problem: EstimationProblem, theta: np.ndarray, status: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """γ at each row of θ, and the statuses with those outside Dobrushin's region marked.

    For continuous states γ is costly. Unless the effort is thorough it comes from a coarse grid,
    and is left out for a chain, where it restricts nothing.
    """
    model = problem.model
    gamma = np.full(len(theta), np.nan)
    known = np.isfinite(theta).all(axis=1)
    if not known.any() or (model.is_full_chain and has_costly_gamma(model)):
        return gamma, status.astype(np.int8)
    if problem.effort.thorough or not model.continuous:
        gamma[known] = model.influences(theta[known]).sum(axis=1)
    elif model.dim > 1:
        gamma[known] = model.cliques.influences(theta[known], coarse=True).sum(axis=1)
    outside = (status == Status.OK) & is_outside_region(model, gamma)
    return gamma, np.where(outside, Status.OUTSIDE_DOBRUSHIN, status).astype(np.int8)


def has_costly_gamma(model: Model) -> bool:
    """For a finite chain."""
    neighbourhoods = len(model.finite_states) ** int(2 * model.reach[0])
    return model.is_large or neighbourhoods * len(model.basis) > _MAX_GAMMA_SIZE


def _start(model: Model, fields: Fields) -> np.ndarray:
    """The pseudo-likelihood estimate, drawn back from where phases may coexist.

    Newton's steps cannot see the crease in the pressure there, and zigzag across it.
    """
    theta = PseudoLikelihood(model, fields).maximise(_START_RIDGE)[0]
    if model.dim == 1 or model.continuous:
        return theta
    for _ in range(_MAX_SHRINKINGS):
        strong = model.influences(theta).sum(axis=1) > _STRONGEST_START
        if not strong.any():
            break
        theta[strong] *= _START_SHRINKAGE
    return theta


def _freeze(record: object) -> None:
    for part in vars(record).values():
        if isinstance(part, np.ndarray):
            part.flags.writeable = False
