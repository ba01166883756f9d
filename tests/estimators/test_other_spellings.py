"""One problem, written in other ways, gets one answer from each estimator."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gibbsfield as gf

DETERMINISTIC = ["plugin", "sphere", "pseudo"]
RUNS = 200
UNIT = gf.Interval(0, 1)


class Problem(NamedTuple):
    """`x[i,j]` in the expressions is dropped to `x[j]` for a chain."""

    states: object
    potential: list
    statistic: str
    data: np.ndarray

    def rewritten(self, site):
        """With `site(i, j)` in place of each x[i,j]."""

        def rewrite(text):
            return re.sub(r"x\[(-?\d+),(-?\d+)\]", lambda match: site(*match.groups()), text)

        potential = list(map(rewrite, self.potential))
        return self._replace(potential=potential, statistic=rewrite(self.statistic))

    def estimate(self, estimators, **options):
        written = self.rewritten(lambda i, j: f"x[{j}]") if self.is_chain else self
        model = gf.Model(written.states, written.potential)
        return gf.estimate(model, self.data, written.statistic, estimators=estimators, **options)

    @property
    def is_chain(self):
        return self.data.ndim == 2


ACROSS, DOWN = "x[0,0]*x[0,1]", "x[0,0]**2*x[1,0]"


@cache
def original(kind, shape):
    """Two fields with holes. Neither model nor statistic has a symmetry that could hide a fault."""
    states = {"two": [-1, 1], "three": [0, 1, 3], "interval": UNIT}[kind]
    random = np.random.default_rng(0)
    size = (2, *shape)
    data = random.beta(1.3, 1.1, size) if states == UNIT else random.choice(states, size) * 1.0
    # Copying some sites from the one before gives the fields dependence.
    data = np.where(random.random(size) < 0.15, np.roll(data, 1, axis=-1), data)
    data[:, random.random(shape) < 0.03] = np.nan
    if len(shape) == 1:
        return Problem(states, ["x[0,0]", ACROSS], "x[0,-1]*exp(x[0,1]/3)", data)
    down = "x[0,0]*x[1,0]" if kind == "two" else DOWN
    return Problem(states, ["x[0,0]", ACROSS, down], "x[0,1]*(x[1,0] + x[0,0]/2)", data)


def recoded(problem):
    """The states are stored as 1000·x + 500, so that the potentials differ in size too."""
    states = (
        gf.Interval(500, 1500) if problem.states == UNIT else 1000 * np.array(problem.states) + 500
    )
    moved = problem.rewritten(lambda i, j: f"(x[{i},{j}] - 500)")
    statistic = problem.rewritten(lambda i, j: f"((x[{i},{j}] - 500)/1000)").statistic
    return Problem(states, moved.potential, statistic, 1000 * problem.data + 500)


def swapped(problem):
    """The states are stored as 1 − x, which reverses their order."""
    states = UNIT if problem.states == UNIT else sorted(1 - np.array(problem.states))
    flipped = problem.rewritten(lambda i, j: f"(1 - x[{i},{j}])")
    return flipped._replace(states=states, data=1 - problem.data)


def transposed(problem):
    turned = problem.rewritten(lambda i, j: f"x[{j},{i}]")
    return turned._replace(data=problem.data.swapaxes(1, 2))


def respelled(problem):
    """Another basis, with shifted terms. On finite states, also terms that name sites which do not
    interact, and which cancel only up to rounding.
    """
    site, across, *down = problem.potential
    potential = [f"{across} - 0.3*x[0,4] + 1", f"0.7*{site} + 0.2*x[0,-1]*x[0,0]", *down]
    if problem.states != UNIT:
        potential[0] += " + x[0,0]*(0.1*x[0,2] + 0.7*x[0,1]) - 0.3*x[0,1]*(x[0,3]/3 + 1)"
    return problem._replace(potential=potential)


@cache
def reference(kind, shape, boundary):
    return original(kind, shape).estimate(DETERMINISTIC, boundary=boundary)


CASES = [
    (change, shape)
    for change in (recoded, swapped, transposed, respelled)
    for shape in [(300,), (24, 24)]
    if change is not transposed or len(shape) > 1
]


@pytest.mark.parametrize(
    ("kind", "boundary"), [("two", "infinite"), ("three", "periodic"), ("interval", "infinite")]
)
@pytest.mark.parametrize(("change", "shape"), CASES, ids=lambda x: getattr(x, "__name__", str(x)))
def test_values_and_standard_errors_stay_the_same(change, shape, kind, boundary):
    expected = reference(kind, shape, boundary)
    found = change(original(kind, shape)).estimate(DETERMINISTIC, boundary=boundary)
    assert np.isfinite(expected["stderr"]).all()
    assert_allclose(found["value"], expected["value"], rtol=0, atol=1e-4 * expected["stderr"].min())
    assert_allclose(found["stderr"], expected["stderr"], rtol=1e-3)


@cache
def stochastic_less_exact(change):
    """Many runs on one field, in standard errors, and their standard errors over the exact one."""
    problem = original("two", (24, 24))
    exact = problem.estimate(["efficient"]).isel(replicate=0).squeeze()
    copies = problem._replace(data=np.repeat(problem.data[:1], RUNS, axis=0))
    found = change(copies).estimate(["stochastic(enlargement=2)"]).squeeze()
    errors = (found["value"].values - exact["value"].item()) / exact["stderr"].item()
    return np.stack([errors, errors**2, found["stderr"].values / exact["stderr"].item()])


def z_scores(first, second):
    spread = np.hypot(first.std(axis=1), second.std(axis=1)) / RUNS**0.5
    return abs(first.mean(axis=1) - second.mean(axis=1)) / spread


def unchanged(problem):
    return problem


@pytest.mark.parametrize("change", [recoded, swapped, transposed, respelled])
def test_the_stochastic_estimator_keeps_its_law(change):
    assert z_scores(stochastic_less_exact(change), stochastic_less_exact(unchanged)).max() < 4


def test_another_problem_would_show_in_that_law():
    def data_alone_transposed(problem):
        return problem._replace(data=transposed(problem).data)

    wrong = stochastic_less_exact(data_alone_transposed)
    assert z_scores(wrong, stochastic_less_exact(unchanged))[0] > 8


@pytest.mark.parametrize("name", ["plugin", "sphere"])
def test_a_nearest_neighbour_model_is_known_by_its_interactions(name):
    data = original("two", (24, 24)).data

    def answers(coupling):
        model = gf.Model([-1, 1], ["x[0,0]", coupling])
        found = gf.estimate(model, data, "x[0,0]*x[1,1]", estimators=[name])
        return found["value"], found["stderr"]

    expected = answers("x[0,0]*x[0,1] + x[0,0]*x[1,0]")
    assert_allclose(answers("x[0,0]*(x[0,1] + x[1,0])"), expected, equal_nan=False)
    long_row = "*".join(f"x[0,{j}]" for j in range(14))
    for coupling in ["x[0,0]*(x[0,1] + x[1,1])", "exp(x[0,0]*(x[0,1] + x[1,0]))", long_row]:
        with pytest.raises(gf.InputError, match="not adjacent"):
            answers(coupling)
