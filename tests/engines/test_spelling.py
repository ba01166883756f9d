"""The theory belongs to the field, and not to the way in which its model is written."""

import numpy as np
import pytest
from engines import differential

import gibbsfield as gf
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.rebased import RebasedEngine

OF_THE_FIELD = ["pressure", "entropy", "mean", "var_empirical", "var_efficient"]
DRAWN = {
    "chain": lambda random: differential.finite_problem(
        random, 1, 3, differential.CHAIN_SHAPES, differential.CHAIN_SHAPES
    ),
    "plane": lambda random: differential.finite_problem(
        random, 2, 2, differential.IN_A_BLOCK[:3], differential.IN_A_BLOCK
    ),
    "continuous chain": lambda random: differential.continuous_problem(
        random, 1, differential.SMOOTH_PAIR
    ),
    "continuous plane": lambda random: differential.continuous_problem(
        random, 2, differential.SMOOTH_PAIR[:1]
    ),
}


def nearly_dependent(problem, random):
    """The same field, with a large multiple of the first potential added to each of the others."""
    first, *others = problem.model.basis
    multiples = random.choice([-1, 1], len(others)) * random.uniform(1e4, 2e4, len(others))
    basis = [first, *(other + first * m for other, m in zip(others, multiples, strict=True))]
    theta = problem.theta.copy()
    theta[0] -= multiples @ theta[1:]
    return gf.Model(problem.model.states, basis), theta


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", DRAWN)
def test_a_nearly_dependent_basis_gives_the_theory_of_the_plain_one(kind, seed):
    random = np.random.default_rng(seed)
    problem = DRAWN[kind](random)
    model, theta = nearly_dependent(problem, random)
    assert isinstance(choose_engine(model, [problem.statistic]), RebasedEngine)
    plain, mixed = (
        gf.theory(*written, [problem.statistic], tolerance=0.01)
        for written in ((problem.model, problem.theta), (model, theta))
    )
    for name in OF_THE_FIELD:
        error = np.hypot(plain[f"{name}_error"].item(), mixed[f"{name}_error"].item())
        assert abs(mixed[name].item() - plain[name].item()) <= 4 * error, name
        assert error < 0.02 * max(abs(plain[name].item()), plain.var_empirical.item()), name


def test_simulated_numbers_do_not_depend_on_names_spaces_or_order():
    pairs = "x[0,0]*x[0,1] + x[0,0]*x[1,0]"
    written = gf.Model([-1, 1], {"h": "x[0,0]", "b": pairs})
    rewritten = gf.Model([-1, 1], {"near": pairs.replace("*", " * "), "field": "x[0, 0]"})
    statistics = ["x[0,0]*x[1,1]", "x[0,0]*x[0,2]"]
    fields = gf.sample(written, [0.1, 0.1], (32, 32), replicates=200, seed=1)

    def numbers(model, theta, statistics):
        theory = gf.theory(model, theta, statistics, engine="monte_carlo", tolerance=0.05)
        fits = gf.estimate(model, fields, statistics, engine="monte_carlo", intervals=False)
        return np.vstack([theory.limit_variance, fits["value"].sel(estimator="efficient")])

    first = numbers(written, [0.1, 0.15], statistics)
    second = numbers(rewritten, [0.15, 0.1], statistics[::-1])
    np.testing.assert_allclose(second[:, ::-1], first, rtol=0, atol=1e-9)
