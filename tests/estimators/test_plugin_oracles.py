"""The plug-in estimators against their definitions, written as plain loops over tiny fields."""

from collections import Counter
from functools import cache
from itertools import product
from math import prod

import numpy as np
import pytest
from scipy import optimize, special

import gibbsfield as gf

NODES, WEIGHTS = special.roots_sh_legendre(24)
NARROW_WINDOW = gf.LocalFunction.from_callable([(0, 0)], lambda x: 1.0 * (abs(x - 0.5) < 0.002))


def field(shape, states=None, missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    x = random.beta(1.3, 1.1, shape) if states is None else random.choice(states, shape) * 1.0
    return np.where(random.random(shape) < missing, np.nan, x)


def value(name, model, x, f, periodic=False, **settings):
    boundary = "periodic" if periodic else "infinite"
    found = gf.estimate(model, x, f, estimators=[name], boundary=boundary, **settings)
    return found["value"].item()


def seen(x, sites, periodic):
    """The states at `sites`, for each shift that puts them all on observed sites."""
    for shift in product(*(range(n) if periodic else range(-8, n + 8) for n in x.shape)):
        at = np.add(sites, shift)
        if periodic or ((at >= 0) & (at < x.shape)).all():
            states = x[tuple((at % x.shape).T)]
            if not np.isnan(states).any():
                yield tuple(states)


def neighbours(site):
    steps = np.eye(len(site), dtype=int)
    return [tuple((site + step).tolist()) for step in (*steps, *-steps)]


def counted_law(x, periodic):
    @cache
    def counts(sites):
        return Counter(seen(x, sites, periodic))

    def law(site, given, state, pattern):
        table = counts((site, *given))
        total = sum(n for key, n in table.items() if key[1:] == pattern)
        return table[state, *pattern] / total if total else law(site, (), state, ())

    return law


def sphere_by_enumeration(x, states, f, radius, periodic):
    ball = [s for s in product(range(-radius, radius + 1), repeat=x.ndim) if norm(s) <= radius]
    inner = {s: tuple(t for t in neighbours(s) if norm(t) < norm(s)) for s in ball}
    law, total = cache(counted_law(x, periodic)), 0.0
    for chosen in product(states, repeat=len(ball)):
        y = dict(zip(ball, chosen, strict=True))
        total += f(y) * prod(law(s, inner[s], y[s], tuple(y[t] for t in inner[s])) for s in ball)
    return total


def norm(site):
    return sum(map(abs, site))


def checkerboard_by_loops(x, sites, f, periodic, law):
    """`law(neighbours' states)` gives states and their probabilities."""
    averages = []
    for parity in {sum(s) % 2 for s in sites}:
        inner = [s for s in sites if sum(s) % 2 == parity]
        needed = sorted({*sites, *(t for s in inner for t in neighbours(s))})
        found = []
        for states in seen(x, needed, periodic):
            y = dict(zip(needed, states, strict=True))
            laws = [law(tuple(y[t] for t in neighbours(s))) for s in inner]
            y |= dict(zip(inner, np.ix_(*(states for states, _ in laws)), strict=True))
            found.append((f(y) * prod(np.ix_(*(p for _, p in laws)))).sum())
        averages.append(np.mean(found))
    return np.mean(averages)


def counted_characteristic(x, states, periodic):
    law, origin = counted_law(x, periodic), (0,) * x.ndim
    return cache(
        lambda near: (states, [law(origin, (*neighbours(origin),), s, near) for s in states])
    )


WINDOWS = pytest.mark.parametrize(
    ("periodic", "missing"), [(False, 0), (True, 0), (False, 0.05), (True, 0.05)]
)


@WINDOWS
def test_sphere_is_the_sum_over_the_whole_ball(periodic, missing):
    x = field((6, 7), [-1, 1], missing)
    text = "exp(x[-1,1]*x[0,0] + x[2,0])*x[0,-1] + 2*x[1,1]*x[-1,-1] + 3"

    def f(y):
        return np.exp(y[-1, 1] * y[0, 0] + y[2, 0]) * y[0, -1] + 2 * y[1, 1] * y[-1, -1] + 3

    expected = sphere_by_enumeration(x, [-1, 1], f, 2, periodic)
    assert value("sphere", gf.ising(), x, text, periodic) == pytest.approx(expected, abs=1e-11)


def test_sphere_in_three_dimensions():
    x = field((4, 5, 3), [0, 1, 2])
    expected = sphere_by_enumeration(x, [0, 1, 2], lambda y: y[0, 0, 1] > y[-1, 0, 0], 1, False)
    assert value("sphere", gf.potts(3, 3), x, "x[0,0,1] > x[-1,0,0]") == pytest.approx(expected)


def test_a_ball_too_large_to_enumerate_has_total_mass_one():
    ball = [s for s in product(range(-5, 6), repeat=2) if norm(s) <= 5]
    one = "*".join(f"x[{a},{b}]**2" for a, b in ball)
    assert value("sphere", gf.ising(), field((9, 9), [-1, 1]), one) == pytest.approx(1)


@WINDOWS
def test_the_chain_formula_wherever_the_statistic_is_written(periodic, missing):
    x = field((60,), [0, 1, 2], missing)
    law = counted_law(x, periodic)
    start = np.array([law((0,), (), a, ()) for a in range(3)])
    step = np.array([[law((1,), ((0,),), b, (a,)) for b in range(3)] for a in range(3)])
    expected = (start * [0, 1, 2]) @ np.linalg.matrix_power(step, 3) @ [0, 1, 4]
    for f in ("x[0]*x[3]**2", "x[-7]*x[-4]**2"):
        assert value("plugin", gf.markov(3), x, f, periodic) == pytest.approx(expected)


def test_a_state_never_seen_as_a_parent_is_followed_by_the_law_of_one_site():
    x = np.array([0, 1, 0, 0, 1, 1, 0, 2.0])
    found = value("plugin", gf.markov(3), x, "(x[0]==2)*(x[1]==1)")
    assert found == pytest.approx(1 / 8 * 3 / 8)


@WINDOWS
@pytest.mark.parametrize("states", [[0, 1], [0, 1, 2, 3]])
def test_checkerboard_term_by_term_and_parity_by_parity(states, periodic, missing):
    x = field((19, 18), states, missing)
    law = counted_characteristic(x, states, periodic)
    terms = [
        ([(0, 0), (1, 1)], lambda y: y[0, 0] > y[1, 1]),
        ([(0, -1), (0, 0), (1, 0)], lambda y: np.exp(y[0, -1] - y[0, 0] * y[1, 0])),
    ]
    expected = sum(checkerboard_by_loops(x, *term, periodic, law) for term in terms) + 1
    f = "(x[0,0] > x[1,1]) + exp(x[0,-1] - x[0,0]*x[1,0]) + 1"
    assert value("plugin", gf.potts(len(states)), x, f, periodic) == pytest.approx(expected)


def test_checkerboard_in_three_dimensions():
    x = field((5, 6, 7), [-1, 1])
    law, sites = counted_characteristic(x, [-1, 1], False), [(0, 0, 0), (0, 1, 1), (1, 0, 0)]
    expected = checkerboard_by_loops(x, sites, lambda y: prod(y[s] for s in sites), False, law)
    f = "x[0,0,0]*x[0,1,1]*x[1,0,0]"
    assert value("plugin", gf.ising(3), x, f) == pytest.approx(expected)


@WINDOWS
def test_the_continuous_chain_integrates_series_estimates(periodic, missing):
    x, degree = field((400,), missing=missing), 3
    nodes, weights = special.roots_sh_legendre(degree + 1)

    def kernel(data):
        orders = np.arange(degree + 1)[:, None]
        at = special.eval_sh_legendre(orders, nodes) * (2 * orders + 1)
        return special.eval_sh_legendre(orders, data).T @ at

    pairs = np.array(list(seen(x, [(0,), (1,)], periodic)))
    joint = kernel(pairs[:, 0]).T @ kernel(pairs[:, 1]) * weights
    step = joint / joint.sum(axis=1, keepdims=True)
    start = kernel(x[~np.isnan(x)]).mean(axis=0) * weights
    expected = (start * nodes) @ step @ step @ nodes**2
    found = value("plugin", gf.sieve(1, 1), x, "x[0]*x[2]**2", periodic, degree=degree)
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("periodic", "missing"), [(False, 0.05), (True, 0)])
def test_the_continuous_checkerboard_integrates_a_fitted_characteristic(periodic, missing):
    x = field((12, 11), missing=missing)
    stars = np.array(list(seen(x, [(0, 0), *neighbours((0, 0))], periodic)))

    def slope(theta, near):
        return theta[0] + theta[1] * (near[0] + near[2]) + theta[2] * (near[1] + near[3])

    def loss(theta):
        slopes = slope(theta, stars[:, 1:].T)
        return np.log(special.exprel(slopes)).sum() - slopes @ stars[:, 0]

    theta = optimize.minimize(loss, np.zeros(3), tol=1e-9).x

    def law(near):
        s = slope(theta, near)
        return NODES, WEIGHTS * np.exp(s * NODES) / special.exprel(s)

    sites = [(0, 0), (0, 1), (1, 1)]
    expected = checkerboard_by_loops(
        x, sites, lambda y: np.cos(y[0, 0] - y[1, 1]) * y[0, 1], periodic, law
    )
    f = "cos(x[0,0] - x[1,1])*x[0,1]"
    found = value("plugin", gf.sieve(1), x, f, periodic, degree=1)
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["plugin", "sphere"])
@pytest.mark.parametrize("shape", [(300,), (20, 20)])
def test_the_interval_only_sets_the_units(name, shape):
    x, dim = field(shape), len(shape)
    f = "x[0]*x[2]" if dim == 1 else "x[0,0]*x[1,1]"
    moved = f.replace("x", "(x").replace("]", "] + 3)/8")
    found = value(name, gf.sieve(1, dim, -3, 5), 8 * x - 3, moved)
    assert found == pytest.approx(value(name, gf.sieve(1, dim), x, f))


