"""Write tables: a CSV with every column, and a LaTeX table to print."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from gibbsfield.io.atomic import replacing
from gibbsfield.io.csv_tables import write_csv
from gibbsfield.io.text_tables import latex
from gibbsfield.study.results import frames
from gibbsfield.study.results.summary import Pathlike, load


def _checked_limits(summary: xr.Dataset) -> pd.DataFrame:
    """A study with `check: false` is about finite windows, and its sides may give no limit."""
    rows = frames.asymptotic_variance(summary)
    return rows if summary.attrs["check"] else rows[:0]


# Each combined table, and the columns that its printed form has no room for.
_COMBINED = {
    "asymptotic_variance": (_checked_limits, ["theory_error", "judged"]),
    "finite_windows": (
        frames.finite_windows,
        ["replicates", "mse", "mse_mcse", "sites", "theory", "intervals", "intervals_missing"],
    ),
}


def write(frame: pd.DataFrame, stem: Pathlike, unprinted: Sequence[str] = ()) -> None:
    """Write `stem`.csv and `stem`.tex, which leaves out the columns in `unprinted`."""
    write_csv(frame, stem)
    with replacing(f"{os.fspath(stem)}.tex") as partial:
        printed = frame.drop(columns=list(unprinted), errors="ignore")
        partial.write_text(latex(printed), encoding="ascii")


def write_tables(summary_paths: Iterable[Pathlike], results_folder: Pathlike) -> None:
    """Write the tables that have rows from every study."""
    summaries = [load(path) for path in summary_paths]
    for name, (rows, unprinted) in _COMBINED.items():
        parts = [rows(summary) for summary in summaries] or [pd.DataFrame({"estimator": []})]
        write(pd.concat(parts), Path(results_folder, "tables", name), unprinted)
