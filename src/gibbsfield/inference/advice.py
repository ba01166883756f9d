"""Say in plain words whether to trust the efficient value."""

from collections.abc import Sequence

import numpy as np

from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import Columns

_USE = "Use the empirical value"
_FAILURES = {
    Status.NO_SOLUTION: "There is no efficient value: no θ reproduces the averages of the "
    f"potentials, as happens with a constant field or a state that never occurs. {_USE}.",
    Status.NOT_CONVERGED: "There is no efficient value: no stable fit was found. The dependence "
    f"is so strong that θ lies at or near a phase transition. {_USE}.",
}


def advise(columns: Columns, names: Sequence[str], level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each replicate's advice, and whether that is to trust the efficient value."""
    size = 1 - level
    rejected, joint = columns["p_value"] < size, columns["p_joint"] < size
    trusted = (columns["status"] == Status.OK) & ~joint & ~rejected.any(axis=1)
    advice = np.empty(len(trusted), object)
    advice[:] = (
        "The fit is inside the range of the theory, and the specification test does not reject the "
        "model. The efficient value can be used, as far as the model is believed."
    )
    advice[np.isnan(columns["p_value"]).all(axis=1)] = (
        "The fit is inside the range of the theory, but these statistics can't test the model. "
        "For a statistic in the span of the potentials, the empirical value is already efficient."
    )
    for row in np.flatnonzero(~trusted):
        status, reasons = Status(columns["status"][row]), []
        if status == Status.OUTSIDE_DOBRUSHIN:
            reasons.append(
                f"The fitted θ is outside Dobrushin's region (γ = {columns['gamma'][row]:.3f}), "
                "where the theory gives no guarantee."
            )
        if joint[row]:
            p = columns["p_joint"][row]
            reasons.append(f"The specification test rejects the model (p = {p:.2g}).")
        elif rejected[row].any():
            which = ", ".join(np.array(names)[rejected[row]])
            reasons.append(
                f"The specification test rejects the model for {which}, though not jointly."
            )
        advice[row] = _FAILURES.get(status) or " ".join([*reasons, f"{_USE}."])
    return advice, trusted
