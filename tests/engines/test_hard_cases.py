"""Where an engine could be sure of a wrong value: long loops, rival phases, rare or sharp terms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import gibbsfield as gf
from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.ctmrg.converge import Run
from gibbsfield.model.cliques import degree
from gibbsfield.model.local import as_function
from gibbsfield.model.smoothness import SmoothSeries

ONSAGER = 0.5572722406284901  # the mean of both pairs at β = 0.25
PAIRS = "x[0,0]*x[0,1] + x[0,0]*x[1,0]"
BLUME_CAPEL = gf.Model([-1, 0, 1], {"h": "x[0,0]", "D": "-x[0,0]**2", "J": PAIRS})
UNIFORM = gf.Model(gf.Interval(), {"a": "x[0,0]"})


def means(model, theta, tolerance=1e-7, statistics=()):
    engine = choose_engine(model, [as_function(text) for text in statistics])
    return engine.evaluate(
        np.array(theta, float, ndmin=2), DerivativeOrder.MEANS, Accuracy(tolerance, 1)
    )


def assert_right(found, name, truth, largest_error):
    error = found[f"{name}_error"].values
    assert (abs(found[name].values - truth) <= 4 * error).all()
    assert (error <= largest_error).all()


@pytest.mark.parametrize(
    "pairs",
    [
        "x[0,0]*x[1,1] + x[0,1]*x[1,0]",
        "x[0,0]*x[0,2] + x[0,0]*x[2,0]",
        "x[0,0]*x[1,2] + x[0,0]*x[1,0]",
        "x[0,0]*x[0,3] + x[0,0]*x[1,0]",
    ],
)
@pytest.mark.parametrize("tolerance", [1e-4, 1e-8])
def test_long_loops_after_a_start_with_none(pairs, tolerance):
    run = means(gf.Model([-1, 1], [pairs]), [[0], [0.25]], tolerance)
    assert abs(run.mean[1, 0] - ONSAGER) < 4 * run.error[1] < 4e-3


def test_long_loops_hidden_in_nearest_neighbours():
    """Each site holds two spins. Summing out the second leaves Ising fields at lag 2 in a row."""
    first, second = "(1-2*(x[{0}]>1))".format, "(1-2*(x[{0}]==1 or x[{0}]==3))".format
    across = f"{first('0,0')}*{second('0,1')} + {second('0,0')}*{first('0,1')}"
    model = gf.Model(range(4), [f"{across} + {first('0,0')}*{first('1,0')}"])
    beta = 0.22
    summed = np.arctanh(np.tanh(beta) ** 2)
    ising = means(gf.anisotropic(), [0, beta, summed], 1e-11).pressure
    expected = ising + np.log(2 * np.cosh(beta) ** 2 / np.cosh(summed))
    assert_allclose(means(model, [beta], 1e-9).pressure, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("weak", [1e-7, 1e-4, 1e-2])
def test_a_weak_axis_still_feels_the_strong_one(weak):
    """To first order, the mean across is β times the sum of squared correlations along."""
    run = means(gf.anisotropic(), [0, weak, 0.5], weak * 1e-4)
    assert_allclose(run.mean[0, 1], weak * np.cosh(1.0), rtol=1e-3)


@pytest.mark.parametrize("lag", [1, 2, 3, 5])
def test_a_pair_in_a_row_is_as_exact_as_is_claimed(lag):
    """A zero parameter on three sites takes away the fast compression, and leaves the field."""
    pair = f"x[0,0]*x[0,{lag}]"
    plain = gf.anisotropic()
    padded = gf.Model([-1, 1], [*plain.basis, "x[0,0]*x[0,1]*x[1,0]"])
    for theta in ([0, -0.278, 0.2], [0.5, 0.262, -0.272], [0.1, -0.04, 0.26]):
        exact = means(padded, [*theta, 0], 1e-12, [pair])
        for tolerance in (1e-6, 1e-8, 1e-10):
            run = means(plain, theta, tolerance, [pair])
            assert abs(run.mean[0, -1] - exact.mean[0, -1]) < 4 * (run.error + exact.error)


def test_the_slope_of_a_zero_parameter():
    """At second order's (0, 0, K) the two sublattices are independent Ising fields."""
    found = gf.theory("second_order", [0, 0, 0.1], tolerance=1e-5)
    drawn = gf.theory("second_order", [0, 0, 0.1], tolerance=0.01, engine="monte_carlo")
    assert_right(drawn, "information", found.information.values, 0.05)
    assert_allclose(found.information[2, 2], 2.102231578865535, rtol=1e-5)


@pytest.mark.parametrize("field", [0.19, 0.204, 0.21, 0.22])
def test_the_stable_side_of_a_first_order_line(field):
    run = means(BLUME_CAPEL, [[0.3 - field, 8.2, 4], [field, 8.2, 4]])
    all_plus = field - 0.2
    assert run.error[1] < 1e-6
    assert run.pressure[1] > max(all_plus, 0)
    assert abs(run.mean[1, 0] - (all_plus > 0)) < 0.01


@pytest.mark.parametrize("shift", [-0.01, 0.01])
def test_the_field_picks_the_phase_however_the_model_is_written(shift):
    run = means(gf.autologistic(), [-4.8 + shift, 2.4])
    assert_allclose(run.mean[0, 0], (1 + np.sign(shift) * 0.9736) / 2, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "theta"),
    [
        (gf.ising(), [0.5, -0.6]),
        (gf.autologistic(), [2.5, -30]),
        (gf.second_order(), [0.3, 0.1, -0.7]),
        # A checkerboard of ±1 beats the empty lattice, which a free boundary leads to.
        (BLUME_CAPEL, [0, 7.95, -4]),
        (BLUME_CAPEL, [0.3, 7.95, -4]),
    ],
)
def test_staggered_order_gives_no_slopes(model, theta):
    assert gf.theory(model, theta, tolerance=1e-3).status == "not_converged"


