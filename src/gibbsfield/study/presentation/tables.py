"""Write tables, each as a CSV file with every column and as LaTeX to print.

The two combined tables, which have rows from every study, are defined here.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from gibbsfield.io.atomic import replacing
from gibbsfield.io.csv_tables import write_csv
from gibbsfield.io.text_tables import latex
from gibbsfield.study.presentation.tidy import tidy
from gibbsfield.study.summary import Pathlike, load
from gibbsfield.study.summary.settings import beyond_dobrushin

# The columns that the printed tables have no room for.
_UNPRINTED_LIMITS = (
    *("theory_error", "plain", "plain_mcse", "left_out"),
    *("judged", "out_of_reach", "missing_share"),
)
_UNPRINTED_WINDOWS = (
    *("replicates", "mse", "mse_mcse", "sites"),
    *("theory", "intervals", "intervals_missing"),
    *("plain_variance", "plain_variance_mcse", "reach", "truncation", "interpolation"),
)


def write(frame: pd.DataFrame, stem: Path, unprinted: Sequence[str] = ()) -> list[Path]:
    """Write `stem`.csv, and `stem`.tex without the columns in `unprinted`."""
    write_csv(frame, stem)
    with replacing(f"{stem}.tex") as partial:
        printed = frame.drop(columns=list(unprinted), errors="ignore")
        partial.write_text(latex(printed), encoding="ascii")
    return [Path(f"{stem}.csv"), Path(f"{stem}.tex")]


def write_combined(summary_paths: Iterable[Pathlike], target_folder: Pathlike) -> list[Path]:
    """Write `outputs.COMBINED_TABLES`, for one study or more."""
    summaries = [load(path) for path in summary_paths]
    limits = pd.concat(map(asymptotic_variance, summaries))
    # A study with `check: false` is about finite windows, and its sides may give no limit.
    checked = [summary.attrs["study"] for summary in summaries if summary.attrs["check"]]
    windows = pd.concat(map(finite_windows, summaries))
    folder = Path(target_folder, "tables")
    return [
        *write(
            limits[limits.study.isin(checked)], folder / "asymptotic_variance", _UNPRINTED_LIMITS
        ),
        *write(windows, folder / "finite_windows", _UNPRINTED_WINDOWS),
    ]


def asymptotic_variance(summary: xr.Dataset) -> pd.DataFrame:
    # Only a study with a precision can miss it.
    out_of_reach = summary.get("out_of_reach", xr.zeros_like(summary["simulated"], bool))
    frame = tidy(
        summary.assign(judged=summary["note"] == "", out_of_reach=out_of_reach),
        theory="limit_variance",
        simulated="simulated",
        mcse="mcse",
        ratio="ratio",
        z="z",
        plain="plain",
        left_out="left_out",
        theory_error="limit_variance_error",
        judged="judged",
        note="note",
        out_of_reach="out_of_reach",
        missing_share="missing_share",
    )
    return _among_studies(frame, summary)


def finite_windows(summary: xr.Dataset) -> pd.DataFrame:
    frame = tidy(
        summary,
        *("replicates", "bias", "scaled_variance", "mse", "gain", "coverage"),
        *("outside", "missing", "sites"),
        *("plain_variance", "reach", "truncation", "interpolation"),
        theory="limit_variance",
        intervals="interval_replicates",
        intervals_missing="intervals_missing",
    )
    return _among_studies(frame, summary)


def _among_studies(frame: pd.DataFrame, summary: xr.Dataset) -> pd.DataFrame:
    frame.insert(0, "study", summary.attrs["study"])
    return frame.assign(beyond_dobrushin=frame.theta.isin(beyond_dobrushin(summary)))
