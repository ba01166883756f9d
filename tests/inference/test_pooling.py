"""Pooled fields: the test that they are alike, and the empirical interval. Bounds are 4 errors."""

import numpy as np
import pytest
from scipy import stats

import gibbsfield as gf
from gibbsfield.api.data import Data
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.inference.pooling import pooling_test
from gibbsfield.model.local import total_span
from gibbsfield.windows.series_stderr import spread

DIAGONAL = "x[0,0]*x[1,1]"
PLOTS = [(10, 40), (20, 20), (16, 30), (30, 12), (25, 25), (8, 50)] * 2
RUNS = 300


def analyse(model, statistic, surveys):
    """For each list of fields: p_pooled, the empirical value and its interval's half width."""
    problem = EstimationProblem(model, model.statistics(statistic))
    (function,) = problem.functions
    span = total_span([function])
    rows = []
    for survey in surveys:
        fields = Data(model, survey, None, True, span).only_field()
        support = fields.window.placements(function.terms[0].offsets)
        stderr, dof = spread(fields, fields.deviations(function.terms), support, span)
        half = stderr.item() * stats.t.ppf(0.975, dof.item())
        rows.append((pooling_test(problem, fields), fields.means([function]).item(), half))
    return np.transpose(rows)


def near(events, probability):
    return abs(events.mean() - probability) < 4 * np.sqrt(probability * (1 - probability) / RUNS)


def has_its_size(p_values):
    return near(p_values < 0.05, 0.05) and near(p_values < 0.3, 0.3)


def surveys(model, thetas, shapes, holes=0.0):
    """Each field takes one of `thetas` at random."""
    random = np.random.default_rng(1)
    columns = []
    for place, shape in enumerate(shapes):
        draws = [
            gf.sample(model, theta, shape, replicates=RUNS, seed=len(thetas) * place + k).values
            for k, theta in enumerate(thetas)
        ]
        chosen = np.array(draws)[random.integers(len(thetas), size=RUNS), np.arange(RUNS)]
        columns.append(np.where(random.random(chosen.shape) < holes, np.nan, chosen))
    return list(map(list, zip(*columns, strict=True)))


def sequences(random, count, length, stay, lag=1):
    """A site repeats the one `lag` before it with probability `stay`, or else is a fair coin."""
    values = random.integers(2, size=(count, length)).astype(float)
    repeats = random.random((count, length)) < stay
    for site in range(lag, length):
        values[:, site] = np.where(repeats[:, site], values[:, site - lag], values[:, site])
    return values


@pytest.mark.parametrize(
    ("model", "theta", "shapes", "holes"),
    [
        ("ising", [0.05, 0.2], [(56, 56), (16, 16)], 0),
        ("second_order", [0.05, 0.1, 0.08], PLOTS, 0.2),
    ],
)
def test_alike_fields_are_rejected_at_the_level_and_covered(model, theta, shapes, holes):
    p_values, values, half = analyse(gf.ising(), DIAGONAL, surveys(model, [theta], shapes, holes))
    assert has_its_size(p_values)
    truth = gf.theory(model, theta, DIAGONAL, tolerance=1e-2)["mean"].item()
    assert near(abs(values - truth) < half, 0.95)
    # Where one field is nearly all the data, the spread between two would make it four times that.
    assert np.median(half) < 1.4 * 1.96 * values.std()


def test_the_interval_covers_the_mean_of_a_population_of_unlike_plots():
    thetas = [[field, coupling] for field in (-0.1, 0.1) for coupling in (0.05, 0.25)]
    p_values, values, half = analyse(gf.ising(), DIAGONAL, surveys("ising", thetas, PLOTS))
    truth = np.mean([gf.theory("ising", theta, DIAGONAL)["mean"] for theta in thetas])
    assert near(abs(values - truth) < half, 0.95)
    assert (p_values < 0.05).mean() > 0.9


def test_two_unlike_plots_cover_the_mean_of_their_population():
    """Independent sites, in a share that varies between plots four times as much as by chance."""
    random = np.random.default_rng(5)
    shares = random.normal(0.5, 4 * 0.5 / 20, (RUNS, 2, 1, 1))
    plots = np.where(random.random((RUNS, 2, 20, 20)) < shares, 1, -1)
    _, values, half = analyse(gf.ising(), "x[0,0]", plots)
    assert (abs(values) < half).mean() > 0.95 - 4 * np.sqrt(0.95 * 0.05 / RUNS)


