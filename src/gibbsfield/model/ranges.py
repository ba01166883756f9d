"""The least and the greatest value that an average of a local function can take."""

from collections.abc import Sequence

import numpy as np

from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Interval, States


def ranges(functions: Sequence[LocalFunction], states: States) -> np.ndarray:
    """Bounds [2, function], from each term's own. On an interval none is known."""
    ends = np.outer([-np.inf, np.inf], np.ones(len(functions)))
    if not isinstance(states, Interval):
        for k, function in enumerate(functions):
            leaves = [term.diagram(states).leaves for term in function.terms]
            ends[:, k] = np.sum([(x.min(), x.max()) for x in leaves], axis=0) + function.constant
    return ends
