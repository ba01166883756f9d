"""Simulate and estimate. Nothing here reads the theory's files, and no estimator is told θ."""

from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.status import Status
from gibbsfield.inference.estimator_set import COLUMNS, Columns, EstimatorSet, describe
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.study import records
from gibbsfield.study.chunks import Range
from gibbsfield.study.design import REPLICATE_BLOCK, Design, Theta, pilot_replicates, theta_id
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

_BATCH_SITES = 2**21
_BATCHES_STORED_TOGETHER = 64


class Scenario:
    """One θ on one window.

    Fields are analysed in batches whose bounds and random numbers depend on the scenario alone.
    A batch is always analysed whole, so no replicate depends on how the work was divided.
    """

    def __init__(self, design: Design, theta: Theta, side: int) -> None:
        self._design, study, shape = design, design.study, design.shape(side)
        periodic, drawn = study.boundary == "periodic", np.array(design.drawn_at(theta, side))
        self._window = Window(shape, periodic, design.mask(side))
        self.sampler = Sampler(design.model, drawn, shape, periodic)
        fitting = 1 << max(0, (_BATCH_SITES // prod(shape)).bit_length() - 1)
        self._size = max(self.sampler.size, min(REPLICATE_BLOCK, fitting))
        self._entropy = [int(theta_id(theta), 16), side, design.seed]
        problem = EstimationProblem(
            design.fitted, design.statistics, design.seed, pilot=self._pilot
        )
        self._analysis = EstimatorSet(problem, study.estimators, study.level)
        self._records = records.recorders(design, drawn, side)

    def _fields(self, batch: int, stream: int = 0) -> Fields:
        model, first = self._design.model, batch * self._size
        data = self.sampler.draw(self._design.seed, first, first + self._size, stream)
        return Fields.masked(data, model.states, self._window)

    def _pilot(self) -> Iterator[Fields]:
        count = pilot_replicates(self._window.sites)
        return (self._fields(batch, Stream.PILOT) for batch in range(count // self._size))

    def _analyse(self, batch: int) -> Columns:
        fields, random = self._fields(batch), np.random.default_rng([batch, *self._entropy])
        columns = self._analysis(fields, random, batch * self._size < self._design.intervals)
        if (missing := np.isnan(columns["value"])).any():
            # Dropping these replicates would bias every table. `outcome` tells them apart.
            empirical = fields.means(list(self._design.statistics.values()))[:, None]
            columns["value"] = np.where(missing, empirical, columns["value"])
        for record in self._records:
            columns |= record(fields)
        return {
            name: column.astype(np.int8 if column.dtype.kind == "i" else np.float32)
            for name, column in columns.items()
        }

    def replicates(self, start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of replicates start…stop−1, a batch at a time."""
        for batch in range(start // self._size, -(-stop // self._size)):
            first = batch * self._size
            rows = slice(max(start - first, 0), stop - first)
            yield {name: column[rows] for name, column in self._analyse(batch).items()}


def members(design: Design, theta: Theta, wanted: Range) -> Iterator[tuple[str, Any]]:
    """A chunk's members, named θ/side/rows/first replicate/column, and then θ/side/about.

    Intervals go to the first replicates only, so their columns may be shorter than the others.
    """
    scenario, (side, first, stop) = Scenario(design, theta, wanted.side), wanted
    batches, place = scenario.replicates(first, stop), f"{theta_id(theta)}/{side}"
    described = dict(COLUMNS)
    while some := list(islice(batches, _BATCHES_STORED_TOGETHER)):
        for name in some[0]:
            described[name] = records.COLUMNS.get(name) or describe(name)
            column = np.concatenate([batch[name] for batch in some if name in batch])
            yield f"{place}/rows/{first}/{name}", column
        first += sum(len(batch["value"]) for batch in some)
    about = {"theta": theta, "total_variation": scenario.sampler.total_variation}
    statuses = [status.name.lower() for status in Status]
    yield f"{place}/about", about | {"columns": described, "statuses": statuses}
