"""Draws on an interval of states. Every site is drawn by rejection, on the continuum."""

import numpy as np

from gibbsfield.errors import SamplingError
from gibbsfield.model.markov import TransferMatrix
from gibbsfield.model.model import Model
from gibbsfield.sampling.layout import Layout
from gibbsfield.sampling.rejection import BATCH, Densities
from gibbsfield.sampling.tiling import Tiling

_NODES = 96, 192, 384  # tried in turn; the first resolves all but sharply peaked densities
_MOST_ERROR = 1e-9  # in a log density, as for a bounded draw
_TAIL = 8  # last coefficients that must all be below it, since symmetry can make some vanish
_ROUNDING = 2e-11  # smaller coefficients are the transform's noise, and would lengthen the series


class GibbsSweeps:
    """The Gibbs sampler (Geman and Geman 1984) from uniform states, with `schedule`'s margins."""

    def __init__(
        self, model: Model, theta: np.ndarray, tiling: Tiling, schedule: np.ndarray, lanes: int
    ) -> None:
        self._interval = model.cliques.interval
        self._lanes = lanes
        self._shape = tiling.shape
        self._densities = Densities(*model.cliques.series(theta))
        self._schedule = schedule
        self._layout = layout = Layout(tiling, int(schedule.max()))
        source = np.arange(layout.size)  # the cell to read in place of each, which a torus wraps
        if tiling.periodic:
            wrapped = tuple(map(np.mod, layout.coordinates, tiling.shape))
            source = layout.core.reshape(tiling.shape)[wrapped].ravel()
        self._around = source[layout.cells[:, None] + layout.steps]

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        self._state = random.uniform(-1, 1, (self._layout.size, self._lanes))
        self._sweep(random, self._schedule[::-1])
        return self.read()

    def go_on(self, random: np.random.Generator, sweeps: int) -> None:
        """Sweep the last draw of a torus further."""
        self._sweep(random, np.zeros(sweeps, int))

    def _sweep(self, random: np.random.Generator, margins: np.ndarray) -> None:
        layout = self._layout
        for rings in margins:
            for part in map(slice, layout.starts, layout.ends[:, rings]):
                cells = layout.cells[part]
                self._densities.redraw(random, self._state, cells, self._around[part], BATCH)

    def read(self) -> np.ndarray:
        core = self._state[self._layout.core]
        return self._interval.from_unit(core.T).reshape(-1, *self._shape)


def _log_densities(model: Model, theta: np.ndarray) -> np.ndarray:
    """The Legendre series of the logarithms of the Perron function and the stationary density."""
    for nodes in _NODES:
        transfer = TransferMatrix(model, nodes)
        chain = transfer.chain(theta[None])
        # The transfer matrix gives a site's own term to the earlier site, so r holds it already.
        values = np.log([chain.right[0], chain.stationary[0] / transfer.weights])
        series = values @ model.cliques.interval.transform(nodes).T
        if max(chain.error[0], abs(series[:, -_TAIL:]).max()) <= _MOST_ERROR:
            return np.where(abs(series) > _ROUNDING, series, 0)
    raise SamplingError("the chain's density is too sharply peaked for its quadrature")


class ContinuousChain:
    """For d = 1 the step from x has density ∝ exp(energy(x, y))·r(y), r the Perron function."""

    def __init__(self, model: Model, theta: np.ndarray, length: int, lanes: int) -> None:
        self._interval = model.cliques.interval
        self._shape = length, lanes
        future, first = _log_densities(model, theta)
        site, links = model.cliques.series(theta)
        back = np.zeros((1, len(future), len(future)))
        back[0, : len(site), : len(site)] = links[0]
        self._step = Densities(future, back)
        self._first = Densities(first, np.zeros_like(back))

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        state = np.zeros(self._shape)
        cells = np.arange(len(state))
        before = np.maximum(cells - 1, 0)[:, None]
        self._first.redraw(random, state, cells[:1], before[:1], 1)
        self._step.redraw(random, state, cells[1:], before[1:], 1)
        return self._interval.from_unit(state.T)
