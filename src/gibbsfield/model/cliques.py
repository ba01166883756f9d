"""Nearest-neighbour potentials on an interval, as Legendre series, and how they contract."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre

from gibbsfield.errors import InputError
from gibbsfield.model.conditional import softmax
from gibbsfield.model.largest_change import largest_change
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.smoothness import is_opaque, is_smooth
from gibbsfield.model.states import Interval

NODES = 64  # resolve any term of degree up to `_MOST_DEGREE`, with room to see that it ends there
_MOST_DEGREE = 48
_NEGLIGIBLE = 1e-11
_LINES = 32  # along each site, through fixed points; they stand in for a table of all sites
_OPAQUE_NODES = 1024  # a Python function can only be probed, so it is probed finely
_NODE_COUNTS = (*range(3, 17), 20, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
_SCATTERED_NEIGHBOURS = 5  # settings, besides the uniform ones, in which a quadrature is tried
_SHARPEST_ROWS = 4  # of a batch, besides those with an extreme parameter
_SPREAD = 3  # standard deviations that make the unit of a narrow law's moments
# By dimension, the levels of each neighbour on the grid over which γ and the slopes are maximised.
_LEVELS = (33, 7, 4, 3)
# Cells for a site's own law: in γ, in a coarse γ, and in the slopes.
_CELLS = 256
_COARSE_CELLS = 64
_SLOPE_CELLS = 128
_SLOPE_LEVELS = 17  # of the neighbour that moves, at least
_VISIBLE = 0.01  # a pair term's coefficients below this share of its largest hide no peak of γ
_CLIMBS = 4  # from different starts, since a climb can end on a lower peak
_FINE_LEVELS_A_DEGREE = 6  # of a neighbour that moves alone
_SCATTERED_SETTINGS = 2048  # of the neighbours, which join a grid that is too coarse for the slopes
_GRID_SLACK = 1.02  # a maximum over those grids can fall this far short of the supremum
_RESOLVED = 1e-3  # a law that `NODES` nodes miss by more is too narrow for those cells too


def is_clique(term: Term) -> bool:
    return len(term.sites) <= 2 and term.span.sum() <= 1


def degree(term: Term, interval: Interval, tolerance: float = _NEGLIGIBLE) -> int | None:
    """The polynomial degree that the term needs in any one site, or None if it is not smooth."""
    opaque = is_opaque(term)
    if not opaque and not is_smooth(term, interval):
        return None
    count = _OPAQUE_NODES if opaque else NODES
    nodes = np.array(interval.nodes(count))
    shape = len(term.sites), _LINES, 1
    points = np.random.default_rng(0).uniform(interval.low, interval.high, shape)
    moving = np.broadcast_to(nodes, (_LINES, count))
    lines = np.concatenate(
        [term([*points[:i], moving, *points[i + 1 :]]) for i in range(len(points))]
    )
    transform = interval.transform(count)[:NODES]
    sizes = abs(lines @ transform.T).max(axis=0)
    needed = int(np.flatnonzero(sizes > tolerance * sizes.max()).max(initial=0))
    return needed if needed <= _MOST_DEGREE else None


class Cliques:
    """`site[k, a]` and `pair[k, axis, a, b]` are the Legendre coefficients of the k-th potential.

    Index a belongs to a site, and b to the next one along the axis.
    """

    def __init__(self, basis: Sequence[LocalFunction], interval: Interval) -> None:
        size = 2
        for term in (term for function in basis for term in function.terms):
            if not is_clique(term):
                raise InputError(
                    f"continuous states need a nearest-neighbour potential, but the term {term} "
                    "is on neither one site nor two adjacent ones"
                )
            if (needed := degree(term, interval)) is None:
                raise InputError(f"the potential's term {term} is not smooth on the whole interval")
            size = max(size, needed + 1)
        self.interval = interval
        self.dim = len(basis[0].terms[0].span)
        self.site = np.zeros((len(basis), size))
        self.pair = np.zeros((len(basis), self.dim, size, size))
        transform = interval.transform(size)
        for k, function in enumerate(basis):
            for term in function.terms:
                table = term.table(interval.nodes(size))
                if table.ndim == 1:
                    self.site[k] += transform @ table
                else:
                    self.pair[k, term.span.argmax()] += transform @ table @ transform.T

    def series(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return h[a] and J[neighbour, a, b]: a site's energy is P(x)·(h + Σ J P(y)).

        Neighbours are in lexicographic order. Leading axes of θ come in front.
        """
        pair = np.tensordot(theta, self.pair, 1)
        links = np.concatenate([np.swapaxes(pair, -1, -2), pair[..., ::-1, :, :]], axis=-3)
        return theta @ self.site, links

    @cached_property
    def _surroundings(self) -> np.ndarray:
        """Legendre polynomials [setting, neighbour, b] at a few settings of the neighbours: all at
        one end or in the middle, and scattered, since a pair term can vanish or cancel at those.
        """
        shape = _SCATTERED_NEIGHBOURS, 2 * self.dim
        uniform = np.outer([-1, 0, 1], np.ones(shape[1]))
        levels = np.vstack([uniform, np.random.default_rng(0).uniform(-1, 1, shape)])
        return legendre.legvander(levels, self.site.shape[1] - 1)

    def _sharpest(self, theta: np.ndarray) -> np.ndarray:
        """The rows of θ that are hardest to integrate. They lie on the rim of a batch."""
        sizes = abs(self.site[:, 1:]).sum(axis=1) + abs(self.pair).sum(axis=(1, 2, 3))
        strongest = np.argsort(abs(theta) @ sizes)[-_SHARPEST_ROWS:]
        return theta[np.unique([*strongest, *theta.argmin(axis=0), *theta.argmax(axis=0)])]

    def _on_nodes(self, series: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
        """For energies given as series: the nodes on [−1, 1], the laws there, and their log Z."""
        unit = self.interval.unit(np.array(self.interval.nodes(count)))
        energy = series @ legendre.legvander(unit, series.shape[1] - 1).T
        top = energy.max(axis=1, keepdims=True)
        weights = np.exp(energy - top) * self.interval.weights(count)
        total = weights.sum(axis=1, keepdims=True)
        return unit, weights / total, top + np.log(total)

    def _node_errors(
        self, series: np.ndarray, power: int, counts: list[int], reference: int
    ) -> Iterator[tuple[int, float]]:
        """Each count of nodes with its error, in log Z, in the moments up to `power`, and in the
        mean and the variance on the law's own scale.
        """
        unit, law, _ = self._on_nodes(series, reference)
        centre = (law @ unit)[:, None]
        deviation = np.sqrt((law * (unit - centre) ** 2).sum(axis=1, keepdims=True))
        scale = np.minimum(_SPREAD * deviation, 1)

        def integrals(count: int) -> np.ndarray:
            unit, law, log_total = self._on_nodes(series, count)
            own = [(law * ((unit - centre) / scale) ** k).sum(axis=1) for k in (1, 2)]
            return np.column_stack([log_total, law @ unit[:, None] ** np.arange(power + 1), *own])

        exact = integrals(reference)
        for count in counts:
            error = float(abs(integrals(count) - exact).max())
            yield count, error if np.isfinite(error) else np.inf

    def nodes_needed(
        self, theta: np.ndarray, power: int, tolerance: float, most: int = NODES
    ) -> tuple[int, float]:
        """How many quadrature nodes, up to `most`, integrate polynomials to `power` against a
        site's law at each row of θ, and the error that they leave.
        """
        counts = [count for count in _NODE_COUNTS if count <= most]
        few = [count for count in counts if count <= NODES]
        with np.errstate(all="ignore"):
            site, links = self.series(self._sharpest(np.atleast_2d(theta)))
            series = site[:, None] + np.einsum("rnab,snb->rsa", links, self._surroundings)
            series = series.reshape(-1, site.shape[1])
            for tried in filter(None, (few, counts[len(few) :])):
                reference = 2 * max(NODES, tried[-1])
                for count, error in self._node_errors(series, power, tried, reference):
                    if error <= tolerance:
                        return count, error
        return count, error

    @cached_property
    def _pair_degree(self) -> int:
        """How wavy the pair terms are: their degree in one site, without their faint parts."""
        sizes = abs(self.pair[..., 1:, 1:])
        visible = sizes > _VISIBLE * sizes.max(axis=(-2, -1), keepdims=True)
        return 1 + int(np.argwhere(visible)[:, -2:].max(initial=0))

    @property
    def _fine_levels(self) -> int:
        return max(_SLOPE_LEVELS, _FINE_LEVELS_A_DEGREE * self._pair_degree + 1)

    def _energies(
        self, theta: np.ndarray, levels: int, cells: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """On equal cells: a site's own energy, and what [neighbour, level] adds to it."""
        site, links = self.series(theta)
        order = len(site) - 1
        at = legendre.legvander((np.arange(cells) + 0.5) * 2 / cells - 1, order)
        of_levels = legendre.legvander(np.linspace(-1, 1, levels), order)
        return at @ site, np.array([of_levels @ link.T @ at.T for link in links])

    def _laws(self, theta: np.ndarray, levels: int, cells: int) -> np.ndarray:
        """Conditional laws on equal cells, for each combination of the neighbours' levels."""
        energy, effects = self._energies(theta, levels, cells)
        for effect in effects:
            energy = energy[..., None, :] + effect
        return softmax(energy, -1)

    def _scattered_laws(self, theta: np.ndarray, cells: int) -> np.ndarray:
        """The same for fixed random combinations of finer levels."""
        site, effects = self._energies(theta, self._fine_levels, cells)
        shape = len(effects), _SCATTERED_SETTINGS
        settings = np.random.default_rng(0).integers(self._fine_levels, size=shape)
        return softmax(site + sum(map(np.ndarray.__getitem__, effects, settings)), -1)

    def influences(self, theta: np.ndarray, coarse: bool = False) -> np.ndarray:
        """Return γ_t[row, neighbour]: the maximum over a grid of the neighbours' states, or what a
        climb between its levels finds. A coarse one climbs only if the grid is too coarse.
        """
        levels, cells, climbs = _LEVELS[self.dim - 1], _CELLS, _CLIMBS
        if coarse:
            levels, cells, climbs = levels // 2 + 1, _COARSE_CELLS, 1
        result = np.zeros((len(theta), 2 * self.dim))
        for row, point in zip(result, theta, strict=True):
            laws = self._laws(point, levels, cells)
            for place in range(2 * self.dim):
                along = np.moveaxis(laws, place, 0)
                changes = (abs(along[i + 1 :] - along[i]).sum(-1).max() for i in range(levels - 1))
                row[place] = max(changes) / 2
            if not coarse or self._is_too_wavy_for(levels):
                energies = self._energies(point, self._fine_levels, cells)
                climbed = [largest_change(*energies, place, climbs) for place in range(len(row))]
                np.maximum(row, climbed, out=row)
        return result

    def _is_too_wavy_for(self, levels: int) -> bool:
        return self._pair_degree >= levels

    def contracts(self, theta: np.ndarray) -> bool:
        """Whether the heat bath contracts in Wasserstein distance, so that there is one phase."""
        return (
            self.nodes_needed(theta, 2, _RESOLVED)[1] <= _RESOLVED
            and self.slopes(theta)[0].sum() < 1
        )

    def slopes(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How fast a site's law moves with each neighbour: in Wasserstein distance, and in total
        variation. States count in units of the interval's length.
        """
        return self._slopes(tuple(theta.tolist()))

    # Samplers of several sizes ask at one θ, and each answer takes a tenth of a second.
    @lru_cache(maxsize=4)  # noqa: B019
    def _slopes(self, point: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        theta = np.array(point)
        cells = _SLOPE_CELLS
        laws = self._laws(theta, _LEVELS[self.dim - 1], cells).reshape(-1, cells)
        if self._is_too_wavy_for(_LEVELS[self.dim - 1]):
            laws = np.vstack([laws, self._scattered_laws(theta, cells)])
        site, links = self.series(theta)
        at = legendre.legvander((np.arange(cells) + 0.5) * 2 / cells - 1, len(site) - 1)
        levels = np.linspace(-1, 1, self._fine_levels)
        tilt = 2 * legendre.legval(levels, legendre.legder(np.eye(len(site))))
        result = np.zeros((2, len(links)))
        for place, link in enumerate(links):
            for score in (at @ link @ tilt).T:
                change = laws * (score - (laws @ score)[:, None])
                sizes = abs(change.cumsum(axis=1)).mean(axis=1), abs(change).sum(axis=1) / 2
                result[:, place] = np.maximum(result[:, place], np.max(sizes, axis=1))
        return _GRID_SLACK * result[0], _GRID_SLACK * result[1]
