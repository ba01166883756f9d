"""A study's keys. Those of its numbers follow from what it computes, and not from what that is
called or how it is spelled.
"""

import ast
import json
import os
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from gibbsfield import user_code
from gibbsfield.io.provenance import NUMERICAL_LIBRARIES, versions
from gibbsfield.study import digests, outputs
from gibbsfield.study.canonical import Canonical
from gibbsfield.study.config import PRESENTATION
from gibbsfield.study.design import Design
from gibbsfield.study.digests import PACKAGE, digest
from gibbsfield.study.scheduling import sources
from gibbsfield.study.scheduling.public import StoredDataset

# What a user's function can take names from, as in `batch.statistics` and `model.parameters`.
_HOLDERS_OF_NAMES = {"statistics", "parameters", "potential", "describe"}


class StudyKeys:
    """Library versions count in `chunks` alone, so that a dataset can be redrawn anywhere."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.canonical = canonical = Canonical(design)
        files = sources.of_simulation(design)
        self.simulation_code = digests.code(files)
        self.dataset_code = digests.code(sources.of_dataset(design))
        names = canonical.names if _may_read_names(canonical, files) else None
        self._simulation = digest(
            canonical.nameless, names, design.seed, self.simulation_code["digest"]
        )

    @cached_property
    def config(self) -> dict[str, Any]:
        """What a dataset follows from, with any model file's contents in the place of its name."""
        design = self.design
        config = design.study.model_dump(mode="json", exclude=PRESENTATION)
        for key, model in ("model", design.model), ("fit", design.fitted):
            if isinstance(config[key], str) and os.path.isfile(config[key]):
                config[key] = model.describe()
        return config

    @cached_property
    def fingerprint(self) -> str:
        """Of the dataset with its names, orders and level, whatever is to be shown of it."""
        config = {key: value for key, value in self.config.items() if key != "show"}
        return digest(config, self.design.seed, self.dataset_code["digest"])

    @property
    def to_store(self) -> dict[str, str]:
        """As attributes of the dataset, beside its fingerprint."""
        return {
            "numbers_key": self.numbers,
            "figures_key": self.figures,
            "figure_parts": json.dumps(self.figure_parts),
        }

    def are_met_by(self, stored: StoredDataset) -> bool:
        """Whether it is the study's dataset, with all the theory that its figures need."""
        if stored.fingerprint != self.fingerprint:
            return False
        return set(self.figure_parts) <= set(json.loads(stored.attributes["figure_parts"]))

    @property
    def chunks(self) -> str:
        """Of a folder of replicates and theory, at any θ and sides."""
        return digest(self._simulation, [versions()[name] for name in NUMERICAL_LIBRARIES])

    @property
    def numbers(self) -> str:
        """Of a dataset's replicates and theory."""
        design = self.canonical
        size = design.target or design.counts(design.thetas[0])
        asked = [sorted(design.thetas), size, design.study.tolerance]
        return digest(self._simulation, asked, self.dataset_code["digest"])

    @cached_property
    def figure_parts(self) -> list[str]:
        """What `figure_theory` has to compute."""
        design = self.design
        parts = sorted(outputs.extra_theory(design.study.show))
        has_gaps = len(design.lines) < len(design.swept_points)
        return [part for part in parts if part != "curves" or has_gaps]

    @cached_property
    def figures(self) -> str:
        """Of the theory for figures."""
        design = self.canonical.for_figures(self.figure_parts)
        line = {name: number for number, name in enumerate(design.lines)}
        points = [(point.theta, line[point.sweep], point.swept) for point in design.swept_points]
        asked = [points, design.nameless["model"], self.figure_parts]
        return digest(self._simulation, asked, self.dataset_code["digest"])


def _may_read_names(design: Canonical, files: Iterable[Path]) -> bool:
    """Whether the user's own code could tell that a parameter or a statistic has been renamed."""
    entries = filter(user_code.is_reference, [*design.study.estimators, design.study.generator])
    texts: list[str | bytes] = [user_code.label_of(str(entry)) for entry in entries]
    texts += [file.read_bytes() for file in files if not file.is_relative_to(PACKAGE)]
    return any(_mentions(text, design.names) for text in texts)


def _mentions(source: str | bytes, names: Collection[str]) -> bool:
    """Whether it spells out one of the names, or takes more than a count from what holds them."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return True  # Whoever loads the file will say what is wrong with it.
    nameless = set()
    for node in nodes:  # Each comes before its parts.
        match node:
            case ast.Call(func=ast.Name(id="len"), args=[holder]):
                nameless.add(holder)
            case ast.Attribute(value=holder, attr="values"):
                nameless.add(holder)
            case ast.Attribute(attr=word) if word in _HOLDERS_OF_NAMES and node not in nameless:
                return True
            case ast.Constant(value=str(word)) | ast.keyword(arg=str(word)):
                if word in names or word in _HOLDERS_OF_NAMES:
                    return True
    return False
