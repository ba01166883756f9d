"""Sums over the pairs of nearby sites in each of some pooled fields.

If the fields share one law, sites far apart in one field are no more alike than sites of different
fields. The near pairs then hold all the variance of a field's sum, whatever its outline and holes,
and whatever the model. This is the long-run variance with a truncated kernel.
"""

from bisect import bisect_left
from math import ceil

import numpy as np

from gibbsfield.windows.fields import Fields, correlation_length
from gibbsfield.windows.window import Window

# The radius is the largest that leaves the variance rate·|V|^(2/3) degrees of freedom. Past
# _MAX_DOF they add little power, and a longer radius is safer.
_DOF_RATE = 0.15
MIN_DOF = 8
_MAX_DOF = 40
# The least radius, in correlation lengths. The lengths come from adjacent sites, and a chain's
# correlations then fall to e⁻⁵. In the plane only the ends of the axes lie so near.
_CHAIN_LENGTHS = 5
_FIELD_LENGTHS = 3


class NearPairs:
    """The pairs of sites of one field that are at most `radius` apart along each axis.

    Attributes:
        sizes: Each field's observed sites, or 1 if it has none.
        far_share: The share of each field's pairs that are not near.
        dof: The degrees of freedom of `within`, if the contributions were independent.
    """

    def __init__(self, window: Window, radius: int) -> None:
        self._window = window
        self._radius = radius
        seen = window.observed[None]
        sites = window.field_sums(seen)[0]
        self.sizes = np.maximum(sites, 1)
        near = window.field_sums(seen * self._box_sums(seen))[0]
        self.far_share = (sites**2 - near) / self.sizes**2
        noise = (self.far_share * (1 - self.far_share)).sum()
        self.dof = self.far_share.sum() ** 2 / noise if noise else 0.0

    def _box_sums(self, arrays: np.ndarray) -> np.ndarray:
        """At each site of arrays[series, …], the sum over the sites near it."""
        for axis, side in enumerate(self._window.shape, 1):
            first, stop = self._window.field_bounds if axis == 1 else (0, side)
            ahead = [(int(each == axis), 0) for each in range(arrays.ndim)]
            running = np.pad(np.cumsum(arrays, axis, float), ahead)
            places = np.arange(side)
            arrays = running.take(np.minimum(places + self._radius + 1, stop), axis)
            arrays -= running.take(np.maximum(places - self._radius, first), axis)
        return arrays

    def within(self, series: np.ndarray) -> np.ndarray:
        """The long-run covariance, per site, of series[series, …]. The fields' own means, which
        the near pairs also hold, are taken out.
        """
        row_sizes = self.sizes[self._window.field_of_row]
        row_sizes = row_sizes.reshape(-1, *[1] * (series.ndim - 2))
        flat = series.reshape(len(series), -1)
        near = np.empty((len(series), len(series)))
        for row, one in zip(near, series, strict=True):
            row[:] = np.einsum("ks,s->k", flat, (self._box_sums(one[None]) / row_sizes).ravel())
        sums = self._window.field_sums(series)
        of_means = (sums * (1 - self.far_share) / self.sizes) @ sums.T
        return (near - of_means) / self.far_share.sum()


def near_pairs(fields: Fields, span: np.ndarray) -> NearPairs:
    """For one replicate, and contributions that read as far as `span`."""
    window = fields.window
    if "near radius" not in window.memo:
        window.memo["near radius"] = _largest_radius(window)
    lengths = _CHAIN_LENGTHS if len(window.shape) == 1 else _FIELD_LENGTHS
    least = max(int(span.max()), ceil(lengths * _length_within_fields(fields)))
    key = "near pairs", max(window.memo["near radius"], least)
    if key not in window.memo:
        window.memo[key] = NearPairs(window, key[1])
    return window.memo[key]


def _largest_radius(window: Window) -> int:
    wanted = np.clip(_DOF_RATE * window.sites ** (2 / 3), MIN_DOF, _MAX_DOF)
    first, stop = window.field_bounds
    longest = max((stop - first).max(), *window.shape[1:], 1)
    # Steps of a fifth are fine enough, and keep the search short.
    radii = np.unique(np.geomspace(1, longest, ceil(np.log(longest) / np.log(1.2)) + 1).round())
    too_long = bisect_left(radii, True, key=lambda r: NearPairs(window, int(r)).dof < wanted)
    return int(radii[max(too_long - 1, 0)])


def _length_within_fields(fields: Fields) -> float:
    """The longest correlation length, without the correlation that unlike means add."""
    window = fields.window
    if fields.continuous:
        centred = np.nan_to_num(fields.data - np.nanmean(fields.data))
        sums = window.field_sums(centred)
        total = (centred**2).sum()
    else:
        seen = np.unique(fields.data[0][window.observed])
        counts = np.vstack([window.field_sums(fields.data == state) for state in seen])
        shares = counts.sum(axis=1) / window.sites
        sums = counts - np.outer(shares, counts.sum(axis=0))
        total = window.sites * (1 - shares @ shares)
    between = (sums**2 / np.maximum(window.field_sums(window.observed[None]), 1)).sum()
    if not total > between:
        return 0.0
    correlation = (fields.lag_one_correlation.max() * total - between) / (total - between)
    return float(correlation_length(correlation))
