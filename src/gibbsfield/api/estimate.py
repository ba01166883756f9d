"""Estimate from observed fields."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.api.data import Data
from gibbsfield.checks import whole_number
from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.estimators.registry import caveats
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.advice import advise
from gibbsfield.inference.bootstrap import bootstrap as resample
from gibbsfield.inference.estimator_set import Columns, EstimatorSet, describe
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.local import Statistics, total_span
from gibbsfield.model.model import Model
from gibbsfield.windows.window import Window

_BATCH = 24  # replicates from which a chart costs less than solving each
_SMALL_WINDOW = 1024
_DRAWS = 999
_STATUS = np.array([status.name.lower() for status in Status], object)
_EXTRAS = {
    "sites": "observed sites",
    "bootstrap": "bootstrap draws behind the efficient intervals and the p-values, or 0",
    "advice": "whether to trust the efficient value",
    "trusted": "true if the advice is to use the efficient value",
}


def estimate(
    model: Model | str,
    data: Any,
    statistics: Statistics,
    *,
    estimators: Sequence[str] = ("empirical", "efficient"),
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
        estimators: Names, each with settings if wanted, as in "stochastic(enlargement=4)".
        boundary: "infinite" or "periodic". By default what `sample` recorded, or "infinite".
        level: The intervals' coverage. The advice tests the model at one minus this.
        pool: Take `data` as several fields, of any shapes, under one θ.
        intervals: False gives the values alone, which is several times faster.
        bootstrap: Draws for the efficient intervals and the p-values; 0 for none. By default 999
            for a single field of under 1,024 sites whose status is "ok", unless the theory is
            slow (simulated, or continuous states in d ≥ 2).
        engine: "auto" or "monte_carlo".
        progress: Called with the replicates done and their total.
        settings: Passed to the estimators that take them.
    """
    model, seed = as_model(model), whole_number("seed", seed, 0)
    named = model.statistics(statistics)
    if bootstrap is not None:
        whole_number("bootstrap", bootstrap, 0)
    observed = Data(model, data, boundary, pool, total_span([*model.basis, *named.values()]))
    random, done = np.random.default_rng(seed), 0
    columns: Columns = {}
    for window, rows in observed.groups():
        pilot = partial(observed.pilot, window, rows) if len(rows) >= _BATCH else None
        analysis = EstimatorSet(
            EstimationProblem(model, named, seed, engine, pilot), estimators, level, settings
        )
        for part, fields in observed.blocks(window, rows):
            found = analysis(fields, random, intervals)
            found["sites"] = np.full(len(part), window.sites)
            found["bootstrap"] = np.zeros(len(part), int)
            if intervals and "efficient" in analysis.estimators:
                _refine(analysis, window, found, bootstrap, alone=len(observed) == 1)
            for name, array in found.items():
                if name not in columns:
                    columns[name] = np.empty((len(observed), *array.shape[1:]), array.dtype)
                columns[name][part] = array
            done += len(part)
            if progress:
                progress(done, len(observed))
    result = _dataset(analysis, columns)
    result.attrs |= {"boundary": observed.boundary}
    return result if observed.batch else result.isel(replicate=0, drop=True)


def _refine(
    analysis: EstimatorSet, window: Window, found: Columns, draws: int | None, alone: bool
) -> None:
    """Do what is too costly for each replicate of a batch, unless it was asked for."""
    problem, labels = analysis.problem, list(analysis.estimators)
    if draws is None:
        cheap = not problem.engine.is_monte_carlo and not (
            problem.model.continuous and problem.model.dim > 1
        )
        small = window.sites < _SMALL_WINDOW
        draws = _DRAWS if alone and cheap and small and found["status"][0] == Status.OK else 0
    fitted = np.flatnonzero(found["status"] < Status.NO_SOLUTION)
    for row in fitted.tolist() if draws else ():
        found["bootstrap"][row] = draws * resample(analysis, window, found, row, draws)
    others = [label for label in labels if label not in ("empirical", "efficient")]
    if alone and others and found["status"][0] == Status.OK:
        theta, accuracy = found["theta"][0], Accuracy(1e-5, 1e-3, noise=0.02)
        truth = TheoryAtTheta(theta, accuracy, problem.engine.evaluate_with_errors(theta, accuracy))
        for label in others:
            variance = analysis.estimators[label].limit(truth).variance
            found["stderr_asymptotic"][0, labels.index(label)] = np.sqrt(variance / window.sites)


def _dataset(analysis: EstimatorSet, columns: Columns) -> xr.Dataset:
    problem, estimators = analysis.problem, analysis.estimators
    if "efficient" in estimators and "p_value" in columns:
        columns["advice"], columns["trusted"] = advise(
            columns, list(problem.statistics), analysis.level
        )
    for name in ("status", "outcome"):
        columns[name] = _STATUS[columns[name]]
    variables = {}
    for name, array in columns.items():
        dims, long_name = ((), _EXTRAS[name]) if name in _EXTRAS else describe(name)
        variables[name] = ("replicate", *dims), array, {"long_name": long_name}
    coords = {
        "estimator": list(estimators),
        "statistic": list(problem.statistics),
        "parameter": problem.model.parameters,
    }
    attrs = provenance(
        model=problem.model.describe(),
        statistics={name: str(function) for name, function in problem.statistics.items()},
        level=analysis.level,
        seed=str(problem.seed),
        caveat=caveats(estimators),
    )
    return xr.Dataset(variables, coords, attrs)
