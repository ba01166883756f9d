"""Refresh the figures and tables that README.md and docs/ show, from a folder of results.

    python docs/refresh.py results/paper

Each PNG that a page links in docs/figures/ is copied there, and the text between markers like
these is rewritten:

    <!-- table: asymptotic_variance study=ising columns=theta,estimator,theory,simulated -->
    <!-- end -->

The first word    A CSV under tables/, without its suffix, or figures/<study>-<kind>.
column=a|b        Keep rows with one of these values. Numbers match to four digits. Quote a word
                  that has spaces.
columns=a,b       The columns to show. A value is printed with its standard error.
across=column     Spread the last of `columns` over the values of this one.

The tables and figures of studies that the results lack are left alone. Of the others, if a file,
a column or every row is absent, nothing is changed.
"""

import argparse
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from gibbsfield.errors import InputError
from gibbsfield.io.atomic import replacing
from gibbsfield.io.csv_tables import unguarded
from gibbsfield.io.text_tables import MISSING, cells, is_text, number

# Fenced code is matched first and left alone, so that a page can show the syntax.
_FENCE = r"^```.*?^```"
_MARKER = r"^(?P<marker><!-- table: (?P<request>[^\n]*?) -->\n)"
_BODY = r"(?P<body>(?:(?!<!-- table: ).)*?^<!-- end -->)?"
_BLOCK = re.compile(f"{_FENCE}|{_MARKER}{_BODY}", re.M | re.S)
_IMAGE = re.compile(rf"{_FENCE}|(?:\]\(|src=\")(?:docs/)?figures/([^)\"\s]+\.png)", re.M | re.S)
_NAMES = ("study", "theta", "statistic", "estimator", "parameter", "parameter2", "sweep", "note")
_FOUR_DIGITS = 5e-4


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing; run the config that makes it")
    return path


def _read(path: Path) -> pd.DataFrame:
    """Names stay text, even `NA` or `1`."""
    frame = pd.read_csv(
        _existing(path), dtype=dict.fromkeys(_NAMES, str), keep_default_na=False, na_values=[""]
    )
    return frame.map(unguarded)


def _study_of(file_name: str) -> str:
    """Empty for a table over all studies."""
    return Path(file_name).name.rpartition("-")[0]


def _matches(column: pd.Series, wanted: list[str]) -> pd.Series:
    if column.dtype.kind not in "if":
        return column.astype(str).isin(wanted)
    values = np.array(pd.to_numeric(wanted, errors="coerce"), float)
    return np.isclose(column.to_numpy()[:, None], values, rtol=_FOUR_DIGITS).any(axis=1)


def _spread(found: dict[str, list[str]], heads: list[str]) -> dict[str, list[str]]:
    """Turn the last column into one for each distinct head."""
    *keys, last = found
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for i, head in enumerate(heads):
        row = rows.setdefault(tuple(found[key][i] for key in keys), {})
        if head in row:
            raise InputError(f"several rows give {last} under {head}; add a filter or a column")
        row[head] = found[last][i]
    spread = {head: [row.get(head, MISSING) for row in rows.values()] for head in heads}
    return {key: [row[i] for row in rows] for i, key in enumerate(keys)} | spread


def _markdown(frame: pd.DataFrame, columns: list[str] | None, across: str | None) -> str:
    found = cells(frame, columns)
    if across:
        prefix = "" if is_text(frame[across]) else f"{across} "
        found = _spread(found, [prefix + number(head) for head in frame[across].tolist()])
    header = [name.replace("_", " ") if name in frame else name for name in found]
    rows = [header, *zip(*found.values(), strict=True)]
    lines = [[re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", cell) for cell in row] for row in rows]
    lines.insert(1, ["---" if name in frame and is_text(frame[name]) else "---:" for name in found])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def table(request: str, results: Path, studies: set[str]) -> str | None:
    """The Markdown for a marker; None if it names a study that is not among `studies`."""
    name, *words = shlex.split(request)
    filters = dict(word.partition("=")[::2] for word in words)
    named = {_study_of(name), *filters.get("study", "").split("|")} - {""}
    if not named <= studies:
        return None
    frame = _read(
        results / (f"{name}.csv" if name.startswith("figures/") else f"tables/{name}.csv")
    )
    columns = filters.pop("columns").split(",") if "columns" in filters else None
    across = filters.pop("across", None)
    if unknown := {*filters, *(columns or ()), across} - {*frame, None}:
        raise InputError(f"{name} has no column {min(unknown)!r}, only {', '.join(frame)}")
    for column, wanted in filters.items():
        frame = frame[_matches(frame[column], wanted.split("|"))]
    if frame.empty:
        raise InputError(f"no row matches {request!r}")
    return _markdown(frame, columns, across)


def refresh(results: Path, root: Path) -> list[Path]:
    """Return the pages and figures that are written. None is, unless all can be."""
    studies = set(_read(results / "tables/finite_windows.csv").study)

    def fill(block: re.Match[str]) -> str:
        if not block["marker"]:
            return block[0]
        if not block["body"]:
            raise InputError(f"no line <!-- end --> follows the table {block['request']!r}")
        text = table(block["request"], results, studies)
        return block[0] if text is None else f"{block['marker']}{text}<!-- end -->"

    pages = {}
    figures = {}
    for page in [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        try:
            for name in _IMAGE.findall(text):
                if _study_of(name) in studies:
                    figures[root / "docs/figures" / name] = _existing(results / "figures" / name)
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("results", type=Path, help="the folder of a finished run")
    try:
        print(*refresh(parser.parse_args().results, Path(__file__).resolve().parents[1]), sep="\n")
    except InputError as error:
        sys.exit(str(error))
