"""Analyses listed in the workflow's config give what the command gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pydantic
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import ndimage

from gibbsfield.analysis import data_analysis
from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.errors import InputError

ENTRY = {"name": "plot", "path": "field.npy", "model": "ising", "credit": "Ames & Low_e (1911)"}
ENTRY["statistics"] = {"a_50%": "x[0,0]*x[1,1]"}


def results(folder, **changes):
    analysis = DataAnalysis(**ENTRY | changes)
    data_analysis.check(analysis, "study")
    data_analysis.run(analysis, analysis.path, f"{folder}/plot.nc", seed=1, folder="study")
    paths = {name: Path(folder, name) for name in data_analysis.outputs("plot")}
    data_analysis.present(f"{folder}/plot.nc", list(paths.values()))
    written = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
    assert list(written) == data_analysis.outputs("plot", data_analysis.has_transitions(analysis))
    return written


def test_results_match_the_command_and_repeat(cli, field):
    first = results("a", labels=[1, -1], level=0.9)
    words = "-m", "ising", "-s", "x[0,0]*x[1,1]", "--labels", "1,-1", "--level", 0.9, "--seed", 1
    found = cli("estimate", "field.npy", *words, "--json").json
    table = pd.read_csv("a/tables/applications/plot.csv")
    assert table["estimator"].tolist() == found["estimator"]
    for column in "value", "stderr", "lower", "upper":
        assert_allclose(table[column], np.ravel(found[column]), rtol=1e-5)
    parameters = pd.read_csv("a/tables/applications/plot.parameters.csv")
    assert_allclose(parameters["theta_hat"], found["theta"], rtol=1e-5)
    latex = first["tables/applications/plot.tex"].decode()
    assert r"a\_50\%" in latex
    assert r"Ames \& Low\_e (1911)" in latex
    assert results("b", labels=[1, -1], level=0.9) == first


def test_a_users_estimator_serves_the_config_and_the_command(cli, field, monkeypatch):
    Path("study").mkdir()
    Path("study/shrunk.py").write_text(
        "def scaled(batch, *, by=1.0):\n    return by * batch.value('empirical')\n"
    )
    results("a", estimators=["empirical", "shrunk:scaled(by=0.5)"])
    table = pd.read_csv("a/tables/applications/plot.csv")
    assert table["estimator"].tolist() == ["empirical", "scaled(by=0.5)"]
    assert table["value"][1] == pytest.approx(table["value"][0] / 2)
    monkeypatch.chdir("study")
    words = "-m", "ising", "-s", "x[0,0]*x[1,1]", "--estimators", "empirical,shrunk:scaled(by=0.5)"
    found = cli("estimate", "../field.npy", *words, "--json").json
    assert_allclose(np.ravel(found["value"]), table["value"])


def test_an_analysis_prepares_its_table_as_the_command_does(cli):
    random = np.random.default_rng(1)
    table = pd.MultiIndex.from_product(
        [[1, 2], ["A", "B"], ["n", "s"], range(40)], names=["date", "site", "plot", "t"]
    ).to_frame(index=False)
    table["cover"] = random.choice([11, 41, 42], len(table))
    table.to_csv("trial.csv", index=False)
    options = {"coords": "t", "where": {"date": 2}, "group": ["site", "plot"]}
    options |= {"labels": [11, [41, 42]], "model": "markov", "statistics": {"forest": "x[0]"}}
    analysis = DataAnalysis(**ENTRY | options, estimators=["empirical"])
    # The job reads the file that it is given, from the config as it was stored.
    stored = DataAnalysis.model_validate_json(analysis.model_dump_json())
    data_analysis.run(stored, "trial.csv", "trial.nc", seed=0)
    words = "--coords", "t", "--where", "date=2", "--group", "site,plot", "--labels", "11,41|42"
    words += "-m", "markov", "-s", "x[0]", "--estimators", "empirical", "--json"
    found = cli("estimate", "trial.csv", *words).json
    expected = (table.query("date == 2")["cover"] > 40).mean()
    assert found["value"][0][0] == pytest.approx(expected)
    assert xr.load_dataset("trial.nc")["value"].item() == pytest.approx(expected)
    assert "4 sequences pooled under one θ (A/n of 40 sites, " in found["attrs"]["data"]


def test_a_field_without_a_fit_still_has_results(cli):
    np.save("field.npy", np.ones((8, 8)))
    latex = results("a")["tables/applications/plot.tex"].decode()
    assert "There is no efficient value" in latex
    assert pd.read_csv("a/tables/applications/plot.csv")["value"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"path": "absent.npy"}, "no file .*absent.npy"),
        ({"model": "field.npy"}, "in the config"),
        ({"estimators": ["best"]}, "unknown estimator"),
        ({"statistics": {"a": "x[0,0]", "b": "x[0]"}}, "indices"),
        ({"labels": [False, True]}, "quote it"),
        ({"where": {"sick": True}}, "quote it"),
        ({"threshold": "mean"}, "a number or 'median'"),
        ({"labels": [0, 1], "threshold": 0}, "exclude each other"),
        ({"lables": [0, 1]}, "lables"),
        ({"name": "../plot"}, "name"),
    ],
)
def test_refused_entries(cli, field, changes, cause):
    with pytest.raises((InputError, pydantic.ValidationError), match=cause):
        data_analysis.check(DataAnalysis(**ENTRY | changes))


def test_the_model_free_interval_leads_and_unlike_plots_are_reported(cli):
    random = np.random.default_rng(1)
    sites = [["A", "B"], range(20), range(30)]
    table = pd.MultiIndex.from_product(sites, names=["plot", "row", "col"]).to_frame(index=False)
    table["sick"] = np.where(random.random(len(table)) < np.repeat([0.55, 0.3], 600), 1, -1)
    table.to_csv("plots.csv", index=False)
    order = ["efficient", "empirical"]
    analysis = DataAnalysis(**ENTRY, coords=["row", "col"], group="plot", estimators=order)
    data_analysis.run(analysis, "plots.csv", "plots.nc", seed=0)
    paths = [Path(path).name for path in data_analysis.outputs("plots")]
    data_analysis.present("plots.nc", [f"out/{path}" for path in paths])
    written = pd.read_csv("out/plots.csv")
    assert written["estimator"].tolist() == ["empirical", "efficient"]
    assert written["holds"].tolist() == ["without the model", "if the model is exact"]
    assert (written["p_pooled"] < 1e-3).all()
    words = "--coords", "row,col", "--group", "plot", "-m", "ising", "-s", "x[0,0]*x[1,1]"
    out = cli("estimate", "plots.csv", *words, "--estimators", ",".join(order)).out
    assert "The pooled fields differ" in out.splitlines()[0]
    assert "pooled fields alike" in out
    assert out.index("without the model") < out.rindex("if the model is exact")


def test_the_thinning_that_is_offered_counts_the_files_own_sites(cli):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(200, 200)), 6)
    np.save("image.npy", np.sign(noise))
    words = "estimate", "image.npy", "-m", "ising", "-s", "x[0,0]", "--json", "--thin"
    found = cli(*words, 2).json
    step = 2 * found["thinning"]
    assert f"(--thin {step})" in found["advice"]
    assert cli(*words, step, "--bootstrap", 0).json["status"] == "ok"


def test_results_hold_no_local_path(cli, field):
    folder = Path("private_folder").absolute()
    folder.mkdir()
    Path("field.npy").rename(folder / "field.npy")
    files = results("a", path=str(folder / "field.npy"))
    for contents in *files.values(), Path("a/plot.nc").read_bytes():
        assert b"private_folder" not in contents
    assert xr.load_dataset("a/plot.nc").attrs["data"].startswith("field.npy: ")
