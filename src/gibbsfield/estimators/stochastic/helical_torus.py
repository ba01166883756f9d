"""The window M on which the stochastic estimator simulates."""

from collections.abc import Sequence
from itertools import product
from math import ceil

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import LimitError
from gibbsfield.model.local import LocalFunction, Term, total_span
from gibbsfield.model.model import Model
from gibbsfield.sampling.layout import strides
from gibbsfield.sampling.many_state import merged_layers
from gibbsfield.sampling.replicate_chains import UpdateRule
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.series_stderr import spread
from gibbsfield.windows.window import Window


def _colourable(sides: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, int]:
    """Lengthen the sides a little, so that few colours, taken in turn, keep neighbours apart.

    Returns the sides and the number of colours.
    """
    colours = 1
    while True:
        for extra in product(range(colours), repeat=len(sides) - 1):
            longer = sides + np.array([0, *extra])
            if (neighbours @ strides(longer) % colours != 0).all():
                return longer, colours
        colours += 1


class HelicalTorus:
    """A box whose rows are joined end to end: helical boundary conditions (Newman and Barkema,
    Monte Carlo Methods in Statistical Physics, 1999).

    It is one ring of sites, so it can have nearly any number of them. It has about `wanted`, or
    more where a function would otherwise reach around it. A field is stored in `cells` numbers.
    """

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], wanted: float) -> None:
        if wanted > limits.SITES:
            raise LimitError(
                f"the stochastic estimator would simulate more than {limits.SITES:,} sites; "
                "lower its enlargement"
            )
        self._states = model.finite_states
        least_sides = 2 * total_span([*model.basis, *statistics]) + 1
        cube_side = int(wanted ** (1 / model.dim))
        sides, colours = _colourable(np.maximum(least_sides, cube_side), model.neighbours)
        self._strides = strides(sides)
        row_sites = int(self._strides[0])
        per_colour = max(round(wanted / colours), ceil(least_sides[0] * row_sites / colours))
        self.sites = per_colour * colours
        self._ring = Window((self.sites,), periodic=True)
        self._whole_rows = Window((self.sites // row_sites, *sides[1:].tolist()))

        # Site i of the ring is number i // colours of the colour i % colours.
        neighbour_sites = np.arange(colours)[:, None] + model.neighbours @ self._strides
        number, colour = np.divmod(neighbour_sites, colours)
        halo = int(abs(number).max(initial=0))
        cells_per_colour = per_colour + 2 * halo
        self.cells = colours * cells_per_colour
        reads = colour * cells_per_colour + halo + number
        jumps, groups = merged_layers(model.conditional.diagram, len(self._states))
        features = np.ascontiguousarray(model.conditional.features)
        self.rule = UpdateRule(per_colour, halo, reads, jumps, groups, features)

    def fields(self, cells: np.ndarray) -> Fields:
        """Put the sites of cells[replicate, cell] in the order of the ring."""
        rule = self.rule
        by_colour = cells.reshape(len(cells), len(rule.reads), -1)
        sites = by_colour[:, :, rule.halo : rule.halo + rule.length]
        return Fields(sites.swapaxes(1, 2).reshape(len(cells), -1), self._states, self._ring)

    def _offsets_on_ring(self, term: Term) -> np.ndarray:
        along = term.offsets @ self._strides
        return (along - along[0])[:, None]

    def _term_mean(self, ring: Fields, term: Term) -> np.ndarray:
        diagram = term.diagram(self._states)
        return ring.counts(diagram, self._offsets_on_ring(term)) @ diagram.leaves / self.sites

    def mean(self, ring: Fields, function: LocalFunction) -> np.ndarray:
        """Each replicate's average of the function over all sites."""
        means = [self._term_mean(ring, term) for term in function.terms]
        return np.sum(means, axis=0) + function.constant

    def stderr(self, ring: Fields, function: LocalFunction) -> tuple[np.ndarray, np.ndarray]:
        """The standard error of `mean` and its degrees of freedom, from the ring's whole rows."""
        layers = []
        for term in function.terms:
            diagram = term.diagram(self._states)
            deviations = (diagram.leaves - self._term_mean(ring, term)[:, None]) / self.sites
            layers.append((diagram, self._offsets_on_ring(term), deviations))
        box = self._whole_rows

        def in_box(along_ring: np.ndarray) -> np.ndarray:
            return along_ring[:, : box.sites].reshape(-1, *box.shape)

        fields = Fields(in_box(ring.data), self._states, box)
        contributions = in_box(ring.site_contributions(layers))
        error, dof = spread(fields, contributions, np.ones(box.shape, bool), total_span([function]))
        return error * (self.sites / box.sites) ** 0.5, dof
