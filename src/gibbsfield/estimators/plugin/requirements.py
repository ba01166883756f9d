"""What the plug-in estimators need of a model and its statistics."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gibbsfield.checks import whole_number
from gibbsfield.errors import InputError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model import cliques
from gibbsfield.model.interactions import interactions
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Interval, States, Values
from gibbsfield.windows.window import Window

MAX_SERIES_DEGREE = 48  # of a density estimate; that of any term which counts as smooth
_TERM_TOLERANCE = 1e-9  # of a term's series, relatively; far below any window's standard error


def check_problem(name: str, problem: EstimationProblem, degree: int | None) -> None:
    """Refuse what no plug-in estimator can do."""
    states = problem.model.states
    if isinstance(states, Interval):
        # A `Model` on an interval is always nearest-neighbour.
        check_degree(degree)
        check_smooth(problem.functions, states)
        return
    for parameter, potential in problem.model.potential.items():
        if not _is_nearest_neighbour(potential, states):
            raise InputError(
                f"the {name} estimator needs a nearest-neighbour model, but in the potential "
                f"{parameter!r} sites interact that are not adjacent"
            )
    if degree is not None:
        raise InputError(f"the {name} estimator takes a degree only for continuous states")


def _is_nearest_neighbour(potential: LocalFunction, states: Values) -> bool:
    """Whether only adjacent sites interact, however the terms are written."""
    found = interactions(potential, states)
    extents = (np.ptp(support, axis=0).sum() for support in found.parts)
    return not found.wide_terms and all(extent <= 1 for extent in extents)


def check_degree(degree: int | None, most: int = MAX_SERIES_DEGREE) -> None:
    if degree is not None and whole_number("degree", degree, 1) > most:
        raise InputError(f"degree must be at most {most}, not {degree}")


def check_smooth(functions: Sequence[LocalFunction], interval: Interval) -> None:
    for term in terms_of(functions):
        polynomial_degree(term, interval)


def terms_of(functions: Sequence[LocalFunction]) -> list[Term]:
    return [term for function in functions for term in function.terms]


@lru_cache(maxsize=4096)
def polynomial_degree(term: Term, interval: Interval) -> int:
    """The degree in each site of a polynomial that stands for the term. A rough one is refused."""
    degree = cliques.degree(term, interval, _TERM_TOLERANCE)
    if degree is None:
        raise InputError(
            f"the term {term} is not smooth on the whole interval, so it cannot be integrated "
            "against a density estimate; use a smooth statistic or the empirical estimator"
        )
    return degree


def few_states(terms: Sequence[Term], states: States) -> Values:
    """The states, or the fewest Gauss nodes from which the terms can be interpolated."""
    if not isinstance(states, Interval):
        return states
    degree = max(1, *(polynomial_degree(term, states) for term in terms))
    return states.nodes(degree + 1)


def placements(window: Window, offsets: np.ndarray) -> np.ndarray:
    """Mark the corners at which all of `offsets` were observed; there must be some."""
    valid = window.placements(offsets)
    if not valid.any():
        raise InputError(
            f"the estimate needs the sites {offsets.tolist()} observed together, and they fit "
            f"nowhere on the observed sites of a window of shape {window.shape}"
        )
    return valid
