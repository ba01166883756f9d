"""Do pooled fields share one law? A test that uses the model only to choose what to compare.

It compares the fields' means of the states, the potentials and the statistics. If they differ,
distant sites of one field are more alike than sites of different fields. That is all that can tell
unlike fields from correlated sites, so both forms of the test look for it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np
from scipy import special

from gibbsfield.errors import InputError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.local import LocalFunction, total_span
from gibbsfield.model.states import Interval
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.near_pairs import MIN_DOF, NearPairs, near_pairs
from gibbsfield.windows.window import Window

# Past either limit the potentials are left out, and the states stand for them.
_MAX_POTENTIALS = 64
_MAX_VALUES = 2**28  # sites times potentials: 1 GiB
_ROUNDING = 1e-8  # relative; the contributions have single precision
_MIN_TEST_DOF = 3  # with fewer, the fields are too small beside their correlations for a test
_SHORT_SEQUENCE = 100  # sites, under which even its ends may be correlated
# The autoregression of short sequences. More lags would cost sites, above all where there are gaps.
_MAX_LAGS = 4
_MAX_REGRESSORS = 64
_ROWS_PER_REGRESSOR = 10
_DISTANT_SHARE = 1 / 3  # of a sequence's length, past which its earlier sites count as distant


def pooling_test(problem: EstimationProblem, fields: Fields) -> float:
    """The p-value for one replicate. It is NaN for a single field, or for too small ones."""
    if not fields.window.is_pooled:
        return np.nan
    own, statistics = _compared(problem, fields)
    p_value = _test(fields, [*own, *statistics])
    # A wide statistic may leave too few placements in short sequences.
    return _test(fields, own) if np.isnan(p_value) and statistics else p_value


def own_means(
    fields: Fields, places: Mapping[str, slice], function: LocalFunction
) -> dict[str, float]:
    """A function's plain average in each of the pooled fields that it fits in."""
    means = {}
    for name, rows in places.items():
        mask = fields.window.observed[rows]
        one = Fields(fields.data[:, rows], fields.states, Window(mask.shape, mask=mask))
        with suppress(InputError):
            means[name] = one.means([function]).item()
    return means


def _compared(
    problem: EstimationProblem, fields: Fields
) -> tuple[list[LocalFunction], list[LocalFunction]]:
    """The model's functions, whose span no spelling changes, and the statistics outside it."""
    model = problem.model
    own = []
    if not isinstance(model.states, Interval):
        origin = [(0,) * model.dim]
        own = [LocalFunction.from_table(origin, row) for row in np.eye(len(model.states))[1:]]
    count = len(model.basis)
    if own and (count > _MAX_POTENTIALS or count * fields.data.size > _MAX_VALUES):
        return own, problem.functions
    outside = list(compress(problem.functions, ~problem.in_span))
    return own + problem.moments.linearised(fields), outside


def _test(fields: Fields, functions: Sequence[LocalFunction]) -> float:
    series = _uncorrelated_series(fields, functions)
    if not len(series):
        return np.nan
    pairs = near_pairs(fields, total_span(functions))
    if series.ndim == 2 and (np.median(pairs.sizes) < _SHORT_SEQUENCE or pairs.dof < MIN_DOF):
        return _distant_past_test(fields, series, functions)
    if pairs.dof < _MIN_TEST_DOF:
        return np.nan
    return _variance_ratio_test(fields, series, pairs)


def _uncorrelated_series(fields: Fields, functions: Sequence[LocalFunction]) -> np.ndarray:
    """An orthonormal basis of the functions' site contributions, [series, *shape]."""
    window = fields.window
    series = np.zeros((len(functions), fields.data.size), np.float32)
    for row, function in zip(series, functions, strict=True):
        deviations = window.sites * fields.deviations(function.terms).ravel()
        means = fields.means([LocalFunction((term,)) for term in function.terms])
        if abs(deviations).max() > _ROUNDING * abs(means).sum():
            row[:] = deviations / abs(deviations).max()
    gram = np.einsum("js,ks->jk", series, series, dtype=float)
    return (_whitening(gram).astype(np.float32) @ series).reshape(-1, *window.shape)


