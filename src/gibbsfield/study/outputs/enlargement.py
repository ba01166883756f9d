"""How large a simulated window must be for an estimator that uses one to pay."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.estimators import registry
from gibbsfield.estimators.registry import BASELINE
from gibbsfield.study.presentation import layouts, marks
from gibbsfield.study.presentation.break_even import break_even, normal_draws
from gibbsfield.study.presentation.looks import (
    LIMIT,
    RULE,
    theta_looks,
)
from gibbsfield.study.presentation.output import (
    Need,
    Output,
    estimator,
)
from gibbsfield.study.presentation.sheet import Sheet, facets
from gibbsfield.study.presentation.tidy import (
    by_group,
    mse_ratios,
    tidy,
)
from gibbsfield.study.presentation.words import word
from gibbsfield.study.running_moments import Averages
from gibbsfield.study.summary.measures import Measures
from gibbsfield.study.summary.scenario import Scenario

_NO_SAVING = 1e-6  # a limiting ratio this near 1 is 1, to within the theory's error


def enlargement(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """The stochastic estimator's mean squared error over the empirical estimator's, against the
    size of its simulated window M, on the largest side. The table gives the |M|/|V| at which it
    breaks even on each side, beside the value for an infinite window.
    """
    limit_ratio = study["limit_variance"] / study["limit_variance"].sel(
        estimator=BASELINE, drop=True
    )
    frame = mse_ratios(study).merge(tidy(study.assign(theory=limit_ratio), "theory"))
    sizes = _enlargements(study["estimator"].values.tolist())
    frame.insert(frame.columns.get_loc("ratio"), "enlargement", frame.estimator.map(sizes))
    frame = frame.dropna(subset="enlargement")
    cases = ["theta", "gamma", "side", "statistic"]
    return plot(study, frame), frame, by_group(frame, cases, lambda rows: _break_even(study, rows))


def _enlargements(labels: Sequence[str]) -> dict[str, float]:
    """|M|/|V| for each estimator that has that setting."""
    settings = {label: registry.settings(label) for label in labels}
    return {
        label: float(own["enlargement"]) for label, own in settings.items() if "enlargement" in own
    }


def squared_errors(scenario: Scenario) -> Measures:
    """The covariance of the estimators' mean squared errors, since they share fields."""
    target = scenario["target"][:, None]
    averages = Averages((estimate - target) ** 2 for (estimate,) in scenario.blocks("estimate"))
    return {"mse_covariance": (("statistic", "estimator", "estimator2"), averages.covariance)}


def _reciprocal(values: np.ndarray) -> np.ndarray:
    """The scale on which the ratio is linear. The sign keeps the order of the sizes."""
    return -1 / values


def _correlated_draws(covariance: np.ndarray) -> np.ndarray:
    draws = normal_draws(len(covariance))
    if not np.isfinite(covariance).all():
        return np.nan * draws
    variances, directions = np.linalg.eigh(covariance)
    return draws * np.sqrt(variances.clip(min=0)) @ directions.T


def _break_even(study: xr.Dataset, rows: pd.DataFrame) -> dict[str, str | float]:
    rows = rows.sort_values("enlargement")
    sizes = rows.enlargement.to_numpy()
    case = study[["mse", "mse_covariance"]].sel(
        rows.iloc[0][["theta", "side", "statistic"]].to_dict()
    )
    chosen = study.indexes["estimator"].get_indexer([BASELINE, *rows.estimator])
    # The estimators share fields, so their errors are drawn together.
    covariance = case["mse_covariance"].values[np.ix_(chosen, chosen)]
    mse = case["mse"].values[chosen] + _correlated_draws(covariance)
    redrawn = mse[:, 1:] / mse[:, :1]
    found = break_even(sizes, rows.ratio.to_numpy(), redrawn, _reciprocal, _reciprocal)
    return found | {"theory": _limit_of_break_even(sizes, rows.theory.to_numpy())}


def _limit_of_break_even(sizes: np.ndarray, ratios: np.ndarray) -> float:
    """Where the line through the theory's ratios, against |V|/|M|, crosses 1."""
    slope = (ratios[0] - ratios[-1]) / (1 / sizes[0] - 1 / sizes[-1])
    saving = 1 - (ratios[-1] - slope / sizes[-1])  # with an infinite M
    return np.inf if saving < _NO_SAVING else slope / saving


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    looks, keys = theta_looks(study)
    side = frame.side.max()
    keys = keys | {word("limit"): LIMIT, word("break_even"): RULE}
    sheet, panels = facets(study, frame[frame.side == side], ["statistic"], keys)
    sheet.label(layouts.at_side("enlargement", side), word("mse_ratio"))
    for axes, rows in panels:
        marks.limits(axes, rows, "theory", "theta", looks, x="enlargement")
        marks.series(axes, rows, "ratio", "theta", looks, x="enlargement")
        axes.axhline(1, **RULE)
        marks.log_y(axes)
    return sheet


_TWO_SIZES = Need(
    "two estimators such as stochastic(enlargement=4)",
    lambda contents: len(set(_enlargements(contents.estimators).values())) > 1,
)
OUTPUT = Output(enlargement, needs=[estimator(BASELINE), _TWO_SIZES], measures=[squared_errors])
