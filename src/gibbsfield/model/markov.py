"""A one-dimensional field as a Markov chain, from its transfer matrix."""

from dataclasses import dataclass

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import LimitError
from gibbsfield.model.model import Model

_MOST_SQUARINGS = 64  # a chain that remembers for 2⁶⁴ steps is beyond floating point
_RANK_ONE = 1e-13  # how closely a power must factorise, entry by entry
_MIXING_TIMES = 30  # that takes about this many relaxation times: −log(1e-13)
_ROUNDING = 1e-14
_GAUGE_STEPS = 40  # any gauge is exact, so it need not converge
_LOWEST_ENERGY = -300  # the product of two weights must not underflow


@dataclass(frozen=True)
class Chain:
    """One chain for each row of θ. A history is the last few states, read as digits."""

    step: np.ndarray  # [row, history, state]
    stationary: np.ndarray  # [row, history]
    pressure: np.ndarray
    right: np.ndarray  # the Perron vector
    error: np.ndarray  # how far the power of the transfer matrix is from rank one
    rounding: np.ndarray  # the error that rounded energies cause; a long memory magnifies it


class TransferMatrix:
    """The weight of each step from one history to the next (Kramers and Wannier 1941).

    Its Perron vector turns the weights into transition probabilities (Georgii 2011, ch. 3).
    """

    def __init__(self, model: Model, nodes: int) -> None:
        self.values, self.weights = model.alphabet(nodes)
        q = len(self.values)
        self.order = max(1, int(model.reach[0]))
        if q**self.order > limits.CHAIN_STATES:
            raise LimitError(
                f"a chain of order {self.order} on {q} states has more than "
                f"{limits.CHAIN_STATES} histories"
            )
        self.histories = q**self.order
        self.following = np.arange(self.histories * q).reshape(-1, q) % self.histories
        tables = np.zeros((len(model.basis), *(q,) * (self.order + 1)))
        for table, function in zip(tables, model.basis, strict=True):
            table += function.constant
            for term in function.terms:
                shape = np.ones(self.order + 1, int)
                shape[term.offsets[:, 0]] = q
                table += term.table(self.values).reshape(shape)
        self.features = tables.reshape(len(tables), self.histories, q)

    def square(self, edges: np.ndarray) -> np.ndarray:
        """Turn weights [row, history, state] into matrices from history to history."""
        matrix = np.zeros((len(edges), self.histories, self.histories))
        matrix[:, np.arange(self.histories)[:, None], self.following] = edges
        return matrix

    def _gauge(self, energy: np.ndarray) -> np.ndarray:
        """A function of the history, whose increments leave the field as it is and give each
        history a step of about the highest energy. It is 0 unless a weight would underflow.
        """
        gauge = np.zeros(energy.shape[:2])
        wide = np.ptp(energy, axis=(1, 2)) > -_LOWEST_ENERGY
        for _ in range(_GAUGE_STEPS if wide.any() else 0):
            best = (energy[wide] + gauge[wide][:, self.following]).max(axis=2)
            # Half steps keep a periodic ground state from making this cycle.
            gauge[wide] = (gauge[wide] + best) / 2
            gauge -= gauge.max(axis=1, keepdims=True)
        return gauge

    def chain(self, theta: np.ndarray) -> Chain:
        energy = np.tensordot(theta, self.features, 1)
        gauge = self._gauge(energy)
        energy += gauge[:, self.following] - gauge[:, :, None]
        top = energy.max(axis=(1, 2))
        energy -= top[:, None, None]
        edges = np.exp(np.maximum(energy, _LOWEST_ENERGY)) * self.weights
        # Squaring keeps small entries accurate, which an eigensolver does not.
        power = self.square(edges)
        steps = np.full(len(theta), 2.0)  # the power at which each row factorised
        with np.errstate(all="ignore"):
            for _ in range(_MOST_SQUARINGS):
                power = power @ power
                power /= power.sum(axis=(1, 2), keepdims=True)
                right, left = power.sum(axis=2), power.sum(axis=1)
                spread = abs(power / (right[:, :, None] * left[:, None, :]) - 1).max(axis=(1, 2))
                if not (unmixed := spread > _RANK_ONE).any():
                    break
                steps[unmixed] *= 2
            step = edges * right[:, self.following]
            growth = step.sum(axis=2)
            step /= growth[:, :, None]
            stationary = left * right / (left * right).sum(axis=1, keepdims=True)
            pressure = top + np.log((stationary * growth / right).sum(axis=1))
            # A weight that was raised to the floor spoils the steps that take it.
            raised = (stationary[:, :, None] * step * (energy < _LOWEST_ENERGY)).sum(axis=(1, 2))
            error = np.nan_to_num(spread + raised, nan=np.inf) + _ROUNDING
            rounding = (
                np.finfo(float).eps
                * (1 + abs(top) - gauge.min(axis=1))
                * (1 + steps / _MIXING_TIMES)
            )
            return Chain(step, stationary, pressure, right * np.exp(gauge), error, rounding)
