"""Compiled linear algebra on flat arrays. One array type keeps the compilation short.

For the same reason callers write `np.int64(1)`: numba compiles a helper anew for each literal.
"""

from typing import Any

import numpy as np
from numba import njit

TINY = 1e-300  # added to a divisor that may have underflowed
_NO_LENGTH = 1e-150  # the square of a shorter length underflows

# Weights that underflow must give NaN, not an exception.
kernel = njit(cache=True, error_model="numpy")
# Only kernels call these, and they compile faster without an entry from Python.
_BARE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper = njit(error_model="numpy", **_BARE)
# A sum may be taken in any order, and so in the processor's vectors. NaN keeps its meaning.
summing = njit(error_model="numpy", fastmath={"reassoc", "contract"}, **_BARE)


@helper
def times(a: np.ndarray, b: np.ndarray, inner: int) -> np.ndarray:
    """The matrix product of a[…, inner] and b[inner, …]."""
    return np.dot(a.reshape(len(a) // inner, inner), b.reshape(inner, len(b) // inner)).ravel()


@helper
def swap(x: np.ndarray, first: int, second: int, last: int) -> np.ndarray:
    """Turn x[…, first, second, last] into x[…, second, first, last]."""
    out = np.empty(len(x))
    for start in range(0, len(x), first * second * last):
        for i in range(first):
            for j in range(second):
                source = np.uint64(start + (i * second + j) * last)
                target = np.uint64(start + (j * first + i) * last)
                for k in range(np.uint64(last)):
                    out[target + k] = x[source + k]
    return out


@helper
def put(target: np.ndarray, x: np.ndarray) -> None:
    """Store x with its largest entry scaled to 1."""
    top = TINY
    for i in range(len(x)):
        top = max(top, abs(x[i]))
    for i in range(len(x)):
        target[i] = x[i] * (1 / top)


@summing
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(np.uint64(len(a))):
        total += a[i] * b[i]
    return total


@helper
def orthonormal(rows: np.ndarray, size: int) -> np.ndarray:
    """Gram–Schmidt in place. It runs twice, since the rows are nearly dependent."""
    for first in range(0, len(rows), size):
        row = rows[first : first + size]
        for _ in range(2):
            for other in range(0, first, size):
                earlier = rows[other : other + size]
                overlap = dot(row, earlier)
                for i in range(np.uint64(size)):
                    row[i] -= overlap * earlier[i]
            length = np.sqrt(dot(row, row))
            for i in range(size):
                row[i] *= 1 / length if length > _NO_LENGTH else 0.0
    return rows
