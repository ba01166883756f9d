"""Chains in which some word never occurs."""

import numpy as np
import pytest
from chains.words import count_ratios, draw, random_step, with_holes, word_counts

import gibbsfield as gf
from gibbsfield.model.families import as_model

NEVER_0_TO_2 = np.array([[0.75, 0.25, 0], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]])
BIRTH_AND_DEATH = np.array([[0.6, 0.4, 0], [0.3, 0.3, 0.4], [0, 0.5, 0.5]])


def path(step, length=400, seed=0):
    return draw(step, length, np.random.default_rng(seed))[0]


def efficient(result, name="value"):
    return result[name].sel(estimator="efficient").values


def test_an_unseen_transition_has_probability_zero_a_name_and_an_interval():
    x = path(NEVER_0_TO_2)
    found = gf.estimate("markov(3)", x, ["(x[0]==0)*(x[2]==2)", "(x[0]==0)*(x[1]==2)"])
    ratios = count_ratios(x, 3, 1)
    visits = word_counts(x, 3, 1)[0].sum()
    assert found.status == "ok"
    assert found.zero_transitions == "0→2"
    assert "0→2" in found.advice.item()
    assert found.transition.values == pytest.approx(ratios, abs=1 / 80)
    cell = found.sel(history=0, next_state=2)
    assert cell.transition == cell.transition_lower == 0
    assert cell.transition_upper == pytest.approx(1.96**2 / (visits + 1.96**2), rel=1e-3)
    two_steps = np.mean(x == 0) * ratios[0, 1] * ratios[1, 2]
    assert efficient(found) == pytest.approx([two_steps, 0], rel=0.03, abs=0)
    # No occurrence in n placements rules out more than about 3/n.
    assert (found.lower[:, 1] == 0).all()
    assert found.upper[:, 1].values * len(x) == pytest.approx(3.5, abs=0.5)


def test_theta_is_the_limit_of_the_fits_with_a_vanishing_transition():
    x = path(NEVER_0_TO_2)
    found = gf.estimate("markov(3)", x, "x[0]==x[2]")
    finite = np.isfinite(found.theta.values)
    assert 0 < finite.sum() < 6
    assert np.array_equal(np.isfinite(found.theta_stderr), finite)

    def theta_with(small):
        logarithms = np.log(np.maximum(found.transition.values, small))
        return gf.markov(3).span_weights(gf.LocalFunction.from_table([0, 1], logarithms))

    near, nearer = theta_with(1e-10), theta_with(1e-20)
    assert found.theta.values[finite] == pytest.approx(nearer[finite])
    assert np.array_equal(found.theta.values[~finite], np.inf * (nearer - near)[~finite])


@pytest.mark.parametrize(
    ("larger", "smaller"),
    [
        ("markov(3, 2)", "markov(2, 2)"),
        ("independent(3)", "independent(2)"),
        ("reversible(4)", "reversible(3)"),
        ("potts(4, dim=1)", "potts(3, dim=1)"),
    ],
)
@pytest.mark.parametrize("holes", [0, 0.2])
def test_a_state_that_never_occurs_leaves_the_fit_of_the_others(larger, smaller, holes):
    random = np.random.default_rng(1)
    q = len(as_model(smaller).states)
    x = with_holes(draw(random_step(q, 1, random), 1500, random), holes, random)[0]
    found, expected = (gf.estimate(model, x, "x[0]==x[3]") for model in (larger, smaller))
    assert efficient(found) == pytest.approx(efficient(expected), abs=1e-8)
    assert efficient(found, "stderr") == pytest.approx(efficient(expected, "stderr"), rel=0.02)
    assert found.p_value.item() == pytest.approx(expected.p_value.item(), abs=0.02)
    for name in ("transition", "transition_upper"):
        shared = found[name].reindex_like(expected[name]).values
        assert shared == pytest.approx(expected[name].values, abs=1e-3)
    assert found.transition.sel(next_state=q).max() == 0
    assert not np.isfinite(found.theta).all()
    if "potts" in larger:
        assert found.theta.values == pytest.approx(np.insert(expected.theta.values, 2, -np.inf))


