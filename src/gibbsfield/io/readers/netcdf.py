"""netCDF files, such as those that `gibbsfield sample` writes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid, array_grid, check_replicates
from gibbsfield.io.readers.packing import unpacked
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.words import find, listing, numbers
from gibbsfield.model.observed import as_labelled, recorded_boundary


def read(path: Path, options: Reading) -> dict[str, Grid]:
    options.allow("a netCDF file", "value")
    with path.open("rb") as file:
        # The netCDF library reads the lost end of a truncated classic file as zeros.
        engine = "scipy" if file.read(4) in (b"CDF\x01", b"CDF\x02") else "netcdf4"
    with xr.open_dataset(
        path.resolve(),
        engine=engine,
        mask_and_scale=False,
        decode_times=False,
        decode_timedelta=False,
        create_default_indexes=False,
    ) as dataset:
        name = _variable(dataset, options)
        stored_axes = dataset[name].dims
        variable = as_labelled(dataset[[name]], options.dim)
        check_replicates(variable.shape, variable.dtype.itemsize, options.dim)
        values = variable.values
        attrs = dataset[name].attrs
    if attrs.get("_Unsigned") in ("true", "True") and values.dtype.kind == "i":
        values = values.astype(f"u{values.itemsize}")
    grid = array_grid(values, options.dim)
    grid = replace(grid, boundary=recorded_boundary(variable, options.dim))
    if grid.words is not None:
        return {name: grid}
    absent = xr.Variable(stored_axes, _mask(path, name, options)).transpose(*variable.dims)
    grid = replace(grid, absent=absent.values.reshape(grid.values.shape))
    return {name: unpacked(grid, attrs.get("scale_factor", 1), attrs.get("add_offset", 0), options)}


def _mask(path: Path, name: str, options: Reading) -> np.ndarray:
    """netCDF4's mask. xarray's leaves out default fill values and the valid range."""
    with netCDF4.Dataset(path.resolve()) as dataset:
        variable = dataset[name]
        mask = np.ma.getmaskarray(variable[...])
        if variable.dtype.itemsize > 1 or "_FillValue" in variable.ncattrs():
            return mask
        # A byte's default fill, 255 or -127, may be a value in use. Only some versions mask it.
        fill = int(netCDF4.default_fillvals[variable.dtype.str[1:]])
        attrs = {key: variable.getncattr(key) for key in variable.ncattrs()}
        variable.set_auto_maskandscale(False)
        stored = variable[...]
    is_fill = stored == fill
    if _declared_absent(fill, attrs):
        return mask
    if is_fill.any() and options.measured and not _settled(fill, attrs, options):
        _refuse_if_apart(fill, stored[~mask & ~is_fill])
    return mask & ~is_fill


def _declared_absent(value: int, attrs: Mapping[str, Any]) -> bool:
    limits = attrs.get("valid_min", value), attrs.get("valid_max", value)
    low, high = attrs.get("valid_range", limits)
    return not low <= value <= high or value in np.ravel(attrs.get("missing_value", []))


def _settled(fill: int, attrs: Mapping[str, Any], options: Reading) -> bool:
    """Whether the file or the options say what a byte's default fill means."""
    in_file = {"valid_range", "valid_max" if fill > 0 else "valid_min", "_Unsigned"} & set(attrs)
    return bool(in_file) or fill in numbers([*options.missing, *options.rescale])


def _refuse_if_apart(fill: int, others: np.ndarray) -> None:
    """Further from the other values than they spread, it is as likely a gap as a measurement."""
    values = np.unique(others).astype(int)
    if len(values) > 1 and abs(values - fill).min() > np.ptp(values):
        raise InputError(
            f"{fill} is what netCDF stores for a masked byte, and the other values lie between "
            f"{values[0]} and {values[-1]}. If it means unobserved, give --missing {fill}. If it "
            "is a measurement, give the variable a valid_range that holds it."
        )


def _variable(dataset: xr.Dataset, options: Reading) -> str:
    names = list(map(str, dataset.data_vars))
    if not names:
        raise InputError("there are no data variables.")
    if options.value is not None:
        return names[find(options.value, names, "variable")]
    fields = [name for name in names if dataset[name].ndim >= options.dim] or names
    if len(fields) > 1:
        raise InputError(f"there are several variables: {listing(fields)}. Choose with --value.")
    return fields[0]
