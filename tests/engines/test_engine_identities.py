"""Thermodynamic identities, and what every engine promises its callers."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.errors import InputError, LimitError
from gibbsfield.linalg import inverse
from gibbsfield.model import families
from gibbsfield.model.local import as_function
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval

FINE = Accuracy(1e-11, 1e-7)
SKEW = {"a": "x[0,0]*(x[0,1]==0)", "b": "(x[0,0]==2)*x[1,0]", "c": "x[0,0]*x[0,1]*x[1,0]"}
MODELS = {
    "chain": (families.markov(2, 2), [0.3, -0.4, 0.5, 0.2]),
    "continuous chain": (families.sieve(1, 1), [0.3, 0.8]),
    "ising": (families.ising(), [0.1, 0.2]),
    "second order": (families.second_order(), [0.1, -0.1, 0.05]),
    "skew": (Model([0, 1, 2], SKEW), [0.1, -0.1, -0.03]),
    "continuous plane": (families.sieve(1), [0.3, 0.4, -0.2]),
}
each_model = pytest.mark.parametrize(("model", "theta"), MODELS.values(), ids=MODELS)


@each_model
def test_pressure_has_gradient_u_and_hessian_b(model, theta):
    engine, theta, step = choose_engine(model, []), np.array(theta), 2e-3
    run, unit = (
        engine.evaluate(theta[None], DerivativeOrder.SLOPES, FINE),
        step * np.eye(len(theta)),
    )

    def pressure(shifts):
        return engine.evaluate(theta + shifts, DerivativeOrder.MEANS, FINE).pressure

    assert_allclose((pressure(unit) - pressure(-unit)) / (2 * step), run.mean[0], atol=2e-4)
    hessian = [
        sum(a * b * pressure(a * row + b * unit) for a, b in product((1, -1), repeat=2))
        for row in unit
    ]
    assert_allclose(np.array(hessian) / (4 * step**2), run.information[0], rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "past", "tolerance"),
    [
        ("chain", [(-2,), (-1,)], 1e-12),
        ("ising", [*((-1, c) for c in range(-1, 5)), *((0, c) for c in range(-4, 0))], 1e-6),
    ],
)
def test_entropy_is_that_of_a_site_given_its_past(name, past, tolerance):
    model, theta = MODELS[name]
    engine, theta = choose_engine(model, []), np.array(theta)
    law = engine.joint_law(theta, None, [*past, (0,) * model.dim], 0)
    run = engine.evaluate(theta[None], DerivativeOrder.MEANS, FINE)
    entropy = entr(law).sum() - entr(law.sum(axis=-1)).sum()
    assert_allclose(run.pressure[0] - theta @ run.mean[0], entropy, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "text", "sites"),
    [
        ("chain", "x[0]*(1-x[3])", [(-1,), (1,), (3,)]),
        ("skew", "x[0,0]*(x[1,1]==0)", [(-1, 0), (0, 1), (1, 1)]),
    ],
)
def test_joint_tables(name, text, sites):
    model, theta = MODELS[name]
    function, theta = as_function(text), np.array(theta)
    exact, simulated = (choose_engine(model, [function], 0, x) for x in ("auto", "monte_carlo"))
    mean = exact.evaluate(theta[None], DerivativeOrder.MEANS, FINE).mean[0, -1]
    for term, total in ((function.terms[0], mean), (None, 1)):
        table = exact.joint_law(theta, term, sites, 0)
        assert_allclose(table.sum(), total, atol=1e-8)
        # 2**23 placements give each entry a standard error of about 2e-4.
        found = simulated.joint_law(theta, term, sites, 0)
        assert abs(found - table).max() < 1e-3 < abs(found - table[::-1]).max()


def test_monte_carlo_errors_are_honest():
    model, theta = families.ising(), np.array([0.05, 0.2])
    statistics = [as_function("x[0,0]*x[1,1]")]

    def numbers(run):
        return np.column_stack([run.pressure, run.mean[:, 2], run.variance, run.bound])[0]

    exact = numbers(
        choose_engine(model, statistics).evaluate(theta[None], DerivativeOrder.VARIANCES, FINE)
    )
    z = []
    for seed in range(32):
        engine = choose_engine(model, statistics, seed, "monte_carlo")
        values = np.array(
            [numbers(run) for run in engine.evaluate_with_errors(theta, Accuracy(1, 0.03))]
        )
        z.append((values[0] - exact) / np.linalg.norm(values - values[0], axis=0))
    # The 0.01% points of the root mean square of 32 standard normal values are 0.56 and 1.49.
    assert (abs(np.sqrt(np.mean(np.square(z), axis=0)) - 1) < 0.5).all()
    assert (abs(np.mean(z, axis=0)) < 4 / np.sqrt(32)).all()


@each_model
def test_rows_do_not_disturb_each_other(model, theta):
    engine = choose_engine(model, [model.basis[0] * 2.0])
    rows = theta + 0.03 * np.random.default_rng(0).standard_normal((4, len(theta)))
    together = engine.evaluate(rows, DerivativeOrder.MEANS, FINE)
    engine.evaluate(-rows, DerivativeOrder.MEANS, FINE)
    engine.restart()
    assert_array_equal(engine.evaluate(rows, DerivativeOrder.MEANS, FINE).mean, together.mean)
    for row, mean in zip(rows, together.mean, strict=True):
        engine.restart()
        assert_allclose(
            engine.evaluate(row[None], DerivativeOrder.MEANS, FINE).mean[0], mean, atol=1e-8
        )


@pytest.mark.parametrize("name", ["ising", "second order", "continuous plane"])
@pytest.mark.parametrize("size", [np.nan, np.inf, 1e300, -1e4])
def test_an_absurd_row_spoils_no_other(name, size):
    model, theta = MODELS[name]
    engine = choose_engine(model, [])
    run = engine.evaluate(np.array([[size] * len(theta), theta]), DerivativeOrder.SLOPES, FINE)
    assert np.isnan(inverse(run.information)[0]).all()
    alone = choose_engine(model, []).evaluate(np.array([theta]), DerivativeOrder.MEANS, FINE)
    assert_allclose(run.mean[1], alone.mean[0], atol=1e-8)


@pytest.mark.parametrize(
    ("model", "text", "name"),
    [
        (families.ising(1), "x[0]*x[200]", "transfer matrix"),
        (families.potts(), "x[0,0]*x[0,20]", "corner transfer matrices"),
        (families.ising(), "x[0,0]*x[20,20]", "monte carlo"),
        (families.ising(3), "x[0,0,0]", "monte carlo"),
        (Model(Interval(), {"pair": "x[0]*x[1]"}), "x[0] > 0.5", "monte carlo"),
    ],
)
def test_choice(model, text, name):
    assert choose_engine(model, [as_function(text)]).name == name


def test_refusals():
    with pytest.raises(InputError, match="engine must be"):
        choose_engine(families.ising(), [], name="exact")
    with pytest.raises(LimitError, match="ten hours"):
        choose_engine(families.ising(3), []).evaluate_with_errors(
            np.array([0, 0.1]), Accuracy(1, 1e-6, True)
        )
