"""A `tolerance` is met by the errors that are reported, and those errors hold."""

import numpy as np
import pytest

import gibbsfield as gf

PLANE = gf.Model(
    gf.Interval(0, 1), {"site": "x[0,0]", "pair": "(x[0,0]-x[0,1])**2 + (x[0,0]-x[1,0])**2"}
)
POWERS = gf.Model(PLANE.states, ["x[0,0]", "x[0,0]**2", "x[0,0]**3", "x[0,0]*x[0,1]"])
CENTRED = "(x[0,0]-0.5)*(x[1,1]-0.5)"
BALL = "(x[-1,0]==1)*(x[0,-1]==1)*(x[0,0]==1)*(x[0,1]==1)*(x[1,0]==1)"
DIAGONAL = "x[0,0]*x[1,1]"
CASES = {
    "corner matrices": ("ising", [0.05, 0.2], BALL, {}),
    "an interval": (PLANE, [0.5, -1], CENTRED, {}),
    "a wrong model with correlated potentials": (PLANE, [0.5, -1], CENTRED, {"fit": POWERS}),
    "a simulated bound": ("ising", [0.05, 0.15], DIAGONAL, {"engine": "monte_carlo"}),
    "a simulated rare pattern": ("ising", [-0.6, 0.05], BALL, {"engine": "monte_carlo"}),
}


@pytest.mark.parametrize(("model", "theta", "statistic", "options"), CASES.values(), ids=CASES)
def test_variances_are_as_exact_as_was_asked(model, theta, statistic, options):
    tolerance = 0.02
    found = gf.theory(model, theta, statistic, tolerance=tolerance, **options)
    exact = gf.theory(model, theta, statistic, tolerance=2e-3, fit=options.get("fit"))
    error = found.limit_variance_error
    assert (error <= tolerance * np.maximum(found.limit_variance, found.var_empirical / 10)).all()
    both = np.hypot(error, exact.limit_variance_error)
    assert (abs(found.limit_variance - exact.limit_variance) < 4 * both).all()


def test_a_zero_bound_is_not_chased():
    found = gf.theory("ising", [0, 0], DIAGONAL, tolerance=0.02, engine="monte_carlo")
    assert found.var_efficient < 4 * found.var_efficient_error < 0.01
    assert found.var_empirical_error > 0.005


def test_a_variance_too_wide_for_corner_matrices_is_given_though_the_tolerance_is_past_reach():
    found = gf.theory("ising", [0, 0], "x[0,0]*x[0,9]", tolerance=1e-7)
    assert abs(found.var_empirical - 1) < 4 * found.var_empirical_error < 0.1
