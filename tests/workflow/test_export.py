import copy
import shutil
import subprocess
import sys
import zipfile
from contextlib import chdir, contextmanager
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr
from workflow.project import Project, contents

from gibbsfield.errors import InputError
from gibbsfield.study import config_files, digests, supplement
from gibbsfield.study.config import parse
from gibbsfield.study.scheduling.schedule import Schedule
from gibbsfield.study.supplement import local_paths, software

METHODS = """
import numpy as np
from helpers.weights import FILE

def mixed(batch):
    weight = np.loadtxt(FILE)
    return weight * batch.value("efficient") + (1 - weight) * batch.value("empirical")

def spread(study):
    import matplotlib.pyplot as plt

    values = study["estimate"].isel(theta=-1, side=0, statistic=0).to_pandas()
    figure, axes = plt.subplots()
    axes.hist(values)
    return figure, values.std()

def beside(study):
    return study["gamma"].to_pandas() * np.loadtxt("published.txt")
"""
CONFIG = [Path("study.yaml")]


@contextmanager
def inside(folder):
    """As a process started there, with no other study's modules on its path."""
    with chdir(folder), patch.object(sys, "path", list(sys.path)):
        yield


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """A finished run with every kind of file that a config can name, some by absolute paths."""
    project = Project(tmp_path_factory.mktemp("author"))
    elsewhere = tmp_path_factory.mktemp("private")
    files = {
        project.folder / "methods.py": METHODS,
        project.folder / "helpers/weights.py": "FILE = 'weight.txt'",
        project.folder / "weight.txt": "0.25",
        project.folder / "published.txt": "2",
        project.folder / "notes.txt": "not for the journal",
        elsewhere / "journal.mplstyle": "font.size: 9",
        elsewhere / "chain.yaml": "{states: [-1, 1], potential: {field: 'x[0]', J: 'x[0]*x[1]'}}",
    }
    for file, text in files.items():
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    np.save(elsewhere / "series.npy", np.random.default_rng(1).choice([-1, 1], 300))
    project.study.update(
        model=str(elsewhere / "chain.yaml"),
        theta={"field": 0.05, "J": [0.05, 0.1]},
        estimators=["empirical", "efficient", "methods:mixed"],
        show=["convergence", "methods:spread", "methods:beside"],
    )
    series = {"name": "series", "path": str(elsewhere / "series.npy"), "model": "ising"}
    project.config |= {
        "analyses": [series | {"statistics": {"lag": "x[0]*x[2]"}}],
        "style": {"file": str(elsewhere / "journal.mplstyle"), "width": "120mm"},
        "labels": {"J": r"$\hat{\beta}$"},
        "tables": {"limits": {"source": "asymptotic_variance", "columns": ["J", "estimator", "z"]}},
    }
    project.run()
    project.elsewhere = elsewhere
    return project


