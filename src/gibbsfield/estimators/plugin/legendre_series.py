"""Series of products of Legendre polynomials, one for each of a few sites.

Points are given as units[site][row, point], in [−1, 1]. A row is a replicate.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

_SLAB_ENTRIES = 2**17  # numbers in a temporary array, few enough to stay in the processor's cache


def along_each(tables: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply every axis but the first by `matrix`."""
    for _ in range(tables.ndim - 1):
        tables = np.tensordot(tables, matrix, (1, 0))
    return tables


def evaluate(coefficients: np.ndarray, units: Sequence[np.ndarray]) -> np.ndarray:
    """The series with coefficients[row, a, b, …] at each point: [row, point]."""
    size = coefficients.shape[-1]
    matrices = coefficients.reshape(len(coefficients), -1, size)
    values = np.empty(units[0].shape)
    for slab in _slabs(units, size):
        summed_over_last = matrices[slab.rows] @ slab.last
        values[slab.rows, slab.points] = np.einsum("rap,rap->rp", summed_over_last, slab.others)
    return values


def sum_products(units: Sequence[np.ndarray], size: int) -> np.ndarray:
    """The sums over the points of P_a·P_b⋯ for a, b, … < size: [row, a, b, …]."""
    sites = len(units)
    sums = np.zeros((len(units[0]), size ** (sites - 1), size))
    for slab in _slabs(units, size):
        sums[slab.rows] += slab.others @ slab.last.swapaxes(1, 2)
    return sums.reshape(-1, *[size] * sites)


class _Slab(NamedTuple):
    """The polynomials [row, polynomial, point] at some of the points.

    The last site is kept apart, so that the largest step is a product of matrices.
    """

    rows: slice
    points: slice
    others: np.ndarray  # the products over all sites but the last
    last: np.ndarray


def _slabs(units: Sequence[np.ndarray], size: int) -> Iterator[_Slab]:
    row_count, point_count = units[0].shape
    entries_per_point = size ** max(len(units) - 1, 1)
    points_at_once = max(1, _SLAB_ENTRIES // entries_per_point)
    rows_at_once = max(1, points_at_once // max(point_count, 1))
    for first_row in range(0, row_count, rows_at_once):
        rows = slice(first_row, first_row + rows_at_once)
        for first_point in range(0, point_count, points_at_once):
            points = slice(first_point, first_point + points_at_once)
            *others, last = (
                legendre.legvander(unit[rows, points], size - 1).swapaxes(1, 2) for unit in units
            )
            products = others[0] if others else last[:, :1]  # P_0 = 1 is the empty product
            for other in others[1:]:
                products = products[:, :, None] * other[:, None]
                products = products.reshape(len(last), -1, last.shape[2])
            yield _Slab(rows, points, products, last)
