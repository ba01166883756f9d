"""The code that each stage runs. It is found by following imports, so no list can fall behind."""

from collections.abc import Sequence
from pathlib import Path

from gibbsfield import user_code
from gibbsfield.analysis.data_analysis import DataAnalysis
from gibbsfield.estimators import registry
from gibbsfield.study import outputs, trial
from gibbsfield.study.design import Design
from gibbsfield.study.digests import PACKAGE, reached_from

# What the config's module decides is in the keys already. It imports the outputs, to name them.
_CONFIG = [PACKAGE / "study/config.py"]


def _files(*patterns: str) -> list[Path]:
    found = []
    for pattern in patterns:
        matches = list(PACKAGE.glob(pattern))
        assert matches, f"{pattern} has moved"
        found += matches
    return found


def _with_methods(
    roots: list[Path], entries: Sequence[str], folder: Path, unused: Sequence[Path] = ()
) -> set[Path]:
    """Add the estimators and the generator that `entries` name."""
    own = list(filter(user_code.is_reference, entries))
    built_in = [*registry.DEFAULT, *(entry for entry in entries if entry not in own)]
    if own:
        # A user's function may call any estimator, and any public name.
        built_in = list(registry.NAMES)
        roots = roots + _files("api/*.py", "model/*.py")
    roots = roots + [file for entry in built_in for file in registry.source_files(entry)]
    modules = {file for entry in own for file in user_code.source_files(entry, folder)}
    return reached_from(roots, but=unused) | modules


def of_simulation(design: Design) -> set[Path]:
    """Of the replicates and the theory."""
    settings = design.settings
    roots = _files("study/pilots.py", "study/predictions.py", "study/archive.py")
    generator = [settings.generator] if settings.generator else []
    unused = [] if settings.record else _files("study/records.py")
    named = _with_methods(roots, settings.estimators + generator, design.folder, unused)
    return named | trial.own_methods(design).files


def of_dataset(design: Design) -> set[Path]:
    return of_simulation(design) | reached_from(_files("study/gather.py"), but=_CONFIG)


def of_analysis(analysis: DataAnalysis, folder: Path) -> set[Path]:
    # The readers and the public verbs are imported by name, when they are needed.
    roots = _files("analysis/data_analysis.py", "api/*.py", "io/readers/*.py")
    return _with_methods(roots, analysis.estimators, folder)


def of_analysis_outputs() -> set[Path]:
    return reached_from(_files("analysis/*.py"))


def of_drawing(show: Sequence[str], folder: Path) -> set[Path]:
    roots = _files("study/presentation/draw.py")
    roots += _files(*(f"study/outputs/{kind}.py" for kind in show if kind in outputs.KINDS))
    return reached_from(roots, but=_CONFIG) | of_users_outputs(show, folder)


def of_users_outputs(show: Sequence[str], folder: Path) -> set[Path]:
    own = filter(user_code.is_reference, show)
    return {file for entry in own for file in user_code.source_files(entry, folder)}


def of_combining() -> set[Path]:
    return reached_from(_files("study/presentation/tables.py", "study/verdict.py"), but=_CONFIG)


def of_named_tables() -> set[Path]:
    return reached_from(_files("study/named/*.py"), but=_CONFIG)
