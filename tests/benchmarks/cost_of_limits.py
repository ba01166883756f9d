"""The cost of a limit of |V|·Var: its squared relative error times the processor time.

A time is that of one θ's replicates, with its pilots and surrogates. Each way has the sides that
suit it, and an error is the largest over both estimators and the statistics.
"""

import time

import numpy as np
from measure import agreement, duration

from gibbsfield.study import limit_fit
from gibbsfield.study.predictions import predict
from gibbsfield.study.runner import Scenario
from gibbsfield.study.settings import SimulationSettings
from gibbsfield.study.simulation import Simulation

PLAIN_SIDES = {16: 8192, 24: 14336, 80: 7168}
SPINS = {"diagonal": "x[0,0]*x[1,1]", "plaquette": "x[0,0]*x[0,1]*x[1,0]*x[1,1]"}
COLOURS = {"diagonal": "x[0,0]==x[1,1]", "corner": "x[0,0]==x[0,1] and x[0,0]==x[1,0]"}
CASES = [
    ("ising", (0.0, 0.2615), SPINS, {16: 8192, 64: 8192, 512: 768}),
    ("ising", (0.05, 0.245), SPINS, {16: 8192, 64: 8192, 512: 768}),
    ("ising", (0.3, 0.1), SPINS, {16: 8192, 64: 8192, 512: 768}),
    ("potts(3)", (0.1, -0.1, 0.565), COLOURS, {16: 4096, 64: 4096, 512: 384}),
]


def limit(simulation, theta, counts, variance):
    """The limits, their errors and the seconds. `variance(scenario, count)` measures one side."""
    start = time.process_time()
    sides = list(counts)
    found = [variance(Scenario(simulation, theta, side), counts[side]) for side in sides]
    values, errors = np.moveaxis(found, 0, -1)
    shapes = [simulation.shape(side) for side in sides]
    weights = limit_fit.weights(sides, shapes, np.ones(len(sides)), periodic=False, lost=1)
    return values @ weights, np.sqrt(errors**2 @ weights**2), time.process_time() - start


def controlled(scenario, count):
    found = scenario.forecast(count, np.inf)
    return found.value, found.mcse


def plain(scenario, count, batch=512):
    batches = [scenario.estimates(first, batch)["value"] for first in range(0, count, batch)]
    values = np.concatenate(batches)
    squares = scenario.window.sites * (values - values.mean(axis=0)) ** 2
    return squares.mean(axis=0), squares.std(axis=0) / len(squares) ** 0.5


def limits():
    for model, theta, statistics, counts in CASES:
        settings = SimulationSettings(model=model, statistics=statistics, intervals=0)
        simulation = Simulation(settings, seed=1)
        theory = predict(simulation, theta, None, None)["limit_variance"]
        Scenario(simulation, theta, 64).forecast(1, np.inf)  # loads the kernels
        row = {"Model": model, "θ": str(theta)}
        costs = []
        for name, sides, variance in (
            ("Plain", PLAIN_SIDES, plain),
            ("Controlled", counts, controlled),
        ):
            values, errors, seconds = limit(simulation, theta, sides, variance)
            error = (errors / theory).max()
            row[name] = f"{error:.2%} in {duration(seconds)}"
            costs.append(error**2 * seconds)
        row["Saving"] = f"{costs[0] / costs[1]:.0f}×"
        yield row | {"Check": agreement(values, theory, errors)}
