"""Where a study's fields come from: the model's sampler, or a generator of the user's."""

import inspect
from dataclasses import replace

import numpy as np

from gibbsfield import user_code
from gibbsfield.errors import InputError
from gibbsfield.model.states import Interval
from gibbsfield.sampling.law import law_seed
from gibbsfield.sampling.sampler import Sampler
from gibbsfield.streams import Stream
from gibbsfield.study.parameters import Theta
from gibbsfield.study.simulation import Simulation

_ARGUMENTS = ("model", "theta", "shape", "replicates", "random")


class UserGenerator:
    """A function `(model, theta, shape, replicates, random)` in the place of a `Sampler`."""

    size = 1  # it draws any number of fields at once
    total_variation = np.nan  # nothing is known of its law

    def __init__(
        self, simulation: Simulation, theta: Theta, shape: tuple[int, ...], periodic: bool
    ) -> None:
        assert simulation.settings.generator is not None
        self._function = user_code.load(simulation.settings.generator, simulation.folder)
        self._model = simulation.model
        self._theta = theta
        self._law_seed = law_seed(self._model, np.array(theta))
        self._shape = shape
        if "boundary" in inspect.signature(self._function.function).parameters:
            boundary = {"boundary": "periodic" if periodic else "infinite"}
            self._function = replace(
                self._function, settings={**self._function.settings, **boundary}
            )
        elif periodic:
            raise InputError(
                f"{self._function.label} can't be told to draw on a torus; give it the "
                "keyword argument `boundary`"
            )
        try:
            inspect.signature(self._function.function).bind(*_ARGUMENTS, **self._function.settings)
        except TypeError as error:
            takes = f"must take {', '.join(_ARGUMENTS)}, and then its settings"
            raise InputError(f"{self._function.label} {takes}: {error}") from None

    def draw(self, seed: int, start: int, stop: int, stream: int = 0) -> np.ndarray:
        """State indices, or values on an interval. They depend on `start` and `stop` together."""
        random = np.random.default_rng([start, stream, self._law_seed, *self._shape, seed])
        count = stop - start
        drawn = self._function(self._model, np.array(self._theta), self._shape, count, random)
        try:
            values = np.asarray(drawn, float)
        except (TypeError, ValueError):
            raise self._refusal(f"a {type(drawn).__name__}, not an array of numbers") from None
        if values.shape != (count, *self._shape):
            wanted = f"[replicate, *shape] is {(count, *self._shape)}"
            raise self._refusal(f"the shape {values.shape}, where {wanted}")
        return self._encoded(values)

    def _encoded(self, values: np.ndarray) -> np.ndarray:
        states = self._model.states
        if isinstance(states, Interval):
            codes = values.copy()
            known = (values >= states.low) & (values <= states.high)
        else:
            order = np.argsort(states)
            places = np.searchsorted(states, values, sorter=order).clip(max=len(states) - 1)
            codes = order[places].astype(np.uint8)
            known = np.take(states, codes) == values
        if not known.all():
            raise self._refusal(f"the value {values[~known][0]:g}, which is no state of the model")
        return codes

    def _refusal(self, found: str) -> InputError:
        return InputError(f"{self._function.label} in {self._function.file} returned {found}")


def source(
    simulation: Simulation, theta: Theta, shape: tuple[int, ...], periodic: bool
) -> Sampler | UserGenerator:
    if simulation.settings.generator is None:
        return Sampler(simulation.model, np.array(theta), shape, periodic)
    return UserGenerator(simulation, theta, shape, periodic)


def examples(
    simulation: Simulation, theta: Theta, shape: tuple[int, ...], count: int
) -> np.ndarray:
    """State values of windows of the infinite field, from a stream of their own."""
    model = simulation.model
    drawn = source(simulation, theta, shape, periodic=False).draw(
        simulation.seed, 0, count, Stream.EXAMPLE_FIELDS
    )
    return drawn if model.continuous else np.take(model.finite_states, drawn)
