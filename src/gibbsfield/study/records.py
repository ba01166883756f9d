"""Extra numbers about each field, for experiments on the theory itself. They may know θ."""

from collections.abc import Callable

import numpy as np

from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.markov import TransferMatrix
from gibbsfield.model.model import Model
from gibbsfield.study.parameters import vector
from gibbsfield.study.simulation import Simulation
from gibbsfield.windows.fields import Fields, pattern_diagram

Recorder = Callable[[Fields], dict[str, np.ndarray]]

COLUMNS: dict[str, tuple[tuple[str, ...], str]] = {
    "log_likelihood_ratio": ((), "log likelihood ratio of theta + alpha/sqrt(n) against theta"),
    "linear_term": ((), "sqrt(n) alpha . (average of Phi - U)"),
    "density_difference": (("statistic",), "sqrt(|V|) (integral under the density - average)"),
    "density_error": ((), "largest error of the density estimate for two adjacent sites"),
}


def recorders(simulation: Simulation, theta: np.ndarray, side: int) -> list[Recorder]:
    model = simulation.model
    found = []
    if simulation.settings.alpha is not None:
        found.append(likelihood_ratio(model, theta, vector(model, simulation.settings.alpha), side))
    if "density" in simulation.settings.record:
        from gibbsfield.estimators.plugin import density  # Loads xarray, which no other job needs.

        found.append(density.diagnostics(EstimationProblem(model, simulation.statistics), theta))
    return found


def likelihood_ratio(model: Model, theta: np.ndarray, alpha: np.ndarray, length: int) -> Recorder:
    """The exact log dP^{θ+α/√n}/dP^θ of a stretch of a chain, and its linear term α·√n(Φ̂−U)."""
    transfer = TransferMatrix(model, 0)
    chain = transfer.chain(np.array([theta, theta + alpha / length**0.5]))
    start = np.log(chain.stationary[1] / chain.stationary[0])
    step = np.log(chain.step[1] / chain.step[0]).ravel()
    moments = np.tensordot(transfer.features, chain.stationary[0][:, None] * chain.step[0], 2)
    q = len(transfer.values)
    order = transfer.order
    words = pattern_diagram(q, order + 1)
    offsets = np.arange(order + 1)[:, None]

    def measure(fields: Fields) -> dict[str, np.ndarray]:
        history = np.ravel_multi_index(tuple(fields.data[:, :order].T), (q,) * order)
        return {
            "log_likelihood_ratio": start[history] + fields.counts(words, offsets) @ step,
            "linear_term": length**0.5 * (fields.means(model.basis) - moments) @ alpha,
        }

    return measure
