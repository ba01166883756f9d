"""Linear algebra on stacks of small matrices."""

import numpy as np


def inverse(matrices: np.ndarray) -> np.ndarray:
    """Invert each positive definite matrix of a stack, and give NaN for any other."""
    with np.errstate(all="ignore"):
        scale = np.einsum("...ii->...i", matrices) ** -0.5
        outer = scale[..., :, None] * scale[..., None, :]
        scaled = matrices * outer
        usable = np.isfinite(scaled).all(axis=(-2, -1), keepdims=True)
        scaled = np.where(usable, scaled, np.eye(matrices.shape[-1]))
        usable &= np.linalg.slogdet(scaled)[0][..., None, None] > 0
        result = np.linalg.inv(np.where(usable, scaled, np.eye(matrices.shape[-1])))
        inflation = np.einsum("...ii->...i", result)
        usable &= ((inflation > 0) & (inflation < 1e13)).all(axis=-1)[..., None, None]
        return np.where(usable, result * outer, np.nan)


def diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.einsum("...ii->...i", matrices)


def transformed(rows: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    return rows @ matrices @ rows.swapaxes(-1, -2)
