"""A full Markov family's fit from its words, against the general search and under rewriting."""

from itertools import product

import numpy as np
import pytest
from chains.words import count_ratios, draw, random_step, with_holes, word_counts

import gibbsfield as gf
from gibbsfield.api.data import Data
from gibbsfield.engines.tensor_train import over_box
from gibbsfield.errors import InputError, LimitError
from gibbsfield.fitting.chains.law import WordChain
from gibbsfield.fitting.chains.window_covariance import Averages, WindowCovariance, WindowOverlaps
from gibbsfield.fitting.model_fit import ModelFitter
from gibbsfield.fitting.problem import DataProblem, EstimationProblem
from gibbsfield.inference.transitions import fitted_transitions
from gibbsfield.windows.window import Window

STATISTICS = ["x[0]==x[3]", "x[0]*x[1] - (x[0]<x[4])*x[2] + 1", "x[0]"]
GAP = 100  # unobserved sites, which part pooled sequences for good


def observed(window, step, random):
    if window == "pooled":
        pieces = np.pad(draw(step, 6, random, 250), [(0, 0), (0, GAP)], constant_values=np.nan)
        return pieces.ravel()
    return with_holes(draw(step, 2500, random), 0.3 if window == "holes" else 0, random)[0]


def fit_of(model, x, from_words):
    data = Data(model, x, None, False, model.reach)
    ((window, rows),) = data.groups()
    ((_, fields),) = data.blocks(window, rows)
    problem = (DataProblem if from_words else EstimationProblem)(
        model, model.statistics(STATISTICS)
    )
    fit = ModelFitter(problem, window)(fields, problem.moments(fields))
    assert bool(fit.word_fits) == from_words
    return fit


@pytest.mark.parametrize("window", ["whole", "holes", "pooled"])
@pytest.mark.parametrize(("q", "order"), [(3, 0), (2, 1), (3, 1), (2, 2), (2, 3)])
def test_the_closed_form_is_what_the_search_finds(q, order, window):
    random = np.random.default_rng([q, order, len(window)])
    model = gf.markov(q, order)
    x = observed(window, random_step(q, order, random), random)
    closed, searched = fit_of(model, x, True), fit_of(model, x, False)
    for name in ("moments", "theta", "value", "gamma"):
        assert getattr(closed, name) == pytest.approx(getattr(searched, name), rel=1e-5, abs=1e-7)
    # The search takes its slope before its last step.
    assert closed.slope == pytest.approx(searched.slope, abs=1e-4 * abs(closed.slope).max())
    # The search's edge terms are simulated.
    for name in ("theta_stderr", "stderr", "empirical_stderr"):
        found, expected = (getattr(fit.uncertainty, name) for fit in (closed, searched))
        assert found == pytest.approx(expected, rel=0.03)
    for name in ("stderr_asymptotic", "empirical_stderr_asymptotic"):
        found, expected = (getattr(fit.uncertainty, name) for fit in (closed, searched))
        assert found == pytest.approx(expected, rel=1e-5)
    found, expected = (fit.uncertainty.difference_covariance for fit in (closed, searched))
    assert abs(found - expected).max() < 0.04 * expected.max()
    found, expected = (fitted_transitions(model, model.words, f, 0.95) for f in (closed, searched))
    assert found["transition"] == pytest.approx(expected["transition"], abs=1e-8)
    widths = [each["transition_upper"] - each["transition_lower"] for each in (found, expected)]
    assert widths[0] == pytest.approx(widths[1], rel=0.03)


def test_the_covariance_on_a_window_is_that_over_all_paths():
    random = np.random.default_rng(0)
    step = random_step(2, 2, random, evenness=1)
    square = np.zeros((4, 4))
    square[np.arange(4)[:, None], np.arange(8).reshape(4, 2) % 4] = step
    table = np.linalg.matrix_power(square, 5000)[0][:, None] * step
    mask = np.array([1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 0, 1], bool)
    paths = np.array(list(product(range(2), repeat=len(mask))))
    words = 4 * paths[:, :-2] + 2 * paths[:, 1:-1] + paths[:, 2:]
    law = table.ravel()[words[:, 0]] * step.ravel()[words[:, 1:]].prod(axis=1)

    supports = [np.array(sites)[:, None] for sites in ([0, 1, 2], [0], [0, 1, 3])]
    of_word, of_site, of_three = (random.normal(size=(2,) * len(sites)) for sites in supports)
    averages = []
    for sites, values in zip(supports, (of_word, of_site, of_three), strict=True):
        places = [t + sites[:, 0] for t in range(len(mask) - sites.max())]
        averages.append(np.mean([values[*paths[:, at].T] for at in places if mask[at].all()], 0))
    expected = np.cov(averages, aweights=law, ddof=0)

    groups = [Averages([of_word.reshape(4, 1, 2, 1)], np.array([0]), 2)]
    for place, values in (1, of_site), (2, of_three):
        term = gf.LocalFunction.from_table(supports[place], values).terms[0]
        cores = [core[None] for core in over_box(term, (0.0, 1.0))[1]]
        groups.append(Averages(cores, np.array([place]), 0))
    overlaps = WindowOverlaps(Window(mask.shape, mask=mask), supports)
    covariance = WindowCovariance(WordChain(table), overlaps)
    assert covariance.of_averages(groups)[0] == pytest.approx(expected, rel=1e-4)
    parts = np.stack([of_word.ravel(), np.repeat(of_site, 4)])[:, :, None]
    assert covariance.of_words(parts) == pytest.approx(expected[:2, :2].sum(), rel=1e-4)


