"""Estimate from groups of replicates, and put the results back in order."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from gibbsfield import limits
from gibbsfield.estimators.base import Estimate
from gibbsfield.windows.fields import Fields


def by_degree(fields: Fields, degrees: np.ndarray) -> Iterator[tuple[int, np.ndarray, Fields]]:
    """Yield each degree, the rows of the replicates that have it, and their fields."""
    for degree in np.unique(degrees).tolist():
        rows = degrees == degree
        group = fields if rows.all() else Fields(fields.data[rows], fields.states, fields.window)
        yield degree, rows, group


def joined(replicates: int, groups: Iterable[tuple[np.ndarray | slice, Estimate]]) -> Estimate:
    """One estimate, from each group's rows and its own."""
    whole: dict[str, Any] = {}
    for rows, estimate in groups:
        for name, array in vars(estimate).items():
            if isinstance(array, np.ndarray):
                if name not in whole:
                    whole[name] = np.empty((replicates, *array.shape[1:]), array.dtype)
                whole[name][rows] = array
    return Estimate(**whole)


def within_memory(fields: Fields, entries: int, estimate: Callable[[Fields], Estimate]) -> Estimate:
    """Estimate from so few replicates at once that `entries` numbers for each fit in memory."""
    parts = fields.in_parts(limits.TABLE_ENTRIES // entries)
    return joined(len(fields), ((rows, estimate(part)) for rows, part in parts))
