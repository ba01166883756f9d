"""The compiled heat baths against a plain twin, bit for bit, on randomly drawn potentials."""

from itertools import product

import numpy as np
import pytest
from numba import config
from sampling.laws import LEVEL, chi_square, sampler, torus_law

from gibbsfield.errors import InputError
from gibbsfield.model.diagram import Diagram
from gibbsfield.model.expression import site_text
from gibbsfield.model.families import independent, ising, second_order
from gibbsfield.model.model import Model
from gibbsfield.sampling import machine_code, two_state
from gibbsfield.sampling.counts import by_counts
from gibbsfield.sampling.kernels import kernel
from gibbsfield.sampling.lattice import Lattice
from gibbsfield.sampling.tiling import Tiling
from gibbsfield.sampling.vectors import WORDS

KEY = 2024
SWEEPS = 3
MOST_NEIGHBOURS = 10  # the twin tabulates every neighbourhood


def random_model(seed):
    """Sums of products of up to three sites in a 2×3 box, or in a 2×2×2 one."""
    random = np.random.default_rng(seed)
    box = list(product(*map(range, [(2, 3), (2, 2), (2, 2, 2)][seed % 3])))

    def term():
        sites = random.choice(len(box), random.integers(2, 4), replace=False)
        return "*".join(site_text(box[site]) for site in sites)

    while True:
        sums = [" + ".join(term() for _ in range(random.integers(1, 3))) for _ in range(3)]
        potential = [site_text(box[0]), *sums[: random.integers(1, 4)]]
        try:
            model = Model([[-1, 1], [0, 1]][seed % 2], potential)
        except InputError:  # the functions are dependent
            continue
        if len(model.neighbours) <= MOST_NEIGHBOURS:
            return model, random.uniform(-0.3, 0.3, len(potential))


def splitmix(key, counters):
    z = np.uint64(key) + (np.array(counters, ndmin=1) + 1).astype(np.uint64) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def lanes_of(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little")


def uniforms(key, cells, digits):
    """[cell, lane]: the leading digits of the uniforms as a number, and the 64 that follow."""
    seeds = splitmix(key, -2 - np.arange(4 * WORDS))
    noise = np.empty((cells, digits, WORDS), np.uint64)
    for word in range(WORDS):
        stream = np.random.SFC64()
        stream.state = stream.state | {"state": {"state": seeds[word::WORDS].copy()}}
        noise[..., word] = stream.random_raw((cells, digits))
    leading = (lanes_of(~noise) * 2 ** np.arange(digits)[:, None]).sum(axis=1)
    return leading, splitmix(key, np.arange(leading.size)).reshape(leading.shape)


def bound_table(model, theta, extreme):
    """The chance of a 1 for neighbours that are 0, 1 or (2) either."""
    law, count = model.conditional, len(model.neighbours)
    table = law.probabilities(theta)[law.diagram.classify(np.indices((2,) * count)), 1]
    for axis in range(count):
        table = np.concatenate([table, extreme(table, axis, keepdims=True)], axis)
    return table


def twin(model, theta, tiling, field, digits):
    """Sweep field[plane, *torus, lane] in place, one colour at a time."""
    tables = [bound_table(model, theta, extreme) for extreme in (np.min, np.max)]
    colours = tiling.colours(list(np.indices(tiling.shape)))
    count, axes = colours.max() + 1, range(model.dim)
    for time, colour in product(reversed(range(SWEEPS)), range(count)):
        chosen = colours == colour
        leading, rest = uniforms(splitmix(KEY, time * count + colour)[0], chosen.sum(), digits)
        symbols = np.where(field[0] == field[-1], field[0], 2)
        around = tuple(np.roll(symbols, -lag, axes)[chosen] for lag in model.neighbours)
        for plane, table in zip(field, tables, strict=False):
            fraction, whole = np.modf(table[around] * 2**digits)
            plane[chosen] = (leading < whole) | ((leading == whole) & (rest < fraction * 2.0**64))


def disagreements(model, theta, bounding, twin_theta=None):
    shape = (8, 7) if model.dim == 2 else (4, 4, 3)
    update = kernel(model, np.array(theta), bounding)
    tiling = Tiling(shape, True, model.neighbours, update.lanes)
    lattice = Lattice(update, tiling)
    lattice.reset(None if bounding else np.random.default_rng(0))

    def field():
        lanes = lanes_of(lattice.cells[lattice.layout.core])
        return np.moveaxis(lanes, 1, 0).reshape(update.planes, *shape, -1)

    expected = field()
    twin(
        model,
        np.array(theta if twin_theta is None else twin_theta),
        tiling,
        expected,
        update.digits,
    )
    lattice.advance(np.uint64(KEY), np.zeros(SWEEPS, np.int64))
    return np.count_nonzero(field() != expected)


@pytest.mark.parametrize("bounding", [False, True])
@pytest.mark.parametrize("seed", range(18))
def test_random_potentials(seed, bounding):
    assert disagreements(*random_model(seed), bounding) == 0


@pytest.mark.parametrize("bounding", [False, True])
@pytest.mark.parametrize(
    ("model", "theta"),
    [
        (independent(2, 2), [0.3]),
        (ising(), [0.3, 0]),
        (ising(), [0, -0.25]),
        (ising(), [40, 0.1]),
        (ising(), [-40, 0.1]),
        (ising(3), [0.1, 0.1]),
        (second_order(), [0.1, 0, 0.1]),
        (second_order(), [0.1, 0.1, 0.1]),
        (second_order(), [0.1, 0.1, -0.05]),
    ],
)
def test_laws_whose_classes_merge(model, theta, bounding):
    assert disagreements(model, theta, bounding) == 0


def test_the_twin_notices_a_change_below_the_leading_digits():
    """At θ = 0 the probability is ½. A slightly greater one differs from it only in ties."""
    assert disagreements(ising(), [0, 0], False, twin_theta=[2.0**-12, 0]) > 0


@pytest.mark.parametrize("bounding", [False, True])
def test_a_law_too_large_for_a_circuit(bounding, monkeypatch):
    monkeypatch.setattr(two_state, "MOST_EDGES", 0)
    model, theta = random_model(0)
    assert kernel(model, theta, bounding).digits == 0
    assert disagreements(model, theta, bounding) == 0


@pytest.mark.parametrize("model", [ising(), second_order()])
def test_a_processor_with_narrow_vectors_gives_the_same_bits(model, monkeypatch):
    theta = [0.05, 0.1, 0.03][: len(model.basis)]
    assert disagreements(model, theta, True) == 0
    monkeypatch.setattr(config, "CPU_NAME", "generic")
    monkeypatch.setattr(config, "CPU_FEATURES", "")
    monkeypatch.setattr(two_state, "compiled", machine_code.compiled.__wrapped__)
    assert disagreements(model, theta, True) == 0


def test_neighbours_that_act_alike_are_counted_together():
    law = second_order().conditional
    chances = law.probabilities(np.array([0.1, 0.1, 0.03]))[:, 1].copy()
    counted = by_counts(Diagram(law.diagram.layers, chances).reduced())
    assert [layer.shape for layer in counted.diagram.layers] == [(1, 5), (5, 5)]


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 6, 7])
def test_random_potentials_against_enumeration(seed):
    model, theta = random_model(seed)
    shape, law = (3, 3), torus_law(model, theta, (3, 3))
    assert chi_square(sampler(model, theta, shape, True)(2**17), 2, law) > LEVEL
    assert chi_square(sampler(model, 0.7 * theta, shape, True)(2**17), 2, law) < LEVEL
