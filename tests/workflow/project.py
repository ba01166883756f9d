import copy
import re
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import psutil
import yaml

from gibbsfield.study.config import parse
from gibbsfield.study.scheduling.schedule import Schedule
from workflow import launcher

ROOT = Path(__file__).parents[2]
STUDY = {
    "name": "tiny",
    "model": "ising",
    "theta": {"field": 0.05, "coupling": [0.05, 0.1]},
    "statistics": {"lag": "x[0]*x[2]"},
    "sides": [64, 128],
    "replicates": 1100,
    "intervals": 512,
    "show": ["convergence"],
}


def contents(folder, pattern="**/*"):
    files = filter(Path.is_file, folder.glob(pattern))
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


class Project:
    """A folder in which the repository's Snakefile is run."""

    # A space and a quote, which every command must pass on unharmed.
    RESULTS = "it's here"

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.config = {"seed": 1, "results": self.RESULTS, "studies": [copy.deepcopy(STUDY)]}

    @property
    def study(self):
        return self.config["studies"][0]

    @property
    def results(self):
        return self.folder / self.config["results"]

    @property
    def dataset(self):
        return self.results / "datasets/tiny.nc"

    def arguments(self, *arguments, cores=1):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        files = ["-s", ROOT / "Snakefile", "--configfile", "study.yaml"]
        return [*arguments, *files, "--cores", str(cores)]

    def command(self, *arguments, cores=1):
        return [sys.executable, "-m", "snakemake", *self.arguments(*arguments, cores=cores)]

    def run(self, *arguments, cores=1, code=0, largest_file=None):
        """Return what the run printed."""
        status, printed = launcher.snakemake(
            self.arguments(*arguments, cores=cores), self.folder, largest_file
        )
        assert status == code, printed
        return printed

    def gather(self, *arguments, **options):
        return self.run(*arguments, "--until", "gather", **options)

    def start(self, *arguments):
        """A run in a process group of its own, which a test may kill."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = self.command("--rerun-incomplete", *arguments)
        return subprocess.Popen(command, cwd=self.folder, start_new_session=True, **quiet)

    def pending(self, *arguments):
        """The rules that a run would execute."""
        printed = self.run(*arguments, "--dry-run")
        return set(re.findall(r"^(?:local)?rule (\S+):$", printed, re.MULTILINE))

    def resolved(self):
        """What a run would be, without the cost of Snakemake."""
        with chdir(self.folder):
            return Schedule(parse(self.config)).run

    def products(self):
        folders = ("datasets", "summaries", "tables", "figures")
        patterns = ["verdict.txt", *(f"{name}/**/*" for name in folders)]
        return {k: v for pattern in patterns for k, v in contents(self.results, pattern).items()}

    def chunks(self):
        return sorted(self.results.glob("work/studies/*/*/replicates/*/[!.]*.npz"))


def jobs_of(run):
    """Yield the process and the command line of each of a run's own jobs, as it starts."""
    seen = set()
    while run.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(run.pid).children(recursive=True):
                words = child.cmdline()
                if child.pid not in seen and words[:1] == [sys.executable] and "-s" not in words:
                    seen.add(child.pid)
                    yield child, " ".join(words)
        time.sleep(0.02)
