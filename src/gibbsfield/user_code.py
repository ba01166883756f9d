"""A user's own functions, named as `module:function(setting=value)`.

The module is a Python file beside the config. This serves estimators, generators and outputs.
"""

import ast
import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from gibbsfield import user_files
from gibbsfield.calls import call_label, read_call
from gibbsfield.errors import InputError

Folder = str | PathLike[str]

_REFERENCE = re.compile(r"\s*(?P<module>\w+(?:\.\w+)*)\s*:(?P<call>.*)", re.DOTALL)
_IMPORTERS = ("import_module", "__import__")


class UserCodeError(InputError):
    """An exception in a user's function. The message names the file and the line."""


@dataclass(frozen=True)
class UserFunction:
    """A user's function with its settings. `label` is the reference without its module."""

    label: str
    name: str
    function: Callable[..., Any]
    settings: Mapping[str, Any]
    file: Path

    def __call__(self, *arguments: Any) -> Any:
        with naming_the_line(self.label):
            return self.function(*arguments, **self.settings)


def is_reference(text: Any) -> bool:
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def label_of(text: str) -> str:
    """How results name a reference, or a built-in with its settings."""
    found = _REFERENCE.fullmatch(text)
    return call_label(found["call"] if found else text)


def plain_label(text: str) -> str:
    """`label_of`, spelled one way whatever the spaces, the quotes and the order of the settings."""
    label = label_of(text)
    call = read_call(label)
    if call.arguments or not call.settings:
        return label
    settings = ", ".join(f"{name}={call.settings[name]!r}" for name in sorted(call.settings))
    return f"{call.name}({settings})"


def plain_entry(text: str) -> str:
    """`plain_label`, after the module if the text names one."""
    found = _REFERENCE.fullmatch(text)
    return f"{found['module']}:{plain_label(text)}" if found else plain_label(text)


def load(reference: str, folder: Folder = ".") -> UserFunction:
    """Run the module, once for each content that it has, and find the function in it."""
    file = _module_file(reference, folder)
    label = label_of(reference)
    call = read_call(label)
    if call.arguments or not call.name.isidentifier():
        raise InputError(
            f"cannot read {reference!r}; write module:function, with any settings by name and as "
            "plain values, as in methods:mixed(weight=0.25)"
        )
    function = getattr(_run_module(file, Path(folder).resolve()), call.name, None)
    if not callable(function):
        raise InputError(f"{file} has no function {call.name!r}")
    if unknown := set(call.settings) - accepted_settings(function, call.settings):
        raise InputError(f"{call.name} in {file} has no setting {', '.join(sorted(unknown))}")
    return UserFunction(label, call.name, function, call.settings, file)


def accepted_settings(function: Callable[..., Any], offered: Mapping[str, Any]) -> set[str]:
    """Those of the offered names that the function takes after its first argument."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return set(offered)
    return set(offered) & {parameter.name for parameter in parameters}


def source_files(reference: str, folder: Folder = ".") -> list[Path]:
    """The user's files that loading the module runs, and those that their functions import."""
    module = _module_file(reference, folder)
    folder = Path(folder).resolve()
    user_files.forget_modules()
    with user_files.watching() as loaded:
        _run_module(module, folder)
    # The module may have put folders of its own on the path.
    on_path = (Path(entry).resolve() for entry in sys.path)
    roots = {folder, *(entry for entry in on_path if entry.is_relative_to(folder))}
    found: set[Path] = set()
    waiting = [module, *loaded]
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            for root in roots:
                waiting += filter(user_files.is_own, _imported_files(file, root))
    return sorted(found)


@contextmanager
def naming_the_line(label: str) -> Iterator[None]:
    """Turn an exception that passed through a user's code into one that says where."""
    try:
        yield
    except UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        place = _users_line(error)
        if place is None:
            raise
        raise UserCodeError(
            f"{label} failed at {place}: {type(error).__name__}: {error}"
        ) from error


def _users_line(error: BaseException) -> str | None:
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        # Compiled extensions and frozen modules report names that are not files.
        is_source = file.is_absolute() or frame.filename in ("<stdin>", "<string>")
        if is_source and user_files.is_own(file):
            return f"{file}, line {frame.lineno}"
    return None


def _module_file(reference: str, folder: Folder) -> Path:
    found = _REFERENCE.fullmatch(reference)
    if found is None:
        raise InputError(f"cannot read {reference!r}; write module:function")
    module = found["module"].removesuffix(".py")
    file = Path(Path(folder).resolve(), *module.split(".")).with_suffix(".py")
    if not file.is_file():
        raise InputError(f"{reference!r} needs the file {file}, which does not exist")
    return file


def _run_module(file: Path, folder: Path) -> ModuleType:
    """The module is named by its path and content, so that neither an edit nor another study's
    module of the same name is ever mistaken for it.
    """
    source = file.read_bytes()
    name = f"{file.stem}_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for the modules that this one imports
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        module.__package__ = ".".join(file.parent.relative_to(folder).parts)  # for `from . import`
        try:
            with naming_the_line(f"loading {file.name}"), user_files.watching():
                exec(compile(source, file, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _imported_files(file: Path, folder: Path) -> Iterator[Path]:
    with naming_the_line(f"loading {file.name}"):
        tree = ast.parse(file.read_bytes(), file)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            root = folder
            modules = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            root = file.parents[node.level - 1] if node.level else folder
            package = node.module.split(".") if node.module else []
            modules = [[*package, alias.name] for alias in node.names]
        elif name := _imported_by_call(node):
            root = folder
            modules = [name.split(".")]
        else:
            continue
        for parts in modules:
            for depth in range(1, len(parts) + 1):
                stem = Path(root, *parts[:depth])
                yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))


def _imported_by_call(node: ast.AST) -> str | None:
    """The module that a call such as `importlib.import_module("helpers")` names."""
    match node:
        case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
            return name if ast.unparse(function).endswith(_IMPORTERS) else None
    return None
