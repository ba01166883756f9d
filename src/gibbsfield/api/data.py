"""Turn users' arrays of state values into fields on windows."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gibbsfield import limits
from gibbsfield.errors import InputError, LimitError
from gibbsfield.model.labelled import distinct
from gibbsfield.model.model import Model
from gibbsfield.model.observed import (
    as_labelled,
    check_in_interval,
    observed_array,
    recorded_boundary,
)
from gibbsfield.model.states import Interval
from gibbsfield.sampling.sampler import check_shape, is_periodic
from gibbsfield.windows.edges import correlation_depth
from gibbsfield.windows.fields import MISSING, Fields
from gibbsfield.windows.window import Window

Observations = ArrayLike | Sequence[ArrayLike] | Mapping[Any, ArrayLike]

# Replicates are encoded and estimated a block at a time, which bounds the memory in use.
_BLOCK_SITES = 2**21
_BLOCK_REPLICATES = 2**14
_PILOT_REPLICATES = 4096  # Enough to show where a batch's moments lie, at a fraction of its cost.


class Data:
    """One field, replicates along an extra first axis, or several fields pooled under one θ.

    Pooled fields are laid end to end along axis 0 of one window, with unobserved sites between.

    Attributes:
        batch: Whether there is an axis of replicates.
        replicates: The labels that a pandas or xarray object has along that axis, or None.
        pooled: Each pooled field's name and its place along axis 0. Empty without pooling.
    """

    def __init__(
        self, model: Model, data: Any, boundary: str | None, pool: bool, span: np.ndarray
    ) -> None:
        """`span` is that of the longest term, along each axis."""
        self._model = model
        self._span = span
        self.pooled: list[tuple[str, slice]] = []
        data = as_labelled(data, model.dim)
        # Tori in a list are pooled as windows, which loses only the terms that wrap around.
        if boundary is None and not (pool and isinstance(data, list | tuple)):
            boundary = recorded_boundary(data, model.dim)
        self.boundary = boundary or "infinite"
        self._periodic = is_periodic(self.boundary)
        if pool:
            fields = _named_fields(data, model.dim)
            if self._periodic and len(fields) > 1:
                raise InputError("tori cannot be pooled; estimate them one by one")
            # So far apart that nothing is counted or correlated across.
            gap = int(span[0] + correlation_depth(model)[0])
            array, self.pooled = _end_to_end(fields, gap)
        else:
            array = observed_array(data, model.dim)
        if array.ndim not in (model.dim, model.dim + 1):
            raise InputError(
                f"the data have {array.ndim} axes, but the model has {model.dim}; "
                "one more, in front, may hold replicates"
            )
        if not array.size:
            raise InputError(f"the data are empty: their shape is {array.shape}")
        self.batch = array.ndim > model.dim
        self.replicates = _leading_labels(data) if self.batch else None
        self._array = array if self.batch else array[None]
        self._shape = check_shape(model, self._array.shape[1:], self._periodic)
        if self._periodic and (span >= self._shape).any():
            raise InputError(
                f"a term spans {span.tolist()}, and wraps around the torus {self._shape}"
            )
        self._block_size = max(1, min(_BLOCK_SITES // prod(self._shape), _BLOCK_REPLICATES))

    def __len__(self) -> int:
        return len(self._array)

    def groups(self) -> Iterator[tuple[Window, np.ndarray]]:
        """Each distinct window, with the replicates that were observed on it."""
        rows_by_mask: dict[bytes, list[int]] = {}
        for start in range(0, len(self), self._block_size):
            block = self._array[start : start + self._block_size]
            observed = _observed_sites(block)
            for row in range(len(block)):
                mask = b""
                if observed is not None and not observed[row].all():
                    mask = np.packbits(observed[row]).tobytes()
                rows_by_mask.setdefault(mask, []).append(start + row)
        starts = [place.start for _, place in self.pooled] or [0]
        for rows in rows_by_mask.values():
            observed = _observed_sites(self._array[rows[0]])
            window = Window(self._shape, self._periodic, observed, starts)
            if not window.sites:
                where = f"replicate {rows[0]} has" if self.batch else "the data have"
                raise InputError(f"{where} no observed site")
            yield window, np.array(rows)

    def blocks(self, window: Window, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Fields]]:
        """These replicates a block at a time, each block with its rows."""
        for start in range(0, len(rows), self._block_size):
            part = rows[start : start + self._block_size]
            consecutive = part[-1] - part[0] == len(part) - 1  # Then a slice saves a copy.
            array = self._array[slice(part[0], part[-1] + 1) if consecutive else part]
            yield part, Fields(self._encode(array), self._model.states, window)

    def pilot(self, window: Window, rows: np.ndarray) -> Iterator[Fields]:
        """An evenly spaced sample of these replicates."""
        spaced = rows[:: ceil(len(rows) / _PILOT_REPLICATES)]
        return (fields for _, fields in self.blocks(window, spaced))

    def only_field(self) -> Fields:
        """The data where there is one replicate, pooled or not."""
        ((window, rows),) = self.groups()
        ((_, fields),) = self.blocks(window, rows)
        return fields

    def thinned(self, step: int) -> Fields:
        """`only_field`, with each field's first and every `step`-th site along each axis."""
        kept = (slice(None, None, step),) * self._model.dim
        whole = self._array[0]
        parts = {name: whole[place][kept] for name, place in self.pooled}
        # A thinned torus closes up only if the step divides its sides.
        closes = not any(side % step for side in self._shape)
        boundary = self.boundary if closes else "infinite"
        return Data(
            self._model, parts or whole[kept], boundary, bool(parts), self._span
        ).only_field()

    def _encode(self, array: np.ndarray) -> np.ndarray:
        """Continuous values as they are, and finite ones as positions among the states."""
        states = self._model.states
        if isinstance(states, Interval):
            check_in_interval(array, states)
            return array.astype(float, copy=False)
        codes = np.full(array.shape, MISSING, np.uint8)
        for position, state in enumerate(states):
            # Byte arithmetic is several times faster than assignment through an irregular mask.
            change = (array == (int(state) if state.is_integer() else state)).view(np.uint8)
            change *= np.uint8(MISSING - position)
            codes -= change
        if (
            codes.max() == MISSING
            and (unknown := array[(codes == MISSING) & ~np.isnan(array)]).size
        ):
            raise InputError(
                f"the data hold {float(unknown[0]):g}, which is not one of the model's states "
                f"({', '.join(f'{state:g}' for state in states)}); use NaN where unobserved"
            )
        return codes


