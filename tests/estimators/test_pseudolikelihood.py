import numpy as np
import pytest
from scipy import optimize, special

import gibbsfield as gf
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

SPRING = gf.Model(
    gf.Interval(0, 1),
    {"tilt": "x[0,0]", "across": "-(x[0,0]-x[0,1])**2", "down": "x[0,0]**2*x[1,0]"},
)


def spring_energy(theta, x, up, down, left, right):
    return (
        theta[0] * x
        - theta[1] * ((x - left) ** 2 + (x - right) ** 2)
        + theta[2] * (x**2 * down + up**2 * x)
    )


def potts_energy(theta, x, *around):
    return theta[0] * (x == 1) + theta[1] * (x == 2) + theta[2] * sum(x == y for y in around)


@pytest.mark.parametrize(
    ("model", "theta", "energy"),
    [(gf.potts(3), [0.1, -0.2, 0.4], potts_energy), (SPRING, [0.5, 1, 0.5], spring_energy)],
)
def test_the_estimate_maximises_the_product_of_conditional_laws(model, theta, energy):
    x = gf.sample(model, theta, (24, 20), seed=1).values[0].astype(float)
    x[5, 7] = x[11, :3] = np.nan
    stencil = np.stack([x[1:-1, 1:-1], x[:-2, 1:-1], x[2:, 1:-1], x[1:-1, :-2], x[1:-1, 2:]])
    own, *around = stencil[:, np.isfinite(stencil).all(axis=0)]
    states, weights = model.alphabet(30)

    def loss(point):
        others = energy(point, np.array(states)[:, None], *around)
        return (special.logsumexp(others, 0, weights[:, None]) - energy(point, own, *around)).mean()

    best = optimize.minimize(loss, theta, jac="3-point", options={"gtol": 1e-9}).x
    found = gf.estimate(model, x, "x[0,0]", estimators=["pseudo"], intervals=False)
    np.testing.assert_allclose(found.theta_pseudo, best, atol=1e-5)


def likelihood_of(model, data):
    return PseudoLikelihood(model, Fields(data, model.states, Window(data.shape[1:])))


def test_narrow_laws_have_the_gaussian_estimate():
    """Far from the ends, a site is normal about its neighbours' mean, with variance 1/(4θ)."""
    model = gf.Model(gf.Interval(0, 1), ["-(x[0]-x[1])**2"])
    deviations = np.array([[0.03], [0.01], [0.003]])
    x = 0.5 + deviations * np.random.default_rng(0).normal(size=(3, 200))
    squares = (x[:, 1:-1] - (x[:, :-2] + x[:, 2:]) / 2) ** 2
    likelihood = likelihood_of(model, x)
    theta, solved = likelihood.maximise()
    assert solved.all()
    np.testing.assert_allclose(theta[:, 0], 1 / (4 * squares.mean(axis=1)), rtol=1e-6)
    scores = likelihood.site_scores(theta)[:, 0, :-2]
    np.testing.assert_allclose(scores * theta, 0.5 - 2 * theta * squares, atol=1e-5)


def test_a_law_too_narrow_to_integrate_has_no_estimate():
    model = gf.Model(gf.Interval(0, 1), ["-(x[0]-x[1])**2"])
    x = 0.5 + 1e-4 * np.random.default_rng(0).normal(size=(1, 50))
    assert not likelihood_of(model, x).maximise()[1].any()


def test_the_units_of_the_states_only_scale_the_estimate():
    x = np.random.default_rng(0).random((1, 200))
    potential = ["x[0]", "x[0]**2*x[1]**3"]
    expected, _ = likelihood_of(gf.Model(gf.Interval(0, 1), potential), x).maximise()
    found, _ = likelihood_of(gf.Model(gf.Interval(0, 1e4), potential), 1e4 * x).maximise()
    np.testing.assert_allclose(found * [1e4, 1e20], expected, rtol=1e-6)


def test_terms_that_cancel_up_to_rounding_cost_no_sites():
    random = np.random.default_rng(0)
    for _ in range(30):
        a, b = (1000 * random.normal(size=2)).tolist()
        pair = f"x[0]*(x[1] + {a}*x[2]) - {a / 3}*x[1]*(3*x[3] + {b / 1000})"
        model = gf.Model(random.normal(size=3), ["x[0]", pair])
        assert likelihood_of(model, np.zeros((1, 20), np.uint8)).sites == 18
