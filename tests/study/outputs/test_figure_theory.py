"""The theory that only figures need, against the engine at points that they never saw."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from study.in_process import PLANE

import gibbsfield as gf
from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.study import figure_costs, figure_theory, gain_surface
from gibbsfield.study.config import Study
from gibbsfield.study.dataset import VANISHING_GAIN
from gibbsfield.study.design import Design
from gibbsfield.study.outputs import gain_map
from gibbsfield.study.predictions import predict
from gibbsfield.study.presentation.curves import with_curves

PLAQUETTE = {"f": "x[0,0]*x[0,1]*x[1,0]*x[1,1]"}
SWEEP = {"field": 0.3, "coupling": [0.22, -0.2, 0.04, -0.14, 0.16, -0.07, 0.1]}


def design(**study):
    return Design(Study.model_validate({"name": "a"} | PLANE | study), seed=1)


def exact(of, thetas):
    engine = choose_engine(of.model, list(of.statistics.values()))
    return engine.evaluate(np.array(thetas), DerivativeOrder.VARIANCES, Accuracy(1e-9, 1e-5))


def drawn_curves(of):
    computed = figure_theory.compute(of, ["curves"])
    study = figure_theory.complete(of, computed, lambda theta: predict(of, theta, None, 1e-4))
    study = study.assign_coords(estimator=of.estimator_labels, statistic=list(of.statistics))
    known = {"sweep": of.points[0].sweep, "statistic": "f", "theory_error": 0.0}
    points = pd.DataFrame(known | {"estimator": of.estimator_labels})
    return study, with_curves(points, study, study["curve_limit_variance"]).iloc[len(points) :]


def test_curves_are_right_between_their_nodes_and_a_costly_limit_is_not_asked_for():
    plane = design(theta=SWEEP, estimators=["empirical", "efficient", "stochastic"])
    study, curves = drawn_curves(plane)
    assert (np.diff(study["curve_position"]) > 0).all()
    assert study["curve_limit_variance"].sel(estimator="stochastic").count() == 7
    for place in np.setdiff1d(curves.position, study["curve_position"])[[20, 80]]:
        truth = predict(plane, (0.3, place), None, 1e-4)["limit_variance"][:, 0]
        rows = curves[curves.position == place]
        np.testing.assert_allclose(rows.theory[:2], truth[:2], rtol=1e-3)
        assert abs(rows.theory.iloc[2] - truth[2]) < rows.curve_error.iloc[2] < 0.01 * truth[0]


def test_a_few_points_of_a_costly_limit_make_no_curve():
    ends = {"field": 0, "coupling": [-0.1, 0, 0.1]}
    _, curves = drawn_curves(design(theta=ends, estimators=["efficient", "stochastic"]))
    assert curves.groupby("estimator").theory.count().astype(bool).tolist() == [True, False]


def test_curves_stop_at_their_budget_with_the_widest_gap_filled(monkeypatch):
    monkeypatch.setattr(figure_costs, "CURVE_SECONDS", 0.1)
    wide = design(theta=SWEEP, statistics={"f": "x[0,0]*x[0,4]"})
    places = figure_theory.compute(wide, ["curves"])["curve_position"]
    assert 0 < len(places) < len(figure_costs.points_between(wide)) / 2
    assert places[0] == pytest.approx(-0.015)


def test_curves_never_simulate():
    too_wide = design(theta={"coupling": [0.1, 0.15]}, statistics={"f": "x[0,0]*x[0,12]"})
    found = figure_theory.compute(too_wide, ["curves"])["curve_limit_variance"]
    assert found[:, 0].isnull().all()
    assert found[:, 1].notnull().all()
    assert not figure_theory.compute(design(theta=SWEEP, statistics={"f": "x[0,0,0]"}), ["curves"])


def test_the_drawn_gain_is_within_three_per_cent_off_its_grid_and_at_the_boundary():
    plane = design(statistics=PLAQUETTE)
    study = figure_theory.compute(plane, ["gain_map"])
    assert (study.gain_y.parameter, study.gain_x.parameter) == ("field", "coupling")
    random = np.random.default_rng(1)
    thetas = random.uniform([-2, -0.34], [2, 0.34], (4000, 2))
    gamma = plane.model.influences(thetas).sum(axis=1)
    by_boundary = thetas[(gamma > 0.99) & (gamma < 1)][:30]
    by_pole = random.uniform([-0.5, -0.1], [0.5, 0.05], (40, 2))
    thetas = np.vstack([[0.65, -0.17], thetas[gamma < 1][:60], by_boundary, by_pole])
    run = exact(plane, thetas)
    truth = (run.variance / run.bound)[:, 0]
    at = {"gain_y": xr.DataArray(thetas[:, 0]), "gain_x": xr.DataArray(thetas[:, 1])}
    drawn = np.exp(np.log(gain_map.surface(study)).interp(at).values[:, 0])
    assert drawn[0] == pytest.approx(32.1, rel=0.01)
    np.testing.assert_allclose(*np.minimum([drawn, truth], VANISHING_GAIN), rtol=0.03)
    assert study["map_gain"].sel(gain_y=0, gain_x=0, method="nearest") == np.inf


def test_a_map_that_cannot_be_refined_holds_the_theory_at_a_few_points(monkeypatch):
    monkeypatch.setattr(figure_costs, "MAP_SECONDS", 0)
    plane = design()
    study = gain_surface.gain_surface(plane)
    assert "map_correlation" not in study
    cell = study.isel(gain_y=1, gain_x=3, statistic=0)
    theory = gf.theory("ising", [cell.gain_y, cell.gain_x], PLANE["statistics"])
    assert cell.map_gain == pytest.approx(
        (theory.var_empirical / theory.var_efficient).item(), 1e-3
    )


@pytest.mark.parametrize(("site", "rows"), [("x[0]", 16), ("x[0,0]", 64), ("x[0,0,0]", 64)])
def test_a_sample_field_is_a_plane_or_a_few_paths(site, rows):
    fields = design(theta={"field": [1, -1]}, statistics={"f": site})
    found = figure_theory.compute(fields, ["fields"])["example"].values
    assert found.shape == (2, rows, 64)
    np.testing.assert_allclose(found.mean(axis=(1, 2)), np.tanh([1, -1]), atol=0.08)
