"""The manual builds as a site that is complete and self-contained, and a faulty page stops it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gibbsfield as gf

pytest.importorskip("sphinx", reason="the dependency group `docs` is not installed")

ROOT = Path(__file__).parents[1]
FETCHED = re.compile(r"""(?:\bsrc=|<link [^>]*href=|url\(|@import )["']?((?:https?:)?//[^"') ]+)""")


def build(source, site):
    """In a process of its own, since Sphinx changes docutils for Snakemake's reports too."""
    code = "import build, pathlib, sys; sys.exit(build.build(*map(pathlib.Path, sys.argv[1:])))"
    return subprocess.run(
        [sys.executable, "-c", code, source, site],
        cwd=ROOT / "docs/site",
        env=os.environ | {"NO_COLOR": "1"},
        capture_output=True,
        text=True,
    )


def test_the_site_is_complete_and_fetches_nothing(tmp_path):
    built = build(ROOT, tmp_path)
    assert built.returncode == 0, built.stderr

    reference = (tmp_path / "docs/api.html").read_text("utf-8")
    assert set(re.findall(r'id="gf\.(\w+)"', reference)) == set(gf.__all__)
    assert "Dobrushin's coefficient" in reference

    front = (tmp_path / "index.html").read_text("utf-8")
    searched = (tmp_path / "searchindex.js").read_text("utf-8")
    for page in ROOT.glob("docs/*.md"):
        assert f'href="docs/{page.stem}.html"' in front
        assert f'"docs/{page.stem}"' in searched

    assert FETCHED.search('<script src="https://cdn.example/mathjax.js">')
    for path in [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")]:
        assert not FETCHED.findall(path.read_text("utf-8")), path


FAULTS = {
    "[a page](absent.md)": "absent",
    "[an anchor](page.md#no-such-heading)": "no-such-heading",
    "[an anchor here](#nor-this-one)": "nor-this-one",
    "![a figure](absent.png)": "absent.png",
    "`gf.no_such_name`": "gf.no_such_name",
    r"$\thetta$": "Unknown LaTeX command",
    r"$\frac{1}{2$": "} is missing",
    r"$\operatorname{Var} T$": "GitHub refuses",
    "A stray $sign before `$code`": "runs into code",
    "```math\n\\left( x\n```": r"\right is missing",
}
SOUND = r"""
$$\frac{a}{b}$$

`$x$` is code, and $\hat\theta$ is mathematics.

Neither $5 nor $6 is.

```console
$ echo $HOME $
```
"""


def test_each_fault_fails_the_build(tmp_path):
    source = tmp_path / "source"
    (source / "docs").mkdir(parents=True)
    table = "| Page |\n|---|\n| **Part** |\n| [Page](docs/page.md) |\n"
    (source / "README.md").write_text(f"# Front\n\n{table}")
    (source / "docs/page.md").write_text("\n\n".join(["# Page", SOUND, *FAULTS]))
    (source / "docs/unlisted.md").write_text("# Unlisted\n")

    built = build(source, tmp_path / "site")
    assert built.returncode != 0
    for warning in [*FAULTS.values(), "unlisted.md", "lacks the public names Batch"]:
        assert warning in built.stderr
    assert (tmp_path / "site/docs/page.html").read_text("utf-8").count("<math") == 2
