"""The surrogates, on maps that are known everywhere."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from gibbsfield.fitting.piecewise_surrogate import PiecewiseSurrogate
from gibbsfield.fitting.polynomial_surrogate import Linearisation, PolynomialSurrogate
from gibbsfield.fitting.status import Status

SPREAD, TOLERANCE = 0.2, 0.006
PILOT, LATER = np.random.default_rng(0).normal(size=(2, 4000, 2)) * SPREAD


def smooth(points):
    x, y = points.T
    return np.column_stack([np.exp(x) * np.cos(y), np.tanh(x + 2 * y)])


def creased(points):
    """Like a fit beside a phase transition."""
    return np.column_stack([points[:, 0] + np.sqrt(abs(points[:, 1] - 0.25)), points[:, 1]])


def lineariser(function, evaluated):
    def evaluate_nodes(points, _):
        evaluated.extend(points)
        return points, function(points)

    def linearise_at(centre, _=None):
        steps = 1e-6 * np.eye(2)
        slope = (function(centre + steps) - function(centre - steps)).T / 2e-6
        covariance = SPREAD**2 * np.eye(2)
        value = function(centre[None])[0]
        return Linearisation(centre, value, slope, covariance, np.full(2, 1e-12), evaluate_nodes)

    return linearise_at


def bulk_of(linearise_at):
    return PolynomialSurrogate(linearise_at(np.zeros(2)), SPREAD * np.eye(2), PILOT, TOLERANCE)


def errors_in_stderrs(function, found):
    exact = function(LATER)
    return (abs(found.value - exact) / exact.std(axis=0)).max(axis=1)


def test_a_smooth_map_is_within_tolerance_from_few_nodes():
    evaluated = []
    found = bulk_of(lineariser(smooth, evaluated))(LATER)
    served = found.status == Status.OK
    assert served.mean() > 0.99
    assert len(evaluated) < 150
    # The tolerance is in robust standard errors, which are a little larger here.
    assert errors_in_stderrs(smooth, found)[served].max() < 1.5 * TOLERANCE
    x, y = LATER[served].T
    assert_allclose(found.slope[served, 0, 1], -np.exp(x) * np.sin(y), atol=1e-3)


def test_far_inputs_are_not_served():
    found = bulk_of(lineariser(smooth, []))(np.array([[3.0, 3.0], [-2.0, 0.0]]))
    assert (found.status != Status.OK).all()


def test_tiles_serve_what_one_polynomial_cannot_and_in_any_order():
    linearise_at = lineariser(creased, [])
    bulk = bulk_of(linearise_at)
    pieces = [PiecewiseSurrogate(bulk, linearise_at, PILOT, TOLERANCE) for _ in range(2)]
    found = pieces[0](LATER)
    served = found.status == Status.OK
    assert (bulk(LATER).status == Status.OK).mean() < 0.1 < 0.5 < served.mean()
    assert errors_in_stderrs(creased, found)[served].max() < 2 * TOLERANCE
    backwards = pieces[1](LATER[::-1])
    assert_array_equal(backwards.status[::-1], found.status)
    assert_allclose(backwards.value[::-1][served], found.value[served], atol=1e-10)
