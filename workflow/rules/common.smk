# Check the config, and name what the rules share.

import re
import shlex
import sys
from pathlib import Path

from gibbsfield.errors import InputError
from gibbsfield.analysis import data_analysis
from gibbsfield.study import catalogue
from gibbsfield.study import chunks
from gibbsfield.study import fingerprint
from gibbsfield.study.config import parse as parse_config
from gibbsfield.study.costs import Work
from gibbsfield.study.schedule import Schedule

try:
    schedule = Schedule(parse_config(config))
    # A cluster job loads this file again, for a config that has passed already.
    if workflow.is_main_process:
        schedule.check()
except InputError as error:
    print(f"The config is refused.\n{error}", file=sys.stderr)
    sys.exit(2)

RESULTS, STUDIES, ANALYSES = schedule.folder, schedule.studies, schedule.analyses
VERDICT = str(RESULTS / "verdict.txt")
SUMMARIES = [RESULTS / "summaries" / f"{name}.nc" for name in STUDIES]
TABLES = catalogue.TABLES if STUDIES else []
OUTPUTS = [RESULTS / path for path in TABLES]
for name, files in STUDIES.items():
    OUTPUTS += [RESULTS / path for path in catalogue.outputs(name, files.study.show)]
for name in ANALYSES:
    OUTPUTS += [RESULTS / path for path in data_analysis.outputs(name)]

# Without its own records Snakemake would take a stale dataset as done. A missing stamp, which
# only the dataset's rule makes, leaves it no choice.
STAMPS = []
if workflow.is_main_process:
    STAMPS = [
        each.stamp for each in schedule.datasets if not (each.kept or each.current)
    ]
    for stamp in STAMPS:
        stamp.unlink(missing_ok=True)

# Each job is one process on one core.
THREADS = "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS NUMBA_NUM_THREADS"
shell.prefix(
    "set -euo pipefail; job() {{ "
    + " ".join(f"{variable}=1" for variable in THREADS.split())
    + " "
    + shlex.join([sys.executable, "-m", "gibbsfield.study.jobs", str(RESULTS)])
    + ' "$@"; }}; '
)


wildcard_constraints:
    study="[A-Za-z0-9_-]+",
    key="[0-9a-f]+",


def unsettled(entries):
    """A pattern for the names of the datasets that a rule may make."""
    main = workflow.is_main_process
    names = [name for name in entries if not (main and entries[name].settled)]
    return "|".join(map(re.escape, names)) or "(?!)"


def order(wildcards, output):
    """The study, as a job is told it. Snakemake does not track a value that takes `output`, and
    need not: a file's name says what it holds, so a longer study leaves it as it is.
    """
    return STUDIES[wildcards.study].order


def presentation_code(wildcards):
    return fingerprint.code("presentation")


def needs(work):
    """The memory and time of a job whose work is `work(wildcards)`, with more on each retry."""
    return {
        "mem_mb": lambda wildcards, attempt: work(wildcards).memory(attempt),
        "runtime": lambda wildcards, attempt: work(wildcards).minutes(attempt),
    }


def reported(path, category):
    """An output under the results folder. The report shows the pictures and the numbers."""
    file = RESULTS / path
    if file.suffix not in (".png", ".csv"):
        return str(file)
    caption = f"../report/{catalogue.caption(path)}"
    labels = {"result": file.stem, "kind": f"{file.parent.name}, {file.suffix[1:]}"}
    return report(str(file), caption=caption, category=category, labels=labels)


def clear_up():
    """Remove the last run's verdict, and whatever its killed jobs were writing."""
    Path(VERDICT).unlink(missing_ok=True)
    # Another run may keep its results in a folder inside this one.
    for folder in ("work", "datasets", "summaries", "tables", "figures"):
        for path in (RESULTS / folder).rglob(".partial-*"):
            path.unlink(missing_ok=True)


def announce():
    """End the run with the verdict, if it came so far, and with what is not part of it."""
    if not Path(VERDICT).exists():
        return
    for dataset in sorted(RESULTS.glob("datasets/*.nc")):
        if dataset.stem not in STUDIES:
            print(f"Left from another config, with its figures: {dataset}")
    for each in schedule.datasets:
        if each.kept and not each.current:
            print(f"Out of date, and kept as keep_datasets asks: {each.dataset}")
    print(Path(VERDICT).read_text(encoding="utf-8"), end="", flush=True)
