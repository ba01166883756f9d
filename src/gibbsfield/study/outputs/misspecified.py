"""What it costs to assume a wrong model."""

import pandas as pd
import xarray as xr

from gibbsfield.estimators.registry import BASELINE
from gibbsfield.study.presentation import layouts, marks
from gibbsfield.study.presentation.break_even import break_even_side
from gibbsfield.study.presentation.looks import LIMIT, RULE
from gibbsfield.study.presentation.output import Output, estimator
from gibbsfield.study.presentation.sheet import Sheet
from gibbsfield.study.presentation.tidy import by_group, mse_ratios, tidy
from gibbsfield.study.presentation.words import word

_CASE = ["theta", "gamma", "statistic", "estimator"]


def misspecified(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """What a wrong model costs each estimator: its bias, its mean squared error over the
    empirical estimator's, and the coverage of its interval. The table gives the side below which
    it still wins, and the worst coverage over the sides, beside the empirical estimator's.
    """
    study = study.assign(limit_bias=study["limit_mean"] - study["mean"])
    frame = tidy(study, "bias", "limit_bias", "mse")
    frame = frame.merge(mse_ratios(study).drop(columns="missing"), how="left")
    frame = frame.merge(tidy(study, "coverage"))
    return plot(study, frame), frame, table(frame)


def table(frame: pd.DataFrame) -> pd.DataFrame:
    def worst_coverage(rows: pd.DataFrame, column: str) -> dict[str, float]:
        worst = rows.sort_values("coverage").iloc[0]
        return {column: worst.coverage, f"{column}_mcse": worst.coverage_mcse}

    def costs(rows: pd.DataFrame) -> dict:
        limit_bias = {"limit_bias": rows.limit_bias.iloc[0]}
        return break_even_side(rows) | limit_bias | worst_coverage(rows, "coverage")

    is_baseline = frame.estimator == BASELINE
    baseline = by_group(
        frame[is_baseline],
        ["theta", "statistic"],
        lambda rows: worst_coverage(rows, "empirical_coverage"),
    )
    return by_group(frame[~is_baseline], _CASE, costs).merge(baseline)


def plot(study: xr.Dataset, frame: pd.DataFrame) -> Sheet:
    level = study.attrs["level"]
    labels = [word("bias"), word("mse_ratio")]
    keys = {f"{word('limit')} of the {word('bias')}": LIMIT, word("break_even"): RULE}
    if frame.coverage.notna().any():
        labels.append(word("coverage"))
        keys |= marks.nominal_key(level)
    sheet, rows = layouts.estimators_by_side(study, frame, labels, keys)
    for (bias, ratio, *coverage), own, by, looks in rows:
        marks.limits(bias, own, "limit_bias", by, looks)
        marks.series(bias, own, "bias", by, looks)
        ratio.axhline(1, **RULE)
        marks.series(ratio, own, "ratio", by, looks)
        marks.log_y(ratio)
        if own.ratio.isna().all():  # the baseline's own row
            marks.remark(ratio, "1 by definition")
        for axes in coverage:
            marks.nominal(axes, level)
            marks.series(axes, own, "coverage", by, looks)
            marks.coverage_y(axes, level)
    return sheet


OUTPUT = Output(misspecified, needs=[estimator(BASELINE)])
