"""Where the limit theory holds."""

import numpy as np

from gibbsfield.model.model import Model


def is_outside_region(model: Model, gamma: np.ndarray | float) -> np.ndarray:
    """Whether γ puts a field outside Dobrushin's region. A chain is unique whatever γ is."""
    return np.logical_and(model.dim > 1, np.greater_equal(gamma, 1))