def _observed_sites(array: np.ndarray) -> np.ndarray | None:
    """A mask, or None if every site is observed, which the sum shows without building one."""
    if array.dtype.kind == "f" and np.isnan(array.sum()):
        return ~np.isnan(array)
    return None


def _leading_labels(data: Any) -> np.ndarray | None:
    if isinstance(data, xr.DataArray) and data.dims[0] in data.coords:
        return data[data.dims[0]].values
    return None


def _named_fields(data: Any, dim: int) -> dict[str, np.ndarray]:
    """The fields in an array, a list or a mapping. One without a name goes by its position."""
    if isinstance(data, xr.Dataset):
        data = data.data_vars
    parts: list[tuple[Any, Any]]
    # An array of objects with one axis is how numpy and pandas hold fields of different shapes.
    if hasattr(data, "ndim") and not (data.ndim == 1 and data.dtype == object):
        parts = [("", data)]
    elif isinstance(data, Mapping):
        parts = list(data.items())
    elif (labels := _leading_labels(data)) is not None:
        parts = list(zip(labels, data.values, strict=True))
    else:
        parts = list(enumerate(data)) if np.iterable(data) else []
    fields = []
    for name, part in parts:
        array = observed_array(part, dim)
        if array.ndim == dim:
            fields.append((name, array))
        elif array.ndim == dim + 1:
            labels = _leading_labels(as_labelled(part, dim))
            prefix = "" if name == "" else f"{name}/"
            rows = range(len(array)) if labels is None else labels
            fields += zip((f"{prefix}{row}" for row in rows), array, strict=True)
        else:
            raise InputError(f"pooling needs arrays with {dim} axes each, not {array.ndim}")
    if not fields:
        raise InputError(f"pooling needs one or more arrays with {dim} axes each")
    return distinct(fields, "field")


def _end_to_end(
    fields: dict[str, np.ndarray], gap: int
) -> tuple[np.ndarray, list[tuple[str, slice]]]:
    """One array that holds the fields `gap` sites apart along axis 0, and the place of each."""
    arrays = list(fields.values())
    places = []
    start = 0
    for array in arrays:
        places.append(slice(start, start + len(array)))
        start += len(array) + gap
    named_places = list(zip(fields, places, strict=True))
    if len(arrays) == 1:
        return arrays[0], named_places
    other_sides = np.max(list({array.shape for array in arrays}), axis=0)[1:].tolist()
    shape = (places[-1].stop, *other_sides)
    if prod(shape) > limits.SITES:
        raise LimitError(f"the pooled fields take more than {limits.SITES:,} sites")
    joined = np.full(shape, np.nan, np.result_type(np.float32, *{a.dtype for a in arrays}))
    for place, array in zip(places, arrays, strict=True):
        joined[place, *map(slice, array.shape[1:])] = array
    return joined, named_places
