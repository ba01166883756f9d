"""Call a study's outputs, and write what they return in the one style."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gibbsfield import style, user_code
from gibbsfield.errors import InputError
from gibbsfield.io.csv_tables import write_csv
from gibbsfield.study import outputs
from gibbsfield.study.dataset import open_study
from gibbsfield.study.presentation import tables
from gibbsfield.study.presentation.tidy import mark_beyond_dobrushin
from gibbsfield.study.summary import Pathlike, load


def draw(
    summary_path: Pathlike,
    target_folder: Pathlike,
    show: Sequence[str],
    *,
    dataset_path: Pathlike | None = None,
    folder: Pathlike = ".",
) -> list[Path]:
    """Write each output of `show` under `target_folder`, and return the paths.

    A user's output comes from a module in `folder`. It gets the dataset, with the summary's
    measures added. The built-in ones get the summary, which is the same but for the replicates.
    """
    summary = load(summary_path)
    written = []
    for entry in show:
        output = outputs.find(entry, folder)
        is_users = user_code.is_reference(entry)
        with ExitStack() as stack:
            # Each gets a copy of its own, so that no output can change another.
            study = summary.copy(deep=True)
            if is_users and dataset_path is not None:
                dataset = stack.enter_context(open_study(dataset_path))
                study = study.assign(dataset.drop_vars(study.variables, errors="ignore").data_vars)
            # Built-in figures show names from the config, in which $ is only a character.
            stack.enter_context(style.theme(mathtext=is_users))
            stack.enter_context(np.errstate(all="ignore"))
            if is_users:
                stack.enter_context(_pyplot())
            figure, frames = _figure_and_frames(output.function(study), entry)
            frames = [mark_beyond_dobrushin(frame, summary) for frame in frames]
            stem = outputs.stem(summary.attrs["study"], entry)
            if figure is not None:
                written += _write_figure(
                    figure, frames, Path(target_folder, "figures", stem), entry
                )
            if frames and output.has_table:
                written += tables.write(frames[-1], Path(target_folder, "tables", stem))
    return written


@contextmanager
def _pyplot() -> Iterator[None]:
    """A user's code may use pyplot, though a job has no display. Built-in figures do without."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    try:
        yield
    finally:
        plt.close("all")


def _figure_and_frames(result: Any, entry: str) -> tuple[Figure | None, list[pd.DataFrame]]:
    """Axes, or a seaborn grid, stand for their figure."""
    parts = list(result) if isinstance(result, tuple | list) else [result]
    figures = []
    frames = []
    for part in parts:
        if isinstance(part, pd.DataFrame | pd.Series):
            frames.append(_plain_columns(part, entry))
        elif isinstance(getattr(part, "figure", None), Figure):
            figures.append(part.figure)
    all_understood = 0 < len(parts) == len(figures) + len(frames)
    if not all_understood or len(figures) > 1 or len(frames) > 1 + len(figures):
        returned = ", ".join(type(part).__name__ for part in parts) or "nothing"
        raise InputError(f"{entry} must return a Figure, a DataFrame or both, not {returned}")
    return (figures[0] if figures else None), frames


def _plain_columns(table: pd.DataFrame | pd.Series, entry: str) -> pd.DataFrame:
    """Row labels become columns, unless they only number the rows, and columns get one name."""
    frame = pd.DataFrame(table)
    frame.columns = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    only_numbers_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    already_columns = set(frame.index.names) <= set(frame.columns)
    frame = frame.reset_index(drop=only_numbers_rows or already_columns, allow_duplicates=True)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"the table of {entry} has two columns named {twice!r}")
    return frame


def _write_figure(figure: Figure, frames: list[pd.DataFrame], stem: Path, entry: str) -> list[Path]:
    try:
        written = style.save(figure, stem)
    except ValueError as error:  # such as mathtext that does not parse
        raise InputError(f"the figure of {entry} cannot be drawn: {error}") from error
    if frames:
        write_csv(frames[0], stem)
        written.append(Path(f"{stem}.csv"))
    return written
