"""A checked polynomial interpolant, so that a batch needs the engine at a few nodes only.

Nodes are picked one by one where the fit is least determined, so their number follows the number
of coefficients and not a grid's. The degree rises until nearly all of a pilot cloud is served.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from gibbsfield.fitting.solver import Solution
from gibbsfield.fitting.status import Status

# Given wanted inputs and the outputs expected there, return nearby inputs and their true outputs.
Probe = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_MOST_DEGREE = 12
_MOST_TERMS = 500
_LEFT_OUT = 0.0005


class _Monomials:
    def __init__(self, inputs: int, degree: int) -> None:
        words = [
            w for p in range(degree + 1) for w in combinations_with_replacement(range(inputs), p)
        ]
        place = {word: i for i, word in enumerate(words)}
        self._parents = [(place[word[:-1]], word[-1]) for word in words[1:]]
        self.size, self.lower = len(words), comb(inputs + degree - 1, inputs)
        self._derivatives = np.array(
            [
                (k, place[word[: word.index(k)] + word[word.index(k) + 1 :]], i, word.count(k))
                for i, word in enumerate(words)
                for k in set(word)
            ]
        )

    def __call__(self, points: np.ndarray) -> np.ndarray:
        columns, values = points.T.copy(), np.ones((self.size, len(points)))
        for i, (parent, k) in enumerate(self._parents, 1):
            np.multiply(values[parent], columns[k], out=values[i])
        return values.T

    def differentiate(self, coefficients: np.ndarray) -> np.ndarray:
        """From [term, output] to [term, output, input]."""
        k, target, source, power = self._derivatives.T
        result = np.zeros((*coefficients.shape, k.max() + 1))
        result[target, :, k] = power[:, None] * coefficients[source]
        return result


class Chart:
    """`value` and `slope` belong to `centre`. The columns of `axes` are one standard error long.

    A row is served if each output's error is under `tolerance` times its standard error, or
    under `floor`. Nodes may lie `reach` times as far out as the inputs usually do.
    """

    def __init__(
        self,
        probe: Probe,
        centre: np.ndarray,
        value: np.ndarray,
        slope: np.ndarray,
        axes: np.ndarray,
        cloud: np.ndarray,
        tolerance: float,
        floor: np.ndarray,
        reach: float = 1.0,
    ) -> None:
        self.centre, self.axes, count = centre, axes, len(centre)
        # Coordinates of a few standard errors are scaled to about 1, for high powers' sake.
        self._whiten = np.linalg.inv(axes).T / 3
        normal = np.random.default_rng(0).standard_normal((1024, count)) / 3
        points = self._place(cloud)
        candidates = np.concatenate([1.15 * np.unique(points, axis=0), reach * normal])
        self.nodes, self.values = np.zeros((1, count)), value[None]
        self._basis, self._allowed = _Monomials(count, 1), np.zeros(len(value))
        self._coefficients = np.vstack([value, 3 * (slope @ axes).T])
        self._change, self._noise = np.zeros_like(self._coefficients), np.full(len(value), 1e100)
        self._leverage = np.eye(count + 1)
        best, kept, spread = 1.0, dict(vars(self)), np.full(len(value), np.inf)
        for degree in range(2, _MOST_DEGREE + 1):
            if comb(count + degree, count) > min(_MOST_TERMS, 4 * len(cloud)):
                break
            basis = _Monomials(count, degree)
            wanted = int(1.25 * basis.size) + 4 - len(self.nodes)
            chosen = _least_known(basis(self.nodes), basis(candidates), wanted)
            self._add(probe, candidates[chosen])
            candidates = np.delete(candidates, chosen, axis=0)
            if len(self.nodes) < basis.size + 3:
                continue
            self._fit(basis)
            # A fit that swings wildly must not widen its own tolerance.
            spread = np.minimum(
                spread, np.median(abs(self._predict(normal) - value), axis=0) / 0.67
            )
            self._allowed = np.maximum(tolerance * spread, floor)
            missed = (self(cloud).status != Status.OK).mean()
            if missed <= best:
                best, kept = missed, dict(vars(self))
            # Past this, a higher degree would cost more than solving what it might serve.
            if missed <= _LEFT_OUT or missed * len(cloud) < wanted / 40:
                break
        vars(self).update(kept | {"nodes": self.nodes, "values": self.values})

    def _place(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.centre) @ self._whiten

    def standardised(self, inputs: np.ndarray) -> np.ndarray:
        """Coordinates along `axes`, from the centre."""
        return 3 * self._place(inputs)

    def _predict(self, points: np.ndarray) -> np.ndarray:
        return self._basis(points) @ self._coefficients

    def _add(self, probe: Probe, points: np.ndarray) -> None:
        inputs, values = probe(self.centre + 3 * points @ self.axes.T, self._predict(points))
        self.nodes = np.concatenate([self.nodes, self._place(inputs)])
        self.values = np.concatenate([self.values, values])

    def _fit(self, basis: _Monomials) -> None:
        q, r = np.linalg.qr(basis(self.nodes))
        self._basis, self._leverage, parts = basis, np.linalg.inv(r), q.T @ self.values
        self._coefficients = self._leverage @ parts
        self._change = self._leverage[:, basis.lower :] @ parts[basis.lower :]
        misfit = np.linalg.norm(self.values - q @ parts, axis=0)
        self._noise = misfit / np.sqrt(len(self.nodes) - basis.size)

    def __call__(self, inputs: np.ndarray, slopes: bool = False) -> Solution:
        """The error has two parts: what the top degree changed, and the misfit at the nodes,
        which grows with the distance from them. Where it is gross, the nearest node is the guess.
        """
        terms = self._basis(self._place(inputs))
        reach = np.linalg.norm(terms @ self._leverage, axis=1, keepdims=True)
        error = abs(terms @ self._change) / 2 + 2 * self._noise * np.maximum(reach, 0.5)
        result = Solution.blank(len(inputs), error.shape[1], inputs.shape[1])
        result.value, result.error = terms @ self._coefficients, error
        result.status[(error <= self._allowed).all(axis=1)] = Status.OK
        lost = ~(error <= 100 * self._allowed).all(axis=1)
        if lost.any():
            gaps = (self.nodes**2).sum(axis=1) - 2 * self._place(inputs[lost]) @ self.nodes.T
            result.value[lost] = self.values[gaps.argmin(axis=1)]
        if slopes:
            derivatives = self._basis.differentiate(self._coefficients) @ self._whiten.T
            result.slope = np.tensordot(terms, derivatives, 1)
        return result


def _least_known(known: np.ndarray, candidates: np.ndarray, count: int) -> list[int]:
    """Pick rows greedily by their leverage against those known or picked before."""
    size = known.shape[1]
    factor = np.linalg.qr(np.vstack([known, 1e-4 * np.eye(size)]), mode="r")
    rows = candidates @ np.linalg.inv(factor)
    leverage, chosen = (rows**2).sum(axis=1), []
    updates = np.zeros((min(count, len(rows)), size))
    for i in range(len(updates)):
        chosen.append(best := int(leverage.argmax()))
        direction = rows[best] - (updates[:i] @ rows[best]) @ updates[:i]
        updates[i] = direction / np.sqrt(1 + abs(direction @ rows[best]))
        leverage -= (rows @ updates[i]) ** 2
        leverage[best] = -np.inf
    return chosen
