"""Resolve a config into a `Run`. The Snakefile and `plan` both come through here, and only read."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gibbsfield.analysis import data_analysis
from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.errors import InputError
from gibbsfield.io.provenance import NUMERICAL_LIBRARIES, versions
from gibbsfield.study import checks, config_files, digests, outputs
from gibbsfield.study.config import Config, parse
from gibbsfield.study.design import Design
from gibbsfield.study.digests import digest
from gibbsfield.study.scheduling import costs, packing, public, reuse, sources
from gibbsfield.study.scheduling.public import StoredDataset
from gibbsfield.study.scheduling.run import VERDICT, AnalysisFiles, Publication, Run, StudyFiles
from gibbsfield.study.settings import SimulationSettings


def resolve(entries: Mapping[str, Any], files: Sequence[Path], prefix: str = "") -> "Schedule":
    """`entries` are the merged contents of the config `files`. Raises InputError for whatever a
    job would refuse. `prefix` is where a storage provider keeps the results folder.
    """
    for file in files:
        config_files.check_text(file)
    return Schedule(parse(entries), config_files.module_folder(files), prefix)


class Schedule:
    """Gives each file of a config its key, and compares that with what the results folder holds."""

    def __init__(self, config: Config, modules: Path = Path(), prefix: str = "") -> None:
        results = os.path.normpath(os.path.expanduser(config.results))
        self._config = config
        self._modules = modules
        self._root = Path(f"{prefix}/{results}" if prefix else results)
        self._stored: list[StoredDataset] = []
        checks.results_folder(self._root)
        self.run = Run(results, str(self._root), str(modules))
        self.designs = {study.name: Design(study, config.seed, modules) for study in config.studies}
        checks.entries(list(self.designs.values()), self._unkept_analyses(), modules)

        total = sum(map(costs.study_seconds, self.designs.values()))
        self._job_size = packing.JobSize(
            config.chunk_seconds or packing.job_seconds(total),
            config.chunk_replicates or packing.JobSize.replicates,
        )
        for design in self.designs.values():
            self._add_study(design)
        for analysis in config.analyses:
            self._add_analysis(analysis)
        self._add_combined()
        public.survey(self.run, self._stored, config.keep_datasets)
        checks.trials([design for name, design in self.designs.items() if self.pending(name)])

    def pending(self, study: str) -> list[str]:
        """The chunks, and the theory for figures, that a study still lacks."""
        files = self.run.studies[study]
        needed = [*files.theory, *files.replicates, *files.for_figures]
        stale = set(self.run.stale)
        return [file for file in needed if file in stale or not (self._root / file).exists()]

    def _unkept_analyses(self) -> list[DataAnalysis]:
        """A kept analysis needs no data file."""
        return [
            analysis
            for analysis in self._config.analyses
            if not (self._config.keep_datasets and (self._root / _dataset_of(analysis)).exists())
        ]

    def _add_study(self, design: Design) -> None:
        study = design.study
        dataset = f"datasets/{study.name}.nc"
        settings = _self_contained(design)
        code = digests.code(sources.of_dataset(design))
        # Library versions are not part of it, so that a dataset can be redrawn anywhere.
        fingerprint = digest(settings, design.seed, code["digest"])
        stored = self._read(dataset)
        identity = self._identity(dataset, study.name, stored, fingerprint)

        summary_code = digests.code(outputs.summary_sources(study.show))
        drawing_code = digests.code(outputs.drawing_sources(study.show, self._modules))
        summary_key = digest(identity, study.show, summary_code["digest"])
        files = self.run.studies[study.name] = StudyFiles(
            dataset=dataset,
            summary=f"originals/summarise/{study.name}/{summary_key}",
            drawings=f"originals/draw/{study.name}/{digest(summary_key, drawing_code['digest'])}",
            show=study.show,
            summary_code=summary_code,
            drawing_code=drawing_code,
            captions=outputs.captions(study.show, self._modules),
        )
        self.run.work[dataset] = self.run.work[files.summary] = costs.of_reading(design)
        self.run.work[files.drawings] = costs.of_drawing(len(study.show))
        self.run.publications[f"study_{study.name}"] = _publication(study.name, files)
        if stored and self._config.keep_datasets:
            return

        folder = self._add_chunks(design, files, settings)
        whole = self._job_settings(settings, code)
        self._add_figure_theory(design, files, folder, whole)
        if stored and stored.fingerprint == fingerprint and self.pending(study.name):
            # The dataset was copied here, or its chunks were deleted. It stands in for them.
            files.theory = {}
            files.replicates = {}
            files.for_figures = []
            return
        files.settings = f"{folder}/dataset-{fingerprint}.json"
        self.run.settings[files.settings] = whole | {"fingerprint": fingerprint}
        self._replace_if_stale(dataset, stored, fingerprint, chunks=folder)

    def _add_chunks(self, design: Design, files: StudyFiles, settings: dict[str, Any]) -> str:
        """Returns the study's folder under work/."""
        study = design.study
        simulated = {key: settings[key] for key in SimulationSettings.model_fields}
        code = digests.code(sources.of_simulation(design))
        libraries = [versions()[name] for name in NUMERICAL_LIBRARIES]
        key = digest(simulated, design.seed, code["digest"], libraries)
        folder = f"work/studies/{study.name}/{key}"
        self.run.settings[f"{folder}/simulation.json"] = self._job_settings(simulated, code)

        tolerance = [] if study.tolerance is None else [f"--tolerance={study.tolerance}"]
        stages = [
            (
                reuse.theory,
                f"theory/tolerance={study.tolerance or 'auto'}",
                files.theory,
                tolerance,
            ),
            (reuse.replicates, "replicates", files.replicates, []),
        ]
        for choose, place, jobs, options in stages:
            there, new = choose(design, self._root / folder / place, self._job_size)
            for name, chunk in sorted((there | new).items()):
                file = f"{folder}/{place}/{name}"
                jobs[file] = chunk.arguments() + options
                self.run.work[file] = costs.of_chunk(design, chunk)
                if name in new and (self._root / file).exists():  # It could not be read.
                    self.run.stale.append(file)
        return folder

    def _add_figure_theory(
        self, design: Design, files: StudyFiles, folder: str, whole: dict[str, Any]
    ) -> None:
        parts = outputs.extra_theory(design.study.show)
        points = [(point.theta, point.sweep) for point in design.swept_points]
        if len({line for _, line in points}) == len(points):  # No line has a gap to fill.
            parts = [part for part in parts if part != "curves"]
        if parts:
            stem = f"{folder}/for_figures-{digest(points, parts, whole['code']['digest'])}"
            files.for_figures = [f"{stem}.nc"]
            self.run.settings[f"{stem}.json"] = whole | {"parts": parts}
            self.run.work[f"{stem}.nc"] = costs.of_figure_theory(design, parts)

    def _add_analysis(self, analysis: DataAnalysis) -> None:
        name = analysis.name
        dataset = _dataset_of(analysis)
        data = Path(analysis.path)
        contents = digests.file_digest(data) if data.is_file() else None
        settings = analysis.model_dump(mode="json")
        code = digests.code(sources.of_analysis(analysis, self._modules))
        fingerprint = digest(settings, contents, self._config.seed, code["digest"])
        stored = self._read(dataset)
        identity = self._identity(dataset, name, stored, fingerprint)

        drawing_code = digests.code(sources.of_analysis_outputs())
        drawings = f"originals/present/{name}/{digest(identity, drawing_code['digest'])}"
        files = self.run.analyses[name] = AnalysisFiles(str(data), dataset, drawings, drawing_code)
        self.run.work[dataset] = costs.ANALYSIS
        self.run.work[drawings] = costs.of_drawing(1)
        public_files = dict.fromkeys(data_analysis.outputs(name), drawings)
        self.run.publications[f"analysis_{name}"] = Publication(public_files)
        if stored and self._config.keep_datasets:
            return
        files.settings = f"work/analyses/{name}/{fingerprint}/dataset-{fingerprint}.json"
        more = {"fingerprint": fingerprint, "data": contents}
        self.run.settings[files.settings] = self._job_settings(settings, code) | more
        self._replace_if_stale(dataset, stored, fingerprint)

    def _add_combined(self) -> None:
        run = self.run
        run.combined_code = digests.code(outputs.combined_sources())
        summaries = [files.summary for files in run.studies.values()]
        run.combined = f"originals/combine/all/{digest(summaries, run.combined_code['digest'])}"
        run.work[run.combined] = costs.of_drawing(1)
        if summaries:
            tables = dict.fromkeys(outputs.COMBINED_TABLES, run.combined)
            run.publications["tables"] = Publication(tables)
        run.publications["verdict"] = Publication({VERDICT: run.combined})

    def _job_settings(self, settings: dict[str, Any], code: dict[str, Any]) -> dict[str, Any]:
        return {
            "config": settings,
            "seed": self._config.seed,
            "modules": str(self._modules),
            "code": digests.with_bytes(code),
        }

    def _read(self, dataset: str) -> StoredDataset | None:
        stored = StoredDataset.read(self._root / dataset)
        if stored:
            self._stored.append(stored)
        return stored

    def _identity(
        self, dataset: str, name: str, stored: StoredDataset | None, fingerprint: str
    ) -> list[str]:
        """What tells apart the dataset that this run will draw from."""
        path = self._root / dataset
        if stored and stored.fingerprint == fingerprint:
            return [fingerprint, stored.attributes["versions"]]
        if stored and self._config.keep_datasets:
            if stored.name != name:
                raise InputError(f"{path} is the dataset of {stored.name!r}; give it that name")
            self.run.notices.append(f"Out of date, and kept as keep_datasets asks: {path}")
            return [stored.fingerprint or digests.file_digest(path), stored.attributes["versions"]]
        return [fingerprint, json.dumps(versions())]

    def _replace_if_stale(
        self,
        dataset: str,
        stored: StoredDataset | None,
        fingerprint: str,
        chunks: str | None = None,
    ) -> None:
        if stored and stored.fingerprint == fingerprint:
            return
        self.run.stale.append(dataset)
        if stored is None:
            return
        if chunks and reuse.holds_dataset(self._root / chunks, stored.fingerprint, self._job_size):
            self.run.to_remove.append(dataset)
        else:  # It may be the only copy of a long run.
            self.run.to_set_aside.append(dataset)


def _dataset_of(analysis: DataAnalysis) -> str:
    return f"datasets/applications/{analysis.name}.nc"


def _self_contained(design: Design) -> dict[str, Any]:
    """The study's config, with the contents of any model file in the place of its name."""
    settings = design.study.model_dump(mode="json")
    for key, model in ("model", design.model), ("fit", design.fitted):
        if isinstance(settings[key], str) and os.path.isfile(settings[key]):
            settings[key] = model.describe()
    return settings


def _publication(study: str, files: StudyFiles) -> Publication:
    publication = Publication({f"summaries/{study}.nc": files.summary})
    for entry in files.show:
        is_users = outputs.reads_replicates([entry])
        listed = publication.optional if is_users else publication.files
        listed |= dict.fromkeys(outputs.files(study, entry), files.drawings)
    return publication
