"""A user's estimators, through `estimate` and `theory`."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import gibbsfield as gf
from gibbsfield import user_code
from gibbsfield.engines.ctmrg.engine import CornerEngine
from gibbsfield.estimators import registry

THETA, DIAGONAL = [0.05, 0.2], "x[0,0]*x[1,1]"


@pytest.fixture(scope="module")
def fields():
    return gf.sample("ising", THETA, (32, 36), replicates=300, seed=1).values


def mixed(batch, *, weight=0.5):
    return weight * batch.value("efficient") + (1 - weight) * batch.value("empirical")


def test_a_function_is_run_beside_the_built_in_ones(fields):
    estimators = ["empirical", "efficient", mixed, partial(mixed, weight=1.0)]
    found = gf.estimate("ising", fields[0], DIAGONAL, estimators=estimators, weight=0.25).value
    assert found.estimator.values.tolist() == [
        "empirical",
        "efficient",
        "mixed",
        "mixed(weight=1.0)",
    ]
    assert_allclose(found[2:], [0.75 * found[0] + 0.25 * found[1], found[1]])


def test_empty_brackets_change_nothing(fields):
    first, second = (
        gf.estimate("ising", fields[0], DIAGONAL, estimators=["empirical", label])
        for label in ("efficient", "efficient()")
    )
    xr.testing.assert_equal(first, second)


def test_fields_hold_state_values_and_nan_and_cannot_be_changed(fields):
    data = fields[:3].astype(float)
    data[:, 4:9] = np.nan

    def reader(batch):
        assert_array_equal(batch.fields, data)
        for shared in batch.fields, batch.value("empirical"), batch.fit.theta, batch.moments:
            assert not shared.flags.writeable
        products = batch.fields[:, 1:, 1:] * batch.fields[:, :-1, :-1]
        return gf.Estimate(np.nanmean(products, axis=(1, 2))[:, None], np.full((3, 1), 0.01))

    found = gf.estimate("ising", data, DIAGONAL, estimators=["empirical", reader])
    assert_allclose(found.value[:, 1], found.value[:, 0])
    assert_allclose((found.upper - found.lower)[:, 1], 2 * 1.96 * 0.01, rtol=0.01)


def test_mean_at_is_interpolated_where_the_estimators_own_theta_lie(fields, monkeypatch):
    def shrunk(batch):
        theta = batch.moments / 5 + [0.4, -0.3]
        theta[0] = np.nan
        return gf.Estimate(batch.mean_at(theta), theta=theta)

    evaluated = []
    evaluate = CornerEngine.evaluate

    def counting(self, theta, *arguments):
        evaluated.extend(theta)
        return evaluate(self, theta, *arguments)

    monkeypatch.setattr(CornerEngine, "evaluate", counting)
    found = gf.estimate("ising", fields, DIAGONAL, estimators=[shrunk], intervals=False)
    assert len(evaluated) < len(fields) / 5
    assert found.outcome[0] == "no_solution"
    for row in (1, 2):
        exact = gf.theory("ising", found.theta_shrunk.values[row], DIAGONAL)["mean"].item()
        assert abs(found.value[row].item() - exact) < 0.01 * found.value.std().item()


def test_an_estimators_random_numbers_do_not_depend_on_the_others(fields):
    def noise(batch):
        return batch.random.random((len(batch), 1))

    def other(batch):
        return batch.random.random((len(batch), 1))

    alone = gf.estimate("ising", fields[:3], DIAGONAL, estimators=[noise]).value
    both = gf.estimate("ising", fields[:3], DIAGONAL, estimators=[other, noise]).value
    assert_array_equal(both[:, 1], alone[:, 0])
    assert (both[:, 0] != both[:, 1]).all()


def test_theory_gives_a_declared_limit_and_nan_for_any_other():
    @gf.estimator(limit=lambda theory: theory.consistent(lambda run: 2 * run.bound))
    def declared(batch):
        return batch.value("efficient")

    found = gf.theory("ising", THETA, DIAGONAL, estimators=[declared, mixed])
    assert found.limit_variance.sel(estimator="declared") == 2 * found.var_efficient
    assert found.var_mixed.isnull().all()


def circular(batch):
    return batch.value("circular")


def efficient(batch):
    return batch.value("empirical")


def needs(batch, *, weight):
    return weight


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda batch: np.zeros(len(batch)), r"\[replicate, statistic\], here \(1, 1\).*\(1,\)"),
        (lambda batch: None, "it gave None"),
        (lambda batch: {"value": 1}, "it gave a dict"),
        (lambda batch: gf.Estimate([[0.0]], theta=[0, 0]), r"theta as \[replicate, parameter\]"),
        (lambda batch: batch.mean_at([0, 0]), r"θ must be \[replicate, parameter\]"),
        (lambda batch: 1 / 0, r"test_own_estimators\.py, line \d+: ZeroDivisionError"),
        (lambda batch: gf.Estimate([[0.0]], stderr=[[-1.0]]), "negative stderr, -1"),
        (lambda batch: gf.Estimate([[0.0]], stderr=[[1.0]], dof=-2), "negative dof, -2"),
        (circular, "its own value"),
        (efficient, "built-in"),
        (needs, "weight"),
    ],
)
def test_a_faulty_estimator_is_refused_by_its_cause(fields, function, cause):
    with pytest.raises(gf.InputError, match=cause):
        gf.estimate("ising", fields[0], DIAGONAL, estimators=[function])


def test_a_module_is_run_again_when_it_changes_and_its_imports_are_found(tmp_path):
    (tmp_path / "own_constants.py").write_text("SCALE = 3\n")
    module = tmp_path / "methods.py"
    for number in (1, 2):
        module.write_text(
            f"from own_constants import SCALE\ndef f(_, *, a=0): return SCALE*{number}+a"
        )
        loaded = user_code.load("methods:f(a=10)", tmp_path)
        assert (loaded.label, loaded(None)) == ("f(a=10)", 3 * number + 10)
    names = [file.name for file in user_code.source_files("methods:f", tmp_path)]
    assert names == ["methods.py", "own_constants.py"]


@pytest.mark.parametrize(
    ("source", "reference", "cause"),
    [
        ("", "absent:f", r"absent\.py, which does not exist"),
        ("", "methods:f", "no function 'f'"),
        ("def f(batch): pass", "methods:f(a=1)", "no setting a"),
        ("def f(batch, a): pass", "methods:f(1)", "by name"),
        ("\ndef f(:", "methods:f", r"methods\.py, line 2: SyntaxError"),
        ("\n\nimport absent_module", "methods:f", r"methods\.py, line 3: ModuleNotFoundError"),
    ],
)
def test_a_faulty_reference_is_refused_by_its_cause(tmp_path, source, reference, cause):
    (tmp_path / "methods.py").write_text(source)
    with pytest.raises(gf.InputError, match=cause):
        registry.resolve(reference, tmp_path)


def test_built_in_estimators_look_different_and_know_their_files():
    traits = [registry.traits(name) for name in registry.NAMES]
    assert (
        len({each.colour for each in traits})
        == len({each.marker for each in traits})
        == len(traits)
    )
    assert [file.stem for file in registry.source_files("adaptive")] == ["adaptive", "empirical"]
