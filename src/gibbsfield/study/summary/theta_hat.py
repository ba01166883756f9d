"""Bias, error and intervals of θ̂, for each estimator that has one. The names start with `fit_`."""

from collections.abc import Iterator

import numpy as np

from gibbsfield.estimators.registry import BOUND
from gibbsfield.study.dataset import stored_name
from gibbsfield.study.summary.measures import Measures, covered, has_failed, interval_length
from gibbsfield.study.summary.scenario import Scenario
from gibbsfield.study.summary.settings import is_misspecified, setting
from gibbsfield.study.summary.spread import Block, Spread

_EACH = ("estimator", "parameter")


def true_theta(scenario: Scenario) -> np.ndarray:
    """The θ that the fields were drawn at. Under a wrong model θ̂ has no true value."""
    if is_misspecified(scenario.dataset):
        return np.full(len(scenario["parameter"]), np.nan)
    shift = setting(scenario.dataset, "shift") or {}
    step = np.array([shift.get(name, 0.0) for name in scenario["true_parameter"].tolist()])
    return scenario["true_theta"] + step / scenario["sites"] ** 0.5


def stored_names(label: str) -> tuple[str, str]:
    """What a dataset calls an estimator's θ̂ and its standard error, if it has them."""
    column = "theta" if label == BOUND else f"theta_{label}"
    return stored_name(column), stored_name(f"{column}_stderr")


def _variables(scenario: Scenario) -> dict[int, tuple[str, str]]:
    """The names of θ̂ and its standard error, by the place of each estimator that has a θ̂."""
    named = enumerate(map(stored_names, scenario.estimators))
    return {place: names for place, names in named if names[0] in scenario.dataset}


def accuracy(scenario: Scenario) -> Measures:
    """A replicate with no θ̂ has no stand-in. It is counted under `missing`."""
    variables = _variables(scenario)
    shape = [scenario.dataset.sizes[dim] for dim in _EACH]
    stderrs = {i: name for i, (_, name) in variables.items() if scenario.has_intervals(name)}

    def blocks() -> Iterator[Block]:
        names = ["outcome", *(name for name, _ in variables.values()), *stderrs.values()]
        for outcome, *parts in scenario.blocks(*names):
            theta, stderr = np.full((2, *shape, outcome.shape[-1]), np.nan)
            for place, part in zip(variables, parts, strict=False):
                theta[place] = np.where(has_failed(scenario, outcome[place]), np.nan, part)
            for place, part in zip(stderrs, parts[len(variables) :], strict=True):
                stderr[place] = np.where(np.isfinite(theta[place]), part, np.nan)
            yield theta, stderr if stderrs else None

    truth = true_theta(scenario)
    spread = Spread(blocks())
    found = spread.accuracy(truth) | spread.standard_errors()

    # Only the efficient θ̂ has intervals.
    is_efficient = np.array([[label == BOUND] for label in scenario.estimators])
    _, coverage = covered(scenario, "theta_", ("parameter",), truth)["theta_coverage"]
    length = interval_length(scenario, "theta_", ("parameter",))
    for name, (value, error) in ("coverage", coverage), ("interval_length", length):
        found[name] = (np.where(is_efficient, value, np.nan), np.where(is_efficient, error, np.nan))

    measures: Measures = {f"fit_{name}": (_EACH, each) for name, each in found.items()}
    return measures | {
        "fit_truth": (("parameter",), truth),
        "fit_missing": (_EACH, scenario["replicates"] - spread.estimates),
        "fit_stderr_missing": (_EACH, scenario["interval_replicates"] - spread.stderrs),
        "has_theta_hat": (("estimator",), np.isin(range(shape[0]), list(variables))),
    }