def rewritten(model, random):
    """The same family with its states in another order, in a mixed basis with longer terms."""
    basis = [
        phi + random.normal() * model.basis[k - 1] * (k > 0) for k, phi in enumerate(model.basis)
    ]
    basis[0] += "x[0]*x[3] - x[1]*x[4] + 2"
    return gf.Model(model.states[::-1], basis)


@pytest.mark.parametrize("length", [25, 90, 2000])
@pytest.mark.parametrize("holes", [0, 0.1])
def test_the_fit_does_not_depend_on_how_model_and_data_are_written(length, holes):
    random = np.random.default_rng(length)
    x = with_holes(draw(random_step(3, 2, random, evenness=1), length, random), holes, random)[0]
    model = gf.markov(3, 2)

    def fit(model, data, statistic="(x[0]==x[3]) * (x[1]!=x[2])"):
        return gf.estimate(model, data, statistic, estimators=["efficient"], bootstrap=0)

    plain = fit(model, x)
    other_basis = fit(rewritten(model, random), x)
    assert plain.status == "ok"
    for other in other_basis, fit(model, x[::-1]), fit(model, (x + 1) % 3):
        for name in ("value", "lower", "upper", "p_value"):
            assert other[name].values == pytest.approx(plain[name].values, rel=1e-4, nan_ok=True)
    for name in ("transition", "transition_lower", "transition_upper"):
        found = other_basis[name].reindex_like(plain[name]).values
        assert found == pytest.approx(plain[name].values, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("model", "order"),
    [
        (gf.ising(1), 1),
        (gf.reversible(2), 1),
        (gf.pairwise(3, [[1]]), 1),
        (gf.Model([1, 2, 5], ["x[0]", "x[0]**2 + x[0]*x[2] - x[1]*x[3]"]), 0),
        (gf.reversible(3), None),
        (gf.Model([0, 1], ["x[0]", "x[0]*x[2]"]), None),
        (gf.ising(2), None),
    ],
)
def test_a_full_family_is_known_by_its_structure(model, order):
    assert (model.words.order if model.is_full_chain else None) == order


@pytest.fixture(scope="module")
def order_five():
    return gf.markov(4, 5)


@pytest.mark.parametrize("length", [5000, 60_000])
def test_dna_of_order_five_keeps_its_zeros_and_stays_by_the_count_ratios(order_five, length):
    random = np.random.default_rng(5)
    x = draw(random_step(4, 2, random, evenness=12), length, random)[0]
    found = gf.estimate(order_five, x, ["x[0]==x[6]", "(x[0]==1)*(x[1]==2)"])
    counts = word_counts(x, 4, 5)
    ratios = count_ratios(x, 4, 5)
    assert (ratios == 0).any()
    assert np.array_equal(found.transition == 0, ratios == 0)
    assert np.nanmax(abs(found.transition.values - ratios) * counts.sum(axis=1, keepdims=True)) < 1
    assert (found.transition_upper > found.transition_lower).all()
    assert found.zero_transitions.item().count("→") == (ratios == 0).sum()
    gap = found.value.sel(estimator="efficient") - found.value.sel(estimator="empirical")
    assert (abs(gap) < 4 * found.stderr.sel(estimator="empirical")).all()
    assert found.p_joint > 1e-3
    assert found.theta_stderr.where(np.isfinite(found.theta), 1).min() > 0


def test_a_large_family_refuses_what_needs_a_search(order_five):
    with pytest.raises(LimitError, match="256 parameters"):
        gf.estimate(order_five, np.arange(100) % 4, "x[0]", estimators=["pseudo"])
    with pytest.raises(LimitError, match="256 parameters"):
        gf.theory(order_five, np.zeros(3072), "x[0]")
    assert gf.estimate(order_five, np.arange(100) % 4, "x[0]").bootstrap == 0
    with pytest.raises(LimitError, match="all Markov chains"):
        gf.Model(order_five.states, order_five.basis[:300])


def test_a_large_dependent_basis_is_named():
    basis = gf.markov(17).basis
    potential = {f"p{k}": phi for k, phi in enumerate(basis[2:])}
    with pytest.raises(InputError, match="'b' is equivalent to"):
        gf.Model(range(17), potential | {"a": basis[0] + basis[1], "b": 2 * (basis[0] + basis[1])})
