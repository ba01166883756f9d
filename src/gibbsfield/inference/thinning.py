"""Find a thinning at which the model fits data that are too smooth to have a fit as they are."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gibbsfield.errors import InputError, SamplingError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status
from gibbsfield.windows.fields import Fields

# Adjacent sites that are more strongly correlated than this lie outside Dobrushin's region, whose
# edge is at 0.31 for the Ising model. That spares the pseudo-likelihood of large fields.
SMOOTH = 0.35
_MIN_SITES = 64  # a fit to fewer would be no remedy
_RIDGE = 1.0  # sites' worth of pull towards θ = 0, so that the pseudo-likelihood has a maximum
_TRIES = 3
# In standard errors. That a fit exists needs few digits, and a simulation costs their square.
_FIT_ERROR = 0.01
_SIMULATED_FIT_ERROR = 0.5
_WORK = 1.0  # of each try, in `Engine.work`; a fit inside the region takes far less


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
        if fields is None or fields.lag_one_correlation.mean() > SMOOTH:
            return np.inf
        guesses[step] = PseudoLikelihood(model, fields).maximise(_RIDGE)[0]
        return float(model.influences(guesses[step]).sum())

    step = 2
    while usable(step) is not None and rough_gamma(step) >= 1:
        step *= 2
    steps = range(step // 2 + 1, step + 1)
    weak_enough = bisect_left(steps, True, key=lambda k: usable(k) is None or rough_gamma(k) < 1)
    least = steps[weak_enough]
    candidates = [k for k in range(least, least + _TRIES) if np.isfinite(rough_gamma(k))]
    # If the sites run out first, a fit outside the region is still a fit.
    candidates += sorted(set(guesses) - set(candidates), key=rough_gamma)
    for step in candidates[:_TRIES]:
        fields = usable(step)
        if fields is not None and (theta := _fit(problem, fields, guesses[step])) is not None:
            return Thinning(step, fields.window.sites, model.gamma(theta))
    return None


def _fit(problem: EstimationProblem, fields: Fields, start: np.ndarray) -> np.ndarray | None:
    engine = replace(problem, statistics={}).engine
    sites = fields.window.sites
    error = _SIMULATED_FIT_ERROR if engine.is_monte_carlo else _FIT_ERROR
    try:
        found = solve(engine, problem.moments(fields), start, sites, error / sites**0.5, _WORK)
    except SamplingError:
        return None
    return found.value[0] if found.status[0] == Status.OK else None
