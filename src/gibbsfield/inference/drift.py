"""Sequences whose states drift from first to last, as when all patients start healthy."""

import numpy as np

from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import Columns, EstimatorSet

P_DRIFT = "p_drift"  # the column of the test's p-values, which only the advice reports
PLAIN_DRIFT = 1e-3  # a p-value so small that stationary sequences hardly ever reach it

_BY_ESTIMATOR = ("value", "value_error", "stderr", "stderr_asymptotic", "lower", "upper")
_OF_THE_FIT = ("gamma", "p_value", "p_joint")


def withhold_stationary_fits(estimator_set: EstimatorSet, columns: Columns) -> None:
    """If one replicate plainly drifts, blank every θ and all that was computed from one."""
    if P_DRIFT not in columns or not columns[P_DRIFT][0] < PLAIN_DRIFT:
        return
    has_theta = [
        each.traits.is_model_fit or f"theta_{each.label}" in columns
        for each in estimator_set.estimators
    ]
    for name, column in columns.items():
        if name in _BY_ESTIMATOR:
            column[:, has_theta] = np.nan
        elif name in _OF_THE_FIT or name.startswith("theta"):
            columns[name] = np.full(column.shape, np.nan)
    columns["outcome"][:, has_theta] = Status.NO_SOLUTION
    columns["status"] = np.full_like(columns["status"], Status.NO_SOLUTION)
    columns["bootstrap"][:] = 0
