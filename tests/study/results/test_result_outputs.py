import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from study.results.synthetic import study, summary_file

from gibbsfield.errors import InputError
from gibbsfield.io.text_tables import with_error
from gibbsfield.study import catalogue
from gibbsfield.study.results import draw, refresh_docs, tables, write_tables

AWKWARD = '[a]_$\\bad{^$ & 5% #"~|<é>λ, 中'
ROOT = Path(__file__).parents[3]

pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from font")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    dataset = study(thetas=7, replicates=300, statistics=[AWKWARD, "NA"], enlargements=(1, 4))
    summary = summary_file(dataset, folder, catalogue.KINDS)
    draw(summary, folder)
    write_tables([summary], folder)
    return folder


def test_the_catalogue_lists_what_is_written(results):
    listed = {*catalogue.outputs("toy", catalogue.KINDS), *catalogue.TABLES}
    assert {path.relative_to(results).as_posix() for path in results.glob("*/*")} == listed
    for path in (*listed, "figures/applications/some-data.png"):
        assert (ROOT / "workflow" / "report" / catalogue.caption(path)).is_file()


def test_the_table_of_limits_has_the_stated_columns_and_keeps_names(results):
    table = pd.read_csv(results / "tables/asymptotic_variance.csv", keep_default_na=False)
    stated = "study,theta,gamma,statistic,estimator,theory,simulated,mcse,ratio,z"
    assert ",".join(table.columns[:10]) == stated
    assert table.statistic.value_counts().to_dict() == {AWKWARD: 28, "NA": 28}


def test_a_repeat_gives_the_same_bytes(results, tmp_path):
    dataset = study(thetas=7, replicates=300, statistics=[AWKWARD, "NA"], enlargements=(1, 4))
    show = ["enlargement", "fields"]
    draw(summary_file(dataset, tmp_path, show), tmp_path)
    for path in catalogue.outputs("toy", show):
        assert (tmp_path / path).read_bytes() == (results / path).read_bytes(), path
    assert b"CreationDate" not in (tmp_path / "figures/toy-fields.pdf").read_bytes()


def test_the_least_of_studies_can_be_drawn(tmp_path):
    dataset = study(thetas=1, sides=[8], replicates=1, enlargements=[2])
    dataset = dataset.drop_vars(["lower", "upper", "theta_lower", "theta_upper", "p_value"])
    dataset = dataset.assign(interval_replicates=0 * dataset.replicates, in_span=~dataset.in_span)
    dataset.theta_hat[:] = dataset.limit_variance[:] = float("nan")
    draw(summary_file(dataset, tmp_path, catalogue.KINDS), tmp_path)
    assert all((tmp_path / path).is_file() for path in catalogue.outputs("toy", catalogue.KINDS))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_every_table(results, tmp_path):
    letters = "".join(map(chr, [*range(32, 256), *range(0x391, 0x3CA)]))
    tables.write(pd.DataFrame({AWKWARD: list(letters)}), tmp_path / "letters")
    paths = [*results.glob("tables/*.tex"), tmp_path / "letters.tex"]
    body = "\n\n".join(path.read_text() for path in paths)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    (tmp_path / "all.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]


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


def page(request, body=""):
    return f"before\n<!-- table: {request} -->\n{body}<!-- end -->\nafter\n"


def test_docs_get_their_tables_and_figures(results, tmp_path):
    request = 'asymptotic_variance "theta=a=0 b=0.2" statistic=NA estimator=empirical|efficient'
    shown = f"```text\n{page('absent')}![](figures/absent.png)\n```\n"
    request += " columns=estimator,theory,simulated"
    readme = tmp_path / "README.md"
    readme.write_text(shown + page(request, "stale\n") + "![](docs/figures/toy-variance.png)")
    refresh_docs(results, tmp_path)
    rows = pd.read_csv(results / "tables/asymptotic_variance.csv").iloc[4:6]
    first, second = map(with_error, rows.simulated, rows.mcse)
    body = "| estimator | theory | simulated |\n| --- | ---: | ---: |\n"
    body += f"| empirical | 1 | {first} |\n| efficient | 0.25 | {second} |\n"
    assert readme.read_text().startswith(shown + page(request, body))
    assert [path.name for path in tmp_path.glob("docs/figures/*")] == ["toy-variance.png"]
    assert readme not in refresh_docs(results, tmp_path)


def test_a_column_can_be_spread_across(results, tmp_path):
    request = "finite_windows gamma=0.3167 estimator=efficient columns=statistic,sites across=side"
    (tmp_path / "README.md").write_text(page(request))
    refresh_docs(results, tmp_path)
    lines = (tmp_path / "README.md").read_text().splitlines()
    assert lines[2] == "| statistic | side 16 | side 32 | side 64 |"
    assert r"\~\|\<" in lines[4]
    assert lines[5] == "| NA | 256 | 1024 | 4096 |"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (page("absent"), "absent.csv is missing"),
        (page("finite_windows colour=red"), "no column 'colour'"),
        (page("finite_windows side=17"), "no row matches"),
        (page("finite_windows columns=statistic,gain across=side"), "several rows"),
        (page("finite_windows 'side=16"), "quotation"),
        ("<!-- table: finite_windows -->\nprose\n" + page("toy-lan"), "<!-- end -->"),
        ("![](docs/figures/absent.png)", "absent.png is missing"),
    ],
)
def test_a_bad_marker_is_named_and_changes_nothing(results, tmp_path, text, cause):
    (tmp_path / "README.md").write_text(text)
    with pytest.raises(InputError, match=f"README.md: .*{cause}"):
        refresh_docs(results, tmp_path)
    assert (tmp_path / "README.md").read_text() == text
