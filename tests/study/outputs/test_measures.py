import tracemalloc

import numpy as np
import pytest
from scipy import stats
from study.outputs.synthetic import BOUND, MEAN, agrees, edge, study, summary_file, summary_of

from gibbsfield.errors import InputError
from gibbsfield.study.outputs import KINDS, find
from gibbsfield.study.presentation import tables
from gibbsfield.study.presentation.break_even import break_even, normal_draws
from gibbsfield.study.running_moments import Averages
from gibbsfield.study.summary import scenario, summarise


def table(kind, summary):
    with np.errstate(all="ignore"):
        return find(kind).function(summary)[-1]


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    dataset = study(replicates=(6000, 8000, 7000), enlargements=(1, 2, 8))
    return summary_of(dataset, tmp_path_factory.mktemp("measures"), KINDS)


def test_blocks_give_the_moments_of_the_whole():
    values = np.random.default_rng(0).exponential(size=(3, 1000))
    averages = Averages(np.split(values, [1, 300, 310], axis=1))
    np.testing.assert_allclose(averages.mean, values.mean(axis=1))
    np.testing.assert_allclose(averages.covariance, np.cov(values) / 1000)


def test_measures_equal_plain_formulas_however_they_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(scenario, "BLOCK_VALUES", 1)
    dataset = study(replicates=(700, 1000, 900), bias=0.01)
    found = summary_of(dataset, tmp_path)
    errors = dataset.estimate.astype(float) - MEAN
    mse = (errors**2).mean("replicate")
    np.testing.assert_allclose(found.bias, errors.mean("replicate"))
    np.testing.assert_allclose(found.mse, mse)
    np.testing.assert_allclose(found.gain[:, :, 1], mse[:, :, 0] / mse[:, :, 1])
    np.testing.assert_allclose(found.scaled_variance, errors.var("replicate", ddof=1) * found.sites)


def test_errors_match_the_spread_of_repeated_studies(tmp_path):
    found = summary_of(study(thetas=300, sides=[16], replicates=1000), tmp_path)
    found = found.sel(estimator="efficient")
    low, high = np.sqrt(stats.chi2.interval(1 - 1e-4, 299) / np.float64(299))
    for name in ("bias", "scaled_variance", "mse", "gain", "coverage"):
        assert low < found[name].std(ddof=1) / found[f"{name}_mcse"].mean() < high, name


def test_the_gain_of_a_tie_has_no_error(tmp_path):
    dataset = study()
    dataset.estimate[..., 1, :] = dataset.estimate.values[..., 0, :]
    found = summary_of(dataset, tmp_path)
    np.testing.assert_allclose(found.gain, 1)
    assert (found.gain_mcse < 1e-7).all()
    assert set(table("mse_ratio", found).wins) == {"tie"}


def test_finite_windows(summary):
    rows = tables.finite_windows(summary)
    assert agrees(rows.scaled_variance, rows.scaled_variance_mcse, rows.theory * edge(rows.side))
    assert not agrees(rows.scaled_variance, rows.scaled_variance_mcse, rows.theory)
    assert agrees(rows.gain, rows.gain_mcse, 1 / rows.theory)
    assert agrees(rows.coverage, rows.coverage_mcse, 0.95)


def test_failed_fits_are_counted_and_missing_intervals_miss(tmp_path):
    dataset = study(thetas=1, sides=[16], replicates=1000)
    dataset.outcome[0, 0, :6, 1] = [1, 1, 1, 2, 3, 0]
    dataset.lower[:], dataset.upper[:] = 0, 1
    dataset.lower[0, 0, :100, 1] = dataset.lower[0, 0, :, 0] = np.nan
    empirical, efficient = tables.finite_windows(summary_of(dataset, tmp_path)).itertuples()
    assert (efficient.outside, efficient.missing, efficient.replicates) == (3, 2, 1000)
    assert (efficient.coverage, efficient.intervals_missing) == (0.9, 100)
    assert np.isnan(empirical.coverage)


def test_limit_theorems(summary):
    clt, lan, theta = (table(kind, summary) for kind in ("clt", "lan", "theta_covariance"))
    assert agrees(clt.skewness, clt.skewness_mcse, 0)
    assert agrees(clt.excess_kurtosis, clt.excess_kurtosis_mcse, 0)
    assert agrees(lan["mean"], lan.mean_mcse, 1 / lan.side - 0.5)
    assert agrees(lan.variance, lan.variance_mcse, 1)
    np.testing.assert_allclose(lan.remainder, 1 / lan.side, rtol=1e-4)
    assert agrees(theta.simulated, theta.mcse, theta.parameter == theta.parameter2)
    assert table("remainder", summary).remainder.max() < 1e-5
    density = table("density", summary)
    assert agrees(density.slope, density.slope_mcse, -0.4)


