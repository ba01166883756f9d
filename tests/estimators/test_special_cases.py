"""The general estimator against those of Janžura (2014), §8.2–8.4, each written out here."""

import numpy as np
import pytest

import gibbsfield as gf

TABLE = np.random.default_rng(0).normal(size=(3, 3, 3))
TRIPLE = gf.LocalFunction.from_table([[0], [1], [2]], TABLE)


def efficient(model, data, statistic=TRIPLE, **options):
    found = gf.estimate(
        model, data, statistic, estimators=["efficient"], intervals=False, **options
    )
    return found.value.item()


def path(length, **options):
    theta = np.random.default_rng(1).normal(size=6) / 2
    return gf.sample(gf.markov(3), theta, length, seed=1, **options).values[0]


def pair_counts(first, second):
    counts = np.zeros((3, 3))
    np.add.at(counts, (first, second), 1)
    return counts


def chain_mean(counts):
    step = counts / counts.sum(axis=1, keepdims=True)
    return np.einsum("ab,bc,abc", counts / counts.sum(), step, TABLE)


def test_independent_sites_give_the_von_mises_statistic():
    x = path(60)
    every_triple = TABLE[np.ix_(x, x, x)].mean()
    assert efficient(gf.independent(3), x) == pytest.approx(every_triple, abs=1e-9)


def test_a_closed_path_gives_the_transition_count_estimator():
    x = path(300, boundary="periodic")
    expected = chain_mean(pair_counts(x, np.roll(x, -1)))
    assert efficient(gf.markov(3), x, boundary="periodic") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("length", [1000, 100_000])
def test_an_open_path_gives_it_up_to_its_two_ends(length):
    x = path(length)
    gap = efficient(gf.markov(3), x) - chain_mean(pair_counts(x[:-1], x[1:]))
    assert abs(gap) < 2 * np.ptp(TABLE) / length


def test_reversible_chains_give_the_symmetrised_estimator():
    x = path(300, boundary="periodic")
    counts = pair_counts(x, np.roll(x, -1))
    found = efficient(gf.reversible(3), x, boundary="periodic")
    assert found == pytest.approx(chain_mean(counts + counts.T), abs=1e-9)
    assert abs(found - chain_mean(counts)) > 1e-4


def test_the_chains_invariant_under_reflection_are_the_reversible_ones():
    x = path(300, boundary="periodic")
    reflected = gf.invariant(gf.markov(3), gf.Symmetry(lattice=[[-1]]))
    expected = efficient(gf.reversible(3), x, boundary="periodic")
    assert efficient(reflected, x, boundary="periodic") == pytest.approx(expected, abs=1e-9)
