"""After a fault, the documented restart gives the same bytes as a run without one."""

import pytest
from workflow.project import jobs_of


def test_a_killed_job_leaves_no_verdict_and_no_stale_table(finished):
    finished.study["replicates"] = 1200
    run = finished.start()
    next(job for job, command in jobs_of(run) if "simulate" in command).kill()
    assert run.wait() != 0
    assert not finished.products()


@pytest.mark.parametrize("stage", ["simulate", "gather"])
def test_a_write_that_runs_out_of_room(finished, stage):
    """A limit on the size of files fails a write part-way, as a full disk does, without root."""
    (chunk,) = finished.chunks()
    room = chunk.stat().st_size * 9 // 10
    finished.dataset.unlink()
    if stage == "simulate":
        chunk.unlink()
    output = finished.gather(code=1, largest_file=room)
    assert f"A job of the rule {stage} failed" in output
    assert "File too large" in output or "is the disk full?" in output
    assert "Traceback" not in output
    assert not finished.dataset.exists()
    assert not list(finished.results.rglob(".partial*"))


def test_a_corrupt_chunk_is_named_and_a_truncated_one_is_made_again(reference, finished):
    (chunk,) = finished.chunks()
    whole = chunk.read_bytes()
    middle = len(whole) // 2
    chunk.write_bytes(whole[:middle] + bytes(8) + b"damage" + whole[middle + 14 :])
    finished.dataset.unlink()
    output = finished.gather(code=1)
    assert f"removed the damaged {chunk.relative_to(finished.folder)}" in output
    assert not finished.dataset.exists()
    chunk.parent.mkdir(parents=True, exist_ok=True)
    chunk.write_bytes(whole[:middle])
    finished.gather()
    assert finished.dataset.read_bytes() == reference.dataset.read_bytes()
