"""Divide the replicates that are still missing into jobs of about equal work."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import ceil

from gibbsfield.study import costs
from gibbsfield.study.chunks import MOST_RANGES, MOST_THETAS, Chunk, Range
from gibbsfield.study.design import REPLICATE_BLOCK, Design, Theta, theta_id

_JOBS, _LEAST_SECONDS, _MOST_SECONDS = 400, 15.0, 3600.0
_WORK_PER_SETUP = 5


def job_seconds(total: float) -> float:
    """Some hundreds of jobs, unless they would be lost in their start-up or run for hours."""
    return min(max(total / _JOBS, _LEAST_SECONDS), _MOST_SECONDS)


def _split(design: Design, theta: Theta, part: Range, seconds: float, most: float) -> list[Range]:
    """Each piece repeats the set-up, so none is made too small to repay it."""
    setup = costs.setup_seconds(design, theta, part.side)
    work = costs.replicate_seconds(design, theta, part)
    pieces = max(1, round(work / max(seconds, _WORK_PER_SETUP * setup)))
    step = int(
        min(ceil((part.stop - part.start) / pieces / REPLICATE_BLOCK) * REPLICATE_BLOCK, most)
    )
    starts = range(part.start, part.stop, step)
    return [Range(part.side, start, min(start + step, part.stop)) for start in starts]


def _bundles(
    design: Design, theta: Theta, missing: list[Range], seconds: float, most: float
) -> Iterator[tuple[tuple[Range, ...], float]]:
    """Group one θ's ranges, each side at most once in a group. Yields them with their work."""
    bundle: list[Range] = []
    total = 0.0
    for part in (part for gap in missing for part in _split(design, theta, gap, seconds, most)):
        work = costs.range_seconds(design, theta, part)
        full = len(bundle) == MOST_RANGES or _size([*bundle, part]) > most
        if bundle and (full or total + work > seconds or bundle[-1].side == part.side):
            yield tuple(bundle), total
            bundle, total = [], 0.0
        bundle.append(part)
        total += work
    if bundle:
        yield tuple(bundle), total


def _size(ranges: list[Range] | tuple[Range, ...]) -> int:
    return sum(part.stop - part.start for part in ranges)


def pack(
    design: Design, missing: Mapping[Theta, list[Range]], seconds: float, replicates: int | None
) -> list[Chunk]:
    """Cheap θ that lack the same ranges share a job."""
    most = replicates or float("inf")
    jobs: dict[tuple[Range, ...], list[dict[str, float]]] = defaultdict(lambda: [{}])
    for theta, gaps in missing.items():
        for ranges, work in _bundles(design, theta, gaps, seconds, most):
            last = jobs[ranges][-1]
            full = len(last) == MOST_THETAS or (len(last) + 1) * _size(ranges) > most
            if last and (full or sum(last.values()) + work > seconds):
                jobs[ranges].append(last := {})
            last[theta_id(theta)] = work
    return [Chunk(tuple(thetas), ranges) for ranges, packs in jobs.items() for thetas in packs]
