"""The public results are those of the config that ran last, and no other file is harmed."""

import copy
import fcntl
import os
import random
import shutil
import signal
import time
from contextlib import chdir, suppress
from itertools import islice

import pytest
import xarray as xr
from workflow.project import STUDY, Project, contents, jobs_of

from gibbsfield.errors import InputError
from gibbsfield.study.scheduling import public

# Each differs from the others in several ways at once, as a clean run of each is costly.
CONFIGS = [
    [STUDY],
    [STUDY | {"theta": {"field": 0.05, "coupling": [0.1, 0.4]}, "replicates": 1300, "show": []}],
    [STUDY | {"name": "other", "statistics": {"lag": "x[0]*x[3]"}, "show": []}],
]
FOREIGN = ["notes.txt", "datasets/survey.nc", "figures/tiny-mine.png", "tables/other-mine.csv"]
# More seeds can be tried with, say, GIBBSFIELD_HISTORIES=50.
HISTORIES = int(os.environ.get("GIBBSFIELD_HISTORIES", "1"))
RUNS_IN_A_HISTORY = 3


def configured(folder, number):
    project = Project(folder)
    project.config["studies"] = copy.deepcopy(CONFIGS[number])
    return project


@pytest.fixture(scope="module")
def clean(reference, tmp_path_factory):
    """A clean run of each config."""
    runs = [reference]
    for number in range(1, len(CONFIGS)):
        runs.append(configured(tmp_path_factory.mktemp("clean"), number))
        runs[-1].run()
    return runs


def test_an_older_dataset_copied_in_with_its_config_is_drawn_and_not_simulated(clean, finished):
    shutil.copy2(clean[1].dataset, finished.dataset)
    os.utime(finished.dataset, (0, 0))
    finished.config = clean[1].config
    chunks = finished.chunks()
    finished.run()
    assert finished.products() == clean[1].products()
    assert finished.chunks() == chunks


def test_a_renamed_study_is_made_from_its_chunks_or_else_from_its_dataset(finished):
    before = xr.load_dataset(finished.dataset)
    statistics = {f"new_{name}": f" {text} " for name, text in STUDY["statistics"].items()}
    finished.config["studies"] = [STUDY | {"name": "new", "statistics": statistics, "level": 0.5}]
    assert not finished.pending() & {"simulate", "theory", "figure_theory"}
    shutil.rmtree(finished.results / "work")
    finished.gather()
    assert not list(finished.results.glob("work/**/*.npz"))
    after = xr.load_dataset(finished.results / "datasets/new.nc")
    assert after["estimate"].values.tobytes() == before["estimate"].values.tobytes()
    assert (after["upper"].values < before["upper"].values).any()


def test_two_study_folders_that_share_their_results_each_get_their_own(clean, finished):
    other = configured(finished.folder / "elsewhere", 2)
    other.config["results"] = f"../{finished.RESULTS}"
    other.run()
    assert other.products() == clean[2].products()
    finished.run()
    assert finished.products() == clean[0].products()


def test_a_dry_run_writes_nothing_and_a_stale_report_is_refused(finished):
    before = contents(finished.results)
    assert "simulate" in finished.pending("--config", "seed=2")
    finished.study["title"] = "Another"
    assert "does not exist" in finished.run("--report", "report.html", code=1)
    assert contents(finished.results) == before


@pytest.mark.parametrize("name", ["datasets/tiny.nc", "tables/finite_windows.csv", "verdict.txt"])
def test_a_users_file_in_the_way_is_refused(project, name):
    project.config["results"] = "."
    (project.folder / name).parent.mkdir(exist_ok=True)
    (project.folder / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}.*move"):
        project.resolved()


def test_a_users_netcdf_file_and_a_figure_that_is_asked_for_later_are_refused(finished):
    (finished.results / "figures/tiny-qq.png").write_text("mine")
    finished.study["show"] = ["qq"]
    with pytest.raises(InputError, match=r"would replace .*tiny-qq\.png"):
        finished.resolved()
    shutil.copy(finished.results / "summaries/tiny.nc", finished.dataset)
    with pytest.raises(InputError, match=r"would replace .*datasets/tiny\.nc"):
        finished.resolved()


