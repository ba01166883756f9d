"""What is measured in every study: bias, variance, mean squared error, gain, standard errors
and intervals.

A measure maps a scenario to {name: (dimensions, values)}. Values that come with a Monte Carlo
error are pairs, and the error is stored as `<name>_mcse`.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gibbsfield.estimators.registry import BASELINE
from gibbsfield.study.running_moments import Averages, Measured, proportion
from gibbsfield.study.summary.scenario import Scenario
from gibbsfield.study.summary.settings import outcome_names, setting
from gibbsfield.study.summary.spread import Block, Spread, mean_where_known
from gibbsfield.study.window_variance import features, window_variance

Measures = dict[str, tuple[tuple[str, ...], Measured | np.ndarray]]
Measure = Callable[[Scenario], Measures]

EACH = ("estimator", "statistic")
_CENTRING_REPLICATES = 256  # their mean is within a tenth of a standard deviation or so
_SORTED_REPLICATES = 2**15  # quantiles need their sample in memory, so they use no more


def centre(scenario: Scenario, name: str) -> np.ndarray:
    """A value near the mean. Powers are taken about it, so that no digits are lost."""
    return scenario.first(name, _CENTRING_REPLICATES).mean(axis=-1)


def sorted_errors(scenario: Scenario) -> np.ndarray:
    """The first replicates' estimates less the truth: [estimator, statistic, rank]."""
    return np.sort(scenario.first("estimate", _SORTED_REPLICATES) - scenario["target"][:, None])


def performance(scenario: Scenario) -> Measures:
    """Gains are paired: an estimator is set against the baseline on the same fields."""
    middle = centre(scenario, "estimate")
    offset = middle - scenario["target"]

    def baseline(values: np.ndarray) -> np.ndarray:
        return values[scenario.estimators.index(BASELINE) if has_baseline else 0]

    def powers() -> Iterator[list[np.ndarray]]:
        for (estimate,) in scenario.blocks("estimate"):
            centred = estimate - middle[..., None]
            yield [centred, centred**2, baseline(centred), baseline(centred) ** 2]

    def mse(mean: np.ndarray, square: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return square + 2 * offset * mean + offset**2

    def gain(*moments: np.ndarray) -> np.ndarray:
        mean, square, baseline_mean, baseline_square = moments
        if not has_baseline:
            return np.nan * mean
        return mse(baseline_mean, baseline_square, baseline(offset)) / mse(mean, square, offset)

    has_baseline = BASELINE in scenario.estimators
    averages = Averages(powers())
    bias, bias_error = averages.measure(lambda mean, *_: mean + offset)
    return {
        "bias": (EACH, (bias, np.hypot(bias_error, scenario["target_error"]))),
        "mse": (EACH, averages.measure(lambda mean, square, *_: mse(mean, square, offset))),
        "gain": (EACH, averages.measure(gain)),
    }


def variance(scenario: Scenario) -> Measures:
    """|V|·Var with the control variate, and without it.

    A dataset of format 1 has no control. A user's generator gets none, since the control takes far
    sites to be uncorrelated.
    """
    middle = centre(scenario, "estimate")[..., None]
    root_sites = scenario["sites"] ** 0.5
    if "near_products" in scenario.dataset and not setting(scenario.dataset, "generator"):
        blocks = scenario.blocks("estimate", "linear_part", "near_products")
        found = window_variance(
            (features(root_sites * (estimate - middle), *control) for estimate, *control in blocks),
            scenario["shell_share"],
            scenario["slope_error"],
        )
        reach = found.shells * scenario["tile"]
    else:
        errors = (root_sites * (estimate - middle) for (estimate,) in scenario.blocks("estimate"))
        found = window_variance(([error, error**2] for error in errors), shares=None)
        reach = found.shells
    return {
        "scaled_variance": (EACH, (found.value, found.mcse)),
        "plain_variance": (EACH, found.plain),
        "reach": (EACH, reach),
        "truncation": (EACH, found.truncation),
        "interpolation": (EACH, found.numerical),
    }


def has_failed(scenario: Scenario, outcome: np.ndarray) -> np.ndarray:
    meanings = outcome_names(scenario.dataset)
    return (outcome == meanings.index("no_solution")) | (outcome == meanings.index("not_converged"))


def outcomes(scenario: Scenario) -> Measures:
    """How many replicates had a fit outside Dobrushin's region, and how many had no value."""
    meanings = outcome_names(scenario.dataset)
    outside = np.zeros(len(scenario.estimators), int)
    missing = np.zeros_like(outside)
    for (outcome,) in scenario.blocks("outcome"):
        outside += (outcome == meanings.index("outside_dobrushin")).sum(axis=-1)
        missing += has_failed(scenario, outcome).sum(axis=-1)
    return {"outside": (("estimator",), outside), "missing": (("estimator",), missing)}


def covered(scenario: Scenario, prefix: str, dims: tuple[str, ...], truth: np.ndarray) -> Measures:
    """How often the intervals from `<prefix>lower` to `<prefix>upper` hold the truth."""
    count = int(scenario["interval_replicates"]) if scenario.has_intervals(f"{prefix}lower") else 0
    hits = np.zeros([scenario.dataset.sizes[dim] for dim in dims], int)
    missing = np.zeros_like(hits)
    if count:
        for lower, upper in scenario.blocks(f"{prefix}lower", f"{prefix}upper", count=count):
            hits += ((lower <= truth[..., None]) & (truth[..., None] <= upper)).sum(axis=-1)
            missing += np.isnan(upper - lower).sum(axis=-1)
    known_hits = np.where(np.isnan(truth), np.nan, hits)
    return {
        f"{prefix}coverage": (dims, proportion(known_hits, missing, count)),
        f"{prefix}intervals_missing": (dims, missing),
    }


def coverage(scenario: Scenario) -> Measures:
    return covered(scenario, "", EACH, scenario["target"])


def interval_length(scenario: Scenario, prefix: str, dims: tuple[str, ...]) -> Measured:
    """The mean, over the replicates that have an interval."""
    ends = (f"{prefix}lower", f"{prefix}upper")
    if not scenario.has_intervals(*ends):
        unknown = np.full([scenario.dataset.sizes[dim] for dim in dims], np.nan)
        return unknown, unknown
    blocks = scenario.blocks(*ends, count=int(scenario["interval_replicates"]))
    return mean_where_known(upper - lower for lower, upper in blocks)


def standard_errors(scenario: Scenario) -> Measures:
    """The estimates' own standard errors, against their spread over all the replicates."""

    def blocks() -> Iterator[Block]:
        names = ["estimate", "stderr"] if scenario.has_intervals("stderr") else ["estimate"]
        for estimate, *stderr in scenario.blocks(*names):
            yield estimate, stderr[0] if stderr else None

    spread = Spread(blocks())
    found = spread.standard_errors() | {"interval_length": interval_length(scenario, "", EACH)}
    missing = scenario["interval_replicates"] - spread.stderrs
    return {name: (EACH, each) for name, each in found.items()} | {
        "stderr_missing": (EACH, missing)
    }


ALWAYS = (performance, variance, outcomes, coverage, standard_errors)
