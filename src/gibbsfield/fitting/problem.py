"""What is to be estimated, and under which model."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

import numpy as np

from gibbsfield.engines.base import Engine
from gibbsfield.engines.choice import choose_engine
from gibbsfield.fitting.chains.moments import WordMoments
from gibbsfield.fitting.effort import SINGLE_FIELD, Effort
from gibbsfield.fitting.moments import Moments, moments_of
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.words import WordBasis
from gibbsfield.windows.fields import Fields

Part = TypeVar("Part")


@runtime_checkable
class Interpolating(Protocol):
    """A shared part that may read each E f from a surrogate."""

    slope_error: np.ndarray  # [statistic]: see `PolynomialSurrogate.slope_error`


@dataclass(frozen=True, eq=False)
class EstimationProblem:
    """A model and its statistics, for fields on one window. It never holds the true θ.

    `pilot` yields fields like those to come, if many are. They only place the nodes of surrogates,
    so that a replicate's result does not depend on which others share its batch.
    """

    model: Model
    statistics: dict[str, LocalFunction]
    seed: int = 0
    engine_name: str = "auto"
    pilot: Callable[[], Iterable[Fields]] = tuple
    effort: Effort = SINGLE_FIELD
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def functions(self) -> list[LocalFunction]:
        return list(self.statistics.values())

    @cached_property
    def engine(self) -> Engine:
        self.model.refuse_if_large()
        return choose_engine(self.model, self.functions, self.seed, self.engine_name)

    @cached_property
    def moments(self) -> Moments:
        """Gives Φ̂ from fields."""
        if self.model.is_large:
            # It cannot be linearised for `Edges`, which no large family comes near.
            return cast(Moments, WordMoments(cast(WordBasis, self.model.words)))
        return moments_of(self.model.basis, self.model.states)

    @cached_property
    def in_span(self) -> np.ndarray:
        """For each statistic, whether it is equivalent to a combination of the potentials."""
        return np.array([self.model.span_weights(f) is not None for f in self.functions], bool)

    @property
    def words_to_fit(self) -> WordBasis | None:
        """The words whose counts give a fit with no search. A large family has no other fit."""
        return self.model.words if self.model.is_large else None

    def for_simulated_fields(self) -> "EstimationProblem":
        """Without a `DataProblem`'s limiting fits, whose infinite θ̂ no table could average."""
        given = (part.name for part in fields(self) if part.init)
        return EstimationProblem(**{name: getattr(self, name) for name in given})

    def largest_slope_error(self) -> np.ndarray:
        """For each E f, the largest error in its spread from any surrogate that is shared."""
        errors = [p.slope_error for p in self._shared.values() if isinstance(p, Interpolating)]
        return np.max([np.zeros(len(self.statistics)), *errors], axis=0)

    def shared(self, build: Callable[..., Part], *arguments: Hashable) -> Part:
        """Return `build(self, *arguments)`, which is computed once and serves every batch."""
        key = (build, *arguments)
        if key not in self._shared:
            self._shared[key] = build(self, *arguments)
        return self._shared[key]


class DataProblem(EstimationProblem):
    """A problem on a user's data. There a chain in which a word never occurs has a limiting fit,
    with probability 0 for that word.
    """

    @property
    def words_to_fit(self) -> WordBasis | None:
        return self.model.words if self.engine_name == "auto" else super().words_to_fit
