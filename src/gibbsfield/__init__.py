"""Efficient estimation of local statistics in lattice Gibbs fields."""

from importlib import import_module
from typing import Any

# This finds numba a cache folder, which must happen before any kernel is defined.
from gibbsfield import sampling  # noqa: F401

# Names load on first use, so that the command line starts without numpy or numba.
_MODULES = {
    "errors": ("InputError", "LimitError", "SamplingError"),
    "model.model": ("Model",),
    "model.states": ("Interval",),
    "model.local": ("LocalFunction", "as_function"),
    "model.vacuum": ("vacuum_form", "equivalent"),
    "model.symmetry": ("Symmetry", "invariant"),
    "model.families": (
        *("ising", "autologistic", "anisotropic", "second_order", "potts", "pairwise"),
        *("independent", "markov", "reversible", "sieve"),
    ),
    "estimators.plugin.density": ("estimate_density",),
    "estimators.base": ("Estimate", "estimator"),
    "estimators.batch": ("Batch",),
    "io.readers": ("read_fields",),
    "api.theory": ("theory", "canonical_gradient"),
    "api.sample": ("sample",),
    "api.estimate": ("estimate",),
    "api.compare": ("compare",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
