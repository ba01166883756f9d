"""Corner transfer matrices: the infinite lattice around a vertex, compressed. No symmetry is
assumed.

Clockwise from the upper left, the ring is C₀ T₀ C₁ T₁ C₂ T₂ C₃ T₃, and T_k meets the vertex's
leg k. An environment is corners[k, before, after] and sides[k], which is T_k[before, leg, after]
laid flat. The vertex is sparse: case c has `weights[c]`, and the index `cases[k, c]` on leg k.

The method is that of Nishino and Okunishi (1996), after Baxter (1968). Its projectors are those of
Corboz, White, Vidal and Troyer (2011) for half of the ring, and of Corboz, Rice and Troyer (2014)
for the whole. The leading singular vectors are found as by Halko, Martinsson and Tropp (2011).
"""

import numpy as np

from gibbsfield.engines.ctmrg.numba_linalg import (
    TINY,
    dot,
    helper,
    kernel,
    orthonormal,
    put,
    swap,
    times,
)

Environment = tuple[np.ndarray, np.ndarray]

_OVERSAMPLING = 6  # random directions beyond those kept; Halko et al. advise 5 to 10
_GROWTH = 8  # further ones for half of the ring, whose weights fall more slowly
# Read cyclically. The length is prime, so that no matrix gets two equal rows from it.
_SKETCH = np.random.default_rng(0).standard_normal(4099)
# Relative weights below these are rounding, which s^-½ would blow up.
_RING_ROUNDING = 1e-16
_HALF_ROUNDING = 1e-14
# The direction (row, column) in which each side of the ring runs.
_CLOCKWISE = (0, 1), (1, 0), (0, -1), (-1, 0)


def free(legs: np.ndarray) -> Environment:
    """The boundary that weighs every state alike."""
    return np.ones((4, 1, 1)), np.ones((4, legs.max()))


def frozen(indices: np.ndarray, legs: np.ndarray) -> Environment:
    """The boundary held in a periodic configuration, summed over its translates.

    `indices[k, row, column]` is the index on leg k of each vertex in one period.
    """
    period = indices.shape[1:]
    chi = period[0] * period[1]
    place = np.arange(chi).reshape(period)
    corners = np.zeros((4, chi, chi))
    sides = np.zeros((4, chi * legs.max() * chi))
    for k, step in enumerate(_CLOCKWISE):
        following = np.roll(place, np.negative(step), axis=(0, 1))
        sides[k, (place * legs[k] + indices[k]) * chi + following] = 1
        # A side ends one place past its last vertex, and the next side starts at that vertex.
        corners[(k + 1) % 4, following, place] = 1
    return corners, sides


@helper
def side(state: Environment, legs: np.ndarray, k: int) -> np.ndarray:
    return state[1][k % 4][: state[0][0].size * legs[k % 4]]


@helper
def _arm(state: Environment, legs: np.ndarray, k: int) -> np.ndarray:
    """C_k·T_k, as [before, leg, after]."""
    return times(state[0][k % 4].ravel(), side(state, legs, k), state[0].shape[1])


