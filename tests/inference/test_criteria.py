import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.inference.criteria import _ranks

OVERFIT = 0.1573  # P(χ²₁ > 2)


def test_the_criteria_choose_the_model_that_made_the_data():
    models = ["ising", "second_order"]
    for best, theta in zip(models, ([0.05, 0.2], [0.05, 0.1, 0.08]), strict=True):
        found = gf.compare(models, gf.sample(best, theta, (128, 128), seed=5)[0])
        assert found.bic.idxmin() == best
        assert found.bic_rank.sel(model=best) == 1
        assert found.bic_rank.max() == 2


def test_independent_sites_have_the_multinomial_likelihood_and_penalty():
    data = np.random.default_rng(6).choice(3, 500, p=[0.2, 0.3, 0.5])
    counts = np.bincount(data)
    found = gf.compare(["independent(3)"], data)
    assert found.log_likelihood.item() == pytest.approx(counts @ np.log(counts / 500))
    assert found.effective_parameters.item() == pytest.approx(2)


def test_one_family_under_two_names_is_not_ranked():
    field = gf.sample("autologistic", [-0.6, 0.6], (64, 64), seed=1).values[0].astype(float)
    field[np.random.default_rng(0).random(field.shape) < 0.5] = np.nan
    found = gf.compare(["autologistic", "potts(2)"], field)
    assert np.ptp(found.log_likelihood.values) < 1e-4
    assert found.aic_rank.values.tolist() == found.bic_rank.values.tolist() == [1, 1]


def test_ranks_need_a_difference_beyond_the_errors():
    ranks = _ranks(np.array([10.0, 11.0, 30.0, np.nan]), np.array([1.0, 1.0, 1.0, np.nan]))
    np.testing.assert_array_equal(ranks, [1, 1, 3, np.nan])


def holed_fields():
    fields = gf.sample("ising", [0.3, 0.1], (64, 64), replicates=1000, seed=2).values.astype(float)
    fields[:, np.random.default_rng(0).random((64, 64)) > 0.3] = np.nan
    return fields


def short_chains():
    """Chains of four sites, with a long gap after each."""
    chains = gf.sample("ising(1)", [0.3, 0.4], 4, replicates=1000 * 250, seed=2).values
    gaps = np.full((len(chains), 40), np.nan, np.float32)
    return np.hstack([chains, gaps]).reshape(1000, -1)


SECOND = gf.Model([-1, 1], {**gf.ising(1).potential, "far": "x[0]*x[2]"})


@pytest.mark.parametrize(
    ("small", "large", "draw"),
    [(gf.ising(), gf.second_order(), holed_fields), (gf.ising(1), SECOND, short_chains)],
)
def test_aic_overfits_at_the_rate_of_a_true_likelihood(small, large, draw):
    """Twice the gain in likelihood is found for a whole batch, as the spare parameter's Wald
    statistic; the penalty, and the agreement of the two, come from `compare` on a few fields.
    """
    fields = draw()
    fits = gf.estimate(large, fields, large.basis[0], estimators=["efficient"], intervals=False)
    information = gf.theory(large, fits.theta.mean("replicate").values).information.values
    gains = fits.sites.values * fits.theta.values[:, -1] ** 2 / np.linalg.inv(information)[-1, -1]
    some = [gf.compare({"small": small, "large": large}, field) for field in fields[:4]]
    compared = [2 * np.diff(each.log_likelihood).item() for each in some]
    np.testing.assert_allclose(compared, gains[:4], rtol=0.25, atol=0.05)
    penalty = np.mean([np.diff(each.effective_parameters) for each in some])
    error = np.sqrt(OVERFIT * (1 - OVERFIT) / len(gains))
    assert abs(np.mean(gains > 2 * penalty) - OVERFIT) < 4 * error
    assert abs(np.mean(gains > 2) - OVERFIT) > 4 * error
