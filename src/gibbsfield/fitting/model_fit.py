"""The model at θ̂ = U⁻¹(Φ̂) (Janžura 2014, §7), which estimators, tests and the bootstrap share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gibbsfield.fitting.covariance import Covariances, Uncertainty
from gibbsfield.fitting.interpolation import InterpolateOrSolve
from gibbsfield.fitting.maps import MomentsToFit
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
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


@dataclass(frozen=True, eq=False)
class ModelFit:
    """One fit for each replicate, read-only. Where there is none, its numbers are NaN."""

    moments: np.ndarray  # Φ̂: [replicate, parameter]
    theta: np.ndarray  # θ̂: [replicate, parameter]
    value: np.ndarray  # E f at θ̂: [replicate, statistic]
    value_error: np.ndarray  # numerical
    slope: np.ndarray  # of θ̂ and then each E f, in Φ̂
    gamma: np.ndarray
    status: np.ndarray
    find_uncertainty: Callable[[], Uncertainty] = field(repr=False)

    def __post_init__(self) -> None:
        _freeze(self)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Computed on first use, since it costs more than the fit."""
        found = self.find_uncertainty()
        _freeze(found)
        return found


class ModelFitter:
    """Fits a problem's model to fields on one window."""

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

    @cached_property
    def _covariances(self) -> Covariances:
        return Covariances(self._problem, self._window, self._fit.bulk)

    def _guesses(self, fields: Fields) -> np.ndarray:
        """A start for θ, and no guess at E f."""
        theta = _start(self._problem.model, fields)
        return np.pad(theta, [(0, 0), (0, len(self._problem.statistics))])

    def __call__(self, fields: Fields, moments: np.ndarray) -> ModelFit:
        found = self._fit(moments, lambda: self._guesses(fields))
        count = moments.shape[1]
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
            find_uncertainty=lambda: self._covariances(moments, found),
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
    if problem.effort.thorough or not model.continuous:
        gamma[known] = model.influences(theta[known]).sum(axis=1)
    elif model.dim > 1:
        gamma[known] = model.cliques.influences(theta[known], coarse=True).sum(axis=1)
    outside = (status == Status.OK) & is_outside_region(model, gamma)
    return gamma, np.where(outside, Status.OUTSIDE_DOBRUSHIN, status).astype(np.int8)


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
