"""A window cut into cubic tiles, and the products of sums over tiles that lie near each other.

Shell k holds the pairs of tiles whose distance, in tiles, rounds to k. Shell 0 is each tile with
itself. An array of tiles is float32 [replicate, tile, lane], where the tiles are flattened with a
border of empty ones, and each lane is a separate sum.
"""

from collections import defaultdict
from itertools import product
from math import prod

import numpy as np

from gibbsfield.model.expression import Offset
from gibbsfield.sampling.vectors import aligned, bare_kernel, load_numbers, store
from gibbsfield.windows.lanes import LANES, RUN, add_runs, multiply_runs
from gibbsfield.windows.window import Window

SHELLS = 5  # enough to see how fast they fall off, at two nanoseconds a site in the plane
_TILES_IN_RUN = RUN // LANES
_RUNS_IN_SINGLE_PRECISION = 64  # are added before a sum is carried over to double precision


class Tiles:
    """Tiles of `side` sites along each axis. The last along an axis may be shorter.

    Attributes:
        rows: The first tile of each row of sites. A row runs along the last axis.
        columns: How many tiles further on each site of a row lies.
    """

    def __init__(self, window: Window, side: int) -> None:
        self.window = window
        self.side = side
        counts = -(-np.array(window.shape) // side)
        # The longest lag along each axis. On a torus a lag is the shortest way round.
        border = np.minimum(counts // 2 if window.periodic else counts - 1, SHELLS - 1)
        padded = counts + 2 * border
        padded[-1] += -counts[-1] % _TILES_IN_RUN
        self._count = prod(padded.tolist())
        places = np.arange(self._count).reshape(padded)
        inner = places[tuple(map(slice, border, padded))]
        self.rows = inner[np.ix_(*(np.arange(n) // side for n in (*window.shape[:-1], 1)))].ravel()
        self.columns = np.arange(window.shape[-1]) // side
        self._runs = LANES * inner[tuple(map(slice, counts))][..., ::_TILES_IN_RUN].ravel()
        # For each tile, the one that it repeats on a torus.
        around = map(np.mod, map(np.arange, -border, padded - border), counts)
        self._wrapped = inner[np.ix_(*around)].ravel() if window.periodic else None
        strides = np.array(places.strides) // places.itemsize
        groups = _lags(border, counts / 2 if window.periodic else np.inf)
        self._lags = LANES * np.concatenate(list(groups.values())) @ strides
        self._bounds = np.cumsum([0, *map(len, groups.values())])
        self._copies = np.zeros((SHELLS, len(groups)))
        for place, (shell, copies) in enumerate(groups):
            self._copies[shell, place] = copies

    @property
    def bytes_per_field(self) -> int:
        return self._count * LANES * np.float32().itemsize

    def zeros(self, replicates: int) -> np.ndarray:
        # Unaligned, every other tile would straddle two cache lines.
        words = aligned(replicates * self.bytes_per_field // np.uint64().itemsize)
        return words.view(np.float32).reshape(replicates, self._count, LANES)

    def products(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The total of all tiles, [replicate, lane]; and over the ordered pairs of each shell, the
        total of their products, [replicate, shell, lane].
        """
        partners = sums if self._wrapped is None else sums.take(self._wrapped, axis=1)
        found = np.zeros((len(sums), len(self._bounds), LANES))
        scratch = np.empty(RUN, np.float32)
        _multiply(sums, partners, self._runs, self._lags, self._bounds, scratch, found)
        return found[:, -1], np.einsum("sg,rgl->rsl", self._copies, found[:, :-1])

    def shares(self) -> np.ndarray:
        """The share of all pairs of observed sites that each shell holds."""
        observed = self.window.observed.reshape(len(self.rows), -1)
        sums = self.zeros(1)
        places = (self.rows[:, None] + self.columns)[observed]
        sums[0, :, 0] = np.bincount(places, minlength=self._count) / self.window.sites
        return self.products(sums)[1][0, :, 0]


def _lags(longest: np.ndarray, halfway: np.ndarray | float) -> dict[tuple[int, int], list[Offset]]:
    """One of each lag and its opposite, by its shell and the number of lags that it stands for.

    `halfway` round a torus, a step forward and a step back are the same.
    """
    groups = defaultdict(list)
    for lag in product(*map(range, np.where(longest == halfway, 1, 0) - longest, longest + 1)):
        shell = round(float(np.linalg.norm(lag)))
        opposite = tuple(np.where(np.equal(lag, halfway), lag, np.negative(lag)))
        if shell < SHELLS and lag >= opposite:
            groups[shell, 1 if lag == opposite else 2].append(lag)
    return groups


@bare_kernel
def _multiply(
    sums: np.ndarray,
    partners: np.ndarray,
    runs: np.ndarray,
    lags: np.ndarray,
    bounds: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    """Add to found[replicate, group, lane] the products at the group's lags, which `bounds`
    delimit. One further group receives the tiles' own total.
    """
    zero = load_numbers(scratch, 0) & 0
    for row in range(len(sums)):
        origin = row * sums.shape[1] * LANES
        for first in range(0, len(runs), _RUNS_IN_SINGLE_PRECISION):
            for group in range(len(bounds)):
                total = zero
                for run in range(first, min(first + _RUNS_IN_SINGLE_PRECISION, len(runs))):
                    here = origin + runs[run]
                    if group == len(bounds) - 1:
                        total = add_runs(total, load_numbers(sums, here))
                        continue
                    near = zero
                    for lag in range(bounds[group], bounds[group + 1]):
                        near = add_runs(near, load_numbers(partners, here + lags[lag]))
                    total = add_runs(total, multiply_runs(near, load_numbers(sums, here)))
                store(scratch, 0, total)
                for tile in range(_TILES_IN_RUN):
                    for lane in range(LANES):
                        found[row, group, lane] += scratch[tile * LANES + lane]
