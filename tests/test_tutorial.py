"""Follow docs/tutorial.md from an empty folder, as a reader would.

A block whose first line is a comment that names a file is saved as that file. In a ```console
block each line after a `$` is run, and must print the lines that the page shows under it. Numbers
may differ, as they do between releases, and `…` stands for lines that the page leaves out.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from gibbsfield.cli import main
from workflow import launcher

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)
FILE = re.compile(r"[#%] (?P<name>[\w.]+\.\w+)(?P<continued>, continued)?\n")
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
NUMBER = re.compile(r"[-+−]?\d[\d,.]*(e[-+−]?\d+)?")


def outline(text):
    """Its lines, without their numbers, rules and spacing."""
    lines = (" ".join(NUMBER.sub("0", line).strip("─").split()) for line in text.splitlines())
    return [line for line in lines if line not in ("", "…")]


def printed_by(command, capsys):
    program, *arguments = shlex.split(command)
    if program == "cd":
        os.chdir(*arguments)
        return ""
    if program == "gibbsfield":  # in this process, which has already imported the package
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        printed = "".join(capsys.readouterr())
        assert not stop.value.code, printed
        return printed
    if program == "snakemake":  # likewise
        status, printed = launcher.snakemake(arguments, Path.cwd())
        assert status == 0, printed
        return printed
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def follow(page, capsys):
    for kind, code in BLOCK.findall(page):
        if file := FILE.match(code):
            with open(file["name"], "a" if file["continued"] else "w", encoding="utf-8") as saved:
                saved.write(code)
        elif kind == "console":
            for command, shown in STEP.findall(code.replace("\\\n", " ")):
                printed = printed_by(command, capsys)
                absent = [line for line in outline(shown) if line not in outline(printed)]
                assert not absent, f"{command} printed:\n{printed}"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    return tmp_path


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_tutorial_ends_in_a_paper_and_a_supplement(folder, capsys):
    follow(PAGE.read_text("utf-8"), capsys)

    assert (folder / "orchard/paper.pdf").read_bytes().startswith(b"%PDF")
    assert "Overfull" not in (folder / "orchard/paper.log").read_text("latin-1")
    assert (folder / "supplement/methods.py").exists()
    # The page says that the reader's estimator lies between the other two.
    limits = pd.read_csv(folder / "orchard/results/tables/asymptotic_variance.csv")
    limits = limits.pivot(index="theta", columns="estimator", values="simulated")
    assert (limits["efficient"] < limits["mirrored"]).all()
    assert (limits["mirrored"] < limits["empirical"]).all()


def test_output_that_the_page_shows_wrongly_fails(folder, capsys):
    page = "```yaml\n# a.yaml\nseed: 1\n```\n```console\n$ cat a.yaml\n…\n{}\n```\n"
    follow(page.format("seed: 2"), capsys)
    with pytest.raises(AssertionError, match="printed"):
        follow(page.format("side: 1"), capsys)
