"""Refuse, before any job starts, a config that a job would fail on."""

import logging
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gibbsfield import user_code
from gibbsfield.analysis import data_analysis
from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.appearance import Appearance
from gibbsfield.errors import InputError, SamplingError
from gibbsfield.fitting.asymptotics import check_comparable
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.local import named_functions
from gibbsfield.sampling.sampler import check_shape
from gibbsfield.study import outputs, records, trial
from gibbsfield.study.config import Config, Study
from gibbsfield.study.design import Design
from gibbsfield.study.named import Named
from gibbsfield.study.parameters import label, vector
from gibbsfield.study.presentation.words import misspelt, own_names
from gibbsfield.windows.window import Window

# In a path, Snakemake reads {name} as a wildcard and <name> as a path variable.
_RESERVED = "{}<>"


@contextmanager
def _entry(place: str) -> Iterator[None]:
    try:
        yield
    except (InputError, SamplingError) as error:
        raise InputError(f"{place}: {error}") from None


def _check_path(path: str) -> None:
    if reserved := [character for character in path if character in _RESERVED]:
        raise InputError(f"Snakemake gives {reserved[0]} a meaning in a path; rename {path}")


def results_folder(folder: Path) -> None:
    with _entry("results"):
        _check_path(str(folder))
        existing = next(filter(os.path.lexists, [folder, *folder.absolute().parents]))
        if not existing.is_dir():
            raise InputError(f"{existing} is not a folder")
        if not os.access(existing, os.W_OK):
            raise InputError(f"{existing} cannot be written to")


def entries(designs: Sequence[Design], analyses: Sequence[DataAnalysis], modules: Path) -> None:
    """Raise one InputError that names the first fault of each study and analysis."""
    faults = _faults(designs, _check_study)
    for analysis in analyses:
        try:
            _check_path(analysis.path)
            data_analysis.check(analysis, modules)
        except InputError as error:
            faults.append(f"analyses[{analysis.name}]: {error}")
    if faults:
        raise InputError("\n".join(faults))


def appearances(
    config: Config, designs: Sequence[Design], modules: Path
) -> dict[str | None, dict[str, Any]]:
    """How each study is shown, by its name; and under None, how the data analyses are."""
    entries: list[Study | DataAnalysis] = [*config.studies, *config.analyses]
    estimators = [user_code.label_of(each) for entry in entries for each in entry.estimators]
    own = users_names(config, designs)
    look = partial(Appearance.of, config.style, folder=modules, estimators=estimators, names=own)
    shared = look(config.labels)
    found: dict[str | None, Appearance] = {None: shared}
    for study in config.studies:
        with _entry(f"studies[{study.name}]"):
            found[study.name] = look(config.labels | study.labels, study.title, width=study.width)
    names = estimators + [name for entry in entries for name in (entry.name, *entry.statistics)]
    for design in designs:
        names += [design.study.title, *design.model.parameters, *design.fitted.parameters]
    keys = dict.fromkeys(key for appearance in found.values() for key in appearance.labels)
    named = [*config.tables.values(), *config.numbers.values()]
    texts = [*found.values(), *(Appearance(labels=entry.labels) for entry in named)]
    raw_tex = dict.fromkeys(warning for each in texts for warning in each.raw_tex())
    for warning in [*misspelt(keys, names), *raw_tex, *shared.missing_fonts()]:
        logging.getLogger(__name__).warning("Warning: %s", warning)
    return {name: appearance.model_dump(mode="json") for name, appearance in found.items()}


def users_names(config: Config, designs: Sequence[Design]) -> list[str]:
    """Of the whole config, since a label at the top is meant for such a name wherever it is."""
    names: set[str] = set().union(*map(_analysis_names, config.analyses))
    for design in designs:
        parameters = [*design.model.parameters, *design.fitted.parameters]
        names |= own_names(parameters, design.study.statistics, design.estimator_labels)
    return sorted(names)


def _analysis_names(analysis: DataAnalysis) -> set[str]:
    """A family's parameters are never among our words, so only a written potential counts."""
    potential = analysis.model.get("potential") if isinstance(analysis.model, dict) else None
    parameters = map(str, potential) if isinstance(potential, dict) else ()
    return own_names(parameters, analysis.statistics, map(user_code.label_of, analysis.estimators))


