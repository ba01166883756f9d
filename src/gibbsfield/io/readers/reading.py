"""The options of `read_fields` with the model that they serve, and what each label then means."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.io.readers.words import key, listing, number, numbers
from gibbsfield.io.reading_options import ReadingOptions

# In place of a label's position among the states.
UNOBSERVED = -1
UNKNOWN = -2

_COLUMNS = ("coords", "value", "sequence", "where", "group")  # The options that name columns.
_CONVERSIONS = ("labels", "threshold", "bins", "rescale")


class Reading(ReadingOptions):
    """The options, with the states (None if continuous) and the dimension of the fields wanted."""

    states: tuple[float, ...] | None = None
    dim: int

    def check(self) -> None:
        """Refuse options that contradict each other or the model, before a file is opened."""
        self._check_layout()
        self._check_conversion()

    def _check_layout(self) -> None:
        if self.coords and len(self.coords) != self.dim:
            raise InputError(
                f"--coords names {listing(self.coords)}, but the model has dimension {self.dim}. "
                "Name one column an axis."
            )
        if self.sequence:
            self.allow("one sequence a row", "sequence", "where", "select")
            if len(self.sequence) != 2 or self.dim != 1:
                raise InputError(
                    "--sequence takes two columns, the first and the last, and a model in one "
                    "dimension."
                )
        if empty := [column for column, values in self.where.items() if not values]:
            raise InputError(f"--where gives no value for {empty[0]!r}.")

    def _check_conversion(self) -> None:
        ways = self._given(*_CONVERSIONS)
        if len(ways) > 1:
            raise InputError(f"--{ways[0]} and --{ways[1]} exclude each other; give one.")
        if ways and (ways == ["rescale"]) != (self.states is None):
            kind = "continuous" if self.states is None else "discrete"
            raise InputError(f"--{ways[0]} does not apply to {kind} states; leave it out.")
        if self.rescale and len(_increasing(self.rescale, "rescale")) != 2:
            raise InputError("--rescale takes two numbers: low,high.")
        if ways and self.states is not None and self.classes != len(self.states):
            raise InputError(
                f"--{ways[0]} makes {self.classes} classes, but the model has {len(self.states)} "
                "states. Give one class a state, with --labels or --bins."
            )
        if not all(self.labels):
            raise InputError("--labels gives a state no label.")
        labels = [label for labels in self.labels for label in labels]
        named = [*labels, *set(self.missing)]
        if twice := [label for label in labels if named.count(label) > 1]:
            raise InputError(f"{twice[0]!r} has two meanings. Check --labels and --missing.")

    def changed(self, **changes: Any) -> "Reading":
        """A copy with other options. pydantic's own would keep what was cached from the old."""
        return Reading(**self.model_dump() | changes)

    @property
    def classes(self) -> int | None:
        """The number of states that the options make, if they settle it."""
        if self._given("threshold", "bins"):
            return self.cuts if isinstance(self.cuts, int) else len(self.cuts) + 1
        return len(self.labels) or None

    @property
    def long(self) -> bool:
        """Whether a table has named columns, as opposed to being a matrix."""
        return bool(self._given(*_COLUMNS))

    @property
    def measured(self) -> bool:
        """Whether the file holds measurements, as opposed to a label for each state."""
        return self.states is None or bool(self._given("threshold", "bins"))

    @cached_property
    def cuts(self) -> int | np.ndarray:
        """Cut points, or a count of equal-frequency bins."""
        if self.threshold is None:
            return self.bins if isinstance(self.bins, int) else _increasing(self.bins, "bins")
        if key(self.threshold) == "median":
            return 2
        if not math.isfinite(cut := number(self.threshold)):
            raise InputError(f"--threshold is {self.threshold!r}; give a number or 'median'.")
        return np.array([cut])

    @cached_property
    def legend(self) -> dict[str, int]:
        """Each label's position among the states, or UNOBSERVED. Later entries override."""
        classes = [] if self.measured else self.labels or [[str(x)] for x in self.states or ()]
        return (
            dict.fromkeys(("", "NA", "NaN"), UNOBSERVED)
            | {label: position for position, labels in enumerate(classes) for label in labels}
            | dict.fromkeys(self.missing, UNOBSERVED)
        )

    @cached_property
    def loose_legend(self) -> dict[str | float, int]:
        return {key(label): position for label, position in self.legend.items()}

    def position(self, word: str) -> int:
        """Look a word up as spelt, so that labels such as a and A stay apart, then loosely."""
        return self.legend.get(word, self.loose_legend.get(key(word), UNKNOWN))

    def is_datum(self, word: str) -> bool:
        return self.position(word) != UNKNOWN or (self.measured and math.isfinite(number(word)))

    def allow(self, kind: str, *allowed: str) -> None:
        """Refuse the layout options that this kind of file would ignore."""
        for name in self._given(*_COLUMNS, "select"):
            if name not in allowed:
                raise InputError(f"--{name} does not apply to {kind}; leave it out.")

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) not in (None, [], {})]


def _increasing(items: Sequence[str], option: str) -> np.ndarray:
    values = numbers(items)
    if not np.isfinite(values).all() or (np.diff(values) <= 0).any():
        raise InputError(f"--{option} is {listing(items)}; give increasing numbers.")
    return values