def _whitening(covariance: np.ndarray) -> np.ndarray:
    """Rows that turn variables into uncorrelated ones of unit variance, without the dependent."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > _ROUNDING * variances[-1]
    return (directions[:, kept] / np.sqrt(variances[kept])).T


def _variance_ratio_test(fields: Fields, series: np.ndarray, pairs: NearPairs) -> float:
    """An analysis of variance, between the fields against within them. The series' variances are
    added, as in Dempster's test, so that there may be more series than degrees of freedom.
    """
    weights = pairs.far_share
    shares = pairs.sizes / pairs.sizes.sum()
    squares = (fields.window.field_sums(series) ** 2).sum(axis=0) / pairs.sizes
    expected = weights @ (1 - shares)
    between = weights @ squares / expected
    between_dof = expected**2 / (weights**2 @ (1 - 2 * shares) + (weights @ shares) ** 2)
    within = pairs.within(series)
    # Each series has unit length, so independent sites would give the trace below.
    independent = len(series) / fields.window.sites
    total = max(np.trace(within), _ROUNDING * independent)
    # How many series of equal variance these amount to, allowing for the noise in `within`.
    squared = (within**2).sum() - total**2 / pairs.dof
    count = np.clip(total**2 / max(squared, _ROUNDING * total**2), 1, len(series))
    return float(special.fdtrc(count * between_dof, count * pairs.dof, between / total))


def _distant_past_test(
    fields: Fields, series: np.ndarray, functions: Sequence[LocalFunction]
) -> float:
    """For short sequences: does a sequence's distant past predict a site beyond what the last few
    sites do? This is the score test of one more regressor in an autoregression.
    """
    window = fields.window
    values = series.T.astype(float)
    supports = {term.offsets.tobytes(): term.offsets for f in functions for term in f.terms}
    whole = np.logical_and.reduce([window.placements(each) for each in supports.values()])
    first = window.field_bounds[0]
    lengths = window.field_sums(window.observed[None])[0][window.field_of_row]
    rows, lags = _autoregression_rows(whole, first, lengths, len(series))
    # Rows with no distant past still help to fit the autoregression.
    distance = np.maximum(lags, _DISTANT_SHARE * lengths[rows]).astype(int)
    ends = np.maximum(rows - distance, first[rows])
    if np.count_nonzero(ends > first[rows]) < _ROWS_PER_REGRESSOR * len(series):
        return np.nan
    running = np.pad(np.cumsum(values, axis=0), [(1, 0), (0, 0)])
    past = (running[ends] - running[first[rows]]) / lengths[rows, None]

    recent = np.hstack([values[rows - lag] for lag in range(1, lags + 1)])
    recent -= recent.mean(axis=0)
    targets = np.hstack([values[rows], past])
    targets -= targets.mean(axis=0)
    slopes = np.linalg.pinv(recent.T @ recent, _ROUNDING, hermitian=True) @ (recent.T @ targets)
    innovations, news = np.hsplit(targets - recent @ slopes, 2)
    if np.square(innovations).sum() < _ROUNDING:  # no sequence ever changes, or all just cycle
        return np.nan
    # What a lasting shift of the series would add to the innovations.
    carried = slopes[:, : len(series)].reshape(lags, len(series), -1).sum(axis=0)
    shifts = news - news @ carried
    whiten = _whitening(innovations.T @ innovations)
    scores = ((innovations @ whiten.T) * (shifts @ whiten.T)).sum(axis=1)
    return float(special.ndtr(-scores.sum() / np.linalg.norm(scores))) if scores.any() else np.nan


def _autoregression_rows(
    whole: np.ndarray, first: np.ndarray, lengths: np.ndarray, series: int
) -> tuple[np.ndarray, int]:
    """The sites that follow `lags` sites at which all terms fit, and `lags`."""
    sites = np.arange(len(whole))
    last_break = np.maximum(np.maximum.accumulate(np.where(whole, -1, sites)), first - 1)
    predecessors = sites - last_break - 1
    usable = np.count_nonzero(predecessors >= 1)
    most = min(_MAX_LAGS, _MAX_REGRESSORS // series, int(_DISTANT_SHARE * np.median(lengths)))
    for lags in range(most, 1, -1):
        rows = np.flatnonzero(predecessors >= lags)
        if len(rows) >= max(usable / 2, _ROWS_PER_REGRESSOR * series * lags):
            return rows, lags
    return np.flatnonzero(predecessors >= 1), 1