@pytest.fixture(scope="module")
def exported(author, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    with inside(author.folder):
        assert not supplement.export(
            folder, CONFIG, include=[Path("weight.txt"), Path("published.txt")]
        )
    return folder


@pytest.fixture
def reader(exported, tmp_path):
    return Path(shutil.copytree(exported, tmp_path / "a reader's folder"))


def schedule(folder, **changes):
    with inside(folder):
        return Schedule(parse(config_files.merged([Path("config.yaml")]) | changes))


def test_a_supplement_redraws_every_file_as_it_was_and_simulates_nothing(author, reader):
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    done = subprocess.run(command, cwd=reader, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    results = reader / "results"
    for pattern in "figures/**/*", "tables/**/*", "verdict.txt":
        assert contents(results, pattern) == contents(author.results, pattern)
    assert not list(results.glob("datasets/*.nc"))
    assert not (results / "work").exists()
    assert not (results / "set_aside").exists()
    assert schedule(reader).run.studies["tiny"].copied_summary  # on the next run too


def test_a_rerun_of_a_supplement_makes_the_datasets_of_its_author(author, exported):
    def fingerprints(run):
        return {each["fingerprint"] for each in run.settings.values() if "fingerprint" in each}

    rerun = schedule(exported, results="rerun").run
    datasets = author.results.glob("datasets/**/*.nc")
    assert fingerprints(rerun) == {xr.load_dataset(each).fingerprint for each in datasets}
    assert rerun.studies["tiny"].replicates


def test_a_supplement_holds_no_local_path_and_no_other_file(author, exported):
    files = contents(exported)
    for private in author.folder, author.elsewhere:
        assert not [name for name, data in files.items() if private.name.encode() + b"/" in data]
    assert "notes.txt" not in files
    assert f"numpy=={version('numpy')}\n".encode() in files["requirements.txt"]
    assert sum(map(len, files.values())) < 2e6


def test_only_the_replicates_that_an_output_reads_are_exported(author, exported):
    whole = xr.load_dataset(author.dataset)
    excerpt = xr.load_dataset(exported / "results/summaries/tiny.excerpt.nc")
    xr.testing.assert_equal(excerpt["estimate"][-1, 0], whole["estimate"][-1, 0])
    assert excerpt["estimate"].count() == whole["estimate"][-1, 0].count()
    assert excerpt["theta_hat"].count() == 0


def test_a_copied_summary_serves_new_labels_but_no_other_study_or_output(reader):
    def is_copied(**changes):
        run = schedule(reader, **changes).run
        stays = "summaries/tiny.nc" not in run.to_set_aside + run.to_remove
        assert stays == bool(run.studies["tiny"].copied_summary)
        return stays

    study = config_files.merged([reader / "config.yaml"])["studies"][0]
    assert is_copied(labels={"J": "$K$"}, style={"width": 3}, studies=[study | {"title": "T"}])
    assert is_copied(studies=[study | {"show": ["methods:beside"]}])
    assert not is_copied(seed=2)
    assert is_copied(seed=2, keep_datasets=True)
    assert not is_copied(studies=[study | {"show": ["qq"]}], keep_datasets=True)
    (reader / "methods.py").write_text(METHODS.replace("theta=-1", "theta=0"))
    assert not is_copied(keep_datasets=True)


def test_a_study_with_only_its_own_outputs_is_redrawn_too(reader):
    study = config_files.merged([reader / "config.yaml"])["studies"][0]
    run = schedule(reader, studies=[study | {"show": ["methods:spread"]}]).run
    [publication] = [
        each for each in run.publications.values() if "figures/tiny-spread.pdf" in each.optional
    ]
    # Snakemake runs a rule only for a file that the rule declares.
    assert set(publication.files) & set(run.stale)
    assert run.studies["tiny"].drawings in publication.originals


def test_a_summary_that_was_made_here_does_not_replace_a_deleted_dataset(finished):
    finished.dataset.unlink()
    assert finished.resolved().studies["tiny"].copied_summary is None


@pytest.mark.parametrize(
    ("changes", "include", "message"),
    [
        ({"seed": 2}, ["weight.txt"], "does not hold a finished run of study.yaml"),
        ({"labels": {"J": "K"}}, ["weight.txt"], "out of date: figures/tiny"),
        ({"seed": 2, "keep_datasets": True}, [], "tiny.nc was made by another config"),
        ({}, [], "(?s)would not run by itself.*weight.txt.*--include"),
        ({}, ["weight.txt"], "(?s)would not run by itself.*published.txt"),
        ({}, ["../absent"], "there is no ../absent"),
        ({}, [sys.executable], "outside the config's folder"),
        ({}, ["study.yaml"], "study.yaml holds the local path"),
    ],
)
def test_an_export_that_would_mislead_is_refused_and_leaves_nothing(
    author, tmp_path, changes, include, message
):
    with inside(author.folder), pytest.raises(InputError, match=message):
        supplement.export(
            tmp_path / "out", CONFIG, copy.deepcopy(changes), list(map(Path, include))
        )
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_not_written_to(author, exported):
    with inside(author.folder), pytest.raises(InputError, match="is in use"):
        supplement.export(exported, CONFIG)


@pytest.mark.parametrize(
    ("text", "is_local"),
    [
        ("np.load('/home/ann/x.npy')", True),
        (r"# was C:\Users\ann\study", True),
        ("file:///Users/ann", True),
        ("https://example.org/home/data", False),
        ("total = a/home/b", False),
    ],
)
def test_local_paths_are_told_from_other_text(tmp_path, text, is_local):
    (tmp_path / "methods.py").write_text(text)
    if is_local:
        with pytest.raises(InputError, match=r"methods\.py holds the local path"):
            local_paths.refuse(tmp_path, [])
    else:
        local_paths.refuse(tmp_path, [])


def test_the_wheel_holds_the_code_that_runs_and_the_pins_cover_a_users_imports(exported, tmp_path):
    with zipfile.ZipFile(next(exported.glob("*.whl"))) as wheel:
        for file in digests.PACKAGE.rglob("*.py"):
            assert wheel.read(str(file.relative_to(digests.PACKAGE.parent))) == file.read_bytes()
        assert "gibbsfield/template/Snakefile" in wheel.namelist()
    module = tmp_path / "own.py"
    module.write_text("def f():\n    from pytest import approx")
    added = set(software.pinned([module], False)) - set(software.pinned([], False))
    assert {f"pytest=={version('pytest')}", f"iniconfig=={version('iniconfig')}"} <= added
