"""The user's own files that a config needs, and the config as it reads beside their copies."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.errors import InputError
from gibbsfield.study import scaffold
from gibbsfield.study.digests import PACKAGE
from gibbsfield.study.scheduling import sources
from gibbsfield.study.scheduling.schedule import Schedule
from gibbsfield.style_settings import Style

RESULTS = "results"
# What a supplement holds, or its README's commands make. Some file systems ignore case.
_RESERVED = {
    RESULTS,
    "rerun",
    "workflow",
    "snakefile",
    "config.yaml",
    "readme.md",
    "requirements.txt",
}


@dataclass
class Inputs:
    """A config, and the files that it names, by their names in the supplement."""

    config: dict[str, Any]
    files: dict[str, Path] = field(default_factory=dict)
    modules: list[Path] = field(default_factory=list)

    def add(self, file: Path, name: str) -> None:
        if name.partition("/")[0].lower() in _RESERVED:
            raise InputError(f"{file} would take the name {name}, which a supplement needs")
        if not self.files.setdefault(name, file).samefile(file):
            raise InputError(f"{self.files[name]} and {file} would both be {name}; rename one")

    def add_to(self, folder: str, file: Path) -> str:
        """Add a file that the config names, and return its new name. Its old folder is dropped."""
        name = f"{folder}/{file.name}"
        number = 1
        while name in self.files and not self.files[name].samefile(file):
            number += 1
            name = f"{folder}/{number}/{file.name}"
        self.add(file, name)
        return name

    def write_config(self, file: Path) -> None:
        text = yaml.safe_dump(
            self.config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
        )
        file.write_text(text, encoding="utf-8")


def collect(entries: Mapping[str, Any], schedule: Schedule, include: Sequence[Path]) -> Inputs:
    folder = Path(schedule.run.modules)
    inputs = Inputs(_unshared(entries) | {"results": RESULTS})
    inputs.modules = _modules(entries, schedule)
    for module in inputs.modules:
        inputs.add(module, _name_within(module, folder))
    for path in include:
        if not path.exists():
            raise InputError(f"--include: there is no {path}")
        for file in scaffold.files_in(path).values() if path.is_dir() else [path]:
            inputs.add(file, _name_within(file, folder, Path()))
    _move_named_files(inputs, folder)
    return inputs


def _unshared(entry: Any) -> Any:
    """A copy in which no two entries are one object, as YAML's anchors make them."""
    if isinstance(entry, Mapping):
        return {key: _unshared(value) for key, value in entry.items()}
    return [_unshared(item) for item in entry] if isinstance(entry, list) else copy.copy(entry)


def _modules(entries: Mapping[str, Any], schedule: Schedule) -> list[Path]:
    folder = Path(schedule.run.modules)
    files: set[Path] = set()
    for design in schedule.designs.values():
        files |= sources.of_simulation(design)
        files |= sources.of_users_outputs(design.study.show, folder)
    for analysis in entries.get("analyses", []):
        files |= sources.of_analysis(DataAnalysis.model_validate(analysis), folder)
    return sorted(file for file in files if not file.is_relative_to(PACKAGE))


def _name_within(file: Path, *folders: Path) -> str:
    """Its path from the first of the folders that holds it."""
    for folder in folders:
        for absolute in os.path.abspath, os.path.realpath:
            if (path := Path(absolute(file))).is_relative_to(absolute(folder)):
                return path.relative_to(absolute(folder)).as_posix()
    raise InputError(f"{file} lies outside the config's folder; move it there, to go with it")


def _move_named_files(inputs: Inputs, folder: Path) -> None:
    config = inputs.config
    for study in config.get("studies", []):
        for key in "model", "fit":
            if isinstance(study.get(key), str) and os.path.isfile(study[key]):
                study[key] = inputs.add_to("models", Path(study[key]))
    for analysis in config.get("analyses", []):
        if not os.path.isfile(analysis["path"]):
            raise InputError(f"analyses[{analysis['name']}]: there is no file {analysis['path']}")
        analysis["path"] = inputs.add_to("data", Path(analysis["path"]))
    style = Style.model_validate(config.get("style"))
    if own := style.files(folder):
        names = [
            inputs.add_to("styles", folder / name) if folder / name in own else name
            for name in style.file
        ]
        rest = config["style"] if isinstance(config["style"], dict) else {}
        config["style"] = rest | {"file": names}
