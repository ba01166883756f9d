"""Each command gives what the library gives, in a form that people and programs can read."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import gibbsfield as gf
from gibbsfield.cli import options
from gibbsfield.io.reading_options import ReadingOptions

DIAGONAL = "x[0,0]*x[1,1]"
ISING = "--model", "ising", "--statistic", DIAGONAL


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gibbsfield", "estimate", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "xarray", "matplotlib", "snakemake"}
    assert DIAGONAL in run.stdout


def test_blas_gets_one_thread():
    script = """
import atexit, threadpoolctl
from gibbsfield.cli import main
atexit.register(lambda: print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()}))
main(["theory", "--model", "markov", "--theta", "0,1"])
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.splitlines()[-1] in ("{1}", "set()")


def test_each_reading_option_has_a_flag():
    assert list(options.READING) == list(ReadingOptions.model_fields)


def test_version(cli):
    assert cli("--version").out == f"gibbsfield {gf.__version__}\n"


def test_theory_gives_onsagers_values(cli):
    found = cli("theory", *ISING, "--theta", "0,0.25", "--json", "-o", "theory.nc").json
    assert found["mean"] == pytest.approx([0.13705751], abs=1e-8)
    assert found["parameter"] == ["field", "coupling"]
    stored = xr.load_dataset("theory.nc")
    assert set(found) == {*stored.variables, "attrs"}
    assert_array_equal(stored["information"], found["information"])
    assert "0.1370575" in cli("theory", *ISING, "--theta", "coupling=0.25,field=0").out


def test_sites_needed(cli):
    # Independent fair signs: the product's variance is 1.
    lines = cli("theory", *ISING, "--theta", "-0,0", "--stderr", "0.03").out.splitlines()
    assert next(line for line in lines if "empirical" in line).endswith(" 1,112")
    assert next(line for line in lines if "efficient" in line).endswith(" –")  # Its bound is 0.


def test_theory_leads_with_a_warning(cli, monkeypatch):
    assert cli("theory", *ISING, "--theta", "0,0.3").out.startswith("θ is outside Dobrushin")
    failed = gf.theory("ising", [0, 0.1], DIAGONAL).assign(status="not_converged")
    monkeypatch.setattr(gf, "theory", lambda *_, **__: failed)
    out = cli("theory", *ISING, "--theta", "0,0.44").out
    assert out.startswith("The computation did not converge")
    assert "±" not in out


def test_a_family_takes_its_dimension_from_the_statistic_or_shape(cli):
    found = cli("theory", "-m", "ising", "--theta", "0,0.5", "-s", "x[0]*x[2]", "--json").json
    assert found["mean"] == pytest.approx([np.tanh(0.5) ** 2])
    drawn = cli("sample", "-m", "ising", "--theta", "0,0.1", "--shape", "3x4x5", "--json").json
    assert np.shape(drawn["field"]) == (1, 3, 4, 5)


def test_names_are_not_markup(cli, field):
    name = "[bold]a[/b] :smile:"
    statistic = "-m", "ising", "-s", f"{name}={DIAGONAL}"
    assert name in cli("theory", *statistic, "--theta", "0,0.1").out
    assert name in cli("estimate", "field.npy", *statistic).out
    assert "[/b].npy" in cli("estimate", "[/b].npy", *ISING, code=2).err


@pytest.mark.parametrize("boundary", ["infinite", "periodic"])
def test_a_sample_reads_back_with_its_boundary(cli, boundary):
    Path("model.yaml").write_text(
        "states: [-1, 1]\npotential:\n  field: x[0,0]\n  coupling: x[0,0]*x[0,1] + x[0,0]*x[1,0]\n"
    )
    words = "--theta", "-0.05,0.2", "--shape", "40x32", "--seed", 1, "--boundary", boundary
    run = cli("sample", "--model", "model.yaml", *words, "-o", "field.nc")
    assert "exact" in run.out
    assert not run.err  # No progress bar without a terminal.
    drawn = gf.sample("ising", [-0.05, 0.2], (40, 32), seed=1, boundary=boundary)
    assert_array_equal(xr.load_dataarray("field.nc"), drawn)
    found = cli("estimate", "field.nc", *ISING, "--json").json
    assert found["attrs"]["boundary"] == boundary
    assert_allclose(found["value"], gf.estimate("ising", drawn, DIAGONAL)["value"][0])
    thinned = cli("estimate", "field.nc", *ISING, "--thin", 3, "--bootstrap", 0)
    assert "boundary infinite" in thinned.out


