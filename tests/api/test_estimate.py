import numpy as np
import pytest
import xarray as xr

import gibbsfield as gf

ISING, THETA = gf.ising(), [0.05, 0.2]
DIAGONAL = "x[0,0]*x[1,1]"
BLOCK = "(x[0,0]==1)*(x[0,1]==1)*(x[1,0]==1)*(x[1,1]==1)"
PLANTS = {"states": [-1, 1], "dim": 2, "value": "disease", "labels": ["N", "Y"]}


@pytest.fixture(scope="module")
def field():
    return gf.sample(ISING, THETA, (40, 48), seed=1).values[0]


def test_endive(data_folder):
    read = gf.read_fields(data_folder / "besag.endive.txt", coords=["row", "col"], **PLANTS)
    found = gf.estimate(
        ISING, read.arrays, BLOCK, pool=True, estimators=["empirical", "efficient", "pseudo"]
    )
    np.testing.assert_allclose(found.moments, [-0.69114126, 1.11125412], atol=1e-8)
    np.testing.assert_allclose(found.theta, [-0.3071229, 0.2252373], atol=1e-7)
    np.testing.assert_allclose(found.theta_pseudo, [-0.3335, 0.1951], atol=5e-5)
    np.testing.assert_allclose(found.value[:2, 0], [0.00648228, 0.00585929], atol=1e-8)
    assert found.status == "ok"
    assert found.not_rejected


def test_pepper(data_folder):
    path = data_folder / "gumpertz.pepper.txt"
    plots = gf.read_fields(path, coords=["row", "quadrat"], group="field", **PLANTS).arrays
    outside, critical = (gf.estimate(ISING, plots[name], BLOCK) for name in ("F1", "F2"))
    assert outside.value[0, 0] == pytest.approx(0.01385042, abs=1e-8)
    # The reference fit is for plain averages, whose Φ̂ is (−0.73, 1.25789474).
    there = gf.theory(ISING, [-0.1918608, 0.3022463], BLOCK)
    np.testing.assert_allclose(there.moments, [-0.73, 1.25789474], atol=1e-6)
    assert there["mean"].item() == pytest.approx(0.00827558, abs=1e-8)
    np.testing.assert_allclose(gf.theory(ISING, outside.theta).moments, outside.moments, atol=1e-8)
    assert outside.status == "outside_dobrushin"
    assert "outside Dobrushin's region" in outside.advice.item()
    assert critical.status == "not_converged"
    assert "phase transition" in critical.advice.item()
    assert np.isfinite(critical.value[:, 0]).values.tolist() == [True, False]


@pytest.mark.parametrize(
    ("model", "theta", "shape", "statistic"),
    [
        ("ising", THETA, (40, 40), DIAGONAL),
        ("potts", [0.1, -0.1, 0.4], (40, 40), "x[0,0]==x[0,2]"),
        ("second_order", [0.1, 0.1, -0.05], (40, 40), BLOCK),
        ("markov(3, 2)", np.linspace(-0.3, 0.3, 18), 5000, "x[0]*x[5]"),
        ("sieve(2, 1)", [0.2, -0.3, 1, 0, 0.2, 0], 2000, "x[0]*x[2]"),
    ],
)
def test_the_efficient_value_is_the_theory_where_u_equals_the_moments(
    model, theta, shape, statistic
):
    found = gf.estimate(model, gf.sample(model, theta, shape, seed=2)[0], statistic)
    there = gf.theory(model, found.theta.values, statistic)
    np.testing.assert_allclose(there.moments, found.moments, atol=1e-8, rtol=0)
    np.testing.assert_allclose(found.value.sel(estimator="efficient"), there["mean"], atol=1e-8)
    limits = np.array([there.var_empirical, there.var_efficient]) / np.prod(shape)
    np.testing.assert_allclose(found.stderr_asymptotic**2, limits, rtol=1e-3)


@pytest.mark.parametrize("side", [10, 32])
def test_a_batch_agrees_with_its_fields_solved_one_by_one(side):
    estimators, fields = (
        ["efficient", "pseudo"],
        gf.sample(ISING, [0.05, 0.15], (side, side), replicates=2000, seed=3),
    )
    options = {"estimators": estimators, "intervals": False}
    batch = gf.estimate(ISING, fields, [DIAGONAL, BLOCK], **options)
    spread, gamma = batch.value.std("replicate"), batch.gamma.values
    for row in [*range(8), *np.argsort(gamma)[[0, 1, 1900, 1980]]]:
        alone = gf.estimate(ISING, fields[row], [DIAGONAL, BLOCK], **options)
        assert (abs(alone.value - batch.value[row]) < 0.01 * spread).all()
        assert alone.status == batch.status[row]


def test_an_unobserved_border_changes_nothing(field):
    framed = np.pad(field.astype(float), [(3, 0), (1, 5)], constant_values=np.nan)
    masked = np.ma.masked_invalid(framed)
    plain, *others = (gf.estimate(ISING, x, DIAGONAL) for x in (field, framed, masked))
    for other in others:
        assert other.sites == field.size
        np.testing.assert_allclose(other.value, plain.value, atol=1e-9)
        np.testing.assert_allclose(other.stderr, plain.stderr, rtol=0.02)


def test_pooling_counts_nothing_across_fields():
    parts = [gf.sample("ising(1)", [0.1, 0.3], n, seed=n).values[0] for n in (900, 35, 400)]
    found = gf.estimate("ising(1)", parts, "x[0]*x[30]", pool=True)
    products = np.concatenate([part[:-30] * part[30:] for part in parts])
    assert found.value[0, 0] == pytest.approx(products.mean())
    assert found.sites == 1335


