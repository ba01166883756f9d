"""The stochastic estimator: its chain, its solution, its variance and its failures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.theory_at_theta import TheoryAtTheta
from gibbsfield.errors import InputError, LimitError
from gibbsfield.estimators.batch import Replicates
from gibbsfield.estimators.registry import resolve
from gibbsfield.estimators.stochastic.helical_torus import HelicalTorus
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.model import families
from gibbsfield.sampling import replicate_chains
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

ACCURACY = Accuracy(1e-7, 1e-3)
PLANAR = ["x[0,0]", "x[0,0]*x[1,1]"]


def run(problem, fields, label, intervals=False, seed=0):
    return Replicates(problem, fields, [], seed, intervals).estimate(label)


def setting(model, theta, statistics, shape, count):
    """Fields on a torus, which has no edge terms to blur the limit."""
    problem, theta = EstimationProblem(model, model.statistics(statistics)), np.array(theta)
    data = Sampler(model, theta, shape, True).draw(1, 0, count)
    truth = TheoryAtTheta(theta, ACCURACY, problem.engine.evaluate_with_errors(theta, ACCURACY))
    return problem, Fields(data, model.states, Window(shape, True)), truth


@pytest.mark.parametrize(
    ("model", "theta", "text"),
    [
        (families.markov(2, 2), [0.3, -0.4, 0.5, 0.2], "x[0]*x[3]"),
        (families.ising(), [0.1, -0.25], "x[0,1]*x[1,0]"),
        (families.anisotropic(), [0.1, 0.3, -0.1], "x[0,0]*x[2,0]"),
        (families.second_order(), [0.1, 0.1, -0.1], "x[0,0]*x[0,2]"),
        (families.potts(), [0.1, -0.2, 0.4], "x[0,0]==x[1,1]"),
        (families.potts(13), [0.1] * 12 + [0.5], "x[0,0]==x[0,1]"),
    ],
)
def test_the_chain_has_the_law_of_the_field(model, theta, text):
    problem, theta, count = EstimationProblem(model, model.statistics(text)), np.array(theta), 100
    torus = HelicalTorus(model, problem.functions, 2500)
    cells, moments = np.zeros((count, torus.cells), np.uint8), np.zeros((count, len(theta)))
    start = [torus.mean(torus.fields(cells[:1]), function)[0] for function in model.basis]
    outputs = np.zeros(count, np.int64), np.zeros((count, len(torus.rule.features)))
    keys = np.arange(count, dtype=np.uint64)
    replicate_chains.mix(torus.rule, keys, cells, moments, np.tile(theta, (count, 1)), *outputs)
    ring = torus.fields(cells)
    means = np.transpose([torus.mean(ring, function) for function in problem.engine.functions])
    assert_allclose(start + moments, means[:, :-1], atol=1e-10)
    exact, wrong = problem.engine.evaluate(
        np.array([theta, 0.9 * theta]), DerivativeOrder.MEANS, ACCURACY
    ).mean
    z = abs(means.mean(axis=0) - [exact, wrong]) / means.std(axis=0) * np.sqrt(count)
    assert z[0].max() < 4 < z[1].max()


@pytest.mark.parametrize("model", [families.ising(1), families.second_order(), families.ising(3)])
@pytest.mark.parametrize("wanted", [200, 1000.5, 16384])
def test_the_window_has_the_size_asked_for(model, wanted):
    assert abs(HelicalTorus(model, [], wanted).sites - wanted) <= 2


@pytest.mark.parametrize(
    ("model", "theta", "enlargement"),
    [
        (families.ising(), [0.05, 0.2], 4),
        (families.ising(), [0.05, 0.2], 0.5),
        (families.potts(), [0.1, -0.1, 0.3], 2),
    ],
)
def test_variance_matches_the_limit(model, theta, enlargement):
    problem, fields, truth = setting(model, theta, PLANAR, (24, 24), 3000)
    estimator = resolve(f"stochastic(enlargement={enlargement})")
    found, limit = run(problem, fields, estimator), estimator.limit(Asymptotics(problem, truth))
    assert (found.status <= Status.OUTSIDE_DOBRUSHIN).all()
    squares = fields.window.sites * (found.value - limit.mean) ** 2
    variance, error = squares.mean(axis=0), squares.std(axis=0) / np.sqrt(len(fields))
    assert (abs(variance - limit.variance) < 4 * error).all()
    # Leaving out the last field's share would be noticed.
    assert (abs(variance - truth.runs[0].bound[0]) > 4 * error).all()


def test_theta_agrees_with_the_exact_solution_and_intervals_add_the_last_field():
    problem, fields, truth = setting(families.ising(), [0.05, 0.2], PLANAR, (32, 32), 100)
    replicates = Replicates(problem, fields, [], 0, intervals=True)
    found, exact = map(replicates.estimate, ["stochastic(enlargement=2)", "efficient"])
    assert (np.mean(((found.theta - exact.theta) / exact.theta_stderr) ** 2, axis=0) < 0.03).all()
    added = 2 * fields.window.sites * (found.stderr**2 - exact.stderr**2)
    error = added.std(axis=0) / np.sqrt(len(fields))
    assert (abs(added.mean(axis=0) - truth.runs[0].variance[0]) < 4 * error).all()


def test_the_value_needs_no_engine_and_follows_the_generator():
    model = families.ising(3)
    problem, shape = EstimationProblem(model, model.statistics("x[0,0,0]*x[0,1,1]")), (6, 6, 6)
    fields = Fields(
        Sampler(model, np.array([0, 0.1]), shape).draw(0, 0, 3), model.states, Window(shape)
    )
    first, same, other = (run(problem, fields, "stochastic", seed=seed).value for seed in (0, 0, 1))
    assert "engine" not in vars(problem)
    assert np.isfinite(first).all()
    assert_array_equal(first, same)
    assert (first != other).any()


def test_failures_have_a_status_and_no_value():
    model = families.ising()
    data = np.zeros((3, 24, 24), np.uint8)
    data[1, ::3, ::3] = 1  # no two alike are adjacent: on a face of the range, at no extreme
    data[2, :8] = 1  # two phases side by side
    fields = Fields(data, model.states, Window((24, 24), True))
    problem = EstimationProblem(model, model.statistics(PLANAR))
    found = run(problem, fields, "stochastic(enlargement=4)", intervals=True)
    assert found.status.tolist() == [Status.NO_SOLUTION, Status.NO_SOLUTION, Status.NOT_CONVERGED]
    assert np.isnan([found.value, found.theta, found.stderr]).all()


def test_too_few_steps_do_not_settle():
    problem, fields, _ = setting(families.ising(), [0.05, 0.2], PLANAR, (16, 16), 20)
    found = run(problem, fields, "stochastic(steps=2)")
    assert (found.status == Status.NOT_CONVERGED).all()


@pytest.mark.parametrize(
    "settings",
    [{"enlargement": x} for x in (0, -1, np.nan, np.inf, "4", True)]
    + [{"steps": x} for x in (0, 2.5)],
)
def test_bad_settings_are_refused(settings):
    model = families.ising()
    with pytest.raises(InputError, match=next(iter(settings))):
        resolve("stochastic", common=settings).check(
            EstimationProblem(model, model.statistics(PLANAR))
        )


def test_continuous_states_and_huge_windows_are_refused():
    model = families.sieve(1)
    with pytest.raises(InputError, match="finite states"):
        resolve("stochastic").check(EstimationProblem(model, model.statistics(PLANAR)))
    with pytest.raises(LimitError, match="enlargement"):
        HelicalTorus(families.ising(), [], 1e12)