@helper
def _through_vertex(
    x: np.ndarray, chi: int, last: int, weights: np.ndarray, entries: np.ndarray, exits: np.ndarray
) -> np.ndarray:
    """Carry x[χ, two legs, last] to the vertex's other two legs. Case c comes in by the joint index
    `entries[c]`, and leaves by `exits[c]`.
    """
    out = np.zeros(len(x))
    for start in range(0, len(x), len(x) // chi):
        for c in range(len(weights)):
            source = np.uint64(start + entries[c] * last)
            target = np.uint64(start + exits[c] * last)
            weight = weights[c]
            for i in range(np.uint64(last)):
                out[target + i] += weight * x[source + i]
    return out


@helper
def _joint(cases: np.ndarray, legs: np.ndarray, first: int, second: int) -> np.ndarray:
    """Each case's index on two legs together."""
    joint = np.empty(cases.shape[1], np.int64)
    for c in range(len(joint)):
        joint[c] = cases[first % 4, c] * legs[second % 4] + cases[second % 4, c]
    return joint


@helper
def _quarters(
    state: Environment, weights: np.ndarray, cases: np.ndarray, legs: np.ndarray
) -> list[np.ndarray]:
    """Each corner with its two sides and the vertex: [k][before, leg k + 2, after, leg k + 1]."""
    chi = state[0].shape[1]
    quarters = []
    for k in range(4):
        outer = times(side(state, legs, k + 3), _arm(state, legs, k), chi)
        entries, exits = _joint(cases, legs, k + 3, k), _joint(cases, legs, k + 2, k + 1)
        quarter = _through_vertex(outer, chi, chi, weights, entries, exits)
        quarters.append(swap(quarter, legs[(k + 1) % 4], chi, np.int64(1)))
    return quarters


@helper
def _cut(
    quarters: list[np.ndarray],
    k: int,
    size: int,
    rank: int,
    whole_ring: bool,
    left: np.ndarray,
    right: np.ndarray,
) -> np.ndarray:
    """Find the projectors across side k, where the cut is `size` wide, and return its weights s.

    L and R are the quarters on each side of the cut: two each for the whole ring, or else one.
    With U·s·Vᵀ = L·R, `left` gets s^-½·Uᵀ·L and `right` gets s^-½·(R·V)ᵀ.
    """
    far_left = quarters[(k + 3) % 4]
    near_left = quarters[k]
    near_right = quarters[(k + 1) % 4]
    far_right = quarters[(k + 2) % 4]
    other = len(near_left) // size
    outer = size if whole_ring else other
    before = far_left if whole_ring else near_left
    if outer > rank:
        # The weights fall fast, so a few fixed random directions find the largest.
        span = np.empty(outer * rank)
        for i in range(len(span)):
            span[i] = _SKETCH[i % len(_SKETCH)]
        if whole_ring:
            span = times(far_right, span, size)
        span = times(near_left, times(near_right, span, other), size)
        if whole_ring:
            span = times(far_left, span, other)
        before = times(orthonormal(swap(span, outer, rank, np.int64(1)), outer), before, outer)
    rank = min(rank, outer)
    if whole_ring:
        before = times(before, near_left, other)
    product = times(before, near_right, size)
    if whole_ring:
        product = times(product, far_right, other)
    v, s, ut = np.linalg.svd(product.reshape(rank, outer).T, False)
    before = times(ut.ravel(), before, rank)
    after = times(far_right, v.ravel(), size) if whole_ring else v.ravel()
    after = times(near_right, after, other)
    noise = _RING_ROUNDING if whole_ring else _HALF_ROUNDING
    for i in range(min(rank, size)):
        scale = s[i] ** -0.5 if s[i] > noise * s[0] else 0.0
        for j in range(size):
            left[i * size + j] = scale * before[i * size + j]
            right[i * size + j] = scale * after[j * rank + i]
    return s


@kernel
def ctmrg_step(
    state: Environment,
    weights: np.ndarray,
    cases: np.ndarray,
    legs: np.ndarray,
    whole_ring: bool,
    cutoff: float,
    least: int,
    most: int,
) -> tuple[Environment, float]:
    """Take in one more row and column, and keep the weights above `cutoff`, at least `least` and
    at most `most` of them. Also returns the largest weight that was dropped.
    """
    chi = state[0].shape[1]
    width = max(legs[0], legs[1])
    quarters = _quarters(state, weights, cases, legs)
    rank = chi + (
        min(chi + 1, _OVERSAMPLING) if whole_ring else _OVERSAMPLING + min(width, _GROWTH)
    )
    projectors = np.zeros((8, rank * chi * width))
    spectrum = np.zeros(rank + 1)
    for k in range(4):
        size = chi * legs[(k + 1) % 4]
        s = _cut(quarters, k, size, rank, whole_ring, projectors[k], projectors[k + 4])
        for i in range(len(s)):
            spectrum[i] = max(spectrum[i], s[i] / (s[0] + TINY))
    keep = least
    while keep < most and spectrum[keep] > cutoff:
        keep += 1
    corners = np.empty((4, keep, keep))
    sides = np.zeros((4, keep * width * keep))
    for k in range(4):
        here, along = legs[k], legs[(k + 1) % 4]
        into = swap(projectors[k + 4][: keep * chi * along], keep, chi * along, np.int64(1))
        corner = times(projectors[(k + 3) % 4][: keep * chi * here], quarters[k], chi * here)
        put(corners[k].ravel(), times(corner, into, chi * along))
        part = times(side(state, legs, k), into, chi)
        entries, exits = _joint(cases, legs, k, k + 1), _joint(cases, legs, k + 3, k + 2)
        moved = _through_vertex(part, chi, keep, weights, entries, exits)
        put(sides[k], times(projectors[k][: keep * chi * along], moved, chi * along))
    return (corners, sides), spectrum[keep]


@kernel
def vertex_marginal(
    state: Environment, weights: np.ndarray, cases: np.ndarray, legs: np.ndarray, law: np.ndarray
) -> tuple[float, float]:
    """Close the ring around a vertex, and put the cases' probabilities in `law`.

    Returns their total weight, and how far `law` moved.
    """
    chi = state[0].shape[1]
    one = np.int64(1)
    area = chi * chi
    pairs = legs[0] * legs[1]
    upper = times(_arm(state, legs, one - 1), _arm(state, legs, one), chi)
    lower = times(_arm(state, legs, one + 1), _arm(state, legs, one + 2), chi)
    upper = swap(upper, chi, pairs, chi)
    lower = swap(lower, chi, pairs * chi, one)
    joint = np.zeros(len(weights))
    total = change = 0.0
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
    corners = state[0]
    chi = corners.shape[1]
    one = np.int64(1)
    upper = times(corners[0].ravel(), corners[1].ravel(), chi)
    lower = times(corners[2].ravel(), corners[3].ravel(), chi)
    result = 1 / dot(upper, swap(lower, chi, chi, one))
    for k in range(2):
        upper = times(_arm(state, legs, k), corners[k + 1].ravel(), chi)
        lower = times(_arm(state, legs, k + 2), corners[(k + 3) % 4].ravel(), chi)
        lower = swap(swap(lower, chi, legs[k] * chi, one), legs[k], chi, chi)
        result *= dot(upper, lower)
    return result
