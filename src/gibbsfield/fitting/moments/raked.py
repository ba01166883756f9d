"""Φ̂ for finite states, from raked tables."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from gibbsfield import limits
from gibbsfield.errors import InputError
from gibbsfield.fitting.moments.raking import margin_cells, rake
from gibbsfield.fitting.moments.regions import Region, places_within, regions_of
from gibbsfield.model.expression import site_text
from gibbsfield.model.interactions import Support, interactions
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Values
from gibbsfield.windows.fields import Fields, pattern_diagram

Tables = dict[Support, np.ndarray]  # each [replicate or function, cell]


class RakedTables:
    """Joint frequencies on some supports, each raked to its parts', down to single sites."""

    def __init__(self, supports: Sequence[Support], states: int) -> None:
        self.regions = regions_of(supports)
        self._states = states
        self.margin_cells = {
            region: margin_cells(states, len(region.support), region.margins)
            for region in self.regions
        }
        self.cells = sum(states ** len(region.support) for region in self.regions)

    def counts(self, fields: Fields, region: Region) -> np.ndarray:
        diagram = pattern_diagram(self._states, len(region.support))
        counts = fields.counts(diagram, np.array(region.support))
        if not counts[0].any():
            raise InputError(
                f"the model's term on {', '.join(map(site_text, region.support))} fits nowhere on "
                f"the observed sites of a window of shape {fields.window.shape}"
            )
        return counts

    def __call__(self, fields: Fields) -> Tables:
        tables: Tables = {}
        for region in self.regions:
            counts = self.counts(fields, region)
            if region.margins:
                targets = np.hstack([tables[region.part(axes)] for axes in region.margins])
                frequencies = tables[self.regions[0].support]
                table = rake(counts, self.margin_cells[region], targets, frequencies)
            else:
                table = counts / counts.sum(axis=1, keepdims=True)
            tables[region.support] = table
        return tables


class RakedMoments:
    """Reads each potential's mean from raked tables. A wide term keeps its plain average."""

    def __init__(self, potentials: Sequence[LocalFunction], states: Values) -> None:
        expansions = [interactions(potential, states) for potential in potentials]
        q = len(states)
        self._states = q
        self._tables = RakedTables([support for each in expansions for support in each.parts], q)
        self._rest = [LocalFunction(each.wide_terms, each.constant) for each in expansions]
        # The potentials' values on each region's cells. Since the tables agree, any region that
        # holds a part will do for it.
        regions = [region.support for region in self._tables.regions]
        values = {whole: np.zeros((len(potentials), *(q,) * len(whole))) for whole in regions}
        for k, expansion in enumerate(expansions):
            for support, part in expansion.parts.items():
                whole = next(whole for whole in regions if places_within(support, whole))
                shape = np.ones(len(whole), int)
                shape[list(places_within(support, whole) or ())] = q
                values[whole][k] += part.reshape(shape)
        self._values: Tables = {
            s: table.reshape(len(potentials), -1) for s, table in values.items()
        }

    @property
    def supports(self) -> list[np.ndarray]:
        """The offsets of every term that `linearised` can have."""
        wide = [term.offsets for function in self._rest for term in function.terms]
        return [*map(np.array, self._values), *wide]

    def __call__(self, fields: Fields) -> np.ndarray:
        """Φ̂[replicate, potential]."""
        moments = fields.means(self._rest)
        for rows, part in fields.in_parts(limits.TABLE_ENTRIES // max(self._tables.cells, 1)):
            for support, table in self._tables(part).items():
                # Unlike BLAS, einsum rounds a row alike in every batch.
                moments[rows] += np.einsum("rc,kc->rk", table, self._values[support])
        return moments

    def linearised(self, typical: Fields) -> list[LocalFunction]:
        """Functions whose plain averages differ from Φ̂ by constants, to first order, for fields
        with the law of `typical`.

        Raking acts as a regression: what a table's margins explain of a potential is averaged on
        the smaller regions, and only the rest on the region itself.
        """
        values = {support: table.copy() for support, table in self._values.items()}
        functions = list(self._rest)
        for region in reversed(self._tables.regions):
            own = values[region.support]
            if region.margins:
                cells = self._tables.margin_cells[region]
                counts = self._tables.counts(typical, region).sum(axis=0)
                # One more observation, spread evenly, stands in for cells too rare to be seen.
                explained = _regress(own, cells, counts + 1 / len(counts))
                own -= explained[:, cells].sum(axis=1)
                for axes, places in zip(region.margins, cells, strict=True):
                    values[region.part(axes)] += explained[:, places.min() : places.max() + 1]
            for k, table in enumerate(own.reshape(-1, *(self._states,) * len(region.support))):
                if table.any():
                    functions[k] += LocalFunction.from_table(region.support, table)
        return functions


def _regress(values: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit each values[function] by a sum of functions of the margins: [function, margin's cell]."""
    root = np.sqrt(weights)
    rows = np.broadcast_to(np.arange(len(weights)), cells.shape).ravel()
    scale = np.bincount(cells.ravel(), weights[rows]) ** -0.5
    design = sparse.csr_array((root[rows] * scale[cells.ravel()], (rows, cells.ravel())))
    exact = {"atol": 1e-12, "btol": 1e-12, "iter_lim": 10 * len(scale)}
    return np.array([scale * lsqr(design, root * each, **exact)[0] for each in values])
