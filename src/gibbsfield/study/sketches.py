"""What only figures need: theory between the design's points, a map of the gain, sample fields."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np

from gibbsfield.engines.choice import choose_engine
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.study import sweeps
from gibbsfield.study.design import Design
from gibbsfield.study.predictions import predict

_TOLERANCE = 1e-3
_CURVE_POINTS = 12
_GAMMA_GRID, _GAIN_GRID = 161, 14
_FIELD_LOG_ODDS = 4.0
_EXAMPLE_SIDE, _EXAMPLE_ROWS = 64, 16


def members(design: Design) -> Iterator[tuple[str, Any]]:
    yield from _curves(design).items()
    if "gain_map" in design.study.show:
        yield from _gain_map(design).items()
    if "fields" in design.study.show:
        yield "example", np.array([_example(design, point.theta) for point in design.points])


def _cheap(design: Design) -> bool:
    model = design.model
    simulated = choose_engine(model, list(design.statistics.values())).is_monte_carlo
    return not simulated and (model.dim == 1 or not model.continuous)


def _between(design: Design) -> Iterator[sweeps.Point]:
    lines = defaultdict(list)
    for point in design.swept_points:
        lines[point.sweep, point.swept].append(point.theta)
    for (name, swept), thetas in lines.items():
        ordered = sorted(set(thetas), key=lambda theta: theta[swept])
        extent = ordered[-1][swept] - ordered[0][swept]
        for left, right in pairwise(ordered):
            parts = int(np.ceil(_CURVE_POINTS * (right[swept] - left[swept]) / extent - 1e-6))
            for theta in np.linspace(left, right, parts + 1)[1:-1]:
                yield sweeps.Point(sweeps.tidy(theta), name, swept)


def _curves(design: Design) -> dict[str, Any]:
    points = list(_between(design)) if design.study.shows_curves and _cheap(design) else []
    arrays: dict[str, Any] = {}
    for index, point in enumerate(points):
        found = predict(design, point.theta, design.study.estimators, _TOLERANCE)
        for name in ("mean", "limit_mean", "limit_variance"):
            arrays[f"curve/{index}/{name}"] = found[name]
    return arrays | {"curve": {"points": [(p.theta, p.sweep, p.swept) for p in points]}}


def _crowded(low: float, high: float) -> np.ndarray:
    """The gain peaks near zero. An even count keeps off zero itself, where a bound may vanish."""
    scale = (high - low) / 16
    first, last = np.arcsinh([low / scale, high / scale])
    return scale * np.sinh(np.linspace(first, last, _GAIN_GRID))


def _gain_map(design: Design) -> dict[str, np.ndarray]:
    """The second parameter runs along x and the first along y."""
    model = design.model

    def gamma(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        theta = np.array(list(product(y, x)))
        return model.influences(theta).sum(axis=1).reshape(len(y), len(x))

    # Dobrushin's region is unbounded along a field, so the frame is cut at some log-odds.
    ends = []
    for unit, own in zip(np.eye(2), np.array(list(design.gamma)).T, strict=True):
        steps = (
            np.linspace(-1, 1, _GAMMA_GRID) * _FIELD_LOG_ODDS / model.max_log_odds(unit[None])[0]
        )
        inside = model.influences(steps[:, None] * unit).sum(axis=1) < 1
        reach = np.concatenate([steps[inside] * (1 if inside.all() else 1.3), 1.05 * own])
        ends.append((reach.min(), reach.max()))
    map_y, map_x = (np.linspace(*pair, _GAMMA_GRID) for pair in ends)
    gain_y, gain_x = (_crowded(*pair) for pair in ends)
    gain = np.full((len(gain_y), len(gain_x), len(design.statistics)), np.nan)
    tolerance = _TOLERANCE if _cheap(design) else 0.05
    for row, column in np.argwhere(gamma(gain_y, gain_x) < 1):
        found = predict(
            design, (gain_y[row], gain_x[column]), ["empirical", "efficient"], tolerance
        )
        variance, bound = found["limit_variance"]
        positive = bound > 3 * found["limit_variance_error"][1]
        gain[row, column, positive] = variance[positive] / bound[positive]
    axes = {"map_y": map_y, "map_x": map_x, "gain_y": gain_y, "gain_x": gain_x}
    return axes | {"map_gamma": gamma(map_y, map_x), "map_gain": gain}


def _example(design: Design, theta: tuple[float, ...]) -> np.ndarray:
    """State values on a plane of the field; for d = 1, a few paths as rows."""
    model = design.model
    shape = (2,) * (model.dim - 2) + (_EXAMPLE_SIDE,) * min(model.dim, 2)
    count = _EXAMPLE_ROWS if model.dim == 1 else 1
    drawn = Sampler(model, np.array(theta), shape).draw(
        design.seed, 0, count, Stream.EXAMPLE_FIELDS
    )
    plane = drawn[(0,) * (model.dim - 1)]
    return (plane if model.continuous else np.array(model.finite_states)[plane]).astype(np.float32)
