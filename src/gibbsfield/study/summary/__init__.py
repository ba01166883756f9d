"""Reduce a study's dataset to a small file, from which its tables and figures are made."""

import json
from collections.abc import Sequence
from os import PathLike

import numpy as np
import xarray as xr

from gibbsfield.errors import InputError
from gibbsfield.io.atomic import replacing
from gibbsfield.study import outputs
from gibbsfield.study.dataset import open_study
from gibbsfield.study.summary import limits, measures, theta_hat
from gibbsfield.study.summary.scenario import Scenario
from gibbsfield.study.summary.settings import is_misspecified, setting

Pathlike = str | PathLike[str]

# A variable by which to tell that a dataset holds each `record`, and each kind of extra theory.
_RECORDED = {"likelihood_ratio": "log_likelihood_ratio", "density": "density_error"}
_EXTRA_THEORY = {"curves": "curve_mean", "gain_map": "map_gain", "fields": "example"}


def summarise(
    dataset_path: Pathlike, summary_path: Pathlike, show: Sequence[str] | None = None
) -> None:
    """Keep the design and the theory, and replace the replicates by measures of them.

    `show` lists the outputs to prepare for; by default, those of the study's config.
    """
    # A measure that is not defined, such as the gain of a constant, is NaN.
    with open_study(dataset_path) as dataset, np.errstate(all="ignore"):
        if show is None:
            show = setting(dataset, "show")
        _check(dataset, show)
        summary = dataset.drop_dims("replicate").load().drop_encoding()
        # With the design in memory, a scenario reads nothing but replicates from the file.
        source = dataset.assign(summary.data_vars)
        asked = [each for output in outputs.built_in(show) for each in output.measures]
        summary.update(_in_every_scenario([*measures.ALWAYS, theta_hat.accuracy, *asked], source))
        summary.update(limits.compare(summary))
    summary.attrs["show"] = json.dumps(list(show))
    with replacing(summary_path) as partial:
        summary.to_netcdf(partial, engine="netcdf4")


def load(summary_path: Pathlike) -> xr.Dataset:
    return xr.load_dataset(summary_path, engine="netcdf4")


def _check(dataset: xr.Dataset, show: Sequence[str]) -> None:
    """A kept dataset may have been made for other outputs than the config now shows."""
    contents = outputs.Contents(
        estimators=dataset["estimator"].values.tolist(),
        record=[record for record, variable in _RECORDED.items() if variable in dataset],
        intervals=bool(dataset["interval_replicates"].any()),
        dim=dataset.sizes["axis"],
        parameters=dataset.sizes["true_parameter"],
        misspecified=is_misspecified(dataset),
    )
    try:
        outputs.check_needs(show, contents)
        for part in outputs.extra_theory(show):
            if _EXTRA_THEORY[part] not in dataset:
                raise InputError(f"it was made without {part} in show; simulate it again")
    except InputError as error:
        raise InputError(f"the dataset of {dataset.attrs['study']!r}: {error}") from None


def _measured(wanted: Sequence[measures.Measure], scenario: Scenario) -> measures.Measures:
    return {name: each for measure in wanted for name, each in measure(scenario).items()}


def _in_every_scenario(wanted: Sequence[measures.Measure], dataset: xr.Dataset) -> xr.Dataset:
    grid = (dataset.sizes["theta"], dataset.sizes["side"])
    found = [_measured(wanted, Scenario(dataset, theta, side)) for theta, side in np.ndindex(grid)]
    variables = {}
    for name, (own_dims, first) in found[0].items():
        dims = ("theta", "side", *own_dims)
        values = np.array([each[name][1] for each in found])
        values = values.reshape(*grid, *values.shape[1:])
        if isinstance(first, tuple):
            variables[name] = (dims, values[:, :, 0])
            variables[f"{name}_mcse"] = (dims, values[:, :, 1])
        else:
            variables[name] = (dims, values)
    return xr.Dataset(variables)
