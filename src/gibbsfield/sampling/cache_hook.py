"""Hand numba this package's cache locator, before any kernel is defined.

numba takes a third of a second to import, so the locator waits until someone else imports it.
Kernels then need nothing but `njit(cache=True)`, wherever in the package they are.
"""

import sys
import time
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_CLOCK_TICK = 10**7  # nanoseconds by which the times that files carry may lag
# A module in memory may be older than its file, if that changes after this moment.
IMPORTED_AT = time.time_ns() - _CLOCK_TICK
_CACHING = "numba.core.caching"


def manage_kernel_cache() -> None:
    if _CACHING in sys.modules:
        _add_locator(sys.modules[_CACHING])
    else:
        sys.meta_path.insert(0, _Finder())


def _add_locator(caching: ModuleType) -> None:
    from gibbsfield.sampling.cache import KernelLocator  # here, so that `--help` never loads it

    caching.CacheImpl._locator_classes.insert(0, KernelLocator)


class _Finder:
    """Finds numba's caching module as Python would, and leaves every other import alone."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _CACHING else None
        if spec is not None:
            spec.loader = _Loader(name, str(spec.origin))
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_locator(module)
