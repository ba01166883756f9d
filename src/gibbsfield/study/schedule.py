"""The files that a config calls for, given those that exist. The Snakefile asks only this module.

A cluster job loads the Snakefile again, so everything here is computed on first use.
"""

import hashlib
import json
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.study import chunks, costs, fingerprint, packing
from gibbsfield.study.chunks import Chunk, Range, Shelf
from gibbsfield.study.config import Config, Study
from gibbsfield.study.costs import START_SECONDS, Work
from gibbsfield.study.dataset import fingerprint_of
from gibbsfield.study.design import Design, Theta, theta_id
from gibbsfield.study.fingerprint import digest

_THETAS_IN_A_THEORY_FILE = 2 * chunks.MOST_THETAS
_BYTES_A_SECOND = 1e8
_DRAWN_TOGETHER = 4


class Schedule:
    def __init__(self, config: Config) -> None:
        self.config, self.folder = config, Path(config.results)
        self.studies = {study.name: StudyFiles(self, study) for study in config.studies}
        self.analyses = {each.name: DataAnalysisFiles(self, each) for each in config.analyses}
        self.datasets = [*self.studies.values(), *self.analyses.values()]

    def check(self) -> None:
        """Raise InputError for whatever a job would refuse."""
        from gibbsfield.study import checks  # Loads numba, which a cluster job's Snakefile skips.

        analyses = [files.analysis for files in self.analyses.values() if not files.kept]
        checks.check([files.design for files in self.studies.values()], analyses)

    @cached_property
    def drawn_together(self) -> list[dict[str, list[str]]]:
        """What each drawing job shows. Loading seaborn takes longer than a study's figures."""
        shown = [(study.name, study.show) for study in self.config.studies if study.show]
        firsts = range(0, len(shown), _DRAWN_TOGETHER)
        return [dict(shown[first : first + _DRAWN_TOGETHER]) for first in firsts]

    @cached_property
    def job_seconds(self) -> float:
        if self.config.chunk_seconds:
            return self.config.chunk_seconds
        return packing.job_seconds(sum(files.whole_seconds for files in self.studies.values()))


