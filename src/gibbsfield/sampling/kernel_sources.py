"""Which of the package's files a kernel reads, found by following the names in its source."""

import ast
from collections import defaultdict
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

Name = tuple[str, str]  # a module, and a name at its top level
_EVERYTHING = "*"  # stands for all of a module's names
_EFFECTS = ""  # stands for a module's statements that bind no name, such as `TABLE[0] = x`


def files_read(module: str, function: str) -> set[Path]:
    """The function's file, and those of every helper and constant that it can reach."""
    sources: dict[Path, bytes] = {}
    reached: set[Name] = set()
    waiting = {(module, function)}
    while waiting:
        module, name = waiting.pop()
        reached.add((module, name))
        if file := _file(module):
            if file not in sources:
                sources[file] = file.read_bytes()
            uses = _uses(module, file, sources[file])
            waiting |= (uses[name] | uses[_EFFECTS]) - reached
    return set(sources)


@cache
def _file(module: str) -> Path | None:
    """None for another library's module."""
    package, *parts = module.split(".")
    if package != PACKAGE.name:
        return None
    path = PACKAGE.joinpath(*parts)
    return next(filter(Path.is_file, [path / "__init__.py", path.with_suffix(".py")]), None)


@cache
def _uses(module: str, file: Path, source: bytes) -> dict[str, set[Name]]:
    """For each name of a module, the names that its definition mentions."""
    uses: dict[str, set[Name]] = defaultdict(set)
    package = ".".join(file.parent.relative_to(PACKAGE.parent).parts)
    for statement in ast.parse(source).body:
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bound = [statement.name]
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            bound = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        else:
            bound = []
        for target in bound or [_EFFECTS]:
            uses[target] |= {(module, name.id) for name in names}
        for node in nodes:
            for target, origin in _imported(node, package):
                uses[target].add(origin)
    uses[_EVERYTHING] = {(module, name) for name in uses}
    return uses


def _imported(node: ast.AST, package: str) -> list[tuple[str, Name]]:
    """The names that an import binds, each with its origin."""
    origins = []
    if isinstance(node, ast.Import):
        for alias in node.names:
            origins.append((alias.asname or alias.name.split(".")[0], (alias.name, _EVERYTHING)))
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            submodule = f"{module}.{alias.name}"
            origin = (submodule, _EVERYTHING) if _file(submodule) else (module, alias.name)
            origins.append((alias.asname or alias.name, origin))
    return origins
