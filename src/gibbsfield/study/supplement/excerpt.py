"""Cut a dataset down to the replicates that a user's outputs read."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing  # as xarray's guide to writing a backend does

from gibbsfield.io.atomic import replacing
from gibbsfield.study.dataset import netcdf

Scenarios = set[tuple[int, int]]  # indices of θ and side


class _Watched(xr.backends.BackendArray):
    """A variable along theta, side, replicate, …, which notes the scenarios that are read."""

    def __init__(self, variable: xr.Variable, read: Scenarios) -> None:
        self._variable = variable
        self._read = read
        self.shape = variable.shape
        self.dtype = variable.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._values)

    def _values(self, key: tuple[Any, ...]) -> np.ndarray:
        thetas = np.atleast_1d(np.arange(self.shape[0])[key[0]])
        sides = np.atleast_1d(np.arange(self.shape[1])[key[1]])
        self._read.update(product(thetas.tolist(), sides.tolist()))
        return self._variable[key].values

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Watched":
        return self  # A copy's reads count too.


def watched(dataset: xr.Dataset) -> tuple[xr.Dataset, dict[str, Scenarios]]:
    """The same dataset, and what is from now on read of each variable of its replicates."""
    read: dict[str, Scenarios] = defaultdict(set)
    variables = {}
    for name, array in dataset.data_vars.items():
        if "replicate" in array.dims:
            lazy = indexing.LazilyIndexedArray(_Watched(array.variable, read[str(name)]))
            variables[name] = xr.Variable(array.dims, lazy, array.attrs)
    return dataset.assign(variables), read


def write(source: Path, read: dict[str, Scenarios], target: Path, **attributes: str) -> None:
    """Copy the replicates that were `read`. The others stay unfilled, and take no disk.

    The design and the theory are left out, as the summary has them.
    """
    with netcdf(source) as whole, replacing(target) as partial, netcdf(partial, "w") as excerpt:
        whole.set_auto_maskandscale(False)
        excerpt.setncatts(whole.__dict__ | attributes)
        excerpt.fingerprint = "excerpt"  # No run may take it for the dataset.
        for name, dimension in whole.dimensions.items():
            excerpt.createDimension(name, len(dimension))
        for name, variable in whole.variables.items():
            if name in read:
                copy = _empty_like(variable, excerpt)
                for scenario in sorted(read[name]):
                    copy[scenario] = variable[scenario]
            elif name in whole.dimensions:
                _empty_like(variable, excerpt)[:] = variable[:]


def _empty_like(variable: Any, excerpt: Any) -> Any:
    attributes = dict(variable.__dict__)
    options = {"fill_value": attributes.pop("_FillValue", None)}
    if "replicate" in variable.dimensions and variable.ndim > 1:
        options |= {"chunksizes": variable.chunking(), "zlib": True}
    copy = excerpt.createVariable(variable.name, variable.dtype, variable.dimensions, **options)
    copy.set_auto_maskandscale(False)
    copy.setncatts(attributes)
    return copy
