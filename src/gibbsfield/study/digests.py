"""Digests of settings and of source code, of which every key in the workflow is made."""

import ast
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from gibbsfield.errors import InputError

PACKAGE = Path(__file__).parents[1]
KEY_LENGTH = 12  # hexadecimal digits: a million configs of one study would not share a key


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:KEY_LENGTH]


def file_digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:KEY_LENGTH]


def code(files: Iterable[Path]) -> dict[str, Any]:
    """Some source files, with a digest that ignores their comments, docstrings and layout."""
    names = sorted(set(map(_name, files)))
    meanings = sorted(_meaning_digest(_file(name).read_bytes()) for name in names)
    return {"files": names, "digest": digest(meanings)}


def with_bytes(described: Mapping[str, Any]) -> dict[str, Any]:
    """Add to `code` a digest of every byte, by which `verify` is spared the parsing."""
    return {**described, "bytes": digest([file_digest(_file(n)) for n in described["files"]])}


def verify(described: Mapping[str, Any]) -> None:
    """A job must not store the results of new code under the key of the old."""
    if with_bytes(described) == described:
        return
    if code(map(_file, described["files"]))["digest"] != described["digest"]:
        raise InputError("the code changed during the run; start the run again")


def _name(file: Path) -> str:
    """A name that holds wherever the package is installed, and wherever the study is moved."""
    if file.is_relative_to(PACKAGE):
        return file.relative_to(PACKAGE).as_posix()
    return f"./{os.path.relpath(file)}"


def _file(name: str) -> Path:
    return Path(name) if name.startswith("./") else PACKAGE / name


@cache
def _parsed(source: bytes) -> ast.Module:
    return ast.parse(source)


@cache
def _meaning_digest(source: bytes) -> str:
    try:
        return digest(_meaning(_parsed(source)))
    except SyntaxError:
        return digest(source.hex())  # Whoever loads the file will say what is wrong with it.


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


def reached_from(files: Iterable[Path], but: Iterable[Path] = ()) -> set[Path]:
    """Some of the package's files, and those that they import, directly or through others."""
    stops = set(but)
    found: set[Path] = set()
    waiting = set(files)
    while waiting:
        file = waiting.pop()
        found.add(file)
        waiting |= _imports(file, file.read_bytes()) - found - stops
    return found


@cache
def _imports(file: Path, source: bytes) -> set[Path]:
    package = ".".join(file.parent.relative_to(PACKAGE.parent).parts)
    found: set[Path | None] = set()
    for node in _statements(_parsed(source)):
        if isinstance(node, ast.Import):
            found |= {_module_file(alias.name) for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                found.add(_module_file(f"{module}.{alias.name}") or _module_file(module))
    return set(filter(None, found))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _module_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != PACKAGE.name:
        return None
    path = PACKAGE.joinpath(*parts)
    return next(filter(Path.is_file, [path / "__init__.py", path.with_suffix(".py")]), None)
