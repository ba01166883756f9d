"""Series estimates of densities, and the two conditions that the talk puts on them."""

import numpy as np
import pytest
from scipy import special

import gibbsfield as gf
from gibbsfield.estimators.plugin import density
from gibbsfield.estimators.plugin.density import diagnostics, estimate_density
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

CHAIN = gf.Model(gf.Interval(0, 1), {"site": "x[0]", "pair": "(x[0]-x[1])**2"})
THETA = np.array([0.5, -4.0])


@pytest.mark.parametrize("boundary", ["infinite", "periodic"])
def test_integrals_of_polynomials_are_sample_means(boundary):
    x = np.random.default_rng(0).uniform(2, 5, (9, 11))
    x[3, 4] = np.nan
    found = estimate_density(x, [(1, 0), (0, 2)], gf.Interval(2, 5), degree=3, boundary=boundary)
    nodes, weights = special.roots_legendre(8)
    nodes, weights = 3.5 + 1.5 * nodes, 1.5 * weights
    masses = found(nodes[:, None], nodes) * np.outer(weights, weights)
    products = np.roll(x, -1, 0) ** 3 * np.roll(x, -2, 1)
    kept = products if boundary == "periodic" else products[:-1, :-2]
    assert found.degree == 3
    assert masses.sum() == pytest.approx(1)
    assert nodes**3 @ masses @ nodes == pytest.approx(np.nanmean(kept))


def test_the_estimate_has_no_bias_at_the_ends():
    x = np.random.default_rng(0).beta(2, 1, (200, 2000))
    ends = np.array([estimate_density(row, [(0,)])([0, 1]) for row in x])
    assert (abs(ends.mean(axis=0) - [0, 2]) < 4 * ends.std(axis=0) / 200**0.5).all()


def measured(sites, model=CHAIN, theta=THETA, f="cos(9*(x[0]-x[1]))", replicates=16):
    shape = (sites,) * model.dim
    data = Sampler(model, theta, shape).draw(1, 0, replicates)
    measure = diagnostics(EstimationProblem(model, model.statistics(f)), theta)
    return data, measure(Fields(data, model.states, Window(shape)))


def rates():
    """By what factors √|V|·(∫f p̂ − empirical) and |V|^(1/4)·(uniform error) change."""
    small, large = (measured(sites)[1] for sites in (2**8, 2**17))
    difference, error = (
        np.sqrt(np.mean(large[name] ** 2) / np.mean(small[name] ** 2))
        for name in ("density_difference", "density_error")
    )
    return difference, error * 2 ** (9 / 4)


def test_the_default_degree_has_the_plug_in_property_and_the_uniform_rate():
    difference, error = rates()
    assert difference < 0.5
    assert error < 1


def test_a_fixed_degree_has_neither(monkeypatch):
    monkeypatch.setattr(density, "default_degrees", lambda fields, _: np.full(len(fields), 2))
    assert min(rates()) > 1


def test_diagnostics_of_a_chain_whose_density_is_known():
    (x,), found = measured(500, theta=np.array([2.0, 0.0]), f="exp(5*x[0]*x[1])", replicates=1)
    estimate, grid = estimate_density(x, [(0,), (1,)]), np.linspace(0, 1, 201)
    truth = np.exp(2 * (grid[:, None] + grid)) / special.exprel(2) ** 2
    error = abs(estimate(grid[:, None], grid) - truth).max()
    assert found["density_error"].item() == pytest.approx(error, rel=0.01)
    nodes, weights = special.roots_sh_legendre(30)
    integrand = np.exp(5 * np.outer(nodes, nodes)) * estimate(nodes[:, None], nodes)
    difference = weights @ integrand @ weights - np.exp(5 * x[:-1] * x[1:]).mean()
    assert found["density_difference"].item() == pytest.approx(500**0.5 * difference, abs=1e-5)


def test_diagnostics_in_the_plane():
    model, theta = gf.sieve(1), np.array([0.2, 0.4, 0.1])
    small, large = (measured(side, model, theta, "x[0,0]*x[1,1]", 8)[1] for side in (16, 128))
    assert abs(large["density_difference"]).max() < 1e-10
    assert large["density_error"].mean() < small["density_error"].mean() / 2


@pytest.mark.parametrize(
    ("data", "offsets", "options", "message"),
    [
        ([0.5, 1.5], [(0,)], {}, "1.5, outside the interval"),
        ([0.5, np.inf], [(0,)], {}, "outside the interval"),
        ([0.5, 0.2], [(0, 1)], {}, "one for each axis"),
        ([0.5, 0.2], [(0,), (0,)], {}, "twice"),
        ([0.5, np.nan], [(0,), (1,)], {}, "fit nowhere"),
        (["a"], [(0,)], {}, "array of state values"),
        ([0.5, 0.2], [(0,)], {"degree": 2.5}, "whole number"),
        ([0.5, 0.2], [(0,)], {"states": [0, 1]}, "Interval"),
        ([0.5] * 9, [(i,) for i in range(8)], {"degree": 9}, "fewer sites"),
    ],
)
def test_refusals_name_their_cause(data, offsets, options, message):
    with pytest.raises(gf.InputError, match=message):
        estimate_density(data, offsets, **options)


def test_a_density_is_not_extrapolated():
    with pytest.raises(gf.InputError, match="outside the interval"):
        estimate_density([0.5, 0.2], [(0,)])(1.2)


def test_diagnostics_need_continuous_states():
    with pytest.raises(gf.InputError, match="continuous states"):
        diagnostics(EstimationProblem(gf.ising(), {}), np.zeros(2))
