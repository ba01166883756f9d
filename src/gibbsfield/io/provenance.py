"""What an output records about its making. Nothing here depends on the time or the machine."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

# 2: a study's replicates are in double precision, where format 1 had single.
FORMAT_VERSION = 2
NUMERICAL_LIBRARIES = ("numpy", "numba", "scipy")  # another version may give other numbers


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("gibbsfield", *NUMERICAL_LIBRARIES, "xarray")}


def provenance(**extra: Any) -> dict[str, Any]:
    """Attributes for netCDF, which holds neither mappings nor None."""
    plain = {
        name: json.dumps(value) if isinstance(value, dict) else value
        for name, value in extra.items()
        if value is not None
    }
    return {"format_version": FORMAT_VERSION, "versions": json.dumps(versions())} | plain
