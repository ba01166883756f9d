"""How much theory a study's figures may have, and how long it takes, from the config alone.

The budgets are held against `Engine.work`, whose unit is about a second but which reads no clock.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from gibbsfield.model.local import total_span
from gibbsfield.model.model import Model
from gibbsfield.study import sweeps
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import tidy

CURVE_SECONDS = 3.0  # for all the curves of a study
MAP_SECONDS = 40.0  # only wide statistics need so much
DOTS = 6  # along each axis of a map whose theory is simulated; even, to keep off zero
_GAMMA_SECONDS = 6.0  # for the boundary of Dobrushin's region
_GAMMA_GRID = (15, 161)  # points an axis: the fewest that show its shape, and enough to be smooth
_WIDEST_GAP = 1 / 16  # of a sweep; a cubic spline is then right to about a thousandth

# Times on one core of a laptop, good to a factor of two or three.
_LEAST_SECONDS = 0.003  # of one θ, and of each small statistic of the planar Ising model
_SMALL_SPAN = 2  # summed over the axes
_GROWTH_WITH_SPAN = 6  # in a statistic's cost, for each further site
_CHAIN_SECONDS = 1e-9  # times the cube of a chain's number of histories
_USUAL_NODES = {1: 32, 2: 6}  # that stand for an interval of states, by dimension
_USUAL_MAP_POINTS = 350
_INTERPOLATION_SECONDS = 1.0
_CONTINUOUS_GAMMA_SECONDS = 0.015
_GAMMA_ENTRY_SECONDS = 1e-9  # for each difference between two conditional probabilities
_DOT_SECONDS = 2.5
_EXAMPLE_SECONDS = 0.05


def _point_seconds(design: Design) -> float:
    """Of a deterministic engine at one θ, to the accuracy of a figure."""
    model = design.model
    states = _USUAL_NODES[model.dim] if model.continuous else len(model.finite_states)
    if model.dim == 1:
        histories = float(states) ** int(model.reach[0])
        return _LEAST_SECONDS + _CHAIN_SECONDS * histories**3
    spans = np.array([total_span([each]).sum() for each in design.statistics.values()])
    statistics = (_GROWTH_WITH_SPAN ** np.maximum(spans - _SMALL_SPAN, 0.0)).sum()
    ising = 2 * 2  # states times parameters
    return _LEAST_SECONDS * statistics * (states * len(model.parameters) / ising) ** 1.5


def _gamma_seconds(model: Model) -> float:
    if model.continuous:
        return _CONTINUOUS_GAMMA_SECONDS
    neighbours = max(len(model.neighbours), 1)
    return _GAMMA_ENTRY_SECONDS * neighbours * float(len(model.finite_states)) ** (neighbours + 2)


def gamma_grid(model: Model) -> int:
    """The points along each axis of the map of γ."""
    return int(np.clip(np.sqrt(_GAMMA_SECONDS / _gamma_seconds(model)), *_GAMMA_GRID))


def points_between(design: Design) -> list[sweeps.Point]:
    """Points that fill the gaps of the sweeps, the widest first, so that any first few serve."""
    if design.model.dim > 2 or design.study.generator:
        return []  # the theory would be simulated, or does not describe the fields
    lines = defaultdict(set)
    for point in design.swept_points:
        lines[point.sweep, point.swept].add(point.theta)
    found = []
    for (sweep, swept), thetas in lines.items():
        ordered = np.array(sorted(thetas, key=lambda theta: theta[swept]))
        length = np.ptp(ordered[:, swept])
        for left, right in pairwise(ordered):
            for share, theta in _halvings(left, right, (right[swept] - left[swept]) / length):
                found.append((share, sweeps.Point(tidy(theta), sweep, swept)))
    found.sort(key=lambda each: -each[0])
    # A chain's engine counts no work, so the forecast must hold it to the budget.
    cost = _point_seconds(design) if design.model.dim == 1 else _LEAST_SECONDS
    return [point for _, point in found[: int(CURVE_SECONDS / cost)]]


def _halvings(
    left: np.ndarray, right: np.ndarray, share: float
) -> Iterator[tuple[float, np.ndarray]]:
    """Midpoints, each with the share of the sweep that its gap takes."""
    if share > _WIDEST_GAP and not np.isclose(share, _WIDEST_GAP):
        middle = (left + right) / 2
        yield share, middle
        yield from _halvings(left, middle, share / 2)
        yield from _halvings(middle, right, share / 2)


def _map_seconds(design: Design) -> float:
    boundary = gamma_grid(design.model) ** 2 * _gamma_seconds(design.model)
    if design.model.dim > 2:
        return boundary + DOTS**2 * _DOT_SECONDS
    theory = min(_USUAL_MAP_POINTS * _point_seconds(design), MAP_SECONDS)
    return boundary + theory + _INTERPOLATION_SECONDS


def seconds(design: Design, parts: Sequence[str]) -> float:
    """Of `figure_theory.compute`."""
    total = 0.0
    if "curves" in parts and (points := points_between(design)):
        total += min(len(points) * _point_seconds(design), CURVE_SECONDS)
    if "gain_map" in parts:
        total += _map_seconds(design)
    if "fields" in parts:
        total += len(design.points) * _EXAMPLE_SECONDS
    return total
