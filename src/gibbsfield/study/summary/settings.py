"""What a dataset, or its summary, records of how the study was set up."""

import json
from typing import Any

import xarray as xr


def setting(study: xr.Dataset, key: str) -> Any:
    """One entry of the study's config; None if the release that wrote it had no such key."""
    return json.loads(study.attrs["config"]).get(key)


def outcome_names(study: xr.Dataset) -> list[str]:
    """What each code of `outcome` stands for."""
    return study["outcome"].attrs["flag_meanings"].lower().split()


def is_misspecified(study: xr.Dataset) -> bool:
    return study.attrs["fitted_model"] != study.attrs["model"]


def beyond_dobrushin(study: xr.Dataset) -> list[str]:
    """The θ with γ ≥ 1, in a study that asked for them. Chains need not ask: they mix at any γ."""
    if not setting(study, "beyond_dobrushin"):
        return []
    return study["theta"].values[study["gamma"].values >= 1].tolist()
