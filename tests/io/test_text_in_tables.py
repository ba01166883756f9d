"""Users' text stays text in CSV files and in LaTeX."""

import csv
import shutil
import subprocess

import pandas as pd
import pytest

from gibbsfield.io.csv_tables import unguarded, write_csv
from gibbsfield.io.latex_text import escape_latex
from gibbsfield.io.text_tables import latex, with_error

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", '=HYPERLINK("x")']
HARMLESS = ["-1", "+2.5e-3", "NA", "a=b", "'quoted'", "Łukasz"]


def written(frame, folder):
    write_csv(frame, folder / "table")
    with (folder / "table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_no_cell_or_heading_is_a_formula_and_numbers_stay_numbers(tmp_path, dtype):
    names = pd.Series(FORMULAS + HARMLESS, dtype=dtype)
    header, *rows = written(pd.DataFrame({"=name": names, "value": -0.5, "count": -3}), tmp_path)
    assert header == ["'=name", "value", "count"]
    assert [row[0] for row in rows] == [f"'{text}" for text in FORMULAS] + HARMLESS
    assert [unguarded(row[0]) for row in rows] == FORMULAS + HARMLESS
    assert {tuple(row[1:]) for row in rows} == {("-0.5", "-3")}


def test_a_table_with_no_rows_keeps_its_header(tmp_path):
    assert written(pd.DataFrame({"name": ["a"], "value": [1.0]})[:0], tmp_path) == [
        ["name", "value"]
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Łukasz", r"\L{}ukasz"),
        ("Erdős", r"Erd\H{o}s"),
        ("Janz\N{COMBINING CARON}ura", r"Jan\v{z}ura"),
        ("Martínez", r"Mart\'{\i}nez"),
        ("Nguyễn", r"Nguy$\tilde{\mbox{\^{e}}}$n"),
        ("θ̂", r"$\hat{\mbox{$\theta$}}$"),
        ("Φ ≥ 5%", r"$\Phi$ $\geq$ 5\%"),
        ("中", "{[}U+4E2D]"),
    ],
)
def test_letters_are_written_as_latex_knows_them(text, expected):
    assert escape_latex(text) == expected


def test_every_letter_of_a_european_name_is_kept():
    names = "Łukasz Wałęsa Dąbrowski Żółć Şahin İnönü Ağca Ștefan Đorđe Þórður Æbelø Œuvre Ķēniņš"
    assert "U+" not in escape_latex(names)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_every_character(tmp_path):
    blocks = [(0, 0x250), (0x300, 0x3D0), (0x1E00, 0x1F00), (0x2010, 0x2090), (0x2190, 0x2270)]
    characters = [chr(code) for block in blocks for code in range(*block)]
    table = latex(pd.DataFrame({"[a]_$": characters, "*": [2 * each for each in characters]}))
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{table}\\end{{document}}", encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "all.log").read_text(errors="replace")


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.45612, 0.00834, "0.4561 ± 0.0083"),
        (1.0, 0.0996, "1.00 ± 0.10"),
        (-0.00001, 0.02, "0.000 ± 0.020"),
        (-2.5e-6, 1.2e-7, "(−2.50 ± 0.12)e−6"),
        (1234.5, 123.0, "1234 ± 123"),
        (1.0, 0.0, "1"),
        (float("nan"), 0.1, "–"),
    ],
)
def test_values_are_rounded_to_their_errors(value, error, text):
    assert with_error(value, error) == text
