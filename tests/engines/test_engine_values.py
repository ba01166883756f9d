"""The engines against values found in other ways: tables, closed forms and series."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.model import families
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval

CASES = json.loads((Path(__file__).parent / "reference.json").read_text())
FINE = Accuracy(1e-11, 1e-8)


def evaluate_with_errors(model, theta, statistics, accuracy=FINE):
    engine = choose_engine(model, list(model.statistics(statistics).values()))
    theta = np.array(theta, float)
    return TheoryAtTheta(theta, accuracy, engine.evaluate_with_errors(theta, accuracy))


def onsager_coupling(beta):
    k = 2 * np.sinh(2 * beta) / np.cosh(2 * beta) ** 2
    factor = 2 * np.tanh(2 * beta) ** 2 - 1
    return (1 + 2 / np.pi * factor * special.ellipk(k**2)) / np.tanh(2 * beta)


def onsager_pressure(beta):
    k = 2 * np.sinh(2 * beta) / np.cosh(2 * beta) ** 2
    part = integrate.quad(lambda t: np.log(1 + np.sqrt(1 - (k * np.sin(t)) ** 2)), 0, np.pi)[0]
    return np.log(np.sqrt(2) * np.cosh(2 * beta)) + part / (2 * np.pi)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_values(case):
    model = Model(case["states"], case["potential"])
    engine = choose_engine(model, list(model.statistics(case["statistic"]).values()))
    run = engine.evaluate(np.array([case["theta"]], float), DerivativeOrder.VARIANCES, FINE)
    assert not engine.is_monte_carlo
    assert_allclose(model.gamma(case["theta"]), case["gamma"], rtol=0, atol=1e-8)
    assert_allclose(run.mean[0], [*case["moments"], case["mean"]], rtol=0, atol=1e-8)
    found = {
        "var_empirical": run.variance[0, 0],
        "var_efficient": run.bound[0, 0],
        "information": run.information[0],
        "cross": run.cross[0, 0],
    }
    for name, value in found.items():
        assert_allclose(value, case[name], rtol=0, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("beta", [0.1, 0.25, -0.3, 0.4])
def test_onsager(beta):
    model = families.ising()
    engine = choose_engine(model, list(model.statistics("x[0,0]*x[1,1]").values()))
    run = engine.evaluate(np.array([[0, beta]]), DerivativeOrder.MEANS, FINE)
    k = np.sinh(2 * beta) ** 2
    diagonal = 2 * (special.ellipe(k**2) - (1 - k**2) * special.ellipk(k**2)) / (np.pi * k)
    assert_allclose(run.mean[0], [0, onsager_coupling(beta), diagonal], rtol=0, atol=1e-9)
    assert_allclose(run.pressure, onsager_pressure(beta), rtol=0, atol=1e-10)


def test_yang_magnetisation_in_the_ordered_phase():
    engine = choose_engine(families.ising(), [])
    run = engine.evaluate(np.array([[1e-6, 0.6]]), DerivativeOrder.MEANS, Accuracy(1e-10, 1e-3))
    expected = (1 - np.sinh(1.2) ** -4) ** (1 / 8)
    # The field adds about 1e-7.
    assert 0 < run.mean[0, 0] - expected < 1e-6
    assert run.error[0] < 1e-8
    engine.restart()
    run = engine.evaluate(np.array([[0.01, 0.6]]), DerivativeOrder.MEANS, Accuracy(1e-10, 1e-3))
    assert expected < run.mean[0, 0] < expected + 0.002


@pytest.mark.parametrize("beta", [0.2, 0.35, 0.42])
@pytest.mark.parametrize("accuracy", [Accuracy(1e-4, 1e-2), Accuracy(1e-7, 1e-4)])
def test_reported_errors_cover_the_true_ones(beta, accuracy):
    truth = evaluate_with_errors(families.ising(), [0, beta], "x[0,0]*x[0,1]", accuracy)
    heat = (onsager_coupling(beta + 1e-5) - onsager_coupling(beta - 1e-5)) / 2e-5
    for part, exact, allowed in [
        (lambda run: run.mean[:, 1], onsager_coupling(beta), 300 * accuracy.mean),
        (lambda run: run.pressure, onsager_pressure(beta), 300 * accuracy.mean),
        (lambda run: run.information[:, 1, 1], heat, 30 * accuracy.covariance * heat),
    ]:
        value, error = truth.covariance_with_error(part)
        assert abs(value - exact) < 3 * error < 3 * allowed


@pytest.mark.parametrize("beta", [np.log(1 + np.sqrt(2)) / 2, 0.5])
def test_a_transition_gives_no_variances(beta):
    run = evaluate_with_errors(
        families.ising(), [0, beta], "x[0,0]*x[1,1]", Accuracy(1e-7, 1e-4)
    ).runs[0]
    assert np.isnan(run.information).all()
    assert np.isnan(run.variance).all()
    # The energy is continuous there, and its stated error must hold.
    exact = np.sqrt(2) if beta < 0.5 else onsager_coupling(beta)
    assert abs(run.mean[0, 1] - exact) < 5 * run.error[0]


@pytest.mark.parametrize("relative", [0.02, 1e-3])
def test_variance_errors_hold_along_a_sweep(relative):
    statistics = ["x[0,1]*x[1,0]", "x[0,0]*x[0,2]"]
    for beta in np.linspace(-0.27, 0.27, 9):
        exact, (value, error) = (
            evaluate_with_errors(
                families.ising(), [0, beta], statistics, accuracy
            ).covariance_with_error(lambda r: r.variance)
            for accuracy in (Accuracy(1e-9, 1e-6), Accuracy(1e-5, relative))
        )
        assert (abs(value - exact[0]) < 4 * error).all()
        assert (error < 10 * relative * value).all()


def test_three_dimensional_susceptibility():
    truth = evaluate_with_errors(families.ising(3), [0, 0.1], "x[0,0,0]", Accuracy(1e-3, 0.01))
    value, error = truth.covariance_with_error(lambda run: run.variance[:, 0])
    assert abs(value - 2.181716) < 4 * error < 0.06 * value


def test_continuous_chain():
    model = Model(Interval(), {"site": "x[0]", "pair": "(x[0]-x[1])**2"})
    run = evaluate_with_errors(model, [0.5, -4], "(x[0]-0.5)*(x[2]-0.5)").runs[0]
    assert_allclose([run.mean[0, 2], run.variance[0, 0]], [0.01438973, 0.00654482], atol=1e-8)
    assert_allclose(run.bound, 0.00244, atol=5e-6)


def test_continuous_plane():
    pair = "(x[0,0]-x[0,1])**2 + (x[0,0]-x[1,0])**2"
    model = Model(Interval(), {"site": "x[0,0]", "pair": pair})
    run = evaluate_with_errors(
        model, [0.5, -1], "(x[0,0]-0.5)*(x[1,1]-0.5)", Accuracy(1e-8, 1e-4)
    ).runs[0]
    assert abs(run.mean[0, 0] - 0.5597) < 0.0002
    assert abs(run.mean[0, 2] - 0.00569) < 0.00004


@pytest.mark.parametrize("relative", [0.1, 1e-2, 1e-3, 1e-4])
def test_quadrature_error_reaches_the_variances(relative):
    """Rows that do not interact are chains, for which the transfer matrix is exact."""
    truths = [
        evaluate_with_errors(
            Model(Interval(), {"site": f"x[{row}0]", "pair": f"(x[{row}0]-x[{row}1])**2"}),
            [0.5, -3],
            f"(x[{row}0]-0.5)*(x[{row}2]-0.5)",
            accuracy,
        )
        for row, accuracy in (("", FINE), ("0,", Accuracy(1e-8, relative)))
    ]
    (exact, _), (value, error) = (
        truth.covariance_with_error(lambda run: run.variance[:, 0]) for truth in truths
    )
    assert abs(value - exact) < 3 * error < 100 * relative * exact


def test_a_statistic_that_needs_large_bonds_is_still_exact():
    """With no field, independent spins have orthogonal products."""
    cross = "x[0,1]*x[1,0]*x[1,2]*x[2,1] + 0.5*x[0,0]*x[2,2]"
    value, error = evaluate_with_errors(families.ising(), [0, 0], cross).covariance_with_error(
        lambda run: run.variance[:, 0]
    )
    assert abs(value - 1.25) < 3 * error < 1e-4


def test_a_block_of_25_equal_sites():
    """Among independent sites, two blocks that overlap are both equal only if their union is."""
    sites = [(r, c) for r in range(5) for c in range(5)]
    block = "*".join(f"(x[0,0]==x[{r},{c}])" for r, c in sites[1:])
    truth = evaluate_with_errors(families.ising(), [1.2, 0], block, Accuracy(1e-9, 0.01))
    p = special.expit(2.4)
    unions = [50 - (5 - abs(r)) * (5 - abs(c)) for r in range(-4, 5) for c in range(-4, 5)]
    mean = p**25 + (1 - p) ** 25
    exact = sum(p**n + (1 - p) ** n - mean**2 for n in unions)
    assert_allclose(truth.runs[0].mean[0, 2], mean, atol=1e-8)
    value, error = truth.covariance_with_error(lambda run: run.variance[:, 0])
    assert abs(value - exact) < 4 * error < 0.1 * exact


@pytest.mark.parametrize("dim", [1, 2])
def test_a_pair_at_lag_20(dim):
    """With no field, the bonds of a chain are independent. The plane is a stack of such chains."""
    x = "x[{}]" if dim == 1 else "x[0,{}]"
    model = Model([-1, 1], {"coupling": f"{x.format(0)}*{x.format(1)}"})
    beta = 1.0 if dim == 1 else 0.5
    truth = evaluate_with_errors(
        model, [beta], f"{x.format(0)}*{x.format(20)}", Accuracy(1e-10, 0.01)
    )
    t = np.tanh(beta)
    exact = sum(t ** (2 * abs(lag)) - t**40 for lag in range(-19, 20))
    assert_allclose(truth.runs[0].mean[0, 1], t**20, atol=1e-9)
    value, error = truth.covariance_with_error(lambda run: run.variance[:, 0])
    assert abs(value - exact) < 4 * error + 1e-10 < 0.1 * exact
