"""Say in plain words what to report.

The model-free interval always leads. No test can license the efficient one: a fault of the model
that is too small to be detected can still move the efficient value by several standard errors.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import Columns
from gibbsfield.inference.thinning import Thinning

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
    "is so strong that θ lies at or near a phase transition, as with most smooth images.",
}
_SMALLEST_P = 1e-6  # the pooled fields' test is approximate, and says no more than this


def not_rejected(columns: Columns, level: float) -> np.ndarray:
    """For each replicate: a test of the model ran, and none rejected it or the pooling."""
    return _passed_own_tests(columns, level) & ~(columns["p_pooled"] < 1 - level)


def _passed_own_tests(columns: Columns, level: float) -> np.ndarray:
    p_values = np.column_stack([columns["p_value"], columns["p_joint"]])
    return np.isfinite(p_values).any(axis=1) & ~(p_values < 1 - level).any(axis=1)


def advise(columns: Columns, names: Sequence[str], in_span: np.ndarray, level: float) -> np.ndarray:
    """Each replicate's advice on the model."""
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


def on_unlike_fields(p_pooled: float, own_values: Mapping[str, Mapping[str, float]]) -> str:
    """`own_values` holds some quantities' averages in each field, if the fields are few."""
    p_text = f"p < {_SMALLEST_P:f}" if p_pooled < _SMALLEST_P else f"p = {p_pooled:.2g}"
    sentences = [
        f"The pooled fields differ ({p_text}), so no one θ describes them. The empirical interval "
        "is for the population that they come from, though two fields alone say little of that."
    ]
    for quantity, by_field in own_values.items():
        listed = ", ".join(f"{value:.3g} in {name}" for name, value in by_field.items())
        sentences.append(f"The mean of {quantity} is {listed}.")
    return " ".join(sentences)


def on_thinning(found: Thinning | None) -> str:
    if found is None:
        return "Thinning the data was tried, and gave no fit either."
    step = found.step
    outside = ", outside Dobrushin's region" if found.gamma >= 1 else ""
    return (
        f"Thinned by {step} along each axis (--thin {step}), these data do have a fit: "
        f"{found.sites:,} sites, γ = {found.gamma:.2f}{outside}. An offset of 1 in a statistic "
        f"then means {step} of the present sites, so only one-site statistics keep their meaning."
    )
