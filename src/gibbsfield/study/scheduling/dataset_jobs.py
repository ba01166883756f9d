"""The jobs that lead to each study's dataset: only those whose numbers are not to be had yet."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from gibbsfield.io.provenance import versions
from gibbsfield.study import jobs
from gibbsfield.study.scheduling import costs, earlier, packing, reuse
from gibbsfield.study.scheduling.keys import StudyKeys
from gibbsfield.study.scheduling.public import SET_ASIDE, StoredDataset
from gibbsfield.study.scheduling.run import DatasetFiles, Run

_WORK = "work/studies"


class DatasetJobs:
    """Adds them to a `Run`. Studies with the same key share a folder, and the chunks in it."""

    def __init__(self, run: Run, job_size: packing.JobSize) -> None:
        self._run = run
        self._root = Path(run.root)
        self._job_size = job_size
        self._folders: dict[str, str] = {}  # by key
        self._planned: dict[str, reuse.Chunks] = defaultdict(dict)  # by folder
        self._parameters: dict[str, list[str]] = {}  # that name each folder's new chunks

    def add(self, keys: StudyKeys, files: DatasetFiles, stored: StoredDataset | None) -> str:
        """Returns the versions of the libraries that the dataset's numbers will come from."""
        folder = self._folder(keys)
        self._add_chunks(keys, files, folder)
        self._add_figure_theory(keys, files, folder)
        if stored and keys.are_met_by(stored):
            if self._run.missing(files.for_dataset):
                # The dataset was copied here, or its chunks were deleted. It stands in for them.
                files.theory, files.replicates, files.for_figures = {}, {}, []
                return stored.attributes["versions"]
            if stored.show == keys.design.study.show:
                self._add_gathering(keys, files, folder)
                return stored.attributes["versions"]

        settings = self._add_gathering(keys, files, folder)
        self._run.stale.append(files.dataset)
        lacks_chunks = self._run.missing([*files.theory, *files.replicates])
        found = earlier.with_numbers(self._root, keys.numbers) if lacks_chunks else None
        if stored:
            has_copy = self._has_copy(stored, folder, found)
            (self._run.to_remove if has_copy else self._run.to_set_aside).append(files.dataset)
        if found is None:
            return json.dumps(versions())
        files.theory, files.replicates = {}, {}
        if found.attributes["figures_key"] == keys.figures:
            files.for_figures = []
        settings["earlier"] = {"root": self._run.root, "attributes": found.identity}
        return found.attributes["versions"]

    def _folder(self, keys: StudyKeys) -> str:
        """It is found by its key, and keeps the name of the study that first had that key."""
        key = keys.chunks
        own = f"{_WORK}/{keys.design.study.name}/{key}"
        there = [path.relative_to(self._root) for path in self._root.glob(f"{_WORK}/*/{key}")]
        folder = self._folders.setdefault(key, min(there).as_posix() if there else own)
        return own if Path(own) in there else folder

    def _add_chunks(self, keys: StudyKeys, files: DatasetFiles, folder: str) -> None:
        run, design = self._run, keys.canonical
        settings = self._settings(keys, design.job_settings, keys.simulation_code)
        run.settings.setdefault(f"{folder}/simulation.json", settings)
        parameters = self._parameters.setdefault(folder, design.model.parameters)

        tolerance = design.study.tolerance
        theory = f"{folder}/theory/tolerance={tolerance or 'auto'}"
        theory_options = [] if tolerance is None else [f"--tolerance={tolerance}"]
        stages = [
            (reuse.theory, theory, files.theory, theory_options),
            (reuse.replicates, f"{folder}/replicates", files.replicates, []),
        ]
        for choose, place, arguments, options in stages:
            planned = self._planned[place]
            held = reuse.readable(self._root / place) | planned
            used, to_make = choose(design, held, self._job_size)
            new = {f"{chunk.name(parameters)}.npz": chunk for chunk in to_make}
            # What a pilot's share will hold is not known yet, so no other study can count on it.
            planned |= {name: chunk for name, chunk in new.items() if chunk.share is None}
            for name, chunk in sorted((used | new).items()):
                file = f"{place}/{name}"
                arguments[file] = chunk.arguments() + options
                run.work[file] = costs.of_chunk(design, chunk)
                if name in new and (self._root / file).exists():  # It could not be read.
                    run.stale.append(file)

    def _add_figure_theory(self, keys: StudyKeys, files: DatasetFiles, folder: str) -> None:
        if parts := keys.figure_parts:
            stem = f"{folder}/for_figures-{keys.figures}"
            files.for_figures = [f"{stem}.nc"]
            settings = self._settings(keys, keys.config, keys.dataset_code) | {"parts": parts}
            self._run.settings.setdefault(f"{stem}.json", settings)
            self._run.work[f"{stem}.nc"] = costs.of_figure_theory(keys.design, parts)

    def _add_gathering(self, keys: StudyKeys, files: DatasetFiles, folder: str) -> dict[str, Any]:
        files.settings = f"{folder}/dataset-{keys.fingerprint}.json"
        settings = self._settings(keys, keys.config, keys.dataset_code)
        settings |= {"fingerprint": keys.fingerprint, "keys": keys.to_store}
        self._run.settings[files.settings] = settings
        return settings

    def _settings(
        self, keys: StudyKeys, config: dict[str, Any], code: dict[str, Any]
    ) -> dict[str, Any]:
        return jobs.settings_of(config, keys.design.seed, keys.design.folder, code)

    def _has_copy(self, stale: StoredDataset, folder: str, found: earlier.Earlier | None) -> bool:
        """Whether all its numbers are elsewhere too. It may be the only copy of a long run."""
        if found and found.path.is_relative_to(self._root / SET_ASIDE):
            alike = ("numbers_key", "versions")
            return all(stale.attributes.get(name) == found.attributes[name] for name in alike)
        return reuse.holds_dataset(self._root / folder, stale.fingerprint, self._job_size)
