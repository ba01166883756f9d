"""Control variates: their errors are small and honest, and where they can't help they do no harm.

tests/statistical/calibration.py does the same at 0.1%, and takes minutes.
"""

import numpy as np
import pytest
from statistical import calibration
from study.in_process import CHAIN, PLANE

from gibbsfield.fitting.polynomial_surrogate import Linearisation, PolynomialSurrogate
from gibbsfield.study.runner import Scenario
from gibbsfield.study.settings import SimulationSettings
from gibbsfield.study.simulation import Simulation
from gibbsfield.study.summary.limits import TOO_SMALL
from gibbsfield.study.verdict import judge
from gibbsfield.study.window_variance import beyond, features, window_variance

METHODS = """
import numpy as np


def noise(batch):
    return batch.random.standard_normal((len(batch), 1))


def stretched(batch):
    return 3 * batch.value("empirical")


def mixture(model, theta, shape, replicates, random):
    chance = random.uniform(0.45, 0.55, (replicates, 1))
    return np.where(random.random((replicates, *shape)) < chance, 1, -1)
"""


def forecast(folder, study, theta, side, count, precision=np.inf):
    (folder / "methods.py").write_text(METHODS)
    keys = {key: study[key] for key in study if key in SimulationSettings.model_fields}
    simulation = Simulation(SimulationSettings(**keys), 1, folder)
    return Scenario(simulation, theta, side).forecast(count, precision)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    thetas = calibration.random_thetas(np.random.default_rng(1), 48, 0.4, (0.15, 0.7))
    study = calibration.CHAIN | {"theta": thetas, "sides": [256, 8192], "replicates": [512, 512]}
    return calibration.rows_of(tmp_path_factory.mktemp("calibration"), study)


def test_z_is_standard_normal(rows):
    z = calibration.one_row_a_theta(rows).z
    assert len(z) == 48
    assert calibration.is_standard_normal(z)
    assert not calibration.is_standard_normal(2 * z)
    assert not calibration.is_standard_normal(z / 2)


def test_a_theory_that_plain_errors_would_pass_fails(rows):
    assert judge(rows).passed
    wrong = calibration.with_wrong_theory(rows, 1.02)
    assert not judge(wrong).passed
    assert (wrong.mcse < wrong.plain_mcse / 5).all()


@pytest.mark.parametrize("boundary", ["infinite", "periodic"])
def test_a_masked_windows_variance_is_the_exact_one(tmp_path, boundary):
    """On a chain with no field, spins t apart have the correlation tanh(β)ᵗ."""
    side = 2048
    study = CHAIN | {"statistics": {"f": "x[0]"}, "estimators": ["empirical"]}
    study |= {"boundary": boundary, "window": {"missing": 0.3}}
    found = forecast(tmp_path, study, (0.0, 0.6), side, 2048)
    seen = np.flatnonzero(np.random.default_rng((side,)).random(side) >= 0.3)
    apart = abs(seen[:, None] - seen)
    if boundary == "periodic":
        apart = np.minimum(apart, side - apart)
    exact = (np.tanh(0.6) ** apart).sum() / len(seen)
    assert abs(found.value - exact) < 4 * found.mcse < 0.025 * exact


def test_weak_dependence_gets_a_short_reach_and_a_small_error(tmp_path):
    study = PLANE | {"statistics": {"f": "x[0,0]"}, "estimators": ["empirical"]}
    weak, strong = (forecast(tmp_path, study, (0.0, beta), 128, 256) for beta in (0.02, 0.25))
    assert weak.mcse / weak.value < 0.7 * strong.mcse / strong.value
    assert strong.mcse < strong.plain[1] / 4


def test_a_users_estimator_gains_as_far_as_the_averages_explain_it(tmp_path):
    study = CHAIN | {"estimators": ["empirical", "methods:stretched", "methods:noise"]}
    found = forecast(tmp_path, study, (0.1, 0.2), 2048, 512)
    assert found.value[1] == pytest.approx(9 * found.value[0], rel=1e-4)
    assert found.mcse[1] < found.plain[1][1] / 5
    assert 0.95 * found.plain[1][2] < found.mcse[2] <= found.plain[1][2]


def test_a_tiny_window_is_no_worse_than_plain(tmp_path):
    found = forecast(tmp_path, PLANE | {"estimators": ["empirical"]}, (0.0, 0.25), 4, 2048)
    assert found.mcse <= found.plain[1]
    assert abs(found.value - found.plain[0]) < found.plain[1]


