"""The transition matrix, its intervals, and the choice of an order."""

import numpy as np
import pytest
from chains.words import draw, random_step, with_holes, word_counts
from scipy import special, stats

import gibbsfield as gf

WEIGHTS = np.array([[6.0, 2, 1], [2, 3, 2], [1, 2, 4]])
REVERSIBLE = WEIGHTS / WEIGHTS.sum(axis=1, keepdims=True)
LAG_TWO = np.array([[0.7, 0.3], [0.4, 0.6], [0.55, 0.45], [0.2, 0.8]])


@pytest.mark.parametrize(
    ("model", "step", "holes"),
    [
        ("reversible(3)", REVERSIBLE, 0),
        ("markov(3)", REVERSIBLE, 0.4),
        ("markov(2,2)", LAG_TWO, 0.3),
    ],
)
def test_intervals_cover(model, step, holes):
    random = np.random.default_rng(0)
    replicates = 2000
    x = with_holes(draw(step, 1200, random, replicates), holes, random)
    found = gf.estimate(model, x, "x[0]", estimators=["efficient"])
    lower, upper = found.transition_lower.values, found.transition_upper.values
    tolerance = 4 * (0.95 * 0.05 / replicates) ** 0.5
    assert ((lower < step) & (step < upper)).mean(axis=0) == pytest.approx(0.95, abs=tolerance)
    # The test can fail: it tells intervals that are a fifth too short.
    short = abs(step - (lower + upper) / 2) < 0.8 * (upper - lower) / 2
    assert short.mean() < 0.95 - tolerance


def test_transitions_are_labelled_by_the_states():
    x = 2 * draw(LAG_TWO, 3000, np.random.default_rng(1))[0] - 1
    found = gf.estimate(gf.ising(1), x, "x[0]", intervals=False)
    assert "transition_lower" not in found
    after_down = x[1:][x[:-1] == -1]
    expected = np.mean(after_down == 1)
    assert found.transition.sel(history=-1, next_state=1) == pytest.approx(expected, abs=1e-3)

    found = gf.estimate(
        gf.Model([-1, 1], ["x[0]", "x[0]*x[1]", "x[0]*x[2]", "x[0]*x[1]*x[2]"]), x, "x[0]"
    )
    expected = np.mean(x[2:][(x[:-2] == -1) & (x[1:-1] == 1)] == 1)
    assert found.transition.sel(history="-1 1", next_state=1) == pytest.approx(expected, abs=3e-3)


def test_a_submodel_written_with_a_longer_range_has_the_same_transitions():
    x = draw(REVERSIBLE, 2000, np.random.default_rng(2))[0]
    first, *others = gf.reversible(3).basis
    longer = gf.Model(range(3), [first + "x[0]*x[2] - x[1]*x[3]", *others])
    found, expected = (gf.estimate(model, x, "x[0]") for model in (longer, gf.reversible(3)))
    for name in ("transition", "transition_lower"):
        assert found[name].values == pytest.approx(expected[name].values, abs=1e-4)


def test_only_a_fitted_finite_chain_has_transitions():
    x = np.random.default_rng(3).integers(2, size=400)
    assert "transition" not in gf.estimate("markov", x, "x[0]", estimators=["empirical"])
    assert gf.ising(2).words is None
    assert gf.sieve(dim=1).words is None


def g_squared(paths, q, order):
    """Of an order against the one below, on the same words."""
    counts = word_counts(paths, q, order)
    shorter = counts.reshape(q, -1, q).sum(axis=0)
    longer, lower = (
        special.xlogy(n, n / np.maximum(n.sum(axis=1, keepdims=True), 1)).sum()
        for n in (counts, shorter)
    )
    return 2 * (longer - lower)


@pytest.mark.parametrize("length", [300, 20_000])
def test_aic_follows_the_true_likelihood_through_orders_with_unseen_words(length):
    random = np.random.default_rng(4)
    x = draw(random_step(4, 1, random), length, random)[0]
    found = gf.compare([f"markov(4, {order})" for order in range(5)], x)
    assert (word_counts(x, 4, 4) == 0).any()
    assert (found.status == "ok").all()
    assert found.aic_rank[1] == found.bic_rank[1] == 1
    gains = [g_squared(x, 4, order) for order in range(1, 5)]
    assert 2 * np.diff(found.log_likelihood) == pytest.approx(gains, rel=0.03)
    assert found.effective_parameters.values == pytest.approx(found.parameters.values, rel=0.02)


@pytest.mark.parametrize("unseen", [False, True])
def test_a_spare_order_gains_its_penalty_on_average_where_there_are_holes(unseen):
    """Then AIC overfits as a true likelihood does. A state that never occurs adds only penalty."""
    random = np.random.default_rng(5)
    paths = with_holes(draw(LAG_TWO[:2], 2000, random, 100), 0.4, random)
    models = [gf.markov(2 + unseen, order) for order in (1, 2)]
    found = [gf.compare(dict(zip("ab", models, strict=True)), x) for x in paths]
    gains = np.array([2 * np.diff(each.log_likelihood)[0] for each in found])
    spare = 12 / 2 if unseen else 1  # the spare parameters for each that the data can use
    penalty = np.mean([np.diff(each.effective_parameters)[0] for each in found]) / spare
    stderr = gains.std() / len(gains) ** 0.5
    assert abs(gains.mean() - penalty) < 3 * stderr
    assert penalty == 2


