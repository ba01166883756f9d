import numpy as np
import pytest
from scipy import stats

import gibbsfield as gf
from gibbsfield.inference.bootstrap import _mid_p, bca_limits

SPINS = gf.Model([-1, 1], {"field": "x[0]"})


def spins(up):
    return np.where(np.arange(40) < up, 1, -1)


def test_mirrored_data_get_mirrored_intervals():
    """A fifth of the draws lie within a step of the data. With ties on one side, the limits are
    a whole step of 0.05 off.
    """
    few, many = (
        gf.estimate(SPINS, spins(up), "x[0]", bootstrap=20_000).sel(estimator="efficient")
        for up in (14, 26)
    )
    # In standard errors over the root of the draws, the quantile's Monte Carlo error is 2.7, and
    # that of twice the bias correction is 2.5.
    error = np.sqrt(2) * np.hypot(2.7, 2.5) * few.stderr.item() / np.sqrt(20_000)
    assert abs(few.lower.item() + many.upper.item()) < 4 * error < 0.05 / 2
    assert abs(few.upper.item() + many.lower.item()) < 4 * error


def test_limits_from_the_exact_binomial_law_are_near_the_mid_p_interval():
    draws = stats.binom.ppf((np.arange(9999) + 0.5) / 9999, 40, 0.35)
    lower, upper = bca_limits(14, draws, draws, 0.95) / 40

    def mid_p(p):
        return stats.binom.cdf(13, 40, p) + stats.binom.pmf(14, 40, p) / 2

    assert [mid_p(lower), mid_p(upper)] == pytest.approx([0.975, 0.025], abs=0.006)
    assert -bca_limits(-14, -draws, -draws, 0.95)[::-1] / 40 == pytest.approx([lower, upper])


def test_tied_p_values_count_as_half_and_failed_draws_as_extreme():
    assert _mid_p(0.3, np.array([0.1, 0.3, 0.3, 0.9, np.nan])) == (1 + 2 + 1) / 6


def test_a_small_field_gets_the_limits_of_the_binomial_law_and_not_the_normal_ones():
    model, sites, ones, draws = gf.Model([0, 1], {"field": "x[0]"}), 60, 5, 20_000
    field = (np.arange(sites) < ones).astype(int)
    default, boot, normal = (
        gf.estimate(model, field, "x[0]", estimators=["efficient"], bootstrap=number).squeeze()
        for number in (None, draws, 0)
    )
    assert [each.bootstrap.item() for each in (default, boot, normal)] == [999, draws, 0]
    exact = stats.binom.ppf((np.arange(draws) + 0.5) / draws, sites, ones / sites) / sites
    # A draw with no 1 has no fit.
    expected = bca_limits(ones / sites, np.where(exact > 0, exact, np.nan), exact, 0.95)
    error = np.hypot(2.7, 2.5) * normal.stderr.item() / np.sqrt(draws)
    assert abs([boot.lower, boot.upper] - expected).max() < 4 * error
    assert abs([normal.lower, normal.upper] - expected).max() > 4 * error
