"""Choose a study's chunks: those that earlier runs left under its key, and new ones for the rest.

Only the division into jobs depends on what is on disk. No replicate does.
"""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from gibbsfield.errors import InputError
from gibbsfield.study import archive, jobs
from gibbsfield.study.chunks import Chunk, ChunkIndex, Range
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta
from gibbsfield.study.scheduling import packing

Chunks = dict[str, Chunk]  # by their paths within a folder


def theory(design: Design, folder: Path, size: packing.JobSize) -> tuple[Chunks, Chunks]:
    """The chunks that are there, and those to be made."""
    missing = dict.fromkeys(design.theory_points)
    used = {}
    for name, chunk in _readable(folder).items():
        if not missing.keys().isdisjoint(chunk.thetas):
            used[name] = chunk
            for theta in chunk.thetas:
                missing.pop(theta, None)
    return used, _named(design, packing.pack_theory(design, list(missing), size))


def replicates(design: Design, folder: Path, size: packing.JobSize) -> tuple[Chunks, Chunks]:
    """The chunks that are there, and those to be made."""
    existing = _readable(folder)
    index = ChunkIndex(existing)
    missing: dict[Theta, list[Range]] = defaultdict(list)
    unsized: dict[Theta, tuple[int, ...]] = {}
    used = {}
    for theta in design.thetas:
        if design.target is None:
            counts = design.counts(theta)
        elif (theta, design.target) in index.sizes:
            (counts, _), witness = index.sizes[theta, design.target]
            used[witness] = existing[witness]
        else:
            # No pilot has run yet. Its jobs will go on from the replicates that are there.
            counts = {side: index.unbroken(theta, side) for side in design.sides}
            unsized[theta] = tuple(counts.values())
        for side, count in counts.items():
            for part, name in index.cover(theta, side, count):
                if name is None:
                    missing[theta].append(part)
                else:
                    used[name] = existing[name]
    new = packing.pack_replicates(design, missing, size)
    new += packing.pack_shares(design, unsized, size)
    return used, _named(design, new)


def holds_dataset(folder: Path, fingerprint: str | None, size: packing.JobSize) -> bool:
    """Whether a dataset was gathered from this folder of work, and its replicates are all there."""
    settings = folder / f"dataset-{fingerprint}.json"
    try:
        design = jobs.design_of(json.loads(settings.read_bytes()))
        _, lacking = replicates(design, folder / "replicates", size)
    except (OSError, ValueError, InputError):  # It was copied here, or its settings are unreadable.
        return False
    return not lacking


def _readable(folder: Path) -> Chunks:
    found = {}
    for file in sorted(folder.rglob("[!.]*.npz")):
        with suppress(archive.DamagedFile), archive.opened(file) as entries:
            found[file.relative_to(folder).as_posix()] = entries.chunk
    return found


def _named(design: Design, chunks: list[Chunk]) -> Chunks:
    return {f"{chunk.name(design.model.parameters)}.npz": chunk for chunk in chunks}
