"""One family gives one answer, however it is written."""

from itertools import product

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gibbsfield as gf

SUPPORTS = {
    1: [[(0,), (1,)], [(0,), (2,)], [(0,), (1,), (2,)]],
    2: [[(0, 0), (0, 1)], [(0, 0), (1, 0)], [(0, 0), (1, 1)], [(0, 0), (0, 1), (1, 0)]],
}
SHAPES = {1: (1500,), 2: (36, 45)}
# Edge terms are simulated to 0.4% of a variance, in each of two runs. Four such errors of a root:
STDERR_NOISE = 4 * np.sqrt(2) * 0.004 / 2


def table(support, values):
    return gf.LocalFunction.from_table(support, values)


def random_case(random, dim):
    """Tables for the potentials and a statistic, and a field with holes."""
    q = int(random.integers(2, 4 if dim == 1 else 3))
    chosen = random.permutation(len(SUPPORTS[dim]))[:2]
    supports = [[(0,) * dim], *(SUPPORTS[dim][i] for i in chosen)]
    tables = [random.normal(size=(q,) * len(support)) for support in supports]
    far = [(0,) * dim, (0,) * (dim - 1) + (3,)]
    model = gf.Model(range(q), {f"p{k}": table(s, tables[k]) for k, s in enumerate(supports)})
    theta = random.normal(size=3) * (0.4 if dim == 1 else 0.07)
    field = gf.sample(model, theta, SHAPES[dim], seed=int(random.integers(2**31))).values[0]
    field = np.where(random.random(field.shape) < random.choice([0, 0.25]), np.nan, field)
    return model, supports, tables, (far, random.normal(size=(q, q))), field


def respelled(random, supports, tables, statistic, field):
    """Other state values in another order, the lattice transposed or reversed, a mixed basis, and
    terms that cancel up to a shift. Returns the mixing matrix too.
    """
    q, dim = len(tables[0]), field.ndim
    order = random.permutation(q)
    values = np.cumsum(random.uniform(0.5, 2, q)).round(1) - 2
    data = np.where(
        np.isnan(field), np.nan, values[np.argsort(order)][np.nan_to_num(field).astype(int)]
    )
    data = data.T if dim == 2 else data[::-1]

    def moved(support, entries):
        sites = [site[::-1] if dim == 2 else (-site[0],) for site in support]
        return table(sites, entries[np.ix_(*[order] * entries.ndim)])

    basis = [moved(*each) for each in zip(supports, tables, strict=True)]
    mixing = np.eye(3) + np.triu(random.normal(size=(3, 3)), 1)
    potential = {}
    for k, row in enumerate(mixing):
        spare = table(SUPPORTS[dim][0], random.normal(size=(q, q)))
        null = spare - spare.shifted((1,) * dim) + float(random.normal())
        potential[f"r{k}"] = sum(
            (phi * weight for phi, weight in zip(basis, row, strict=True)), null
        )
    return gf.Model(values, potential), moved(*statistic), data, mixing


@pytest.mark.parametrize("dim", [1, 2])
@settings(max_examples=5, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(0, 2**32 - 1))
def test_estimates_and_criteria_do_not_depend_on_the_spelling(dim, seed):
    random = np.random.default_rng(seed)
    model, supports, tables, statistic, field = random_case(random, dim)
    other, other_statistic, data, mixing = respelled(random, supports, tables, statistic, field)
    options = {"estimators": ["empirical", "efficient", "adaptive"]}
    first = gf.estimate(model, field, {"f": table(*statistic)}, **options)
    second = gf.estimate(other, data, {"f": other_statistic}, **options)

    assert first.status == second.status
    assert_allclose(second.theta.values @ mixing, first.theta, atol=1e-6)
    assert_allclose(second.value[:2], first.value[:2], atol=1e-8)
    for name in ("value", "lower", "upper"):
        assert (abs(second[name] - first[name]) < 2 * STDERR_NOISE * first.stderr).all()
    assert second.p_value.item() == pytest.approx(first.p_value.item(), abs=STDERR_NOISE)

    criteria = [gf.compare({"m": m}, x) for m, x in [(model, field), (other, data)]]
    error = np.hypot(*(each.aic_error.item() for each in criteria))
    assert abs(criteria[0].aic.item() - criteria[1].aic.item()) < 5 * error


def test_spellings_of_a_continuous_family_agree():
    plain = gf.Model(gf.Interval(0, 1), {"a": "x[0]", "k": "-(x[0]-x[1])**2"})
    expanded = gf.Model(gf.Interval(-1, 1), {"a": "x[3] + 1", "k": "x[0]*x[1] - x[1]**2"})
    field = gf.sample(plain, [0.5, -0.5 + 60], 3000, seed=1).values[0]
    field[np.random.default_rng(0).random(3000) < 0.3] = np.nan
    first = gf.estimate(plain, field, "x[0]*x[2]")
    second = gf.estimate(expanded, 1 - 2 * field[::-1], "(1 - x[0])*(1 - x[2])/4")
    assert_allclose(second.theta * [-2, 2], first.theta, rtol=1e-6)
    assert_allclose(second.value, first.value, atol=1e-8)
    assert_allclose(second.stderr[1], first.stderr[1], rtol=2 * STDERR_NOISE)


