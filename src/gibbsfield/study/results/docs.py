"""Refresh the figures and tables that the README and the manual show, from a run's results."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from gibbsfield.errors import InputError
from gibbsfield.io.atomic import replacing
from gibbsfield.io.text_tables import markdown
from gibbsfield.study.results.summary import Pathlike

# Fenced code is matched first and left alone, so that a page can show the syntax.
_FENCE = r"^```.*?^```"
_BLOCK = re.compile(
    rf"{_FENCE}|^(<!-- table: ([^\n]*?) -->\n)((?:(?!<!-- table: ).)*?^<!-- end -->)?", re.M | re.S
)
_IMAGE = re.compile(rf"{_FENCE}|(?:\]\(|src=\")(?:docs/)?figures/([^)\"\s]+\.png)", re.M | re.S)
_NAMES = ("study", "theta", "statistic", "estimator", "parameter", "parameter2", "sweep", "note")


def _source(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing; run the config that makes it")
    return path


def _matches(column: pd.Series, wanted: str) -> pd.Series:
    """Alternatives are separated by |. Numbers match to the four digits that tables show."""
    if column.dtype.kind not in "if":
        return column.astype(str).isin(wanted.split("|"))
    values = np.array(pd.to_numeric(wanted.split("|"), errors="coerce"), float)
    return np.isclose(column.to_numpy()[:, None], values, rtol=5e-4).any(axis=1)


def table(request: str, results: Path) -> str:
    """The Markdown for a marker: `NAME [COLUMN=VALUE|VALUE ...] [columns=A,B] [across=COLUMN]`."""
    name, *words = shlex.split(request)
    options = dict(word.partition("=")[::2] for word in words)
    path = results / (f"{name}.csv" if name.startswith("figures/") else f"tables/{name}.csv")
    frame = pd.read_csv(
        _source(path), dtype=dict.fromkeys(_NAMES, str), keep_default_na=False, na_values=[""]
    )
    columns = options.pop("columns").split(",") if "columns" in options else None
    across = options.pop("across", None)
    if unknown := {*options, *(columns or ()), *filter(None, [across])} - set(frame):
        raise InputError(f"{name} has no column {min(unknown)!r}, only {', '.join(frame)}")
    for column, wanted in options.items():
        frame = frame[_matches(frame[column], wanted)]
    if frame.empty:
        raise InputError(f"no row matches {request!r}")
    return markdown(frame, columns, across)


def refresh_docs(results_folder: Pathlike, root: Pathlike) -> list[Path]:
    """Rewrite the marked tables of README.md and docs/*.md, and copy the figures that they show.

    Nothing is written unless all can be found. Returns the pages and figures that are refreshed.
    """
    results, docs = Path(results_folder), Path(root, "docs")

    def fill(match: re.Match[str]) -> str:
        if match[1] and not match[3]:
            raise InputError(f"no line <!-- end --> follows the table {match[2]!r}")
        return f"{match[1]}{table(match[2], results)}<!-- end -->" if match[1] else match[0]

    pages, figures = {}, {}
    for page in [*Path(root).glob("README.md"), *sorted(docs.glob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        try:
            for name in filter(None, _IMAGE.findall(text)):
                figures[docs / "figures" / name] = _source(results / "figures" / name)
            if (filled := _BLOCK.sub(fill, text)) != text:
                pages[page] = filled
        except ValueError as error:
            raise InputError(f"{page}: {error}") from None
    for page, text in pages.items():
        with replacing(page) as partial:
            partial.write_text(text, encoding="utf-8")
    for copy, source in figures.items():
        with replacing(copy) as partial:
            shutil.copyfile(source, partial)
    return [*pages, *figures]
