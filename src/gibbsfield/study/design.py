"""What a study's config amounts to: models, values of θ, windows, and the keys of its files."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsfield.io.models import dimension, load_model
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.study import sweeps
from gibbsfield.study.config import Study
from gibbsfield.study.fingerprint import digest

Theta = tuple[float, ...]

# Every sampler's block divides this, so jobs that start at its multiples share no work.
REPLICATE_BLOCK = 512


def theta_id(theta: Theta) -> str:
    """A name for θ in file names."""
    return digest(theta, length=8)


def pilot_replicates(sites: int) -> int:
    """How many fields, apart from the study's own, place the nodes of the interpolants."""
    return min(max(2**24 // sites, REPLICATE_BLOCK), 4096)


@dataclass(eq=False)
class Design:
    study: Study
    seed: int
    code: str  # the digest of the numerical code

    @cached_property
    def model(self) -> Model:
        first = next(iter(self.study.statistics.values()))
        return load_model(self.study.model, dim=dimension(first))

    @cached_property
    def fitted(self) -> Model:
        fit = self.study.fit
        return self.model if fit is None else load_model(fit, dim=self.model.dim)

    @cached_property
    def statistics(self) -> dict[str, LocalFunction]:
        return self.model.statistics(self.study.statistics)

    @cached_property
    def swept_points(self) -> list[sweeps.Point]:
        """The points of all sweeps. Where sweeps meet, a θ comes more than once."""
        return [point for sweep in self.study.theta for point in sweeps.points(self.model, sweep)]

    @cached_property
    def points(self) -> list[sweeps.Point]:
        distinct: dict[Theta, sweeps.Point] = {}
        for point in self.swept_points:
            distinct.setdefault(point.theta, point)
        return list(distinct.values())

    @cached_property
    def gamma(self) -> dict[Theta, float]:
        return {point.theta: self.model.gamma(point.theta) for point in self.points}

    @cached_property
    def replicates(self) -> dict[int, int]:
        """The number of replicates at each side, from the smallest side up."""
        counts = np.broadcast_to(self.study.replicates, len(self.study.sides)).tolist()
        return dict(sorted(zip(self.study.sides, counts, strict=True)))

    @property
    def intervals(self) -> int:
        """Replicates before this one get intervals and tests."""
        asked = self.study.intervals
        return 2**62 if asked == "all" else -(-asked // REPLICATE_BLOCK) * REPLICATE_BLOCK

    def shape(self, side: int) -> tuple[int, ...]:
        return (self.study.window.rows or side, *(side,) * (self.model.dim - 1))

    def mask(self, side: int) -> np.ndarray | None:
        """The observed sites, which depend on the shape alone. None if all are observed."""
        outline, shape = self.study.window, self.shape(side)
        if outline.mask is None and not outline.missing:
            return None
        seen = np.random.default_rng(shape).random(shape) >= outline.missing
        if outline.mask == "disc":
            axes = np.ix_(*((2 * np.arange(length) + 1) / length - 1 for length in shape))
            seen &= sum(axis**2 for axis in axes) <= 1
        return seen

    @cached_property
    def sites(self) -> dict[int, int]:
        masks = ((side, self.mask(side)) for side in self.replicates)
        return {
            side: int(np.prod(self.shape(side)) if mask is None else mask.sum())
            for side, mask in masks
        }

    def drawn_at(self, theta: Theta, side: int) -> Theta:
        """The θ of the fields themselves."""
        if self.study.shift is None:
            return theta
        step = sweeps.vector(self.model, self.study.shift) / self.sites[side] ** 0.5
        return sweeps.tidy(np.add(theta, step))

    @cached_property
    def theory_points(self) -> list[Theta]:
        thetas = [point.theta for point in self.points]
        shifted = [self.drawn_at(theta, side) for theta in thetas for side in self.replicates]
        return list(dict.fromkeys(thetas + shifted))

    @cached_property
    def by_code(self) -> dict[str, Theta]:
        return {theta_id(theta): theta for theta in self.theory_points}

    def _key(self, *settings: str) -> str:
        chosen = self.study.model_dump(include={"statistics", "estimators", *settings})
        models = self.model.describe(), self.fitted.describe(), self.study.fit is None
        return digest(self.code, self.seed, models, chosen)

    @cached_property
    def theory_key(self) -> str:
        """Everything but θ that the theory depends on."""
        return self._key("tolerance")

    @cached_property
    def chunk_key(self) -> str:
        """Everything but θ, the side and its number that a replicate depends on."""
        return self._key("shift", "boundary", "window", "intervals", "level", "record", "alpha")
