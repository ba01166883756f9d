import shlex
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from study.in_process import CHAIN, PLANE, make, schedule

from gibbsfield.errors import InputError
from gibbsfield.study import archive, digests
from gibbsfield.study.chunks import Chunk, ChunkIndex, Range
from gibbsfield.study.scheduling import keys
from gibbsfield.study.scheduling.run import RUN_VARIABLE, Run

STUDY = PLANE | {"theta": {"coupling": [0.1, 0.2]}, "sides": [8, 16], "replicates": 1000}


def files(folder, top=None, **changes):
    return schedule(folder, STUDY | changes, **(top or {})).run.studies["a"]


def replicates_in(arguments):
    """Each (θ, side, number) that some jobs' arguments ask for."""
    found = Counter()
    for words in arguments:
        thetas = [word for word in words if word.startswith("--theta")]
        ranges = [Range.parse(word) for word in words if word.startswith("--replicates")]
        for theta, (side, start, stop) in product(thetas, ranges):
            found.update((theta, side, number) for number in range(start, stop))
    return found


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10))), st.integers(1, 40))
def test_a_cover_takes_each_replicate_once_and_misses_none_that_exists(held, count):
    ranges = [Range(8, start, start + size) for start, size in held]
    index = ChunkIndex({file: Chunk(((0.1,),), (part,)) for file, part in enumerate(ranges)})
    existing = {number for part in ranges for number in range(part.start, part.stop)}
    seen = []
    for part, file in index.cover((0.1,), 8, count):
        numbers = range(part.start, part.stop)
        seen += numbers
        if file is None:
            assert not existing & set(numbers)
        else:
            assert set(numbers) <= set(range(ranges[file].start, ranges[file].stop))
    assert seen == list(range(count))


def test_a_chunks_name_can_be_read_and_is_its_own():
    one = Chunk(((0.0, -0.25),), (Range(16, 0, 512), Range(32, 512, 1024)))
    assert one.name(["h", "beta"]) == "h=0_beta=-0.25/side16_0-512+side32_512-1024"
    odd = ["../{a}, $b", "β" * 300]
    chunks = [Chunk(((1.0, x),)) for x in (1, 2)] + [Chunk(((1.0, 1), (1.0, x))) for x in (2, 3)]
    names = {chunk.name(odd) for chunk in chunks}
    assert len(names) == len(chunks)
    assert not any("," in name for name in names)
    assert all(len(name) < 120 and shlex.quote(name) == name and "/" not in name for name in names)


@pytest.mark.parametrize("sizing", [{}, {"chunk_replicates": 300}, {"chunk_seconds": 0.01}])
def test_a_longer_study_plans_exactly_what_is_new(tmp_path, sizing):
    first = CHAIN | {"theta": {"coupling": [0.1, 0.2]}, "estimators": ["empirical"]}
    make(tmp_path, first, **sizing)
    done = replicates_in(schedule(tmp_path, first).run.studies["a"].replicates.values())
    longer = first | {"theta": {"coupling": [0.2, 0.25]}, "sides": [64, 32], "replicates": 1500}
    planned = schedule(tmp_path, longer)
    jobs = planned.run.studies["a"].replicates | planned.run.studies["a"].theory
    new = [jobs[file] for file in planned.pending("a")]
    wanted = product(["--theta=0.0,0.2", "--theta=0.0,0.25"], [32, 64], range(1500))
    assert replicates_in(new) == Counter(wanted) - done
    assert [words for words in new if not replicates_in([words])] == [["--theta=0.0,0.25"]]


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
        {"intervals": "all"},
        {"top": {"seed": 2}},
    ],
)
def test_what_changes_a_replicate_changes_its_file(tmp_path, change):
    before = files(tmp_path)
    after = files(tmp_path, **change)
    assert not before.replicates.keys() & after.replicates.keys()
    assert before.summary != after.summary


def test_presentation_changes_the_drawings_and_not_the_dataset(tmp_path):
    make(tmp_path, CHAIN)
    before = schedule(tmp_path, CHAIN).run
    for study, top in [
        ({"title": "A"}, {}),
        ({"labels": {"f": "$f$"}}, {}),
        ({"width": "84mm"}, {}),
        ({}, {"labels": {"f": "$f$"}}),
        ({}, {"style": {"font.size": 9}}),
    ]:
        after = schedule(tmp_path, CHAIN | study, **top).run
        assert "datasets/a.nc" not in after.stale
        assert after.studies["a"].summary == before.studies["a"].summary
        assert after.studies["a"].drawings != before.studies["a"].drawings
    unchecked = schedule(tmp_path, CHAIN | {"check": False}).run
    assert "datasets/a.nc" not in unchecked.stale
    assert unchecked.combined.folder != before.combined.folder


@pytest.mark.parametrize("change", [{"show": ["qq"]}, {"replicates": 550}])
def test_other_outputs_or_fewer_replicates_change_the_dataset_but_no_chunk(tmp_path, change):
    make(tmp_path, CHAIN)
    planned = schedule(tmp_path, CHAIN | change)
    assert not planned.pending("a")
    assert "datasets/a.nc" in planned.run.stale


