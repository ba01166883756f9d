"""Set the simulated limits of |V|·Var against the theory, and say which can be judged."""

import numpy as np
import xarray as xr

from gibbsfield.study import extrapolation, limit_fit
from gibbsfield.study.summary.settings import setting

TOO_SMALL = "windows too small"
ZERO_BOUND = "zero bound"
NO_VALUES = "mostly no value"

_NOISY = 0.1  # past this relative error of one side's variance, z is far from normal
_FEWEST_COUNTS = 100  # of replicates or of occurrences; fewer have a relative error past _NOISY
_ERRORS_FROM_ZERO = 3  # a variance within so many of its own errors of zero may be zero
# What the fit leaves out is known only roughly. Past this share of the limit, and past the noise,
# the sides are too small for |V|·Var to be near the fitted polynomial.
_UNSETTLED = 0.01
_MOSTLY = 0.5  # past this share of stand-ins, a variance is more the empirical estimator's
_ROUNDING = 1e-10  # the share of the largest variance that rounding may leave of a zero one


def vanishing(summary: xr.Dataset) -> xr.DataArray:
    """Where the theory's variance is zero, to within its error."""
    theory = summary["limit_variance"]
    rounding = _ROUNDING * theory.fillna(0).max("estimator")
    return theory <= _ERRORS_FROM_ZERO * summary["limit_variance_error"] + rounding


def _design_note(summary: xr.Dataset) -> str:
    """Why none of a study's rows is judged; empty if they may be."""
    shape = summary["shape"].values
    cubes = (shape == shape[:, :1]).all()
    unmasked = (shape.prod(axis=1) == summary["sites"].values).all()
    terms = limit_fit.fitted_terms(summary.sizes["axis"], extrapolation.is_periodic(summary))
    reasons = {
        "own generator": setting(summary, "generator"),
        "too few sides": summary.sizes["side"] < terms,
        "strip or mask": not (cubes and unmasked),
        "shifted theta": setting(summary, "shift"),
    }
    return next((note for note, holds in reasons.items() if holds), "")


def _too_uncertain(summary: xr.Dataset) -> dict[str, xr.DataArray]:
    """Where one side's variance is too uncertain for a normal approximation, by the main cause."""
    variance = summary["scaled_variance"]
    replicates = summary["replicates"].astype(float)
    # A pattern's variance is about its probability, so a rare one may well never be seen.
    occurrences = summary["limit_variance"] * summary["sites"] * replicates
    unseen = (variance == 0) & (occurrences < _FEWEST_COUNTS)
    error = summary["scaled_variance_mcse"]
    imprecise = error > _NOISY * variance
    interpolation, truncation = summary["interpolation"], summary["truncation"]
    noise_squared = error**2 - interpolation**2 - truncation**2
    is_numerical = np.maximum(interpolation, truncation) ** 2 > noise_squared
    return {
        "too few replicates": (imprecise & ~is_numerical) | unseen | (replicates < _FEWEST_COUNTS),
        "interpolation error": imprecise & is_numerical & (interpolation >= truncation),
        "truncation error": imprecise & is_numerical & (interpolation < truncation),
    }


def compare(summary: xr.Dataset) -> xr.Dataset:
    """The columns of the table of limits. `note` says why a row is not judged."""
    simulated, noise, left_out = extrapolation.variance_limits(summary)
    mcse = noise.copy(data=np.hypot(noise, left_out))
    weights = extrapolation.estimator_weights(summary)
    plain, plain_mcse = extrapolation.extrapolate(summary, "plain_variance", weights)
    # The empirical value stands in for a missing one, and one side of those spoils the limit.
    shares = summary["missing"] / summary["replicates"]
    missing_share = shares.where(weights != 0, 0).max("side").transpose(*simulated.dims)
    is_own = missing_share <= _MOSTLY
    simulated, mcse, left_out, plain, plain_mcse = (
        column.where(is_own) for column in (simulated, mcse, left_out, plain, plain_mcse)
    )
    theory = summary["limit_variance"]
    zero = vanishing(summary)
    uncertain = _too_uncertain(summary)
    reasons = {
        "no theory": theory.isnull(),
        ZERO_BOUND: zero,
        **{cause: (holds & (weights != 0)).any("side") for cause, holds in uncertain.items()},
        TOO_SMALL: left_out > np.maximum(noise, _UNSETTLED * abs(simulated)),
    }
    conditions = [holds.transpose(*theory.dims).values for holds in reasons.values()]
    note = np.select(conditions, list(reasons), "").astype(object)
    if design_note := _design_note(summary):
        note[...] = design_note
    note[~is_own.transpose(*theory.dims).values] = NO_VALUES
    return xr.Dataset(
        {
            "simulated": simulated,
            "mcse": mcse,
            "left_out": left_out,
            "plain": plain,
            "plain_mcse": plain_mcse,
            "ratio": (simulated / theory).where(~zero),
            "z": (simulated - theory) / np.hypot(mcse, summary["limit_variance_error"]),
            "missing_share": missing_share,
            "note": (theory.dims, note),
        }
    ).drop_attrs()
