"""Every sampler has the right law, and the same tests reject wrong ones."""

from itertools import product

import numpy as np
import pytest
from sampling.laws import (
    LEVEL,
    agreement,
    chi_square,
    infinite_means,
    placements,
    probes,
    sampler,
    torus_law,
    torus_potentials,
    window_agreement,
)

from gibbsfield.model.expression import site_text
from gibbsfield.model.families import anisotropic, ising, markov, potts, second_order
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval
from gibbsfield.sampling.kernels import kernel
from gibbsfield.sampling.lattice import Lattice
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.sampling.tiling import Tiling

TRIPLE = Model([-1, 1], ising().potential | {"triple": "x[0,0]*x[0,1]*x[1,0]"})
KNIGHT = Model([0, 1], {"one": "x[0,0]", "knight": "x[0,0]*x[1,2]", "down": "x[0,0]*x[1,0]"})
DIRECTED = Model([0, 1, 2], ["x[0,0]==2", "x[0,1]==x[0,0]+1", "x[0,0]==x[1,0]"])
ELBOW = Model([0, 1, 2], ["x[0,0]==1", "x[0,0]<x[0,1]<=x[1,1]"])
RISING = Model([0, 1, 2], ["x[0]==1", "x[0]==x[1]", "x[1]==x[0]+1"])
SMOOTH = Model(Interval(0, 1), ["x[0,0]", "-(x[0,0]-x[0,1])**2 - (x[0,0]-x[1,0])**2"])
SKEWED = Model(Interval(-1, 2), ["x[0,0]**3", "x[0,0]*x[0,1]**2", "x[0,0]*x[1,0]"])
WAVY = Model(Interval(0, 1), ["x[0]", "cos(6*x[0] - 4*x[1])"])
FIVE = [0.2, 0, -0.3, 0.1, 0.5]

TORI = {
    "ising": (ising(), [0.1, 0.25], (2, 4)),
    "ising, odd sides": (ising(), [0.1, -0.3], (3, 3)),
    "ising, γ > 1": (ising(), [0, 0.4], (3, 4)),
    "second order": (second_order(), [0.1, 0.15, -0.1], (3, 4)),
    "three sites": (TRIPLE, [0, 0.1, 0.2], (3, 3)),
    "knight": (KNIGHT, [-0.3, 0.8, -0.5], (2, 5)),
    "3-D": (anisotropic(3), [0.1, 0.2, -0.1, 0.1], (2, 3, 2)),
    "potts": (potts(3), [0.2, -0.1, 0.5], (2, 4)),
    "directed": (DIRECTED, [0.3, 0.5, 0.3], (2, 3)),
    "three sites, three states": (ELBOW, [0.2, 0.5], (2, 3)),
    "five states": (potts(5), FIVE, (2, 2)),
    "3-D, three states": (potts(3, 3), [0.2, -0.1, 0.2], (2, 2, 2)),
    "ring": (RISING, [-0.2, 1.5, 0.8], (5,)),
    "ring of order 2": (markov(2, 2), [-0.5, 1, 0.7, -0.9], (7,)),
}
WINDOWS = {
    "ising": (ising(), [0.05, 0.25], (6, 7)),
    "ising, γ > 1": (ising(), [0.02, 0.3], (3, 4)),
    "independent": (ising(), [0.4, 0], (4, 4)),
    "second order": (second_order(), [0.05, 0.15, 0.05], (5, 6)),
    "three sites": (TRIPLE, [0, 0.12, 0.1], (5, 5)),
    "potts": (potts(3), [0.2, -0.1, 0.55], (6, 5)),
    "directed": (DIRECTED, [0.3, 0.5, 0.3], (4, 5)),
    "five states": (potts(5), FIVE, (4, 4)),
    "chain": (RISING, [-0.2, 1.5, 0.8], (9,)),
    "chain of order 2": (markov(2, 2), [-0.5, 1, 0.7, -0.9], (9,)),
    "chain, five states": (potts(5, 1), FIVE, (9,)),
    "continuous": (SMOOTH, [0.5, 1], (4, 4)),
    "continuous, asymmetric": (SKEWED, [-0.2, 0.06, 0.12], (3, 4)),
    "continuous chain": (WAVY, [0.5, 1.5], (6,)),
    "continuous chain, sharp": (WAVY, [-2, 8], (4,)),
}


def torus_p_value(draw, model, theta, shape):
    return chi_square(draw(2**17), len(model.states), torus_law(model, theta, shape))


