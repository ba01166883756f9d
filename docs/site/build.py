"""Build the manual as a site, from README.md and docs/. Any warning fails the build.

    uv run --group docs python docs/site/build.py

Then open site/index.html. The site needs no server, and fetches nothing from another host.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

SETTINGS = Path(__file__).resolve().parent
REPOSITORY = SETTINGS.parents[1]


def build(source: Path, site: Path) -> int:
    """Write the site of the pages under `source`, and return the exit status."""
    # Sphinx does not repeat the warnings of pages that it has cached, so it starts afresh.
    with tempfile.TemporaryDirectory() as cache:
        options = ["--fail-on-warning", "--nitpicky", "--quiet", "--doctree-dir", cache]
        status = build_main([*options, "--conf-dir", str(SETTINGS), str(source), str(site)])
    if status == 0:
        shutil.copyfile(site / "README.html", site / "index.html")
    return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "site", type=Path, nargs="?", default=REPOSITORY / "site", help="the folder to write"
    )
    sys.exit(build(REPOSITORY, parser.parse_args().site))