def test_a_mixture_of_staggered_phases_has_a_large_error():
    run = means(gf.ising(), [0.5, -0.6])
    assert abs(run.mean[0, 0] - 0.0202) < run.error[0]


def test_coexisting_phases_differ_by_their_error():
    model = gf.Model([-1, 1], [PAIRS])
    assert means(model, [0.6]).error[0] < 1e-6
    assert means(model, [0.6], statistics=["x[0,0]"]).error[0] > 0.9


def test_a_unique_field_is_simulated_where_the_corners_fail(monkeypatch):
    monkeypatch.setattr(Run, "settled", property(lambda run: False, lambda *_: None), raising=False)
    found = gf.theory("ising", [0, 0.25], tolerance=0.03)
    assert_right(found, "moments", [0, ONSAGER], 0.01)
    assert found.attrs["engine"] == "monte carlo"


def block(side):
    return "*".join(f"x[{i},{j}]" for i in range(side) for j in range(side))


def test_a_rare_pattern_has_its_variance():
    found = gf.theory("autologistic", [special.logit(0.03), 0], block(2))
    assert_allclose(found.var_empirical, 8.129975751e-7, rtol=1e-6)


@pytest.mark.parametrize("engine", ["auto", "monte_carlo"])
def test_a_pattern_that_was_never_drawn_has_no_variance(engine):
    found = gf.theory(
        "autologistic", [special.logit(0.4), 0], block(5), tolerance=0.03, engine=engine
    )
    assert_right(found, "mean", 0.4**25, 1e-4)
    assert np.isnan(found.var_empirical).all()


def test_a_simulated_chain_outgrows_its_correlation_length():
    found = gf.theory(gf.ising(1), [0, 3.6], engine="monte_carlo", tolerance=0.04)
    assert_right(found.sel(parameter="field", parameter2="field"), "information", np.exp(7.2), 150)


def test_the_pressure_under_a_strong_repulsion():
    """Nearly the hard-core chain, whose pressure is the logarithm of the golden ratio."""
    found = gf.theory(gf.autologistic(1), [0, -200], engine="monte_carlo", tolerance=0.06)
    assert_right(found, "pressure", np.log((1 + 5**0.5) / 2), 2e-3)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("abs(x[0,0]-0.5) < 0.01", 0.02),
        ("x[0,0] > 0.9999", 1e-4),
        ("(x[0,0]>0.7)*(x[0,1]>0.7)*(x[1,0]>0.7)*(x[1,1]>0.7)*(x[2,1]>0.7)", 0.3**5),
        ("exp(-1e6*(x[0,0]-0.5)**2)", np.sqrt(np.pi) / 1000),
        (gf.LocalFunction.from_callable([(0, 0)], lambda x: abs(x - 0.5) < 0.01), 0.02),
    ],
    ids=["window", "edge", "block", "peak", "callable"],
)
def test_rough_statistics(text, mean):
    assert_right(gf.theory(UNIFORM, [0], text, tolerance=0.1), "mean", mean, mean / 2)


@pytest.mark.parametrize(
    ("text", "smooth"),
    [
        ("abs(x[0])*max(x[1], -1)", True),
        ("log(x[0]+0.2)*sqrt(1+x[1])/(1+(x[0]-x[1])**2)", True),
        ("exp(-20*(x[0]-x[1])**2)*cos(9*x[0])*2**x[1]", True),
        ("max(x[0], 0.99999)", False),
        ("abs(x[0]-1e-6)", False),
        ("sqrt(x[0])", False),
        ("x[0]*(1+exp(-1e7*(x[0]-0.5)**2))", False),
        ("x[0]*(1+1e-12/(1e-12+(x[0]-0.5)**2))", False),
        ("x[0]*(1+(1-(x[0]-0.5)**2)**1e7)", False),
    ],
)
def test_smoothness_is_read_from_the_expression(text, smooth):
    (term,) = as_function(text).terms
    assert (degree(term, gf.Interval()) is not None) == smooth


def test_only_a_marked_callable_is_trusted_to_be_smooth():
    def window(x):
        return 1.0 * (abs(x - 0.5) < 0.001)

    window.__module__ = "gibbsfield.methods"
    rough, smooth = (
        gf.LocalFunction.from_callable([(0, 0)], f) for f in (window, SmoothSeries(np.square))
    )
    assert choose_engine(UNIFORM, [rough]).is_monte_carlo
    assert not choose_engine(UNIFORM, [smooth]).is_monte_carlo


def test_a_pair_term_that_vanishes_at_the_ends_and_in_the_middle():
    model = gf.Model(gf.Interval(0, 2 * np.pi), ["sin(x[0])*sin(x[1])"])
    levels = np.sin(np.arange(200) * np.pi / 100)
    largest = np.linalg.eigvalsh(np.exp(8 * np.outer(levels, levels)) * np.pi / 100)[-1]
    run = means(model, [8], 1e-4)
    assert abs(run.pressure[0] - np.log(largest)) < 4 * run.error[0] + 1e-12 < 1e-3


def test_a_sharp_row_does_not_blunt_the_others():
    model = gf.Model(gf.Interval(0, 2 * np.pi), ["cos(x[0]-x[1])"])
    couplings = np.array([1, 300, 2, 1e9])
    run = means(model, couplings[:, None], 1e-9)
    exact = special.ive(1, couplings[:3]) / special.ive(0, couplings[:3])
    assert_allclose(run.mean[:3, 0], exact, atol=1e-9)
    assert not run.error[3] < 0.01
