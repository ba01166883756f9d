"""Estimate from observed fields."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.api.data import Data, Observations
from gibbsfield.api.transitions import take_transitions, transition_columns, with_transitions
from gibbsfield.checks import whole_number
from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.estimators import registry
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.effort import BATCH
from gibbsfield.fitting.problem import DataProblem, EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference import advice
from gibbsfield.inference.bootstrap import bootstrap as resample
from gibbsfield.inference.drift import withhold_stationary_fits
from gibbsfield.inference.estimator_set import Columns, EstimatorSet, Results, describe
from gibbsfield.inference.pooling import own_means, pooling_test
from gibbsfield.inference.thinning import SMOOTH, find_thinning
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.local import Statistics, total_span
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.pooled_stderr import site_shares

_LEAST_BATCH = 24  # replicates from which a surrogate costs less than solving each
_SMALL_WINDOW = 1024  # sites below which the normal intervals cover too seldom
_BOOTSTRAP_DRAWS = 999  # leave a 95% limit a Monte Carlo error of 0.08 standard errors
_LIMIT_ACCURACY = Accuracy(1e-5, 1e-3, noise=0.02)  # a standard error to three digits, or 1%
# The advice lists unlike fields' own values while that takes a few lines.
_MAX_FIELDS_LISTED = 12
_MAX_POTENTIALS_LISTED = 4
_STATUS_NAMES = np.array([status.name.lower() for status in Status], object)
_EXTRAS = {
    "sites": "observed sites",
    "bootstrap": "bootstrap draws behind the efficient intervals and the p-values, or 0",
    "p_pooled": "p-value of the test that the pooled fields share one law",
    "thinning": "for a single field with no fit, a thinning at which one was found, or 0",
    "advice": "what to report",
    "not_rejected": "true if the fit is ok, a test of the model ran, and no test rejected",
}


def estimate(
    model: Model | str,
    data: Observations,
    statistics: Statistics,
    *,
    estimators: Sequence[registry.EstimatorLike] = registry.DEFAULT,
    boundary: str | None = None,
    level: float = 0.95,
    seed: int = 0,
    pool: bool = False,
    intervals: bool = True,
    bootstrap: int | None = None,
    engine: str = "auto",
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Estimate the mean of each statistic, with intervals, the fitted θ and a test of the model.

    Args:
        data: State values, NaN where unobserved. An extra first axis holds replicates, which
            are estimated one by one.
        estimators: Names, each with settings if wanted, as in "stochastic(enlargement=4)"; or your
            own functions of a `Batch`.
        boundary: "infinite" or "periodic". By default what `sample` recorded, or "infinite".
        level: The intervals' coverage. The advice tests the model at one minus this.
        seed: Seeds whatever is simulated.
        pool: Take `data` as several fields, of any shapes, under one θ. `p_pooled` then tests
            whether they are alike, and the empirical interval allows for their differences.
        intervals: False gives the values alone, which is several times faster.
        bootstrap: Draws for the efficient intervals and the p-values; 0 for none. By default 999
            for a single field of under 1,024 sites whose status is "ok", unless the theory is
            slow (simulated, or continuous states in d ≥ 2).
        engine: "auto" or "monte_carlo".
        progress: Called with the replicates done and their total.
        settings: Passed to the estimators that take them.

    Returns:
        An xarray Dataset with `value`, `stderr`, `lower` and `upper` along `estimator` and
        `statistic`, the fitted `theta`, the test's `p_value`, and `advice` on what to report.
        docs/python.md lists every variable.
    """
    model = as_model(model)
    seed = whole_number("seed", seed, 0)
    named = model.statistics(statistics)
    if bootstrap is not None:
        whole_number("bootstrap", bootstrap, 0)
    chosen = registry.resolve_all(estimators, common=settings)
    observed = Data(model, data, boundary, pool, total_span([*model.basis, *named.values()]))
    alone = len(observed) == 1
    random = np.random.default_rng(seed)
    columns: Columns = {}
    done = 0
    for window, rows in observed.groups():
        problem = DataProblem(model, named, seed, engine)
        if len(rows) >= _LEAST_BATCH:
            problem = replace(problem, pilot=partial(observed.pilot, window, rows), effort=BATCH)
        estimator_set = EstimatorSet(problem, chosen, level)
        for part, fields in observed.blocks(window, rows):
            results = estimator_set.run(fields, random, intervals)
            results.columns["sites"] = np.full(len(part), window.sites)
            results.columns["bootstrap"] = np.zeros(len(part), int)
            results.columns.update(transition_columns(estimator_set, results))
            if intervals and estimator_set.fit_place is not None:
                by_default = _BOOTSTRAP_DRAWS if alone and _needs_bootstrap(results) else 0
                _add_bootstrap(
                    estimator_set, results, by_default if bootstrap is None else bootstrap
                )
                if alone:
                    _add_asymptotic_errors(estimator_set, results)
            withhold_stationary_fits(estimator_set, results.columns)
            _store(results.columns, part, columns, len(observed))
            done += len(part)
            if progress:
                progress(done, len(observed))
    if intervals:
        _add_advice(estimator_set, observed, results.replicates.observed, columns)
    transitions = take_transitions(columns)
    result = with_transitions(_dataset(estimator_set, columns), transitions, model)
    result.attrs["boundary"] = observed.boundary
    if observed.replicates is not None:
        result.coords["replicate"] = observed.replicates
    return result if observed.batch else result.isel(replicate=0, drop=True)