def test_a_tolerance_changes_the_theory_alone(tmp_path):
    make(tmp_path, CHAIN)
    planned = schedule(tmp_path, CHAIN | {"tolerance": 0.01})
    assert planned.pending("a") == list(planned.run.studies["a"].theory)


def test_a_dataset_never_holds_chunks_of_other_library_versions(tmp_path, monkeypatch):
    make(tmp_path, CHAIN)
    upgraded = keys.versions() | {"numpy": "99"}
    monkeypatch.setattr(keys, "versions", lambda: upgraded)
    unchanged = schedule(tmp_path, CHAIN)
    assert not unchanged.pending("a")
    assert "datasets/a.nc" not in unchanged.run.stale
    longer = schedule(tmp_path, CHAIN | {"replicates": 700})
    assert sum(replicates_in(longer.run.studies["a"].replicates.values()).values()) == 700
    assert set(longer.run.studies["a"].replicates) <= set(longer.pending("a"))


def test_a_big_study_is_hundreds_of_jobs_that_ask_for_more_on_retry(tmp_path):
    theta = {"field": [0, 0.1, 0.2], "coupling": [0.02 * step for step in range(10)]}
    big = STUDY | {"theta": theta, "sides": [16, 32, 64, 128, 256], "replicates": 10**7}
    run = schedule(tmp_path, big).run
    jobs = [run.work[file] for file in run.studies["a"].replicates]
    assert 200 < len(jobs) < 1000
    assert all(job.minutes(1) <= 6 * 60 and job.memory(1) < 2000 for job in jobs)
    assert jobs[0].minutes(2) > 1.9 * jobs[0].minutes(1)
    assert jobs[0].memory(2) > 1.9 * jobs[0].memory(1)


def test_a_sweep_of_thousands_of_theta_has_short_commands(tmp_path):
    sweep = {"theta": {"coupling": np.linspace(-1, 1, 7000).tolist()}, "replicates": 100}
    study = schedule(tmp_path, CHAIN | sweep).run.studies["a"]
    assert len(study.replicates) < 500
    assert max(len(" ".join(words)) for words in (study.replicates | study.theory).values()) < 2000


def simulation_code(folder, **changes):
    settings = schedule(folder, STUDY | changes).run.settings
    return next(each["code"]["files"] for name, each in settings.items() if "simulation" in name)


def test_replicates_depend_on_the_code_that_they_run_and_no_other(tmp_path):
    code = simulation_code(tmp_path)
    assert {"sampling/vectors.py", "study/parameters.py", "api/theory.py"} <= set(code)
    unused = ("estimators/sphere", "estimators/plugin", "estimators/stochastic")
    later = ("study/outputs", "study/summary", "study/gather", "study/scheduling", "style", "cli")
    assert not [file for file in code if file.startswith(unused + later)]
    assert "estimators/sphere.py" in simulation_code(tmp_path, estimators=["sphere"])


def test_a_dataset_does_not_depend_on_the_code_of_tables_and_figures(tmp_path):
    run = schedule(tmp_path, STUDY).run
    code = run.settings[run.studies["a"].settings]["code"]["files"]
    presenting = ("study/outputs", "study/presentation", "study/summary", "style", "analysis")
    assert "study/gather.py" in code
    assert not [file for file in code if file.startswith(presenting)]


def test_the_digest_of_code_ignores_what_cannot_change_a_number(tmp_path):
    def code(text):
        (tmp_path / "a.py").write_text(text)
        return digests.with_bytes(digests.code([tmp_path / "a.py"]))

    plain = code("def f(x):\n    return x + 1\n")
    commented = code('"""Why."""\ndef f(x):\n    """How."""\n    return (x+1)  # So.\n')
    assert commented["digest"] == plain["digest"]
    digests.verify(plain)
    for number in ("0", "1.0", "None"):
        assert code(f"def f(x):\n    return x + {number}\n")["digest"] != plain["digest"]
        with pytest.raises(InputError, match="changed during the run"):
            digests.verify(plain)


def test_a_cluster_job_sees_the_run_as_it_was_started(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = schedule(tmp_path, STUDY | {"show": ["variance"]}).run
    monkeypatch.setenv(RUN_VARIABLE, run.name)
    assert Run.saved() is None
    run.save()
    assert Run.saved().studies == run.studies
    assert Run.saved().work == run.work


def test_a_cut_or_altered_archive_is_found(tmp_path):
    path = tmp_path / "a.npz"
    archive.write(path, Chunk(((0.1,),)), [("numbers", [1.0, 2.0]), ("about", {"a": 1})])
    whole = path.read_bytes()
    assert archive.intact(path)
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        assert not archive.intact(path)
    at = whole.index(b"\xf0\x3f")
    path.write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
    assert not archive.intact(path)
