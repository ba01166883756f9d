"""Find a thinning at which the model fits data that are too smooth to have a fit as they are."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from math import ceil

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status
from gibbsfield.linalg import inverse
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

# Adjacent sites that are more strongly correlated than this lie outside Dobrushin's region, whose
# edge is at 0.31 for the Ising model. That spares the pseudo-likelihood of large fields.
SMOOTH = 0.35
_FEW_SITES = 2**12  # whose pseudo-likelihood costs nothing
_MIN_SITES = 64  # a fit to fewer would be no remedy
# The pseudo-likelihood is not the fit, so longer steps may have to be tried.
_STEP_GROWTH = 1.15
_TRIES = 4
_FIT_ERROR = 0.01  # in standard errors; that a fit exists needs few digits
_WORK = 1.0  # of each try, in `Engine.work`; a fit inside the region takes far less
# Past this many parameters an exact engine's slopes alone take seconds, and the fit is simulated.
_MAX_EXACT_PARAMETERS = 8
_TORUS_RANGES = 12  # a torus's side, in ranges of the model
_SIMULATED_SITES = 2**18
_MIN_TORI_PER_PARAMETER = 16  # for a covariance that Newton's steps can use
_SWEEPS = 48  # inside Dobrushin's region, the chain has long forgotten its start
_SIMULATED_STEPS = 6
_SETTLED = 4  # times the χ² that the simulation's own noise gives


@dataclass(frozen=True)
class Thinning:
    """The model was fitted to every `step`-th site along each axis."""

    step: int
    sites: int
    gamma: float


def find_thinning(problem: EstimationProblem, thinned: Callable[[int], Fields]) -> Thinning | None:
    """Aim at the least step that brings θ̂ inside Dobrushin's region, and fit the model there.

    `thinned` gives the data at a step. The pseudo-likelihood, which is cheap, guides the search.
    """
    model = problem.model

    @cache
    def usable(step: int) -> Fields | None:
        try:
            fields = thinned(step)
            problem.moments(fields)
            fields.means(problem.functions)
        except InputError:  # a term no longer fits on the observed sites
            return None
        return fields if fields.window.sites >= _MIN_SITES else None

    guesses: dict[int, np.ndarray] = {}

    @cache
    def rough_gamma(step: int) -> float:
        fields = usable(step)
        if fields is None:
            return np.inf
        if fields.window.sites > _FEW_SITES and fields.lag_one_correlation.mean() > SMOOTH:
            return np.inf
        theta, exists = PseudoLikelihood(model, fields).maximise()
        if not exists[0]:  # as when thinning has lost a rare state
            return np.inf
        guesses[step] = theta
        return float(model.influences(theta).sum())

    step = 2
    while usable(step) is not None and rough_gamma(step) >= 1:
        step *= 2
    steps = range(step // 2 + 1, step + 1)
    weak_enough = bisect_left(steps, True, key=lambda k: usable(k) is None or rough_gamma(k) < 1)
    least = steps[weak_enough]

    def candidates() -> Iterator[int]:
        step = least
        while usable(step) is not None:
            if rough_gamma(step) < 1:
                yield step
            step = ceil(step * _STEP_GROWTH)
        # If the sites run out first, a fit outside the region is still a fit.
        yield from sorted((k for k in guesses if rough_gamma(k) >= 1), key=rough_gamma)

    for step in islice(candidates(), _TRIES):
        fields = usable(step)
        if fields is not None and (theta := _fit(problem, fields, guesses[step])) is not None:
            return Thinning(step, fields.window.sites, model.gamma(theta))
    return None


def _fit(problem: EstimationProblem, fields: Fields, start: np.ndarray) -> np.ndarray | None:
    """Solve U(θ) = Φ̂, from the one row of `start`."""
    moments = problem.moments(fields)
    engine = replace(problem, statistics={}).engine
    if engine.is_slow or len(problem.model.basis) > _MAX_EXACT_PARAMETERS:
        return _simulated_fit(problem, moments[0], start[0])
    sites = fields.window.sites
    found = solve(engine, moments, start, sites, _FIT_ERROR / sites**0.5, _WORK)
    return found.value[0] if found.status[0] == Status.OK else None


def _simulated_fit(
    problem: EstimationProblem, moments: np.ndarray, theta: np.ndarray
) -> np.ndarray | None:
    """Newton's steps on plain sweeps of small tori, which cost far less than exact draws.

    They can be trusted only inside Dobrushin's region, so no fit is found outside it.
    """
    model = problem.model
    torus = Window(tuple((_TORUS_RANGES * np.maximum(model.reach, 1)).tolist()), periodic=True)
    count = max(_SIMULATED_SITES // torus.sites, _MIN_TORI_PER_PARAMETER * len(theta))
    for _ in range(_SIMULATED_STEPS):
        if not np.isfinite(theta).all() or model.gamma(theta) >= 1:
            return None
        sampler = Sampler(model, theta, torus.shape, periodic=True, sweeps=_SWEEPS)
        drawn = sampler.draw(problem.seed, 0, count, Stream.MONTE_CARLO_ENGINE)
        averages = Fields(drawn, model.states, torus).means(model.basis)
        information = torus.sites * np.atleast_2d(np.cov(averages.T))
        gap = moments - averages.mean(axis=0)
        step = inverse(information) @ gap
        if count * torus.sites * (step @ gap) < _SETTLED * len(theta):
            return theta
        theta = theta + step
    return None
