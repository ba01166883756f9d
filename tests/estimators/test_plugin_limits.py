"""The plug-in estimators' theory, against reference values and against simulation."""

from functools import cache

import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.estimators.plugin import characteristic
from gibbsfield.estimators.plugin.factorisation import Factorisation
from gibbsfield.estimators.plugin.frequencies import Counts

CHAIN = gf.Model(gf.Interval(0, 1), {"site": "x[0]", "pair": "(x[0]-x[1])**2"})
PLANE = gf.Model(
    gf.Interval(0, 1), {"site": "x[0,0]", "pair": "(x[0,0]-x[0,1])**2 + (x[0,0]-x[1,0])**2"}
)
LAG_TWO = "(x[0]-0.5)*(x[2]-0.5)"
DIAGONAL, PLAQUETTE = "x[0,0]*x[1,1]", "x[0,0]*x[0,1]*x[1,0]*x[1,1]"

# Tori have no edge terms, so |V|·Var is within O(1/|V|) of its limit.
CASES = {
    "chain": ("plugin", gf.potts(3, 1), [0.2, -0.1, 0.7], "x[0]==x[3]", (4096,), 2048),
    "continuous chain": ("plugin", CHAIN, [0.5, -4], LAG_TWO, (2048,), 2048),
    "checkerboard": ("plugin", gf.ising(), [0.05, 0.2], "x[0,0]*x[0,1]*x[1,1]", (64, 64), 4096),
    "sphere": ("sphere", gf.ising(), [0, 0.25], "x[0,1]*x[1,0]", (64, 64), 4096),
}


def simulate(name, model, theta, f, shape, replicates):
    boundary = "periodic" if len(shape) > 1 else "infinite"
    x = gf.sample(model, theta, shape, replicates=replicates, seed=1, boundary=boundary)
    found = gf.estimate(model, x, f, estimators=[name], boundary=boundary)
    found = found[["value", "stderr", "lower", "upper"]].squeeze()
    # xarray's means skip a NaN, and an interval of NaN counts as a miss.
    assert np.isfinite(found.to_dataarray()).all()
    return found


@cache
def outcome(case):
    name, model, theta, f, _, _ = CASES[case]
    theory = gf.theory(model, theta, f, estimators=[name], tolerance=0.005).squeeze()
    return theory, simulate(*CASES[case])


def variance_z(values, sites, limit):
    squares = sites * (values - values.mean()) ** 2
    return abs(float((squares.mean() - limit) / squares.std())) * len(values) ** 0.5


def coverage_z(found, mean):
    covered = (found["lower"] < mean) & (mean < found["upper"])
    return abs(float(covered.mean()) - 0.95) / (0.95 * 0.05 / len(covered)) ** 0.5


@pytest.mark.parametrize("case", CASES)
def test_simulation_matches_the_limiting_variance(case):
    (theory, found), name, sites = outcome(case), CASES[case][0], np.prod(CASES[case][4])
    assert variance_z(found["value"], sites, theory[f"var_{name}"]) < 4
    assert variance_z(found["value"], sites, theory["var_empirical"]) > 8


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_the_limit(case):
    theory, found = outcome(case)
    assert coverage_z(found, theory[f"mean_{CASES[case][0]}"]) < 4


def test_spheres_intervals_miss_the_true_mean():
    theory, found = outcome("sphere")
    assert (found["upper"] < theory["mean"]).mean() > 0.99


def test_intervals_fail_without_the_characteristics_influence(monkeypatch):
    right = characteristic.Tallied.influence
    monkeypatch.setattr(characteristic.Tallied, "influence", lambda *a: 0 * right(*a))
    found = simulate(*CASES["checkerboard"][:-1], 512)
    assert coverage_z(found, outcome("checkerboard")[0]["mean"]) > 8


def test_the_continuous_checkerboards_error_accounts_for_the_fit(monkeypatch):
    f = "(x[0,0]-0.5)*(x[1,1]-0.5)"
    theory = gf.theory(PLANE, [0.5, -1], f, estimators=["plugin"], tolerance=0.01).squeeze()
    assert np.isnan(theory["var_plugin"])
    found = simulate("plugin", PLANE, [0.5, -1], f, (30, 30), 400)
    assert coverage_z(found, theory["mean_plugin"]) < 4
    assert variance_z(found["value"], 900, 900 * (found["stderr"] ** 2).mean()) < 4
    assert variance_z(found["value"], 900, theory["var_empirical"]) > 8
    right = characteristic.Fitted.influence
    monkeypatch.setattr(characteristic.Fitted, "influence", lambda *a: 0 * right(*a))
    assert coverage_z(simulate("plugin", PLANE, [0.5, -1], f, (40, 40), 64), theory["mean"]) > 8


def test_the_default_degree_follows_values_that_fill_little_of_the_interval():
    model = gf.Model(gf.Interval(0, 1), {"site": "(x[0]-0.5)**2", "pair": "(x[0]-x[1])**2"})
    x = gf.sample(model, [-30, -30], 4000, replicates=128, seed=1)
    found = gf.estimate(model, x, LAG_TWO, estimators=["empirical", "plugin", "plugin(degree=5)"])
    errors = (found["value"] - gf.theory(model, [-30, -30], LAG_TWO)["mean"]) ** 2
    empirical, default, low = errors.mean("replicate", skipna=False).values.ravel()
    assert default < empirical < low / 4


def test_spheres_limit_is_the_squared_neighbour_correlation():
    theory = outcome("sphere")[0]
    assert theory["mean_sphere"] == pytest.approx(0.07763809, abs=1e-8)
    assert theory["mean"] == pytest.approx(0.13705751, abs=1e-6)


