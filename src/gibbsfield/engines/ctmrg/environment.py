"""Corner transfer matrices: the infinite lattice around a vertex, compressed. No symmetry is
assumed.

Clockwise from the upper left, the ring is C₀ T₀ C₁ T₁ C₂ T₂ C₃ T₃, and T_k meets the vertex's
leg k. An environment is corners[k, before, after] and sides[k], which is T_k[before, leg, after]
laid flat. The vertex is sparse: case c has `weights[c]`, and the index `cases[k, c]` on leg k.
"""

import numpy as np

from gibbsfield.engines.ctmrg.numba_linalg import dot, helper, kernel, orthonormal, put, swap, times

Environment = tuple[np.ndarray, np.ndarray]

_OVERSAMPLING = 6
_SKETCH = np.random.default_rng(0).standard_normal(4099)


def free(legs: np.ndarray) -> Environment:
    return np.ones((4, 1, 1)), np.ones((4, legs.max()))


@helper
def side(state: Environment, legs: np.ndarray, k: int) -> np.ndarray:
    return state[1][k % 4][: state[0][0].size * legs[k % 4]]


@helper
def _arm(state: Environment, legs: np.ndarray, k: int) -> np.ndarray:
    """C_k·T_k, as [before, leg, after]."""
    return times(state[0][k % 4].ravel(), side(state, legs, k), state[0].shape[1])


