"""Simulate and estimate. Nothing here reads the theory's files, and no estimator is told θ."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from math import ceil, prod
from typing import Any

import numpy as np

from gibbsfield.errors import InputError, SamplingError
from gibbsfield.fitting.effort import BATCH
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import COLUMNS, Columns, EstimatorSet, describe
from gibbsfield.streams import Stream
from gibbsfield.study import generators, records
from gibbsfield.study.chunks import Chunk, Range
from gibbsfield.study.parameters import Theta, label, theta_seed
from gibbsfield.study.simulation import REPLICATE_BLOCK, Simulation
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_BATCH_SITES = 2**21  # a batch's fields fit in the processor's cache
_BATCHES_STORED_TOGETHER = 64  # a few megabytes: few entries in a chunk, and little memory
# Bounds on an error are good to a digit or two, so single precision loses nothing of them.
_ROUGH_COLUMNS = ("value_error",)


@contextmanager
def naming_scenario(simulation: Simulation, theta: Theta, side: int) -> Iterator[None]:
    """Add to an error the θ and side that it arose at."""
    try:
        yield
    except (InputError, SamplingError) as error:
        raise InputError(f"at {label(simulation.model, theta)}, side {side}: {error}") from None


class Scenario:
    """One θ on one window.

    Fields are analysed in batches whose bounds and random numbers depend on the scenario alone.
    A batch is always analysed whole, so no replicate depends on how the work was divided.
    """

    def __init__(self, simulation: Simulation, theta: Theta, side: int) -> None:
        shape = simulation.shape(side)
        drawn_at = simulation.drawn_at(theta, side)
        self._simulation = simulation
        self._side = side
        self._window = Window(shape, simulation.periodic, simulation.mask(side))
        self.source = generators.source(simulation, drawn_at, shape, simulation.periodic)
        # A power of two, so that batches tile a block of replicates.
        fitting = 2 ** max(0, (_BATCH_SITES // prod(shape)).bit_length() - 1)
        self._size = max(self.source.size, min(REPLICATE_BLOCK, fitting))
        self._entropy = [theta_seed(theta), side, simulation.seed]
        problem = EstimationProblem(
            simulation.fitted,
            simulation.statistics,
            simulation.seed,
            pilot=self._pilot,
            effort=BATCH,
        )
        self._estimators = EstimatorSet(problem, simulation.estimators, simulation.settings.level)
        self._recorders = records.recorders(simulation, np.array(drawn_at), side)

    def _fields(self, first: int, count: int, stream: Stream = Stream.REPLICATES) -> Fields:
        data = self.source.draw(self._simulation.seed, first, first + count, stream)
        return Fields.masked(data, self._simulation.model.states, self._window)

    def _pilot(self) -> Iterator[Fields]:
        batches = self._simulation.pilot_replicates(self._side) // self._size
        for batch in range(batches):
            yield self._fields(batch * self._size, self._size, Stream.PILOT)

    def analyse(self, first: int, count: int) -> Columns:
        """The columns of the batch that begins with replicate `first`."""
        fields = self._fields(first, count)
        random = np.random.default_rng([first // self._size, *self._entropy])
        columns = self._estimators(fields, random, first < self._simulation.intervals)
        missing = np.isnan(columns["value"])
        if missing.any():
            # Dropping these replicates would bias every table. `outcome` tells them apart.
            averages = fields.means(list(self._simulation.statistics.values()))
            columns["value"] = np.where(missing, averages[:, None], columns["value"])
        for record in self._recorders:
            columns |= record(fields)
        return {name: column.astype(_stored_type(name, column)) for name, column in columns.items()}

    def replicates(self, start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of replicates start…stop−1, a batch at a time."""
        for batch in range(start // self._size, ceil(stop / self._size)):
            first = batch * self._size
            rows = slice(max(start - first, 0), stop - first)
            yield {name: column[rows] for name, column in self.analyse(first, self._size).items()}


def _stored_type(name: str, column: np.ndarray) -> type:
    if column.dtype.kind == "i":
        return np.int8  # a Status
    return np.float32 if name in _ROUGH_COLUMNS else np.float64


def archive_entries(simulation: Simulation, chunk: Chunk) -> Iterator[tuple[str, Any]]:
    """The entries of a chunk of replicates, named as `archive` says."""
    for place, theta in enumerate(chunk.thetas):
        for wanted in chunk.ranges:
            with naming_scenario(simulation, theta, wanted.side):
                for name, value in _entries(Scenario(simulation, theta, wanted.side), wanted):
                    yield f"{place}/{wanted.side}/{name}", value


def _entries(scenario: Scenario, wanted: Range) -> Iterator[tuple[str, Any]]:
    """A column may be absent from some batches, as intervals are from all but the first."""
    batches = scenario.replicates(wanted.start, wanted.stop)
    # A dataset has these columns even where no replicate fills them.
    columns = {name: (*described, "float64") for name, described in COLUMNS.items()}
    first = wanted.start
    while some := list(islice(batches, _BATCHES_STORED_TOGETHER)):
        for names, group in groupby(some, tuple):
            alike = list(group)
            stop = first + sum(len(batch["value"]) for batch in alike)
            for name in names:
                column = np.concatenate([batch[name] for batch in alike])
                columns[name] = (*(records.COLUMNS.get(name) or describe(name)), column.dtype.name)
                yield f"{first}-{stop}/{name}", column
            first = stop
    about = {
        "columns": columns,
        "statuses": [status.name.lower() for status in Status],
        "total_variation": scenario.source.total_variation,
    }
    yield "about", about
