"""Digests of settings and of source code, which tell a current result from a stale one."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# What each stage's output depends on, within the package.
_SOURCES = {
    "numbers": (
        *(
            "model",
            "sampling",
            "windows",
            "engines",
            "fitting",
            "estimators",
            "inference",
            "api/theory.py",
        ),
        *(f"study/{name}.py" for name in ("design", "runner", "records", "predictions", "archive")),
    ),
    "dataset": ("study/gather.py", "study/dataset.py", "study/sketches.py", "study/sweeps.py"),
    "analysis": ("api", "io", "analysis"),
    "presentation": (
        *("study/results", "study/catalogue.py", "style.py"),
        *("analysis", "io/text_tables.py"),
    ),
}


def digest(*parts: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:length]


def _files(stage: str) -> list[Path]:
    """A name that no longer exists is kept, so that reading it fails and a move is noticed."""
    paths = (_PACKAGE / name for name in _SOURCES[stage])
    return sorted(file for path in paths for file in list(path.rglob("*.py")) or [path])


def _meaning(node: Any) -> Any:
    """A syntax tree without docstrings. Empty fields are left out, as Python versions add them."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = ((name, value) for name, value in ast.iter_fields(node) if value not in (None, []))
    return [type(node).__name__, {name: _meaning(value) for name, value in fields}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def source_meaning(file: Path) -> Any:
    return _meaning(ast.parse(file.read_bytes()))


@cache
def code(stage: str) -> str:
    """Changes with a stage's code, but not with its comments, docstrings or layout."""
    return digest(*map(source_meaning, _files(stage)))


@cache
def text(stage: str) -> str:
    """Changes with any byte of a stage's code. Far quicker than `code`."""
    return digest(*(hashlib.sha256(file.read_bytes()).hexdigest() for file in _files(stage)))
