"""Run the examples in the manual: a page's ```python blocks, and its `gibbsfield` commands.

A page runs from top to bottom in a folder of its own. The files of $GIBBSFIELD_DATA are linked
there. A ```yaml block whose first line is a comment such as `# model.yaml` is saved by that name.
"""

import os
import re
import shlex
from pathlib import Path

import pytest

from gibbsfield.cli import main

ROOT = Path(__file__).parents[1]
DATA = os.environ.get("GIBBSFIELD_DATA")
DATA_FILES = (
    *("besag.endive.txt", "gumpertz.pepper.txt", "mercer.wheat.uniformity.txt"),
    *("heather.png", "lambda_virus.fa", "vegetation.asc"),
)
BLOCK = re.compile(r"^```(python|console|yaml)\n(.*?)^```", re.S | re.M)
COMMAND = re.compile(r"^(?:\$ )?(?:uv run )?gibbsfield((?: .*)?)$", re.M)
FILE_NAME = re.compile(r"# ([\w.-]+\.yaml)\n")


def commands(block):
    lines = COMMAND.findall(block.replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in lines]


def examples(page):
    """The text of what will be run."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [code for kind, code in blocks if kind == "python"] + [
        " ".join(words) for kind, code in blocks if kind == "console" for words in commands(code)
    ]


def run(page):
    """Run a page in the current folder, and return its Python names."""
    text, names = page.read_text("utf-8"), {}
    for block in BLOCK.finditer(text):
        kind, code = block.groups()
        if kind == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # For true line numbers.
            exec(compile(padding + code, page, "exec"), names)
        elif kind == "console":
            for words in commands(code):
                with pytest.raises(SystemExit) as stop:
                    main(words)
                assert not stop.value.code, f"gibbsfield {shlex.join(words)}"
        elif name := FILE_NAME.match(code):
            Path(name[1]).write_text(code, "utf-8")
    return names


TUTORIAL = ROOT / "docs/tutorial.md"  # test_tutorial.py follows it
PAGES = [
    page
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    if examples(page) and page != TUTORIAL
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run(page, tmp_path, monkeypatch):
    for name in DATA_FILES:
        if any(name in example for example in examples(page)):
            if not DATA:
                pytest.skip("GIBBSFIELD_DATA is not set")
            (tmp_path / name).symlink_to(Path(DATA, name).resolve())
    monkeypatch.chdir(tmp_path)
    run(page)


def test_blocks_run_in_order_and_a_broken_one_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text("```yaml\n# a.yaml\n```\n```python\na = 1\n```\n```python\nb = a + 1\n```\n")
    assert run(page)["b"] == 2
    assert (tmp_path / "a.yaml").exists()
    page.write_text("```console\n$ gibbsfield theory \\\n  --modle ising\n```\n")
    with pytest.raises(AssertionError, match="--modle"):
        run(page)
