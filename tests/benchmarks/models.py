"""Models that span what users write, none of which the code was tuned to: name → (model, θ)."""

import numpy as np

import gibbsfield as gf


def potts(q, coupling, dim=2):
    return gf.potts(q, dim), [*np.linspace(0.2, -0.1, q - 1), coupling]


def weak(model, size):
    return model, np.random.default_rng(0).uniform(-size, size, len(model.parameters))


def ising_and(term):
    return gf.Model([-1, 1], gf.ising().potential | {"extra": term}), [0.1, 0.12, 0.05]


MODELS = {
    "Ising chain": (gf.ising(1), [0.1, 0.6]),
    "Chain, 5 states, 20 parameters": weak(gf.markov(5), 0.5),
    "Continuous chain": weak(gf.sieve(2, dim=1), 0.6),
    "Ising, γ near 0": (gf.ising(), [0.1, 0.01]),
    "Ising, γ near 1": (gf.ising(), [0.02, -0.27]),
    "Three-site term": ising_and("x[0,0]*x[0,1]*x[1,0]"),
    "Range 2": ising_and("x[0,0]*x[0,2] + x[0,0]*x[2,0]"),
    "Potts, 3 states": potts(3, 0.35),
    "Potts, 5 states": potts(5, 0.35),
    "Potts, 8 states": potts(8, 0.35),
    "Potts, 32 states": potts(32, 0.35),
    "Pair tables, 3 states, 10 parameters": weak(gf.pairwise(3), 0.2),
    "Continuous plane": weak(gf.sieve(1), 0.3),
    "3-D Ising": (gf.ising(3), [0.1, 0.12]),
    "3-D Potts, 3 states": potts(3, 0.2, dim=3),
}
