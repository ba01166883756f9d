"""Whether a term on an interval is smooth, decided from its expression.

Values at a few points cannot tell: a narrow window or peak falls between them. Interval arithmetic
(Moore 1966) bounds each part of the expression on every cell of a grid, and so misses nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from gibbsfield.model import expression
from gibbsfield.model.expression import Apply, Node, Offset, Site
from gibbsfield.model.local import Term
from gibbsfield.model.states import Interval, States

Enclosure = tuple[np.ndarray, np.ndarray]

_CELLS = 32  # along each site's interval, while the whole grid has at most `_MOST_CELLS`
_MOST_CELLS = 2**15
# How far an exponent or an angle may move within one of `_CELLS` cells. A peak that passes is still
# wider than the gaps between 64 Gauss nodes, so its degree can be measured there.
_STEEPEST = 16.0
_HIGHEST_POWER = 64  # a higher one can make a peak as narrow
_CONDITIONS = ("==", "!=", "<", "<=", ">", ">=", "and", "or", "not")
_SCATTERED = 4096  # points that stand in for bounds that the expression does not give


@dataclass(frozen=True)
class SmoothSeries:
    """Marks a callable as a Legendre series in each site, which is known to be smooth."""

    evaluate: Callable[..., np.ndarray]

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        return self.evaluate(*values)


def _hull(*values: np.ndarray) -> Enclosure:
    return reduce(np.minimum, values), reduce(np.maximum, values)


def _product(first: Enclosure, second: Enclosure) -> Enclosure:
    return _hull(*(a * b for a in first for b in second))


def _magnitude(low: np.ndarray, high: np.ndarray) -> Enclosure:
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _reciprocal(low: np.ndarray, high: np.ndarray) -> Enclosure:
    pole = (low <= 0) & (high >= 0)
    return np.where(pole, -np.inf, 1 / high), np.where(pole, np.inf, 1 / low)


def _power(base: Enclosure, exponent: Enclosure, constant: Node) -> Enclosure:
    if not (isinstance(constant, float) and constant.is_integer()):
        return _hull(*(np.maximum(a, 0) ** b for a in base for b in exponent))
    low, high = _magnitude(*base) if constant % 2 == 0 else base
    raised = low ** abs(constant), high ** abs(constant)
    return raised if constant >= 0 else _reciprocal(*raised)


def _enclose(node: Node, cells: dict[Offset, Enclosure]) -> Enclosure:
    """Bounds on the node's value in each cell; NaN or infinite where there are none."""
    if isinstance(node, Site):
        return cells[node.offset]
    if not isinstance(node, Apply):
        return np.array(node), np.array(node)
    if not isinstance(node.operation, str):
        return np.array(-np.inf), np.array(np.inf)
    if node.operation in _CONDITIONS:
        return np.array(0.0), np.array(1.0)
    parts = [_enclose(argument, cells) for argument in node.arguments]
    lows, highs = zip(*parts, strict=True)
    match node.operation:
        case "*":
            return reduce(_product, parts)
        case "/":
            return _product(parts[0], _reciprocal(*parts[1]))
        case "**":
            return _power(parts[0], parts[1], node.arguments[1])
        case "abs":
            return _magnitude(*parts[0])
        case "sin" | "cos":
            middle = expression.apply(node, [(lows[0] + highs[0]) / 2])
            radius = (highs[0] - lows[0]) / 2
            return np.fmax(middle - radius, -1), np.fmin(middle + radius, 1)
    # What is left rises with each argument: +, min, max, exp, log and sqrt.
    return expression.apply(node, list(lows)), expression.apply(node, list(highs))


def _on_grid(node: Node, interval: Interval) -> tuple[np.ndarray, np.ndarray, int]:
    """The node's bounds on a grid over its own sites, and the cells along each."""
    sites = sorted(expression.sites(node))
    count = min(_CELLS, int(_MOST_CELLS ** (1 / max(len(sites), 1))))
    edges = np.linspace(interval.low, interval.high, count + 1)
    cells = {}
    for axis, site in enumerate(sites):
        shape = (-1,) + (1,) * axis if count > 1 else (1,)
        cells[site] = edges[:-1].reshape(shape), edges[1:].reshape(shape)
    with np.errstate(all="ignore"):
        return *_enclose(node, cells), count


def _gentle(node: Node, interval: Interval) -> bool:
    low, high, count = _on_grid(node, interval)
    return bool((high - low <= _STEEPEST * _CELLS / count).all())


def _one_sign(node: Node, interval: Interval, strictly: bool) -> bool:
    low, high, _ = _on_grid(node, interval)
    if strictly:
        return bool((low > 0).all() or (high < 0).all())
    return bool((low >= 0).all() or (high <= 0).all())


def _logarithm_is_gentle(node: Node, interval: Interval) -> bool:
    """Whether the node keeps clear of 0, where a quotient, root or logarithm is singular."""
    size = Apply("log", (Apply("abs", (node,)),))
    return _one_sign(node, interval, strictly=True) and _gentle(size, interval)


def _difference(first: Node, second: Node) -> Node:
    return Apply("+", (first, Apply("*", (-1.0, second))))


def _operation_is_smooth(node: Apply, interval: Interval) -> bool:
    first, last = node.arguments[0], node.arguments[-1]
    match node.operation:
        case "+" | "*":
            return True
        case "exp" | "sin" | "cos":
            return _gentle(first, interval)
        case "/" | "log" | "sqrt":
            return _logarithm_is_gentle(last, interval)
        case "**" if isinstance(last, float) and last.is_integer() and last >= 0:
            return last <= _HIGHEST_POWER
        case "**":
            exponent = Apply("*", (last, Apply("log", (Apply("abs", (first,)),))))
            return _logarithm_is_gentle(first, interval) and _gentle(exponent, interval)
        case "abs":
            return _one_sign(first, interval, strictly=False)
        case "min" | "max":
            gaps = (
                _difference(a, b) for i, a in enumerate(node.arguments) for b in node.arguments[:i]
            )
            return all(_one_sign(gap, interval, strictly=False) for gap in gaps)
    return False


def _parts(node: Node) -> list[Apply]:
    if not isinstance(node, Apply):
        return []
    return [node, *(part for argument in node.arguments for part in _parts(argument))]


def _is_series(node: Apply) -> bool:
    return isinstance(node.operation, SmoothSeries)


def is_opaque(term: Term) -> bool:
    """Whether the term has a callable that is not marked as smooth, and so cannot be read."""
    return any(callable(part.operation) and not _is_series(part) for part in _parts(term.node))


@lru_cache(maxsize=4096)
def is_smooth(term: Term, interval: Interval) -> bool:
    """Whether the term is sure to have no jump, kink, pole or narrow peak on the interval."""
    return all(
        _operation_is_smooth(part, interval)
        if isinstance(part.operation, str)
        else _is_series(part)
        for part in _parts(term.node)
    )


def bounds(term: Term, states: States) -> tuple[float, float]:
    """The least and the greatest value of a term; on an interval, bounds on them.

    For a term that is unbounded or opaque, they are the extremes at many scattered points.
    """
    if not isinstance(states, Interval):
        values = term.diagram(states).leaves
    else:
        low, high, _ = _on_grid(term.node, states)
        values = term.factor * np.array([low.min(), high.max()])
        if not np.isfinite(values).all():
            shape = len(term.sites), _SCATTERED
            values = term(list(np.random.default_rng(0).uniform(states.low, states.high, shape)))
    return float(values.min()), float(values.max())
