"""The one test of a law that all samplers share, and the truths to test against.

A sampler is a function from a number of replicates to state indices, or to values on an interval.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy import stats

from gibbsfield.engines.base import Accuracy, DerivativeOrder
from gibbsfield.engines.choice import choose_engine
from gibbsfield.model.expression import site_text
from gibbsfield.model.local import as_function
from gibbsfield.sampling.sampler import Sampler

LEVEL = 1e-4  # the chance that a right sampler fails one case


def sampler(model, theta, shape, periodic=False, sweeps=None):
    made = Sampler(model, np.array(theta, float), shape, periodic, sweeps)
    return lambda count: made.draw(1, 0, count)


def torus_potentials(model, values):
    """Σ_t Φ∘τ_t for each of values[replicate, *torus], with no use of diagrams."""
    axes = tuple(range(1, values.ndim))
    states = None if model.continuous else model.states

    def total(term):
        columns = [np.roll(values, [-step for step in site], axes) for site in term.sites]
        return term(columns, states).sum(axis=axes)

    return np.transpose([sum(map(total, function.terms)) for function in model.basis])


def torus_law(model, theta, shape):
    """The probability of every configuration, in the order of their digits."""
    values = np.array(list(product(model.states, repeat=np.prod(shape)))).reshape(-1, *shape)
    weights = np.exp(torus_potentials(model, values) @ theta)
    return weights / weights.sum()


def chi_square(fields, states, law):
    """Pearson's p-value, with the rarest configurations pooled until they expect 20."""
    digits = fields.reshape(len(fields), -1)
    codes = np.ravel_multi_index(digits.T, (states,) * digits.shape[1])
    order = np.argsort(law, kind="stable")
    expected = len(fields) * law[order]
    pools = np.unique(np.minimum(expected.cumsum(), len(fields) - 1) // 20, return_inverse=True)[1]
    pools = np.maximum(pools, 1) - 1
    seen = np.bincount(codes, minlength=len(law))[order]
    return stats.chisquare(np.bincount(pools, seen), np.bincount(pools, expected)).pvalue


def agreement(observations, truth, error=0.0):
    """Bonferroni's p-value for the means of observations[replicate, quantity]."""
    spread = np.hypot(observations.std(axis=0, ddof=1) / np.sqrt(len(observations)), error)
    z = abs(observations.mean(axis=0) - truth) / spread
    return 2 * len(z) * stats.t.sf(z.max(), len(observations) - 1)


def probes(model):
    """The potentials, and products along each axis and the diagonal that are not among them."""
    steps = [*np.eye(model.dim, dtype=int), np.ones(model.dim, int) + (model.dim == 1)]
    origin = site_text((0,) * model.dim)
    texts = [origin, *(f"{origin}*{site_text(tuple(step))}" for step in steps)]
    return [*model.basis, *map(as_function, texts)]


def placements(model, function, fields):
    """A function at each place where all its terms fit: [replicate, *places]."""
    values = fields if model.continuous else np.array(model.states, np.float32)[fields]
    places = np.array(fields.shape[1:]) - np.max([term.span for term in function.terms], axis=0)
    states = None if model.continuous else model.states
    return function.constant + sum(
        term([values[:, *map(slice, at, at + places)] for at in term.offsets], states)
        for term in function.terms
    )


def infinite_means(model, theta):
    return _infinite_means(model, tuple(theta))


@cache
def _infinite_means(model, theta):
    engine = choose_engine(model, probes(model)[len(model.basis) :])
    assert not engine.is_monte_carlo, "a simulation is no independent truth"
    return engine.evaluate(
        np.array([theta], float), DerivativeOrder.MEANS, Accuracy(1e-5, 1e-2)
    ).mean[0]


def window_agreement(model, fields, truth):
    """Test each probe at every corner of the window, at its centre, and on average."""
    observations = []
    for function in probes(model):
        found = placements(model, function, fields)
        spots = [*product((0, -1), repeat=model.dim), [side // 2 for side in found.shape[1:]]]
        observations += [found[:, *spot] for spot in spots]
        observations.append(found.reshape(len(found), -1).mean(axis=1))
    return agreement(np.transpose(observations), np.repeat(truth, len(observations) // len(truth)))
