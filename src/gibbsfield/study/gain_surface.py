"""The gain, B(f,f) over the bound, throughout Dobrushin's region of a model with two parameters.

The gain has poles and sharp ridges, and so cannot be interpolated. But its reciprocal is the sum
of the squared correlations of f with the orthonormalised potentials, and these are smooth. They
are interpolated by polyharmonic splines (Duchon 1977), with nodes added where the gain is in doubt.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr
from scipy import ndimage
from scipy.interpolate import RBFInterpolator, interpn
from scipy.spatial import KDTree

from gibbsfield.engines.base import Accuracy, Engine, Evaluation
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.errors import SamplingError
from gibbsfield.model.model import Model
from gibbsfield.study import figure_costs
from gibbsfield.study.dataset import VANISHING_GAIN
from gibbsfield.study.design import Design

_ACCURACY = Accuracy(mean=1e-7, covariance=1e-4, noise=0.01)
_AIM = 0.008  # for the estimate of the relative error: well under 3%, since it can fall short
_GAIN_GRID = 161  # points an axis; so many that the correlations are straight between them
_FIRST_STRIDE = 16  # between the first nodes, in points of that grid
_CELLS_BEYOND = 2  # the boundary; one would miss the tips of its cusps
_FEWEST_NODES = 60  # a budget that buys fewer gives no surface
_MOST_NODES = 1200  # a spline's cost grows as their cube
_CROWDING = 8  # the gain's grid is even within this share of the axis from zero, and then widens
_FRAME_LOG_ODDS = 4.0  # the frame's end along a field, where one state has 98% of the sites
_FRAME_BEYOND_REGION = 1.3  # its end, over the region's, along an axis where the region has one
_FRAME_BEYOND_POINTS = 1.05  # and over the study's own θ


def gain_surface(design: Design) -> xr.Dataset:
    """The first parameter runs along y, and the second along x."""
    model = design.model
    engine = choose_engine(model, list(design.statistics.values()), design.seed)
    frames = [_frame(design, parameter) for parameter in range(2)]
    map_axes = [np.linspace(*ends, figure_costs.gamma_grid(model)) for ends in frames]
    dims = ("gain_y", "gain_x", "statistic")
    gamma = _gamma(model, _grid(map_axes))
    variables: dict[str, Any] = {"map_gamma": (("map_y", "map_x"), gamma)}
    if _can_interpolate(engine, np.array(frames)[:, 1]):
        gain_axes = [_crowded(*ends, _GAIN_GRID) for ends in frames]
        grid = _grid(gain_axes)
        inside = interpn(map_axes, gamma, grid, bounds_error=False, fill_value=None) < 1
        correlations, doubt = _interpolated(engine, grid, inside)
        variables["map_correlation"] = ((*dims, "true_parameter"), correlations.astype(np.float32))
        with np.errstate(divide="ignore"):
            gain = 1 / (correlations**2).sum(axis=-1)
        error = gain * doubt
    else:
        gain_axes = [_crowded(*ends, figure_costs.DOTS + 2)[1:-1] for ends in frames]
        gain, error = _at_each_point(engine, _grid(gain_axes))
    vanishing = gain > VANISHING_GAIN
    gain[vanishing] = np.inf
    error[vanishing] = np.nan
    variables["map_gain"] = (dims, gain.astype(np.float32))
    variables["map_gain_error"] = (dims, error.astype(np.float32))
    coords = {}
    for prefix, axes in ("map", map_axes), ("gain", gain_axes):
        for letter, axis, parameter in zip("yx", axes, model.parameters, strict=True):
            coords[f"{prefix}_{letter}"] = (f"{prefix}_{letter}", axis, {"parameter": parameter})
    return xr.Dataset(variables, coords)


def _grid(axes: list[np.ndarray]) -> np.ndarray:
    """θ as [row, column, parameter]."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def _gamma(model: Model, thetas: np.ndarray) -> np.ndarray:
    return model.influences(thetas.reshape(-1, 2)).sum(axis=1).reshape(thetas.shape[:-1])


def _frame(design: Design, parameter: int) -> tuple[float, float]:
    """The map's ends along one parameter's axis. Along a field, Dobrushin's region has none."""
    model = design.model
    unit = np.eye(2)[parameter]
    farthest = _FRAME_LOG_ODDS / model.max_log_odds(unit[None])[0]
    steps = np.linspace(-1, 1, 2 * figure_costs.gamma_grid(model) - 1) * farthest
    inside = _gamma(model, steps[:, None] * unit) < 1
    region = steps if inside.all() else _FRAME_BEYOND_REGION * steps[inside]
    own = [_FRAME_BEYOND_POINTS * point.theta[parameter] for point in design.points]
    return min(*region, *own), max(*region, *own)


def _crowded(low: float, high: float, count: int) -> np.ndarray:
    """A grid that is finest near zero, where the gain peaks."""
    scale = (high - low) / _CROWDING
    first, last = np.arcsinh([low / scale, high / scale])
    return scale * np.sinh(np.linspace(first, last, count))


