"""One law gives the same fields, however its model is written."""

import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.model.families import as_model
from gibbsfield.model.states import Interval
from gibbsfield.sampling.law import law_seed

BONDS = "x[0,0]*x[0,1] + x[0,0]*x[1,0]"
EQUAL = "(x[1,0]==x[0,0]) + (x[0,1]==x[0,0])"
STAR = "x[0,0]*(x[0,1] + x[1,0] + x[0,-1] + x[-1,0])/2"
SPINS, COLOURS, UNIT = [-1, 1], [0, 1, 2], Interval(0, 1)

# Each law: its states, and some spellings as (a family, θ) or as {expression: its parameter}.
LAWS = {
    "ising": (
        SPINS,
        ("ising", [0.1, 0.2]),
        {"x[0, 1] * x[0, 0]+x[1,0]*x[0,0]": 0.2, "x[3,3]": 0.1},
        {"x[0,0] + 7": 0.1, STAR: 0.2},
        {f"2*({BONDS}) + x[0,0]": 0.1},
        ("anisotropic", [0.1, 0.2, 0.2]),
        ("second_order", [0.1, 0.2, 0]),
    ),
    "no field": (SPINS, ("ising", [-0.0, 0.25]), {BONDS: 0.25}),
    "no coupling": (SPINS, ("ising", [0.3, 0]), {"x[0,0]": 0.3}),
    "uniform": (SPINS, ("ising", [0, 0]), ("second_order", [0, 0, 0])),
    "potts": (COLOURS, ("potts(3)", [0, 0.1, 0.4]), {EQUAL: 0.4, "2==x[0,0]": 0.1}),
    "chain": (SPINS, ("ising(1)", [0, 0.5]), {"x[0]*x[2]": 0, "x[1]*x[0]": 0.5}),
    "continuous": (
        UNIT,
        {"x[0,0]": 0.3, "x[0,0]**2": -0.7, BONDS: 0.4, "x[0,0]**3": 0.1},
        {"x[0,0]**3": 0.1, BONDS: 0.4, "x[0,0]**5": 0, "x[0,0]**2": -0.7, "x[1,1]": 0.3},
    ),
    "continuous chain": (UNIT, {"x[0]": 0.3, "x[0]*x[1]": 1}, {"x[1]*x[0]": 1, "x[0]": 0.3}),
}


def read(states, spelling):
    if isinstance(spelling, dict):
        return gf.Model(states, list(spelling)), np.array(list(spelling.values()), float)
    return as_model(spelling[0]), np.array(spelling[1], float)


@pytest.mark.parametrize("boundary", ["infinite", "periodic"])
@pytest.mark.parametrize("name", LAWS)
def test_every_spelling_of_a_law_gives_the_same_fields(name, boundary):
    states, *spellings = LAWS[name]
    drawn = []
    for spelling in spellings:
        model, theta = read(states, spelling)
        shape = (6,) * model.dim
        drawn.append(gf.sample(model, theta, shape, replicates=8, seed=1, boundary=boundary).values)
    assert all(np.array_equal(fields, drawn[0]) for fields in drawn)


def test_other_laws_have_other_random_numbers():
    wide = "*".join(f"x[{i}]" for i in range(13))
    laws = [read(states, first) for states, first, *_ in LAWS.values()]
    laws += [read(SPINS, ("ising", theta)) for theta in ([0.2, 0.1], [0.1, 0.20001], [0.1, -0.2])]
    laws += [read(SPINS, ("anisotropic", theta)) for theta in ([0, 0.1, 0.2], [0, 0.2, 0.1])]
    laws += [read(SPINS, {wide: value, "x[0]": 0.1}) for value in (0, 0.01, 0.02)]
    assert len({law_seed(*law) for law in laws}) == len(laws)