def window_p_value(draw, model, theta):
    count = 2**13 if model.continuous and model.dim > 1 else 2**15
    return window_agreement(model, draw(count), infinite_means(model, theta))


@pytest.mark.parametrize("sweeps", [None, 80])
@pytest.mark.parametrize("name", TORI)
def test_torus_against_enumeration(name, sweeps):
    assert torus_p_value(sampler(*TORI[name], True, sweeps), *TORI[name]) > LEVEL


@pytest.mark.parametrize("name", TORI)
def test_torus_test_rejects_a_wrong_theta(name):
    model, theta, shape = TORI[name]
    wrong = sampler(model, 1.15 * np.array(theta), shape, True)
    assert torus_p_value(wrong, model, theta, shape) < LEVEL


@pytest.mark.parametrize("name", WINDOWS)
def test_window_against_theory(name):
    model, theta, shape = WINDOWS[name]
    assert window_p_value(sampler(model, theta, shape), model, theta) > LEVEL


@pytest.mark.parametrize("name", ["ising", "potts", "chain", "continuous", "continuous chain"])
def test_window_test_rejects_a_wrong_theta(name):
    model, theta, shape = WINDOWS[name]
    assert window_p_value(sampler(model, 1.1 * np.array(theta), shape), model, theta) < LEVEL


@pytest.mark.parametrize("name", ["ising", "potts", "continuous"])
def test_window_test_rejects_too_few_sweeps(name):
    model, theta, shape = WINDOWS[name]
    assert window_p_value(sampler(model, theta, shape, sweeps=1), model, theta) < LEVEL


@pytest.mark.parametrize("name", ["directed", "five states", "three sites"])
def test_contraction_serves_finite_states(name, monkeypatch):
    monkeypatch.setattr(Sampler, "_try_coupling", lambda self: False)
    model, theta, shape = WINDOWS[name]
    made = Sampler(model, 0.7 * np.array(theta), shape)
    assert 0 < made.total_variation <= 1e-9
    truth = infinite_means(model, made.theta)
    assert window_agreement(model, made.draw(1, 0, 2**13), truth) > LEVEL


def test_window_test_rejects_a_free_boundary():
    theta, values = [0.05, 0.25], np.array(list(product((-1, 1), repeat=16))).reshape(-1, 4, 4)
    pairs = values[:, 1:] * values[:, :-1], values[:, :, 1:] * values[:, :, :-1]
    weights = np.exp(theta[0] * values.sum((1, 2)) + theta[1] * sum(p.sum((1, 2)) for p in pairs))
    random = np.random.default_rng(1)

    def free(count):
        return (random.choice(values, count, p=weights / weights.sum()) + 1) // 2

    assert window_p_value(free, ising(), theta) < LEVEL


