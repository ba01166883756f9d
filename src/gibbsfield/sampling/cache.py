"""Where this package's compiled kernels are kept, and under which names.

numba looks only at the file that defines a kernel, though the machine code also holds the helpers
and constants that come from other files. Here a kernel's name carries a digest of them all.
"""

import atexit
import hashlib
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import FunctionType

from gibbsfield.sampling.cache_hook import IMPORTED_AT
from gibbsfield.sampling.kernel_sources import PACKAGE, files_read

_DIGEST_LENGTH = 16  # hexadecimal digits: 64 bits never meet by chance, and paths stay short


class KernelLocator:
    """One of numba's cache locators (`numba.core.caching`). It declines other people's code."""

    def __init__(self, function: FunctionType, file: str) -> None:
        self._py_file = file  # numba's warnings read this name
        self._folder = cache_folder(Path(file).parent)
        self._line = function.__code__.co_firstlineno
        outermost = function.__qualname__.partition(".")[0]
        self._digest = _digest(files_read(function.__module__, outermost))

    @classmethod
    def from_function(cls, function: FunctionType, file: str) -> "KernelLocator | None":
        return cls(function, file) if Path(file).is_relative_to(PACKAGE) else None

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        """A stamp alone is not enough: numba renews its index before the code that it lists."""
        return f"{self._line}-{self._digest}"


def _digest(files: set[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(file.read_bytes())
        if file.stat().st_ctime_ns > IMPORTED_AT:
            # This process may hold the file's older code, so no other may use what it compiles.
            digest.update(str(IMPORTED_AT).encode())
    return digest.hexdigest()[:_DIGEST_LENGTH]


@cache
def cache_folder(sources: Path) -> Path:
    """For the kernels in a folder: the first of numba's usual places that can be written."""
    chosen = sys.modules["numba.core.config"].CACHE_DIR  # NUMBA_CACHE_DIR
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # Several installations may share a cache.
    name = f"{sources.name}_{hashlib.sha256(bytes(sources)).hexdigest()[:_DIGEST_LENGTH]}"
    folders = [Path(chosen, name)] if chosen else []
    folders += [sources / "__pycache__", Path(user, "numba", name)]
    return next(filter(_writable, folders), None) or _temporary_folder()


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="gibbsfield-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
