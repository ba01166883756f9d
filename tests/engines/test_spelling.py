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
        gf.theory(*written, [problem.statistic], tolerance=0.005)
        for written in ((problem.model, problem.theta), (model, theta))
    )
    for name in OF_THE_FIELD:
        error = np.hypot(plain[f"{name}_error"].item(), mixed[f"{name}_error"].item())
        assert abs(mixed[name].item() - plain[name].item()) <= 4 * error, name
        assert error < 0.01 * max(abs(plain[name].item()), plain.var_empirical.item()), name
