"""A whole study: its simulation, at each of its θ and sides."""

from functools import cached_property
from pathlib import Path

import numpy as np

from gibbsfield import user_code
from gibbsfield.model.region import is_outside_region
from gibbsfield.study import sizing, sweeps
from gibbsfield.study.chunks import Target
from gibbsfield.study.config import Study
from gibbsfield.study.parameters import Theta
from gibbsfield.study.simulation import Simulation


class Design(Simulation):
    """The values of θ, the sides and the numbers of replicates that a study asks for."""

    def __init__(self, study: Study, seed: int, folder: Path = Path()) -> None:
        super().__init__(study, seed, folder)
        self.study = study

    @property
    def estimator_labels(self) -> list[str]:
        """As results name them. No estimator's code is loaded for this."""
        return [user_code.label_of(entry) for entry in self.study.estimators]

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
    def lines(self) -> list[str]:
        """The names of the lines that the sweeps' points lie on."""
        return list(dict.fromkeys(point.sweep for point in self.swept_points))

    @cached_property
    def thetas(self) -> list[Theta]:
        return [point.theta for point in self.points]

    @cached_property
    def gamma(self) -> dict[Theta, float]:
        """Dobrushin's coefficient at each θ that the theory is needed at."""
        return {theta: self.model.gamma(theta) for theta in self.theory_points}

    def is_beyond_dobrushin(self, theta: Theta) -> bool:
        return bool(is_outside_region(self.model, self.gamma[theta]))

    @cached_property
    def sides(self) -> tuple[int, ...]:
        """From the smallest up."""
        return tuple(sorted(self.study.sides or sizing.default_sides(self)))

    @cached_property
    def target(self) -> Target | None:
        """What pilots size the study for. None if it gives its own numbers of replicates."""
        precision = self.study.precision
        return None if precision is None else Target(precision, self.sides)

    def counts(self, theta: Theta) -> dict[int, int]:
        """The replicates at each side. With a `target`, those that its pilot is likely to find."""
        if self.target:
            return sizing.typical_counts(self, self.gamma[theta], self.target)
        return self._given_counts

    @cached_property
    def _given_counts(self) -> dict[int, int]:
        sides = self.study.sides
        assert sides is not None
        assert self.study.replicates is not None
        counts = np.broadcast_to(self.study.replicates, len(sides)).tolist()
        return dict(sorted(zip(sides, counts, strict=True)))

    @cached_property
    def theory_points(self) -> list[Theta]:
        """The design's own θ, and those that `shift` moves them to."""
        shifted = [self.drawn_at(theta, side) for theta in self.thetas for side in self.sides]
        return list(dict.fromkeys(self.thetas + shifted))

    def example_fields(self, theta: Theta, shape: tuple[int, ...], count: int) -> np.ndarray:
        """State values of some fields to look at, which are none of the replicates."""
        from gibbsfield.study import generators  # Loads numba, which gathering does without.

        return generators.examples(self, theta, shape, count)
