"""Pair potentials without a table of neighbourhoods, held against that table."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from gibbsfield.fitting.pair_scores import PairScores
from gibbsfield.fitting.scores import FiniteScores, scores_of
from gibbsfield.model import pairs
from gibbsfield.model.families import independent, potts
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window


def random_tables(states, lags, seed):
    random = np.random.default_rng(seed)
    tables = [LocalFunction.from_table([(0, 0)], random.normal(size=states))]
    for lag in lags:
        tables.append(LocalFunction.from_table([(0, 0), lag], random.normal(size=(states, states))))
    return Model(range(states), {f"t{i}": table for i, table in enumerate(tables)})


MODELS = {
    "tables": random_tables(5, [(0, 1), (1, 0)], 0),
    "three lags": random_tables(3, [(0, 1), (1, 0), (1, -1)], 1),
    "potts": potts(7),
    "potts in space": potts(4, 3),
    "independent": independent(4, 2),
    "grey levels": Model(
        range(8), {"a": "x[0,0]/4", "b": "((x[0,0]-x[0,1])**2 + (x[0,0]-x[1,0])**2)/16"}
    ),
    "a pair in name only": Model(
        range(4), {"a": "sqrt((x[0,0] + 2*x[0,2])**2)", "b": "abs(x[0,0]-x[1,0])"}
    ),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@each_model
def test_laws_influences_and_log_odds_are_the_tables(model):
    random = np.random.default_rng(0)
    scales = np.repeat([0, 0.01, 0.3, 1, 5, 300], 4)[:, None]
    theta = scales * random.normal(size=(len(scales), len(model.basis)))
    table = model.conditional
    assert_allclose(model.pairs.influences(theta), table.influences(theta), atol=1e-11)
    assert_allclose(model.pairs.max_log_odds(theta), table.max_log_odds(theta))
    energies = model.pairs.at(theta[10])
    around = random.integers(len(model.states), size=len(model.neighbours))
    energy = energies.site + energies.links[np.arange(len(around)), around].sum(axis=0)
    assert_allclose(softmax(energy), table.probabilities(theta[10])[table.diagram.classify(around)])


@each_model
def test_out_of_reach_the_influences_are_bounded(model, monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_ENERGIES", 0)
    scales = np.repeat([0.01, 0.1, 0.5, 2], 10)[:, None]
    theta = scales * np.random.default_rng(2).normal(size=(len(scales), len(model.basis)))
    unreached = pairs.PairPotential(model.basis, model.states, model.neighbours)
    assert (model.conditional.influences(theta) <= unreached.influences(theta) + 1e-12).all()


def potts_influence(states, neighbours, coupling):
    """For a weak positive coupling, the change is greatest where all the others share a state."""
    weight = np.exp(coupling)
    alike = weight**neighbours / (weight**neighbours + states - 1)
    return alike - weight ** (neighbours - 1) / (weight ** (neighbours - 1) + weight + states - 2)


def test_the_bound_is_close_for_many_states_in_space():
    exact = 6 * potts_influence(64, 6, 0.4)
    assert exact < potts(64, 3).gamma([0] * 63 + [0.4]) < 1.2 * exact


def test_gamma_with_64_states_has_its_closed_form_in_little_memory():
    model, coupling = potts(64), 0.7
    tracemalloc.start()
    gamma = model.gamma([0] * 63 + [coupling])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert gamma == pytest.approx(4 * potts_influence(64, 4, coupling))
    assert peak < 200e6


@each_model
@pytest.mark.parametrize("periodic", [False, True])
def test_scores_are_the_tables(model, periodic, monkeypatch):
    random = np.random.default_rng(1)
    shape = (7, 9, 5)[: model.dim]
    window = Window(shape, periodic, None if periodic else random.random(shape) > 0.05)
    data = random.integers(len(model.states), size=(3, *shape), dtype=np.uint8)
    fields = Fields.masked(data, model.states, window)
    expected = FiniteScores(model, fields)
    monkeypatch.setattr(pairs, "_MOST_FEATURES", 0)
    monkeypatch.setattr("gibbsfield.fitting.pair_scores._BLOCK_ENTRIES", 100)
    found = scores_of(model, fields)
    assert isinstance(found, PairScores)
    assert found.sites == expected.sites > 0
    theta, rows = random.normal(0, 0.4, (3, len(model.basis))), np.array([2, 0])
    for own, tabulated in zip(
        found.totals(theta[:2], rows), expected.totals(theta[:2], rows), strict=True
    ):
        assert_allclose(own, tabulated, atol=1e-9)
    assert_allclose(found.by_site(theta), expected.by_site(theta), atol=1e-5)
