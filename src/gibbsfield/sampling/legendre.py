"""Legendre polynomials for kernels, by Bonnet's recurrence."""

import numpy as np
from numba import njit


@njit(cache=True)
def fill_legendre(basis: np.ndarray, size: int, count: int) -> None:
    """Set basis[a, i] = P_a(x_i) for 2 ≤ a < size and i < count. Rows 0 and 1 hold 1 and x."""
    for a in range(2, size):
        rise, fall = (2 * a - 1) / a, (a - 1) / a
        for i in range(count):
            basis[a, i] = rise * basis[1, i] * basis[a - 1, i] - fall * basis[a - 2, i]
