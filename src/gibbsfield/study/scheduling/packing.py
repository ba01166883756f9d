"""Divide the theory and the replicates that are still missing into jobs of about equal work."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf

from gibbsfield.study.chunks import MOST_RANGES, Chunk, Range, Share
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta
from gibbsfield.study.scheduling import costs
from gibbsfield.study.simulation import REPLICATE_BLOCK

_JOBS = 400  # enough to fill a cluster's queue twice, and few enough to schedule at once
_LEAST_SECONDS = 15.0  # ten times a job's start
_MOST_SECONDS = 3600.0  # what short queues allow, and little to lose to a failure
_WORK_PER_SETUP = 5  # a piece repeats its scenario's set-up, so it must repay that
_MOST_THETAS = 32  # they stand on the command line, even for 256 parameters


@dataclass(frozen=True)
class JobSize:
    """The work to aim at in one job, and the most replicates that it may hold."""

    seconds: float
    replicates: float = inf


def job_seconds(total: float) -> float:
    return min(max(total / _JOBS, _LEAST_SECONDS), _MOST_SECONDS)


def pack_theory(design: Design, missing: Sequence[Theta], size: JobSize) -> list[Chunk]:
    count = min(max(int(size.seconds / costs.theory_seconds(design)), 1), _MOST_THETAS)
    return [Chunk(tuple(missing[first : first + count])) for first in range(0, len(missing), count)]


def pack_replicates(
    design: Design, missing: Mapping[Theta, list[Range]], size: JobSize
) -> list[Chunk]:
    """A costly θ is split over several jobs. Cheap θ that lack the same ranges share one."""
    jobs: dict[tuple[Range, ...], list[dict[Theta, float]]] = defaultdict(lambda: [{}])
    for theta, gaps in missing.items():
        for ranges, seconds in _bundles(design, theta, gaps, size):
            last = jobs[ranges][-1]
            too_many = (
                len(last) == _MOST_THETAS or (len(last) + 1) * _count(ranges) > size.replicates
            )
            if last and (too_many or sum(last.values()) + seconds > size.seconds):
                jobs[ranges].append({})
            jobs[ranges][-1][theta] = seconds
    return [Chunk(tuple(thetas), ranges) for ranges, packs in jobs.items() for thetas in packs]


def pack_shares(
    design: Design, done: Mapping[Theta, tuple[int, ...]], size: JobSize
) -> list[Chunk]:
    """The same for θ that no pilot has sized yet, by the replicates that they are likely to need.
    `done` has those that each θ already has, by side.
    """
    jobs: list[tuple[list[Theta], int, int]] = []  # the θ, and which of how many parts
    cheap: list[Theta] = []
    total = 0.0
    for theta in done:
        new = costs.likely_ranges(design, theta, done[theta])
        setup = costs.sizing_seconds(design, theta)
        seconds = sum(costs.replicate_seconds(design, theta, part) for part in new)
        by_work = round(seconds / max(size.seconds, _WORK_PER_SETUP * setup))
        parts = max(by_work, ceil(_count(new) / size.replicates))
        if parts > 1 or size.replicates < inf:
            parts = max(parts, 1)
            jobs += [([theta], part, parts) for part in range(1, parts + 1)]
            continue
        if not cheap or len(cheap) == _MOST_THETAS or total + setup + seconds > size.seconds:
            cheap = []
            total = 0.0
            jobs.append((cheap, 1, 1))
        cheap.append(theta)
        total += setup + seconds
    chunks = []
    for thetas, part, parts in jobs:
        assert design.target is not None
        share = Share(design.target, part, parts, tuple(done[theta] for theta in thetas))
        chunks.append(Chunk(tuple(thetas), share=share))
    return chunks


def _count(ranges: Sequence[Range]) -> int:
    return sum(part.stop - part.start for part in ranges)


def _split(design: Design, theta: Theta, gap: Range, size: JobSize) -> list[Range]:
    least = _WORK_PER_SETUP * costs.setup_seconds(design, theta, gap.side)
    pieces = max(1, round(costs.replicate_seconds(design, theta, gap) / max(size.seconds, least)))
    blocks = ceil(_count([gap]) / pieces / REPLICATE_BLOCK)
    step = int(min(blocks * REPLICATE_BLOCK, size.replicates))
    starts = range(gap.start, gap.stop, step)
    return [Range(gap.side, start, min(start + step, gap.stop)) for start in starts]


def _bundles(
    design: Design, theta: Theta, gaps: list[Range], size: JobSize
) -> Iterator[tuple[tuple[Range, ...], float]]:
    """Group one θ's ranges, each side at most once in a group. Yields them with their seconds."""
    bundle: list[Range] = []
    total = 0.0
    for part in (part for gap in gaps for part in _split(design, theta, gap, size)):
        seconds = costs.range_seconds(design, theta, part)
        too_many = len(bundle) == MOST_RANGES or _count([*bundle, part]) > size.replicates
        if bundle and (too_many or total + seconds > size.seconds or bundle[-1].side == part.side):
            yield tuple(bundle), total
            bundle = []
            total = 0.0
        bundle.append(part)
        total += seconds
    if bundle:
        yield tuple(bundle), total