@pytest.mark.parametrize("name", ["plugin", "sphere"])
def test_the_continuous_chains_reference_values(name):
    theory = gf.theory(CHAIN, [0.5, -4], LAG_TWO, estimators=[name]).squeeze()
    assert theory[f"mean_{name}"] == pytest.approx(0.01438973, abs=1e-8)
    assert theory[f"var_{name}"] == pytest.approx(0.00414255, abs=1e-8)
    assert theory[f"var_{name}_error"] < 1e-8


@pytest.mark.parametrize("name", ["plugin", "sphere"])
def test_the_chain_plugin_is_efficient_among_all_chains(name):
    theta, f = [0.3, -0.2, 0.5, 0.1, -0.6, 0.8], "x[-2]*(x[0]==1)*x[1]"
    theory = gf.theory(gf.markov(3), theta, f, estimators=[name]).squeeze()
    assert theory[f"mean_{name}"] == pytest.approx(theory["mean"].item(), abs=1e-10)
    assert theory[f"var_{name}"] == pytest.approx(theory["var_efficient"].item(), rel=1e-8)
    assert theory[f"var_{name}"] < 0.9 * theory["var_empirical"]


def test_sphere_is_consistent_and_better_for_independent_sites():
    f = "x[0,1]*x[1,0]*x[-1,-1]"
    theory = gf.theory(gf.independent(2, 2), [0.4], f, estimators=["sphere"]).squeeze()
    assert theory["mean_sphere"] == pytest.approx(theory["mean"].item(), abs=1e-8)
    assert theory["var_efficient"] - 1e-6 < theory["var_sphere"] < 0.9 * theory["var_empirical"]


def test_a_sum_of_clique_functions_gains_nothing():
    f = "x[0,0]*x[0,1] + 0.3*x[0,0]"
    theory = gf.theory(gf.ising(), [0.05, 0.2], f, estimators=["plugin"], tolerance=1e-3).squeeze()
    assert theory["var_plugin"] == pytest.approx(theory["var_empirical"].item(), rel=1e-3)
    assert theory["var_efficient"] < 0.95 * theory["var_empirical"]


def test_the_checkerboards_variance_at_the_default_tolerance():
    theory = gf.theory(gf.ising(), [0.05, 0.2], DIAGONAL, estimators=["plugin"]).squeeze()
    assert theory["var_efficient"] < theory["var_plugin"] < theory["var_empirical"] / 2
    assert theory["var_plugin_error"] < 1e-3


def test_the_checkerboard_on_a_window_of_side_32():
    model, theta, f = gf.ising(), [0.05, 0.2], [DIAGONAL, PLAQUETTE]
    x = gf.sample(model, theta, (32, 32), replicates=4096, seed=1)
    values = gf.estimate(model, x, f, estimators=["plugin"])["value"].values[:, 0]
    assert variance_z(values[:, 0], 1024, 0.54) < 4
    assert variance_z(values[:, 1], 1024, 0.45) < 4


def test_simulated_theory_agrees_with_exact_theory_within_its_error():
    name, model, theta, f, _, _ = CASES["sphere"]
    rough = gf.theory(model, theta, f, estimators=[name], engine="monte_carlo", tolerance=0.02)
    for column in ("mean_sphere", "var_sphere"):
        exact, error = outcome("sphere")[0][column], rough[f"{column}_error"].item()
        assert abs(rough[column].item() - exact) < 6 * error < 0.2 * exact


def test_an_influence_function_too_wide_to_write_down_has_no_variance():
    block = "*".join(f"x[{a},{b}]" for a in range(5) for b in range(5))
    theory = gf.theory(
        gf.ising(), [0, 0.1], [block, DIAGONAL], estimators=["plugin"], tolerance=0.05
    )
    assert np.isnan(theory["var_plugin"].values).tolist() == [True, False]
    assert (theory["mean_plugin"] == theory["mean"]).all()


def remainder(sites, linear_term):
    """The root mean square of √|V|·(sphere − a linear term), for a symmetric Ising chain."""
    x = gf.sample(gf.ising(1), [0, 0.5], sites, replicates=256, seed=1, boundary="periodic")
    found = gf.estimate(gf.ising(1), x, "x[-1]*x[1]", estimators=["sphere"], boundary="periodic")
    return np.sqrt(sites * np.mean((found["value"].values.ravel() - linear_term(x.values)) ** 2))


def test_the_talks_linear_expansion():
    rho = np.tanh(0.5)

    # E(f | x₀) = ρ², and E(f | x₀, x₊₁) = ρ·x₀·x₊₁, as on the other side.
    def talk(x):
        return rho**2 + 2 * (rho * (x * np.roll(x, 1, 1)).mean(axis=1) - rho**2)

    def empirical(x):
        return (x * np.roll(x, 2, 1)).mean(axis=1)

    assert remainder(16384, talk) < remainder(256, talk) / 4
    assert remainder(16384, empirical) > remainder(256, empirical) / 2


def test_the_gradient_is_the_derivative_of_the_value():
    states, random = (0.0, 1.0, 3.0), np.random.default_rng(0)
    f = gf.as_function("exp(x[1,1] - x[-1,0]*x[2,0]/4) + x[0,-2]")
    factorisation = Factorisation([f], Counts(states), from_first_site=False)
    laws, steps = (
        {s: random.uniform(low, 1, (1, *[3] * len(s))) for s in factorisation.families}
        for low in (0.2, -1)
    )
    slopes = factorisation(laws, True)[1][0]
    up, down = (
        factorisation({s: laws[s] + h * steps[s] for s in laws}, False)[0].item()
        for h in (1e-5, -1e-5)
    )
    assert sum((slopes[s] * steps[s]).sum() for s in laws) == pytest.approx((up - down) / 2e-5)
