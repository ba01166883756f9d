"""Randomly drawn potentials and statistics, each evaluated in two independent ways.

`python tests/engines/differential.py 500` runs cases 0 to 499 and prints a summary; a second
number gives the first case. A case depends on its number alone.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from gibbsfield.engines.base import Accuracy
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.samples import GROUPS
from gibbsfield.engines.theory_at_theta import TheoryAtTheta, converged, theory_accuracy
from gibbsfield.errors import InputError
from gibbsfield.model.expression import moved
from gibbsfield.model.local import LocalFunction, Term, as_function
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval

# A jackknife's z has Student's law with 31 degrees of freedom, and passes this once in 200,000.
LARGEST_SIMULATED_Z = 5.5
LARGEST_EXACT_Z = 4.0
LOOSE = Accuracy(1e-6, 1e-3)

CHAIN_SHAPES = [[0, 1], [0, 2], [0, 3], [0, 1, 2], [0, 1, 3]]
AXES = [[(0, 0), (0, 1)], [(0, 0), (1, 0)]]
IN_A_BLOCK = [
    *AXES,
    [(0, 0), (1, 1)],
    [(0, 1), (1, 0)],
    [(0, 0), (0, 1), (1, 0)],
    [(0, 1), (1, 0), (1, 1)],
    [(0, 0), (0, 1), (1, 0), (1, 1)],
]
WIDER = [[(0, 0), (0, 2)], [(0, 0), (2, 0)], [(0, 0), (1, 2)], [(0, 0), (0, 1), (0, 2)]]
# Where each axis goes. The field is then the same, or several independent copies of it.
RELABELLINGS = [
    [(1, 1), (1, -1)],
    [(1, 1), (0, 1)],
    [(1, 0), (1, -1)],
    [(2, 0), (0, 1)],
    [(2, 0), (0, 2)],
    [(1, 0), (1, 2)],
    [(0, 1), (3, 0)],
]
DIRECTIONS = [(0, 1), (1, 0), (1, 1), (1, -1), (2, 0)]
SMOOTH_SITE = ["{0}", "{0}**2", "cos(3*{0})", "exp(-{0})"]
SMOOTH_PAIR = ["{0}*{1}", "({0}-{1})**2", "cos(2*({0}-{1}))", "{0}*{1}**2", "{0}/(2+{1})"]
# Their jumps and kinks lie on the edges of every grid of cells that is used below.
ROUGH = [
    "({0}>0.75)*({1}>0.5)",
    "abs({0}-0.5)*{1}",
    "(0.25<{0}<0.5)*{1}",
    "max({0},0.5)*({1}<0.25)",
]


@dataclass(frozen=True)
class Problem:
    model: Model
    theta: np.ndarray
    statistic: LocalFunction


@dataclass(frozen=True)
class Numbers:
    """The pressure, the means, B(function, Φ) and B(f,f) in one row, and their errors."""

    value: np.ndarray
    error: np.ndarray
    simulated: bool


@dataclass(frozen=True)
class Outcome:
    kind: str
    z: np.ndarray  # NaN where either way withheld the number
    simulated: bool

    @property
    def passed(self):
        return not (
            abs(self.z) > (LARGEST_SIMULATED_Z if self.simulated else LARGEST_EXACT_Z)
        ).any()


def pick(random, choices):
    return choices[random.integers(len(choices))]


def table_term(random, sites, q):
    """A dense table, or a sparse one: one pattern, equal states, or a product of contrasts."""
    shape = (q,) * len(sites)
    states = np.indices(shape)
    match random.integers(4):
        case 0:
            table = random.standard_normal(shape)
        case 1:
            table = np.zeros(shape)
            table[tuple(random.integers(q, size=len(sites)))] = 1
        case 2 if len(sites) > 1:
            table = np.ptp(states, axis=0) == 0
        case _:
            contrasts = [random.permutation(np.linspace(-1, 1, q).round()) for _ in sites]
            table = np.prod([c[s] for c, s in zip(contrasts, states, strict=True)], axis=0)
    return LocalFunction.from_table([np.atleast_1d(site) for site in sites], table)


def drawn_theta(random, model):
    """A θ with γ up to 0.95, or a strong one for a chain. Some parameters are 0, or nearly."""
    theta = random.choice([-1, 1], len(model.basis)) * random.uniform(0.4, 1.5, len(model.basis))
    theta *= random.choice([1, 0, 1e-3, 1e-6], len(theta), p=[0.76, 0.12, 0.06, 0.06])
    if model.dim == 1:
        return theta * (2 if model.continuous else 1)
    pairs = np.array([len(function.terms[0].sites) > 1 for function in model.basis])
    target = random.uniform(0.5, 0.95)
    while model.influences(theta[None]).sum() > target:
        theta[pairs] *= 0.85
    return theta


def finite_problem(random, dim, q, shapes, statistic_shapes):
    while True:
        chosen = random.choice(len(shapes), min(len(shapes), random.integers(2, 4)), replace=False)
        supports = [shapes[i] for i in chosen]
        if random.random() < 0.5:
            supports.append([(0,) * dim])
        try:
            model = Model(range(q), [table_term(random, sites, q) for sites in supports])
        except InputError:
            continue  # the potentials were dependent
        statistic = table_term(random, pick(random, statistic_shapes), q)
        return Problem(model, drawn_theta(random, model), statistic)


def continuous_problem(random, dim, statistics):
    def site(*offset):
        return f"x[{','.join(map(str, offset[-dim:]))}]"

    potential = [pick(random, SMOOTH_SITE).format(site(0, 0))]
    for step in [(0, 1), (1, 0)][:dim]:
        potential.append(pick(random, SMOOTH_PAIR).format(site(0, 0), site(*step)))
    model = Model(Interval(), potential)
    lag = pick(random, [(0, 1), (1, 1), (0, 2)])
    statistic = as_function(pick(random, statistics).format(site(0, 0), site(*lag)))
    return Problem(model, drawn_theta(random, model), statistic)


def relabelled(problem, images):
    def image(function):
        def move(site):
            return tuple((np.array(site) @ images).tolist())

        return LocalFunction(tuple(Term(moved(t.node, move), t.factor) for t in function.terms))

    model = Model(problem.model.states, [image(function) for function in problem.model.basis])
    return Problem(model, problem.theta, image(problem.statistic))


def noise(problem):
    """The relative error of a simulated B. Continuous states are dearer to draw."""
    return 0.06 if problem.model.continuous else 0.02


def numbers(theta, accuracy, runs, simulated):
    truth = TheoryAtTheta(theta, accuracy, runs)
    parts = [
        truth.mean_with_error(lambda run: np.column_stack([run.pressure, run.mean])),
        truth.covariance_with_error(
            lambda run: np.hstack([run.slope.reshape(1, -1), run.variance])
        ),
    ]
    value, error = np.hstack(parts)
    return Numbers(value if converged(truth) else np.nan * value, error, simulated)


def compares_pressure(problem, seed):
    """Simulating it sets up a sampler at many θ. That is slow on an interval, so there only some
    cases do, and slower still for a large table of conditional laws, so there none does.
    """
    model = problem.model
    if model.continuous:
        return (seed // 2) % 7 == 0
    return model.dim == 1 or len(model.conditional.features) <= 256


def evaluated(problem, accuracy, seed, name="auto"):
    """By the engine that a user would get."""
    engine = choose_engine(problem.model, [problem.statistic], seed, name)
    accuracy = replace(accuracy or theory_accuracy(problem.model, None), noise=noise(problem))
    if engine.is_monte_carlo and not compares_pressure(problem, seed):
        runs = engine.jackknife(problem.theta, replace(accuracy, mean=1.0))
    else:
        runs = engine.evaluate_with_errors(problem.theta, accuracy)
    return numbers(problem.theta, accuracy, runs, simulated=len(runs) > GROUPS)


def from_draws(problem, seed):
    return evaluated(problem, LOOSE, seed + 1, "monte_carlo")


def on_cells(problem, cells, seed):
    """The midpoint rule on so many cells and on half as many, extrapolated to none."""
    found = []
    for count in (cells, cells // 2):
        model = Model((np.arange(count) + 0.5) / count, problem.model.potential)
        found.append(evaluated(replace(problem, model=model), LOOSE, seed + 1))
        found[-1].value[0] -= np.log(count)
    correction = (found[0].value - found[1].value) / 3
    return Numbers(found[0].value + correction, np.hypot(found[0].error, correction / 4), False)


def chain_and_draws(random, seed):
    problem = finite_problem(random, 1, random.integers(2, 5), CHAIN_SHAPES, CHAIN_SHAPES)
    return problem, from_draws(problem, seed)


def chain_in_the_plane(random, seed):
    q = random.integers(2, 4)
    shapes = [[0, 1], [0, 2], [0, 1, 2]]
    chain = finite_problem(random, 1, q, shapes, shapes)
    while chain.model.gamma(chain.theta) > 0.95:
        chain = replace(chain, theta=0.8 * chain.theta)
    direction = pick(random, DIRECTIONS if q == 2 else DIRECTIONS[:2])
    return relabelled(chain, [direction]), evaluated(chain, None, seed)


def plane_and_draws(random, seed):
    q = pick(random, [2, 2, 2, 3, 4])
    shapes = {2: IN_A_BLOCK + WIDER, 3: IN_A_BLOCK, 4: IN_A_BLOCK[:4]}[q]
    problem = finite_problem(random, 2, q, shapes, IN_A_BLOCK + WIDER)
    return problem, from_draws(problem, seed)


def relabelled_plane(random, seed):
    q = pick(random, [2, 2, 3])
    problem = finite_problem(random, 2, q, AXES, IN_A_BLOCK[:5] if q == 2 else AXES)
    images = pick(random, RELABELLINGS if q == 2 else RELABELLINGS[:4])
    return relabelled(problem, images), evaluated(problem, Accuracy(1e-10, 1e-6), seed)


def smooth_chain(random, seed):
    problem = continuous_problem(random, 1, SMOOTH_PAIR)
    return problem, from_draws(problem, seed)


def rough_chain(random, seed):
    problem = continuous_problem(random, 1, ROUGH)
    return problem, on_cells(problem, 64, seed)


def smooth_plane(random, seed):
    problem = continuous_problem(random, 2, SMOOTH_PAIR)
    return problem, from_draws(problem, seed)


def rough_plane(random, seed):
    problem = continuous_problem(random, 2, ROUGH)
    return problem, on_cells(problem, 8, seed)


KINDS = [
    *(plane_and_draws, relabelled_plane, chain_and_draws, smooth_chain),
    *(plane_and_draws, relabelled_plane, chain_in_the_plane, rough_chain),
    *(plane_and_draws, relabelled_plane, smooth_plane, rough_plane),
    *(plane_and_draws, relabelled_plane, chain_and_draws, chain_in_the_plane),
]


def run_case(number):
    random = np.random.default_rng(number)
    kind = KINDS[number % len(KINDS)]
    # The default accuracy is the slowest, so it takes only its share of the cases.
    accuracy = pick(random, [None, LOOSE, LOOSE, Accuracy(1e-4, 1e-2)])
    problem, other = kind(random, 2 * number)
    own = evaluated(problem, accuracy, 2 * number)
    z = (own.value - other.value) / np.hypot(own.error, other.error)
    if not compares_pressure(problem, 2 * number):
        z = z[1:]
    return Outcome(kind.__name__, z, own.simulated or other.simulated)


def main(count, first=0):
    scores = defaultdict(list)
    failed = []
    for number in range(first, first + count):
        start = time.process_time()
        outcome = run_case(number)
        scores[outcome.kind, outcome.simulated].append(outcome.z)
        if not outcome.passed:
            failed.append(number)
        print(
            f"{number} {outcome.kind} largest |z| {np.fmax.reduce(abs(outcome.z)):.2f}, withheld "
            f"{np.isnan(outcome.z).sum()}, {time.process_time() - start:.1f} s",
            "" if outcome.passed else f"FAILED {outcome.z.round(1).tolist()}",
            flush=True,
        )
    for (kind, simulated), cases in sorted(scores.items()):
        z = np.concatenate(cases)
        print(
            f"{kind}, {'simulated' if simulated else 'exact'}: {len(cases)} cases, {len(z)} "
            f"numbers, {np.isnan(z).sum()} withheld, root mean square z "
            f"{np.nanmean(z**2) ** 0.5:.2f}, largest {np.nanmax(abs(z)):.2f}"
        )
    print("failed:", failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
