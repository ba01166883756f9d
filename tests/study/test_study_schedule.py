import os
import subprocess
import sys
from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gibbsfield.study import archive, fingerprint
from gibbsfield.study.chunks import Chunk, Range, Shelf
from gibbsfield.study.config import parse
from gibbsfield.study.design import theta_id
from gibbsfield.study.schedule import Schedule

STUDY = {
    "name": "a",
    "model": "ising",
    "theta": {"coupling": [0.1, 0.2]},
    "statistics": {"f": "x[0,0]*x[1,1]"},
    "sides": [8, 16],
    "replicates": 1000,
}


def files(folder, top=None, **changes):
    config = {"results": str(folder), "studies": [STUDY | changes]} | (top or {})
    return Schedule(parse(config)).studies["a"]


def replicates_in(paths):
    return Counter(
        (theta, side, number)
        for chunk in (Chunk.named(path.stem) for path in paths)
        for theta, (side, start, stop) in product(chunk.thetas, chunk.ranges)
        for number in range(start, stop)
    )


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10))), st.integers(1, 40))
def test_a_cover_takes_each_replicate_once_and_misses_none_that_exists(held, count):
    chunks = [Chunk(("t",), (Range(8, start, start + size),)) for start, size in held]
    existing = {number for start, size in held for number in range(start, start + size)}
    seen = []
    for part, chunk in Shelf(chunks).cover("t", 8, count):
        numbers = range(part.start, part.stop)
        seen += numbers
        if chunk is None:
            assert not existing & set(numbers)
        else:
            assert set(numbers) <= set(range(*chunk.ranges[0][1:]))
    assert seen == list(range(count))


@pytest.mark.parametrize("sizing", [{}, {"chunk_replicates": 300}, {"chunk_seconds": 0.01}])
def test_a_longer_study_plans_exactly_what_is_new(tmp_path, sizing):
    first = files(tmp_path, sizing)
    for path in first.chunks + first.theory:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    longer = files(tmp_path, theta={"coupling": [0.2, 0.25]}, sides=[8, 16, 32], replicates=1500)
    wanted = product(map(theta_id, [(0.0, 0.2), (0.0, 0.25)]), [8, 16, 32], range(1500))
    new = replicates_in(path for path in longer.chunks if not path.exists())
    assert new == Counter(wanted) - replicates_in(first.chunks)
    assert [path.stem for path in longer.theory if not path.exists()] == [theta_id((0.0, 0.25))]


@pytest.mark.parametrize(
    "change",
    [
        {"model": "autologistic"},
        {"fit": "anisotropic"},
        {"statistics": {"f": "x[0,0]*x[1,2]"}},
        {"estimators": ["empirical", "pseudo"]},
        {"boundary": "periodic"},
        {"window": {"missing": 0.1}},
        {"shift": {"field": 1}},
        {"level": 0.9},
        {"intervals": "all"},
        {"top": {"seed": 2}},
    ],
)
def test_what_changes_a_replicate_changes_its_file(tmp_path, change):
    assert files(tmp_path, **change).design.chunk_key != files(tmp_path).design.chunk_key


@pytest.mark.parametrize("change", [{"title": "A"}, {"show": []}, {"check": False}])
def test_presentation_changes_the_dataset_but_no_chunk(tmp_path, change):
    before, after = files(tmp_path), files(tmp_path, **change)
    assert (after.chunks, after.theory) == (before.chunks, before.theory)
    assert after.fingerprint != before.fingerprint


def test_a_big_study_is_hundreds_of_jobs_that_ask_for_more_on_retry(tmp_path):
    theta = {"field": [0, 0.1, 0.2], "coupling": [0.02 * step for step in range(10)]}
    big = files(tmp_path, theta=theta, sides=[16, 32, 64, 128, 256], replicates=10**7)
    assert 200 < len(big.chunks) < 1000
    assert max(len(path.name) for path in big.chunks) < 190
    work = big.chunk_work(big.chunks[0].stem)
    assert work.seconds / 60 < work.minutes(1) < work.minutes(2)
    assert work.memory(1) < min(work.memory(2), 2000)


def test_the_digest_of_code_ignores_what_cannot_change_a_number(tmp_path):
    def meaning(text):
        (tmp_path / "a.py").write_text(text)
        return fingerprint.source_meaning(tmp_path / "a.py")

    plain = meaning("def f(x):\n    return x + 1\n")
    assert meaning('"""Why."""\ndef f(x):\n    """How."""\n    return (x+1)  # So.\n') == plain
    assert all(meaning(f"def f(x):\n    return x + {n}\n") != plain for n in ("0", "1.0", "None"))


def test_a_cut_or_altered_archive_is_found(tmp_path):
    path = tmp_path / "a.npz"
    archive.write(path, [("numbers", [1.0, 2.0]), ("about", {"a": 1})])
    whole = path.read_bytes()
    assert archive.intact(path)
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        assert not archive.intact(path)
    at = whole.index(b"\xf0\x3f")
    path.write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
    assert not archive.intact(path)


def test_jobs_that_start_together_compile_a_kernel_once(tmp_path):
    (tmp_path / "kernel.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(): return 7")
    program = (
        "from gibbsfield.study.compile_lock import take_turns; import kernel; take_turns();"
        "print(flush=True); input(); kernel.f(); print(len(kernel.f.stats.cache_misses))"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    jobs = [subprocess.Popen([sys.executable, "-c", program], **options, **pipes) for _ in "ab"]
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        job.stdin.write(b"go\n")
    assert sorted(int(job.communicate()[0]) for job in jobs) == [0, 1]
