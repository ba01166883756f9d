"""Tables, numbers and progress bars on the screen. No text is ever read as markup."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

ABSENT = "–"
_UNLIMITED = 100_000  # Columns: wider than any table.
_MOST_DIGITS = 9  # More would not help a reader, though --json has them.


def show(parts: Iterable[RenderableType]) -> None:
    """Print with a blank line between parts. Tables are never narrowed: a cut number misleads."""
    console = Console(markup=False, emoji=False, highlight=False)
    prose = console.width if console.is_terminal else _UNLIMITED
    for number, part in enumerate(filter(None, parts)):
        if number:
            console.print()
        console.width = prose if isinstance(part, str) else _UNLIMITED
        console.print(part)


def table(labels: Mapping[str, Sequence[str]], numbers: Mapping[str, Sequence[str]]) -> Table:
    """Columns by heading: labels on the left, numbers on the right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in labels:
        result.add_column(heading)
    for heading in numbers:
        result.add_column(heading, justify="right")
    for row in zip(*labels.values(), *numbers.values(), strict=True):
        result.add_row(*row)
    return result


def number(value: float, digits: int = 6) -> str:
    # Adding 0.0 turns -0.0 into 0.0.
    return ABSENT if math.isnan(value) else f"{value + 0.0:.{digits}g}"


def with_error(value: float, error: float) -> str:
    """Write `value ± error`, with one digit more than the error leaves sure, and at most nine."""
    if not (math.isfinite(value) and math.isfinite(error) and error):
        return number(value, _MOST_DIGITS)
    if abs(value) < error / 10:  # Even its first digit lies below the error's.
        return f"0 ± {error:.1g}"
    sure = math.log10(abs(value) / error)
    digits = math.ceil(min(sure + 1, _MOST_DIGITS))
    return f"{number(value, max(digits, 1))} ± {error:.1g}"


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback that moves a bar on a terminal. Logs and pipes get no bar."""
    console = Console(stderr=True)
    if not console.file.isatty():
        yield None
        return
    from rich.progress import Progress

    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
