"""The script that puts a run's results into the README and the manual."""

import runpy
from pathlib import Path

import pandas as pd
import pytest
from study.outputs.synthetic import study, summary_file

from gibbsfield.errors import InputError
from gibbsfield.io.text_tables import with_error
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.presentation.tables import write_combined

refresh = runpy.run_path(Path(__file__).parents[1] / "docs/refresh.py")["refresh"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    summary = summary_file(study(thetas=7, replicates=300, statistics=["=~|<", "NA"]), folder)
    draw(summary, folder, ["variance"])
    write_combined([summary], folder)
    return folder


def page(request, body=""):
    return f"before\n<!-- table: {{source: {request}}} -->\n{body}<!-- end -->\nafter\n"


def test_docs_get_their_tables_and_figures(results, tmp_path):
    request = "asymptotic_variance, rows: {theta: a=0 b=0.2, statistic: NA}"
    shown = f"```text\n{page('absent')}![](figures/absent.png)\n```\n"
    request += ", columns: [estimator, theory, simulated]"
    readme = tmp_path / "README.md"
    readme.write_text(shown + page(request, "stale\n") + "![](docs/figures/toy-variance.png)")
    refresh(results, tmp_path)
    rows = pd.read_csv(results / "tables/asymptotic_variance.csv").iloc[2:4]
    first, second = map(with_error, rows.simulated, rows.mcse)
    body = "| estimator | theory | simulated |\n| --- | ---: | ---: |\n"
    body += f"| empirical | 1 | {first} |\n| efficient | 0.25 | {second} |\n"
    assert readme.read_text().startswith(shown + page(request, body))
    assert [path.name for path in tmp_path.glob("docs/figures/*")] == ["toy-variance.png"]
    assert readme not in refresh(results, tmp_path)


def test_a_column_can_be_spread_across(results, tmp_path):
    request = "finite_windows, rows: {gamma: 0.3167, estimator: efficient}"
    request += ", columns: [statistic, sites], pivot: side"
    (tmp_path / "README.md").write_text(page(request))
    refresh(results, tmp_path)
    lines = (tmp_path / "README.md").read_text().splitlines()
    assert lines[2] == "| statistic | side = 16 | side = 32 | side = 64 |"
    assert lines[4].startswith(r"| =\~\|\< |")
    assert lines[5] == "| NA | 256 | 1024 | 4096 |"


def test_a_number_is_refreshed_within_its_line(results, tmp_path):
    rows = "{gamma: 0.2, side: 16, statistic: NA, estimator: efficient}"
    marker = f"<!-- number: {{source: finite_windows, rows: {rows},\ncolumn: gain}} -->"
    text = "`<!-- number: ... -->` gives {}<!-- end -->, and again {}<!-- end -->."
    (tmp_path / "README.md").write_text(text.format(marker + "stale", marker))
    refresh(results, tmp_path)
    row = pd.read_csv(results / "tables/finite_windows.csv").iloc[3]
    fresh = marker + with_error(row.gain, row.gain_mcse)
    assert (tmp_path / "README.md").read_text() == text.format(fresh, fresh)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (page("toy-absent"), "toy-absent.csv is missing"),
        (page("finite_windows, rows: {colour: red}"), "no column 'colour'"),
        (page("finite_windows, rows: {side: 17}"), "no row .* side = 17"),
        (page("finite_windows, columns: [statistic, gain], pivot: side"), "share a cell"),
        (page("finite_windows, rows: {side: 16"), "flow mapping"),
        (page("finite_windows, across: side"), "unknown key 'across'"),
        ("It is <!-- number: {source: finite_windows, column: gain} -->2<!-- end -->", "needs one"),
        ("<!-- table: finite_windows -->\nprose\n" + page("toy-lan"), "<!-- end -->"),
        ("![](docs/figures/toy-absent.png)", "toy-absent.png is missing"),
    ],
)
def test_a_bad_marker_is_named_and_changes_nothing(results, tmp_path, text, cause):
    (tmp_path / "README.md").write_text(text)
    with pytest.raises(InputError, match=f"(?s)README.md: .*{cause}"):
        refresh(results, tmp_path)
    assert (tmp_path / "README.md").read_text() == text


def test_the_tables_and_figures_of_absent_studies_are_left_alone(results, tmp_path):
    absent = ["other-lan", "figures/other-qq", "finite_windows, rows: {study: [toy, other]}"]
    kept = (
        "".join(page(request, "kept\n") for request in absent) + "![](docs/figures/other-qq.png)\n"
    )
    (tmp_path / "README.md").write_text(
        kept + page("finite_windows, rows: {study: toy}", "stale\n")
    )
    assert refresh(results, tmp_path) == [tmp_path / "README.md"]
    text = (tmp_path / "README.md").read_text()
    assert text.startswith(kept)
    assert "stale" not in text
