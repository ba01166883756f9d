"""Say in plain words what to report.

The model-free interval always leads. No test can license the efficient one: a fault of the model
that is too small to be detected can still move the efficient value by several standard errors.
"""

from collections.abc import Sequence

import numpy as np

from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import Columns

_LEAD = "Report the empirical interval, which needs no model."
_IF_EXACT = "The efficient interval holds only if the model is exact."
_NOT_REJECTED = (
    "The test does not reject the model, but a fault too small for the test to find can make that "
    "interval miss."
)
_NO_TEST = "The model could not be tested with these statistics."
_IN_SPAN = "One in the span of the potentials has no test, and gains nothing from the model."
_NO_FIT = {
    Status.NO_SOLUTION: "There is no efficient value: no θ reproduces the averages of the "
    "potentials, as happens with a constant field or a state that never occurs.",
    Status.NOT_CONVERGED: "There is no efficient value: no stable fit was found. The dependence "
    "is so strong that θ lies at or near a phase transition.",
}


def not_rejected(columns: Columns, level: float) -> np.ndarray:
    """For each replicate: a test of the model ran, and none rejected it."""
    p_values = np.column_stack([columns["p_value"], columns["p_joint"]])
    return np.isfinite(p_values).any(axis=1) & ~(p_values < 1 - level).any(axis=1)


def advise(columns: Columns, names: Sequence[str], in_span: np.ndarray, level: float) -> np.ndarray:
    """Each replicate's advice."""
    advice = np.empty(len(columns["status"]), object)
    advice[:] = " ".join([_LEAD, _IF_EXACT, _NOT_REJECTED])
    usual = not_rejected(columns, level) & (columns["status"] == Status.OK)
    for row in np.flatnonzero(~usual):
        one = {name: columns[name][row] for name in ("status", "gamma", "p_value", "p_joint")}
        advice[row] = " ".join([_LEAD, *_remarks(one, names, in_span, level)])
    return advice


def _remarks(one: Columns, names: Sequence[str], in_span: np.ndarray, level: float) -> list[str]:
    status = Status(int(one["status"]))
    if status in _NO_FIT:
        return [_NO_FIT[status]]
    remarks = [_IF_EXACT]
    rejected = one["p_value"] < 1 - level
    if one["p_joint"] < 1 - level:
        remarks.append(f"The test rejects the model (p = {one['p_joint']:.2g}).")
    elif rejected.any():
        remarks.append(f"The test rejects the model for {', '.join(np.array(names)[rejected])}.")
    elif np.isnan(one["p_value"]).all():
        remarks += [_NO_TEST, _IN_SPAN] if in_span.any() else [_NO_TEST]
    if status == Status.OUTSIDE_DOBRUSHIN:
        remarks.append(
            f"The fitted θ is outside Dobrushin's region (γ = {one['gamma']:.3f}), where the "
            "theory gives no guarantee."
        )
    return remarks