def test_torus_test_rejects_a_forward_run_stopped_at_coalescence():
    model, theta, shape = TORI["ising"]
    update = kernel(model, np.array(theta), bounding=True)
    lattice = Lattice(update, Tiling(shape, True, model.neighbours, update.lanes))
    keys = iter(np.arange(10**6, dtype=np.uint64))

    def block():
        lattice.reset(None)
        fields, running = lattice.read(), np.ones(update.lanes, bool)
        while running.any():
            lattice.advance(next(keys), np.zeros(1, np.int64))
            fields[running] = lattice.read()[running]
            low, high = lattice.cells[lattice.layout.core].transpose(1, 0, 2)
            doubt = np.bitwise_or.reduce(low ^ high).view(np.uint8)
            running &= np.unpackbits(doubt, bitorder="little").astype(bool)
        return fields

    def forward(count):
        return np.concatenate([block() for _ in range(count // update.lanes)])

    assert torus_p_value(forward, model, theta, shape) < LEVEL


@pytest.mark.parametrize("name", ["second order", "potts", "continuous"])
def test_window_in_three_dimensions(name):
    """Layers that do not interact give a planar truth, on whichever axes the layers lie."""
    plane, theta, _ = WINDOWS[name]
    theta = 0.6 * np.array(theta)
    texts = [str(f).replace("x[0,", "x[0,0,").replace("x[1,", "x[1,0,") for f in plane.basis]
    model = Model(plane.states, [*texts, "x[0,0,0]*x[0,1,0]"])
    fields = sampler(model, [*theta, 0], (4, 2, 4))(512 if plane.continuous else 2048)
    layers = np.moveaxis(fields, 2, 1).reshape(-1, 4, 4)
    assert window_agreement(plane, layers, infinite_means(plane, theta)) > LEVEL


@pytest.mark.parametrize(("lag", "shape"), [((12,), (30,)), ((6, 6), (8, 9))])
def test_a_distant_pair_forms_separate_chains(lag, shape):
    """The first is beyond a transfer matrix, and the second has fewer colours than its range."""
    model = Model([-1, 1], f"{site_text((0,) * len(lag))}*{site_text(lag)}")
    found = placements(model, model.basis[0], sampler(model, [0.3], shape)(2**13))
    assert agreement(found.reshape(len(found), -1), np.tanh(0.3)) > LEVEL
    assert agreement(found.reshape(len(found), -1), np.tanh(0.4)) < LEVEL


def test_cubic_ising_window_against_its_series():
    """The neighbour correlation is t + 4t³ + 40t⁵ + 432t⁷ + …, with t = tanh β."""
    t, model = np.tanh(0.12), ising(3)
    fields = sampler(model, [0, 0.12], (3, 3, 3))(2**15)
    pair = t + 4 * t**3 + 40 * t**5 + 432 * t**7
    found = placements(model, model.basis[1], fields).reshape(len(fields), -1) / 3
    observations = np.column_stack([found, found.mean(axis=1)])
    assert agreement(observations, pair, 5000 * t**9) > LEVEL
    assert agreement(observations, t) < LEVEL


@pytest.mark.parametrize(
    ("model", "theta", "shape"), [(SKEWED, [-0.2, 0.06, 0.12], (2, 3)), (WAVY, [0.5, 0.2], (3,))]
)
def test_continuous_torus_against_quadrature(model, theta, shape):
    nodes, weights = model.alphabet(8 if model.dim == 2 else 24)
    index = np.indices((len(nodes),) * np.prod(shape)).reshape(np.prod(shape), -1).T
    potentials = torus_potentials(model, np.array(nodes)[index].reshape(-1, *shape))
    law = weights[index].prod(axis=1) * np.exp(potentials @ theta)
    truth = law @ potentials / law.sum()
    for factor in 1, 1.4:
        fields = sampler(model, factor * np.array(theta), shape, True)(2**14)
        assert (agreement(torus_potentials(model, fields), truth) > LEVEL) == (factor == 1)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("name", ["ising", "second order", "directed"])
def test_folded_fields_are_right_across_their_seams(name, periodic):
    """Large fields are cut into tiles, so test every row and column, and a torus's wrap too."""
    model, theta, _ = WINDOWS[name]
    made = Sampler(model, np.array(theta), (128, 132) if periodic else (131, 127), periodic)
    assert (made._draw.lattice.tiling.folds > 1).all()
    fields = np.pad(made.draw(1, 0, 256), [(0, 0), (0, periodic * 1), (0, periodic * 1)], "wrap")
    found = [placements(model, function, fields) for function in probes(model)]
    lines = [np.hstack([each.mean(axis=1), each.mean(axis=2)]) for each in found]
    truth = np.repeat(infinite_means(model, theta), [line.shape[1] for line in lines])
    assert agreement(np.hstack(lines), truth) > LEVEL


def independence_p_value(fields):
    """Correlate each replicate's total with those that follow it, up to two blocks on."""
    totals = fields.reshape(len(fields), -1).sum(axis=1, dtype=float)
    totals -= totals.mean()
    lags = [*range(1, 10), 16, 32, 63, 64, 65, 128, 256, 512, 1024]
    return agreement(np.transpose([totals * np.roll(totals, lag) for lag in lags]), 0)


@pytest.mark.parametrize("name", ["ising", "potts", "chain", "continuous", "continuous chain"])
def test_replicates_are_independent(name):
    fields = sampler(*WINDOWS[name])(2**12 if name == "continuous" else 2**13)
    assert independence_p_value(fields) > LEVEL
    halves = fields.reshape(-1, 2, 64, *fields.shape[1:])
    halves[:, 1, ::4] = halves[:, 0, ::4]
    assert independence_p_value(fields) < LEVEL


@pytest.mark.parametrize("states", [2, 3])
def test_probabilities_below_the_leading_bits(states):
    """Kernels decide on 8 or 12 bits, and turn to the rest of the uniform only at a tie."""
    model, rare = potts(states), np.array([1e-4, 0.2][: states - 1])
    theta = [*np.log(rare / (1 - rare.sum())), 0]
    for sweeps in None, 1:
        fields = sampler(model, theta, (64, 64), True, sweeps)(2048)
        shares = (fields == 1).mean(axis=(1, 2))[:, None]
        assert agreement(shares, 1e-4) > LEVEL
        assert agreement(shares, 2.0**-13) < LEVEL
