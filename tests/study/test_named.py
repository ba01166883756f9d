"""The config's named tables and numbers."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from gibbsfield.errors import InputError
from gibbsfield.io.csv_tables import read_csv, write_csv
from gibbsfield.io.rounding import rounded, rounded_theory
from gibbsfield.study.named import Named
from gibbsfield.study.named.write import write

SOURCE = pd.DataFrame(
    {
        "study": ["a", "a", "a", "a", "b"],
        "gamma": [0.77266783, 0.77266783, 0.77266783, 0.77266783, 0.2],
        "side": [16, 16, 32, 32, 16],
        "statistic": ["=f_1 $5%", "=f_1 $5%", "=f_1 $5%", "=f_1 $5%", "NA"],
        "estimator": ["empirical", "mixed(weight=0.5)"] * 2 + ["empirical"],
        "gain": [1, 2.8853, 1, 12.345, 1],
        "gain_mcse": [0, 0.0363, 0, 0.51, 0],
        "coverage": [0.94919, 0.9403, 0.9512, np.nan, 0.95],
        "coverage_mcse": [0.0012, 0.0013, 0.0012, np.nan, 0.002],
        "bias": -2.5e-6,
        "bias_mcse": 1.2e-7,
        "judged": [True, True, False, True, True],
    }
)
ONE = {"study": "a", "side": 16, "estimator": "methods:mixed(weight = 0.5)"}


@pytest.fixture
def run(tmp_path):
    write_csv(SOURCE, tmp_path / "source")

    def run(tables=None, numbers=None, **more):
        kinds = {"tables": tables or {}, "numbers": numbers or {}}
        entries = {
            kind: {name: {"source": "finite_windows"} | entry for name, entry in each.items()}
            for kind, each in kinds.items()
        }
        named = Named.model_validate(Named(**entries, **more).model_dump(mode="json"))
        write(named, dict.fromkeys(named.sources(), tmp_path / "source.csv"), tmp_path)
        assert sorted(named.files()) == sorted(
            f"tables/{file.name}" for file in tmp_path.glob("tables/*")
        )
        return tmp_path / "tables"

    return run


def visible(file):
    """The rows of a LaTeX table, without their padding."""
    text = re.sub(r"\\phantom\{(\{\})?[^}]*\}", "", file.read_text())
    text = re.sub(r"\\multicolumn\{\d\}\{[@{}]*c(?:@\{\})?\}\{([^}]*)\}", r"\1", text)
    return [line.removesuffix(r" \\") for line in text.splitlines() if line.endswith(r"\\")]


def test_rows_come_as_listed_and_errors_come_with_their_values(run):
    rows = {"side": [32, 16], "gamma": 0.7727, "estimator": "mixed(weight=0.5)"}
    folder = run({"t": {"rows": rows, "columns": ["side", "gain", "coverage"]}})
    assert visible(folder / "t.tex") == [
        "side & gain & coverage",
        r"$32$ & $12.35 \pm 0.51$ & --",
        r"$16$ & $2.885 \pm 0.036$ & $0.9403 \pm 0.0013$",
    ]
    columns = ["side", "gain", "gain_mcse", "coverage", "coverage_mcse"]
    expected = SOURCE.loc[[3, 1], columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(read_csv(folder / "t.csv"), expected)


def test_a_pivot_spreads_the_last_column_and_leaves_gaps_empty(run):
    entry = {"columns": ["study", "estimator", "coverage"], "pivot": "side", "order": "-side"}
    folder = run({"t": entry | {"percent": "coverage", "digits": 1, "errors": "brackets"}})
    assert visible(folder / "t.tex") == [
        r" & coverage (\%)",
        "study & estimator & side = 32 & side = 16",
        r"a & empirical & $95.1\ (0.1)$ & $94.9\ (0.1)$",
        r" & mixed(weight=0.5) & -- & $94.0\ (0.1)$",
        r"b & empirical & -- & $95.0\ (0.2)$",
    ]
    table = read_csv(folder / "t.csv")
    assert list(table)[2:] == ["coverage_32", "coverage_32_mcse", "coverage_16", "coverage_16_mcse"]
    assert table.coverage_16.tolist() == [0.94919, 0.9403, 0.95]


def test_a_pivot_may_leave_one_line(run):
    entry = {"rows": {"study": "a", "estimator": "empirical"}, "columns": "gain", "pivot": "side"}
    assert visible(run({"t": entry}) / "t.tex") == ["gain", "side = 16 & side = 32", "$1$ & $1$"]


def test_a_pivot_of_shuffled_rows_is_pandas_own(run, tmp_path):
    random = np.random.default_rng(0)
    cases = pd.MultiIndex.from_product([range(4), list("xyz"), [0.1, 0.25]], names=["i", "j", "k"])
    frame = pd.DataFrame(random.integers(999, size=(24, 2)), cases, ["u", "v"]).reset_index()
    frame = frame.sample(20, random_state=0)
    write_csv(frame, tmp_path / "source")
    entry = {"columns": ["i", "j", "k", "u", "v"], "pivot": ["j", "k"], "order": "i"}
    table = read_csv(run({"t": entry}) / "t.csv").set_index("i")
    expected = frame.set_index(["i", "j", "k"]).unstack(["j", "k"])
    expected.columns = ["_".join(map(str, name)) for name in expected]
    pd.testing.assert_frame_equal(table, expected, check_like=True, check_dtype=False)


def test_labels_are_mathematics_and_other_text_is_text(run):
    entry = {"rows": {"side": 16}, "columns": ["statistic", "estimator", "gain", "gain_mcse"]}
    folder = run(
        {"t": entry | {"labels": {"gain_mcse": "s.e."}}},
        labels={"gain": "$G$", "empirical": "top", "weight": "$w$"},
        study_labels={"b": {"empirical": r"$\bar f$ & \$"}},
    )
    assert visible(folder / "t.tex") == [
        "statistic & estimator & $G$ & s.e.",
        r"=f\_1 \char36{}5\% & top & $1$ & $0$",
        " & mixed($w$=0.5) & $2.885$ & $0.036$",
        r"NA & $\bar f$ \& \char36{} & $1$ & $0$",
    ]
    assert read_csv(folder / "t.csv").statistic.tolist() == ["=f_1 $5%", "=f_1 $5%", "NA"]


def test_a_number_has_its_value_and_error_apart_too(run):
    folder = run(numbers={"cover": {"rows": ONE, "column": "coverage", "percent": True}})
    assert (folder / "numbers.tex").read_text().splitlines() == [
        r"\newcommand{\cover}{\ensuremath{{(94.03 \pm 0.13)\%}}}",
        r"\newcommand{\coverValue}{\ensuremath{{94.03\%}}}",
        r"\newcommand{\coverError}{\ensuremath{{0.13\%}}}",
    ]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"rows": {"study": "a", "side": 16}}, r"2 rows .* differ in estimator \('empirical', "),
        ({"rows": ONE | {"side": 17}}, "side = 17 .* there is 16, 32"),
        ({"rows": ONE | {"gamma": 0.77}}, "gamma = 0.77 .* there is 0.77266783"),
        ({"rows": {"study": ["a", "b"], "side": 32}}, "study = 'b'"),
        ({"rows": ONE | {"side": 32}, "column": "coverage"}, "coverage is empty"),
        ({"rows": ONE, "column": "gian"}, "no column 'gian', only study, gamma"),
        ({"rows": ONE, "column": "judged", "percent": True}, "judged holds no numbers"),
    ],
)
def test_a_number_is_never_a_guess(run, tmp_path, entry, cause):
    with pytest.raises(InputError, match=f"numbers.mine: .*{cause}"):
        run({"good": {}}, {"mine": {"column": "gain"} | entry})
    assert not (tmp_path / "tables").exists()


def test_an_error_too_small_for_its_own_column_is_bounded(run):
    entry = {"rows": ONE, "columns": ["coverage", "coverage_mcse"], "digits": 2}
    assert visible(run({"t": entry}) / "t.tex")[1] == "$0.94$ & $<0.01$"


def test_a_pivot_spreads_every_measure_that_varies_with_it(run, tmp_path):
    source = SOURCE[:4].rename(columns={"judged": "own"}).assign(own=[1.5, 2.5, 3.5, 4.5])
    write_csv(source, tmp_path / "source")
    entry = {"columns": ["side", "bias", "own", "gain", "coverage"], "pivot": "estimator"}
    table = read_csv(run({"t": entry}) / "t.csv")
    assert list(table)[:5] == ["side", "bias", "bias_mcse", "own_empirical", "gain_empirical"]
    assert table["gain_mixed(weight=0.5)"].tolist() == [2.8853, 12.345]


def test_rows_that_no_reader_could_tell_apart_are_refused(run):
    with pytest.raises(InputError, match=r"2 rows could not be told apart; .* Add side to columns"):
        run({"t": {"rows": {"study": "a"}, "columns": ["estimator", "gain"]}})


@pytest.fixture
def namesakes(run, tmp_path):
    source = {"theta": ["gamma=0.3", "gamma=0.6"], "gamma": [0.15, 0.3], "theta_gamma": [0.3, 0.6]}
    write_csv(pd.DataFrame(source | {"gain": [2, 3]}), tmp_path / "source")
    return lambda entry, **labels: visible(run({"t": entry}, labels=labels) / "t.tex")


@pytest.mark.parametrize(
    "entry",
    [
        {"rows": {"gamma": 0.3}},
        {"rows": {"gamma": 0.6}},
        {"columns": ["gamma", "gain"]},
        {"columns": ["gain"], "pivot": "gamma"},
    ],
)
def test_a_name_with_two_meanings_is_refused(namesakes, entry):
    with pytest.raises(InputError, match=r"theta_gamma for the parameter, or builtin\.gamma for"):
        namesakes(entry)


def test_a_parameter_wins_its_label_and_the_built_in_column_has_its_own(namesakes):
    both = {"columns": ["theta_gamma", "gamma"]}
    assert namesakes(both)[0] == r"gamma (parameter) & Dobrushin'{}s $\gamma$"
    assert namesakes(both, gamma="$J$")[0] == r"$J$ & Dobrushin'{}s $\gamma$"
    entry = {"rows": {"builtin.gamma": 0.3}, "columns": ["builtin.gamma", "gain"]}
    assert namesakes(entry, gamma="J", **{"builtin.gamma": "c"}) == ["c & gain", "$0.3$ & $3$"]


def test_rows_never_share_a_cell(run):
    with pytest.raises(InputError, match=r"tables\.t: 2 rows would share a cell; .* in study"):
        run({"t": {"columns": ["estimator", "gain"], "pivot": "side"}})


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"numbers": {"gain_16": {}}}, "only the letters"),
        ({"numbers": {"gamma": {}}}, r"LaTeX already has \\gamma"),
        ({"numbers": {"ending": {}}}, "starts with 'end'"),
        ({"numbers": {"gain": {}, "gainError": {}}}, r"both write \\gainError"),
        ({"numbers": {"gain": {"row": {}}}}, "did you mean 'rows'"),
        ({"numbers": {"gain": {"rows": {"feild": 0}}}}, "numbers.gain: .* no column 'feild'"),
        ({"tables": {"../t": {}}}, "is to name a file"),
        ({"tables": {"Numbers": {}}}, "kept for the numbers"),
        ({"tables": {"t": {}, "T": {}}}, "used twice"),
        ({"tables": {"t": {"pivot": "side"}}}, "pivot needs columns"),
        ({"tables": {"t": {"columns": "gain", "percent": "bias"}}}, "not in columns"),
        ({"tables": {"t": {"labels": {"gain": "$G"}}}}, "no partner"),
    ],
)
def test_what_can_be_known_is_refused_before_any_job(entries, cause):
    ((kind, by_name),) = entries.items()
    usual = {"source": "finite_windows"} | ({"column": "field"} if kind == "numbers" else {})
    with pytest.raises(ValueError, match=cause):
        Named(**{kind: {name: usual | x for name, x in by_name.items()}}).check_columns(["field"])


@pytest.mark.parametrize(
    ("number", "style", "text"),
    [
        (rounded(0.45612, 0.00834), "compact", "0.4561(83)"),
        (rounded(12.34, 1.21), "compact", "12.3(1.2)"),
        (rounded(-2.5e-6, 1.2e-7), "brackets", "−2.50e−6 (0.12e−6)"),
        (rounded(0.9492, 0.0012, decimals=2), "plus_minus", "0.95"),
        (rounded(0.9492, 0.0012, decimals=2).error_alone(), "plus_minus", "<0.01"),
        (rounded(0.9492, 0.0061, decimals=2), "plus_minus", "0.95 ± 0.01"),
        (rounded(2.37e-5, 1.8e-6, decimals=2), "compact", "2.37(18)e−5"),
        (rounded(-1e-3, 3e-3, decimals=2), "compact", "0.00"),
        (rounded_theory(2.37e-5, 1e-12, decimals=2), "compact", "2.370e−5"),
        (rounded(7.4e-4, 5.5e-4, largest=0.02), "compact", "0.00074(55)"),
        (rounded(0.26155), "plus_minus", "0.26155"),
        (rounded(1 / 3), "plus_minus", "0.3333"),
        (rounded(np.inf, np.nan), "plus_minus", "∞"),
        (rounded_theory(0.456024, 1e-6), "plus_minus", "0.4560"),
        (rounded_theory(0.456024, 1.3e-3), "plus_minus", "0.4560 ± 0.0013"),
    ],
)
def test_digits_follow_the_error(number, style, text):
    assert number.text(style) == text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_sets_them_in_text_and_in_mathematics(run):
    styles = ("plus_minus", "brackets", "compact")
    spread = {"columns": ["study", "estimator", "side", "gain", "bias"]}
    tables = {style: {"errors": style} for style in styles}
    tables["spread"] = spread | {"pivot": ["estimator", "side"]}
    numbers = {f"my{name}": {"rows": ONE, "column": name} for name in SOURCE if name.isalpha()}
    folder = run(tables, numbers, labels={"statistic": "$β̂_1 ≥ 5%$", "weight": "$w$"})
    uses = "".join(rf"\section{{\{name}}} $x = \{name}$ and \{name}{{}}." for name in numbers)
    inputs = "".join(rf"\input{{{name}}}\par" for name in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs}\input{numbers}\begin{document}"
    (folder / "all.tex").write_text(rf"{preamble}\tableofcontents{uses}{inputs}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "all.tex"]
    found = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert found.returncode == 0, found.stdout[-2000:]
    assert "Missing character" not in (folder / "all.log").read_text(errors="replace")
