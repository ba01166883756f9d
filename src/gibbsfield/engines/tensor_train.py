"""Functions as products of one matrix a site, which the deterministic engines contract.

This is the tensor train of Oseledets (2011), which physicists call a matrix product state.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term
from gibbsfield.model.states import Values

Train = list[np.ndarray]


def over_box(
    term: Term | None, values: Values, open_sites: Sequence[Offset] = ()
) -> tuple[tuple[int, ...], Train]:
    """Give a core [rank, state, rank] to each site of the bounding box, in lexicographic order.

    The last rank runs over the joint states of `open_sites`, in that order too.
    """
    own = dict(zip(term.sites, term.diagram(values).train, strict=True)) if term else {}
    points = np.array([*own, *open_sites])
    low, high = points.min(axis=0), points.max(axis=0) + 1
    q = len(values)
    cores = []
    rank = outputs = 1
    for site in product(*map(range, low, high)):
        core = own.get(site, np.repeat(np.eye(rank)[:, None], q, axis=1))
        record = np.repeat(np.eye(outputs)[:, None], q, axis=1)
        if site in open_sites:
            record = np.eye(outputs * q).reshape(outputs, q, -1)
        cores.append(np.einsum("asb,csd->acsbd", core, record).reshape(rank * outputs, q, -1))
        rank, outputs = core.shape[2], record.shape[2]
    return tuple((high - low).tolist()), cores


def side_by_side(trains: Sequence[Train]) -> Train:
    """One train whose outputs are those of each. Shorter ones ignore the later sites."""
    q = trains[0][0].shape[1]
    cores = []
    for place in range(max(map(len, trains))):
        parts = [t[place] if place < len(t) else np.ones((1, q, 1)) for t in trains]
        core = np.zeros((sum(len(p) for p in parts), q, sum(p.shape[2] for p in parts)))
        row = column = 0
        for part in parts:
            core[row : row + len(part), :, column : column + part.shape[2]] = part
            row += len(part)
            column += part.shape[2]
        cores.append(core if place else core.sum(axis=0, keepdims=True))
    return cores
