"""Exact draws for d = 1 and finite states, site by site from the Markov chain."""

import numpy as np
from numba import njit

from gibbsfield.errors import LimitError, SamplingError
from gibbsfield.model.markov import TransferMatrix
from gibbsfield.model.model import Model

_MOST_ERROR = 1e-9  # in the chain's probabilities, as for a bounded draw
_FORGOTTEN = 1e-14  # a relative dependence on the past that is only rounding error
_MOST_ENTRIES = 2**24  # in the powers of a ring's transition matrix: 128 MB


class MarkovChain:
    """The Markov chain of a transfer matrix's Perron vectors (Georgii 1988, chapter 3).

    Its state is a history: the sites before the next one, as far back as the potential reaches.
    A ring is the chain given that it returns to its first history.
    """

    def __init__(
        self, model: Model, theta: np.ndarray, length: int, periodic: bool, replicates: int
    ) -> None:
        transfer = TransferMatrix(model, 0)
        chain = transfer.chain(theta[None])
        if chain.error[0] > _MOST_ERROR:
            raise SamplingError("θ is too large for the chain's law to be computed in floats")
        self._shape = replicates, length
        self._following = transfer.following
        self._step = chain.step[0]
        self._start = chain.stationary[0]
        self._ahead = np.ones((0, 1, 1))
        if periodic:
            self._ahead = _powers(transfer.square(chain.step)[0], self._start, length)
            self._start = np.diag(self._ahead[-1])

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        starts = random.choice(len(self._start), self._shape[0], p=self._start / self._start.sum())
        out = np.empty(self._shape, np.uint8)
        _walk(random, starts, self._step, self._step.cumsum(1), self._following, self._ahead, out)
        return out


def _powers(transition: np.ndarray, stationary: np.ndarray, length: int) -> np.ndarray:
    """[steps, from, to], up to `length` steps or until the start no longer matters."""
    powers = [np.eye(len(transition))]
    while len(powers) <= length and (np.ptp(powers[-1], axis=0) > _FORGOTTEN * stationary).any():
        if len(powers) * transition.size > _MOST_ENTRIES:
            raise LimitError("the chain remembers too much to be closed into a ring")
        powers.append(transition @ powers[-1])
    return np.array(powers)


@njit(cache=True)
def _walk(
    random: np.random.Generator,
    starts: np.ndarray,
    step: np.ndarray,
    cumulative: np.ndarray,
    following: np.ndarray,
    ahead: np.ndarray,
    out: np.ndarray,
) -> None:
    """Invert each step's distribution function. Near a ring's end, weigh by the way back."""
    q = step.shape[1]
    length = out.shape[1]
    bridge = np.empty(q)
    for row in range(len(out)):
        history = starts[row]
        for site in range(length):
            uniform = random.random()
            left = length - 1 - site
            state = 0  # counts the steps of the distribution function below the uniform
            if left < len(ahead):
                total = 0.0
                for s in range(q):
                    total += step[history, s] * ahead[left, following[history, s], starts[row]]
                    bridge[s] = total
                for s in range(q - 1):
                    state += uniform * total >= bridge[s]
            else:
                for s in range(q - 1):
                    state += uniform >= cumulative[history, s]
            out[row, site] = state
            history = following[history, state]
