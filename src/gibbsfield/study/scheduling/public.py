"""Which files in the results folder are the workflow's own, and which of them are out of date.

A public table or figure is a copy of one under originals/, whose path holds its key. A file is
deleted only if it equals an original. If only its name is the workflow's, as the last run's list or
a dataset shows, it is set aside. Any other file is left alone.
"""

import filecmp
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbsfield.analysis import data_analysis
from gibbsfield.errors import InputError
from gibbsfield.io.atomic import PARTIAL, replacing
from gibbsfield.study import outputs
from gibbsfield.study.dataset import netcdf
from gibbsfield.study.digests import KEY_LENGTH, file_digest
from gibbsfield.study.scheduling.run import VERDICT, Publication, Run

SET_ASIDE = "set_aside"
_LIST = ".published"  # the public names of the last run, one a line
_ORIGINALS = f"originals/*/*/{'[0-9a-f]' * KEY_LENGTH}"
_OWN_FOLDERS = ("work", "originals", "datasets", "summaries", "tables", "figures")
# For each folder of datasets, where a run that used one leaves a folder of its name.
_TRACES = {
    "datasets": ("work/studies", "originals/summarise"),
    "datasets/applications": ("work/analyses", "originals/present"),
}


@dataclass(frozen=True)
class StoredDataset:
    """What a dataset in the results folder says of itself."""

    attributes: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "StoredDataset | None":
        """None if there is no file. Raises InputError for a file that is not such a dataset."""
        if not os.path.lexists(path):
            return None
        try:
            with netcdf(path) as dataset:
                attributes = {name: dataset.getncattr(name) for name in dataset.ncattrs()}
                of_study = "study" in attributes and "replicate" in dataset.dimensions
        except OSError as error:
            raise InputError(
                f"{path} cannot be read ({error.strerror}); move or delete it"
            ) from None
        if not (of_study or "analysis" in attributes):
            raise _in_the_way([path])
        return cls(attributes)

    @property
    def name(self) -> str:
        return self.attributes.get("study") or self.attributes["analysis"]

    @property
    def fingerprint(self) -> str | None:
        return self.attributes.get("fingerprint")

    @property
    def show(self) -> list[str]:
        """The outputs that it was made for."""
        if "show" in self.attributes:  # These are a summary's attributes.
            return json.loads(self.attributes["show"])
        return json.loads(self.attributes["config"]).get("show", outputs.DEFAULT_SHOW)

    def public_files(self) -> list[str]:
        """What a run that made this dataset went on to write."""
        if "analysis" in self.attributes:
            return [*data_analysis.outputs(self.name), VERDICT]
        drawn = [file for entry in self.show for file in _drawn(self.name, entry)]
        return [f"summaries/{self.name}.nc", *drawn, *outputs.COMBINED_TABLES, VERDICT]


def _drawn(study: str, entry: str) -> list[str]:
    try:
        return outputs.files(study, entry)
    except InputError:  # a kind of another release
        return []


def _in_the_way(paths: list[Path]) -> InputError:
    return InputError(
        f"the run would replace {', '.join(map(str, paths))}, which it did not write; move it, "
        "or choose another name or results folder"
    )


def _same(file: Path, original: Path) -> bool:
    return file.is_file() and original.is_file() and filecmp.cmp(file, original, shallow=False)


def survey(run: Run, datasets: list[StoredDataset], keep_datasets: bool) -> None:
    """Note in `run` what must be removed, set aside or made again. Nothing is changed yet."""
    root = Path(run.root)
    datasets = datasets + _dropped_datasets(run, keep_datasets)
    originals = _originals(root)
    own = {*originals, *(file for dataset in datasets for file in dataset.public_files())}
    if (root / _LIST).exists():
        own.update((root / _LIST).read_text(encoding="utf-8").splitlines())
    own -= {files.copied_summary for files in run.studies.values()}
    wanted = run.public_files
    if foreign := [root / file for file in wanted.keys() - own if os.path.lexists(root / file)]:
        raise _in_the_way(sorted(foreign))

    current = {file for file in wanted if _same(root / file, root / wanted[file] / file)}
    current.discard(VERDICT)  # It is that of the last run, so each run gives it anew.
    for file in sorted(own - current):
        if any(_same(root / file, original) for original in originals.get(file, ())):
            run.to_remove.append(file)
        elif os.path.lexists(root / file):
            run.to_set_aside.append(file)
    for publication in run.publications.values():
        run.stale += _stale(root, publication, current)
    # Last, so that no public file is ever left without its original.
    folders = {folder.relative_to(root).as_posix() for folder in root.glob(_ORIGINALS)}
    in_use = {*wanted.values(), *(files.summary for files in run.studies.values())}
    run.to_remove += sorted(folders - in_use)


