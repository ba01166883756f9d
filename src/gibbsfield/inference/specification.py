"""Hausman's specification test (Econometrica 46, 1978): do f̂ and T differ by more than chance?"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gibbsfield.fitting.model_fit import ModelFit, ModelFitter
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.inference.reduced_statistics import reduced_problem
from gibbsfield.linalg import diagonal
from gibbsfield.windows.fields import Fields

# Edges add variance. Under this share of the limit's, it can only be noise in the edge terms.
_LEAST_SHARE_OF_LIMIT = 0.5
# The correlations are simulated to about this, so a smaller eigenvalue can't be told from zero.
_LEAST_EIGENVALUE = 0.005


@dataclass(frozen=True)
class PValues:
    each: np.ndarray  # [replicate, statistic]; NaN for one in the span, or of unknown variance
    joint: np.ndarray


def specification_test(problem: EstimationProblem, fields: Fields, fit: ModelFit) -> PValues:
    """`fit` is the problem's fit to the fields."""
    reduced = problem.shared(reduced_problem)
    if reduced is not problem:
        fit = reduced.shared(ModelFitter, fields.window)(fields, problem.moments(fields))
    empirical = fields.means(reduced.functions)
    uncertainty = fit.uncertainty
    covariance = uncertainty.difference_covariance
    least = _LEAST_SHARE_OF_LIMIT * abs(uncertainty.difference_variance_asymptotic)
    stderr = np.sqrt(np.maximum(diagonal(covariance), least) + fit.value_error**2)
    stderr[:, problem.in_span] = np.nan
    z = (empirical - fit.value) / stderr
    tested = np.flatnonzero(~problem.in_span)
    correlation = covariance / (stderr[:, :, None] * stderr[:, None])
    correlation = correlation[:, tested[:, None], tested]
    correlation[:, np.arange(len(tested)), np.arange(len(tested))] = 1
    joint = _joint(z[:, tested], correlation, reduced.shared(_rank))
    return PValues(2 * special.ndtr(-abs(z)), joint)


def _joint(z: np.ndarray, correlation: np.ndarray, rank: int) -> np.ndarray:
    """A χ² test, through the pseudo-inverse that keeps `rank` directions."""
    chi_squared = np.full(len(z), np.nan)
    if rank:
        usable = np.isfinite(correlation).all(axis=(1, 2)) & np.isfinite(z).all(axis=1)
        variances, directions = np.linalg.eigh(correlation[usable])
        components = (z[usable, None] @ directions[:, :, -rank:])[:, 0]
        variances = np.maximum(variances[:, -rank:], _LEAST_EIGENVALUE)
        chi_squared[usable] = (components**2 / variances).sum(axis=1)
    return special.chdtrc(rank, chi_squared)


def _rank(problem: EstimationProblem) -> int:
    """How many statistics are independent of the potentials and each other, up to equivalence."""
    return problem.model.span.count_outside(problem.functions)
