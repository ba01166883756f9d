"""Bounds on a site's law when its neighbours are known only to lie in ranges of states."""

import numpy as np

from gibbsfield.model.diagram import Diagram, combine


def ranges(states: int) -> np.ndarray:
    """The symbols of a bounding chain, as rows (lowest, highest). Symbol s < q is the state s."""
    wider = np.transpose(np.triu_indices(states, 1))
    return np.concatenate([np.repeat(np.arange(states)[:, None], 2, axis=1), wider])


def extreme(diagram: Diagram, operation: np.ufunc) -> Diagram:
    """Read ranges for states, and give the least or greatest value over all states in them."""
    for place, layer in enumerate(diagram.layers):
        states = layer.shape[1]
        if states == 2 and (state := _extreme_state(diagram, place, operation)) is not None:
            diagram = diagram.relabelled(place, np.array([0, 1, state]))
            continue
        low, high = ranges(states).T
        symbol = np.zeros((states, states), int)
        symbol[low, high] = np.arange(len(low))
        # Each step doubles how many of a range's first states are covered.
        diagram = diagram.relabelled(place, low)
        covered = 1
        while covered < states:
            rest = diagram.relabelled(place, symbol[np.minimum(low + covered, high), high])
            diagram = combine(operation, [diagram, rest])
            covered *= 2
    return diagram


def _extreme_state(diagram: Diagram, place: int, operation: np.ufunc) -> int | None:
    """The one of two states that gives the extreme whatever the others are, if there is one.

    With a pair potential there always is, and finding it is quicker than combining diagrams.
    """
    values = diagram.leaves[diagram.contrasts(place).T]
    extremes = operation(*values)
    return next((state for state in (0, 1) if np.array_equal(values[state], extremes)), None)


def thresholds(probabilities: np.ndarray) -> np.ndarray:
    """Scale probabilities, to be compared with uniform 64-bit words."""
    return (np.clip(probabilities, 0, np.nextafter(1, 0)) * 2.0**64).astype(np.uint64)
