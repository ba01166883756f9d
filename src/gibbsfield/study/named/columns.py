"""The columns of the combined tables, which are known before any job has run."""

from collections.abc import Collection, Iterable


def _with_errors(*names: str) -> tuple[str, ...]:
    return tuple(column for name in names for column in (name, f"{name}_mcse"))


COMBINED = {
    "asymptotic_variance": (
        *("study", "theta", "gamma", "statistic", "estimator"),
        *("theory", "simulated", "mcse", "ratio", "z", "plain", "plain_mcse", "left_out"),
        *("theory_error", "judged", "note", "out_of_reach", "missing_share", "ratio_mcse"),
        "beyond_dobrushin",
    ),
    "finite_windows": (
        *("study", "theta", "gamma", "side", "statistic", "estimator", "replicates"),
        *_with_errors("bias", "scaled_variance", "mse", "gain", "coverage"),
        *("outside", "missing", "sites", "plain_variance", "plain_variance_mcse"),
        *("reach", "truncation", "interpolation", "theory", "intervals", "intervals_missing"),
        "theory_error",
        *_with_errors("empirical_se", "model_se", "relative_error", "interval_length"),
        "stderr_missing",
        "beyond_dobrushin",
    ),
    "theta_estimates": (
        *("study", "theta", "gamma", "side", "parameter", "estimator", "replicates", "truth"),
        *_with_errors("bias", "rmse", "empirical_se", "model_se", "relative_error"),
        *_with_errors("interval_length", "coverage"),
        *("outside", "missing", "intervals", "stderr_missing", "beyond_dobrushin"),
    ),
}
REPLICATES = (
    *("study", "theta", "gamma", "side", "replicate", "estimator", "statistic"),
    *("estimate", "stderr", "lower", "upper", "truth", "outcome", "intervals"),
)
# Such an ending would make a column pass for the error of another.
_ERROR_ENDINGS = ("_mcse", "_stderr")
# A component has one name in the combined tables and in `gf.tidy`.
_RESERVED = {name for names in (*COMBINED.values(), REPLICATES) for name in names}


def component_columns(parameters: Iterable[str], others: Collection[str] = ()) -> dict[str, str]:
    """The column for each component of θ: its name, after `theta_` if another column has that."""
    parameters = list(dict.fromkeys(parameters))
    taken = {*_RESERVED, *others}
    columns = {}
    for parameter in parameters:
        column = f"{parameter}_" if parameter.endswith(_ERROR_ENDINGS) else parameter
        while column in taken or (column != parameter and column in parameters):
            column = f"theta_{column}"
        taken.add(column)
        columns[parameter] = column
    return columns
