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


def test_the_bootstrap_mends_an_interval_for_theta_that_the_normal_law_gets_wrong():
    """Coverage is summed over the binomial law of the data, so only the limits are simulated."""
    model, sites, chance = gf.Model([0, 1], {"field": "x[0]"}), 60, 0.12
    counts = np.arange(5, 22)  # with fewer, too many draws have no fit for the bootstrap to run
    fields = (np.arange(sites) < counts[:, None]).astype(int)
    boot, normal = (
        gf.estimate(model, fields, "x[0]", estimators=["efficient"], bootstrap=draws)
        for draws in (9999, 0)
    )
    assert (boot.bootstrap == 9999).all()

    def tail_errors(found):
        """How far from 2.5% the exact mid-p value is at each lower limit."""
        p = 1 / (1 + np.exp(-found.theta_lower.values[:, 0]))
        return abs(stats.binom.sf(counts, sites, p) + stats.binom.pmf(counts, sites, p) / 2 - 0.025)

    weights = stats.binom.pmf(counts, sites, chance)
    noise = np.sqrt(0.025 * 0.975 / 9999)
    assert np.average(tail_errors(boot), weights=weights) < 4 * noise
    assert np.average(tail_errors(normal), weights=weights) > 4 * noise
