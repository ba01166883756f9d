"""Refresh the figures, tables and numbers that README.md and docs/ show, from a folder of results.

    python docs/refresh.py results/paper

Each PNG that a page links in docs/figures/ is copied there, and the text between markers like
these is rewritten:

    <!-- table: {source: finite_windows, rows: {study: ising}, columns: [statistic, gain]} -->
    <!-- end -->

    The gain is <!-- number: {source: ising-estimators, rows: {...}, column: gain} --><!-- end -->.

A marker holds what an entry of the config's `tables` or `numbers` would; see docs/tables.md.

The tables, numbers and figures of studies that the results lack are left alone. Of the others, if
a file, a column or a row is absent, nothing is changed.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

import yaml

from gibbsfield.errors import InputError
from gibbsfield.io.atomic import replacing
from gibbsfield.study.named import Named, NamedNumber, NamedTable, layout, selection, typeset

# Code is matched first and left alone, so that a page can show the syntax.
_CODE = r"^```.*?^```|`[^`\n]*`"
_MARKER = r"(?P<marker><!-- (?P<kind>table|number): (?P<request>.*?)\s-->)"
_BODY = r"(?P<body>(?:(?!<!-- (?:table|number): ).)*?<!-- end -->)?"
_BLOCK = re.compile(f"{_CODE}|{_MARKER}{_BODY}", re.M | re.S)
_IMAGE = re.compile(rf"{_CODE}|(?:\]\(|src=\")(?:docs/)?figures/([^)\"\s]+\.png)", re.M | re.S)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing; run the config that makes it")
    return path


def markdown(kind: str, request: str, results: Path, studies: set[str]) -> str | None:
    """The text for a marker; None if it names a study that is not among `studies`."""
    entry = (NamedTable if kind == "table" else NamedNumber).model_validate(yaml.safe_load(request))
    if not {entry.owner, *map(str, entry.rows.get("study", []))} - {""} <= studies:
        return None
    frame = selection.read(_existing(results / entry.source))
    if isinstance(entry, NamedTable):
        return "\n" + typeset.markdown_table(layout.table(frame, entry, Named()), entry.errors)
    return typeset.markdown_text(layout.number(frame, entry, Named()), entry.errors)


def refresh(results: Path, root: Path) -> list[Path]:
    """Return the pages and figures that are written. None is, unless all can be."""
    studies = set(selection.read(_existing(results / "tables/finite_windows.csv")).study)
    studies |= {f"applications/{file.stem}" for file in results.glob("tables/applications/*.csv")}

    def fill(block: re.Match[str]) -> str:
        if not block["marker"]:
            return block[0]
        if not block["body"]:
            raise InputError(f"no <!-- end --> follows {block['marker']}")
        try:
            text = markdown(block["kind"], block["request"], results, studies)
        except (ValueError, yaml.YAMLError) as error:
            raise InputError(f"{error}\nin {block['marker']}") from None
        return block[0] if text is None else f"{block['marker']}{text}<!-- end -->"

    pages = {}
    figures = {}
    for page in [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        try:
            for name in _IMAGE.findall(text):
                if name.rpartition("-")[0] in studies:
                    figures[root / "docs/figures" / name] = _existing(results / "figures" / name)
            if (filled := _BLOCK.sub(fill, text)) != text:
                pages[page] = filled
        except InputError as error:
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
