"""Compiled kernels are kept, follow the code, and work where they cannot be kept."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

import gibbsfield
from gibbsfield.sampling.cache import KernelLocator
from gibbsfield.sampling.kernel_sources import PACKAGE, files_read

# A kernel that reads a helper's file, and through it a constant's file, but not the fourth.
FILES = {
    "constant.py": "DIGIT = 1",
    "helper.py": """
from numba import njit
from gibbsfield import constant
TENS = 10 * constant.DIGIT
@njit
def tens(): return TENS + 0
""",
    "kernel.py": """
from numba import njit
from .helper import tens
from gibbsfield.unread import UNREAD
def plain(): return UNREAD
@njit(cache=True)
def kernel(): return tens()
""",
    "unread.py": "UNREAD = 1",
}
CALL = "from gibbsfield.kernel import kernel; print(kernel(), len(kernel.stats.cache_hits))"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed copy of the package, with the files above."""
    copy = tmp_path / "gibbsfield"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (copy / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # bytecode misses edits within a second
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return copy


def run(program, **environment):
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | environment)
    return output.decode().strip()


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_kernel_is_compiled_again_when_a_file_that_it_reads_changes(package):
    assert run(CALL) == "10 0"
    edit(package / "unread.py", "1", "2")
    assert run("import numba;" + CALL) == "10 1"
    edit(package / "helper.py", "+ 0", "+ 3")
    assert run(CALL) == "13 0"
    edit(package / "constant.py", "1", "2")
    assert run(CALL) == "23 0"


def test_a_session_that_outlives_an_edit_leaves_no_old_kernel(package):
    session = "from gibbsfield import constant; open(constant.__file__, 'w').write('DIGIT = 2');"
    assert run(session + CALL) == "10 0"
    assert run(CALL) == "20 0"


def test_no_cache_folder_can_be_written(package, tmp_path):
    # A file in a folder's place stops the superuser too, which permissions would not.
    file = package / "__pycache__"
    file.touch()
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(file))
    assert run(CALL, TMPDIR=str(temporary), **blocked) == "10 0"
    assert not list(temporary.iterdir())


def test_jobs_that_start_together_compile_a_kernel_once(package, tmp_path):
    program = (
        "from gibbsfield.sampling.compile_lock import lock_numba_compilation as lock; lock();"
        "import gibbsfield.kernel; print(flush=True); input();" + CALL
    )
    chosen = tmp_path / "chosen"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(chosen)}, "bufsize": 0}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    jobs = [subprocess.Popen([sys.executable, "-c", program], **options, **pipes) for _ in range(2)]
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        job.stdin.write(b"go\n")
    assert sorted(job.communicate()[0] for job in jobs) == [b"10 0\n", b"10 1\n"]
    assert list(chosen.rglob("*.nbc"))
    assert not list(package.rglob("*.nbc"))


def test_other_code_keeps_numbas_own_cache():
    assert KernelLocator.from_function(edit, __file__) is None


def test_every_kernel_names_the_files_of_the_compiled_functions_that_it_calls():
    kernels = []
    for file in PACKAGE.rglob("*.py"):
        if "numba" in file.read_text():
            name = ".".join(file.relative_to(PACKAGE).with_suffix("").parts)
            module = import_module(f"{gibbsfield.__name__}.{name}")
            kernels += [item for item in vars(module).values() if isinstance(item, Dispatcher)]
    cached = [kernel for kernel in kernels if kernel.stats.cache_path]
    assert len(cached) > 10
    for kernel in cached:
        assert isinstance(kernel._cache._impl.locator, KernelLocator)
        function = kernel.py_func
        files = files_read(function.__module__, function.__name__)
        for name in function.__code__.co_names:
            home = getattr(function.__globals__.get(name), "__module__", "")
            if home.startswith("gibbsfield"):
                assert Path(sys.modules[home].__file__) in files
