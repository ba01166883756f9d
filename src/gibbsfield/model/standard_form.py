"""A family in a basis that is well conditioned, however it was written.

With states such as 40 and 41, a product of two sites is almost a sum of single sites, and θ must
cancel the one against the other. Here each potential is split into pure interactions, which have
mean zero in each site under the uniform law (Hoeffding's decomposition), and the basis is made
orthonormal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre

from gibbsfield.model.cliques import Cliques
from gibbsfield.model.interactions import Support, as_support, interactions
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.smoothness import SmoothSeries
from gibbsfield.model.states import Interval, Values

Parts = dict[Support, np.ndarray]  # each [potential, …], in coordinates that are orthonormal

_ROUNDING = 1e-10  # beside a standard potential, whose norm is 1


@dataclass(frozen=True)
class StandardForm:
    """Φ is equivalent to `constants` + `mixing` @ (the potentials of `model`)."""

    written: Model
    constants: np.ndarray
    mixing: np.ndarray
    parts: Parts

    @cached_property
    def model(self) -> Model:
        states = self.written.states
        potentials = dict.fromkeys(self.written.parameters, LocalFunction(()))
        for support, coordinates in self.parts.items():
            standard = np.tensordot(np.linalg.inv(self.mixing), coordinates, 1)
            for name, part in zip(potentials, standard, strict=True):
                if abs(part).max() <= _ROUNDING:
                    continue
                if isinstance(states, Interval):
                    potentials[name] += LocalFunction.from_callable(support, _series(part, states))
                else:
                    potentials[name] += LocalFunction.from_table(support, part * part.size**0.5)
        return Model(states, potentials)

    @property
    def own_spreads(self) -> np.ndarray:
        """Each written potential's distance from the span of the others."""
        return 1 / np.linalg.norm(np.linalg.inv(self.mixing), axis=0)


@lru_cache(maxsize=16)
def standard_form(model: Model) -> StandardForm | None:
    """None for a model with a term that is too wide for a table."""
    found = (
        pure_series(model.basis, model.cliques)
        if model.continuous
        else _pure_tables(model, model.finite_states)
    )
    if found is None:
        return None
    constants, parts = found
    coordinates = np.hstack([part.reshape(len(constants), -1) for part in parts.values()])
    return StandardForm(model, constants, np.linalg.qr(coordinates.T).R.T, parts)


def _pure_tables(model: Model, states: Values) -> tuple[np.ndarray, Parts] | None:
    expansions = [interactions(potential, states) for potential in model.basis]
    if any(each.wide_terms for each in expansions):
        return None
    constants = np.array([each.constant for each in expansions])
    waiting: Parts = {}
    for k, each in enumerate(expansions):
        for support, part in each.parts.items():
            waiting.setdefault(support, np.zeros((len(expansions), *part.shape)))[k] = part
    pure: Parts = {}
    while waiting:
        support = max(waiting, key=len)
        tables = waiting.pop(support)
        # What does not depend on a site is handed down to the support without it.
        for place in range(len(support)):
            means = tables.mean(axis=place + 1)
            tables = tables - np.expand_dims(means, place + 1)
            if others := support[:place] + support[place + 1 :]:
                waiting[as_support(others)] = waiting.get(as_support(others), 0) + means
            else:
                constants += means
        pure[support] = tables / tables[0].size ** 0.5
    return constants, pure


def pure_series(potentials: Sequence[LocalFunction], cliques: Cliques) -> tuple[np.ndarray, Parts]:
    """The constants; and the site's part, then each axis's pair, in orthonormal polynomials."""
    site, pair = cliques.site, cliques.pair
    constants = [potential.constant for potential in potentials]
    norms = legendre_norms(site.shape[1] - 1)
    ends = (pair[:, :, 1:, 0] + pair[:, :, 0, 1:]).sum(axis=1)
    origin = (0,) * cliques.dim
    pure: Parts = {(origin,): (site[:, 1:] + ends) * norms}
    for axis, step in enumerate(np.eye(cliques.dim, dtype=int).tolist()):
        pure[origin, tuple(step)] = pair[:, axis, 1:, 1:] * np.outer(norms, norms)
    return constants + site[:, 0] + pair[:, :, 0, 0].sum(axis=1), pure


def legendre_norms(degree: int) -> np.ndarray:
    """Of P₁, P₂, …, under the uniform law."""
    return (2 * np.arange(1, degree + 1) + 1) ** -0.5


def _series(part: np.ndarray, interval: Interval) -> SmoothSeries:
    norms = legendre_norms(len(part))
    is_pair = part.ndim == 2
    coefficients = np.pad(part / (np.outer(norms, norms) if is_pair else norms), (1, 0))

    def series(*values: np.ndarray) -> np.ndarray:
        units = [interval.unit(each) for each in values]
        if is_pair:
            return legendre.legval2d(units[0], units[1], coefficients)
        return legendre.legval(units[0], coefficients)

    return SmoothSeries(series)
