"""The theory that a study's replicates are compared with."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gibbsfield.api.theory import theory
from gibbsfield.errors import InputError, SamplingError
from gibbsfield.study.chunks import Chunk
from gibbsfield.study.parameters import Theta, label
from gibbsfield.study.simulation import Simulation

_LIMITS = ("limit_mean", "limit_variance")
_OTHERS = ("mean", "moments", "information", "gradient", "pressure", "entropy")
_RENAMED = {"moments": "true_moments"}  # a dataset's `moments` are those of the replicates


def predict(
    simulation: Simulation, theta: Theta, estimators: Sequence[str] | None, tolerance: float | None
) -> dict[str, Any]:
    """The theory at one θ, under the names that a dataset gives it.

    With None for `estimators`, the limits are of the study's own. They are NaN if its fields come
    from a generator, since the theory speaks of the model's fields alone.
    """
    settings = simulation.settings
    try:
        found = theory(
            simulation.model,
            theta,
            simulation.statistics,
            estimators=estimators or simulation.estimators,
            tolerance=tolerance,
            fit=None if settings.fit is None else simulation.fitted,
            seed=simulation.seed,
        )
    except (InputError, SamplingError) as error:
        raise InputError(f"at {label(simulation.model, theta)}: {error}") from None
    labels = estimators or [estimator.label for estimator in simulation.estimators]
    found = found.sel(estimator=list(labels))
    values: dict[str, Any] = {"about": {name: found.attrs[name] for name in ("caveat", "engine")}}
    for name in (*_OTHERS, *_LIMITS):
        for ending in ("", "_error"):
            value = found[name + ending].values
            if name in _LIMITS and estimators is None and settings.generator is not None:
                value = np.full_like(value, np.nan)
            values[_RENAMED.get(name, name) + ending] = value
    return values


def archive_entries(
    simulation: Simulation, chunk: Chunk, tolerance: float | None
) -> Iterator[tuple[str, Any]]:
    """The entries of a chunk of theory, named as `archive` says."""
    for place, theta in enumerate(chunk.thetas):
        for name, value in predict(simulation, theta, None, tolerance).items():
            yield f"{place}/{name}", value
