"""The window M of the stochastic estimator: a torus whose rows are joined end to end.

Such a torus is one ring of sites, so it can have nearly any number of them.
"""

from collections.abc import Sequence
from itertools import count, product
from math import prod

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import LimitError
from gibbsfield.estimators.stochastic.robbins_monro import Rule
from gibbsfield.model.local import LocalFunction, Term, total_span
from gibbsfield.model.model import Model
from gibbsfield.sampling.many_state import merged_layers
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.series_stderr import spread
from gibbsfield.windows.window import Window


def _strides(sides: np.ndarray) -> np.ndarray:
    return np.cumprod([1, *sides[:0:-1]])[::-1]


def _coloured(sides: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, int]:
    """Lengthen the sides a little, so that few colours, taken in turn, keep neighbours apart."""
    return next(
        (longer, colours)
        for colours in count(1)
        for extra in product(range(colours), repeat=len(sides) - 1)
        if (neighbours @ _strides(longer := sides + np.array([0, *extra])) % colours).all()
    )


class HelicalTorus:
    """Has about `wanted` sites, or more where a function would otherwise reach around it."""

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], wanted: float) -> None:
        if wanted > limits.SITES:
            raise LimitError(
                f"the stochastic estimator would simulate more than {limits.SITES:,} sites; "
                "lower its enlargement"
            )
        self._states, law = model.finite_states, model.conditional
        least = 2 * total_span([*model.basis, *statistics]) + 1
        side = int(wanted ** (1 / model.dim))
        sides, colours = _coloured(np.maximum(least, side), model.neighbours)
        self._strides = _strides(sides)
        length = max(round(wanted / colours), -(-least[0] * self._strides[0] // colours))
        self.sites = int(length * colours)
        self._ring = Window((self.sites,), periodic=True)
        self._box = Window((self.sites // int(self._strides[0]), *sides[1:].tolist()))
        shift, colour = np.divmod(
            np.arange(colours)[:, None] + model.neighbours @ self._strides, colours
        )
        halo = int(abs(shift).max(initial=0))
        self.cells = int(colours * (length + 2 * halo))
        reads = colour * (length + 2 * halo) + halo + shift
        tables = *merged_layers(law.diagram, len(self._states)), np.ascontiguousarray(law.features)
        self.rule = Rule(int(length), halo, reads, *tables)

    def fields(self, cells: np.ndarray) -> Fields:
        """Put the sites of cells[replicate, cell] in the order of the ring."""
        rule = self.rule
        own = cells.reshape(len(cells), len(rule.reads), -1)[:, :, rule.halo :][:, :, : rule.length]
        return Fields(own.swapaxes(1, 2).reshape(len(cells), -1), self._states, self._ring)

    def _offsets(self, term: Term) -> np.ndarray:
        along = term.offsets @ self._strides
        return (along - along[0])[:, None]

    def _mean(self, ring: Fields, term: Term) -> np.ndarray:
        diagram = term.diagram(self._states)
        return ring.counts(diagram, self._offsets(term)) @ diagram.leaves / self.sites

    def mean(self, ring: Fields, function: LocalFunction) -> np.ndarray:
        return np.sum([self._mean(ring, term) for term in function.terms], 0) + function.constant

    def stderr(self, ring: Fields, function: LocalFunction) -> tuple[np.ndarray, np.ndarray]:
        """The standard error of `mean` and its degrees of freedom, from the ring's whole rows."""
        layers = []
        for term in function.terms:
            diagram = term.diagram(self._states)
            amounts = (diagram.leaves - self._mean(ring, term)[:, None]) / self.sites
            layers.append((diagram, self._offsets(term), amounts))
        shape = self._box.shape
        data, shares = (
            x[:, : prod(shape)].reshape(-1, *shape)
            for x in (ring.data, ring.site_contributions(layers))
        )
        box = Fields(data, self._states, self._box)
        error, dof = spread(box, shares, np.ones(shape, bool), total_span([function]))
        return error * (self.sites / self._box.sites) ** 0.5, dof