def test_a_skewed_and_curved_estimator_shows(tmp_path):
    dataset = study(thetas=1, sides=[16], replicates=20000)
    draws = np.random.default_rng(1).gamma(16, size=20000)
    dataset.estimate[0, 0, :, 0, 0] = MEAN + (draws - 16) / 64
    dataset.estimate[0, 0, :, 1, 0] += dataset.moments.values[0, 0, :, 1] ** 2
    found = summary_of(dataset, tmp_path, ["clt", "remainder", "qq"])
    assert agrees(found.skewness, found.skewness_mcse, 0.5)
    assert agrees(found.remainder, found.remainder_mcse, 3**0.5 * edge(16) / 16)
    distance = stats.kstest((draws - 16) / 4, "norm").statistic
    assert found.distance.item() == pytest.approx(distance, rel=1e-3)
    upper = table("qq", found).query("estimator == 'empirical' and normal == 2")["quantile"].item()
    assert upper == pytest.approx((np.quantile(draws, stats.norm.cdf(2)) - 16) / draws.std(), 1e-3)


def test_intervals_and_tests(summary):
    theta = table("coverage", summary).query("estimator == 'theta'")
    assert len(theta) == 12
    assert agrees(theta.coverage, theta.coverage_mcse, 0.682689)
    tests = table("test", summary)
    assert agrees(tests.rejection, tests.rejection_mcse, np.where(tests.joint, 0.05**0.5, 0.05))


def test_only_frequencies_can_be_rare(tmp_path):
    dataset = study(thetas=1, sides=[16, 64], statistics=["pattern", "signed"])
    dataset.target[:] = 0.02
    dataset.estimate[..., 0] = 0.02
    dataset.estimate[..., 1] -= MEAN
    rare = table("coverage", summary_of(dataset, tmp_path, ["coverage"])).query("rare")
    assert set(zip(rare.statistic, rare.side, strict=True)) == {("pattern", 16)}


def test_break_even_enlargement(summary):
    rows = table("enlargement", summary)
    assert set(rows.wins) == {"above"}
    np.testing.assert_allclose(rows.theory, 1 / (1 - BOUND))
    assert agrees(rows.break_even, rows.break_even_mcse, rows.theory)


def test_a_biased_estimator_wins_only_on_small_windows(tmp_path):
    bias = np.sqrt((1 - BOUND) * edge(30)) / 30
    found = summary_of(study(sides=(16, 28, 32, 64), bias=bias), tmp_path)
    rows = table("misspecified", found)
    assert set(rows.wins) == {"below"}
    assert agrees(rows.break_even, rows.break_even_mcse, 30)
    assert ((rows.lower < rows.break_even) & (rows.break_even < rows.upper)).all()
    shift = bias * 64 / np.sqrt(BOUND * edge(64))  # in standard errors, on the largest side
    covered = stats.norm.cdf(1.96 - shift) - stats.norm.cdf(-1.96 - shift)
    assert agrees(rows.coverage, rows.coverage_mcse, covered)
    assert agrees(rows.empirical_coverage, rows.empirical_coverage_mcse, 0.95)


@pytest.mark.parametrize(
    ("ratios", "wins", "side", "ends"),
    [
        ([0.5, 0.5, 0.5], "always", np.nan, (0, 0)),
        ([1.5, 1.5, 1.5], "never", np.nan, (np.inf, np.inf)),
        ([0.5, 1.5, 0.5], "above", 8 * 2**0.5, (8 * 2**0.5,) * 2),
        ([0.5, 1.5, 1.5], "below", 4 * 2**0.5, (4 * 2**0.5,) * 2),
    ],
)
def test_break_even_findings(ratios, wins, side, ends):
    redrawn = ratios + 1e-9 * normal_draws(3)
    found = break_even(np.array([4.0, 8, 16]), np.array(ratios), redrawn, np.log, np.exp)
    assert (found["wins"], found["confidence"]) == (wins, 1)
    np.testing.assert_allclose([found[n] for n in ("break_even", "lower", "upper")], [side, *ends])


def test_a_doubtful_finding_says_so():
    ratios = np.array([0.99, 0.5])
    found = break_even(np.array([4.0, 8]), ratios, ratios + 0.01 * normal_draws(2), np.log, np.exp)
    assert found["wins"] == "always"
    assert agrees(found["confidence"], (0.16 * 0.84 / 4000) ** 0.5, stats.norm.cdf(1))
    assert found["lower"] == 0 < 4 < found["upper"]


def test_memory_does_not_grow_with_the_replicates(tmp_path, monkeypatch):
    monkeypatch.setattr(scenario, "BLOCK_VALUES", 2**15)
    peaks = []
    for count in (40_000, 400_000):
        summary_file(
            study(thetas=1, sides=[16], replicates=count, enlargements=(1, 2)), tmp_path, []
        )
        tracemalloc.start()
        summarise(tmp_path / "dataset.nc", tmp_path / "summary.nc", KINDS)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_what_cannot_be_shown_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot show 'varience'"):
        summary_of(study(replicates=10), tmp_path, ["varience"])
    with pytest.raises(InputError, match="needs the efficient estimator"):
        summary_of(study(replicates=10).isel(estimator=[0]), tmp_path, ["remainder"])
    with pytest.raises(InputError, match="made without gain_map in show"):
        summary_of(study(replicates=10).drop_vars("map_gain"), tmp_path, ["gain_map"])


def test_without_the_baseline_there_is_no_gain(tmp_path):
    found = summary_of(study(replicates=200).isel(estimator=[1]), tmp_path)
    assert found.gain.isnull().all()
    assert found.mse.notnull().all()
