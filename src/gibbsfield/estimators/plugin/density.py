"""Estimates of the joint density of a few sites of a continuous field, and checks of them.

The estimate is a Legendre series whose coefficients are sample means. It needs no correction at
the ends of the interval, and ∫f p̂ is the empirical estimator of f's projection on polynomials.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from gibbsfield import limits
from gibbsfield.engines.choice import choose_engine
from gibbsfield.errors import InputError, LimitError
from gibbsfield.estimators.plugin.frequencies import (
    Series,
    alike,
    along_each,
    check_degree,
    default_degrees,
    legendre_series,
    placements,
    smoothness,
)
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.local import Term, offset_array
from gibbsfield.model.observed import check_in_interval, observed_array, recorded_boundary
from gibbsfield.model.states import Interval
from gibbsfield.sampling.sampler import is_periodic
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_UNIT = Interval(0.0, 1.0)
_GRID = 129


def _coefficients(moments: np.ndarray, interval: Interval) -> np.ndarray:
    """Turn the means of Legendre polynomials [row, a, b, …] into a density's coefficients."""
    norms = (interval.high - interval.low) / (2 * np.arange(moments.shape[-1]) + 1)
    return along_each(moments, np.diag(1 / norms))


def _check_size(sites: int, nodes: int) -> None:
    if nodes**sites > limits.TABLE_ENTRIES:
        raise LimitError(
            f"a density of {sites} sites needs more than {limits.TABLE_ENTRIES:,} coefficients; "
            "use fewer sites or a lower degree"
        )


@dataclass(frozen=True, eq=False)
class Density:
    """Σ coefficients[a, b, …]·P_a·P_b⋯, with the Legendre polynomials moved onto `interval`.

    It integrates to 1, but may be negative where data are scarce.
    """

    coefficients: np.ndarray
    interval: Interval

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def __call__(self, *values: ArrayLike) -> np.ndarray:
        """The density at one array of values for each site. The arrays are broadcast."""
        if len(values) != self.coefficients.ndim:
            raise InputError(f"this density needs {self.coefficients.ndim} values, one a site")
        columns = np.array(np.broadcast_arrays(*values), float)
        check_in_interval(columns, self.interval)
        units = list(self.interval.unit(columns).reshape(len(columns), 1, -1))
        return legendre_series(self.coefficients[None], units).reshape(columns.shape[1:])


def estimate_density(
    data: ArrayLike,
    offsets: Sequence[Sequence[int]],
    states: Interval = _UNIT,
    *,
    degree: int | None = None,
    boundary: str | None = None,
) -> Density:
    """Estimate the joint density of the sites at `offsets` from one field, NaN where unobserved.

    `degree` is that of the series in each site; by default log|V|/2 + 1, or more if the
    values fill little of the interval.
    """
    check_degree(degree)
    sites = offset_array(offsets)
    dim = sites.shape[1]
    values = observed_array(data, dim).astype(float)
    boundary = boundary or recorded_boundary(data, dim) or "infinite"
    if not isinstance(states, Interval):
        raise InputError(f"a density needs an Interval of states, not {states!r}")
    if values.ndim != dim:
        raise InputError(
            f"offsets must list sites of {values.ndim} whole numbers each, one for each axis of "
            f"the data, not {offsets!r}"
        )
    if len(np.unique(sites, axis=0)) < len(sites):
        raise InputError(f"the offsets {offsets!r} name a site twice")
    check_in_interval(values, states)
    window = Window(values.shape, is_periodic(boundary), ~np.isnan(values))
    fields, sites = Fields(values[None], states, window), sites - sites.min(axis=0)
    placements(window, sites)
    series = Series(states, degree or default_degrees(fields, states).item())
    _check_size(len(sites), len(series.values))
    return Density(_coefficients(series.moments(fields, sites), states)[0], states)


def _integral(term: Term, fields: Fields, interval: Interval, degree: int) -> np.ndarray:
    """∫ term·p̂, where p̂ estimates the joint density of the term's own sites."""
    series = Series(interval, degree, [term])
    _check_size(len(term.sites), len(series.values))
    return np.tensordot(
        series.law(fields, term.offsets), term.table(series.values), len(term.sites)
    )


def diagnostics(
    problem: EstimationProblem, theta: np.ndarray
) -> Callable[[Fields], dict[str, np.ndarray]]:
    """Measure the two conditions that the talk puts on a density estimate, for fields drawn at θ.

    `density_difference[replicate, statistic]` is √|V|·(∫f p̂ − the empirical estimator).
    `density_error[replicate]` is the largest error of p̂ for two sites adjacent on the last axis.
    """
    model, interval = problem.model, problem.model.states
    engine = choose_engine(model, [])
    if not isinstance(interval, Interval) or engine.is_monte_carlo:
        raise InputError("density estimates can be checked only for continuous states and d ≤ 2")
    for term in (term for function in problem.functions for term in function.terms):
        smoothness(term, interval)
    pair = np.outer([0, 1], np.arange(model.dim) == model.dim - 1)
    # A density's values need twice the nodes that its integrals do.
    count = min(2 * engine.nodes(theta, 1e-7)[0], 64 if model.dim == 1 else 16)
    masses = engine.joint_law(theta, None, [tuple(site) for site in pair.tolist()], count)
    at_nodes = legendre.legvander(interval.unit(np.array(interval.nodes(count))), count - 1)

    def on_grid(moments: np.ndarray) -> np.ndarray:
        # Chebyshev's points crowd to the ends, as a polynomial's extremes do.
        grid = legendre.legvander(np.cos(np.linspace(0, np.pi, _GRID)), moments.shape[-1] - 1)
        return along_each(_coefficients(moments, interval), grid.T)

    truth = on_grid(along_each(masses[None], at_nodes))

    def measure(fields: Fields) -> dict[str, np.ndarray]:
        integrals, errors = np.empty((len(fields), len(problem.functions))), np.empty(len(fields))
        for degree, rows, part in alike(fields, default_degrees(fields, interval)):
            for i, f in enumerate(problem.functions):
                terms = (_integral(term, part, interval, degree) for term in f.terms)
                integrals[rows, i] = sum(terms) + f.constant
            estimate = on_grid(Series(interval, degree).moments(part, pair))
            errors[rows] = abs(estimate - truth).max(axis=(1, 2))
        differences = fields.window.sites**0.5 * (integrals - fields.means(problem.functions))
        return {"density_difference": differences, "density_error": errors}

    return measure
