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
from gibbsfield.engines.base import Engine
from gibbsfield.engines.choice import choose_engine
from gibbsfield.errors import InputError, LimitError
from gibbsfield.estimators.plugin import legendre_series
from gibbsfield.estimators.plugin.frequencies import Series, default_degrees
from gibbsfield.estimators.plugin.groups import by_degree
from gibbsfield.estimators.plugin.legendre_series import along_each
from gibbsfield.estimators.plugin.requirements import check_degree, check_smooth, placements
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.local import Term, offset_array
from gibbsfield.model.observed import check_in_interval, observed_array, recorded_boundary
from gibbsfield.model.states import Interval, States
from gibbsfield.sampling.sampler import is_periodic
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_UNIT = Interval(0.0, 1.0)

# The largest error is sought at Chebyshev's points, which crowd to the ends as a polynomial's
# extremes do. There are over twice as many as the highest degree.
_GRID = np.cos(np.linspace(0, np.pi, 129))
_TRUE_DENSITY_ERROR = 1e-7  # far below any estimate's
# The most nodes for the true density. In the plane the engine's cost rises steeply with them.
_MAX_NODES_OF_CHAIN = 64
_MAX_NODES_OF_PLANE = 16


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

    It is an orthogonal series estimate (Čencov 1962). It integrates to 1, but may be negative where
    data are scarce.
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
        return legendre_series.evaluate(self.coefficients[None], units).reshape(columns.shape[1:])


def estimate_density(
    data: ArrayLike,
    offsets: Sequence[Sequence[int]],
    states: States = _UNIT,
    *,
    degree: int | None = None,
    boundary: str | None = None,
) -> Density:
    """Estimate the joint density of the sites at `offsets` from one field, NaN where unobserved.

    Args:
        data: One field's values.
        offsets: The sites, such as `[(0, 0), (0, 1)]` for two that are adjacent.
        states: The interval in which the values lie.
        degree: That of the Legendre series in each site. By default log|V|/2 + 1 for |V| sites,
            or more if the values fill little of the interval.
        boundary: "infinite" or "periodic". By default what `sample` recorded, or "infinite".

    Returns:
        The density, as a function of one array of values for each site. It integrates to 1, but
        may be negative where data are scarce.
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
    fields = Fields(values[None], states, window)
    sites = sites - sites.min(axis=0)
    placements(window, sites)
    series = Series(states, degree or default_degrees(fields, states).item())
    _check_size(len(sites), len(series.values))
    return Density(_coefficients(series.moments(fields, sites), states)[0], states)


def _integral(term: Term, fields: Fields, interval: Interval, degree: int) -> np.ndarray:
    """∫ term·p̂, where p̂ estimates the joint density of the term's own sites."""
    series = Series(interval, degree, [term])
    _check_size(len(term.sites), len(series.values))
    masses = series.law(fields, term.offsets)
    return np.tensordot(masses, term.table(series.values), len(term.sites))


def _on_grid(moments: np.ndarray, interval: Interval) -> np.ndarray:
    """The density with these means of Legendre polynomials [row, a, b, …], on the grid."""
    polynomials = legendre.legvander(_GRID, moments.shape[-1] - 1)
    return along_each(_coefficients(moments, interval), polynomials.T)


def _true_moments(engine: Engine, theta: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """The means of the Legendre polynomials of two sites at θ: [1, a, b]."""
    interval = engine.model.cliques.interval
    for_integrals, _ = engine.nodes(theta, _TRUE_DENSITY_ERROR)
    most = _MAX_NODES_OF_CHAIN if engine.model.dim == 1 else _MAX_NODES_OF_PLANE
    # A density's values need twice the nodes that its integrals do.
    count = min(2 * for_integrals, most)
    masses = engine.joint_law(theta, None, [tuple(site) for site in pair.tolist()], count)
    polynomials = legendre.legvander(interval.unit(np.array(interval.nodes(count))), count - 1)
    return along_each(masses[None], polynomials)


def diagnostics(
    problem: EstimationProblem, theta: np.ndarray
) -> Callable[[Fields], dict[str, np.ndarray]]:
    """Measure the two conditions that the talk puts on a density estimate, for fields drawn at θ.

    `density_difference[replicate, statistic]` is √|V|·(∫f p̂ − the empirical estimator).
    `density_error[replicate]` is the largest error of p̂ for two sites adjacent on the last axis.
    """
    model = problem.model
    interval = model.states
    functions = problem.functions
    engine = choose_engine(model, [])
    if not isinstance(interval, Interval) or engine.is_monte_carlo:
        raise InputError("density estimates can be checked only for continuous states and d ≤ 2")
    check_smooth(functions, interval)
    pair = np.zeros((2, model.dim), np.int64)
    pair[1, -1] = 1
    truth = _on_grid(_true_moments(engine, theta, pair), interval)

    def measure(fields: Fields) -> dict[str, np.ndarray]:
        integrals = np.empty((len(fields), len(functions)))
        errors = np.empty(len(fields))
        for degree, rows, group in by_degree(fields, default_degrees(fields, interval)):
            for i, function in enumerate(functions):
                terms = (_integral(term, group, interval, degree) for term in function.terms)
                integrals[rows, i] = sum(terms) + function.constant
            estimate = _on_grid(Series(interval, degree).moments(group, pair), interval)
            errors[rows] = abs(estimate - truth).max(axis=(1, 2))
        differences = fields.window.sites**0.5 * (integrals - fields.means(functions))
        return {"density_difference": differences, "density_error": errors}

    return measure
