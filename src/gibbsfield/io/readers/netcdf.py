"""netCDF files, such as those that `gibbsfield sample` writes."""

from dataclasses import replace
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid, array_grid, check_replicates
from gibbsfield.io.readers.packing import unpacked
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.words import find, listing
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
        values = variable[...]
        mask = np.ma.getmaskarray(values)
        # Some versions mask a byte's default fill, 255 or -127, which may be a label in use.
        if variable.dtype.itemsize == 1 and "_FillValue" not in variable.ncattrs():
            fill = netCDF4.default_fillvals[variable.dtype.str[1:]]
            if options.position(str(fill)) >= 0:
                return mask & (np.ma.getdata(values) != fill)
        return mask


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