@pytest.mark.parametrize("deviation", [0.05, 0.01])
def test_the_checkerboard_integrates_a_narrow_law(deviation):
    """At the fit, the laws' mean of a clique function is its average over the stars' centres."""
    x = 0.5 + deviation * np.random.default_rng(0).normal(size=(20, 20))
    found = value("plugin", gf.sieve(1), x, "(x[0,0] - 0.5)**2")
    assert found == pytest.approx(np.mean((x[1:-1, 1:-1] - 0.5) ** 2), rel=1e-5)


def test_a_series_estimate_that_vanishes_does_not_blow_up():
    x = np.random.default_rng(0).beta(1, 12, (400, 40))
    found = gf.estimate(gf.sieve(1, 1), x, "x[0]*x[3]", estimators=["plugin"])["value"]
    assert abs(found.values - 1 / 13**2).max() < 0.02


def test_replicates_of_different_degrees_keep_their_order():
    x = 0.5 + (field((4, 200)) - 0.5) * np.array([[0.2], [1], [0.5], [0.2]])
    found = gf.estimate(gf.sieve(1, 1), x, "x[0]*x[2]", estimators=["plugin"])["value"]
    alone = [value("plugin", gf.sieve(1, 1), row, "x[0]*x[2]") for row in x]
    assert found.values.ravel() == pytest.approx(alone, abs=1e-12)


