"""Central differences of the means, with steps that suit a compressed environment."""

from collections.abc import Callable

import numpy as np

# The weights of f(h) − f(−h) and f(2h) − f(−2h), for errors of order h² and h⁴.
_SECOND_ORDER = np.array([1 / 2])
_FOURTH_ORDER = np.array([2 / 3, -1 / 12])
_FOURTH_ORDER_BELOW = 1e-5  # relative errors for which a second-order step would be too short
_STEP_MARGIN = 4  # makes the first step short enough for a variance of up to twice the range²
_JUMP = 0.9  # a mean whose move shrinks by less than this with the step is not differentiable


class UnsettledError(ArithmeticError):
    """The environment did not converge, or a mean jumped: θ is by a phase transition."""


def derivative(
    means: Callable[[float], tuple[np.ndarray, float]], own: int, size: float, error: float
) -> tuple[np.ndarray, float]:
    """Differentiate `means` at 0, to about a relative `error`.

    Its argument multiplies the function whose mean is output `own`, and whose range is `size`. It
    returns the means and their noise; this returns their slopes and the noise in those.

    Steps are as long as the error allows, since the environment drops what a very short one adds.
    They shrink where the own mean moves fast, near a transition.
    """
    weights = _FOURTH_ORDER if error < _FOURTH_ORDER_BELOW else _SECOND_ORDER
    allowed = error ** (1 / (2 * len(weights)))  # the own mean's move, in ranges

    def difference(shift: float) -> tuple[np.ndarray, float]:
        (above, noise), (below, other_noise) = means(shift), means(-shift)
        return above - below, max(noise, other_noise)

    step = allowed / size / (_STEP_MARGIN * len(weights))
    earlier_move = np.inf
    while True:
        near, noise = difference(step)
        if noise > error:
            # The environment has run out of room, so aim lower and take longer steps.
            return derivative(means, own, size, 2 * noise)
        move = near[own] / size
        if move <= allowed:
            break
        if not move < _JUMP * earlier_move:
            raise UnsettledError
        step *= allowed / move / 2
        earlier_move = move
    differences = [near] if len(weights) == 1 else [near, difference(2 * step)[0]]
    return weights @ differences / step, noise / step