def _can_interpolate(engine: Engine, corner: np.ndarray) -> bool:
    """Whether a typical θ needs no simulation, and costs little enough."""
    typical = corner / 4  # of the frame: inside the region, and away from independence
    run = engine.evaluate_without_simulation(typical[None], _ACCURACY)
    affordable = engine.work * _FEWEST_NODES < figure_costs.MAP_SECONDS
    return affordable and bool(np.isfinite(run.variance).all())


def _correlations(run: Evaluation) -> np.ndarray:
    """[row, statistic, parameter], with B for the covariance. NaN in a row that failed."""
    found = np.full(run.cross.shape, np.nan)
    for row in np.flatnonzero(run.error < _ACCURACY.covariance):
        with suppress(np.linalg.LinAlgError):
            root = np.linalg.cholesky(run.information[row])
            found[row] = np.linalg.solve(root, run.cross[row].T).T
    # A constant has nothing to gain, as if it were the first potential.
    constant = run.variance == 0
    found[constant] = (1, 0)
    return found / np.sqrt(np.where(constant, 1, run.variance))[..., None]


def _interpolated(
    engine: Engine, grid: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The correlations and the gain's relative error, in the region and a little past it."""
    wanted = ndimage.binary_dilation(inside, np.ones((3, 3)), iterations=_CELLS_BEYOND)
    places = np.argwhere(wanted)
    thetas = grid[wanted]
    found = np.full((len(places), len(engine.statistics), 2), np.nan)
    tried = np.zeros(len(places), bool)
    new = _first_nodes(wanted)
    while len(new):
        for node in new:
            tried[node] = True
            run = engine.evaluate_without_simulation(thetas[[node]], _ACCURACY)
            found[node] = _correlations(run)[0]
            if engine.work > figure_costs.MAP_SECONDS and tried.sum() >= _FEWEST_NODES:
                break
        spline, doubt = _spline(places, found)
        if engine.work > figure_costs.MAP_SECONDS:
            break
        room = max(_MOST_NODES - tried.sum(), 0)
        new = _next_nodes(places, tried, doubt.max(axis=1))[:room]
    correlations = np.full((*wanted.shape, *spline.shape[1:]), np.nan)
    correlations[wanted] = spline
    error = np.full(correlations.shape[:-1], np.nan)
    error[wanted] = np.maximum(doubt, _AIM)
    return correlations, error


def _first_nodes(wanted: np.ndarray) -> np.ndarray:
    """A coarse grid, and the ends of its rows and columns on the boundary."""
    on_row, on_column = np.indices(wanted.shape) % _FIRST_STRIDE == 0
    ends_row = wanted & ~ndimage.binary_erosion(wanted, np.ones((1, 3)))
    ends_column = wanted & ~ndimage.binary_erosion(wanted, np.ones((3, 1)))
    first = (on_row | ends_column) & (on_column | ends_row) & (on_row | on_column)
    nodes = np.flatnonzero(first[wanted])
    # In this order the first few cover the region, should the budget end early.
    return np.random.default_rng(0).permutation(nodes)


def _spline(places: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlations at each place, and the relative error that the gain may have.

    That error is what a spline of lower order would change.
    """
    known = np.isfinite(found).all(axis=(1, 2))
    places = places / _GAIN_GRID
    fine, rough = (
        RBFInterpolator(places[known], found[known], kernel=kernel)(places)
        for kernel in ("quintic", "cubic")
    )
    size = np.linalg.norm(fine, axis=2)
    change = np.linalg.norm(fine - rough, axis=2)
    return fine, 2 * change / size.clip(VANISHING_GAIN**-0.5)


def _next_nodes(places: np.ndarray, tried: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """The most doubtful place in each gap between the nodes, if it is too doubtful."""
    open_places = np.flatnonzero((doubt > _AIM) & ~tried)
    open_places = open_places[np.argsort(-doubt[open_places], kind="stable")]
    nodes = KDTree(places[tried])
    chosen = []
    while len(open_places):
        worst = open_places[0]
        chosen.append(worst)
        gap = 2 * nodes.query(places[worst])[0]
        open_places = open_places[np.hypot(*(places[open_places] - places[worst]).T) > gap]
    return np.array(chosen, int)


def _at_each_point(engine: Engine, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain and its error on a coarse grid, for theory that is too noisy or slow to refine."""
    gain = np.full((*grid.shape[:2], len(engine.statistics)), np.nan)
    error = gain.copy()
    for place in map(tuple, np.argwhere(_gamma(engine.model, grid) < 1)):
        with suppress(SamplingError), np.errstate(all="ignore"):
            runs = engine.evaluate_with_errors(grid[place], _ACCURACY)
            theory = TheoryAtTheta(grid[place], _ACCURACY, runs)
            share, share_error = theory.covariance_with_error(lambda run: run.bound / run.variance)
            gain[place] = 1 / share
            error[place] = share_error / share**2
    return gain, error
