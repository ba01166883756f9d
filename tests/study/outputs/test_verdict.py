import numpy as np
import pytest
from scipy import stats
from study.outputs.synthetic import edge, study, summary_file, summary_of, with_config

from gibbsfield.study.limit_fit import Fit, left_out, weights
from gibbsfield.study.presentation.tables import asymptotic_variance
from gibbsfield.study.summary import limits
from gibbsfield.study.verdict import FAMILY_LEVEL, judge, threshold, verdict

SIDES = np.array([16, 32, 64])
SQUARES = np.column_stack([SIDES, SIDES])
COUNTS = np.array([24576, 81920, 65536])


@pytest.fixture(scope="module")
def dataset():
    return study(thetas=3, replicates=(8000, 24000, 20000))


@pytest.fixture(scope="module")
def summary(dataset, tmp_path_factory):
    return summary_of(dataset, tmp_path_factory.mktemp("verdict"))


def rows_of(summary):
    with np.errstate(all="ignore"):
        return asymptotic_variance(summary.assign(limits.compare(summary).data_vars))


def with_large_error(summary, part):
    error = summary.scaled_variance / 5
    total = np.hypot(summary.scaled_variance_mcse, error)
    return summary.assign({part: error, "scaled_variance_mcse": total})


def test_extrapolation_is_exact_for_one_terms_average():
    found = weights(SIDES, SQUARES, COUNTS, periodic=False, lost=[1, 1])
    assert found @ edge(SIDES) == pytest.approx(1, abs=1e-12)


def test_chains_and_tori_are_fitted_in_the_number_of_sites():
    variance = SIDES / (SIDES - 2) * (1 + 3 / (SIDES - 2))
    chain = weights(SIDES, SIDES[:, None], COUNTS, periodic=False, lost=[2])
    assert chain @ variance == pytest.approx(1)
    torus = weights(SIDES, SQUARES, COUNTS, periodic=True, lost=[1, 1])
    assert torus @ (1 + 30 / SIDES**2) == pytest.approx(1)


def test_small_sides_are_left_out_when_there_are_enough_others():
    sides = np.array([6, 16, 24, 32, 64])
    found = weights(sides, np.column_stack([sides, sides]), [10] * 5, periodic=False, lost=[1, 1])
    assert np.flatnonzero(found).tolist() == [1, 2, 3, 4]
    assert found @ edge(sides) == pytest.approx(1)


def test_the_manuals_design_has_the_stated_precision():
    sides = np.array([16, 24, 80])
    counts = np.array([32768, 57344, 28672])
    found = weights(sides, np.column_stack([sides, sides]), counts, periodic=False, lost=[1, 1])
    error = np.linalg.norm(found * edge(sides) * np.sqrt(2 / counts))
    assert error == pytest.approx(0.017, abs=0.001)


def test_a_series_that_goes_on_as_it_began_leaves_out_its_next_term():
    x = SIDES[0] / SIDES
    variance = 1 / (1 - 0.1 * x)
    fit = Fit(SIDES, SQUARES, COUNTS, periodic=False, lost=0)
    coefficients = fit.weights @ variance
    missed = abs(coefficients[0] - 1)
    assert left_out(coefficients, np.zeros(3), fit.leak) == pytest.approx(missed, rel=0.2)
    assert left_out(coefficients, np.ones(3), fit.leak) == 0


def test_a_pass_says_what_error_of_the_theory_it_rules_out(summary):
    row = rows_of(summary).head(1).assign(theory=1.0, simulated=1.002, mcse=0.001, z=2.0)
    passed, text = judge(row)
    assert passed
    assert "right to within 0.5% in half of the rows, and 0.5% in all" in text  # 0.2 + 3.29 · 0.1


def test_z_is_standard_normal(tmp_path):
    z = summary_of(study(thetas=200, replicates=1000), tmp_path).z.sel(estimator="efficient")
    assert stats.kstest(z.values.ravel(), "norm").pvalue > 1e-3
    assert stats.kstest(1.6 * z.values.ravel(), "norm").pvalue < 1e-3


def test_the_threshold_holds_the_family_level():
    for count in (1, 300):
        inside = (1 - 2 * stats.norm.sf(threshold(count))) ** count
        assert 1 - inside == pytest.approx(FAMILY_LEVEL)


def test_the_right_formula_passes(dataset, tmp_path):
    passed, text = verdict([summary_file(dataset, tmp_path)])
    assert passed
    assert text.startswith("PASS: all 6 ")


def test_a_wrong_formula_fails_and_leaves_the_simulation_alone(dataset, summary, tmp_path):
    wrong = dataset.copy(deep=True)
    wrong.limit_variance[1, 1] *= 1.25
    passed, text = verdict([summary_file(wrong, tmp_path)])
    assert not passed
    assert text.startswith("FAIL: 1 of 6 ")
    assert "toy, a=0 b=0.55, f, efficient" in text
    assert text.splitlines()[-1].startswith("The run is complete")
    assert summary_of(wrong, tmp_path).simulated.equals(summary.simulated)


@pytest.mark.parametrize(("where", "value"), [(5, np.nan), (slice(None), 0.3)])
def test_a_lost_replicate_or_a_constant_estimator_fails(dataset, tmp_path, where, value):
    broken = dataset.copy(deep=True)
    broken.estimate[0, :, where, 1] = value
    assert not verdict([summary_file(broken, tmp_path)])[0]


def test_a_verdict_stays_short_however_many_rows_fail(tmp_path):
    dataset = with_config(
        study(thetas=20, replicates=1000, largest_gamma=1.5), beyond_dobrushin=True
    )
    dataset["limit_variance"] = 10 * dataset.limit_variance
    passed, text = verdict([summary_file(dataset, tmp_path)])
    assert not passed
    assert text.startswith("FAIL: 40 of 40 ")
    assert f"at γ ≥ 1: {2 * int((dataset.gamma >= 1).sum())}." in text
    assert len(text.splitlines()) <= 12


def test_the_theorys_error_enters_z(summary):
    rows = rows_of(summary.assign(limit_variance_error=summary.mcse))
    np.testing.assert_allclose(rows.z, rows_of(summary).z / 2**0.5)


@pytest.mark.parametrize(
    ("note", "change"),
    [
        ("check is off", lambda s: s.assign_attrs(check=0)),
        ("too few sides", lambda s: s.isel(side=[1, 2])),
        ("strip or mask", lambda s: s.assign(sites=s.sites - 5)),
        ("shifted theta", lambda s: with_config(s, shift={"a": 1})),
        ("own generator", lambda s: with_config(s.isel(side=[2]), generator="methods:noisy")),
        ("no theory", lambda s: s.assign(limit_variance=np.nan * s.limit_variance)),
        ("zero bound", lambda s: s.assign(limit_variance=0 * s.limit_variance)),
        ("too few replicates", lambda s: s.assign(scaled_variance_mcse=s.scaled_variance / 5)),
        ("interpolation error", lambda s: with_large_error(s, "interpolation")),
        ("truncation error", lambda s: with_large_error(s, "truncation")),
    ],
)
def test_rows_that_are_not_judged_say_why(summary, note, change):
    rows = rows_of(change(summary))
    assert set(rows.note) == {note}
    assert rows.ratio.isna().all() == (note in ("no theory", "zero bound"))
    passed, text = judge(rows)
    assert passed
    assert text.startswith("NOT JUDGED")
    assert f"6 ({note})" in text