def _originals(root: Path) -> dict[str, list[Path]]:
    """Those of every key, by their public names."""
    found = defaultdict(list)
    for folder in root.glob(_ORIGINALS):
        for file in filter(Path.is_file, folder.rglob("[!.]*")):
            found[file.relative_to(folder).as_posix()].append(file)
    return found


def _stale(root: Path, publication: Publication, current: set[str]) -> list[str]:
    """The folders of originals that lack a file, and the public files if any is not current."""
    files = publication.files
    incomplete = [folder for file, folder in files.items() if not (root / folder / file).exists()]
    optional = publication.optional
    undrawn = [folder for folder in optional.values() if not (root / folder).exists()]
    written = [file for file, folder in optional.items() if (root / folder / file).exists()]
    if current.issuperset([*files, *written]) and not undrawn:
        return incomplete
    return [*incomplete, *undrawn, *files]


def _dropped_datasets(run: Run, keep_datasets: bool) -> list[StoredDataset]:
    """Those that were made or drawn from here, for studies and analyses that the config lacks."""
    root = Path(run.root)
    wanted = [root / files.dataset for files in run.studies.values()]
    wanted += [root / files.dataset for files in run.analyses.values()]
    # Where a file system ignores case, a wanted file may be listed under another spelling.
    in_use = {path.stat().st_ino for path in wanted if path.exists()}
    dropped = []
    for folder, traces in _TRACES.items():
        for path in sorted((root / folder).glob("[!.]*.nc")):
            try:
                dataset = StoredDataset.read(path)
            except InputError:
                continue
            if dataset is None or path.stat().st_ino in in_use:
                continue
            used_here = any((root / trace / path.stem).is_dir() for trace in traces)
            if used_here and dataset.name == path.stem and not keep_datasets:
                run.to_set_aside.append(f"{folder}/{path.name}")
                dropped.append(dataset)
            else:
                run.notices.append(f"Not in this config, and left as it is: {path}")
    return dropped


def clear(run: Run) -> dict[str, Path]:
    """Do what `survey` noted, and remove what killed jobs left.

    Returns where each file that was set aside has gone.
    """
    root = Path(run.root)
    moved = {}
    for file in run.to_set_aside:
        if (root / file).is_file():
            target = root / SET_ASIDE / file
            target = target.with_stem(f"{target.stem}-{file_digest(root / file)}")
            target.parent.mkdir(parents=True, exist_ok=True)
            moved[file] = Path(shutil.move(root / file, target))
    # Another run may keep its results in a folder inside this one, so only these are searched.
    partial = [path for folder in _OWN_FOLDERS for path in (root / folder).rglob(PARTIAL)]
    for path in [*(root / file for file in run.to_remove), *partial, *root.glob(PARTIAL)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    list_as_own(root, run.public_files)
    return moved


def list_as_own(root: Path, files: Iterable[str]) -> None:
    """Let the next run know these public files for the workflow's."""
    with replacing(root / _LIST) as listing:
        listing.write_text("".join(f"{file}\n" for file in files), encoding="utf-8")


def drop_duplicates(run: Run, moved: dict[str, Path]) -> int:
    """Delete what was set aside but has come out the same again. Returns how many files did."""
    root = Path(run.root)
    duplicates = [copy for file, copy in moved.items() if _same(copy, root / file)]
    for copy in duplicates:
        copy.unlink()
        with suppress(OSError):  # The folder holds other files.
            os.removedirs(copy.parent)
    return len(duplicates)
