"""Write tables, each as a CSV file with every column and as LaTeX to print.

The combined tables, which have rows from every study, are defined here.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield.appearance import Appearance
from gibbsfield.io.atomic import replacing
from gibbsfield.io.csv_tables import write_csv
from gibbsfield.io.text_tables import latex
from gibbsfield.study.named.columns import COMBINED
from gibbsfield.study.presentation.tidy import components, insert_components, tidy, with_components
from gibbsfield.study.presentation.words import names_in
from gibbsfield.study.summary import Pathlike, load
from gibbsfield.study.summary.limits import NO_VALUES
from gibbsfield.study.summary.settings import beyond_dobrushin

UNCHECKED = "check is off"
_STANDARD_ERRORS = ("empirical_se", "model_se", "relative_error", "interval_length")
# The columns that the printed tables have no room for. Their errors go with them.
_UNPRINTED = {
    "asymptotic_variance": ("plain", "left_out", "judged", "out_of_reach", "missing_share"),
    "finite_windows": (
        *("replicates", "mse", "sites", "theory", "theory_error"),
        *("intervals", "intervals_missing", "stderr_missing", *_STANDARD_ERRORS),
        *("plain_variance", "reach", "truncation", "interpolation"),
    ),
    "theta_estimates": (
        *("replicates", "truth", "outside", "intervals", "stderr_missing"),
        *("empirical_se", "model_se", "interval_length"),
    ),
}


def write(
    frame: pd.DataFrame,
    stem: Path,
    unprinted: Sequence[str] = (),
    *,
    appearance: Appearance | Sequence[Appearance] | None = None,
    study: xr.Dataset | None = None,
) -> list[Path]:
    """Write `stem`.csv, and `stem`.tex with labels and without the columns in `unprinted`.

    With `study`, the CSV file gets θ's components too.
    """
    write_csv(frame if study is None else with_components(frame, study), stem)
    with replacing(f"{stem}.tex") as partial:
        printed = frame.drop(columns=list(unprinted), errors="ignore")
        partial.write_text(latex(printed, appearance), encoding="ascii")
    return [Path(f"{stem}.csv"), Path(f"{stem}.tex")]


def write_combined(
    summary_paths: Iterable[Pathlike],
    target_folder: Pathlike,
    checked: Collection[str] | None = None,
    labels: Mapping[str, Mapping[str, str]] | None = None,
    other_names: Collection[str] = (),
) -> list[Path]:
    """Write `outputs.COMBINED_TABLES`, for one study or more.

    `labels` are by study. `other_names` are the user's own names elsewhere in the config.
    """
    summaries = {summary.attrs["study"]: summary for summary in map(load, summary_paths)}
    parts = {
        "asymptotic_variance": [asymptotic_variance(each, checked) for each in summaries.values()],
        "finite_windows": list(map(finite_windows, summaries.values())),
        "theta_estimates": list(map(theta_estimates, summaries.values())),
    }
    names = sorted(set(other_names).union(*map(names_in, summaries.values())))
    labels = labels or {}
    looks = {name: Appearance(labels=dict(labels.get(name, {})), names=names) for name in summaries}
    # A parameter that a study lacks is empty in its rows.
    thetas = pd.concat({name: components(summary) for name, summary in summaries.items()})
    written = []
    for name, frames in parts.items():
        frame = pd.concat(frames, ignore_index=True)[list(COMBINED[name])]
        if name == "asymptotic_variance":
            # A study with `check: false` is about finite windows, and its sides may give no limit.
            kept = [study for study, each in summaries.items() if _is_checked(each, checked)]
            frame = frame[frame.study.isin(kept)]
        values = thetas.reindex(pd.MultiIndex.from_frame(frame[["study", "theta"]]))
        whole = insert_components(frame, values.set_axis(frame.index))
        unprinted = [*whole.columns.difference(frame.columns), *_UNPRINTED[name]]
        unprinted += [f"{column}_mcse" for column in _UNPRINTED[name]]
        by_row = [looks[study] for study in frame.study]
        written += write(whole, Path(target_folder, "tables", name), unprinted, appearance=by_row)
    return written


def _is_checked(summary: xr.Dataset, checked: Collection[str] | None) -> bool:
    if checked is None:  # Outside the workflow there is no config to ask.
        return bool(summary.attrs.get("check", True))
    return summary.attrs["study"] in checked


def asymptotic_variance(
    summary: xr.Dataset, checked: Collection[str] | None = None
) -> pd.DataFrame:
    """`checked` names the studies that the verdict is to judge."""
    # Only a study with a precision can miss it.
    out_of_reach = summary.get("out_of_reach", xr.zeros_like(summary["simulated"], bool))
    note = summary["note"]
    if not _is_checked(summary, checked):
        note = note.where(note == NO_VALUES, UNCHECKED)
    frame = tidy(
        summary.assign(note=note, judged=note == "", out_of_reach=out_of_reach),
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
    frame["ratio_mcse"] = np.hypot(frame.mcse, frame.ratio * frame.theory_error) / frame.theory
    return _among_studies(frame, summary)


def finite_windows(summary: xr.Dataset) -> pd.DataFrame:
    frame = tidy(
        summary,
        *("replicates", "bias", "scaled_variance", "mse", "gain", "coverage"),
        *("outside", "missing", "sites"),
        *("plain_variance", "reach", "truncation", "interpolation"),
        *(*_STANDARD_ERRORS, "stderr_missing"),
        theory="limit_variance",
        theory_error="limit_variance_error",
        intervals="interval_replicates",
        intervals_missing="intervals_missing",
    )
    return _among_studies(frame, summary)


def theta_estimates(summary: xr.Dataset) -> pd.DataFrame:
    names = ("truth", "bias", "rmse", *_STANDARD_ERRORS, "coverage", "missing", "stderr_missing")
    # The parameters take the place of the statistics, and so vary before the estimators do.
    by_parameter = summary.drop_dims("statistic").rename(parameter="statistic")
    frame = tidy(
        by_parameter,
        *("replicates", "outside", "has_theta_hat"),
        intervals="interval_replicates",
        **{name: f"fit_{name}" for name in names},
    )
    frame = frame[frame.pop("has_theta_hat")].rename(columns={"statistic": "parameter"})
    return _among_studies(frame, summary)


def _among_studies(frame: pd.DataFrame, summary: xr.Dataset) -> pd.DataFrame:
    frame.insert(0, "study", summary.attrs["study"])
    return frame.assign(beyond_dobrushin=frame.theta.isin(beyond_dobrushin(summary)))
