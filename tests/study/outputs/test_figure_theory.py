"""The theory that only figures need, from a stand-in whose values are known."""

from types import SimpleNamespace

import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.study import figure_theory
from gibbsfield.study.sweeps import Point


def predict(theta, estimators=None, tolerance=None):
    """The gain is 2 + field + 2·coupling."""
    variances = np.array([[2 + theta[0] + 2 * theta[1]], [1.0]])
    return {
        "mean": np.array([theta[1]]),
        "limit_mean": np.full((2, 1), theta[1]),
        "limit_variance": variances,
        "limit_variance_error": 0 * variances,
    }


def design(model, points):
    return SimpleNamespace(
        model=model,
        statistics=model.statistics({"f": f"x[{','.join('0' * model.dim)}]"}),
        points=points,
        swept_points=points,
        example_fields=lambda theta, shape, count: np.full((count, *shape), theta[1]),
    )


POINTS = [Point((0.1, 0.2), "z", 1), Point((0.1, -0.1), "z", 1), Point((0.3, 0.0), "a", 1)]


def test_curves_run_in_order_through_the_designs_own_points():
    plane = design(gf.ising(), POINTS)
    curves = figure_theory.complete(
        plane, figure_theory.compute(plane, ["curves"], predict), predict
    )
    assert curves.curve_sweep.values.tolist() == ["z"] * 13 + ["a"]
    np.testing.assert_allclose(curves.curve_position, [*np.linspace(-0.1, 0.2, 13), 0], atol=1e-12)
    np.testing.assert_allclose(curves.curve_mean[:, 0], curves.curve_position)
    assert figure_theory.complete(plane, None, predict).sizes["curve"] == 3


def test_the_gain_map_has_each_parameter_on_its_own_axis_and_ends_with_the_region():
    model = gf.ising()
    found = figure_theory.compute(design(model, POINTS), ["gain_map"], predict)
    assert (found.gain_y.parameter, found.gain_x.parameter) == ("field", "coupling")
    inside = [[model.gamma((y, x)) < 1 for x in found.gain_x.values] for y in found.gain_y.values]
    expected = np.where(inside, 2 + found.gain_y + 2 * found.gain_x, np.nan)
    np.testing.assert_allclose(found.map_gain[..., 0], expected)


@pytest.mark.parametrize(("dim", "rows"), [(1, 16), (2, 64), (3, 64)])
def test_a_sample_field_is_a_plane_or_a_few_paths(dim, rows):
    found = figure_theory.compute(design(gf.ising(dim=dim), POINTS), ["fields"], predict)
    assert found.example.shape == (3, rows, 64)
    np.testing.assert_allclose(found.example[:, 0, 0], [0.2, -0.1, 0])
