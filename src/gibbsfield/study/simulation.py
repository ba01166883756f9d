"""What a study's settings amount to at any θ and side: models, estimators and windows."""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, prod
from pathlib import Path

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.io.models import dimension, load_model
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.study.parameters import Theta, tidy, vector
from gibbsfield.study.settings import SimulationSettings
from gibbsfield.user_code import plain_label

# Every sampler's block divides this, so jobs that start at its multiples share no work.
REPLICATE_BLOCK = 512
# A pilot has about this many sites in all. Small windows stop at a count that shows θ̂'s tails.
_PILOT_SITES = 2**23
_MOST_PILOT_REPLICATES = 4096
_FEWEST_PILOT_REPLICATES = 32  # on a large window θ̂ is all but normal, and has no tails to show
_EVERY_REPLICATE = 2**62  # above any count, and within int64


@dataclass(eq=False)
class Simulation:
    """All that a replicate depends on, but for its θ, its side and its number."""

    settings: SimulationSettings
    seed: int
    folder: Path = Path()  # of the user's modules
    _sites: dict[int, int] = field(default_factory=dict, init=False)

    @cached_property
    def model(self) -> Model:
        first = next(iter(self.settings.statistics.values()))
        return load_model(self.settings.model, dim=dimension(first))

    @cached_property
    def fitted(self) -> Model:
        fit = self.settings.fit
        return self.model if fit is None else load_model(fit, dim=self.model.dim)

    @cached_property
    def statistics(self) -> dict[str, LocalFunction]:
        return self.model.statistics(self.settings.statistics)

    @cached_property
    def estimators(self) -> list[registry.Estimator]:
        found = registry.resolve_all(self.settings.estimators, folder=self.folder)
        labels = [plain_label(estimator.label) for estimator in found]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"{twice[0]} is named twice, in two spellings")
        return found

    @property
    def periodic(self) -> bool:
        return self.settings.boundary == "periodic"

    @property
    def intervals(self) -> int:
        """Replicates before this one get intervals and tests."""
        asked = self.settings.intervals
        if asked == "all":
            return _EVERY_REPLICATE
        return min(ceil(asked / REPLICATE_BLOCK) * REPLICATE_BLOCK, _EVERY_REPLICATE)

    def shape(self, side: int) -> tuple[int, ...]:
        return (self.settings.window.rows or side, *(side,) * (self.model.dim - 1))

    def mask(self, side: int) -> np.ndarray | None:
        """The observed sites, which depend on the shape alone. None if all are observed."""
        window = self.settings.window
        if window.mask is None and not window.missing:
            return None
        shape = self.shape(side)
        seen = np.random.default_rng(shape).random(shape) >= window.missing
        if window.mask == "disc":
            # The centres of the sites, on axes that run from −1 to 1.
            axes = np.ix_(*((2 * np.arange(length) + 1) / length - 1 for length in shape))
            seen &= sum(axis**2 for axis in axes) <= 1
        return seen

    def sites(self, side: int) -> int:
        """|V|, the number of observed sites."""
        if side not in self._sites:
            mask = self.mask(side)
            self._sites[side] = prod(self.shape(side)) if mask is None else int(mask.sum())
        if not self._sites[side]:
            raise InputError(f"no site is observed at side {side}")
        return self._sites[side]

    def pilot_replicates(self, side: int) -> int:
        """How many fields, apart from the study's own, place the nodes of the interpolants."""
        fitting = _PILOT_SITES // self.sites(side)
        return min(max(fitting, _FEWEST_PILOT_REPLICATES), _MOST_PILOT_REPLICATES)

    def drawn_at(self, theta: Theta, side: int) -> Theta:
        """The θ of the fields themselves."""
        if self.settings.shift is None:
            return theta
        step = vector(self.model, self.settings.shift) / self.sites(side) ** 0.5
        return tidy(np.add(theta, step))
