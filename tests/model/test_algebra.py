"""Vacuum forms, equivalence, spans and diagrams, on random tables."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sampling.laws import torus_potentials

from gibbsfield.errors import InputError
from gibbsfield.model.diagram import Diagram, combine
from gibbsfield.model.families import ising, potts
from gibbsfield.model.local import LocalFunction, as_function
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval
from gibbsfield.model.vacuum import equivalent, vacuum_form

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
STATES = potts(3).states
randoms = st.integers(0, 2**32).map(np.random.default_rng)
supports = st.lists(
    st.sampled_from(list(product(range(3), range(2)))), min_size=1, max_size=3, unique=True
)
shifts = st.tuples(st.integers(-3, 3), st.integers(-3, 3))


@st.composite
def functions(draw):
    random, sites = draw(randoms), draw(st.lists(supports, min_size=1, max_size=3))
    return sum(LocalFunction.from_table(s, random.normal(size=(3,) * len(s))) for s in sites)


def energy_changes(function):
    """Equivalent functions give a torus the same energies, up to a constant."""
    fields = np.random.default_rng(0).choice(STATES, (30, 5, 4))
    return np.diff(torus_potentials(Model(STATES, [function]), fields)[:, 0])


@seeded
@given(functions(), st.sampled_from(STATES))
def test_the_vacuum_form_is_equivalent_and_vanishes_on_the_vacuum(function, vacuum):
    form = vacuum_form(function, STATES, vacuum)
    assert np.allclose(energy_changes(form), energy_changes(function))
    for term in form.terms:
        table = term.table(STATES)
        assert not any(table.take(STATES.index(vacuum), axis).any() for axis in range(table.ndim))


@seeded
@given(functions(), functions(), shifts)
def test_equivalent_functions_have_one_vacuum_form(f, g, shift):
    other = f.shifted(shift[::-1]) + g - g.shifted(shift) + 2.5
    assert equivalent(f, other, STATES)
    assert not equivalent(f, other + "1e-6*x[0,0]*x[0,1]", STATES)
    first, second = (
        {term.sites: term.table(STATES) for term in vacuum_form(each, STATES).terms}
        for each in (f, other)
    )
    assert first.keys() == second.keys()
    assert all(np.allclose(first[sites], second[sites]) for sites in first)


@seeded
@given(functions(), shifts, randoms)
def test_the_span_sees_through_gradients_and_constants(g, shift, random):
    model, weights = potts(3), random.normal(size=3)
    f = sum(phi * w for phi, w in zip(model.basis, weights, strict=True)) + g - g.shifted(shift) + 7
    assert np.allclose(model.span_weights(f), weights)
    assert model.span_weights(f + "1e-5*(x[0,0]==x[1,1])") is None


@pytest.mark.parametrize(
    ("model", "text", "weights"),
    [
        (ising(), "(x[0,0]==x[0,1]) + (x[2,2]==x[3,2])", [0, 0.5]),
        (ising(), "x[0,0]**3 + x[0,0]**2", [1, 0]),
        (ising(), "x[0,0] - x[4,1]", [0, 0]),
        (ising(), "x[0,0]*x[0,1]", None),
        (Model(Interval(0, 1), ["x[0]**2", "x[0]*x[1]"]), "(x[0]-x[1])**2", [2, -2]),
        (Model(Interval(0, 1), ["x[0]**2", "x[0]*x[1]"]), "x[0]", None),
    ],
)
def test_spans(model, text, weights):
    found = model.span_weights(as_function(text))
    assert found is None if weights is None else np.allclose(found, weights)


@pytest.mark.parametrize(
    ("states", "potential", "message"),
    [
        ([-1, 1], {"a": "x[0]*x[1]", "b": "x[0]==x[1]"}, r"'b' is equivalent to 0.5\*a,"),
        ([-1, 1], {"a": "x[0]", "b": "x[0]**2"}, "'b' is equivalent to a constant"),
        ([0, 1], {"a": "x[0] - x[3]"}, "'a' is equivalent to a constant"),
        ([0, 1, 2], {s: f"x[0]=={i}" for i, s in enumerate("abc")}, r"'c' .* -1\*a \+ -1\*b,"),
        (Interval(0, 1), {"a": "x[0]", "b": "3*x[1] + 1"}, r"'b' is equivalent to 3\*a,"),
    ],
)
def test_a_dependent_basis_is_named(states, potential, message):
    with pytest.raises(InputError, match=message):
        Model(states, potential)


def table_of(diagram, states):
    shape = (states,) * len(diagram.layers)
    return diagram.leaves[diagram.classify(list(np.indices(shape)))]


@seeded
@given(randoms, st.integers(2, 4), st.integers(1, 4))
def test_diagrams_against_tables(random, states, sites):
    a, b = random.integers(-1, 2, (2, *(states,) * sites)).astype(float)
    diagram, place, order = (
        Diagram.from_table(a),
        random.integers(sites),
        random.permutation(states),
    )
    assert np.array_equal(table_of(diagram, states), a)
    assert len(diagram.leaves) == len(np.unique(a))
    both = combine(np.subtract, [diagram, Diagram.from_table(b)])
    assert np.array_equal(table_of(both, states), a - b)
    assert np.array_equal(table_of(diagram.fixed(place, 1), states), a.take(1, place))
    assert np.array_equal(table_of(diagram.relabelled(place, order), states), a.take(order, place))
    wider = diagram.embedded(np.delete(np.arange(sites + 1), place).tolist(), sites + 1, states)
    assert (table_of(wider, states) == np.expand_dims(a, place)).all()
    train = np.ones(1)
    for core in diagram.train:
        train = np.tensordot(train, core, 1)
    assert np.allclose(train[..., 0], a)


def test_a_wide_diagram_equals_its_table():
    total = "+".join(f"x[{i}]" for i in range(1, 17))
    term = as_function(f"2*max(x[0]*({total}), -x[3], 1 - x[7]*x[16])").terms[0]
    assert np.array_equal(table_of(term.diagram((1.0, -1.0)), 2), term.table((1.0, -1.0)))


@pytest.mark.parametrize("states", [[-1, 1], [0, 1, 3]])
def test_a_long_sum_inside_a_product_is_equivalent_to_its_summands(states):
    others = [f"x[{i},{j}]" for i in (-1, 1, 2) for j in range(-2, 3)]
    factored = f"x[0,0]**3*({' + '.join(others)})"
    expanded = " + ".join(f"x[0,0]**3*{other}" for other in others)
    assert equivalent(factored, expanded, states)
    assert not equivalent(factored, f"{expanded} + 1e-6*x[0,0]*x[1,1]", states)
    assert Model(states, [expanded]).span_weights(as_function(factored)) == pytest.approx([1])
    with pytest.raises(InputError, match="not identifiable"):
        Model(states, [expanded, factored])
