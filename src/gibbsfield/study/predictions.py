"""The theory that a study's replicates are compared with."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gibbsfield.api.theory import theory
from gibbsfield.study.design import Design, Theta, theta_id

_RENAMED = {"moments": "true_moments"}
_KEPT = ("mean", "moments", "information", "gradient", "pressure", "entropy")


def predict(
    design: Design, theta: Theta, estimators: Sequence[str], tolerance: float | None
) -> dict[str, Any]:
    """The theory at one θ, under the names that a dataset gives it."""
    fit = None if design.study.fit is None else design.fitted
    options: dict[str, Any] = {"tolerance": tolerance, "fit": fit, "seed": design.seed}
    found = theory(design.model, theta, design.statistics, estimators=estimators, **options)
    values: dict[str, Any] = {"about": {name: found.attrs[name] for name in ("caveat", "engine")}}
    for end in ("", "_error"):
        values |= {_RENAMED.get(name, name) + end: found[name + end].values for name in _KEPT}
        for name, prefix in ("limit_mean", "mean"), ("limit_variance", "var"):
            values[name + end] = np.array([found[f"{prefix}_{e}{end}"].values for e in estimators])
    return values


def members(design: Design, theta: Theta) -> Iterator[tuple[str, Any]]:
    found = predict(design, theta, design.study.estimators, design.study.tolerance)
    return ((f"{theta_id(theta)}/{name}", value) for name, value in found.items())
