"""The long table of a study's replicates."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from gibbsfield.errors import InputError
from gibbsfield.study.presentation.tables import finite_windows, theta_estimates
from gibbsfield.study.replicate_table import tidy
from gibbsfield.study.summary import load, summarise

STORED = Path(__file__).parent / "datasets"
KEYS = ["theta", "side", "replicate", "estimator", "statistic"]
OUTCOMES = ["ok", "outside_dobrushin", "no_solution", "not_converged"]


@pytest.fixture(scope="module")
def padded():
    """The sides have 40, 25 and 10 replicates, and one fit has failed."""
    dataset = xr.load_dataset(STORED / "format-2.nc")
    dataset.replicates[:] = [40, 25, 10]
    dataset.outcome[0, 0, 3, 1] = 2
    is_real = dataset.replicate < dataset.replicates
    return dataset.assign(estimate=dataset.estimate.where(is_real)).assign(
        outcome=dataset.outcome.where(is_real).assign_attrs(dataset.outcome.attrs)
    )


@pytest.mark.parametrize("version", [1, 2])
def test_it_has_what_xarray_gives(version):
    table = tidy(STORED / f"format-{version}.nc")
    dataset = xr.load_dataset(STORED / f"format-{version}.nc").rename(target="truth")
    for name in ("field", "coupling"):
        dataset[name] = dataset.true_theta.sel(true_parameter=name, drop=True)
    numbers = ["gamma", "field", "coupling", "estimate", "stderr", "lower", "upper", "truth"]
    expected = dataset[numbers].to_dataframe(KEYS).reset_index()
    assert table[KEYS].to_numpy().tolist() == expected[KEYS].to_numpy().tolist()
    np.testing.assert_array_equal(table[numbers], expected[numbers])
    codes = dataset.outcome.values.ravel()
    assert table.outcome.tolist() == [OUTCOMES[int(code)] for code in codes]
    assert table.memory_usage().sum() < 90 * len(table)


def test_padding_is_left_out_and_a_failed_fit_is_not(padded):
    table = tidy(padded)
    assert table.groupby("side").size().tolist() == [160, 100, 40]
    assert table.estimate.notna().all()
    assert table.query("replicate == 3 and side == 8").outcome.iloc[1] == "no_solution"


@pytest.mark.parametrize(
    ("chosen", "query"),
    [
        ({"side": 12, "estimator": "efficient"}, "side == 12 and estimator == 'efficient'"),
        ({"theta": "field=0.05 coupling=0.2", "statistic": "f"}, "coupling == 0.2"),
        ({"side": [8, 16], "estimator": ["efficient"]}, "side != 12 and estimator == 'efficient'"),
        ({"replicate": slice(20, 30)}, "20 <= replicate < 30"),
        ({"replicate": 15}, "replicate == 15"),
        ({"side": slice(50, 60)}, "side > 50"),
    ],
)
def test_a_selection_gives_those_rows(padded, chosen, query):
    tables = tidy(padded.sel(chosen)), tidy(padded).query(query).reset_index(drop=True)
    found, expected = (each.drop(columns="replicate", errors="ignore") for each in tables)
    pd.testing.assert_frame_equal(found.astype(object), expected.astype(object))


def test_a_study_without_intervals_or_with_a_parameter_named_side(padded):
    dataset = padded.drop_vars(["stderr", "lower", "upper"])
    table = tidy(dataset.assign_coords(true_parameter=["side", "truth"]))
    assert table[["stderr", "lower", "upper"]].isna().all(axis=None)
    assert (set(table.theta_side), set(table.theta_truth)) == ({0.05}, {0.1, 0.2})


def test_what_is_no_dataset_is_named(padded, tmp_path):
    with pytest.raises(InputError, match="has no 'estimate'"):
        tidy(padded.drop_dims("replicate"))
    with pytest.raises(InputError, match="not a DataArray"):
        tidy(padded.estimate)
    with pytest.raises(InputError, match="cannot be read"):
        tidy(tmp_path / "absent.nc")


def test_the_table_of_theta_gives_the_measures_of_theta_estimates(tmp_path):
    dataset = xr.load_dataset(STORED / "format-2.nc")
    dataset.outcome[0, 0, 3, 1] = 2
    config = json.loads(dataset.attrs["config"]) | {"shift": {"coupling": 0.5}}
    dataset.assign_attrs(config=json.dumps(config)).to_netcdf(tmp_path / "dataset.nc")
    summarise(tmp_path / "dataset.nc", tmp_path / "summary.nc", [])
    expected = theta_estimates(load(tmp_path / "summary.nc"))

    table = tidy(tmp_path / "dataset.nc", of="theta")
    table = table.assign(bias=table.estimate - table.truth, missing=table.estimate.isna())
    cases = table.groupby(["theta", "side", "parameter", "estimator"], observed=True)
    np.testing.assert_allclose(cases.bias.mean(), expected.bias)
    assert cases.missing.sum().tolist() == expected.missing.tolist()
    with xr.open_dataset(tmp_path / "dataset.nc") as whole:
        part = tidy(whole.sel(side=12, estimator="efficient", parameter="coupling"), of="theta")
        with pytest.raises(InputError, match="none of these estimators has a θ̂"):
            tidy(whole.sel(estimator="empirical"), of="theta")
    same = table.query("side == 12 and parameter == 'coupling'")
    numbers = ["estimate", "stderr", "lower", "upper", "truth"]
    np.testing.assert_array_equal(part[numbers], same[numbers])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_the_manuals_recipe_in_r_gives_the_tables_measures(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/tables.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("results/datasets").mkdir(parents=True)
    dataset = "results/datasets/ising.nc"
    # Only half of the replicates have intervals, and R would take the name for a missing value.
    stored = xr.load_dataset(STORED / "format-2.nc").assign_coords(statistic=["NA"])
    stored.interval_replicates[:] = 20
    stored.update(stored[["stderr", "lower", "upper"]].where(stored.replicate < 20))
    stored.to_netcdf(dataset)
    exec("".join(re.findall(r"^```py\n(.*?)^```", page, re.S | re.M)), {})
    recipe = re.findall(r"^```r\n(.*?)^```", page, re.S | re.M)[0]
    Path("recipe.R").write_text(f'write.csv({{{recipe}}}, "found.csv")')
    subprocess.run(["Rscript", "recipe.R"], check=True)

    found = pd.read_csv("found.csv").sort_values(["theta", "side"], kind="stable")
    found = found.sort_values("estimator", kind="stable")
    summarise(dataset, "summary.nc", [])
    expected = finite_windows(load("summary.nc")).sort_values("estimator", kind="stable")
    measures = ["bias", "empirical_se", "model_se", "coverage"]
    np.testing.assert_allclose(found[measures], expected[measures])
