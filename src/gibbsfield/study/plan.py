"""What a config would cost to run, and how precise its results would be."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gibbsfield.study import config_files, limit_fit, scaffold, sizing
from gibbsfield.study.design import Design
from gibbsfield.study.scheduling import costs
from gibbsfield.study.scheduling.schedule import Schedule, resolve

_FORMATS = {
    "θ": "{:,.0f}",
    "fields": "{:,.0f}",
    "jobs": "{:,.0f}",
    "core-hours": "{:,.3f}",
    "disk (GB)": "{:,.3f}",
    "side error": "{:.2%}",
    "limit error": "{:.2%}",
}
_NOTE = f"""\
Jobs and core-hours count the theory and the replicates that are still to do. Each study adds a few
short jobs for its dataset, tables and figures. The hours are rough: fits by a phase transition or
on tiny windows, and your own functions, can take several times longer.
Disk counts the datasets and their chunks, which can be deleted afterwards.
Errors are typical relative standard errors of |V|·Var, at the least precise side and in the limit.
Rare patterns and small bounds have larger ones. With a precision, they get more work instead:
up to {sizing.CAP} times that of a typical θ."""


def relative_errors(design: Design) -> tuple[float, float]:
    """Of the scaled variance at the least precise side, and of its extrapolated limit."""
    shapes = [design.shape(side) for side in design.sides]
    theta = max(design.thetas, key=design.gamma.__getitem__)
    counts = np.array(list(design.counts(theta).values()))
    variances = sizing.typical_variances(design, design.gamma[theta], design.sides) / counts
    weights = limit_fit.weights(design.sides, shapes, 1 / variances, periodic=design.periodic)
    limit_error = design.study.precision or float(np.sqrt(weights**2 @ variances))
    return np.sqrt(variances.max()), limit_error


def _table(schedule: Schedule) -> str:
    rows = {}
    counted: set[str] = set()  # Studies may share a job.
    for name, design in schedule.designs.items():
        files = [file for file in schedule.pending(name) if file not in counted]
        counted.update(files)
        jobs = [schedule.run.work[file] for file in files]
        side_error, limit_error = relative_errors(design)
        rows[name] = {
            "θ": len(design.points),
            "fields": sum(sum(design.counts(theta).values()) for theta in design.thetas),
            "jobs": len(jobs),
            "core-hours": sum(job.seconds for job in jobs) / 3600,
            "disk (GB)": 2 * costs.dataset_bytes(design) / 1e9,  # the chunks hold it all again
            "side error": side_error,
            "limit error": limit_error,
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.loc["all studies"] = table.drop(columns=["side error", "limit error"]).sum()
    formatters = {column: text.format for column, text in _FORMATS.items()}
    return table.to_string(formatters=formatters, na_rep="")


def plan(files: Sequence[Path], changes: dict[str, Any] | None = None) -> str:
    """Check what `snakemake --configfile FILES --config CHANGES` would run, and tabulate each
    study's jobs, time, disk and Monte Carlo error.
    """
    entries = config_files.merged(files) | (changes or {})
    schedule = resolve(entries, files, rules=scaffold.RULES_VERSION)
    parts = [_table(schedule), _NOTE] if schedule.designs else []
    if schedule.run.analyses:
        parts.append(
            f"Data analyses, of a few short jobs each: {', '.join(schedule.run.analyses)}."
        )
    return "\n\n".join(parts + schedule.run.notices)
