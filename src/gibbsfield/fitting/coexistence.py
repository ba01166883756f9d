"""Recognise at once the moments that no Potts or Ising field has, such as a smooth image's.

In one phase, adjacent sites can be only so much more alike than chance. Stronger agreement needs
patches of several phases side by side, and U(θ) jumps over such moments. The limit is reached at
the phase transition, where Baxter (J. Phys. C 6, 1973) gives it exactly for q equally common states
in the plane. It is lower in more dimensions. For other models only the search can tell.
"""

import numpy as np

from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model

# Unequal shares count as 1/Σ share² equal ones, which is not exact. The margin allows for that:
# at the limit so raised, the full search finds no fit either.
_MARGIN = 0.04
_FACTORS = 200  # of Baxter's product; where more would matter, it is already negligible


def needs_several_phases(problem: EstimationProblem, moments: np.ndarray) -> np.ndarray:
    """For each row of Φ̂: true only if it has no fit."""
    reader = problem.shared(_potts_reader)
    if reader is None:
        return np.zeros(len(moments), bool)
    weights, constants = reader
    shares, agreements = np.hsplit(
        moments @ weights.T + constants, [len(problem.model.finite_states)]
    )
    chance = (shares**2).sum(axis=1)
    limit = greatest_kappa(1 / chance) + _MARGIN
    # Neighbours that never differ are the search's to name: that is no transition.
    weakest = agreements.min(axis=1)
    on_edge = np.isclose(agreements, 1).any(axis=1) | np.isclose(shares, 0).any(axis=1)
    return (weakest - chance > limit * (1 - chance)) & ~on_edge


def greatest_kappa(states: np.ndarray) -> np.ndarray:
    """Cohen's κ of adjacent sites in the plane's disordered Potts phase, at its transition."""
    q = np.maximum(states, 2)
    angle = np.arccosh(np.maximum(np.sqrt(q) / 2, 1))  # zero where the transition is continuous
    product = (np.tanh(np.multiply.outer(angle, np.arange(1, _FACTORS + 1))) ** 2).prod(axis=-1)
    agreement = (1 + q**-0.5) / 2 * (1 - np.tanh(angle / 2) * product)
    return (agreement - 1 / q) / (1 - 1 / q)


def _potts_reader(problem: EstimationProblem) -> tuple[np.ndarray, np.ndarray] | None:
    """The affine map from Φ̂ to each state's share and then the shares of equal neighbours.

    It is None unless the model, however written, has a field for each state and one coupling of
    equal neighbours, or one for each axis.
    """
    model = problem.model
    if model.continuous or model.dim == 1:
        return None
    same = np.eye(len(model.finite_states))
    origin = (0,) * model.dim
    shares = [LocalFunction.from_table([origin], row) for row in same]
    steps = np.eye(model.dim, dtype=int).tolist()
    agreements = [LocalFunction.from_table([origin, step], same) for step in steps]
    couplings = len(model.basis) - (len(same) - 1)
    if couplings == 1:
        agreements = [sum(agreements, LocalFunction(())) * (1 / model.dim)]
    elif couplings != model.dim:
        return None
    functions = [*shares, *agreements]
    rows = []
    for function in reversed(functions):  # a coupling is the likeliest to be missing
        if (row := model.span_weights(function)) is None:
            return None
        rows.append(row)
    weights = np.array(rows[::-1])
    potentials = _on_constant_field(model, model.basis)
    return weights, _on_constant_field(model, functions) - weights @ potentials


def _on_constant_field(model: Model, functions: list[LocalFunction]) -> np.ndarray:
    """Each function's value where all sites hold the first state."""
    states = model.finite_states
    first = np.array(states[:1])
    return np.array(
        [
            function.constant
            + sum(term([first] * len(term.sites), states).item() for term in function.terms)
            for function in functions
        ]
    )