@pytest.mark.parametrize(
    ("dim", "theta", "shape", "seen"),
    [(2, [-1, 0.1], (32, 32), 0.8), (2, [0.05, 0.2], (32, 32), 0.5), (1, [0.03, 1.74], 2000, 0.8)],
)
def test_the_moments_are_as_precise_as_the_best_linear_edge_correction(dim, theta, shape, seen):
    """Every spelling's plain average of the pairs is one such correction; the best is a regression
    on the gaps between the sites' mean and the means at the pairs' ends.
    """
    model = gf.ising(dim)
    fields = gf.sample(model, theta, shape, replicates=4000, seed=1).values.astype(float)
    fields[:, np.random.default_rng(0).random(shape) > seen] = np.nan
    axes = tuple(range(1, dim + 1))
    site = np.nanmean(fields, axis=axes)
    pairs, gaps = 0, []
    for axis in axes:
        first, second = np.delete(fields, -1, axis), np.delete(fields, 0, axis)
        pairs += np.nanmean(first * second, axis=axes)
        gaps += [
            np.nanmean(a + 0 * b, axis=axes) - site for a, b in [(first, second), (second, first)]
        ]
    # The coupling's estimate, to first order.
    weights = np.linalg.inv(gf.theory(model, theta).information.values)[1]
    plain = np.column_stack([site, pairs]) @ weights
    controls = np.column_stack([np.ones(len(site)), *gaps])
    best = plain - controls @ np.linalg.lstsq(controls, plain)[0]
    options = {"estimators": ["empirical"], "intervals": False}
    raked = gf.estimate(model, fields, model.basis[0], **options).moments.values @ weights
    zero_one = plain + weights[1] * sum(gaps)
    worst = max(each.var() for each in (plain, zero_one, 2 * plain - zero_one))
    assert raked.var() < 1.05 * best.var()
    assert worst > 1.5 * best.var()


def test_all_spellings_agree_on_a_field_with_no_fit():
    field = np.zeros((12, 12))
    for row, column in product(range(1, 12, 3), repeat=2):
        field[row, column] = 1  # no two are adjacent
    for model, data in (
        ("autologistic", field),
        ("autologistic", 1 - field),
        ("ising", 2 * field - 1),
    ):
        assert gf.estimate(model, data, "x[0,0]*x[1,1]").status == "no_solution"


@pytest.mark.parametrize(("dim", "low"), [(2, 10), (2, 100), (1, 2000)])
def test_states_far_from_zero_change_neither_the_theory_nor_the_fit(dim, low):
    ising, theta = gf.ising(dim), [0.1, 0.15]
    equal = "x[0,0]==x[1,1]" if dim == 2 else "x[0]==x[2]"
    shifted = gf.Model([low, low + 1], ising.potential)
    # The spin is 2x − (2·low + 1).
    mapped = [2 * theta[0] - 4 * dim * theta[1] * (2 * low + 1), 4 * theta[1]]
    right, found = gf.theory(ising, theta, equal), gf.theory(shifted, mapped, equal)
    for name in ("mean", "var_empirical", "var_efficient"):
        error = np.hypot(right[f"{name}_error"], found[f"{name}_error"])
        assert abs(found[name] - right[name]) < 4 * error < 1e-4
    field = gf.sample(ising, theta, SHAPES[dim], seed=2).values[0].astype(float)
    right, found = (
        gf.estimate(ising, field, equal),
        gf.estimate(shifted, low + (field + 1) / 2, equal),
    )
    assert_allclose(found.value, right.value, atol=1e-7)
    assert_allclose(found.stderr, right.stderr, rtol=2 * STDERR_NOISE)


def test_an_interval_far_from_zero_changes_no_theory():
    potential = {"a": "x[0,0]", "b": "x[0,0]*x[0,1] + x[0,0]*x[1,0]"}
    right = gf.theory(gf.Model(gf.Interval(0, 1), potential), [-1, 0.6], {"f": "x[0,0]"})
    found = gf.theory(gf.Model(gf.Interval(40, 41), potential), [-97, 0.6], {"f": "x[0,0] - 40"})
    for name in ("mean", "var_empirical"):
        error = np.hypot(right[f"{name}_error"], found[f"{name}_error"])
        assert abs(found[name] - right[name]) < 4 * error < 1e-3


@pytest.mark.parametrize(
    ("model", "statistic", "potential"),
    [
        (gf.ising(), "x[0,0]*x[0,1] + x[0,0]*x[1,1]", "x[0,0]*x[0,1] + x[0,0]*x[1,0] - x[2,2]"),
        (gf.markov(2), "x[0]==x[2]", "x[0]*x[1]"),
        (gf.Model(gf.Interval(0, 1), ["x[0]", "x[0]*x[1]"]), "x[0]**3", "x[0]*x[1]"),
    ],
)
def test_adding_potentials_to_a_statistic_leaves_its_p_value(model, statistic, potential):
    field = gf.sample(model, [-0.3, 0.1], SHAPES[model.dim], seed=1).values[0]
    field = np.where(np.random.default_rng(1).random(field.shape) < 0.2, np.nan, field)
    plain, added = (
        gf.estimate(model, field, f)["p_value"].item()
        for f in (statistic, f"({statistic}) + 1000*({potential})")
    )
    assert added == pytest.approx(plain, rel=1e-3)
