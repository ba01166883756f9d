"""Pair potentials on many states, drawn without a table of neighbourhoods."""

import numpy as np
import pytest
from sampling.laws import LEVEL, chi_square, infinite_means, torus_law, window_agreement

from gibbsfield.errors import SamplingError
from gibbsfield.model import pairs
from gibbsfield.model.families import potts
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.sampling import state_sets
from gibbsfield.sampling.lattice import Lattice
from gibbsfield.sampling.sampler import Sampler

RIGHT, DOWN = (0, 1), (1, 0)


def random_model(states, lags, seed=0):
    """A random table for the site, and one without symmetry for each pair."""
    random = np.random.default_rng(seed)
    tables = [LocalFunction.from_table([(0, 0)], random.normal(size=states))]
    for lag in lags:
        table = random.uniform(-1, 1, (states, states))
        tables.append(LocalFunction.from_table([(0, 0), lag], table))
    return Model(range(states), {f"t{i}": table for i, table in enumerate(tables)})


@pytest.fixture
def no_tables(monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_FEATURES", 0)


@pytest.mark.usefixtures("no_tables")
@pytest.mark.parametrize(("sweeps", "proposals"), [(None, 256), (None, 2), (30, 256)])
def test_torus_against_enumeration(sweeps, proposals, monkeypatch):
    """With two proposals, many updates run out of them."""
    monkeypatch.setattr(state_sets, "_PROPOSALS", proposals)
    model, shape = random_model(3, [RIGHT, DOWN]), (2, 3)
    theta = np.array([0.3, 0.25, -0.2])
    made = Sampler(model, theta, shape, True, sweeps)
    assert made.size == 8
    assert made.total_variation == (None if sweeps else 0)
    fields = made.draw(1, 0, 2**14)
    assert chi_square(fields, 3, torus_law(model, theta, shape)) > LEVEL
    assert chi_square(fields, 3, torus_law(model, theta * [1, 0.2, 0.2], shape)) < LEVEL


@pytest.mark.usefixtures("no_tables")
def test_window_against_theory():
    model, theta = potts(3), np.array([0.2, -0.1, 0.45])
    fields = Sampler(model, theta, (4, 3)).draw(1, 0, 2**12)
    assert window_agreement(model, fields, infinite_means(model, theta)) > LEVEL
    assert window_agreement(model, fields, infinite_means(model, 0.8 * theta)) < LEVEL


@pytest.mark.usefixtures("no_tables")
def test_rows_of_64_states_are_markov_chains():
    """The field is folded, and its rows do not interact. Pairs far apart are independent."""
    model, theta = random_model(64, [RIGHT]), np.array([0.3, 0.5])
    made = Sampler(model, theta, (128, 256))
    assert made.total_variation == 0
    assert made.size == 1
    rows = made.draw(1, 0, 6).reshape(-1, 256)
    site, pair = (function.terms[0].table(model.states) for function in model.basis)

    def p_value(coupling):
        transfer = np.exp(theta[0] * site[:, None] + coupling * pair)
        power = np.linalg.matrix_power(transfer / transfer.sum(axis=1).mean(), 64)
        law = power[0][:, None] * transfer * power[:, 0]
        found = np.stack([rows[:, ::4].ravel(), rows[:, 1::4].ravel()], axis=1)
        return chi_square(found, 64, law.ravel() / law.sum())

    assert p_value(theta[1]) > LEVEL
    assert p_value(0.5 * theta[1]) < LEVEL


@pytest.mark.parametrize("shape", [(5, 6), (70, 65)])
def test_a_coalesced_draw_is_what_any_start_far_back_gives(shape):
    made = Sampler(potts(64), np.r_[np.linspace(0.2, -0.1, 63), 0.5], shape)
    coupling = made._draw
    exact = coupling(np.random.default_rng(1))
    key = np.uint64(np.random.default_rng(1).bit_generator.random_raw())
    cone = np.ceil(coupling._speed * np.arange(3 * len(coupling.schedule))).astype(np.int64)
    lattice = Lattice(coupling.lattice.update, coupling.lattice.tiling)
    lattice.run(key, cone, np.random.default_rng(0))
    assert np.array_equal(lattice.read(), exact)


@pytest.mark.parametrize(
    ("states", "quality", "tabulated"),
    [(9, "exact", False), (10, "exact", False), (11, "bounded", True), (40, "exact", False)],
)
def test_the_method_for_each_number_of_states(states, quality, tabulated):
    model = potts(states)
    made = Sampler(model, np.r_[np.zeros(states - 1), 0.4], (8, 8))
    assert made.describe()["quality"] == quality
    assert made.draw(1, 0, 64).max() == states - 1
    assert 0 < made.cost < 1
    assert ("conditional" in vars(model)) == tabulated


def test_many_states_fall_back_on_a_bound_and_then_refuse(monkeypatch):
    monkeypatch.setattr(Sampler, "_try_coupling", lambda self: False)
    model = potts(21)
    assert 0 < Sampler(model, np.r_[np.zeros(20), 0.4], (4, 4)).total_variation <= 1e-9
    with pytest.raises(SamplingError, match="sweeps=N"):
        Sampler(model, np.r_[np.zeros(20), 3], (4, 4))
    assert "conditional" not in vars(model)
