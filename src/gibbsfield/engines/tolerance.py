"""What a `tolerance` promises, and the search for an accuracy that keeps that promise.

An engine's accuracy only sets its steps or its sample size. How large the errors then come out
depends on the model and the statistics, so they are measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from gibbsfield.engines.base import Accuracy, Evaluation
from gibbsfield.jackknife import standard_error
from gibbsfield.linalg import diagonal

Result = TypeVar("Result")

FINEST = 1e-9  # a difference of means cannot give B to more digits
# A bound can be zero, and then has no relative error. One below this share of B(f,f) is held to
# the error that this share would be allowed.
_SMALL_BOUND = 0.1
_MARGIN = 1.5  # errors do not fall quite in proportion to the accuracy
_REFINEMENTS = 2


def largest_ratio(errors: np.ndarray, sizes: np.ndarray) -> float:
    """The largest relative error, leaving out numbers that are unknown or zero."""
    known = np.isfinite(errors) & (sizes > 0)
    return float((errors[known] / sizes[known]).max(initial=0))


def size_of_bound(run: Evaluation) -> np.ndarray:
    """What the error of each bound is measured against."""
    return np.fmax(run.bound, _SMALL_BOUND * run.variance)


def error_of_variances(runs: Sequence[Evaluation]) -> float:
    """The largest relative error of any B(f,f), from runs that show their errors."""
    return largest_ratio(standard_error(np.array([run.variance for run in runs])), runs[0].variance)


def error_of_theory(runs: Sequence[Evaluation]) -> float:
    """The same, among the bounds and the diagonal of B(Φ,Φ) as well."""
    information = np.array([diagonal(run.information) for run in runs])
    bounds = np.array([run.bound for run in runs])
    return max(
        error_of_variances(runs),
        largest_ratio(standard_error(information), information[0]),
        largest_ratio(standard_error(bounds), size_of_bound(runs[0])),
    )


def refined(
    evaluate: Callable[[Accuracy], Result],
    error_of: Callable[[Result], float],
    aim: Accuracy,
    tolerance: float,
    finest: float = FINEST,
) -> Result:
    """Evaluate at `aim`, and then more finely, while the error is over `tolerance` and falls.

    `error_of` is NaN for a result that failed.
    """
    found = evaluate(aim)
    for _ in range(_REFINEMENTS):
        error = error_of(found)
        if not error > tolerance or aim.covariance <= finest:
            break
        aim = replace(aim, covariance=max(aim.covariance * tolerance / error / _MARGIN, finest))
        finer = evaluate(aim)
        if not error_of(finer) < error:
            break
        found = finer
    return found
