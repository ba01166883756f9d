# Resolve the config, and name what the rules share. Loading this file writes nothing.

import gc
import os
import sys
from pathlib import Path

from snakemake.logging import logger

from gibbsfield.errors import InputError
from gibbsfield.study.jobs import OBJECTS_BETWEEN_COLLECTIONS
from gibbsfield.study.scheduling.console import Progress
from gibbsfield.study.scheduling.run import RUN_VARIABLE, VERDICT, Run, Work

RULES_VERSION = 3  # as in gibbsfield.study.scaffold, which says when it rises


def resolve_config():
    """Check the config and give each file its key, or stop with the exit status 2."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    from gibbsfield.study.scheduling.schedule import resolve

    settings = workflow.storage_settings
    on_disk = settings.default_storage_provider == "fs"
    prefix = settings.default_storage_prefix if on_disk else ""
    files = workflow.overwrite_configfiles or workflow.configfiles
    try:
        return resolve(config, files, prefix, rules=RULES_VERSION).run
    except InputError as error:
        print(f"The config is refused.\n{error}", file=sys.stderr)
        sys.exit(2)


# A cluster job loads this file again, and takes up the run as it was started.
if workflow.is_main_process:
    RUN = resolve_config()
    os.environ[RUN_VARIABLE] = RUN.name
else:
    RUN = Run.saved() or resolve_config()


envvars:
    RUN_VARIABLE,


STUDIES = RUN.studies
ANALYSES = RUN.analyses
# Jobs run in the Python that started Snakemake. As a param, its path would rerun them if it moved.
PYTHON = sys.executable


wildcard_constraints:
    study="[A-Za-z0-9_-]+",
    analysis="[A-Za-z0-9_-]+",
    key="[0-9a-f]+",


def results(paths):
    """A path under the results folder, or a list of them."""
    if isinstance(paths, str):
        return str(Path(RUN.results, paths))
    return [results(path) for path in paths]


def to_be_made(entries):
    """Matches the studies or analyses whose dataset is not simply used as it is."""
    return f"(?:{'|'.join(name for name, files in entries.items() if files.settings)})"


def remake_stale_files(wildcards):
    """Do as `--forcerun` would for the files whose key is not the current one.

    Snakemake itself goes by dates and by its own records, and copying files defeats both. This is
    an input function, with no files to give, as those run while the jobs are being chosen.
    """
    workflow.dag.forcefiles.update(STALE_FILES)
    return []


STALE_FILES = {str(workflow.modifier.modify_path(path)) for path in results(RUN.stale)}
# What each rule writes, under the results folder, if its jobs take more than a moment.
OUTPUT_OF = {
    "theory": "work/studies/{study}/{key}/theory/{thetas}.npz",
    "simulate": "work/studies/{study}/{key}/replicates/{chunk}.npz",
    "figure_theory": "work/studies/{study}/{key}/for_figures-{figures_key}.nc",
    "gather": "datasets/{study}.nc",
    "summarise": "originals/summarise/{study}/{key}",
    "draw": "originals/draw/{study}/{key}",
    "combine": "originals/combine/all/{key}",
    "analyse": "datasets/applications/{analysis}.nc",
    "present": "originals/present/{analysis}/{key}",
}


def work_of(rule, wildcards):
    """The seconds and memory that a job is expected to take."""
    output = OUTPUT_OF.get(rule, "").format(**wildcards)
    return RUN.work.get(output, Work(seconds=0.2))


def resources_of(rule):
    """What a job asks a cluster for, with more on each retry."""
    return {
        "mem_mb": lambda w, attempt: work_of(rule, w).memory(attempt),
        "runtime": lambda w, attempt: work_of(rule, w).minutes(attempt),
    }


# Any of these options asks for Snakemake's own output, or for none.
PRINTING = workflow.output_settings
BRIEF = workflow.is_main_process and not (
    PRINTING.dryrun or PRINTING.verbose or PRINTING.printshellcmds or PRINTING.quiet
)
PROGRESS = Progress()
for handler in logger.handlers:
    if BRIEF and handler.name == "DefaultStreamHandler":
        handler.addFilter(PROGRESS)


MOVED = {}  # the files that this run has set aside


def start_run():
    """Take away what is out of date, so that a run that stops early leaves nothing stale."""
    from gibbsfield.study.scheduling import public, settings_files

    RUN.save()
    settings_files.refresh(RUN)
    MOVED.update(public.clear(RUN))
    if MOVED:
        folder = Path(RUN.root, public.SET_ASIDE)
        print(f"Moved {len(MOVED)} earlier or edited files to {folder}.", flush=True)
    if BRIEF:
        jobs = workflow.dag.needrun_jobs()
        PROGRESS.start(
            {job.jobid: work_of(job.rule.name, job.wildcards).seconds for job in jobs}
        )


def end_run():
    """End on the verdict, if the run came so far. A mismatch gives the exit status 1."""
    from gibbsfield.study.scheduling import public

    if BRIEF:
        PROGRESS.finish()
    if same := public.drop_duplicates(RUN, MOVED):
        print(
            f"{same} of the {len(MOVED)} files set aside came out the same, byte for byte."
        )
    for notice in RUN.notices:
        print(notice)
    verdict = Path(RUN.root, VERDICT)
    if verdict.exists():
        text = verdict.read_text(encoding="utf-8")
        print(text, end="", flush=True)
        if text.startswith("FAIL"):
            sys.exit(1)
