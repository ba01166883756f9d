"""What only figures need: theory between the design's points, a map of the gain, sample fields.

An output asks for one of these parts as its `extra_theory`, and the dataset then stores it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.estimators.registry import BASELINE, BOUND
from gibbsfield.model.model import Model
from gibbsfield.study import sweeps
from gibbsfield.study.design import Design

Theta = tuple[float, ...]
Theory = Mapping[str, Any]  # mean, limit_mean, limit_variance and limit_variance_error
# From θ, the estimators (None for the study's own) and a tolerance.
Predict = Callable[[Theta, Sequence[str] | None, float], Theory]

_TOLERANCE = 1e-3  # a relative error that is thinner than a line
_SLOW_TOLERANCE = 0.05  # for a slow engine: half of the map's narrowest band of colour
_CURVE_STEPS = 12  # along a sweep, at the least
_GAMMA_GRID = 161  # points an axis; γ is cheap, and its contour must be smooth
_GAIN_GRID = 14  # points an axis; an even count keeps off zero itself, where a bound may vanish
_CROWDING = 16  # the gain's grid is even within this share of the axis from zero, and then widens
_FRAME_LOG_ODDS = 4.0  # the frame's end along a field, where one state has 98% of the sites
_FRAME_BEYOND_REGION = 1.3  # its end, over the region's, along an axis where the region has one
_FRAME_BEYOND_POINTS = 1.05  # and over the study's own θ
_ERRORS_FROM_ZERO = 3  # a bound within so many of its own errors of zero gives no gain
_EXAMPLE_SIDE = 64  # single sites can still be seen in a panel
_EXAMPLE_PATHS = 16

_CURVES = {
    "mean": ("curve", "statistic"),
    "limit_mean": ("curve", "estimator", "statistic"),
    "limit_variance": ("curve", "estimator", "statistic"),
}


def compute(design: Design, parts: Sequence[str], predict: Predict) -> xr.Dataset:
    """The costly share of the `parts`. Its curves hold only the points between the design's."""
    found = xr.Dataset()
    if "curves" in parts and _is_quick(design):
        points = _between(design)
        found.update(_curves(design, {p: predict(p.theta, None, _TOLERANCE) for p in points}))
    if "gain_map" in parts:
        found.update(_gain_map(design, predict))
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


def _is_quick(design: Design) -> bool:
    from gibbsfield.engines.choice import choose_engine  # `complete` need not wait for numba

    return not choose_engine(design.model, list(design.statistics.values())).is_slow


def _between(design: Design) -> Iterator[sweeps.Point]:
    """Points that cut each sweep's gaps into steps of at most 1/_CURVE_STEPS of its length."""
    lines = defaultdict(set)
    for point in design.swept_points:
        lines[point.sweep, point.swept].add(point.theta)
    for (sweep, swept), thetas in lines.items():
        ordered = sorted(thetas, key=lambda theta: theta[swept])
        length = ordered[-1][swept] - ordered[0][swept]
        for left, right in pairwise(ordered):
            share = (right[swept] - left[swept]) / length
            steps = int(np.ceil(round(_CURVE_STEPS * share, 6)))  # rounding must not add a step
            for theta in np.linspace(left, right, steps + 1)[1:-1]:
                yield sweeps.Point(sweeps.tidy(theta), sweep, swept)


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


def _gamma(model: Model, thetas: np.ndarray) -> np.ndarray:
    return model.influences(thetas).sum(axis=1)


def _frame(design: Design, parameter: int) -> tuple[float, float]:
    """The map's ends along one parameter's axis. Along a field, Dobrushin's region has none."""
    model = design.model
    unit = np.eye(2)[parameter]
    farthest = _FRAME_LOG_ODDS / model.max_log_odds(unit[None])[0]
    steps = np.linspace(-1, 1, _GAMMA_GRID) * farthest
    inside = _gamma(model, steps[:, None] * unit) < 1
    region = steps if inside.all() else _FRAME_BEYOND_REGION * steps[inside]
    own = [_FRAME_BEYOND_POINTS * point.theta[parameter] for point in design.points]
    return min(*region, *own), max(*region, *own)


def _crowded(low: float, high: float) -> np.ndarray:
    """A grid that is finest near zero, where the gain peaks."""
    scale = (high - low) / _CROWDING
    first, last = np.arcsinh([low / scale, high / scale])
    return scale * np.sinh(np.linspace(first, last, _GAIN_GRID))


def _gain_map(design: Design, predict: Predict) -> xr.Dataset:
    """The first parameter runs along y, and the second along x."""
    model = design.model
    grids = {}
    coords = {}
    for parameter, axis in enumerate("yx"):
        ends = _frame(design, parameter)
        grids[f"map_{axis}"] = np.linspace(*ends, _GAMMA_GRID)
        grids[f"gain_{axis}"] = _crowded(*ends)
        for name in f"map_{axis}", f"gain_{axis}":
            coords[name] = (name, grids[name], {"parameter": model.parameters[parameter]})

    def gamma_on(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return _gamma(model, np.array(list(product(y, x)))).reshape(len(y), len(x))

    gain = np.full((_GAIN_GRID, _GAIN_GRID, len(design.statistics)), np.nan)
    tolerance = _TOLERANCE if _is_quick(design) else _SLOW_TOLERANCE
    for row, column in np.argwhere(gamma_on(grids["gain_y"], grids["gain_x"]) < 1):
        theory = predict(
            (grids["gain_y"][row], grids["gain_x"][column]), [BASELINE, BOUND], tolerance
        )
        variance, bound = np.asarray(theory["limit_variance"])
        positive = bound > _ERRORS_FROM_ZERO * np.asarray(theory["limit_variance_error"])[1]
        gain[row, column, positive] = variance[positive] / bound[positive]
    variables = {
        "map_gamma": (("map_y", "map_x"), gamma_on(grids["map_y"], grids["map_x"])),
        "map_gain": (("gain_y", "gain_x", "statistic"), gain),
    }
    return xr.Dataset(variables, coords)


def _example(design: Design, theta: Theta) -> np.ndarray:
    """State values on a plane of the field; for d = 1, a few paths as rows."""
    dim = design.model.dim
    if dim == 1:
        return design.example_fields(theta, (_EXAMPLE_SIDE,), _EXAMPLE_PATHS)
    slab = (2,) * (dim - 2) + (_EXAMPLE_SIDE, _EXAMPLE_SIDE)
    return design.example_fields(theta, slab, 1)[(0,) * (dim - 1)]
