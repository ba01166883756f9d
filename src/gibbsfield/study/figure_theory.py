"""What only figures need: theory between the design's points, a map of the gain, sample fields.

An output asks for one of these parts as its `extra_theory`, and the dataset then stores it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.engines.base import Accuracy, Evaluation
from gibbsfield.estimators.registry import BASELINE, BOUND
from gibbsfield.study import figure_costs, sweeps
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta

Theory = Mapping[str, Any]  # mean, limit_mean and limit_variance

_ACCURACY = Accuracy(mean=1e-7, covariance=1e-4)  # far thinner than a line
_EXAMPLE_SIDE = 64  # single sites can still be seen in a panel
_EXAMPLE_PATHS = 16

_CURVES = {
    "mean": ("curve", "statistic"),
    "limit_mean": ("curve", "estimator", "statistic"),
    "limit_variance": ("curve", "estimator", "statistic"),
}


def compute(design: Design, parts: Sequence[str]) -> xr.Dataset:
    """The costly share of the `parts`. Its curves hold only the points between the design's."""
    found = xr.Dataset()
    if "curves" in parts:
        found.update(_curves(design, _theory_between(design)))
    if "gain_map" in parts:
        from gibbsfield.study.gain_surface import gain_surface  # `complete` need not wait for numba

        found.update(gain_surface(design))
    if "fields" in parts:
        examples = np.array([_example(design, point.theta) for point in design.points], np.float32)
        found["example"] = (("theta", "example_row", "example_column"), examples)
    return found


def complete(
    design: Design, computed: xr.Dataset | None, theory_at: Callable[[Theta], Theory]
) -> xr.Dataset:
    """What `compute` gave, with the design's own points put into the curves."""
    curves = _curves(design, {point: theory_at(point.theta) for point in design.swept_points})
    others = xr.Dataset() if computed is None else computed
    if "curve" in others.dims:
        curves = xr.concat([curves, others[list(curves)]], "curve")
        others = others.drop_dims("curve")
    lines = list(dict.fromkeys(point.sweep for point in design.swept_points))
    line = [lines.index(sweep) for sweep in curves["curve_sweep"].values]
    order = np.lexsort((curves["curve_position"].values, np.array(line)))
    return curves.isel(curve=order).merge(others)


def _theory_between(design: Design) -> dict[sweeps.Point, Theory]:
    """The theory in the widest gaps of the sweeps, for as long as the budget of work lasts."""
    from gibbsfield.engines.choice import choose_engine

    engine = choose_engine(design.model, list(design.statistics.values()))
    theory = {}
    for point in figure_costs.points_between(design):
        if engine.work > figure_costs.CURVE_SECONDS:
            break
        run = engine.evaluate_without_simulation(np.array([point.theta]), _ACCURACY)
        if run.error[0] < _ACCURACY.covariance:
            theory[point] = _limits(design, run)
    return theory


def _limits(design: Design, run: Evaluation) -> Theory:
    """The limits that cost nothing beyond `run`. The others, which can take seconds, are NaN."""
    mean = run.mean[0, len(design.model.parameters) :]
    variances = {BASELINE: run.variance[0]}
    if design.study.fit is None:
        variances[BOUND] = run.bound[0]
    unknown = np.full_like(mean, np.nan)
    labels = design.estimator_labels
    return {
        "mean": mean,
        "limit_mean": [mean if label in variances else unknown for label in labels],
        "limit_variance": [variances.get(label, unknown) for label in labels],
    }


def _curves(design: Design, theory: Mapping[sweeps.Point, Theory]) -> xr.Dataset:
    if not theory:
        return xr.Dataset()
    variables: dict[str, Any] = {
        "curve_sweep": ("curve", [point.sweep for point in theory]),
        "curve_position": ("curve", [point.theta[point.swept] for point in theory]),
        "curve_gamma": ("curve", [design.model.gamma(point.theta) for point in theory]),
    }
    for name, dims in _CURVES.items():
        variables[f"curve_{name}"] = (dims, np.array([each[name] for each in theory.values()]))
    return xr.Dataset(variables)


def _example(design: Design, theta: Theta) -> np.ndarray:
    """State values on a plane of the field; for d = 1, a few paths as rows."""
    dim = design.model.dim
    if dim == 1:
        return design.example_fields(theta, (_EXAMPLE_SIDE,), _EXAMPLE_PATHS)
    slab = (2,) * (dim - 2) + (_EXAMPLE_SIDE, _EXAMPLE_SIDE)
    return design.example_fields(theta, slab, 1)[(0,) * (dim - 1)]
