"""Newton's search, against the closed form of the Ising chain and against the engines' own U."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gibbsfield as gf
from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.fitting.effort import FULL_WORK
from gibbsfield.fitting.solver import solve
from gibbsfield.fitting.status import Status

SITES = 1000


def engine_of(model, statistic):
    return choose_engine(model, list(model.statistics(statistic).values()))


def test_the_ising_chain_is_solved_from_any_start_within_the_reported_error():
    random = np.random.default_rng(0)
    correlation = random.uniform(-0.98, 0.98, 200)
    moments = np.column_stack([0 * correlation, correlation])
    starts = random.normal(size=(200, 2)) * 4
    found = solve(engine_of(gf.ising(1), "x[0]*x[2]"), moments, starts, SITES, 1e-6, FULL_WORK)
    assert (found.status == Status.OK).all()
    exact = np.column_stack([0 * correlation, np.arctanh(correlation), correlation**2])
    assert (abs(found.value - exact) <= found.error + 1e-12).all()
    assert found.error.max() < 1e-4
    assert_allclose(found.slope[:, 2, 1], 2 * correlation, atol=0.01)


@pytest.mark.parametrize("model", [gf.ising(), gf.potts(3)])
def test_a_planar_theta_is_recovered_from_its_own_moments(model):
    random = np.random.default_rng(1)
    engine = engine_of(model, "x[0,0]==x[1,1]")
    count = len(model.basis)
    for theta in random.uniform(-0.25, 0.25, (3, count)):
        exact = engine.evaluate(theta[None], DerivativeOrder.MEANS, Accuracy(1e-11, 1.0)).mean
        start = random.normal(size=(1, count)) * 0.3
        found = solve(engine, exact[:, :count], start, SITES, 1e-9, FULL_WORK)
        assert_allclose(found.value[0], [*theta, exact[0, -1]], atol=1e-7)


@pytest.mark.parametrize("moments", [[1, 1], [0, -1], [0.5, 0], [0.9, 0.5]])
def test_moments_on_or_beyond_the_edge_of_the_range_have_no_solution(moments):
    """The chain's range is the triangle 2·|mean| − 1 < correlation < 1."""
    engine = engine_of(gf.ising(1), "x[0]")
    found = solve(engine, np.array([moments], float), np.zeros((1, 2)), SITES, 1e-9, FULL_WORK)
    assert found.status[0] == Status.NO_SOLUTION
    assert np.isnan(found.value).all()


def test_a_search_that_runs_out_of_work_says_so():
    engine = engine_of(gf.ising(), "x[0,0]")
    found = solve(engine, np.array([[0.3, 0.6]]), np.zeros((1, 2)), SITES, 1e-9, work=0.0)
    assert found.status[0] == Status.NOT_CONVERGED


@pytest.mark.parametrize("stiffness", [60, 400])
def test_a_narrow_continuous_law_is_fitted(stiffness):
    spring = gf.Model(gf.Interval(0, 1), {"site": "x[0]", "pair": "-(x[0]-x[1])**2"})
    field = gf.sample(spring, [0.5, stiffness], 5000, seed=1)[0]
    found = gf.estimate(spring, field, "x[0]*x[2]")
    assert found.status == "ok"
    assert (abs(found.theta - [0.5, stiffness]) < 4 * found.theta_stderr).all()


def test_constant_continuous_data_have_no_fit():
    found = gf.estimate("sieve(2, 1)", np.full(200, 0.3), "x[0]*x[2]", intervals=False)
    assert found.status.item() in ("no_solution", "not_converged")


def test_a_model_with_long_loops_is_fitted_though_the_engine_is_less_exact_there():
    """Two apart along each axis makes four Onsager lattices, whose U is known at 0.25."""
    engine = engine_of(gf.Model([-1, 1], {"K": "x[0,0]*x[0,2] + x[0,0]*x[2,0]"}), "x[0,0]")
    found = solve(engine, np.array([[0.55727224]]), np.array([[0.2]]), SITES, 1e-10, FULL_WORK)
    assert abs(found.value[0, 0] - 0.25) < found.error[0, 0] + 1e-8 < 1e-3