def test_a_history_seen_only_at_the_end_has_an_unknown_row():
    x = np.append(path(np.full((2, 2), 0.5)), 2)
    found = gf.estimate("markov(3)", x, "x[0]==x[2]")
    assert found.transition.values == pytest.approx(count_ratios(x, 3, 1), nan_ok=True)
    last = found.sel(history=2)
    assert (last.transition_lower == 0).all()
    assert (last.transition_upper == 1).all()
    assert "what follows 2" in found.advice.item()
    without = gf.estimate("markov(2)", x[:-1], "x[0]==x[2]", bootstrap=0)
    assert efficient(found) == pytest.approx(efficient(without), abs=1 / len(x))


def test_a_chain_that_is_absorbed_keeps_its_count_ratios():
    random = np.random.default_rng(2)
    x = np.maximum.accumulate(random.random((200, 8)) < 0.15, axis=1).astype(float)
    found = gf.estimate("markov(2)", x, "x[0]", pool=True)
    assert found.zero_transitions == "1→0"
    assert found.transition.values == pytest.approx(count_ratios(x, 2, 1))
    assert "count ratios" in found.advice.item()
    assert np.isnan(efficient(found))  # No stationary chain is absorbed.


def test_closed_classes_are_as_uncertain_as_their_number_of_sequences():
    x = np.repeat([0.0] * 30 + [1.0] * 10, 50).reshape(40, 50)
    found = gf.estimate("markov(2)", x, "x[0]", pool=True)
    assert found.zero_transitions == "0→1, 1→0"
    assert efficient(found) == pytest.approx(0.25)
    assert efficient(found, "stderr") == pytest.approx((0.25 * 0.75 / 40) ** 0.5)


@pytest.mark.parametrize("ending", [[], [1, 3]])
def test_a_reversible_limit_has_the_symmetrised_count_ratios(ending):
    x = np.append(path(BIRTH_AND_DEATH), ending)
    q = int(x.max()) + 1
    counts = word_counts(x, q, 1) + word_counts(x, q, 1).T
    found = gf.estimate(gf.reversible(q), x, "x[0]==x[2]")
    expected = counts / counts.sum(axis=1, keepdims=True)
    assert np.array_equal(found.transition == 0, expected == 0)
    assert found.transition.values == pytest.approx(expected, abs=1 / 100)
    assert found.theta.sel(parameter="pair0_2") == -np.inf
    assert np.isfinite(found.theta.sel(parameter="pair1_2"))


def test_a_submodel_needs_no_limit_for_a_word_that_others_speak_for():
    found = gf.estimate("reversible(3)", path(NEVER_0_TO_2), "x[0]==x[2]", bootstrap=0)
    assert found.zero_transitions == ""
    assert np.isfinite(found.theta).all()


def test_a_submodel_gives_no_share_to_classes_that_the_data_never_visit():
    """Constant sequences would have the same pairs at lag 2."""
    found = gf.estimate(gf.pairwise(2, [[2]]), np.arange(40) % 2, "x[0]==x[1]")
    assert efficient(found) == 0
    assert (found.transition_upper > found.transition_lower).all()


def test_a_path_that_never_returns_has_no_fit():
    found = gf.estimate("markov(4)", [0, 1, 2, 3], "x[0]")
    assert found.status == "no_solution"
    assert found.transition.isnull().all()


def test_a_batch_gives_each_field_its_own_limit():
    step = NEVER_0_TO_2.copy()
    step[0] = 0.73, 0.25, 0.02
    x = draw(step, 100, np.random.default_rng(3), 30)
    batch = gf.estimate("markov(3)", x, "x[0]==x[2]")
    assert 5 < (batch.zero_transitions != "").sum() < 25
    for row in range(0, len(x), 3):
        alone = gf.estimate("markov(3)", x[row], "x[0]==x[2]", bootstrap=0)
        assert batch.zero_transitions[row] == alone.zero_transitions
        for name, tolerance in ("value", 1e-3), ("transition", 1e-3), ("transition_upper", 5e-3):
            assert batch[name][row].values == pytest.approx(alone[name].values, abs=tolerance)


def test_the_bootstrap_and_other_estimators_bear_a_limit():
    estimators = ["empirical", "efficient", "adaptive", "plugin"]
    found = gf.estimate(
        "markov(3)", path(NEVER_0_TO_2), "x[0]==x[2]", estimators=estimators, bootstrap=99
    )
    assert found.bootstrap == 0
    assert (found.lower < found.value).all()
    assert (found.value < found.upper).all()
