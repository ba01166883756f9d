"""Control variates for the estimators' variances: what each replicate records for them.

docs/precision.md has the method, and `window_variance` uses these records. All that is chosen here
is chosen on pilot fields, and nothing comes from the theory.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

import numpy as np

from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.inference.estimator_set import Columns
from gibbsfield.model.local import LocalFunction, Term, total_span
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.tile_sums import TileSums
from gibbsfield.windows.tiles import SHELLS, Tiles

_EACH = ("estimator", "statistic")
COLUMNS: dict[str, tuple[tuple[str, ...], str]] = {
    "linear_part": (_EACH, "sqrt(|V|) times the centred averages that best predict the estimate"),
    "near_products": (("shell", *_EACH), "the part of its square from each shell of tiles"),
}

# A regression on m averages over n fields leaves about m/n more unexplained than it need.
_FEWEST_FIELDS = 32
_FIELDS_PER_AVERAGE = 4
_MOST_AVERAGES = 64  # with more, the regression's fields would cost more than the control saves
_KEPT_SITES = 2**23  # of the pilot stay in memory, and show a shell to about 0.5% of the variance
_COLLINEAR = 1e-9  # a combination of averages that varies this little varies by rounding alone
_SMALLEST_TILE = 2  # single sites would cost more than drawing them
# If no shell from this one on holds more than this share of the variance, the covariance past the
# last shell is a few parts in 10,000.
_FIRST_OUTER_SHELL = 2
_OUTER_SHARE = 0.06
_NOISE = 2  # standard errors, by which the pilot may overstate a shell


class _Pilot:
    """One pass over pilot fields, of which the estimators see only the first `wanted`.

    Attributes:
        means: [field, function], the averages of `functions`.
        values: [field, estimator, statistic], the estimates.
        is_inexact: [estimator, statistic], where the estimates have a numerical error.
        kept: The first batches themselves.
    """

    def __init__(
        self,
        batches: Iterable[Fields],
        wanted: int,
        functions: list[LocalFunction],
        estimate: Callable[[Fields], Columns],
    ) -> None:
        self.kept = []
        means = []
        estimated = []
        seen = 0
        for fields in batches:
            if seen * fields.window.sites < _KEPT_SITES:
                self.kept.append(fields)
            means.append(fields.means(functions))
            _, first = next(fields.in_parts(wanted - seen))
            estimated.append(estimate(first))
            seen += len(fields)
            if seen >= wanted:
                break
        self.means = np.concatenate(means)
        self.values = np.concatenate([columns["value"] for columns in estimated])
        self.is_inexact = (estimated[0]["value_error"] > 0).any(axis=0)


class Controls:
    """Each estimator's linear part, and the tiles that it is summed over, for one scenario.

    `estimate` gives the estimators' columns. `model_range` is the longest distance over which sites
    of the simulated model interact.

    Attributes:
        slope_error: [estimator, statistic]: √|V| times the standard error that interpolation gives
            the estimator's standard deviation.
    """

    def __init__(
        self,
        problem: EstimationProblem,
        estimate: Callable[[Fields], Columns],
        model_range: int,
    ) -> None:
        batches = iter(problem.pilot())
        typical = next(batches)
        window = typical.window
        averages = _averages(problem, typical)
        terms = [term for average in averages for term in average]
        singly = [LocalFunction((term,)) for term in terms]
        wanted = max(_FEWEST_FIELDS, _FIELDS_PER_AVERAGE * len(averages))
        pilot = _Pilot(chain([typical], batches), wanted, singly, estimate)
        self._shape = pilot.values.shape[1:]

        membership = np.repeat(np.eye(len(averages)), list(map(len, averages)), axis=0)
        values = pilot.values.reshape(len(pilot.values), -1)
        weights = window.sites**0.5 * _regression(values, pilot.means[: len(values)], membership)
        self._sums = TileSums(terms, pilot.means.mean(axis=0), weights, typical.states, window)
        # Shell 1 then holds all overlapping placements, and no shell is empty for want of range.
        smallest = max(_SMALLEST_TILE, model_range, int(total_span(singly).max()))
        self.tiles = self._large_enough(pilot.kept, smallest)

        self.slope_error = np.where(
            pilot.is_inexact, window.sites**0.5 * problem.largest_slope_error(), 0
        )

    def __call__(self, fields: Fields) -> Columns:
        totals, shells = self._sums.products(fields, self.tiles)
        return {
            "linear_part": totals.reshape(len(fields), *self._shape),
            "near_products": shells.reshape(len(fields), SHELLS, *self._shape),
        }

    def _large_enough(self, pilot: list[Fields], smallest: int) -> Tiles:
        """The smallest tiles whose shells reach past the dependence, or across the window."""
        window = pilot[0].window
        for side in _growing(smallest):
            tiles = Tiles(window, side)
            if side * _FIRST_OUTER_SHELL >= max(window.shape):
                break
            if _fall_off(np.concatenate([self._sums.products(each, tiles)[1] for each in pilot])):
                break
        return tiles


def _fall_off(products: np.ndarray) -> bool:
    """Whether the outer shells of every sum are small."""
    shells = products.mean(axis=0)
    noise = _NOISE * products.std(axis=0) / len(products) ** 0.5
    small = abs(shells) - noise <= _OUTER_SHARE * abs(shells.sum(axis=0))
    return bool(small[_FIRST_OUTER_SHELL:].all())


def _growing(smallest: int) -> Iterator[int]:
    """Sides that grow by about √2, such as 2, 3, 4, 6, 8."""
    return (round(smallest * 2 ** (step / 2)) for step in count())


def _averages(problem: EstimationProblem, typical: Fields) -> list[list[Term]]:
    """The terms of each function that an estimator may be nearly linear in: the statistics, and
    the fitted model's potentials, weighed at the window's edges as Φ̂ weighs them.
    """
    model = problem.model
    functions = problem.functions
    if len(functions) + len(model.basis) <= _MOST_AVERAGES:
        # On an interval the edges' weights would cost more to evaluate than they explain.
        functions += model.basis if model.continuous else problem.moments.linearised(typical)
    placements = typical.window.placements
    return [[term for term in f.terms if placements(term.offsets).any()] for f in functions]


def _regression(values: np.ndarray, means: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Least-squares weights [term, value], which are equal for the terms of one average.

    `means` is [replicate, term], and `membership` [term, average].
    """
    # Its terms set an average's scale, since they may cancel to nothing but rounding error.
    scale = np.sqrt(means.var(axis=0) @ membership)
    standardising = membership / np.where(scale > 0, scale, np.inf)
    design = (means - means.mean(axis=0)) @ standardising
    slopes = np.linalg.lstsq(design, values - values.mean(axis=0), rcond=_COLLINEAR)[0]
    return standardising @ slopes