@pytest.mark.parametrize(
    ("sides", "words"), [((20, 20), "two fields say little"), ((40, 8), "that field's law")]
)
def test_the_advice_says_what_few_fields_can_show(sides, words):
    random = np.random.default_rng(6)
    plots = [random.choice([-1, 1], (side, side)) for side in sides]
    found = gf.estimate("ising", plots, DIAGONAL, pool=True, estimators=["empirical"])
    assert words in found["advice"].item()


@pytest.mark.parametrize(("stay", "lag", "holes"), [(0.85, 1, 0.15), (0.7, 2, 0)])
def test_short_sequences_whose_ends_are_correlated_are_not_taken_for_unlike(stay, lag, holes):
    random = np.random.default_rng(2)
    panels = (sequences(random, 300, 10, stay, lag) for _ in range(RUNS))
    holed = (np.where(random.random(panel.shape) < holes, np.nan, panel) for panel in panels)
    p_values, values, half = analyse(gf.markov(2), "x[0]==x[2]", holed)
    assert has_its_size(p_values)
    assert near(abs(values - (1 + stay ** (2 / lag)) / 2) < half, 0.95)


def test_short_sequences_of_two_kinds_are_found_out_in_any_order():
    random = np.random.default_rng(3)
    panel = np.vstack([sequences(random, 1000, 12, stay) for stay in (0.2, 0.8)])
    found = analyse(gf.markov(2), "x[0]==x[2]", [panel, random.permutation(panel)])
    assert found[0, 0] < 1e-3
    np.testing.assert_allclose(found[:, 0], found[:, 1], rtol=1e-3)


def test_the_p_value_does_not_depend_on_how_the_model_or_the_data_are_written():
    plots = surveys("ising", [[-0.2, 0.2]], PLOTS[:3], holes=0.2)[0]
    shifted = {"a": "x[3,1] + 2", "b": "x[0,0]*(x[0,1] + 1) + (x[0,0] - 3)*x[1,0]"}
    spellings = [
        (gf.ising(), DIAGONAL, plots),
        (gf.ising(), DIAGONAL, [plot.T for plot in reversed(plots)]),
        (gf.Model([1, -1], shifted), DIAGONAL, plots),
        (gf.potts(2), "x[0,0]==x[1,1]", [(1 - plot) / 2 for plot in plots]),
    ]
    p_values = [analyse(model, f, [data])[0, 0] for model, f, data in spellings]
    assert 0.01 < p_values[0] < 0.99
    np.testing.assert_allclose(p_values, p_values[0], rtol=1e-4)


def test_plots_that_differ_only_in_a_potential_are_named_with_their_own_values():
    plots = {
        name: gf.sample("ising", [0, coupling], (40, 40), seed=1).values[0]
        for name, coupling in {"north": 0.12, "south": -0.12}.items()
    }
    found = gf.estimate("ising", plots, DIAGONAL, pool=True)
    assert found["p_pooled"] < 1e-3
    own = [(plot[:-1, :-1] * plot[1:, 1:]).mean() for plot in plots.values()]
    assert f"is {own[0]:.3g} in north, {own[1]:.3g} in south." in found["advice"].item()
    # With no model fitted, the same is said.
    plain = gf.estimate("ising", plots, DIAGONAL, pool=True, estimators=["empirical"])
    assert plain["p_pooled"] == found["p_pooled"]
    assert plain["advice"].item().startswith("The pooled fields differ")


def test_unlike_plots_are_rejected_though_the_model_is_not():
    random = np.random.default_rng(4)
    plots = [np.where(random.random((30, 30)) < share, 1, -1) for share in (0.56, 0.44)]
    found = gf.estimate("ising", plots, DIAGONAL, pool=True)
    assert found["p_pooled"] < 0.05 < found["p_joint"]
    assert not found["not_rejected"]


@pytest.mark.parametrize(
    "plots",
    [
        [np.ones((6, 6))] * 2,
        [np.eye(8) * 2 - 1],
        [np.eye(8) * 2 - 1, np.full((4, 4), np.nan)],
    ],
)
def test_where_there_is_nothing_to_compare_there_is_no_p_value(plots):
    found = gf.estimate("ising", plots, DIAGONAL, pool=True, estimators=["empirical"])
    assert found["p_pooled"].isnull()
