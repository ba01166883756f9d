"""The format of datasets/<study>.nc, as docs/studies.md describes it."""

import os
from os import PathLike
from typing import TYPE_CHECKING, Any

from gibbsfield.errors import InputError
from gibbsfield.io.provenance import FORMAT_VERSION

if TYPE_CHECKING:
    import xarray as xr

# HDF5 can open nothing where a file system has no locks. No file here needs one, as each is
# written under another name and then left alone. The library reads this when it is loaded.
os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")

VANISHING_GAIN = 1000  # past it a bound counts as zero, and `map_gain` is infinite

# The dimensions and long name of each variable that is not a column of replicates.
_THEORY = {
    "mean": ("theta statistic", "E f"),
    "target": ("theta side statistic", "E f at the theta that the fields were drawn at"),
    "limit_mean": ("theta estimator statistic", "limit of the estimator"),
    "limit_variance": ("theta estimator statistic", "limit of |V| Var of the estimator"),
    "true_moments": ("theta true_parameter", "U = E Phi"),
    "information": ("theta true_parameter true_parameter2", "B(Phi, Phi)"),
    "gradient": ("theta statistic true_parameter", "B(f, Phi) / B(Phi, Phi)"),
    "pressure": ("theta", "pressure q"),
    "entropy": ("theta", "entropy rate H"),
    "lan_variance": ("theta", "alpha . B(Phi, Phi) alpha"),
}
THEORY = [*_THEORY, *(f"{name}_error" for name in _THEORY)]
VARIABLES = {
    "theta": ("theta", "true theta"),
    "side": ("side", "side of the window"),
    "estimator": ("estimator", "estimator"),
    "statistic": ("statistic", "statistic f"),
    "parameter": ("parameter", "parameter of the fitted model"),
    "parameter2": ("parameter2", "parameter of the fitted model"),
    "true_parameter": ("true_parameter", "parameter of the simulated model"),
    "true_parameter2": ("true_parameter2", "parameter of the simulated model"),
    "true_theta": ("theta true_parameter", "true theta"),
    "gamma": ("theta", "Dobrushin coefficient"),
    "sweep": ("theta", "line that theta lies on"),
    "swept": ("theta", "parameter that varies along the line"),
    "position": ("theta", "value of the swept parameter"),
    "replicates": ("theta side", "number of replicates"),
    "interval_replicates": ("theta side", "number of replicates with intervals and tests"),
    "out_of_reach": ("theta estimator statistic", "whether the precision was out of reach"),
    "sites": ("side", "number of observed sites |V|"),
    "shape": ("side axis", "shape of the window"),
    "statistic_span": ("statistic axis", "largest distance between two sites of a term of f"),
    "model_span": ("axis", "largest distance between two sites of a term of the fitted model"),
    "expression": ("statistic", "definition of f"),
    "in_span": ("statistic", "whether f is in the span of the fitted potentials"),
    "total_variation": ("theta side", "bound on the error of the sampler's law; 0 if exact"),
    "tile": ("theta side", "side of the tiles of the control variate"),
    "shell_share": ("theta side shell", "share of the pairs of sites in each shell of tiles"),
    "slope_error": ("theta side estimator statistic", "error of sqrt(|V| Var) from interpolation"),
    **_THEORY,
    **{f"{name}_error": (dims, f"error of {name}") for name, (dims, _) in _THEORY.items()},
    "curve_sweep": ("curve", "line that the curve's point lies on"),
    "curve_position": ("curve", "value of the swept parameter"),
    "curve_gamma": ("curve", "Dobrushin coefficient"),
    "curve_mean": ("curve statistic", "E f"),
    "curve_limit_mean": ("curve estimator statistic", "limit of the estimator"),
    "curve_limit_variance": ("curve estimator statistic", "limit of |V| Var of the estimator"),
    "map_x": ("map_x", "second parameter"),
    "map_y": ("map_y", "first parameter"),
    "gain_x": ("gain_x", "second parameter"),
    "gain_y": ("gain_y", "first parameter"),
    "map_gamma": ("map_y map_x", "Dobrushin coefficient"),
    "map_gain": ("gain_y gain_x statistic", "B(f, f) over the efficiency bound"),
    "map_gain_error": ("gain_y gain_x statistic", "error of map_gain"),
    "map_correlation": (
        "gain_y gain_x statistic true_parameter",
        "correlation, under B, of f with each orthonormalised potential",
    ),
    "example": ("theta example_row example_column", "a sample field"),
}


def stored_name(column: str) -> str:
    """What a dataset calls a column of `EstimatorSet`, whose own names it needs for the truth."""
    renamed = {"value": "estimate", "value_error": "estimate_error", "gamma": "gamma_hat"}
    if column.startswith("theta") and column not in ("theta_stderr", "theta_lower", "theta_upper"):
        # A label's settings may hold a slash, which netCDF reads as a group.
        return column.replace("theta", "theta_hat", 1).replace("/", "_")
    return renamed.get(column, column)


def open_study(path: str | PathLike[str]) -> "xr.Dataset":
    """Open a study's dataset lazily, whichever release up to this one wrote it."""
    import xarray as xr  # Jobs that only write datasets are quicker without it.

    try:
        dataset = xr.open_dataset(path, engine="netcdf4", cache=False)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    version = dataset.attrs.get("format_version")
    if "study" in dataset.attrs and version in range(1, FORMAT_VERSION + 1):
        return dataset
    dataset.close()
    if "study" not in dataset.attrs:
        raise InputError(f"{path} is not the dataset of a study")
    raise InputError(
        f"{path} has format {version}; upgrade gibbsfield, which reads {FORMAT_VERSION}"
    )


def netcdf(path: str | PathLike[str], mode: str = "r") -> Any:
    """Open a file with netCDF4 itself, which loads in a fifth of xarray's time."""
    import netCDF4

    return netCDF4.Dataset(path, mode)  # type: ignore[arg-type]
