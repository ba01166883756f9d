"""A field as its file spells it, before labels become states."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import InputError, LimitError
from gibbsfield.io.readers.words import SHOWN_LENGTH, doubtful_comma, numbers


@dataclass(frozen=True)
class Grid:
    """A field's values as its file has them, with what is needed to name a wrong one."""

    values: np.ndarray  # Numbers, or indices into `words`, each of which occurs.
    words: Sequence[str] | None = None
    absent: np.ndarray | None = None  # Sites that the format itself marks as having no data.
    place: Callable[[tuple[int, ...]], str] = lambda index: f"index {list(index)}"
    semicolons: bool = False  # Spreadsheets that write semicolons write decimal commas.
    labels: tuple[str, ...] = ()  # The format's own labels, for use without --labels.
    boundary: str | None = None
    # The names and shapes of several fields, where `values` holds them flat and end to end.
    parts: Mapping[str, tuple[int, ...]] | None = None

    def refuse(self, bad: np.ndarray, complaint: str) -> None:
        """Name the first observed site in the mask, if there is one."""
        if self.absent is not None:
            bad = bad & ~self.absent
        if bad.any():
            index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
            value = self.values[index]
            word = str(value) if self.words is None else self.words[value]
            raise InputError(f"{self.place(index)}: {word[:SHOWN_LENGTH]!r} {complaint}")

    def word_numbers(self) -> np.ndarray:
        """The number that each word spells, or NaN."""
        assert self.words is not None
        if (doubt := doubtful_comma(self.words, self.semicolons)) is not None:
            self.refuse(
                self.values == doubt,
                "is ambiguous: its comma may mark decimals or thousands. "
                "Write all numbers with decimal points and without thousands separators.",
            )
        return numbers(self.words)


def check_size(shape: Sequence[float], remedy: str = "Cut the file into smaller fields.") -> None:
    if math.prod(shape) > limits.SITES:
        raise LimitError(
            f"a field of {_spell(shape)} sites is past the limit of {limits.SITES:,}. {remedy}"
        )


def check_shape(shape: Sequence[int], dim: int) -> None:
    if len(shape) != dim:
        raise InputError(
            f"the data have shape {_spell(shape)}, but the model has dimension {dim}. "
            "Use a model of the data's dimension."
        )
    check_size(shape)


def check_replicates(shape: Sequence[int], itemsize: int, dim: int) -> None:
    """Check a shape that may have a leading axis of replicates."""
    check_shape(shape[1:] if len(shape) == dim + 1 else shape, dim)
    if math.prod(shape) * itemsize > limits.SAMPLE_BYTES:
        raise LimitError(
            f"an array of {_spell(shape)} is past the limit of {limits.SAMPLE_BYTES:,} bytes. "
            "Split the replicates among several files."
        )


def array_grid(array: np.ndarray, dim: int) -> Grid:
    """The grid of a stored array of numbers or text, without a replicate axis of length 1."""
    if array.ndim > dim and len(array) == 1:
        array = array[0]
    if array.dtype.kind in "USOT":
        words, codes = np.unique(array.astype(str), return_inverse=True)
        return Grid(codes.reshape(array.shape), [word.strip() for word in words.tolist()])
    if array.dtype.kind not in "biuf":
        raise InputError(f"the array has type {array.dtype}. Save real numbers or text.")
    return Grid(array.astype(np.uint8) if array.dtype == bool else array)


def _spell(shape: Sequence[float]) -> str:
    return "×".join(f"{side:.12g}" for side in shape) or "()"
