"""Standard errors, interval lengths and the accuracy of θ̂, against direct sums and repeats."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from study.outputs.synthetic import study, summary_file, summary_of, with_config

from gibbsfield.study.named.columns import COMBINED, component_columns
from gibbsfield.study.presentation import tables
from gibbsfield.study.presentation.tidy import with_components
from gibbsfield.study.summary import load, scenario, summarise
from gibbsfield.study.summary.spread import Spread, mean_where_known
from gibbsfield.study.verdict import skew_adjusted_z, verdict

STORED = Path(__file__).parents[1] / "datasets"


def root_mean_square(values):
    return (values**2).mean("replicate") ** 0.5


def assert_equal(found, expected):
    np.testing.assert_allclose(found, expected.transpose(*found.dims), rtol=1e-7)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_datasets_give_the_plain_formulas(tmp_path, version):
    summarise(STORED / f"format-{version}.nc", tmp_path / "summary.nc", [])
    found = load(tmp_path / "summary.nc")
    stored = xr.load_dataset(STORED / f"format-{version}.nc")
    data = stored.map(lambda x: x.astype(float) if x.dtype.kind == "f" else x)
    spread = data.estimate.std("replicate", ddof=1)
    assert_equal(found.empirical_se, spread)
    assert_equal(found.model_se, root_mean_square(data.stderr))
    assert_equal(found.relative_error, root_mean_square(data.stderr) / spread - 1)
    assert_equal(found.interval_length, (data.upper - data.lower).mean("replicate"))

    fit = found.sel(estimator="efficient")
    truth = data.true_theta.rename(true_parameter="parameter")
    assert_equal(fit.fit_bias, (data.theta_hat - truth).mean("replicate"))
    assert_equal(fit.fit_rmse, root_mean_square(data.theta_hat - truth))
    assert_equal(fit.fit_empirical_se, data.theta_hat.std("replicate", ddof=1))
    assert_equal(fit.fit_model_se, root_mean_square(data.theta_stderr))
    assert_equal(fit.fit_interval_length, (data.theta_upper - data.theta_lower).mean("replicate"))
    covers = (data.theta_lower <= truth) & (truth <= data.theta_upper)
    assert_equal(fit.fit_coverage, covers.mean("replicate"))
    assert set(tables.theta_estimates(found).estimator) == {"efficient"}


def test_replicates_without_a_fit_or_an_error_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(scenario, "BLOCK_VALUES", 1)
    data = with_config(study(thetas=1, sides=[16], replicates=1000), shift={"b": 4})
    data = data.assign(interval_replicates=("side", [600]), stderr=abs(data.estimate).astype(float))
    data.stderr[:, :, 600:] = data.stderr[:, :, :7, 1] = np.nan
    data["theta_hat"] = data.theta_hat.astype(float)
    data["theta_hat_empirical"] = 2 * data.theta_hat
    data.theta_hat[:, :, :300] = np.nan  # all of the first block
    data.theta_hat[:, :, 300], data.outcome[:, :, 300, 1] = 1e6, 3  # where a search gave up
    found = summary_of(data, tmp_path)

    windows = tables.finite_windows(found)
    assert windows.stderr_missing.tolist() == [0, 7]
    assert_equal(found.model_se, root_mean_square(data.stderr))
    rows = tables.theta_estimates(found).query("parameter == 'b'")
    assert rows.missing.tolist() == [0, 301]
    assert rows.truth.tolist() == [0.25, 0.25]
    kept = [data.theta_hat_empirical[0, 0, :, 1], data.theta_hat[0, 0, 301:, 1]]
    np.testing.assert_allclose(rows.bias, [each.mean() - 0.25 for each in kept])
    errors = [each.std(ddof=1) / each.size**0.5 for each in kept]
    np.testing.assert_allclose(rows.bias_mcse, errors, rtol=1e-3)


def test_under_a_wrong_model_theta_has_a_spread_but_no_bias(tmp_path):
    rows = tables.theta_estimates(summary_of(study(replicates=50, fitted_model="other"), tmp_path))
    assert rows[["truth", "bias", "rmse", "rmse_mcse", "coverage"]].isna().all(axis=None)
    assert (rows.empirical_se > 0).all()


def test_errors_match_the_spread_of_repeated_runs():
    """The estimates are skewed, and their standard errors grow with them, as for a rare pattern."""
    runs, count = 600, 2000
    random = np.random.default_rng(0)
    estimate = random.gamma(4, size=(runs, count))
    stderr = np.where(np.arange(count) < 1500, estimate**0.5, np.nan)
    lost = random.random(estimate.shape) < 0.2
    estimate[lost] = stderr[lost] = np.nan
    spread = Spread(zip(np.split(estimate, 4, axis=1), np.split(stderr, 4, axis=1), strict=True))
    found = spread.accuracy(np.array(3.5)) | spread.standard_errors()
    found["length"] = mean_where_known([4 * stderr])
    low, high = np.sqrt(stats.chi2.interval(1 - 1e-4, runs - 1) / np.float64(runs - 1))
    for name, (value, error) in found.items():
        assert low < value.std(ddof=1) / error.mean() < high, name
    # The formula for normal estimates does not pass.
    value, _ = found["empirical_se"]
    assert value.std(ddof=1) / (value / np.sqrt(2 * (spread.estimates - 1))).mean() > high


def test_a_constant_has_no_spread_and_one_replicate_no_error():
    estimate = np.array([[0.3, 0.3, 0.3], [1, np.nan, np.nan]])
    with np.errstate(all="ignore"):
        found = Spread(iter([(estimate, 0 * estimate)])).standard_errors()
    np.testing.assert_equal(found["empirical_se"], ([0, np.nan], [0, np.nan]))
    assert np.isnan(found["relative_error"]).all()


def test_a_low_variance_fails_no_more_often_than_its_level():
    count = 100
    simulated = np.random.default_rng(0).chisquare(count - 1, 200_000) / (count - 1)
    mcse = simulated * np.sqrt(2 / (count - 1))
    rows = pd.DataFrame({"simulated": simulated, "mcse": mcse, "theory": 1.0, "theory_error": 0.0})
    rows["z"] = (simulated - 1) / mcse
    most = stats.binom.isf(1e-3, len(rows), 1e-3)
    assert (skew_adjusted_z(rows).abs() > 3.29).sum() < most < (rows.z.abs() > 3.29).sum()


def test_combined_tables_take_components_labels_and_checks_by_study(tmp_path):
    first = study(thetas=1, replicates=20).assign_attrs(study="first", check=0)
    second = first.assign_coords(true_parameter=["side", "b"]).assign_attrs(study="second", check=1)
    paths = []
    for dataset, theta in (first, [0.1, 0.2]), (second, [0.3, 0.4]):
        (folder := tmp_path / dataset.study).mkdir()
        dataset = dataset.assign(true_theta=(dataset.true_theta.dims, [theta]))
        paths.append(summary_file(dataset, folder))
    labels = {"first": {"b": r"$\beta$", "f": "$f_1$ & co"}, "second": {"f": "$f_2$"}}
    tables.write_combined(paths, tmp_path, ["first"], labels)

    for name, columns in COMBINED.items():
        table = pd.read_csv(tmp_path / f"tables/{name}.csv")
        assert list(table) == [*columns[:-1], "a", "b", "theta_side", "beyond_dobrushin"]
        assert set(table.study) == ({"first"} if "judged" in table else {"first", "second"})
    thetas = table[["a", "b", "theta_side"]].drop_duplicates()
    np.testing.assert_equal(thetas.to_numpy(), [[0.1, 0.2, np.nan], [np.nan, 0.4, 0.3]])
    assert set(table.side) == {16, 32, 64}
    printed = (tmp_path / "tables/finite_windows.tex").read_text()
    assert printed.count(r"$f_1$ \& co") == printed.count("$f_2$") == 6
    assert printed.count(r"$\beta$=0.2") == 1
    assert "2 (check is off)" in verdict(paths[1:], checked=[]).text


def test_a_component_never_takes_another_columns_name():
    names = ["side", "theta_side", "theta", "gain_mcse", "own", "coupling"]
    columns = ["theta_theta_side", "theta_side", "theta_theta", "gain_mcse_", "theta_own"]
    assert list(component_columns(names, ["own"]).values()) == [*columns, "coupling"]


def test_a_users_table_gets_the_components_that_it_lacks():
    dataset = study(thetas=1, replicates=2)
    frame = pd.DataFrame({"x": 1, "theta": dataset.theta, "a": 0.0})
    assert list(with_components(frame, dataset)) == ["x", "theta", "a", "b"]
    assert list(with_components(frame.assign(theta=0.5), dataset)) == ["x", "theta", "a"]