def test_replicates_are_estimated_one_by_one(cli):
    fields = gf.sample("ising", [0, 0.1], (32, 32), replicates=3, seed=1).values
    fields[1] = 1
    np.save("three.npy", fields)
    out = cli("estimate", "three.npy", *ISING).out
    assert out.startswith("Report the empirical intervals")
    assert "1 no solution" in out.splitlines()[0]
    assert "3 replicates of 32×32, taken one by one" in out
    found = cli("estimate", "three.npy", *ISING, "--json").json
    assert found["value"][1] == [[1], [None]]
    assert_allclose(found["value"][2], gf.estimate("ising", fields[2], DIAGONAL)["value"])


def test_groups_are_pooled_or_selected(cli, field):
    arrays = {"east": field[:, :20], "west": field[:, 20:]}
    rows = [(g, *site, -x) for g, array in arrays.items() for site, x in np.ndenumerate(array)]
    pd.DataFrame(rows, columns=["plot", "r", "c", "y"]).to_csv("plots.csv", index=False)
    words = "estimate", "plots.csv", *ISING, "--coords", "r,c", "--group", "plot"
    words += "--labels", "1,-1", "--missing", "-99"
    pooled = cli(*words, "--json").json
    assert "2 fields pooled under one θ (east 40×20, west 40×28)" in pooled["attrs"]["data"]
    assert_allclose(pooled["theta"], gf.estimate("ising", arrays, DIAGONAL, pool=True)["theta"])
    assert "selected field west 40×28" in cli(*words, "--select", "west").out


def test_a_fasta_file_completes_its_family(cli):
    bases = "".join(np.random.default_rng(1).choice(list("ACGT"), 2000))
    Path("a.fa").write_text(f">one\n{bases}\n")
    words = "estimate", "a.fa", "-s", "g=x[0]==2", "--model"
    assert "states 0 (A), 1 (C), 2 (G), 3 (T)" in cli(*words, "markov(4)").out
    for family in "markov", "potts":
        assert cli(*words, family, "--json").json["value"][0] == [bases.count("G") / 2000]


def test_a_rejection_comes_first(cli):
    np.save("far.npy", gf.sample("second_order", [0, 0.02, 0.12], (64, 64), seed=1).values)
    first = cli("estimate", "far.npy", *ISING).out.splitlines()[0]
    assert "rejects" in first
    assert "empirical" in first
    out = cli("compare", "far.npy", "-m", "ising", "-m", "second_order").out
    assert out.startswith("AIC prefers second_order")


def test_one_family_under_two_names_is_a_tie(cli, field):
    out = cli("compare", "field.npy", "-m", "ising", "-m", "ising(dim=2)").out
    assert out.startswith("AIC ties ising with ising(dim=2), and BIC ties")


def test_caveats_and_other_estimators_are_shown(cli, field):
    words = "estimate", "field.npy", "-m", "ising", "-s", "x[0,1]*x[1,0]", "--level", 0.9
    out = cli(*words, "--estimators", "sphere,pseudo").out
    assert out.startswith("Caveat: The sphere estimator is inconsistent")
    assert "θ, pseudo" in out
    assert "90% interval" in out


