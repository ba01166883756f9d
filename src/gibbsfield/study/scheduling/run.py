"""The files and jobs of one run, as plain data: all that the rules need to know.

Paths are relative to the results folder. Each file has a key, a digest of the config and the code
that it follows from. A dataset holds its key; for any other file the key is part of the path.

    work/studies/<study>/<key>/         settings for the jobs, theory/ and replicates/; any study
                                        with that key uses it
    datasets/<study>.nc
    originals/<rule>/<name>/<key>/      summaries, tables and figures, laid out as in results/
    summaries/  tables/  figures/       copies of the current originals
"""

import os
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from gibbsfield.io.atomic import replacing
from gibbsfield.study import outputs
from gibbsfield.study.digests import digest

VERDICT = "verdict.txt"
# A cluster job loads the Snakefile again, and finds by this variable the run that it belongs to.
RUN_VARIABLE = "GIBBSFIELD_RUN"
_SAVED_RUNS = Path(".snakemake", "gibbsfield")

_COMPILING_MINUTES = 5  # a first job may have to compile every kernel
_SAFETY = 4  # estimates of time are rough
_LEAST_MEGABYTES = 1000  # Python, numba's compiler and one batch


@dataclass(frozen=True)
class Work:
    """What a job is expected to take. The megabytes are those beyond what every job needs."""

    seconds: float
    megabytes: float = 0.0
    capped_seconds: float = 0.0  # if a pilot asks for all the work that it may

    def minutes(self, attempt: int) -> int:
        """The time to ask a cluster for, which doubles with each attempt."""
        longest = max(_SAFETY * self.seconds, self.capped_seconds)
        return ceil((_COMPILING_MINUTES + longest / 60) * 2 ** (attempt - 1))

    def memory(self, attempt: int) -> int:
        return ceil((_LEAST_MEGABYTES + self.megabytes) * 2 ** (attempt - 1))


@dataclass
class DatasetFiles:
    """A study's dataset, and what it is made of. Without `settings` it is used as it is.

    `theory` and `replicates` give each job's arguments by its file.
    """

    dataset: str
    settings: str | None = None
    theory: dict[str, list[str]] = field(default_factory=dict)
    replicates: dict[str, list[str]] = field(default_factory=dict)
    for_figures: list[str] = field(default_factory=list)

    @property
    def for_dataset(self) -> list[str]:
        return [*self.theory, *self.replicates, *self.for_figures]


@dataclass(kw_only=True)
class StudyFiles(DatasetFiles):
    """A study's files."""

    summary: str
    drawings: str
    show: list[str]
    drawing_code: dict[str, Any]
    appearance: dict[str, Any]
    captions: dict[str, str]
    summary_code: dict[str, Any] = field(default_factory=dict)
    # If there is a copied summary, it stands in for the dataset, and an excerpt for its replicates.
    copied_summary: str | None = None
    excerpt: str | None = None

    @property
    def drawn_replicates(self) -> str | None:
        """The file of the replicates that are drawn, if any are: only users' outputs read them."""
        return (self.excerpt or self.dataset) if outputs.reads_replicates(self.show) else None


@dataclass
class AnalysisFiles:
    """A data analysis's files. Without `settings` the dataset is used as it is."""

    data: str
    dataset: str
    drawings: str
    drawing_code: dict[str, Any]
    appearance: dict[str, Any]
    settings: str | None = None


@dataclass
class NamedFiles:
    """The config's tables and numbers. `sources` gives the folder of originals of each CSV read."""

    folder: str
    sources: dict[str, str]
    settings: dict[str, Any]
    code: dict[str, Any]


@dataclass
class CombinedFiles:
    """The tables over all studies, and the verdict."""

    folder: str = ""
    code: dict[str, Any] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)  # the studies that the verdict judges
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by study
    names: list[str] = field(default_factory=list)  # as in `Appearance`


@dataclass
class Publication:
    """Public files, each with the folder that holds its original.

    The `optional` ones are those that a user's output may or may not write.
    """

    files: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)

    @property
    def originals(self) -> list[str]:
        return list(dict.fromkeys([*self.files.values(), *self.optional.values()]))


@dataclass
class Run:
    """A config, resolved once against the code and the results folder."""

    results: str  # as the rules name the folder
    root: str  # where it lies, which differs under a storage provider
    modules: str  # the folder of the user's own modules
    studies: dict[str, StudyFiles] = field(default_factory=dict)
    analyses: dict[str, AnalysisFiles] = field(default_factory=dict)
    combined: CombinedFiles = field(default_factory=CombinedFiles)
    named: NamedFiles | None = None
    publications: dict[str, Publication] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # what each such file holds
    work: dict[str, Work] = field(default_factory=dict)  # by a job's output
    stale: list[str] = field(default_factory=list)  # must be made again, even if they exist
    to_remove: list[str] = field(default_factory=list)  # when the run starts
    to_set_aside: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # out of date, and used as keep_datasets asks
    notices: list[str] = field(default_factory=list)

    @property
    def public_files(self) -> dict[str, str]:
        """Each public file that the run may write, with the folder of its original."""
        files: dict[str, str] = {}
        for publication in self.publications.values():
            files |= publication.files | publication.optional
        return files

    def missing(self, files: list[str]) -> list[str]:
        """Those that the run has to make."""
        stale = set(self.stale)
        return [file for file in files if file in stale or not Path(self.root, file).exists()]

    def _saved(self) -> tuple[Path, bytes]:
        text = TypeAdapter(Run).dump_json(self)
        return _SAVED_RUNS / f"{digest(text.decode())}.json", text

    @property
    def name(self) -> str:
        return self._saved()[0].stem

    def save(self) -> None:
        """Let cluster jobs see the run as it was started, whatever happens to the config."""
        file, text = self._saved()
        with replacing(file) as partial:
            partial.write_bytes(text)

    @classmethod
    def saved(cls) -> "Run | None":
        """The run that started this process, if its file is within reach."""
        file = _SAVED_RUNS / f"{os.environ.get(RUN_VARIABLE)}.json"
        return TypeAdapter(cls).validate_json(file.read_bytes()) if file.exists() else None
