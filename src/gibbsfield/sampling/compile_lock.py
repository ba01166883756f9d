"""Let jobs that share numba's cache compile each kernel once."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from numba.core import event

from gibbsfield.sampling.cache import cache_folder


class _Turns(event.Listener):
    """Holds a file's lock while numba holds its own, which a kernel's helpers take again."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._depth = 0

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            with suppress(OSError):
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            with suppress(OSError):
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)


def lock_numba_compilation() -> None:
    """Extend numba's compiler lock over processes: one compiles a kernel, and the others load it.

    The lock lies in the cache, so that jobs with separate caches never wait for each other. It
    dies with its process. Where the file system has no locks, each job compiles alone.
    """
    lock = cache_folder(Path(__file__).parent) / "compiling.lock"
    with suppress(OSError):
        event.register("numba:compiler_lock", _Turns(os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)))
