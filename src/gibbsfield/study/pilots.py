"""A job of a study with a `precision`: it sizes each θ, and then draws its share of the replicates.

Every job of a θ repeats the same pilot and so finds the same size. That costs less than a job of
its own would, which would have to set up each side once more.
"""

from collections.abc import Iterator
from typing import Any

from gibbsfield.study import runner, sizing
from gibbsfield.study.chunks import Chunk, Range, Share
from gibbsfield.study.parameters import Theta
from gibbsfield.study.simulation import Simulation


def archive_entries(simulation: Simulation, chunk: Chunk) -> Iterator[tuple[str, Any]]:
    """The entries of a chunk with a `share`, named as `archive` says."""
    assert chunk.share is not None
    for place, theta in enumerate(chunk.thetas):
        for name, value in _entries(simulation, theta, chunk.share, chunk.share.done[place]):
            yield f"{place}/{name}", value


def _entries(
    simulation: Simulation, theta: Theta, share: Share, done: tuple[int, ...]
) -> Iterator[tuple[str, Any]]:
    target = share.target
    scenarios = {}
    forecasts = []
    for side in target.sides:
        with runner.naming_scenario(simulation, theta, side):
            scenarios[side] = runner.Scenario(simulation, theta, side)
            count = sizing.pilot_replicates(simulation, side)
            forecasts.append(scenarios[side].forecast(count, target.precision))
    batches = {side: scenario.batch_size for side, scenario in scenarios.items()}
    size = sizing.size(simulation, theta, target, forecasts, batches)

    ranges = [
        share.of(Range(side, first, size.counts[side]), batches[side])
        for side, first in zip(target.sides, done, strict=True)
    ]
    ranges = [part for part in ranges if part.start < part.stop]
    counts = list(size.counts.values())
    yield "size", {"counts": counts, "out_of_reach": size.out_of_reach, "ranges": ranges}
    for part in ranges:
        with runner.naming_scenario(simulation, theta, part.side):
            for name, value in runner.entries(scenarios[part.side], part):
                yield f"{part.side}/{name}", value
