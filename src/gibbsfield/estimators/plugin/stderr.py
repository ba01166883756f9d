"""A plug-in estimator's standard error, from its estimated influence function."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbsfield.estimators.plugin.requirements import few_states
from gibbsfield.model.local import LocalFunction
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.series_stderr import spread

_ROUNDING = 1e-14  # beside the statistic's size


class Contributions(NamedTuple):
    """What the placements of some sites add to an estimate, each at its first corner."""

    amounts: np.ndarray  # [replicate, *shape]
    valid: np.ndarray  # the corners that count
    offsets: np.ndarray  # the sites


def standard_error(
    function: LocalFunction, fields: Fields, parts: Sequence[Contributions]
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error of the sum of all the parts' amounts, and its degrees of freedom.

    It is NaN where the amounts are mere rounding, since the statistic never varied.
    """
    total = np.zeros(fields.data.shape, np.float32)
    support = np.zeros(fields.window.shape, bool)
    window_axes = tuple(range(-support.ndim, 0))
    spans = np.array([part.offsets.max(axis=0) for part in parts])
    # The parts largely cancel, which shows only if each lies at the middle of what it reads.
    for part, span in zip(parts, spans, strict=True):
        total += np.roll(part.amounts, span // 2, window_axes)
        support |= np.roll(part.valid, span // 2, window_axes)
    error, dof = spread(fields, total, support, spans.max(axis=0))
    diagrams = (term.diagram(few_states([term], fields.states)) for term in function.terms)
    size = sum(abs(diagram.leaves).max() for diagram in diagrams)
    return np.where(error > _ROUNDING * size, error, np.nan), dof