class DatasetFiles(ABC):
    """A dataset, and whether it is what the config and the code would make now."""

    def __init__(self, schedule: Schedule, place: str) -> None:
        self._schedule = schedule
        self.dataset = schedule.folder / "datasets" / f"{place}.nc"
        self.stamp = schedule.folder / "work" / "stamps" / place

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Of all that the dataset depends on, which excludes the division into jobs."""

    @cached_property
    def current(self) -> bool:
        return self.dataset.exists() and fingerprint_of(self.dataset) == self.fingerprint

    @cached_property
    def kept(self) -> bool:
        """Whether the dataset is to be used as it is, current or not."""
        return self._schedule.config.keep_datasets and self.dataset.exists()

    @property
    def settled(self) -> bool:
        """Whether no rule is to make the dataset."""
        return self.kept


class DataAnalysisFiles(DatasetFiles):
    def __init__(self, schedule: Schedule, analysis: DataAnalysis) -> None:
        super().__init__(schedule, f"applications/{analysis.name}")
        self.analysis = analysis
        self.order = json.dumps({"analysis": analysis.model_dump(), "seed": schedule.config.seed})

    @cached_property
    def fingerprint(self) -> str:
        data, contents = Path(self.analysis.path), None
        if data.is_file():
            with data.open("rb") as file:
                contents = hashlib.file_digest(file, "sha256").hexdigest()
        code = fingerprint.code("numbers"), fingerprint.code("analysis")
        return digest(self.order, contents, code, length=32)


class StudyFiles(DatasetFiles):
    def __init__(self, schedule: Schedule, study: Study) -> None:
        super().__init__(schedule, study.name)
        self.study = study

    @cached_property
    def design(self) -> Design:
        return Design(self.study, self._schedule.config.seed, fingerprint.code("numbers"))

    @cached_property
    def order(self) -> str:
        """What each of this study's jobs is told."""
        parts = {"seed": self.design.seed, "code": self.design.code}
        return json.dumps(
            {"study": self.study.model_dump(), "text": fingerprint.text("numbers")} | parts
        )

    def _folder(self, stage: str, key: str) -> Path:
        return self._schedule.folder / "work" / stage / self.study.name / key

    @cached_property
    def fingerprint(self) -> str:
        study = self.study.model_dump()
        return digest(study, self.design.chunk_key, fingerprint.code("dataset"), length=32)

    @cached_property
    def settled(self) -> bool:
        """A current dataset needs no chunks, so it can be copied to another machine alone."""
        if self.kept or not self.current:
            return self.kept
        return not all(path.exists() for path in [*self.chunks, *self.theory, *self.sketches])

    @cached_property
    def theory(self) -> list[Path]:
        folder = self._folder("theory", self.design.theory_key)
        missing, names = dict.fromkeys(map(theta_id, self.design.theory_points)), []
        for name in chunks.existing(folder, chunks.THETAS):
            if useful := missing.keys() & name.split("."):
                names.append(name)
                missing = {code: None for code in missing if code not in useful}
        fitting = int(self._schedule.job_seconds / costs.theory_seconds(self.design))
        size, codes = min(max(fitting, 1), _THETAS_IN_A_THEORY_FILE), list(missing)
        names += [".".join(codes[first : first + size]) for first in range(0, len(codes), size)]
        return [folder / f"{name}.npz" for name in sorted(names)]

    @cached_property
    def sketches(self) -> list[Path]:
        """One file, if the figures need more than the design's own points."""
        design, shown = self.design, sorted({"gain_map", "fields"} & set(self.study.show))
        points = [(point.theta, point.sweep) for point in design.swept_points]
        curves = self.study.shows_curves and len({line for _, line in points}) < len(points)
        if not shown and not curves:
            return []
        name = digest(points, shown, curves, fingerprint.code("dataset"))
        return [self._folder("sketches", design.theory_key) / f"{name}.npz"]

    @cached_property
    def chunks(self) -> list[Path]:
        design, folder = self.design, self._folder("chunks", self.design.chunk_key)
        shelf, used = Shelf(map(Chunk.named, chunks.existing(folder, chunks.NAME))), set()
        missing: dict[Theta, list[Range]] = {point.theta: [] for point in design.points}
        for theta, gaps in missing.items():
            for side, count in design.replicates.items():
                for part, chunk in shelf.cover(theta_id(theta), side, count):
                    if chunk is None:
                        gaps.append(part)
                    else:
                        used.add(chunk)
        sizes = self._schedule.job_seconds, self._schedule.config.chunk_replicates
        used.update(packing.pack(design, missing, *sizes))
        return [folder / f"{chunk}.npz" for chunk in sorted(used)]

    @cached_property
    def whole_seconds(self) -> float:
        """Of all the replicates, done or not."""
        design = self.design
        parts = [Range(side, 0, count) for side, count in design.replicates.items()]
        return sum(costs.range_seconds(design, theta, p) for theta in design.gamma for p in parts)

    def chunk_work(self, name: str) -> Work:
        chunk, design = Chunk.named(name), self.design
        # An old chunk may hold θ that have since left the study.
        thetas = [design.by_code[code] for code in chunk.thetas if code in design.by_code]
        seconds = sum(costs.range_seconds(design, t, part) for t in thetas for part in chunk.ranges)
        largest = max(part.side for part in chunk.ranges)
        return Work(START_SECONDS + seconds, costs.simulation_megabytes(design, largest))

    def theory_work(self, name: str) -> Work:
        return Work(START_SECONDS + len(name.split(".")) * costs.theory_seconds(self.design))

    def sketch_work(self) -> Work:
        return Work(costs.sketch_seconds(self.design))

    def dataset_work(self) -> Work:
        """Of a job that streams through all the replicates."""
        return Work(START_SECONDS + costs.dataset_bytes(self.design) / _BYTES_A_SECOND)
