"""Choose a study's chunks: those that earlier runs left under its key, and new ones for the rest.

Only the division into jobs depends on what is on disk. No replicate does.
"""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from gibbsfield.errors import InputError
from gibbsfield.study import archive, jobs
from gibbsfield.study.canonical import Canonical
from gibbsfield.study.chunks import Chunk, ChunkIndex, Range
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta
from gibbsfield.study.scheduling import packing

Chunks = dict[str, Chunk]  # by their paths within a folder


def theory(design: Design, held: Chunks, size: packing.JobSize) -> tuple[Chunks, list[Chunk]]:
    """The `held` chunks that serve, and those to be made."""
    missing = dict.fromkeys(design.theory_points)
    used = {}
    for name, chunk in held.items():
        if not missing.keys().isdisjoint(chunk.thetas):
            used[name] = chunk
            for theta in chunk.thetas:
                missing.pop(theta, None)
    return used, packing.pack_theory(design, list(missing), size)


def replicates(design: Design, held: Chunks, size: packing.JobSize) -> tuple[Chunks, list[Chunk]]:
    """The `held` chunks that serve, and those to be made."""
    index = ChunkIndex(held)
    missing: dict[Theta, list[Range]] = defaultdict(list)
    unsized: dict[Theta, tuple[int, ...]] = {}
    used = {}
    for theta in design.thetas:
        if design.target is None:
            counts = design.counts(theta)
        elif (theta, design.target) in index.sizes:
            (counts, _), witness = index.sizes[theta, design.target]
            used[witness] = held[witness]
        else:
            # No pilot has run yet. Its jobs will go on from the replicates that are there.
            counts = {side: index.unbroken(theta, side) for side in design.sides}
            unsized[theta] = tuple(counts.values())
        for side, count in counts.items():
            for part, name in index.cover(theta, side, count):
                if name is None:
                    missing[theta].append(part)
                else:
                    used[name] = held[name]
    new = packing.pack_replicates(design, missing, size)
    new += packing.pack_shares(design, unsized, size)
    return used, new


def holds_dataset(folder: Path, fingerprint: str | None, size: packing.JobSize) -> bool:
    """Whether a dataset was gathered from this folder of work, and its replicates are all there."""
    settings = folder / f"dataset-{fingerprint}.json"
    try:
        design = jobs.design_of(json.loads(settings.read_bytes()))
        _, lacking = replicates(Canonical(design), readable(folder / "replicates"), size)
    except (OSError, ValueError, InputError):  # It was copied here, or its settings are unreadable.
        return False
    return not lacking


def readable(folder: Path) -> Chunks:
    found = {}
    for file in sorted(folder.rglob("[!.]*.npz")):
        with suppress(archive.DamagedFile), archive.opened(file) as entries:
            found[file.relative_to(folder).as_posix()] = entries.chunk
    return found