@pytest.mark.parametrize("name", ["plugin", "sphere"])
@pytest.mark.parametrize("states", [None, [0, 1, 2]])
def test_a_replicate_does_not_depend_on_its_batch(name, states):
    x, model = field((45, 32, 40), states), gf.potts(3) if states else gf.sieve(1)
    together, alone = (
        gf.estimate(model, y, "x[0,0]*x[1,1]", estimators=[name]) for y in (x, x[-1])
    )
    for column in ("value", "stderr"):
        assert together[column][-1].item() == pytest.approx(alone[column].item(), rel=1e-4)


@pytest.mark.parametrize("name", ["plugin", "sphere"])
def test_a_constant_field_has_a_value_and_no_standard_error(name):
    found = gf.estimate(gf.ising(), np.ones((12, 12)), "x[0,0]*x[1,1]/3", estimators=[name])
    assert found["value"].item() == pytest.approx(1 / 3)
    assert np.isnan(found["stderr"].item())


def test_a_characteristic_that_cannot_be_fitted_gives_no_value():
    found = gf.estimate(gf.sieve(1), np.full((9, 9), 0.5), "x[0,0]", estimators=["plugin"])
    assert np.isnan(found["value"].item())
    assert found["outcome"].item() == "no_solution"


def test_sphere_says_that_it_is_inconsistent():
    found = gf.estimate(gf.ising(), field((9, 9), [-1, 1]), "x[0,0]", estimators=["sphere"])
    assert "inconsistent for d ≥ 2" in found.attrs["caveat"]


@pytest.mark.parametrize(
    ("name", "model", "shape", "f", "options", "message"),
    [
        ("plugin", "second_order", (9, 9), "x[0,0]", {}, "nearest-neighbour"),
        ("sphere", "second_order", (9, 9), "x[0,0]", {}, "nearest-neighbour"),
        ("plugin", "ising", (2, 30), "x[0,0]", {}, "fit nowhere"),
        ("plugin", "ising", (3, 30), "x[0,0]*x[2,0]", {"periodic": True}, "torus"),
        ("plugin", "ising", (9, 9), "x[0,0]", {"degree": 3}, "continuous states"),
        ("sphere", "ising", (9, 9), "x[30,30]", {}, "nearer to offset 0"),
        ("plugin", "sieve", (9, 9), "x[0,0] > 0.5", {}, "not smooth"),
        ("sphere", "sieve", (9, 9), "abs(x[0,0] - x[0,1])", {}, "not smooth"),
        ("plugin", "sieve", (9, 9), "(x[0,0] > 0.5)*(x[0,0] < 0.501)", {}, "not smooth"),
        ("plugin", "sieve", (9, 9), "exp(-1e7*(x[0,0] - 0.3)**2)", {}, "not smooth"),
        ("sphere", "sieve", (9, 9), "max(x[0,0], 0.9999)", {}, "not smooth"),
        ("sphere", "sieve", (9, 9), NARROW_WINDOW, {}, "not smooth"),
        ("plugin", "sieve", (9, 9), "x[0,0]", {"degree": 9}, "at most 8"),
        ("sphere", "sieve", (9, 9), "x[0,0]", {"degree": 0}, "whole number"),
    ],
)
def test_refusals_name_their_cause(name, model, shape, f, options, message):
    with pytest.raises(gf.InputError, match=message):
        value(name, model, np.ones(shape), f, **options)