def test_a_terminal_gets_a_progress_bar(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    run = cli("sample", "-m", "ising", "--theta", "0,0.1", "--shape", "4x4", "--json")
    assert "Drawing" in run.err
    assert np.shape(run.json["field"]) == (1, 4, 4)


THEORY = "theory", *ISING, "--theta"
SAMPLE = "sample", "-m", "ising", "--theta", "0,0.1", "--shape"
ESTIMATE = "estimate", "field.npy", *ISING


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((*THEORY, "0.1"), "2 finite numbers"),
        ((*THEORY, "0;1"), "--theta"),
        ((*THEORY, "0,nan"), "finite"),
        ((*THEORY, "0,coupling=1"), "name every parameter"),
        ((*THEORY, "field=0,field=1"), "twice"),
        ((*THEORY, "0,0", "--stderr", "-1"), "positive"),
        ((*THEORY, "0,0", "-s", "x[0,0]*"), "x[0,0]*"),
        ((*THEORY, "0,0", "-s", "a=x[0,0]", "-s", "a=x[0,1]"), "'a' is given twice"),
        ((*THEORY, "0,0", "--model", "isnig"), "unknown family"),
        ((*THEORY, "0,0", "--model", "absent.yaml"), "absent.yaml"),
        ((*THEORY, "0,0", "--model", "field.npy"), "field.npy"),
        ((*SAMPLE, "64by64"), "--shape"),
        ((*SAMPLE, "99999x99999"), "more than"),
        ((*SAMPLE, "8x8", "--boundary", "free"), "'free'"),
        ((*SAMPLE, "8x8", "--replicates", "0"), "--replicates"),
        ((*SAMPLE, "8x8", "-o", "field.csv"), "must end in .nc"),
        ((*ESTIMATE, "--estimators", "best"), "unknown estimator"),
        ((*ESTIMATE, "--level", "95"), "level"),
        ((*ESTIMATE, "--where", "date"), "--where is 'date'"),
        ((*ESTIMATE, "--where", "date=2,plot=A"), "repeat --where"),
        ((*ESTIMATE, "--where", "date=2", "--where", "date=3"), "'date' is given twice"),
        ((*ESTIMATE, "--thin", "two"), "--thin"),
        ((*ESTIMATE, "--model", "potts"), "'-1' is not among the states"),
        ((*ESTIMATE, "--plot", "plot.doc"), "--plot"),
        (("estimate", "field.npy", "--model", "ising"), "--statistic"),
        (("compare", "field.npy", "-m", "ising", "-m", "potts"), "same states"),
        (("plan", "absent.yaml"), "absent.yaml"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, field, words, cause):
    run = cli(*words, code=2)
    assert cause in run.err
    assert not run.out


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("absent/a.nc", "cannot be written"),
        ("data.nc/a.nc", "cannot be written"),
        (".", "is a folder"),
        ("data.nc", "overwrite the input"),
        ("link.nc", "overwrite the input"),
    ],
)
def test_outputs_are_checked_before_the_data_are_read(cli, output, cause):
    Path("data.nc").write_text("not netCDF")
    Path("link.nc").symlink_to("data.nc")
    assert cause in cli("estimate", "data.nc", *ISING, "-o", output, "--force", code=2).err
    assert Path("data.nc").read_text() == "not netCDF"


@pytest.mark.parametrize("name", ["a.nc", "a.png", "a.pdf", "a.svg"])
def test_only_our_own_files_are_replaced_without_force(cli, field, name):
    path = Path(name)
    if path.suffix == ".nc":
        xr.Dataset({"yield": 1.0}).to_netcdf(path)
    else:
        Figure().savefig(path)
    theirs = path.read_bytes()
    words = *ESTIMATE, "--estimators", "empirical", "-o" if path.suffix == ".nc" else "--plot", name
    assert "--force" in cli(*words, code=2).err
    assert path.read_bytes() == theirs
    cli(*words, "--force")
    assert path.read_bytes() != theirs
    cli(*words)


@pytest.mark.parametrize(
    "words",
    [(*THEORY, "0,0"), (*SAMPLE, "4x4"), ("compare", "field.npy", "-m", "ising")],
    ids=lambda words: words[0],
)
def test_each_command_knows_its_own_output(cli, field, words):
    Path("a.nc").write_text("notes")
    assert "--force" in cli(*words, "-o", "a.nc", code=2).err
    cli(*words, "-o", "a.nc", "--force")
    cli(*words, "-o", "a.nc")
    xr.load_dataset("a.nc").assign_attrs(study="ising").to_netcdf("dataset.nc")
    assert "--force" in cli(*words, "-o", "dataset.nc", code=2).err
    edited = xr.load_dataset("a.nc")
    next(each for each in edited.values() if each.dtype.kind in "fiu").values[...] += 1
    edited.to_netcdf("a.nc")
    assert "--force" in cli(*words, "-o", "a.nc", code=2).err


def test_a_failed_write_keeps_the_old_file(cli, monkeypatch):
    def fail(self, path):
        Path(path).write_text("half")
        raise OSError("No space left on device")

    Path("old.nc").write_text("old")
    monkeypatch.setattr(xr.Dataset, "to_netcdf", fail)
    assert "No space" in cli(*SAMPLE, "8x8", "-o", "old.nc", "--force", code=2).err
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.nc", "old")]


def test_a_new_study_can_be_planned(cli):
    cli("init", "study")
    assert Path("study/Snakefile").is_file()
    assert "core-hours" in cli("plan", "study/config.yaml").out