def test_dependence_across_the_whole_window_is_kept(tmp_path):
    study = CHAIN | {"statistics": {"f": "x[0]"}, "estimators": ["empirical"]}
    found = forecast(tmp_path, study | {"generator": "methods:mixture"}, (0.0, 0.0), 1024, 1024)
    assert abs(found.value - (1 + 1023 * 0.2**2 / 12)) < 4 * found.mcse


def test_a_wrong_centre_and_few_replicates_leave_no_bias():
    """Eight independent tiles, in 4,000 separate runs. Each shell has its share of the offset."""
    tiles = np.random.default_rng(0).normal(0.3, 1, (8, 4000, 1, 32)) / 8**0.5
    lags = [(tiles[: 8 - lag] * tiles[lag:]).sum(axis=0) for lag in range(3)]
    products = np.array([lags[0], 2 * lags[1], 2 * lags[2]])
    linear = tiles.sum(axis=0)
    found = window_variance([features(linear, linear, products)], np.array([8, 14, 12]) / 64)
    assert abs(found.value.mean() - 1) < 4 * found.value.std() / 4000**0.5


def test_the_tail_of_geometric_shells_is_their_sum():
    shells = 0.2 ** np.arange(5.0)[:, None]
    tail = beyond(shells, np.full((5, 1), 0.005))
    assert np.isinf(tail[:2]).all()
    np.testing.assert_allclose(tail[2:], shells[2:] / 4)


def test_the_surrogates_slope_error_is_the_spread_over_its_nodes_noise():
    random = np.random.default_rng(0)
    slope = np.array([[1.0, 0.5]])

    def noisy(inputs, _):
        return inputs, inputs @ slope.T + 0.01 * random.standard_normal((len(inputs), 1))

    errors = []
    claimed = []
    for _ in range(100):
        start = Linearisation(
            np.zeros(2), noisy(np.zeros((1, 2)), None)[1][0], slope, np.eye(2), np.ones(1), noisy
        )
        surrogate = PolynomialSurrogate(start, np.eye(2), random.standard_normal((64, 2)), 0.1)
        errors.append(np.linalg.norm(surrogate(np.zeros((1, 2))).slope) - np.linalg.norm(slope))
        claimed.append(surrogate.slope_error())
    # A mean square of 100 values has a relative error of 14%.
    assert np.mean(np.square(errors)) == pytest.approx(np.mean(np.square(claimed)), rel=0.5)


def test_the_misfit_of_rows_that_are_solved_directly_is_no_error_of_the_variance():
    def kinked(inputs, _):
        return inputs, inputs + 3 * np.maximum(inputs - 1, 0)

    start = Linearisation(np.zeros(1), np.zeros(1), np.eye(1), np.eye(1), np.zeros(1), kinked)
    pilot = np.random.default_rng(0).standard_normal((256, 1))
    tolerance = 0.001
    surrogate = PolynomialSurrogate(start, np.eye(1), pilot, tolerance)
    assert (surrogate(pilot).status != 0).all()
    assert surrogate.slope_error() <= tolerance * kinked(pilot, None)[1].std()


def test_windows_too_small_for_a_plug_in_are_not_judged(tmp_path):
    """The 81 patterns of a site's neighbours are too many for the smallest window."""
    study = PLANE | {
        "model": "potts(3)",
        "theta": {"coupling": 0.1},
        "statistics": {"f": "x[0,0]==x[1,1]"},
        "estimators": ["empirical", "plugin"],
        "sides": [16, 24, 48],
        "replicates": 4096,
    }
    found = calibration.rows_of(tmp_path, study)
    assert found.note.tolist() == ["", TOO_SMALL]
    passed, text = judge(found)
    assert passed
    assert f"1 ({TOO_SMALL})" in text


def test_a_pilot_foresees_the_reach_that_the_run_takes():
    """The run's noise on this side is half the precision, and shell 1 leaves out 0.4 of that."""
    random = np.random.default_rng(0)
    count, precision = 2048, 0.01
    shells = np.array([0.955, 0.043, 0.002, 0, 0])[:, None, None, None]
    noise = np.array([0.1, 0.2, 0.4, 0.5, 0.6])[:, None, None, None]
    products = shells + noise * random.standard_normal((5, 1, 1, count))
    linear = random.standard_normal((1, 1, count))
    drawn = features(linear, linear, products)
    run = window_variance([drawn], np.zeros(5))
    pilot = window_variance([[each[..., :256] for each in drawn]], np.zeros(5), 0, precision)
    assert pilot.shells == run.shells == 2
