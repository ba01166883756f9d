"""Say in plain words what to report.

The model-free interval always leads. No test can license the efficient one: a fault of the model
that is too small to be detected can still move the efficient value by several standard errors.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from gibbsfield.fitting.status import Status
from gibbsfield.inference.drift import P_DRIFT, PLAIN_DRIFT
from gibbsfield.inference.estimator_set import Columns
from gibbsfield.inference.thinning import Thinning
from gibbsfield.windows.pooled_stderr import NEARLY_ALL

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
_SMALLEST_P = 1e-6  # the tests of pooled fields are approximate, and say no more than this


def not_rejected(columns: Columns, level: float) -> np.ndarray:
    """For each replicate: a test of the model ran where its theory holds, and no test rejected
    the model, the pooling or stationarity.
    """
    of_model = np.column_stack([columns["p_value"], columns["p_joint"]])
    was_tested = np.isfinite(of_model).any(axis=1) & (columns["status"] == Status.OK)
    others = [columns[name] for name in ("p_pooled", P_DRIFT) if name in columns]
    return was_tested & ~(np.column_stack([of_model, *others]) < 1 - level).any(axis=1)


def advise(columns: Columns, names: Sequence[str], in_span: np.ndarray, level: float) -> np.ndarray:
    """Each replicate's advice on the model."""
    advice = np.empty(len(columns["status"]), object)
    advice[:] = " ".join([_LEAD, _IF_EXACT, _NOT_REJECTED])
    for row in np.flatnonzero(~not_rejected(columns, level)):
        one = {name: column[row] for name, column in columns.items()}
        advice[row] = " ".join([_LEAD, *_remarks(one, names, in_span, level)])
    return advice


def _remarks(one: Columns, names: Sequence[str], in_span: np.ndarray, level: float) -> list[str]:
    status = Status(int(one["status"]))
    p_drift = float(one.get(P_DRIFT, np.nan))
    drift = f"The sequences drift from their first states to their last ({_p_text(p_drift)})"
    if p_drift < PLAIN_DRIFT:
        return [f"{drift}, so no stationary model fits them, and there is no efficient value."]
    if status in _NO_FIT:
        return [_NO_FIT[status]]
    remarks = [_IF_EXACT]
    if p_drift < 1 - level:
        remarks.append(f"{drift}, which rejects the model, since that is stationary.")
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


def _p_text(p_value: float) -> str:
    return f"p < {_SMALLEST_P:f}" if p_value < _SMALLEST_P else f"p = {p_value:.2g}"


def on_few_fields(shares: np.ndarray) -> str:
    """What the empirical interval is for, if one or two pooled fields hold nearly all the sites."""
    second, first = np.sort(shares)[-2:]
    if first > NEARLY_ALL:
        return (
            f"One field holds over {NEARLY_ALL:.0%} of the sites, so the empirical interval is for "
            "that field's law, as if it were alone."
        )
    if first + second > NEARLY_ALL:
        return (
            "The empirical interval is wide, since two fields say little of the population that "
            "they come from."
        )
    return ""


def on_unlike_fields(p_pooled: float, own_values: Mapping[str, Mapping[str, float]]) -> str:
    """`own_values` holds some quantities' averages in each field, if the fields are few."""
    sentences = [f"The pooled fields differ ({_p_text(p_pooled)}), so no one θ describes them."]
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
