"""What is to be estimated, and under which model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from gibbsfield.engines.base import Engine
from gibbsfield.engines.choice import choose_engine
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.windows.fields import Fields

Part = TypeVar("Part")


@dataclass(eq=False)
class EstimationProblem:
    """A model and its statistics, for fields on one window. It never holds the true θ.

    `pilot` yields fields like those to come. They only place the nodes of interpolants, so that
    a replicate's result does not depend on which others share its batch. Without a pilot each
    field is solved by itself. `slack` multiplies the numerical error allowed in a batch.
    """

    model: Model
    statistics: dict[str, LocalFunction]
    seed: int = 0
    engine_name: str = "auto"
    pilot: Callable[[], Iterable[Fields]] | None = None
    slack: float = 1.0
    _parts: dict[Any, Any] = field(default_factory=dict)

    @property
    def functions(self) -> list[LocalFunction]:
        return list(self.statistics.values())

    @cached_property
    def engine(self) -> Engine:
        return choose_engine(self.model, self.functions, self.seed, self.engine_name)

    def shared(self, build: Callable[["EstimationProblem"], Part]) -> Part:
        """Build something once for all the estimators of this task."""
        if build not in self._parts:
            self._parts[build] = build(self)
        return self._parts[build]
