"""Reproducibility, the choice of method, and refusals."""

from functools import partial

import numpy as np
import pytest

from gibbsfield.errors import InputError, LimitError, SamplingError
from gibbsfield.model.families import independent, ising, potts, second_order, sieve
from gibbsfield.sampling.coupling import CouplingFromThePast
from gibbsfield.sampling.kernels import kernel
from gibbsfield.sampling.lattice import Lattice
from gibbsfield.sampling.sampler import Sampler, is_periodic
from gibbsfield.sampling.tiling import Tiling

SCENARIOS = {
    "two states": (ising(), [0.1, 0.25], (5, 6)),
    "one site": (second_order(), [0.1, 0.1, 0.05], (1, 1)),
    "folded": (ising(), [0.1, 0.2], (100, 90)),
    "three states": (potts(3), [0.1, 0, 0.5], (5, 6)),
    "torus": (potts(3), [0.1, 0, 0.5], (5, 6), True),
    "plain": (ising(), [0.1, 0.25], (5, 6), False, 7),
    "chain": (ising(1), [0.1, 0.8], (30,)),
    "continuous": (sieve(1), [0.2, 0.1, 0.1], (3, 3)),
    "continuous chain": (sieve(1, 1), [0.2, 1], (30,)),
}


def make(model, theta, *rest):
    return Sampler(model, np.array(theta, float), *rest)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_replicate_depends_on_seed_scenario_and_number_alone(name):
    used = make(*SCENARIOS[name])
    size = used.size
    whole = used.draw(3, 0, 14 * size)
    assert whole.shape == (14 * size, *used.shape)
    for start, stop in (0, 1), (size - 1, size + 2), (13 * size + 1, 14 * size):
        for each in used, make(*SCENARIOS[name]):
            assert np.array_equal(each.draw(3, start, stop), whole[start:stop])
    for other in used.draw(4, 0, size), used.draw(3, 0, size, stream=1), whole[size : 2 * size]:
        assert not np.array_equal(other, whole[:size])


@pytest.mark.parametrize("name", ["two states", "one site", "folded", "three states", "torus"])
def test_an_exact_draw_does_not_depend_on_where_the_past_starts(name):
    """This fails if a restart meets other random numbers, or if any doubt goes unnoticed."""
    sampler, draws = make(*SCENARIOS[name]), []
    for sweeps in 1, 2, 9, 90:
        coupling = make(*SCENARIOS[name])._draw
        coupling._sweeps = sweeps
        draws.append(coupling(np.random.default_rng(1)))
    assert sampler.describe()["exact"]
    assert all(np.array_equal(draw, draws[0]) for draw in draws)


@pytest.mark.parametrize("name", ["two states", "one site", "folded", "three states", "torus"])
def test_the_coupling_gives_what_a_plain_chain_from_far_back_gives(name):
    """A plain chain on the whole cone, from any start, must end in the coalesced state."""
    sampler = make(*SCENARIOS[name])
    coupling = sampler._draw
    exact = coupling(np.random.default_rng(1))
    key = np.uint64(np.random.default_rng(1).bit_generator.random_raw())
    cone = np.ceil(coupling._speed * np.arange(2 * len(coupling.schedule))).astype(np.int64)
    plain = Lattice(kernel(sampler.model, sampler.theta, False), coupling.lattice.tiling)
    for seed in range(3):
        plain.run(key, cone, np.random.default_rng(seed))
        assert np.array_equal(plain.read(), exact)


@pytest.mark.parametrize(
    ("scenario", "method", "quality"),
    [
        (SCENARIOS["two states"], "coupling from the past", "exact"),
        ((independent(3, 2), [0.1, 0.2], (3, 3)), "coupling from the past", "exact"),
        ((ising(4), [0.1, 0.03], (2, 2, 2, 2)), "coupling from the past", "exact"),
        ((ising(), [40, 0.1], (3, 3)), "coupling from the past", "exact"),
        ((ising(1), [0, 5], (10,)), "markov chain", "exact"),
        (SCENARIOS["continuous chain"], "markov chain", "exact"),
        (SCENARIOS["continuous"], "heat bath", "bounded"),
        (SCENARIOS["plain"], "heat bath", "approximate"),
    ],
)
def test_the_description_says_how_good_a_draw_is(scenario, method, quality):
    sampler = make(*scenario)
    found = sampler.describe()
    assert (found["method"], found["quality"]) == (method, quality)
    assert found["exact"] == (quality == "exact")
    assert found.get("total_variation_bound", 0) <= 1e-9
    assert ("total_variation_bound" in found) == (quality != "approximate")
    assert sampler.draw(1, 0, 2).shape == (2, *scenario[2])
    assert 0 < sampler.cost < 1


@pytest.mark.parametrize(
    "scenario",
    [(ising(), [0, 0.6], (8, 8)), (potts(3), [0, 0, 2], (8, 8)), (sieve(1), [0, 3, 3], (8, 8))],
)
def test_strong_dependence_is_refused_with_a_remedy(scenario):
    with pytest.raises(SamplingError, match="sweeps=N"):
        make(*scenario).draw(1, 0, 1)
    assert make(*scenario, False, 5).draw(1, 0, 1).shape == (1, 8, 8)


def test_a_coupling_that_runs_out_raises_and_returns_nothing():
    model = ising()
    update = kernel(model, np.array([0, 0.6]), bounding=True)
    tile = partial(Tiling, (8, 8), False, model.neighbours)
    with pytest.raises(SamplingError, match="did not coalesce in 64 sweeps"):
        CouplingFromThePast(update, tile, 8, 64)(np.random.default_rng(1))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (((4,),), InputError, "1 axes"),
        (((4, 0),), InputError, "a side"),
        (((4, 2.5),), InputError, "a side"),
        (((2**15, 2**15),), LimitError, "sites"),
        (((4097, 4097), True), LimitError, "multiples of 64"),
        (((1, 4), True), InputError, "longer than the range"),
        (((4, 4), False, 0), InputError, "sweeps"),
        (((4, 4), False, True), InputError, "sweeps"),
        (((4, 4), False, 10**12), LimitError, "sweeps"),
    ],
)
def test_bad_requests_name_their_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        make(ising(), [0, 0.1], *arguments)


def test_boundaries():
    assert is_periodic("periodic")
    assert not is_periodic("infinite")
    with pytest.raises(InputError, match="'free'"):
        is_periodic("free")
