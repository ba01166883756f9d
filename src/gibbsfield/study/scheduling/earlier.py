"""Find an earlier dataset that holds a study's numbers, under other names or at another level."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gibbsfield.errors import InputError
from gibbsfield.study.scheduling.public import SET_ASIDE, StoredDataset

# Those that were set aside come first, since no run moves them again.
_FOLDERS = (f"{SET_ASIDE}/datasets", "datasets")


class Earlier(NamedTuple):
    path: Path
    attributes: dict[str, Any]

    @property
    def identity(self) -> dict[str, str]:
        """The attributes by which it is found again, once the run has set it aside."""
        return {name: self.attributes[name] for name in ("numbers_key", "figures_key", "versions")}


def with_numbers(root: Path, numbers_key: str) -> Earlier | None:
    return next(_datasets(root, {"numbers_key": numbers_key}), None)


def locate(root: str, attributes: Mapping[str, str]) -> Path:
    for dataset in _datasets(Path(root), attributes):
        return dataset.path
    raise InputError(f"a dataset left {root} during the run; start the run again")


def _datasets(root: Path, wanted: Mapping[str, str]) -> Iterator[Earlier]:
    for folder in _FOLDERS:
        for path in sorted((root / folder).glob("[!.]*.nc")):
            with suppress(InputError):  # Some other file, which is the user's.
                stored = StoredDataset.read(path)
                if stored and all(stored.attributes.get(name) == wanted[name] for name in wanted):
                    yield Earlier(path, stored.attributes)
