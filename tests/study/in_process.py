"""A study's jobs, run in the test's own process: far quicker than through Snakemake."""

import json
from pathlib import Path

from gibbsfield.study import jobs
from gibbsfield.study.config import parse
from gibbsfield.study.gather import gather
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
    planned = schedule(folder, study, **top)
    files = planned.run.studies["a"]
    for name, settings in planned.run.settings.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(settings, indent=1))
    simulation = (folder / files.settings).with_name("simulation.json")
    for name in planned.pending("a"):
        output = folder / name
        if name in files.theory:
            command = ["theory", simulation, output, *files.theory[name]]
        elif name in files.replicates:
            command = ["simulate", simulation, output, *files.replicates[name]]
        else:
            command = ["figure_theory", output.with_suffix(".json"), output]
        jobs.run(list(map(str, command)))
    settings = jobs.read_settings(folder / files.settings)
    gather(
        jobs.design_of(settings),
        folder / files.dataset,
        replicates=[folder / name for name in files.replicates],
        theory=[folder / name for name in files.theory],
        for_figures=next((folder / name for name in files.for_figures), None),
        fingerprint=settings["fingerprint"],
    )
    return folder / files.dataset
