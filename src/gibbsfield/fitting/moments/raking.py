"""Raking (Deming and Stephan, 1940): scale a table until it has given margins.

That keeps its odds ratios. The scale factors are found by Newton's method, which unlike the usual
alternating passes treats all margins alike, and is quick on the nearly diagonal tables of strongly
dependent sites.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from gibbsfield.fitting.moments.regions import Axes

_MAX_STEPS = 20  # a reachable table needs about five; one that empties a cell goes on for ever
_LONGEST_STEP = 1.0  # in a cell's logarithm
_LAST_STEP = 1e-7  # what is left after it is its square, which is rounding
_REACHED = 1e-9  # a margin's error
_NEARLY_REACHED = 1e-6
_EMPTY = 1e-14  # a margin's cell that holds only rounding
# Conjugate gradients stop at this share of the squared residual, or where that is rounding.
_SOLVED_SHARE = 1e-16
_SOLVED = 1e-31
# Margins repeat each other, so the equations are singular. This ridge keeps rounding harmless.
_RIDGE = 1e-10


def margin_cells(states: int, sites: int, margins: Sequence[Axes]) -> np.ndarray:
    """[margin, cell]: where each cell of a table falls, among all margins' cells in a row."""
    digits = np.indices((states,) * sites).reshape(sites, -1)
    rows = []
    start = 0
    for axes in margins:
        rows.append(start + np.ravel_multi_index(digits[list(axes)], (states,) * len(axes)))
        start += states ** len(axes)
    return np.array(rows, np.uint32)  # Unsigned indices need no test for a negative one.


def rake(
    counts: np.ndarray, cells: np.ndarray, targets: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    """Turn counts[row, cell] into shares whose margins are exactly targets[row].

    `cells` is from `margin_cells`, and `frequencies[row, state]` are the states' own. Empty cells
    stay empty if the margins allow it. Otherwise one more observation is spread over the table as
    independent sites would spread it.
    """
    tables = counts / counts.sum(axis=1, keepdims=True)
    failed = np.flatnonzero(~_rake_rows(tables, cells, targets)[0])
    if len(failed):
        tables[failed] = _rake_sparse(counts[failed], cells, targets[failed], frequencies[failed])
    return tables


def _rake_sparse(
    counts: np.ndarray, cells: np.ndarray, targets: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    independent = frequencies
    while independent.shape[1] < counts.shape[1]:
        independent = (independent[:, :, None] * frequencies[:, None]).reshape(len(counts), -1)
    possible = (targets[:, cells] > _EMPTY).all(axis=1)
    smoothed = counts + independent * possible
    smoothed /= smoothed.sum(axis=1, keepdims=True)
    tables = smoothed.copy()
    # From three sites up, margins that agree with each other may still belong to no table.
    unreachable = ~(_rake_rows(tables, cells, targets)[1] < _NEARLY_REACHED)
    tables[unreachable] = smoothed[unreachable]
    # What is left is added in proportion to independent sites. The margins' order has no effect.
    rows = np.arange(len(counts))[:, None]
    for places in cells:
        margin, spread = np.zeros((2, *targets.shape))
        np.add.at(margin, (rows, places), tables)
        np.add.at(spread, (rows, places), independent)
        tables += independent * ((targets - margin) / np.where(spread > 0, spread, 1))[:, places]
    return tables


@njit(cache=True, error_model="numpy")
def _rake_rows(
    tables: np.ndarray, cells: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rake each row in place. Return whether it converged, and the largest error of its margins."""
    converged = np.zeros(len(tables), np.bool_)
    errors = np.empty(len(tables))
    margin, gap, direction, image = np.empty((4, targets.shape[1]))
    table, step, moved = np.empty((3, tables.shape[1]))
    for row in range(len(tables)):
        for cell in range(len(table)):
            table[cell] = tables[row, cell]
        longest = np.inf
        for steps in range(_MAX_STEPS + 1):
            margin[:] = 0.0
            for m in range(len(cells)):
                for cell in range(len(table)):
                    margin[cells[m, cell]] += table[cell]
            error = 0.0
            for j in range(len(gap)):
                gap[j] = targets[row, j] - margin[j]
                error = max(error, abs(gap[j])) if np.isfinite(gap[j]) else np.inf
            if longest < _LAST_STEP or steps == _MAX_STEPS:
                break
            _newton_step(table, cells, margin, gap, direction, image, moved, step)
            longest = 0.0
            for cell in range(len(table)):
                if table[cell] > 0:
                    longest = max(longest, abs(step[cell]))
            share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
            for cell in range(len(table)):
                if table[cell] > 0:
                    table[cell] *= np.exp(share * step[cell])
        for cell in range(len(table)):
            tables[row, cell] = table[cell]
        errors[row] = error
        converged[row] = longest < _LAST_STEP and error < _REACHED
    return converged, errors


@njit(cache=True, error_model="numpy", inline="always")
def _newton_step(
    table: np.ndarray,
    cells: np.ndarray,
    margin: np.ndarray,
    gap: np.ndarray,
    direction: np.ndarray,
    image: np.ndarray,
    moved: np.ndarray,
    step: np.ndarray,
) -> None:
    """Fill `step` with the change in each cell's logarithm that closes `gap` to first order.

    It is a sum of one function of each margin, found by conjugate gradients with the margins as the
    preconditioner. `gap` is used up; `direction`, `image` and `moved` are work space.
    """
    step[:] = 0.0
    direction[:] = 0.0
    first = before = np.inf
    for iteration in range(2 * len(gap)):
        residual = 0.0
        for j in range(len(gap)):
            if margin[j] > 0:
                residual += gap[j] ** 2 / margin[j]
        if iteration == 0:
            first = residual
        if not residual > max(_SOLVED_SHARE * first, _SOLVED):
            break
        for j in range(len(gap)):
            if margin[j] > 0:
                direction[j] = gap[j] / margin[j] + residual / before * direction[j]
        curvature = 0.0
        for j in range(len(gap)):
            image[j] = _RIDGE * margin[j] * direction[j]
            curvature += image[j] * direction[j]
        for cell in range(len(table)):
            total = 0.0
            for m in range(len(cells)):
                total += direction[cells[m, cell]]
            for m in range(len(cells)):
                image[cells[m, cell]] += table[cell] * total
            moved[cell] = total
            curvature += table[cell] * total**2
        length = residual / curvature
        for cell in range(len(table)):
            step[cell] += length * moved[cell]
        for j in range(len(gap)):
            gap[j] -= length * image[j]
        before = residual
