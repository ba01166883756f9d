"""A checked polynomial fit to a costly smooth map, so that a batch needs it at a few nodes only.

Nodes are picked one by one where the fit is least determined, so their number follows the number
of coefficients and not a grid's. The degree rises until nearly all pilot points are within
tolerance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.special import ndtri

from gibbsfield.fitting.solution import Solution
from gibbsfield.fitting.status import Status

# Given wanted inputs and the outputs expected there, return nearby inputs and their true outputs.
EvaluateNodes = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

# Past these, least squares on monomials is ill-conditioned, or slower than direct solves.
_MAX_DEGREE = 12
_MAX_TERMS = 500
_MAX_TERMS_PER_PILOT_POINT = 4
_MISSED_SHARE = 0.0005  # of the pilot points; so few are cheaper to solve directly
_NODES_PER_DIRECT_SOLVE = 40  # how many more nodes are worth one pilot point that is missed
# Standard errors in a unit of the coordinates, which keeps high powers near 1.
_UNIT = 3.0
_NORMAL_POINTS = 1024  # candidates for nodes, besides the pilot points
_OUTREACH = 1.15  # nodes lie a little beyond the pilot, since later inputs will too
# Spare nodes make the misfit an estimate of the error.
_NODES_PER_TERM = 1.25
_SPARE_NODES = 4
_LEAST_SPARE_NODES = 3
# An error this many times the tolerance makes the nearest node a better guess.
_GROSS_ERROR = 100
_MEDIAN_ABSOLUTE_NORMAL = ndtri(0.75)
_LEVERAGE_RIDGE = 1e-4  # makes leverage finite while there are fewer nodes than terms


@dataclass(frozen=True)
class Linearisation:
    """A map at one input, and a way to evaluate it near there."""

    centre: np.ndarray
    value: np.ndarray
    slope: np.ndarray  # [output, input]
    covariance: np.ndarray  # of the inputs to come
    error_floor: np.ndarray  # always allowed, since an output's standard error may be zero
    evaluate_nodes: EvaluateNodes


class _Monomials:
    """All monomials up to a degree, lowest first. Each is a word of the inputs in it."""

    def __init__(self, inputs: int, degree: int) -> None:
        words = [
            word
            for length in range(degree + 1)
            for word in combinations_with_replacement(range(inputs), length)
        ]
        place = {word: i for i, word in enumerate(words)}
        self.size = len(words)
        self.below_top_degree = comb(inputs + degree - 1, inputs)
        self._parents = [(place[word[:-1]], word[-1]) for word in words[1:]]
        derivatives = []
        for source, word in enumerate(words):
            for k in set(word):
                shorter = word[: word.index(k)] + word[word.index(k) + 1 :]
                derivatives.append((k, place[shorter], source, word.count(k)))
        self._derivatives = np.array(derivatives)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        columns = points.T.copy()
        values = np.ones((self.size, len(points)))
        for i, (parent, k) in enumerate(self._parents, 1):
            np.multiply(values[parent], columns[k], out=values[i])
        return values.T

    def differentiate(self, coefficients: np.ndarray) -> np.ndarray:
        """From [term, output] to [term, output, input]."""
        k, target, source, power = self._derivatives.T
        result = np.zeros((*coefficients.shape, k.max() + 1))
        result[target, :, k] = power[:, None] * coefficients[source]
        return result


@dataclass(frozen=True)
class _Polynomial:
    """A least-squares fit, with what is needed to estimate its error at a point."""

    basis: _Monomials
    coefficients: np.ndarray  # [term, output]
    top_degree_change: np.ndarray  # in the coefficients, from the fit of one degree less
    leverage_factor: np.ndarray  # R⁻¹ of the design's QR decomposition
    misfit: np.ndarray  # each output's residual standard deviation at the nodes

    @classmethod
    def fitted(cls, basis: _Monomials, nodes: np.ndarray, values: np.ndarray) -> "_Polynomial":
        q, r = np.linalg.qr(basis(nodes))
        r_inverse = np.linalg.inv(r)
        projections = q.T @ values
        top = slice(basis.below_top_degree, None)
        residuals = np.linalg.norm(values - q @ projections, axis=0)
        return cls(
            basis=basis,
            coefficients=r_inverse @ projections,
            top_degree_change=r_inverse[:, top] @ projections[top],
            leverage_factor=r_inverse,
            misfit=residuals / np.sqrt(len(nodes) - basis.size),
        )

    @classmethod
    def tangent(cls, value: np.ndarray, slope: np.ndarray) -> "_Polynomial":
        """A first guess, whose error is unknown."""
        basis = _Monomials(slope.shape[1], 1)
        coefficients = np.vstack([value, slope.T])
        unknown = np.full(len(value), np.inf)
        return cls(basis, coefficients, 0 * coefficients, np.eye(basis.size), unknown)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.basis(points) @ self.coefficients

    def error(self, terms: np.ndarray) -> np.ndarray:
        """Half of what the top degree changed, as the next would change less; and two standard
        deviations of the misfit, which grows with the distance from the nodes.
        """
        leverage = np.linalg.norm(terms @ self.leverage_factor, axis=1, keepdims=True)
        return abs(terms @ self.top_degree_change) / 2 + self.misfit * np.maximum(2 * leverage, 1)


class PolynomialSurrogate:
    """Fits a map around `start.centre`. The columns of `axes` are one standard error long.

    A row is within tolerance if each output's error is under `tolerance` times its standard error,
    or under its floor. Nodes may lie `reach` times as far out as the inputs usually do.
    """

    def __init__(
        self,
        start: Linearisation,
        axes: np.ndarray,
        pilot_points: np.ndarray,
        tolerance: float,
        reach: float = 1.0,
    ) -> None:
        self.centre = start.centre
        self.axes = axes
        self._to_coordinates = np.linalg.inv(axes).T / _UNIT
        self._nodes = np.zeros((1, len(self.centre)))
        self._node_values = start.value[None]
        self._polynomial, self._allowed = self._best_fit(start, pilot_points, tolerance, reach)

    def _best_fit(
        self, start: Linearisation, pilot_points: np.ndarray, tolerance: float, reach: float
    ) -> tuple[_Polynomial, np.ndarray]:
        """The polynomial that misses the fewest pilot points, and each output's allowed error."""
        inputs = len(self.centre)
        pilot = self._coordinates(pilot_points)
        normal = np.random.default_rng(0).standard_normal((_NORMAL_POINTS, inputs)) / _UNIT
        candidates = np.concatenate([_OUTREACH * np.unique(pilot, axis=0), reach * normal])
        polynomial = _Polynomial.tangent(start.value, _UNIT * start.slope @ self.axes)
        best = polynomial, np.zeros(len(start.value))
        fewest_missed = len(pilot)
        stderr = np.full(len(start.value), np.inf)
        max_terms = min(_MAX_TERMS, _MAX_TERMS_PER_PILOT_POINT * len(pilot))
        for degree in range(2, _MAX_DEGREE + 1):
            if comb(inputs + degree, inputs) > max_terms:
                break
            basis = _Monomials(inputs, degree)
            wanted = int(_NODES_PER_TERM * basis.size) + _SPARE_NODES - len(self._nodes)
            chosen = _highest_leverage(basis(self._nodes), basis(candidates), wanted)
            self._add_nodes(start.evaluate_nodes, candidates[chosen], polynomial)
            candidates = np.delete(candidates, chosen, axis=0)
            if len(self._nodes) < basis.size + _LEAST_SPARE_NODES:
                continue
            polynomial = _Polynomial.fitted(basis, self._nodes, self._node_values)
            deviation = np.median(abs(polynomial(normal) - start.value), axis=0)
            # A fit that swings wildly must not widen its own tolerance.
            stderr = np.minimum(stderr, deviation / _MEDIAN_ABSOLUTE_NORMAL)
            allowed = np.maximum(tolerance * stderr, start.error_floor)
            within = (polynomial.error(basis(pilot)) <= allowed).all(axis=1)
            missed = len(pilot) - int(within.sum())
            if missed <= fewest_missed:
                fewest_missed = missed
                best = polynomial, allowed
            if missed <= _MISSED_SHARE * len(pilot) or missed * _NODES_PER_DIRECT_SOLVE < wanted:
                break
        return best

    def _add_nodes(self, evaluate: EvaluateNodes, points: np.ndarray, guess: _Polynomial) -> None:
        inputs, values = evaluate(self.centre + _UNIT * points @ self.axes.T, guess(points))
        self._nodes = np.concatenate([self._nodes, self._coordinates(inputs)])
        self._node_values = np.concatenate([self._node_values, values])

    def _coordinates(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.centre) @ self._to_coordinates

    def slope_error(self) -> np.ndarray:
        """The standard error that the nodes' misfit gives each output's spread, over inputs like
        those to come. It is common to all of them, so no number of replicates averages it out.
        """
        polynomial = self._polynomial
        normal = np.random.default_rng(0).standard_normal((_NORMAL_POINTS, len(self.centre)))
        terms = polynomial.basis(normal / _UNIT)
        terms -= terms.mean(axis=0)
        values = terms @ polynomial.coefficients
        spread = values.std(axis=0)
        gradient = values.T @ terms / len(terms) / np.where(spread > 0, spread, np.inf)[:, None]
        leverage = np.linalg.norm(gradient @ polynomial.leverage_factor, axis=1)
        # A fit with no misfit to go by is only a first guess, and is never used.
        error = leverage * np.nan_to_num(polynomial.misfit, posinf=0)
        # Nor is a row that may be further off than this, so the spread can't be.
        return np.minimum(error, self._allowed)

    def standardised(self, inputs: np.ndarray) -> np.ndarray:
        """Standard errors from the centre, along `axes`."""
        return _UNIT * self._coordinates(inputs)

    def __call__(self, inputs: np.ndarray) -> Solution:
        """A row that is not within tolerance holds the best guess at hand."""
        polynomial = self._polynomial
        points = self._coordinates(inputs)
        terms = polynomial.basis(points)
        value = terms @ polynomial.coefficients
        error = polynomial.error(terms)
        lost = ~(error <= _GROSS_ERROR * self._allowed).all(axis=1)
        if lost.any():
            distances = (self._nodes**2).sum(axis=1) - 2 * points[lost] @ self._nodes.T
            value[lost] = self._node_values[distances.argmin(axis=1)]
        derivatives = polynomial.basis.differentiate(polynomial.coefficients)
        slope = np.tensordot(terms, derivatives @ self._to_coordinates.T, 1)
        within = (error <= self._allowed).all(axis=1)
        status = np.where(within, Status.OK, Status.NOT_CONVERGED).astype(np.int8)
        return Solution(value, error, slope, status)


def _highest_leverage(known: np.ndarray, candidates: np.ndarray, count: int) -> list[int]:
    """Pick rows greedily by their leverage against those known or picked before."""
    size = known.shape[1]
    factor = np.linalg.qr(np.vstack([known, _LEVERAGE_RIDGE * np.eye(size)]), mode="r")
    rows = candidates @ np.linalg.inv(factor)
    leverage = (rows**2).sum(axis=1)
    chosen = []
    # Each pick is a rank-one (Sherman–Morrison) update of the inverse Gram matrix.
    updates = np.zeros((min(count, len(rows)), size))
    for i in range(len(updates)):
        best = int(leverage.argmax())
        chosen.append(best)
        direction = rows[best] - (updates[:i] @ rows[best]) @ updates[:i]
        updates[i] = direction / np.sqrt(1 + abs(direction @ rows[best]))
        leverage -= (rows @ updates[i]) ** 2
        leverage[best] = -np.inf
    return chosen
