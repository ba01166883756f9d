"""The weights that carry |V|·Var from some sides to its limit, for `extrapolation` and `sizing`."""

import numpy as np
from numpy.typing import ArrayLike

_SMALL_SIDE = 16  # below it, terms that the fit leaves out begin to matter


def fitted_terms(dim: int, periodic: bool) -> int:
    """1 and 1/|V| on a chain or a torus; 1, 1/L and 1/L² on other windows."""
    return 2 if periodic or dim == 1 else 3


class Fit:
    """A polynomial in the reciprocal of the windows' size, which is 1 at the smallest side used.

    `shapes` is [side, axis], and `lost` the sites along each axis that an average cannot use.
    Scaling by the number of placements in place of |V| takes out most of the edge effect. For
    one term's average on a chain or a plane, what it leaves is exactly the fitted polynomial.
    `information` [..., side] is in proportion to the inverse variance of each side's value.

    Attributes:
        weights: [..., term, side], which give each coefficient from the sides' |V|·Var.
        leak: [...], what the first term left out adds to the limit, if its coefficient is 1.
    """

    def __init__(
        self,
        sides: ArrayLike,
        shapes: ArrayLike,
        information: ArrayLike,
        periodic: bool,
        lost: ArrayLike,
    ) -> None:
        sides = np.asarray(sides)
        shapes = np.asarray(shapes)
        if periodic:
            placements = shapes.prod(axis=1)
            size = placements.astype(float)
        else:
            placements = (shapes - np.minimum(lost, shapes.min(axis=0) - 1)).prod(axis=1)
            growing_axes = max(int(np.count_nonzero(np.ptp(shapes, axis=0))), 1)
            size = placements ** (1 / growing_axes)
        terms = min(fitted_terms(shapes.shape[1], periodic), len(sides))
        used = sides >= min(_SMALL_SIDE, np.sort(sides)[-terms])
        root = np.where(used, np.sqrt(information), 0)
        powers = np.vander(size[used].min() / size, terms + 1, increasing=True)
        solution = np.linalg.pinv(root[..., None] * powers[:, :terms]) * root[..., None, :]
        self.weights = solution * placements / shapes.prod(axis=1)
        self.leak = solution[..., 0, :] @ powers[:, terms]


def weights(
    sides: ArrayLike, shapes: ArrayLike, replicates: ArrayLike, periodic: bool, lost: ArrayLike = 0
) -> np.ndarray:
    """The weights, one a side, that carry |V|·Var to its limit. `Fit` explains the arguments."""
    return Fit(sides, shapes, replicates, periodic, lost).weights[..., 0, :]


def left_out(coefficients: np.ndarray, errors: np.ndarray, leak: np.ndarray) -> np.ndarray:
    """The likely size of what the fit leaves out of a limit, from its coefficients [..., term].

    The next term is taken to be the last one, times the share of |V|·Var on the smallest side
    that is not the limit. A term counts only as far as it stands out of its error.
    """
    sizes = np.sqrt(np.maximum(coefficients**2 - errors**2, 0))
    corrections = sizes[..., 1:].sum(axis=-1)
    whole = abs(coefficients[..., 0]) + corrections
    return abs(leak) * sizes[..., -1] * corrections / np.where(whole > 0, whole, np.inf)
