"""Which Python files are a user's own, and which of them their code brings in as it runs."""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_LIBRARIES = [Path(__file__).resolve().parent, Path(sysconfig.get_path("stdlib")).resolve()]
_INSTALLED = {"site-packages", "dist-packages"}

_watchers: list[set[str]] = []
_brought_in: set[Path] = set()  # by any user's code so far


def is_own(file: Path) -> bool:
    """Whether a file is neither Python's, nor this package's, nor an installed library's."""
    return _INSTALLED.isdisjoint(file.parts) and not any(
        map(file.resolve().is_relative_to, _LIBRARIES)
    )


@contextmanager
def watching() -> Iterator[set[Path]]:
    """Gives a set that afterwards holds the user's files that were run, by whatever means."""
    _listen()
    names: set[str] = set()
    files: set[Path] = set()
    _watchers.append(names)
    try:
        yield files
    finally:
        _watchers.pop()
        run = (Path(name).resolve() for name in names if name.endswith(".py"))
        files.update(file for file in run if file.is_file() and is_own(file))
        _brought_in.update(files)


def forget_modules() -> None:
    """Make the user's modules run again when next imported, so that `watching` sees them all."""
    file_names = {file.name for file in _brought_in}
    packages = set()
    for name, module in list(sys.modules.items()):
        # Asking for the attribute could wake a library's lazy module.
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and Path(file).name in file_names and Path(file).resolve() in _brought_in:
            packages.add(name.partition(".")[0])
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            del sys.modules[name]


@cache
def _listen() -> None:
    """Python raises the audit event `exec` for each module that it runs. A hook stays for good."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            for names in _watchers:
                names.add(getattr(arguments[0], "co_filename", ""))

    sys.addaudithook(note)
