"""A summary that was copied into the results folder, and stands in for a study's dataset."""

import filecmp
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbsfield import user_code
from gibbsfield.errors import InputError
from gibbsfield.study import digests, outputs
from gibbsfield.study.dataset import netcdf
from gibbsfield.study.scheduling import sources

CODE = "summary_code"  # a summary's attribute: the digest of the code that made it
EXCERPT_KEYS = "excerpt_keys"  # an excerpt's attribute


@dataclass(frozen=True)
class CopiedSummary:
    """What such a summary says of itself."""

    root: Path  # the results folder
    attributes: dict[str, Any]

    @classmethod
    def find(cls, root: Path, study: str) -> "CopiedSummary | None":
        """None for a summary that a run made here: whoever deletes its dataset wants a new one."""
        name = public_name(study)
        file = root / name
        if not file.is_file():
            return None
        originals = root.glob(f"originals/summarise/{study}/*/{name}")
        if any(filecmp.cmp(file, original, shallow=False) for original in originals):
            return None
        attributes = _attributes(file)
        is_summary = attributes.get("study") == study and "show" in attributes
        return cls(root, attributes) if is_summary else None

    @property
    def show(self) -> list[str]:
        return json.loads(self.attributes["show"])

    def is_current(self, fingerprint: str) -> bool:
        """Whether the config would make the same dataset, and this code the same summary of it."""
        if self.attributes.get("fingerprint") != fingerprint:
            return False
        code = digests.code(outputs.summary_sources(self.show))
        return self.attributes.get(CODE) == code["digest"]

    def serves(self, show: Sequence[str], modules: Path) -> bool:
        """Whether it holds, with its excerpt, all that these outputs read."""
        if not set(show) <= set(self.show):
            return False
        if not outputs.reads_replicates(show):
            return True
        excerpt = self.root / excerpt_name(self.attributes["study"])
        if not excerpt.is_file():
            return False
        held = json.loads(_attributes(excerpt).get(EXCERPT_KEYS, "[]"))
        return set(excerpt_keys(self.attributes.get("fingerprint"), show, modules)) <= set(held)


def public_name(study: str) -> str:
    return f"summaries/{study}.nc"


def excerpt_name(study: str) -> str:
    """Of the replicates that a user's outputs read, which an exported summary has beside it."""
    return f"summaries/{study}.excerpt.nc"


def excerpt_keys(fingerprint: str | None, show: Sequence[str], modules: Path) -> list[str]:
    """One for each output of the user's. An edited one might read what the excerpt lacks."""
    keys = []
    for entry in filter(user_code.is_reference, show):
        code = digests.code(sources.of_users_outputs([entry], modules))
        keys.append(digests.digest(fingerprint, entry, code["digest"]))
    return keys


def _attributes(file: Path) -> dict[str, Any]:
    try:
        with netcdf(file) as dataset:
            return dict(dataset.__dict__)
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}); move or delete it") from None
