"""Call a study's outputs, and write what they return in the one style."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from gibbsfield import style, user_code
from gibbsfield.appearance import Appearance
from gibbsfield.errors import InputError
from gibbsfield.io.csv_tables import write_csv
from gibbsfield.study import outputs
from gibbsfield.study.presentation import tables
from gibbsfield.study.presentation.tidy import mark_beyond_dobrushin, with_components
from gibbsfield.study.presentation.words import names_in
from gibbsfield.study.summary import Pathlike, load
from gibbsfield.style import lettering
from gibbsfield.style.page import Page

_TITLE_LINE = 1.3  # in units of the font's size


def draw(
    summary_path: Pathlike,
    target_folder: Pathlike,
    show: Sequence[str],
    *,
    dataset: xr.Dataset | None = None,
    folder: Pathlike = ".",
    appearance: Appearance | None = None,
) -> list[Path]:
    """Write each output of `show` under `target_folder`, and return the paths.

    A user's output comes from a module in `folder`. It gets the `dataset`, with the summary's
    measures added. The built-in ones get the summary, which is the same but for the replicates.
    """
    summary = load(summary_path)
    appearance = (appearance or Appearance()).knowing(names_in(summary))
    written = []
    # The user's come first, so that a fault in one is found before any work is spent.
    for entry in sorted(show, key=user_code.is_reference, reverse=True):
        is_users = user_code.is_reference(entry)
        # Each gets a copy of its own, so that no output can change another.
        study = summary.copy(deep=True)
        if is_users and dataset is not None:
            study = study.assign(dataset.drop_vars(study.variables, errors="ignore").data_vars)
        plotting = _pyplot() if is_users else nullcontext()
        with _naming(entry), style.theme(appearance), np.errstate(all="ignore"), plotting:
            output = outputs.find(entry, folder)
            figure, frames = _figure_and_frames(output.function(study))
            frames = [mark_beyond_dobrushin(frame, summary) for frame in frames]
            stem = outputs.stem(summary.attrs["study"], entry)
            if figure is not None:
                path = Path(target_folder, "figures", stem)
                written += _write_figure(figure, path)
                if frames:
                    write_csv(with_components(frames[0], summary), path)
                    written.append(Path(f"{path}.csv"))
            if frames and output.has_table:
                path = Path(target_folder, "tables", stem)
                written += tables.write(frames[-1], path, appearance=appearance, study=summary)
    return written


@contextmanager
def _naming(entry: str) -> Iterator[None]:
    """Say which output failed. An error in a built-in one's code keeps its traceback."""
    remedy = "The study's figures are made together: mend it, or take it out of show."
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or user_code.is_reference(entry):
            raise InputError(f"cannot show {entry}: {str(error).strip()}\n{remedy}") from error
        error.add_note(f"This was in the output {entry}. {remedy}")
        raise


@contextmanager
def _pyplot() -> Iterator[None]:
    """A user's code may use pyplot, though a job has no display. Built-in figures do without."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    try:
        yield
    finally:
        plt.close("all")


def _figure_and_frames(result: Any) -> tuple[Figure | None, list[pd.DataFrame]]:
    """Axes, or a seaborn grid, stand for their figure."""
    parts = list(result) if isinstance(result, tuple | list) else [result]
    figures = []
    frames = []
    for part in parts:
        if isinstance(part, pd.DataFrame | pd.Series):
            frames.append(_plain_columns(part))
        elif isinstance(getattr(part, "figure", None), Figure):
            figures.append(part.figure)
    all_understood = 0 < len(parts) == len(figures) + len(frames)
    if not all_understood or len(figures) > 1 or len(frames) > 1 + len(figures):
        returned = ", ".join(type(part).__name__ for part in parts) or "nothing"
        raise InputError(f"it must return a Figure, a DataFrame or both, not {returned}")
    return (figures[0] if figures else None), frames


def _plain_columns(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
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
        raise InputError(f"its table has two columns named {twice!r}")
    return frame


def _add_title(figure: Figure) -> None:
    """Put the config's title on a user's figure, unless it has its own."""
    engine = figure.get_layout_engine()
    if not lettering.title() or isinstance(engine, Page) or figure.get_suptitle():
        return
    title = figure.suptitle("")
    width, height = figure.get_size_inches()
    text = lettering.wrap(lettering.title(), title.get_fontproperties(), width - style.em())
    title.set_text(style.typeset(text))
    taller = height + _TITLE_LINE * style.em() * (text.count("\n") + 1.5)
    figure.set_figheight(taller)
    if not isinstance(engine, ConstrainedLayoutEngine):  # as in a seaborn grid
        for axes in figure.axes:
            left, foot, across, down = axes.get_position(original=True).bounds
            axes.set_position((left, foot * height / taller, across, down * height / taller))


def _write_figure(figure: Figure, stem: Path) -> list[Path]:
    try:
        _add_title(figure)
        return style.save(figure, stem)
    except (ValueError, RuntimeError) as error:  # mathematics that does not parse, or no LaTeX
        raise InputError(f"its figure cannot be drawn: {error}") from error
