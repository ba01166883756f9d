"""Resolve a config into a `Run`. The Snakefile and `plan` both come through here, and only read."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gibbsfield.analysis import data_analysis
from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.errors import InputError
from gibbsfield.io.provenance import versions
from gibbsfield.study import checks, config_files, digests, jobs, outputs, scaffold
from gibbsfield.study.config import Config, parse
from gibbsfield.study.design import Design
from gibbsfield.study.digests import digest
from gibbsfield.study.named import Named
from gibbsfield.study.scheduling import copied, costs, packing, public, sources
from gibbsfield.study.scheduling.dataset_jobs import DatasetJobs
from gibbsfield.study.scheduling.keys import StudyKeys
from gibbsfield.study.scheduling.public import StoredDataset
from gibbsfield.study.scheduling.run import (
    VERDICT,
    AnalysisFiles,
    CombinedFiles,
    DatasetFiles,
    NamedFiles,
    Publication,
    Run,
    StudyFiles,
)


def resolve(
    entries: Mapping[str, Any], files: Sequence[Path], prefix: str = "", rules: int = 0
) -> "Schedule":
    """`entries` are the merged contents of the config `files`. Raises InputError for whatever a
    job would refuse. `prefix` is where a storage provider keeps the results folder, and `rules`
    the version of the rules that will run.
    """
    if rules != scaffold.RULES_VERSION:
        raise InputError(scaffold.OTHER_RULES)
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
        self._names = checks.users_names(config, list(self.designs.values()))
        self._appearances = checks.appearances(config, list(self.designs.values()), modules)

        total = sum(map(costs.study_seconds, self.designs.values()))
        job_size = packing.JobSize(
            config.chunk_seconds or packing.job_seconds(total),
            config.chunk_replicates or packing.JobSize.replicates,
        )
        self._dataset_jobs = DatasetJobs(self.run, job_size)
        for design in self.designs.values():
            self._add_study(design)
        for analysis in config.analyses:
            self._add_analysis(analysis)
        self._add_combined()
        self._add_named()
        self._publish_the_rest_with_the_verdict()
        public.survey(self.run, self._stored, config.keep_datasets)
        checks.trials([design for name, design in self.designs.items() if self.pending(name)])

    def pending(self, study: str) -> list[str]:
        """The chunks, and the theory for figures, that a study still lacks."""
        return self.run.missing(self.run.studies[study].for_dataset)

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
        keys = StudyKeys(design)
        stored = self._read(dataset)
        is_kept = stored is not None and self._config.keep_datasets
        is_current = stored is not None and keys.are_met_by(stored)
        if not (is_kept or is_current) and self._add_copied_summary(
            design, dataset, keys.fingerprint
        ):
            if stored:
                self.run.to_set_aside.append(dataset)
            return

        work = DatasetFiles(dataset)
        if is_kept:
            identity = self._identity(dataset, study.name, stored, keys.fingerprint)
        else:
            identity = [keys.fingerprint, self._dataset_jobs.add(keys, work, stored)]
        summary_code = digests.code(outputs.summary_sources(study.show))
        summary_key = digest(identity, study.show, summary_code["digest"])
        summary = f"originals/summarise/{study.name}/{summary_key}"
        files = self._add_drawings(design, work, summary)
        files.summary_code = summary_code
        self.run.work[dataset] = self.run.work[summary] = costs.of_reading(design)
        self.run.publications[f"study_{study.name}"].files[copied.public_name(study.name)] = summary

    def _add_copied_summary(self, design: Design, dataset: str, fingerprint: str) -> bool:
        """Draw a study from a summary that was copied here. Returns whether there is one to use."""
        name = design.study.name
        found = copied.CopiedSummary.find(self._root, name)
        if found is None:
            return False
        self._stored.append(StoredDataset(found.attributes))
        file = copied.public_name(name)
        is_current = found.is_current(fingerprint)
        serves = found.serves(design.study.show, self._modules)
        if not (serves and (is_current or self._config.keep_datasets)):
            self.run.to_set_aside += [file, copied.excerpt_name(name)]
            return False
        if not is_current:
            self._notice_kept(self._root / file)
        summary = f"originals/adopt/{name}/{digests.file_digest(self._root / file)}"
        files = self._add_drawings(design, DatasetFiles(dataset), summary)
        files.copied_summary = file
        files.excerpt = copied.excerpt_name(name)
        return True

    def _add_drawings(self, design: Design, work: DatasetFiles, summary: str) -> StudyFiles:
        study = design.study
        code = digests.code(sources.of_drawing(study.show, self._modules))
        appearance = self._appearances[study.name]
        key = digest(summary, study.show, appearance, code["digest"])
        files = self.run.studies[study.name] = StudyFiles(
            **vars(work),
            summary=summary,
            drawings=f"originals/draw/{study.name}/{key}",
            show=study.show,
            drawing_code=code,
            appearance=appearance,
            captions=outputs.captions(study.show, self._modules),
        )
        self.run.work[files.drawings] = costs.of_drawing(len(study.show))
        self.run.publications[f"study_{study.name}"] = _publication(study.name, files)
        return files

    def _add_analysis(self, analysis: DataAnalysis) -> None:
        name = analysis.name
        dataset = _dataset_of(analysis)
        data = Path(analysis.path)
        contents = digests.file_digest(data) if data.is_file() else None
        settings = analysis.model_dump(mode="json")
        code = digests.code(sources.of_analysis(analysis, self._modules))
        # The data's folder is not part of it, so that a study can be moved or exported.
        keyed = settings | {"path": data.name}
        fingerprint = digest(keyed, contents, self._config.seed, code["digest"])
        stored = self._read(dataset)
        identity = self._identity(dataset, name, stored, fingerprint)

        drawing_code = digests.code(sources.of_analysis_outputs())
        appearance = self._appearances[None]
        key = digest(identity, appearance, drawing_code["digest"])
        drawings = f"originals/present/{name}/{key}"
        files = AnalysisFiles(str(data), dataset, drawings, drawing_code, appearance)
        self.run.analyses[name] = files
        self.run.work[dataset] = costs.ANALYSIS
        self.run.work[drawings] = costs.of_drawing(1)
        written = data_analysis.outputs(name, data_analysis.has_transitions(analysis))
        public_files = dict.fromkeys(written, drawings)
        self.run.publications[f"analysis_{name}"] = Publication(public_files)
        if stored and self._config.keep_datasets:
            return
        files.settings = f"work/analyses/{name}/{fingerprint}/dataset-{fingerprint}.json"
        for_job = jobs.settings_of(settings, self._config.seed, self._modules, code)
        more = {"fingerprint": fingerprint, "data": contents}
        self.run.settings[files.settings] = for_job | more
        if stored is None or stored.fingerprint != fingerprint:
            self.run.stale.append(dataset)
            self.run.to_set_aside += [dataset] if stored else []

    def _add_combined(self) -> None:
        run = self.run
        studies = self._config.studies
        code = digests.code(sources.of_combining())
        summaries = [files.summary for files in run.studies.values()]
        checked = [study.name for study in studies if study.check]
        labels = {study.name: self._config.labels | study.labels for study in studies}
        key = digest(summaries, checked, labels, self._names, code["digest"])
        folder = f"originals/combine/all/{key}"
        run.combined = CombinedFiles(folder, code, checked, labels, self._names)
        run.work[folder] = costs.of_drawing(1)
        if summaries:
            run.publications["tables"] = Publication(dict.fromkeys(outputs.COMBINED_TABLES, folder))
        run.publications["verdict"] = Publication({VERDICT: folder})

    def _add_named(self) -> None:
        config = self._config
        named = Named(
            tables=config.tables,
            numbers=config.numbers,
            labels=config.labels,
            names=self._names,
            study_labels={study.name: study.labels for study in config.studies},
        )
        if not named.files():
            return
        made = self.run.public_files
        checks.named_tables(named, made, list(self.designs.values()))
        read = {source: made[source] for source in named.sources()}
        settings = named.model_dump(mode="json")
        code = digests.code(sources.of_named_tables())
        folder = f"originals/name_tables/all/{digest(read, settings, code['digest'])}"
        self.run.named = NamedFiles(folder, read, settings, code)
        self.run.publications["named"] = Publication(dict.fromkeys(named.files(), folder))

    def _publish_the_rest_with_the_verdict(self) -> None:
        """A rule needs an output, and a study drawn from a copied summary may be sure of none."""
        publications = self.run.publications
        for name in [name for name, publication in publications.items() if not publication.files]:
            publications["verdict"].optional |= publications.pop(name).optional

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
            self._notice_kept(path)
            return [stored.fingerprint or digests.file_digest(path), stored.attributes["versions"]]
        return [fingerprint, json.dumps(versions())]

    def _notice_kept(self, path: Path) -> None:
        self.run.kept.append(str(path))
        self.run.notices.append(f"Out of date, and kept as keep_datasets asks: {path}")


def _dataset_of(analysis: DataAnalysis) -> str:
    return f"datasets/applications/{analysis.name}.nc"


def _publication(study: str, files: StudyFiles) -> Publication:
    publication = Publication({})
    for entry in files.show:
        is_users = outputs.reads_replicates([entry])
        listed = publication.optional if is_users else publication.files
        listed |= dict.fromkeys(outputs.files(study, entry), files.drawings)
    return publication
