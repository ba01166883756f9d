"""Simulate and estimate. Nothing here reads the theory's files, and no estimator is told θ."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby, islice
from math import ceil, prod
from typing import Any

import numpy as np

from gibbsfield.errors import InputError, SamplingError
from gibbsfield.fitting.effort import BATCH
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import COLUMNS, Columns, EstimatorSet, describe
from gibbsfield.inference.intervals import INTERVAL_PARTS
from gibbsfield.sampling.law import law_seed
from gibbsfield.streams import Stream
from gibbsfield.study import controls, generators, records
from gibbsfield.study.chunks import Chunk, Range
from gibbsfield.study.contents import LIMITS, PARTS, own_theta_columns
from gibbsfield.study.parameters import Theta, label
from gibbsfield.study.simulation import REPLICATE_BLOCK, Simulation
from gibbsfield.study.window_variance import WindowVariance, features, window_variance
from gibbsfield.user_code import plain_label
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_BATCH_SITES = 2**21  # a batch's fields fit in the processor's cache
_BATCHES_STORED_TOGETHER = 64  # a few megabytes: few entries in a chunk, and little memory
# Single precision loses nothing of a bound on an error, or of a centred and noisy control.
_ROUGH_COLUMNS = ("value_error", *controls.COLUMNS)
_PART_COLUMNS = {PARTS[part]: (COLUMNS["stderr"][0], text) for part, text in INTERVAL_PARTS.items()}
_OWN_COLUMNS = records.COLUMNS | controls.COLUMNS | _PART_COLUMNS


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
        self.window = Window(shape, simulation.periodic, simulation.mask(side))
        self.source = generators.source(simulation, drawn_at, shape, simulation.periodic)
        # A power of two, so that batches tile a block of replicates.
        fitting = 2 ** max(0, (_BATCH_SITES // prod(shape)).bit_length() - 1)
        self.batch_size = max(self.source.size, min(REPLICATE_BLOCK, fitting))
        self._entropy = [law_seed(simulation.model, np.array(theta)), side, simulation.seed]
        problem = EstimationProblem(
            simulation.fitted,
            simulation.statistics,
            simulation.seed,
            pilot=self._pilot,
            effort=BATCH,
        )
        self._estimators = EstimatorSet(problem, simulation.estimators)
        # A chunk serves an estimator however its label is spelled.
        self._plain_names: dict[str, str] = {}
        for written in (estimator.label for estimator in simulation.estimators):
            names = own_theta_columns(written), own_theta_columns(plain_label(written))
            self._plain_names |= dict(zip(*names, strict=True))
        self._recorders = records.recorders(simulation, np.array(drawn_at), side)

    def _fields(self, first: int, count: int, stream: Stream = Stream.REPLICATES) -> Fields:
        data = self.source.draw(self._simulation.seed, first, first + count, stream)
        return Fields.masked(data, self._simulation.model.states, self.window)

    def _pilot(self) -> Iterator[Fields]:
        for batch in range(ceil(self._simulation.pilot_replicates(self._side) / self.batch_size)):
            yield self._fields(batch * self.batch_size, self.batch_size, Stream.PILOT)

    def _random(self, first: int, stream: Stream) -> np.random.Generator:
        # The replicates' own stream is 0, and a seed's trailing zeros change nothing.
        return np.random.default_rng([first // self.batch_size, *self._entropy, stream])

    def _estimate(self, fields: Fields, random: np.random.Generator, intervals: bool) -> Columns:
        results = self._estimators.run(fields, random, intervals)
        # Gathering forms the limits, at whichever level is then asked for.
        columns = {PARTS[part]: values for part, values in results.interval_parts.items()}
        for name, values in results.columns.items():
            if name not in LIMITS:
                columns[self._plain_names.get(name, name)] = values
        missing = np.isnan(columns["value"])
        if missing.any():
            # Dropping these replicates would bias every table. `outcome` tells them apart.
            averages = fields.means(list(self._simulation.statistics.values()))
            columns["value"] = np.where(missing, averages[:, None], columns["value"])
        return columns

    @cached_property
    def _controls(self) -> controls.Controls:
        random = self._random(0, Stream.PILOT)
        return controls.Controls(
            self._estimators.problem,
            lambda fields: self._estimate(fields, random, intervals=False),
            int(self._simulation.model.reach.max()),
        )

    def constants(self) -> dict[str, Any]:
        """What a dataset keeps of the scenario as a whole, under the dataset's names."""
        return {
            "total_variation": self.source.total_variation,
            "tile": self._controls.tiles.side,
            "shell_share": self._controls.tiles.shares().tolist(),
            "slope_error": self._controls.slope_error.tolist(),
        }

    def estimates(self, first: int, count: int) -> Columns:
        """The estimators' own columns for the batch that begins with replicate `first`."""
        random = self._random(first, Stream.REPLICATES)
        return self._estimate(
            self._fields(first, count), random, self._simulation.intervals > first
        )

    def analyse(self, first: int, count: int, stream: Stream = Stream.REPLICATES) -> Columns:
        """The columns of the batch that begins with replicate `first`."""
        fields = self._fields(first, count, stream)
        intervals = stream == Stream.REPLICATES and first < self._simulation.intervals
        columns = self._estimate(fields, self._random(first, stream), intervals)
        columns |= self._controls(fields)
        for record in self._recorders:
            columns |= record(fields)
        return {name: column.astype(_stored_type(name, column)) for name, column in columns.items()}

    def forecast(self, count: int, precision: float) -> WindowVariance:
        """|V|·Var and its noise from at least `count` fields that are none of the replicates.

        The noise is that at the reach which a run to the relative error `precision` will need.
        """
        firsts = range(0, count, self.batch_size)
        batches = [self.analyse(first, self.batch_size, Stream.SIZING) for first in firsts]
        value, linear, products = (
            np.moveaxis(np.concatenate([batch[name] for batch in batches]), 0, -1).astype(float)
            for name in ("value", "linear_part", "near_products")
        )
        error = self.window.sites**0.5 * (value - value.mean(axis=-1, keepdims=True))
        # Nothing is known of how a generator's fields mix, so they get no control variate.
        shares = None if self._simulation.settings.generator else self._controls.tiles.shares()
        blocks = [features(error, linear, products)]
        return window_variance(blocks, shares, self._controls.slope_error, precision)

    def replicates(self, start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of replicates start…stop−1, a batch at a time."""
        for batch in range(start // self.batch_size, ceil(stop / self.batch_size)):
            first = batch * self.batch_size
            rows = slice(max(start - first, 0), stop - first)
            yield {
                name: column[rows] for name, column in self.analyse(first, self.batch_size).items()
            }


def _stored_type(name: str, column: np.ndarray) -> type:
    if column.dtype.kind == "i":
        return np.int8  # a Status
    return np.float32 if name in _ROUGH_COLUMNS else np.float64


def archive_entries(simulation: Simulation, chunk: Chunk) -> Iterator[tuple[str, Any]]:
    """The entries of a chunk of replicates, named as `archive` says."""
    for place, theta in enumerate(chunk.thetas):
        for wanted in chunk.ranges:
            with naming_scenario(simulation, theta, wanted.side):
                for name, value in entries(Scenario(simulation, theta, wanted.side), wanted):
                    yield f"{place}/{wanted.side}/{name}", value


def entries(scenario: Scenario, wanted: Range) -> Iterator[tuple[str, Any]]:
    """A column may be absent from some batches, as intervals are from all but the first."""
    batches = scenario.replicates(wanted.start, wanted.stop)
    # A dataset has these columns even where no replicate fills them.
    columns = {
        name: (*described, "float64") for name, described in (COLUMNS | _PART_COLUMNS).items()
    }
    first = wanted.start
    while some := list(islice(batches, _BATCHES_STORED_TOGETHER)):
        for names, group in groupby(some, tuple):
            alike = list(group)
            stop = first + sum(len(batch["value"]) for batch in alike)
            for name in names:
                column = np.concatenate([batch[name] for batch in alike])
                columns[name] = (*(_OWN_COLUMNS.get(name) or describe(name)), column.dtype.name)
                yield f"{first}-{stop}/{name}", column
            first = stop
    about = {
        "columns": columns,
        "statuses": [status.name.lower() for status in Status],
        **scenario.constants(),
    }
    yield "about", about
