"""Efficient estimation of local statistics in lattice Gibbs fields."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

# This finds numba a cache folder, which must happen before any kernel is defined.
from gibbsfield import sampling  # noqa: F401

# The public names are those that __init__.pyi imports, where type checkers and editors find them.
# Each loads on first use, so that the command line starts without numpy or numba.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_HOMES = {
    alias.name: statement.module
    for statement in _STUB.body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
