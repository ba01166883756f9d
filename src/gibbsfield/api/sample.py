"""Draw fields."""

import secrets
from collections.abc import Callable, Sequence
from math import prod

import numpy as np
import xarray as xr

from gibbsfield import limits
from gibbsfield.checks import whole_number
from gibbsfield.errors import LimitError
from gibbsfield.io.provenance import provenance
from gibbsfield.model.families import as_model
from gibbsfield.model.model import Model, Theta
from gibbsfield.sampling.sampler import Sampler, check_shape, is_periodic

_FRESH_SEED_BITS = 62  # A fresh seed fits netCDF's signed 64-bit attributes.


def sample(
    model: Model | str,
    theta: Theta,
    shape: int | Sequence[int],
    *,
    replicates: int | None = None,
    seed: int | None = None,
    boundary: str = "infinite",
    sweeps: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> xr.DataArray:
    """Draw windows of the infinite field, or tori, with dimensions (replicate, axis0, …).

    Draws are exact, or else carry a `total_variation_bound` in their attributes. With one seed, a
    law gives the same fields however its model is written.

    Args:
        shape: The window's sides, such as (64, 64), or a chain's length.
        replicates: How many fields; one by default. Asking for more leaves the first unchanged.
        seed: A fresh one is taken, and recorded in the attributes, if none is given.
        boundary: "infinite" or "periodic".
        sweeps: Run a plain chain for this long instead. The result is marked approximate.
        progress: Called with the replicates done and their total.

    Returns:
        An xarray DataArray of state values.

    Raises:
        SamplingError: Neither an exact draw nor a bound can be had.
    """
    model = as_model(model)
    periodic = is_periodic(boundary)
    point = model.vector(theta)
    sides = check_shape(model, shape, periodic)
    count = 1 if replicates is None else whole_number("replicates", replicates, 1)
    seed = secrets.randbits(_FRESH_SEED_BITS) if seed is None else whole_number("seed", seed, 0)
    values = _compact_states(model)
    if count * prod(sides) * values.itemsize > limits.SAMPLE_BYTES:
        raise LimitError(
            f"{count:,} fields of shape {sides} take more than {limits.SAMPLE_BYTES // 2**30} GiB; "
            "draw fewer at a time, or run a study"
        )
    sampler = Sampler(model, point, sides, periodic, sweeps)
    fields = np.empty((count, *sides), values.dtype)
    done = 0
    for block in sampler.blocks(seed, 0, count):
        _decode(block, values, fields[done : done + len(block)])
        done += len(block)
        if progress:
            progress(done, count)
    attrs = provenance(model=model.describe(), theta=point, seed=str(seed), boundary=boundary)
    if seed <= np.iinfo(np.int64).max:  # netCDF holds a larger one only as text.
        attrs["seed"] = seed
    attrs["sides"] = list(sides)  # Attributes outlive slicing; this tells a torus from its part.
    dims = ("replicate", *(f"axis{axis}" for axis in range(model.dim)))
    return xr.DataArray(fields, dims=dims, name="field", attrs=attrs | sampler.describe())


def _compact_states(model: Model) -> np.ndarray:
    """The finite states, as bytes if they fit. A continuous model has none."""
    if model.continuous:
        return np.zeros(0)
    values = np.array(model.finite_states)
    if all(value.is_integer() and abs(value) <= np.iinfo(np.int8).max for value in values):
        return values.astype(np.int8)
    return values


def _decode(block: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Write the states at the sampler's positions, or its continuous values as they are."""
    if not len(values):
        out[...] = block
    elif values.itemsize == 1 and np.ptp(np.diff(values)) == 0:
        # Evenly spaced states need only byte arithmetic, which is many times faster than a look-up.
        np.multiply(block.view(np.int8), np.diff(values)[0], out=out)
        out += values[0]
    else:
        np.take(values, block, out=out)
