"""The grouped jackknife (Efron 1982, ch. 2–3): errors from leaving out one group at a time."""

import numpy as np


def leave_one_out(sums: np.ndarray) -> np.ndarray:
    """From sums[group, …], stack the total and then the total without each group."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])


def standard_error(values: np.ndarray) -> np.ndarray:
    """The error of values[0], given the values[1:] that leave one group out.

    The jackknife's factor (groups − 1)/groups is taken as 1, which errs on the large side.
    """
    return np.linalg.norm(values - values[0], axis=0)
