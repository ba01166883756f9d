"""Data with no fit: the quick verdict, and the thinning that is offered."""

import numpy as np
import pytest
from scipy import ndimage

import gibbsfield as gf
from gibbsfield.api.data import Data
from gibbsfield.fitting.coexistence import greatest_kappa, needs_several_phases
from gibbsfield.fitting.problem import EstimationProblem


def smooth(side, states, width):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(side, side)), width)
    return np.digitize(noise, np.quantile(noise, np.arange(1, states) / states))


def verdict(model, image):
    problem = EstimationProblem(model, {})
    fields = Data(model, image, None, False, model.reach).only_field()
    return needs_several_phases(problem, problem.moments(fields)).item()


def test_the_limit_is_onsagers_and_baxters():
    # At the transition, ten states have the energies −0.9682 and −1.6643 a site.
    expected = [2**-0.5, (0.9682 / 2 - 0.1) / 0.9]
    np.testing.assert_allclose(greatest_kappa(np.array([2.0, 10.0])), expected, atol=1e-4)


@pytest.mark.parametrize("states", [2, 3, 6])
def test_no_field_drawn_on_either_side_of_the_transition_is_refused(states):
    model = gf.potts(states)
    critical = np.log(1 + states**0.5)
    for field, share in (0, 0.98), (-0.005, 1.0), (-0.02, 1.02), (-0.05, 1.3):
        theta = [field] * (states - 1) + [share * critical]
        drawn = gf.sample(model, theta, (96, 96), seed=1, sweeps=2000, boundary="periodic")
        assert not verdict(model, drawn.values[0])
    assert verdict(model, smooth(96, states, 4))


def test_the_verdict_is_the_familys_however_it_is_written():
    image = smooth(96, 2, 4)
    assert verdict(gf.autologistic(), image)
    assert verdict(gf.potts(2), image)
    assert verdict(gf.anisotropic(), 2 * image - 1)
    assert not verdict(gf.second_order(), 2 * image - 1)
    # Stripes are alike along one axis only, which a coupling for each axis can give.
    stripes = gf.sample("anisotropic", [0, 0.02, 1.4], (96, 96), seed=1, sweeps=500).values[0]
    assert not verdict(gf.anisotropic(), stripes)


@pytest.mark.parametrize(("states", "pool"), [(2, False), (3, True), (9, False)])
def test_a_smooth_image_gets_a_thinning_at_which_it_has_a_fit(states, pool):
    model = gf.potts(states)
    image = smooth(240, states, 4)
    parts = [image[:101], image[101:]] if pool else [image]
    found = gf.estimate(model, parts, "x[0,0]==1", pool=True)
    assert found["status"] == "not_converged"
    assert found["value"].sel(estimator="empirical") == pytest.approx((image == 1).mean())
    step = found["thinning"].item()
    thinned = [part[::step, ::step] for part in parts]
    assert f"(--thin {step})" in found["advice"].item()
    assert f"{sum(part.size for part in thinned):,} sites" in found["advice"].item()
    again = gf.estimate(model, thinned, "x[0,0]==1", pool=True, intervals=False)
    assert again["status"] == "ok"
    assert again["gamma"] > 0.6  # The step is not much longer than it need be.


def test_where_no_thinning_helps_the_advice_says_so():
    halves = np.repeat([[-1], [1]], 12, axis=0) * np.ones(24)
    halves[11, 3] = 1
    found = gf.estimate("ising", halves, "x[0,0]")
    assert found["thinning"] == 0
    assert "Thinning the data was tried, and gave no fit" in found["advice"].item()
