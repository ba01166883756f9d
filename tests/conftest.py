"""Keep the tests quick, above all when several processes run them (`pytest -n auto`)."""

import gc

import pytest
from threadpoolctl import threadpool_limits

from gibbsfield.sampling.compile_lock import lock_numba_compilation
from gibbsfield.study.jobs import OBJECTS_BETWEEN_COLLECTIONS


def pytest_configure():
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    lock_numba_compilation()  # One process compiles a kernel, and the others load it.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process: a file's, and those of the plain run."""
    for item in items:
        shares_the_run = "reference" in item.fixturenames and item.path.parent.name == "workflow"
        item.add_marker(pytest.mark.xdist_group("workflow" if shares_the_run else item.path.stem))


def pytest_collection_finish():
    """Every library is loaded by now."""
    gc.freeze()
    threadpool_limits(1)  # Idle BLAS threads spin, and take the core of another process.
