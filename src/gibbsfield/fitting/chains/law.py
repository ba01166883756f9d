"""The Markov chain that has a given stationary table of words, zeros and all.

Unlike the transfer matrix's chains, it may be periodic or fall into closed classes. A history of
probability 0 leads nowhere.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

# A function that reads one state a step: a core [history, rank, state, rank] for each. The last
# rank runs over its outputs. A term's cores ignore the history, and a function of words has one.
Cores = Sequence[np.ndarray]


def following(histories: int, states: int) -> np.ndarray:
    """[history, state]: the next history."""
    return np.arange(histories * states).reshape(-1, states) % histories


def classes(possible: np.ndarray) -> np.ndarray:
    """Label the histories that can reach each other by the possible[history, state] words."""
    edges = np.nonzero(possible)[0], following(*possible.shape)[possible]
    graph = sparse.csr_array((np.ones(len(edges[0])), edges), shape=(len(possible),) * 2)
    return connected_components(graph, connection="strong")[1]


def ratios(table: np.ndarray) -> np.ndarray:
    """Each word's share of its history's total, or 0 if that is 0."""
    totals = table.sum(axis=-1, keepdims=True)
    return table / np.where(totals > 0, totals, 1)


def conditional_entropy(table: np.ndarray) -> float:
    """Of the next state given the history, for shares [history, state]."""
    return -float(special.xlogy(table, ratios(table)).sum())


def square(step: np.ndarray) -> np.ndarray:
    """Turn step[…, history, state] into matrices from history to history."""
    histories, states = step.shape[-2:]
    matrix = np.zeros((*step.shape[:-1], histories))
    for state, later in enumerate(following(histories, states).T):
        matrix[..., np.arange(histories), later] += step[..., state]
    return matrix


def scores(step: np.ndarray, long_run: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The derivative of log step[…, history, state] as each of values[history, state, function] is
    added to the potential. `long_run` is the limit of the chain's powers.

    It is the martingale difference that is equivalent to the function.
    """
    histories, states = step.shape[-2:]
    expected = np.einsum("...hs,hsk->...hk", step, values)
    mean = long_run @ expected
    ahead = np.linalg.solve(np.eye(histories) - square(step) + long_run, expected - mean)
    return values + ahead[..., following(histories, states), :] - (ahead + mean)[..., None, :]


class WordChain:
    """Sums over the paths of a stationary chain, by messages [history, rank] in both directions."""

    def __init__(self, table: np.ndarray) -> None:
        self.table = table
        self.stationary = table.sum(axis=1)
        self.step = ratios(table)
        self.following = following(*table.shape)

    @cached_property
    def matrix(self) -> np.ndarray:
        return square(self.step)

    @cached_property
    def long_run(self) -> np.ndarray:
        """[history, history]: the stationary law of the class that the chain starts in."""
        labels = classes(self.table > 0)
        return ratios((labels[:, None] == labels) * self.stationary)

    @cached_property
    def fundamental(self) -> np.ndarray:
        """Σ_t (Pᵗ − long_run), after Kemeny and Snell (1960)."""
        identity = np.eye(len(self.table))
        return np.linalg.inv(identity - self.matrix + self.long_run) - self.long_run

    def advance(self, weights: np.ndarray) -> np.ndarray:
        """Weigh [history, state, …] by the step, and collect it by the next history."""
        histories, states = self.step.shape
        weighted = weights.reshape(histories, states, -1) * self.step[..., None]
        return weighted.reshape(states, histories, *weights.shape[2:]).sum(axis=0)

    def forward(self, cores: Cores) -> list[np.ndarray]:
        """Before each step and after the last: the mean of what has been read, on each history."""
        messages = [self.stationary[:, None]]
        for core in cores:
            messages.append(self.advance(_through(messages[-1], core)))
        return messages

    def backward(self, cores: Cores) -> list[np.ndarray]:
        """Before each step and after the last: the mean of the rest, [history, rank, output]."""
        outputs = cores[-1].shape[-1]
        messages = [np.broadcast_to(np.eye(outputs), (len(self.table), outputs, outputs))]
        last = np.einsum("hasc,hs->hac", cores[-1], self.step)
        messages.append(last)
        for core in reversed(cores[:-1]):
            after = messages[-1][self.following] * self.step[..., None, None]
            flat = core.reshape(*core.shape[:2], -1)
            messages.append(flat @ after.reshape(len(after), -1, outputs))
        return messages[::-1]

    def mean_and_influence(self, cores: Cores) -> tuple[float, np.ndarray]:
        """E f, and the function of words [history, state] that moves it as the table changes."""
        forward = self.forward(cores)
        backward = [message[..., 0] for message in self.backward(cores)]
        later = self.fundamental @ backward[0][:, 0]
        weight = self.stationary[:, None] * later[self.following]
        for before, core, after in zip(forward, cores, backward[1:], strict=False):
            weight += (_through(before, core) * after[self.following]).sum(axis=2)
        influence = weight / np.where(self.stationary > 0, self.stationary, 1)[:, None]
        influence -= (influence * self.step).sum(axis=1, keepdims=True)
        # A change in the classes' shares moves it too.
        influence += self.long_run @ backward[0]
        return float(forward[-1].sum()), influence


def _through(message: np.ndarray, core: np.ndarray) -> np.ndarray:
    """[history, rank] through a core: [history, state, rank]."""
    flat = message[:, None] @ core.reshape(*core.shape[:2], -1)
    return flat.reshape(len(message), *core.shape[2:])
