"""Conditional laws and γ, against reference figures, closed forms and brute force."""

from itertools import product

import numpy as np
import pytest
from sampling.laws import torus_potentials
from scipy.special import softmax

from gibbsfield.model.families import anisotropic, independent, ising, potts, second_order
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval

TRIPLE = Model([-1, 1], [ising().basis[1], "x[0,0]*x[0,1]*x[1,0]"])
DIRECTED = Model([0, 1, 2], ["x[0,0]==2", "x[0,1]==x[0,0]+1", "x[0,0]==x[1,0]"])
CHAIN = Model([0, 1, 2], ["x[0]==1", "x[0]==x[1]", "x[1]==x[0]+1"])


@pytest.mark.parametrize(
    ("model", "theta", "gamma"),
    [
        (ising(), [0.3, 0], 0),
        (ising(), [0.05, 0.2], 0.772667839),
        (ising(), [0, 0.27], 0.985975933),
        (ising(), [0.2, -0.2], 0.789501281),
        (ising(), [0.1, 0.15], 0.59408663),
        (ising(), [0, 0.33], 1.156726826),
        (anisotropic(), [-0.1, 0.1, 0.3], 0.781961214),
        (second_order(), [0.05, 0.12, -0.06], 0.716222403),
        (TRIPLE, [0.08, 0.06], 0.675353933),
        (potts(3), [0.2, -0.1, 0.4], 0.674095101),
        (DIRECTED, [0.3, 0.5, 0.3], 0.65097576),
        (CHAIN, [-0.2, 0.5, 0.3], 0.438603688),
        (independent(3), [1, 2], 0),
    ],
)
def test_reference_figures(model, theta, gamma):
    assert model.gamma(theta) == pytest.approx(gamma, abs=1e-8)


@pytest.mark.parametrize("dim", [1, 2, 3, 4])
@pytest.mark.parametrize("coupling", [-0.3, 0.1, 400])
def test_ising_closed_form(dim, coupling):
    assert ising(dim).gamma([0, coupling]) == pytest.approx(dim * np.tanh(2 * abs(coupling)))


def test_a_strong_field_brings_gamma_down():
    assert ising().gamma([3, 0.4]) < 1 < ising().gamma([0, 0.4])


@pytest.mark.parametrize(
    "model",
    [TRIPLE, DIRECTED, second_order(), potts(3, 3), Model([0, 1, 3], ["x[0]", "x[0]*x[1]<x[3]"])],
)
def test_against_energies_on_a_torus(model):
    q, count = len(model.states), len(model.neighbours)
    theta = np.random.default_rng(0).normal(0, 0.3, len(model.basis))
    patterns = np.array(list(product(range(q), repeat=count + 1)))
    fields = np.zeros((len(patterns), *(2 * model.reach + 1)), int)
    fields[:, *np.vstack([model.neighbours, 0 * model.reach]).T] = patterns
    energy = torus_potentials(model, np.array(model.states)[fields]) @ theta
    law = softmax(energy.reshape((q,) * (count + 1)), axis=-1)
    classes = model.conditional.diagram.classify(list(np.indices((q,) * count)))
    assert np.allclose(model.conditional.probabilities(theta)[classes], law)
    changes = [np.moveaxis(law, place, 0) for place in range(count)]
    influences = [abs(each[:, None] - each).sum(axis=-1).max() / 2 for each in changes]
    assert np.allclose(model.influences(theta[None])[0], influences)


def test_continuous_gamma():
    model = Model(Interval(0, 1), ["x[0]", "-(x[0]-x[1])**2"])
    x, around = (np.arange(2000) + 0.5) / 2000, np.linspace(0, 1, 201)[:, None]
    ends = [softmax(0.5 * x - 4 * (x - around) ** 2 - 4 * (x - end) ** 2, axis=1) for end in (0, 1)]
    assert model.gamma([0.5, 4]) == pytest.approx(abs(ends[0] - ends[1]).sum(axis=1).max(), 1e-3)
    assert model.gamma([0.5, 4]) == pytest.approx(1.25, abs=0.005)


@pytest.mark.parametrize("turns", [1, 2, 3, 6])
@pytest.mark.parametrize("coarse", [False, True])
def test_a_periodic_pair_term_does_not_hide_between_the_levels_of_a_grid(turns, coarse):
    """Multiplying every angle by a whole number keeps γ. A neighbour that turns about changes the
    law most where the other three cancel.
    """
    pairs = f"cos({turns}*(x[0,0]-x[0,1])) + cos({turns}*(x[0,0]-x[1,0]))"
    cliques = Model(Interval(0, 2 * np.pi), [pairs]).cliques
    law = softmax(0.3 * np.cos((np.arange(1000) + 0.5) * np.pi / 500))
    gamma = 4 * abs(law - np.roll(law, 500)).sum() / 2
    assert cliques.influences(np.array([[0.3]]), coarse).sum() == pytest.approx(gamma, rel=0.01)


def test_continuous_slopes_bound_the_change_in_a_law():
    """The total-variation bound of continuous draws rests on these."""
    model, theta = Model(Interval(0, 1), ["x[0]**3", "sin(5*x[0] - 2*x[1])"]), np.array([1, 0.8])
    x = (np.arange(1000) + 0.5) / 1000
    around = np.random.default_rng(0).uniform(0, 0.999, (2, 1000, 1))

    def law(left, right):
        return softmax(x**3 + 0.8 * (np.sin(5 * left - 2 * x) + np.sin(5 * x - 2 * right)), axis=1)

    changes = (
        np.array([law(*(around + 1e-3 * e[:, None, None])) for e in np.eye(2)]) - law(*around)
    ) / 1e-3
    found = (
        abs(changes.cumsum(axis=2)).mean(axis=2).max(axis=1),
        abs(changes).sum(axis=2).max(axis=1) / 2,
    )
    ratios = np.array(model.cliques.slopes(theta)) / found
    assert ((ratios >= 1) & (ratios < 1.5)).all()