def named_tables(named: Named, made: Collection[str], designs: Sequence[Design]) -> None:
    """`made` are the other public files of the run."""
    for source, place in named.sources().items():
        if source not in made:
            stems = [file.removesuffix(".csv") for file in made if file.endswith(".csv")]
            sources = ", ".join(stem.removeprefix("tables/") for stem in stems)
            raise InputError(f"{place}: this config makes no {source}; choose from {sources}")
    taken = {file.lower() for file in made}  # Some file systems ignore case.
    for file in named.files():
        if file.lower() in taken:
            raise InputError(f"tables: the run writes {file} already; choose another name")
    named.check_columns(name for design in designs for name in design.model.parameters)


def trials(designs: Sequence[Design]) -> None:
    """The checks that compute something, for the studies that have jobs ahead of them."""
    if faults := _faults(designs, _try_study):
        raise InputError("\n".join(faults))


def _faults(designs: Sequence[Design], check: Callable[[Design], None]) -> list[str]:
    faults = []
    for design in designs:
        try:
            check(design)
        except InputError as error:
            faults.append(f"studies[{design.study.name}].{error}")
    return faults


def _try_study(design: Design) -> None:
    with _entry("model"):
        trial.engines(design)
    with _entry("beyond_dobrushin"):
        trial.beyond_dobrushin(design)
    with _entry("generator" if design.study.generator else "sides"):
        trial.fields(design)
    with _entry("estimators"):
        trial.users_estimators(design)


def _check_study(design: Design) -> None:
    study = design.study
    # A statistic that can't be read must not be taken for a fault of the model.
    for name, expression in study.statistics.items():
        with _entry(f"statistics.{name}"):
            named_functions({name: expression})
    with _entry("model"):
        model = design.model
    for name, expression in study.statistics.items():
        with _entry(f"statistics.{name}"):
            model.statistics({name: expression})
    with _entry("fit"):
        check_comparable(model, design.fitted)
    with _entry("estimators"):
        problem = EstimationProblem(design.fitted, design.statistics)
        for estimator in design.estimators:
            estimator.check(problem)
    with _entry("generator"):
        if study.generator is not None:
            user_code.load(study.generator, design.folder)
    with _entry("window"):
        if study.window.rows and model.dim == 1:
            raise InputError("rows needs two or more dimensions")
    with _entry("sides"):
        for side in design.sides:
            _check_window(design, side)
    for key in ("shift", "alpha"):
        with _entry(key):
            vector(model, getattr(study, key) or {})
    with _entry("theta"):
        _check_region(design)
    with _entry("record"):
        _check_records(design)
    with _entry("show"):
        contents = outputs.Contents(
            estimators=design.estimator_labels,
            record=study.record,
            intervals=study.intervals != 0,
            dim=model.dim,
            parameters=len(model.parameters),
            misspecified=design.fitted.describe() != model.describe(),
        )
        outputs.check(study.show, contents, design.folder)


def _check_window(design: Design, side: int) -> None:
    shape = check_shape(design.model, design.shape(side), design.periodic)
    window = Window(shape, design.periodic, design.mask(side))
    for kind, functions in ("statistic", design.statistics), ("potential", design.fitted.potential):
        for name, function in functions.items():
            for term in function.terms:
                inside = (term.span < shape).all()
                if not inside or not (window.mask is None or window.placements(term.offsets).any()):
                    raise InputError(f"the {kind} {name!r} fits nowhere on the window {shape}")


def _check_region(design: Design) -> None:
    for theta, side in product(design.thetas, design.sides):
        shifted = f", to which shift moves a point at side {side},"
        for point, how in (theta, ""), (design.drawn_at(theta, side), shifted):
            if design.is_beyond_dobrushin(point) and not design.study.beyond_dobrushin:
                raise InputError(
                    f"{label(design.model, point)}{how} has γ = {design.gamma[point]:.4g}; a study "
                    "must stay inside Dobrushin's region, γ < 1, unless it has "
                    "beyond_dobrushin: true"
                )


def _check_records(design: Design) -> None:
    study = design.study
    model = design.model
    if study.record and study.generator:
        raise InputError("these compare fields with the model's own law, so not a generator's")
    whole = not design.periodic and design.mask(min(design.sides)) is None
    if "likelihood_ratio" in study.record and (model.dim > 1 or model.continuous or not whole):
        raise InputError("likelihood_ratio needs finite states, d = 1 and an unbroken window")
    records.recorders(design, np.array(design.thetas[0]), min(design.sides))
