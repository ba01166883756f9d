"""A study as its jobs see it: with its parameters, statistics and estimators in one fixed order.

Sums and random draws depend on that order in their last digits. Since jobs never see the config's
own order, no number does, and gathering only has to put each one back under its name.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gibbsfield import user_code
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.study import sweeps
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta, vector
from gibbsfield.study.settings import SimulationSettings

Places = Mapping[str, Sequence[int]]  # by dimension, where to take each entry from


def rearranged(array: Any, dims: Sequence[str], places: Places) -> np.ndarray:
    found = np.asarray(array)
    for axis, dim in enumerate(dims):
        if dim in places and list(places[dim]) != sorted(places[dim]):
            found = found.take(places[dim], axis)
    return found


class Canonical(Design):
    """The `given` design in the fixed order. Its θ come as the given one's do.

    A user's function may take a column by its position, so what it sees keeps the config's order.

    Attributes:
        places: For each dimension of a dataset, where each of the config's entries stands here.
    """

    def __init__(self, given: Design, sort_parameters: bool = True) -> None:
        study = given.study
        has_own_estimator = any(map(user_code.is_reference, study.estimators))
        sort_parameters &= not (has_own_estimator or study.generator)
        parameters = _in_order(given.model.potential, sort_parameters)
        fitted = _in_order(given.fitted.potential, sort_parameters)
        statistics = _in_order(given.statistics, not has_own_estimator)
        estimators = sorted(study.estimators, key=user_code.plain_label)
        changes = {
            "model": _described(given.model, parameters),
            "fit": study.fit and _described(given.fitted, fitted),
            "statistics": {name: study.statistics[name] for name in statistics},
            "estimators": estimators,
        }
        super().__init__(study.model_copy(update=changes), given.seed, given.folder)
        self.given = given
        self.places = {
            **dict.fromkeys(("parameter", "parameter2"), _places(given.fitted.parameters, fitted)),
            **dict.fromkeys(
                ("true_parameter", "true_parameter2"), _places(given.model.parameters, parameters)
            ),
            "statistic": _places(study.statistics, statistics),
            "estimator": _places(study.estimators, estimators),
        }
        if parameters == given.model.parameters:
            self.model = given.model  # Its tables can take a second to build again.

    def for_figures(self, parts: Collection[str]) -> "Canonical":
        """On a gain map the parameters' order says which of them runs along which axis."""
        return Canonical(self.given, sort_parameters=False) if "gain_map" in parts else self

    def theta(self, given: Theta) -> Theta:
        return tuple(given[place] for place in np.argsort(self.places["true_parameter"]))

    @cached_property
    def swept_points(self) -> list[sweeps.Point]:
        places = self.places["true_parameter"]
        return [
            replace(point, theta=self.theta(point.theta), swept=places[point.swept])
            for point in self.given.swept_points
        ]

    @cached_property
    def gamma(self) -> dict[Theta, float]:
        return {self.theta(theta): gamma for theta, gamma in self.given.gamma.items()}

    @property
    def job_settings(self) -> dict[str, Any]:
        """For the jobs of replicates and of theory. They use the names in their messages alone."""
        return self.study.model_dump(mode="json", include=set(SimulationSettings.model_fields))

    @property
    def names(self) -> list[str]:
        fitted = self.fitted.parameters if self.study.fit else []
        return [*self.model.parameters, *fitted, *self.statistics]

    @property
    def nameless(self) -> dict[str, Any]:
        """`job_settings` without the names and the spellings, on which no number depends."""

        def as_vector(values: Mapping[str, float]) -> list[float]:
            return (vector(self.model, values) + 0.0).tolist()  # −0 becomes 0

        plainly: dict[str, Callable[[Any], Any]] = {
            "model": lambda _: _nameless_model(self.model),
            "fit": lambda _: _nameless_model(self.fitted),
            "statistics": lambda _: list(map(_parsed_text, self.statistics.values())),
            "estimators": lambda entries: list(map(user_code.plain_entry, entries)),
            "generator": user_code.plain_entry,
            "shift": as_vector,
            "alpha": as_vector,
            "record": sorted,
        }
        return {
            key: plainly[key](value) if key in plainly and value is not None else value
            for key, value in self.job_settings.items()
        }


def _parsed_text(function: LocalFunction) -> str:
    """The expression as it was read, with the language's own spaces and brackets."""
    return str(replace(function, source=None))


def _in_order(functions: Mapping[str, LocalFunction], is_sorted: bool) -> list[str]:
    """The names, with the functions of fewer sites first, as the families have them."""

    def rank(name: str) -> tuple[int, str]:
        function = functions[name]
        return max(len(term.sites) for term in function.terms), _parsed_text(function)

    return sorted(functions, key=rank) if is_sorted else list(functions)


def _places(given: Iterable[str], ordered: Sequence[str]) -> list[int]:
    place = {name: number for number, name in enumerate(ordered)}
    return [place[name] for name in given]


def _described(model: Model, parameters: Sequence[str]) -> dict[str, Any]:
    described = model.describe()
    return described | {"potential": {name: described["potential"][name] for name in parameters}}


def _nameless_model(model: Model) -> list[Any]:
    return [model.describe()["states"], list(map(_parsed_text, model.basis))]
