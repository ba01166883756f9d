"""The traits of a user's estimators that tables and figures read. A dataset keeps them, since it
is drawn without the user's module.
"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gibbsfield import user_code
from gibbsfield.estimators import registry
from gibbsfield.estimators.base import Traits

if TYPE_CHECKING:
    import xarray as xr

_KEPT = ("colour", "marker", "lost_spans", "normal_limit")


def to_store(entries: Sequence[str], folder: user_code.Folder) -> str:
    """The dataset's attribute `traits`, for the entries of a study's `estimators`."""
    own = [registry.resolve(entry, folder) for entry in entries if user_code.is_reference(entry)]
    kept = {each.label: {name: getattr(each.traits, name) for name in _KEPT} for each in own}
    return json.dumps(kept, default=lambda value: np.asarray(value).tolist())


def stored(study: "xr.Dataset", label: str) -> Traits:
    """Those of a built-in estimator, and of any in format 1, come from the registry."""
    kept = json.loads(study.attrs.get("traits", "{}"))
    return Traits(**kept[label]) if label in kept else registry.traits(label)
