"""Make the site's navigation from the README's table of pages, so that there is one list.

A row whose first cell is bold starts a part, and a row whose first cell is a link adds that page.
Sphinx warns of any page that is left out.
"""

import re

from sphinx.application import Sphinx

ROW = re.compile(r"^\| (?:\*\*(?P<part>.+?)\*\*|\[(?P<title>.+?)\]\((?P<page>\S+?)\.md\)) \|", re.M)


def _add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    if page != app.config.root_doc:
        return
    parts: dict[str, list[str]] = {}
    entries: list[str] = []
    for row in ROW.finditer(source[0]):
        if row["part"]:
            entries = parts[row["part"]] = []
        else:
            entries.append(f"{row['title']} <{row['page']}>")
    for part, entries in parts.items():
        lines = ["", "```{toctree}", ":hidden:", f":caption: {part}", "", *entries, "```", ""]
        source[0] += "\n".join(lines)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_contents)