def test_full_families_and_submodels_are_compared_on_one_scale():
    random = np.random.default_rng(6)
    x = with_holes(draw(REVERSIBLE, 3000, random), 0.2, random)[0]
    whole = gf.compare(["independent(3)", "reversible(3)", "markov(3)"], x)
    with_spare_state = gf.compare(["independent(4)", "reversible(4)", "markov(4)"], x)
    assert with_spare_state.log_likelihood.values == pytest.approx(
        whole.log_likelihood.values, abs=0.05
    )
    assert 0 <= np.diff(whole.log_likelihood)[1] < 8
    pairs = word_counts(x, 3, 1).sum()
    price = np.count_nonzero(~np.isnan(x)) / pairs
    assert np.diff(whole.effective_parameters)[1] == pytest.approx(price, rel=0.05)


def panel(random, length=4, count=300):
    """Sequences of order 1 that all start in state 0."""
    x = np.zeros((count, length))
    for time in range(1, length):
        x[:, time] = random.random(count) < np.where(x[:, time - 1], 0.8, 0.1)
    return x


@pytest.mark.parametrize("holes", [0, 0.2])
def test_the_choice_of_order_does_not_depend_on_how_sequences_start(holes):
    random = np.random.default_rng(8)
    x = with_holes(panel(random), holes, random)
    found = gf.compare([f"markov(2, {order})" for order in range(3)], x, pool=True)
    joined = np.column_stack([x, np.full(len(x), np.nan)]).ravel()
    gains = [g_squared(joined, 2, order) for order in (1, 2)]
    assert 2 * np.diff(found.log_likelihood) == pytest.approx(gains)
    assert found.effective_parameters.values.tolist() == [1, 2, 4]


def test_a_submodel_is_not_compared_on_sequences_that_drift():
    x = panel(np.random.default_rng(9))
    with pytest.raises(gf.InputError, match="drift"):
        gf.compare(["reversible(3)", "markov(3)"], x, pool=True)


def test_sequences_that_start_alike_get_the_count_ratios():
    x = draw(REVERSIBLE, 40, np.random.default_rng(7), 600)
    stationary, chosen = x[:200, :4], x[x[:, 0] == 0, :4]
    options = {"statistics": "x[0]", "pool": True, "bootstrap": 0}
    assert "drift" not in gf.estimate("markov(3)", stationary, **options).advice.item()
    assert "drift" in gf.estimate("reversible(3)", chosen, **options).advice.item()

    counts = np.zeros((3, 3))
    np.add.at(counts, (chosen[:, :-1].astype(int), chosen[:, 1:].astype(int)), 1)
    totals = counts.sum(axis=1, keepdims=True)
    for intervals in False, True:
        found = gf.estimate("markov(3)", chosen, intervals=intervals, **options)
        assert found.transition_count.values.tolist() == counts.tolist()
        assert found.transition.values == pytest.approx(counts / totals)
    assert "are the count ratios" in found.advice.item()
    wilson = stats.binomtest(int(counts[1, 0]), int(totals[1, 0])).proportion_ci(method="wilson")
    assert found.transition_upper[1, 0] == pytest.approx(wilson.high)


@pytest.mark.parametrize("model", ["markov(3)", "reversible(3)"])
def test_a_panel_that_plainly_drifts_has_transitions_but_no_stationary_fit(model):
    x = draw(REVERSIBLE, 3, np.random.default_rng(10), 20_000)
    found = gf.estimate(model, x[x[:, 0] == 1], "x[0]==x[2]", pool=True)
    # Four standard errors are two half widths.
    assert (
        abs(found.transition - REVERSIBLE) < found.transition_upper - found.transition_lower
    ).all()
    assert found.status == "no_solution"
    assert found.value.isnull().values.ravel().tolist() == [False, True]
    assert found.theta.isnull().all()
    assert not found.not_rejected
    assert "so no stationary model fits" in found.advice.item()


def test_a_drift_that_the_test_misses_does_not_move_the_transitions():
    """A fifth of the pairs from state 2 are left out, which must leave the other rows alone."""
    x = draw(REVERSIBLE, 2, np.random.default_rng(11), 150)
    fewer = x[(x[:, 0] != 2) | (np.arange(len(x)) % 5 > 0)]
    whole, found = (gf.estimate("markov(3)", y, "x[0]", pool=True, bootstrap=0) for y in (x, fewer))
    assert "drift" not in found.advice.item()
    assert found.transition[:2].values == pytest.approx(whole.transition[:2].values)


def test_a_panels_reversible_chain_has_the_greatest_conditional_likelihood():
    x = draw(REVERSIBLE, 4, np.random.default_rng(12), 300)
    found = gf.estimate("reversible(3)", x[x[:, 0] != 0], "x[0]", pool=True, bootstrap=0)
    # The likelihood equations for symmetric weights, solved by iteration.
    counts = found.transition_count.values
    weights = np.ones((3, 3))
    for _ in range(500):
        per_weight = counts.sum(axis=1) / weights.sum(axis=1)
        weights = (counts + counts.T) / np.add.outer(per_weight, per_weight)
    assert found.transition.values == pytest.approx(weights / weights.sum(axis=1, keepdims=True))
