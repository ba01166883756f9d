"""The columns of the built-in tables, by what they say of a row."""

# Which case it is.
CASES = frozenset(
    {"study", "theta", "side", "statistic", "estimator", "parameter", "parameter2", "sweep"}
)
# What follows from the case.
OF_A_CASE = frozenset(
    {
        *("gamma", "beyond_dobrushin", "swept", "position", "sites", "diameter", "in_span"),
        *("joint", "expected_count", "rare", "zero_bound", "replicates", "intervals", "tests"),
    }
)
# What was found.
MEASURES = frozenset(
    {
        *("theory", "theory_error", "simulated", "mcse", "ratio", "z", "plain", "left_out"),
        *("judged", "note", "out_of_reach", "missing_share", "curve_error", "truth"),
        *("bias", "mse", "rmse", "gain", "gain_error", "coverage", "empirical_coverage"),
        *("scaled_bias", "scaled_mse", "scaled_variance", "scaled_covariance", "scaled_shift"),
        *("limit_bias", "limit_mean", "limit_sd", "limit_variance", "mean", "variance"),
        *("plain_variance", "reach", "truncation", "interpolation"),
        *("empirical_se", "model_se", "relative_error", "interval_length"),
        *("outside", "missing", "intervals_missing", "stderr_missing"),
        *("wins", "break_even", "worst_ratio", "worst_side", "confidence", "rejection", "slope"),
        *("quantile", "skewness", "excess_kurtosis", "distance", "remainder"),
        *("difference", "uniform_error"),
        *("value", "stderr", "lower", "upper", "p_value"),
        *("theta_hat", "theta_stderr", "theta_lower", "theta_upper"),
    }
)
OURS = CASES | OF_A_CASE | MEASURES | {"enlargement", "normal"}  # those two are axes of figures
