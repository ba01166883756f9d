"""A chunk's file: an .npz archive, written piece by piece, with a checksum on each piece.

`contents` lists the θ and ranges. The other entries' names begin with the place of a θ in that
list: `0/mean` in the theory, and `0/16/about` or `0/16/512-1024/value` in replicates at side 16.
Where a pilot chose the replicates, `0/size` has its choice, and the ranges that the file holds.
"""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gibbsfield.io.atomic import replacing
from gibbsfield.study.chunks import Chunk, Range, Share, Size, Target


class DamagedFile(OSError):
    """A file that does not hold what was written to it."""


def write(path: Path, chunk: Chunk, entries: Iterable[tuple[str, Any]]) -> None:
    """Store arrays, and dictionaries as JSON. Only one entry is in memory at a time."""
    contents = {"thetas": chunk.thetas, "ranges": chunk.ranges, "share": chunk.share}
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, value in chain([("contents", contents)], entries):
            array = np.array(json.dumps(value)) if isinstance(value, dict) else np.asarray(value)
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)


class Archive:
    """An open file of a chunk."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        contents = self["contents"]
        thetas = tuple(map(tuple, contents["thetas"]))
        if contents["share"] is None:
            self.chunk = Chunk(thetas, tuple(Range(*part) for part in contents["ranges"]))
            return
        (precision, sides), part, parts, done = contents["share"]
        share = Share(Target(precision, tuple(sides)), part, parts, tuple(map(tuple, done)))
        self.chunk = Chunk(thetas, share=share)
        for place, theta in enumerate(thetas):
            size = self[f"{place}/size"]
            counts = dict(zip(sides, size["counts"], strict=True))
            self.chunk.sizes[theta] = Size(counts, size["out_of_reach"])
            self.chunk.drawn[theta] = [Range(*part) for part in size["ranges"]]

    def names(self, prefix: str = "") -> list[str]:
        """What follows `prefix` in the names that begin with it."""
        names = (name.removesuffix(".npy") for name in self._archive.namelist())
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def __getitem__(self, name: str) -> Any:
        with self._archive.open(f"{name}.npy") as entry:
            array = np.lib.format.read_array(entry)
        return json.loads(array.item()) if array.dtype.kind == "U" else array

    def verify(self) -> None:
        if name := self._archive.testzip():
            raise zipfile.BadZipFile(f"the checksum of {name} is wrong")


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield Archive(archive)
        # zipfile reports a damaged header in any of these ways.
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError, NotImplementedError) as error:
            raise DamagedFile(f"{path} is damaged ({error})") from None


def intact(path: Path) -> bool:
    """Compare each entry with its checksum."""
    try:
        with opened(path) as archive:
            archive.verify()
    except DamagedFile:
        return False
    return True
