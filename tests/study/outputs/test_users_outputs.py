"""Outputs that are functions in a user's own module."""

import re
from pathlib import Path

import pandas as pd
import pytest
from study.outputs.synthetic import study, summary_file, with_config

from gibbsfield.errors import InputError
from gibbsfield.study import outputs
from gibbsfield.study.dataset import open_study
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.scheduling import sources

METHODS = r'''
import matplotlib.pyplot as plt
import pandas as pd

from gibbsfield.study.outputs.variance import variance


def both(study, *, first=3):
    """Estimates of |V| *and* their `bias`."""
    estimates = study["estimate"].isel(side=0, statistic=0, estimator=0, replicate=slice(first))
    figure, axes = plt.subplots()
    axes.semilogy(estimates.T)
    axes.set_xlabel(r"$\beta$")
    return figure, estimates.to_dataframe()[["estimate"]]


def picture(study):
    return plt.subplots()[1]


def pivot(study):
    return study["bias"].to_dataframe().groupby("estimator")[["bias"]].agg(["min", "max"])


def borrowed(study):
    return variance(study)


def vandal(study):
    study["simulated"].values[:] = 0
    plt.rcParams["lines.linewidth"] = 9
    return pd.DataFrame({0: [1]})


def broken(study):
    return study["absent"]


def nothing(study):
    plt.subplots()


def unreadable(study):
    return plt.subplots()[0].suptitle(r"$\nonsense$")


def greedy(study, other):
    pass
'''
CONTENTS = outputs.Contents(["empirical"], [], True, 2, 2)
DATASET = with_config(study(replicates=50, largest_gamma=1.2), beyond_dobrushin=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "methods.py").write_text(METHODS)
    summary_file(DATASET, folder)
    return folder


def drawn(folder, target, *show, **options):
    with open_study(folder / "dataset.nc") as dataset:
        paths = draw(folder / "summary.nc", target, show, dataset=dataset, folder=folder, **options)
    return {path.relative_to(target).as_posix(): path.read_bytes() for path in paths}


def test_a_figure_and_a_table_give_every_file_with_the_same_bytes_each_time(folder, tmp_path):
    entry = "methods:both(first=2)"
    files = drawn(folder, tmp_path, entry)
    assert list(files) == outputs.files("toy", entry)
    assert files == drawn(folder, tmp_path / "again", entry)
    table = pd.read_csv(tmp_path / "tables/toy-both_first_2.csv")
    assert list(table) == ["theta", "replicate", "estimate", "a", "b", "beyond_dobrushin"]
    assert table.estimate.tolist() == pytest.approx(DATASET.estimate[:, 0, :2, 0, 0].values.ravel())
    assert table.beyond_dobrushin.tolist() == [False, False, True, True]


def test_the_manuals_example_writes_the_files_that_it_names(folder, tmp_path):
    manual = (Path(__file__).parents[3] / "docs/results.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", manual, re.S)[1]
    (folder / "manual.py").write_text(example, encoding="utf-8")
    files = drawn(folder, tmp_path, "manual:errors(bins=40)")
    assert len(files) == 5
    table = files["tables/toy-errors_bins_40.csv"].decode().splitlines()
    assert table[:2] == ["index,empirical,efficient", "count,50,50"]


def test_only_what_is_returned_is_written(folder, tmp_path):
    files = drawn(folder, tmp_path, "methods:picture", "methods:pivot")
    figure = ["figures/toy-picture.pdf", "figures/toy-picture.png"]
    assert list(files) == [*figure, "tables/toy-pivot.csv", "tables/toy-pivot.tex"]
    assert files["tables/toy-pivot.csv"].startswith(b"estimator,bias min,bias max\n")


def test_a_built_in_output_is_such_a_function_and_no_output_changes_another(folder, tmp_path):
    files = drawn(folder, tmp_path, "methods:borrowed", "methods:vandal", "variance")
    for suffix in "png", "csv":
        assert files[f"figures/toy-borrowed.{suffix}"] == files[f"figures/toy-variance.{suffix}"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("broken", rf"methods.py, line {METHODS.splitlines().index('def broken(study):') + 2}"),
        ("nothing", "must return a Figure, a DataFrame or both, not NoneType"),
        ("unreadable", "its figure cannot be drawn"),
    ],
)
def test_a_fault_in_an_output_is_named(folder, tmp_path, function, message):
    with pytest.raises(InputError, match=f"(?s)cannot show methods:{function}: .*{message}"):
        drawn(folder, tmp_path, "variance", f"methods:{function}")
    assert not list(tmp_path.glob("*/*variance*"))  # no work was spent on the others


@pytest.mark.parametrize(
    ("show", "message"),
    [
        (["methods:absent"], "no function 'absent'"),
        (["absent:both"], "absent.py"),
        (["methods:greedy"], "must take the study"),
        (["methods:both(last=1)"], "no setting last"),
        (["variance", "methods:variance"], "would write the same files"),
        (["zipper"], "module:function"),
    ],
)
def test_what_cannot_be_made_is_refused_before_any_job(folder, show, message):
    outputs.check(["methods:both(first=1)", "methods:both(first=-1)"], CONTENTS, folder)
    with pytest.raises(InputError, match=message):
        outputs.check(show, CONTENTS, folder)


def test_its_caption_is_its_docstring_and_its_module_is_among_its_sources(folder):
    show = ["methods:both", "methods:picture"]
    assert outputs.captions(show, folder) == {
        "both": r"Estimates of \|V\| \*and\* their ``bias``.",
        "picture": r"From methods\:picture.",
    }
    assert folder / "methods.py" in sources.of_drawing(show, folder)
    assert folder / "methods.py" not in outputs.summary_sources(show)
