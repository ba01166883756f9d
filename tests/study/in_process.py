"""A study's jobs, run in the test's own process: far quicker than through Snakemake."""

import json
from pathlib import Path

from gibbsfield.study import jobs
from gibbsfield.study.config import parse
from gibbsfield.study.scheduling import public
from gibbsfield.study.scheduling.schedule import Schedule

PLANE = {
    "model": "ising",
    "theta": {"field": 0.05, "coupling": 0.1},
    "statistics": {"f": "x[0,0]*x[1,1]"},
    "sides": [16],
    "replicates": 600,
    "show": [],
}
CHAIN = PLANE | {"statistics": {"f": "x[0]*x[2]"}, "sides": [64]}


def schedule(folder, study, **top):
    """Of one study named `a`, with its results and its modules in `folder`."""
    config = {"results": str(folder), "studies": [{"name": "a"} | study]} | top
    return Schedule(parse(config), Path(folder))


def make(folder, study, **top):
    """Returns the path of the dataset."""
    (path,) = make_all(schedule(folder, study, **top))
    return path


def make_all(planned):
    """Do as a run does, up to the datasets. Returns their paths."""
    folder = Path(planned.run.root)
    for name, settings in planned.run.settings.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(settings, indent=1))
    public.clear(planned.run)
    for study, files in planned.run.studies.items():
        if files.settings:
            _make_dataset(folder, files, planned.pending(study))
    return [folder / files.dataset for files in planned.run.studies.values()]


def _make_dataset(folder, files, pending):
    simulation = (folder / files.settings).with_name("simulation.json")
    for name in pending:
        output = folder / name
        if name in files.theory:
            command = ["theory", simulation, output, *files.theory[name]]
        elif name in files.replicates:
            command = ["simulate", simulation, output, *files.replicates[name]]
        else:
            command = ["figure_theory", output.with_suffix(".json"), output]
        jobs.run(list(map(str, command)))
    kinds = ("replicates", "theory", "for_figures")
    inputs = {kind: [folder / name for name in getattr(files, kind)] for kind in kinds}
    jobs.gather(jobs.read_settings(folder / files.settings), folder / files.dataset, inputs)