def test_replicates_may_have_their_own_masks(field):
    stack = np.stack([field, field, field]).astype(float)
    stack[1, :10] = np.nan
    found = gf.estimate(ISING, stack, DIAGONAL)
    np.testing.assert_allclose(found.value[1], gf.estimate(ISING, field[10:], DIAGONAL).value)
    np.testing.assert_array_equal(found.value[0], found.value[2])


def test_a_torus_is_recognised_from_its_sample():
    torus = gf.sample(ISING, THETA, (36, 36), seed=4, boundary="periodic")[0]
    wrapped = (torus.values * np.roll(torus.values, (-1, -1), (0, 1))).mean()
    found = gf.estimate(ISING, torus, DIAGONAL)
    assert found.value[0, 0] == pytest.approx(wrapped)
    assert found.stderr[1, 0] == pytest.approx(found.stderr_asymptotic[1, 0].item())


def test_a_statistic_in_the_span_is_read_from_the_moments_and_has_no_test(field):
    found = gf.estimate(ISING, field, "3*x[0,0] - x[0,0]*x[0,1] - x[0,0]*x[1,0] + 2")
    assert found.value[1, 0] == pytest.approx(found.moments.values @ [3, -1] + 2, abs=1e-8)
    assert not found.not_rejected
    assert np.isnan(found.p_value).all()
    assert np.isnan(found.p_joint)


def test_dependent_statistics_share_one_degree_of_freedom(field):
    found = gf.estimate(ISING, field, [DIAGONAL, f"2*{DIAGONAL} + x[0,0]"])
    # The two variances differ by the noise of the simulated edge terms, 0.4%.
    assert found.p_joint == pytest.approx(found.p_value[0].item(), rel=0.004)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("ising", np.ones((20, 20))),
        ("ising", np.indices((20, 20)).sum(axis=0) % 2 * 2 - 1),
        ("potts", np.random.default_rng(0).integers(2, size=(20, 20))),
        ("potts", np.random.default_rng(0).integers(1, 3, size=(20, 20))),
    ],
)
def test_no_solution_gives_the_empirical_value_alone(model, data):
    found = gf.estimate(model, data, DIAGONAL, estimators=["empirical", "efficient", "pseudo"])
    assert found.outcome.values.tolist() == ["ok", "no_solution", "no_solution"]
    assert np.isnan(found.value[1:]).all()
    assert np.isnan(found.theta).all()
    assert found.value[0, 0] == pytest.approx((data[1:, 1:] * data[:-1, :-1]).mean())
    assert not found.not_rejected


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.zeros((9, 9)), {}, "hold 0, which is not one of"),
        (np.full((9, 9), np.inf), {}, "hold inf"),
        (np.full((9, 9), np.nan), {}, "no observed site"),
        (np.ones(9), {}, "1 axes"),
        (np.ones((0, 9)), {}, "empty"),
        (np.ones((1, 9)), {}, "fits nowhere"),
        ([[1, 1], [1]], {}, "rectangular"),
        ([["Y", "N"]], {}, "read_fields"),
        (np.ones((9, 9)), {"estimators": ["eficient"]}, "unknown estimator 'eficient'"),
        (np.ones((9, 9)), {"estimators": ["efficient(steps=2)"]}, "no settings"),
        (np.ones((9, 9)), {"enlargment": 4}, "takes enlargment"),
        (np.ones((9, 9)), {"level": 95}, "level"),
        (np.ones((9, 9)), {"boundary": "free"}, "boundary"),
        (np.ones((2, 9, 9)), {"boundary": "periodic", "pool": True}, "tori cannot be pooled"),
    ],
)
def test_bad_input_is_refused_by_its_cause(data, options, cause):
    with pytest.raises(gf.InputError, match=cause):
        gf.estimate(ISING, data, DIAGONAL, **options)


def test_values_outside_the_interval_are_refused():
    with pytest.raises(gf.InputError, match=r"1\.5, outside"):
        gf.estimate("sieve(1, 1)", [0.2, 1.5, 0.3], "x[0]")


def test_results_survive_netcdf(field, tmp_path):
    found = gf.estimate(ISING, field, DIAGONAL)
    found.to_netcdf(tmp_path / "found.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "found.nc"), found)


def test_a_pattern_that_never_occurred_is_allowed_for_whatever_the_model_says():
    field = np.zeros((40, 40))
    field[::9, ::11] = 1
    found = gf.estimate("independent(2, 2)", field, DIAGONAL).sel(estimator="empirical")
    assert found.value == 0
    assert found.upper > -np.log(0.025) / 39**2


def test_a_model_of_decoupled_lattices_gets_their_pooled_fit():
    model = gf.Model([-1, 1], {"field": "x[0,0]", "coupling": "x[0,0]*x[0,2] + x[0,0]*x[2,0]"})
    field = gf.sample(model, [0, 0.2], (40, 40), seed=1).values[0]
    lattices = [field[i::2, j::2] for i in (0, 1) for j in (0, 1)]
    right = gf.estimate(ISING, lattices, "x[0,0]", pool=True, intervals=False)
    found = gf.estimate(model, field, "x[0,0]", intervals=False)
    assert found.status == "ok"
    assert (abs(found.theta - right.theta) < 1e-4).all()