@helper
def _quarters(
    state: Environment, weights: np.ndarray, cases: np.ndarray, legs: np.ndarray
) -> np.ndarray:
    """Each corner with its two sides and the vertex: [k][before, leg k + 2, after, leg k + 1]."""
    chi = state[0].shape[1]
    quarters = np.zeros((4, chi * chi * legs[0] * legs[1]))
    for k in range(4):
        here, along = legs[k], legs[(k + 1) % 4]
        outer = times(side(state, legs, k + 3), _arm(state, legs, k), chi)
        for c in range(len(weights)):
            source = (cases[(k + 3) % 4, c] * here + cases[k, c]) * chi
            target = cases[(k + 2) % 4, c] * chi * along + cases[(k + 1) % 4, c]
            for a in range(0, len(outer), len(outer) // chi):
                for b in range(chi):
                    amount = weights[c] * outer[np.uint64(a + source + b)]
                    quarters[k, np.uint64(a + target + b * along)] += amount
    return quarters


@helper
def _cut(
    quarters: np.ndarray, k: int, size: int, rank: int, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Where U·s·Vᵀ = L·R is the lattice cut open opposite side k, store s^-½·Uᵀ·L in `left` and
    s^-½·(R·V)ᵀ in `right`, and return s. The cut is `size` wide.
    """
    a, b, c, d = quarters[(k + 3) % 4], quarters[k], quarters[(k + 1) % 4], quarters[(k + 2) % 4]
    other = len(a) // size
    if size > rank:
        # The spectrum falls fast, so a few fixed random directions find its head.
        span = np.empty(size * rank)
        for i in range(len(span)):
            span[i] = _SKETCH[i % len(_SKETCH)]
        span = times(a, times(b, times(c, times(d, span, size), other), size), other)
        a = times(orthonormal(swap(span, size, rank, np.int64(1)), size), a, size)
    rank, half = min(rank, size), times(a, b, other)
    whole = times(times(half, c, size), d, other)
    v, s, ut = np.linalg.svd(whole.reshape(rank, size).T, False)
    half = times(ut.ravel(), half, rank)
    rest = times(c, times(d, v.ravel(), size), other)
    for i in range(rank):
        scale = s[i] ** -0.5 if s[i] > 1e-16 * s[0] else 0.0
        for j in range(size):
            left[i * size + j] = scale * half[i * size + j]
            right[i * size + j] = scale * rest[j * rank + i]
    return s


@kernel
def ctmrg_step(
    state: Environment,
    weights: np.ndarray,
    cases: np.ndarray,
    legs: np.ndarray,
    cutoff: float,
    least: int,
    most: int,
) -> tuple[Environment, float]:
    """Take in one more row and column, and keep the weights above `cutoff`.

    Also returns the largest weight that was dropped.
    """
    chi, width = state[0].shape[1], max(legs[0], legs[1])
    quarters = _quarters(state, weights, cases, legs)
    rank = chi + min(chi + 1, _OVERSAMPLING)
    projectors, spectrum = np.zeros((8, rank * chi * width)), np.zeros(rank + 1)
    for k in range(4):
        s = _cut(quarters, k, chi * legs[(k + 1) % 4], rank, projectors[k], projectors[k + 4])
        for i in range(len(s)):
            spectrum[i] = max(spectrum[i], s[i] / (s[0] + 1e-300))
    keep = least
    while keep < most and spectrum[keep] > cutoff:
        keep += 1
    corners, sides = np.empty((4, keep, keep)), np.zeros((4, keep * width * keep))
    for k in range(4):
        here, along = legs[k], legs[(k + 1) % 4]
        into = swap(projectors[k + 4][: keep * chi * along], keep, chi * along, np.int64(1))
        corner = times(projectors[(k + 3) % 4][: keep * chi * here], quarters[k], chi * here)
        put(corners[k].ravel(), times(corner, into, chi * along))
        part = times(side(state, legs, k), into, chi)
        moved = np.zeros(len(part))
        for c in range(len(weights)):
            source = (cases[k, c] * along + cases[(k + 1) % 4, c]) * keep
            target = (cases[(k + 3) % 4, c] * here + cases[(k + 2) % 4, c]) * keep
            for a in range(0, len(part), len(part) // chi):
                for b in range(keep):
                    moved[np.uint64(a + target + b)] += weights[c] * part[np.uint64(a + source + b)]
        put(sides[k], times(projectors[k][: keep * chi * along], moved, chi * along))
    return (corners, sides), spectrum[keep]


@kernel
def close(
    state: Environment, weights: np.ndarray, cases: np.ndarray, legs: np.ndarray, law: np.ndarray
) -> tuple[float, float]:
    """Close the ring around a vertex, and put the cases' probabilities in `law`.

    Returns their total weight, and how far `law` moved.
    """
    chi, one = state[0].shape[1], np.int64(1)
    area, pairs = chi * chi, legs[0] * legs[1]
    upper = times(_arm(state, legs, one - 1), _arm(state, legs, one), chi)
    lower = times(_arm(state, legs, one + 1), _arm(state, legs, one + 2), chi)
    upper, lower = swap(upper, chi, pairs, chi), swap(lower, chi, pairs * chi, one)
    joint, total, change = np.zeros(len(weights)), 0.0, 0.0
    for c in range(len(weights)):
        above = upper[(cases[0, c] * legs[1] + cases[1, c]) * area :][:area]
        joint[c] = weights[c] * dot(above, lower[(cases[2, c] * legs[1] + cases[3, c]) * area :])
        total += joint[c]
    for c in range(len(weights)):
        change += abs(joint[c] / total - law[c])
        law[c] = joint[c] / total
    return total, change


@kernel
def normalisation(state: Environment, legs: np.ndarray) -> float:
    """What the closed ring's weight must be divided by, to leave the weight of one vertex."""
    corners, chi, one = state[0], state[0].shape[1], np.int64(1)
    upper = times(corners[0].ravel(), corners[1].ravel(), chi)
    lower = times(corners[2].ravel(), corners[3].ravel(), chi)
    result = 1 / dot(upper, swap(lower, chi, chi, one))
    for k in range(2):
        upper = times(_arm(state, legs, k), corners[k + 1].ravel(), chi)
        lower = times(_arm(state, legs, k + 2), corners[(k + 3) % 4].ravel(), chi)
        lower = swap(swap(lower, chi, legs[k] * chi, one), legs[k], chi, chi)
        result *= dot(upper, lower)
    return result
