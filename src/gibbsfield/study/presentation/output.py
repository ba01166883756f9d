"""What an output is, and what it may need of a study."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import xarray as xr

    from gibbsfield.study.summary.measures import Measure

ExtraTheory = Literal["curves", "fields", "gain_map"]  # see study/figure_theory.py


@dataclass(frozen=True)
class Contents:
    """What a study's dataset will hold, as far as its config tells."""

    estimators: Sequence[str]  # labels
    record: Sequence[str]
    intervals: bool
    dim: int
    parameters: int
    misspecified: bool = False  # the estimators assume another model than the simulated one


@dataclass(frozen=True)
class Need:
    """A condition that is checked before any job. `words` completes "<kind> needs …"."""

    words: str
    is_met: Callable[[Contents], bool]


def estimator(label: str) -> Need:
    return Need(f"the {label} estimator", lambda contents: label in contents.estimators)


def recorded(name: str) -> Need:
    return Need(f"record: [{name}]", lambda contents: name in contents.record)


INTERVALS = Need("intervals above 0", lambda contents: contents.intervals)
TRUE_MODEL = Need("the simulated model, with no other as fit", lambda c: not c.misspecified)


@dataclass(frozen=True)
class Output:
    """A function of a study, built in or a user's, and what must be ready before it is called.

    The function returns a figure, a DataFrame, or both. Of two DataFrames, the first holds the
    figure's numbers and the second is the table. Its docstring is the caption in the report.
    """

    function: Callable[[xr.Dataset], Any]
    needs: Sequence[Need] = ()
    measures: Sequence[Measure] = ()  # taken from the replicates, into the summary
    extra_theory: ExtraTheory | None = None
    has_table: bool = True  # if not, the DataFrame is written only beside the figure