def test_a_dataset_is_read_where_it_cannot_be_locked(finished):
    """A lock held elsewhere stops HDF5 just as a file system without locks does."""
    with finished.dataset.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert finished.pending() == {"publish_verdict", "all"}


def cleared(project):
    with chdir(project.folder):
        return [project.folder / file for file in public.clear(project.resolved()).values()]


def test_an_edited_table_and_an_only_copy_of_a_dataset_are_set_aside(finished):
    table = finished.results / "tables/finite_windows.csv"
    table.write_text("edited")
    dataset = finished.dataset.read_bytes()
    shutil.rmtree(finished.results / "work")
    finished.config["seed"] = 2
    assert {file.read_bytes() for file in cleared(finished)} == {b"edited", dataset}
    assert not finished.products()


def test_results_without_originals_are_known_by_their_dataset(finished):
    """As those of the first release are."""
    shutil.rmtree(finished.results / "originals")
    (finished.results / ".published").unlink()
    finished.study["show"] = []
    before = finished.products()
    del before["datasets/tiny.nc"]
    assert {file.read_bytes() for file in cleared(finished)} == set(before.values())


def test_a_figure_is_known_by_its_name_when_its_original_and_its_dataset_are_gone(finished):
    shutil.rmtree(finished.results / "originals")
    finished.dataset.unlink()
    finished.study["show"] = []
    cleared(finished)
    # The summary is now like one that was copied here, and the study is drawn from it.
    assert list(finished.products()) == ["summaries/tiny.nc"]


def copy_in(project, clean, chance):
    """Files of any run, with their own dates. Tables and figures come with their dataset."""
    source = chance.choice(clean).results
    for folder in chance.choice([["datasets"], ["work"], ["datasets", "originals", "tables"]]):
        shutil.copytree(source / folder, project.results / folder, dirs_exist_ok=True)


def delete_a_folder(project, clean, chance):
    folders = [project.folder / ".snakemake", project.results / "work"]
    shutil.rmtree(chance.choice([*folders, project.results / "originals"]), ignore_errors=True)


def delete_some_files(project, clean, chance):
    own = sorted(set(contents(project.results)) - set(FOREIGN))
    own = [name for name in own if not name.startswith(("logs", "set_aside", ".published"))]
    for name in chance.sample(own, len(own) // 4):
        (project.results / name).unlink()


def interrupt_a_run(project, clean, chance):
    """Of any config, some time into one of its jobs."""
    run = configured(project.folder, chance.randrange(len(CONFIGS))).start()
    for _ in islice(jobs_of(run), chance.randint(1, 6)):
        pass
    time.sleep(chance.random() / 2)
    with suppress(ProcessLookupError):
        os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    shutil.rmtree(project.folder / ".snakemake/locks", ignore_errors=True)  # as --unlock does


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_after_any_history_the_results_are_those_of_a_clean_run(clean, finished, seed):
    chance = random.Random(seed)
    foreign = {name: name.encode() for name in FOREIGN}
    for name, content in foreign.items():
        (finished.results / name).write_bytes(content)
    # In this order: a table that is copied in and then loses all that vouches for it is the user's.
    events = [interrupt_a_run, delete_a_folder, delete_some_files, copy_in]
    for _ in range(RUNS_IN_A_HISTORY):
        for event in sorted(chance.sample(events, 2), key=events.index):
            print(event.__name__)
            event(finished, clean, chance)
        number = chance.randrange(len(CONFIGS))
        print("config", number)
        output = configured(finished.folder, number).run("--rerun-incomplete")
        found = finished.products() | contents(finished.results, "notes.txt")
        # A dataset that was only copied in is the user's: it stays, and the run says so.
        for name in set(found) - set(clean[number].products()) - set(foreign):
            assert f"left as it is: {finished.RESULTS}/{name}" in output
            del found[name]
        expected = clean[number].products() | foreign
        assert not [name for name in expected if found.get(name) != expected[name]], output