def _store(found: Columns, rows: np.ndarray, columns: Columns, replicates: int) -> None:
    for name, array in found.items():
        if name not in columns:
            # A user's estimator may give its θ for some blocks only.
            blank = np.nan if array.dtype.kind == "f" else 0
            columns[name] = np.full((replicates, *array.shape[1:]), blank, array.dtype)
        columns[name][rows] = array


def _needs_bootstrap(results: Results) -> bool:
    replicates = results.replicates
    small = replicates.observed.window.sites < _SMALL_WINDOW
    drawable = replicates.fit.status[0] == Status.OK and replicates.fit.is_regular[0]
    return small and drawable and not replicates.problem.engine.is_slow


def _add_bootstrap(estimator_set: EstimatorSet, results: Results, draws: int) -> None:
    """Replace the model's intervals and p-values, wherever the bootstrap can be done."""
    if not draws:
        return
    columns = results.columns
    fields, fit = results.replicates.observed, results.replicates.fit
    problem = estimator_set.problem.for_simulated_fields()
    for row in np.flatnonzero(fit.is_regular).tolist():
        found = resample(problem, fields, fit, row, draws, estimator_set.level)
        if found is not None:
            place = row, estimator_set.fit_place
            columns["lower"][place], columns["upper"][place] = found.value_limits
            columns["theta_lower"][row], columns["theta_upper"][row] = found.theta_limits
            columns["p_value"][row] = found.p_value
            columns["p_joint"][row] = found.p_joint
            columns["bootstrap"][row] = draws


def _add_asymptotic_errors(estimator_set: EstimatorSet, results: Results) -> None:
    """For a single field, take from the limit theory at θ̂ those that the estimators left out."""
    problem = estimator_set.problem
    replicates = results.replicates
    lacking = [
        (place, each)
        for place, each in enumerate(estimator_set.estimators)
        if each.traits.limit and replicates.estimate(each).stderr_asymptotic is None
    ]
    if not lacking or replicates.fit.status[0] != Status.OK or not replicates.fit.is_regular[0]:
        return
    theta = replicates.fit.theta[0].copy()
    runs = problem.engine.evaluate_with_errors(theta, _LIMIT_ACCURACY)
    asymptotics = Asymptotics(problem, TheoryAtTheta(theta, _LIMIT_ACCURACY, runs))
    for place, each in lacking:
        variance = each.limit(asymptotics).variance / replicates.observed.window.sites
        results.columns["stderr_asymptotic"][0, place] = np.sqrt(variance)


def _add_advice(
    estimator_set: EstimatorSet, observed: Data, fields: Fields, columns: Columns
) -> None:
    """`fields` is the last block. It is read only if there is one replicate, and so no other."""
    problem = estimator_set.problem
    level = estimator_set.level
    p_pooled = pooling_test(problem, fields)
    columns["p_pooled"] = np.full(len(observed), p_pooled)
    columns["not_rejected"] = advice.not_rejected(columns, level)
    columns["thinning"] = np.zeros(len(observed), int)
    paragraphs = []
    if p_pooled < 1 - level:
        paragraphs.append(advice.on_unlike_fields(p_pooled, _own_values(problem, observed, fields)))
    if fields.window.is_pooled and (remark := advice.on_few_fields(site_shares(fields.window))):
        paragraphs.append(remark)
    if estimator_set.fit_place is not None:
        columns["advice"] = advice.advise(columns, list(problem.statistics), problem.in_span, level)
        paragraphs.insert(0, columns["advice"][0])
        if len(observed) == 1 and _is_too_smooth(fields, columns["status"][0]):
            found = find_thinning(problem, observed.thinned)
            columns["thinning"][0] = found.step if found else 0
            paragraphs.insert(1, advice.on_thinning(found))
    if paragraphs:
        columns.setdefault("advice", np.empty(1, object))[0] = " ".join(paragraphs)


def _is_too_smooth(fields: Fields, status: int) -> bool:
    """Whether thinning might give a fit. A chain has no phase transition to get away from."""
    if len(fields.window.shape) == 1:
        return False
    # In a smooth image some states never meet, which can leave a large model with no solution.
    never_meet = status == Status.NO_SOLUTION and fields.lag_one_correlation.mean() > SMOOTH
    return never_meet or status == Status.NOT_CONVERGED


def _own_values(
    problem: EstimationProblem, observed: Data, fields: Fields
) -> dict[str, dict[str, float]]:
    if len(observed.pooled) > _MAX_FIELDS_LISTED:
        return {}
    functions = dict(problem.statistics)
    if len(problem.model.basis) <= _MAX_POTENTIALS_LISTED:
        functions |= {f"the potential {name}": f for name, f in problem.model.potential.items()}
    return {name: own_means(fields, dict(observed.pooled), f) for name, f in functions.items()}


def _dataset(estimator_set: EstimatorSet, columns: Columns) -> xr.Dataset:
    problem = estimator_set.problem
    for name in ("status", "outcome"):
        columns[name] = _STATUS_NAMES[columns[name]]
    variables = {}
    for name, array in columns.items():
        dims, long_name = ((), _EXTRAS[name]) if name in _EXTRAS else describe(name)
        variables[name] = ("replicate", *dims), array, {"long_name": long_name}
    coords = {
        "estimator": [each.label for each in estimator_set.estimators],
        "statistic": list(problem.statistics),
        "parameter": problem.model.parameters,
    }
    attrs = provenance(
        model=problem.model.describe(),
        statistics={name: str(function) for name, function in problem.statistics.items()},
        level=estimator_set.level,
        seed=str(problem.seed),
        caveat=registry.caveats(estimator_set.estimators),
    )
    return xr.Dataset(variables, coords, attrs)
