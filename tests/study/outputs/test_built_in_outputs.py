import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from docutils.core import publish_doctree
from matplotlib.colors import to_hex
from matplotlib.markers import CARETDOWN, CARETUP
from study.outputs.legibility import faults, texts
from study.outputs.synthetic import (
    BOUND,
    VARIANCE,
    agrees,
    study,
    summary_file,
    summary_of,
    with_config,
    with_estimator,
)

from gibbsfield import style
from gibbsfield.appearance import Appearance
from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.study import outputs
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.presentation.tables import write_combined
from gibbsfield.study.scheduling import sources
from gibbsfield.study.summary import load, summarise
from gibbsfield.style_settings import Style

AWKWARD = '[a]_$\\bad{^$ & 5% #"~|<é>λ, 中'
MINE = "mine(weight=0.5)"
BEYOND = "a=0 b=1.2"
# The kinds that show every estimator. Others are about one of them, or about none.
COMPARING = [
    *("variance", "convergence", "qq", "regularity", "mse_ratio"),
    *("misspecified", "bias", "estimators", "coverage"),
]
COLUMN = Appearance.of(
    Style.model_validate({"width": "84mm", "font.size": 9}),
    {"a": "$h$", "b": r"$\beta$", "side": "$L$"},
    "A title of $5 and $6, which is too long for one line of a journal's column",
)
EVERYTHING = outputs.Contents(
    estimators=["empirical", "efficient", "stochastic", "stochastic(enlargement=2)"],
    record=["likelihood_ratio", "density"],
    intervals=True,
    dim=2,
    parameters=2,
)

pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from font")


def dataset():
    """Awkward names, a user's estimator with no theory or intervals, and a θ with γ ≥ 1."""
    toy = study(replicates=2000, statistics=[AWKWARD], enlargements=(1, 4), largest_gamma=1.2)
    return with_config(with_estimator(toy, MINE), beyond_dobrushin=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    summary = summary_file(dataset(), folder, outputs.KINDS)
    written = draw(summary, folder, outputs.KINDS) + write_combined([summary], folder)
    assert sorted(written) == sorted(folder.glob("*/*"))
    return folder


@pytest.fixture(scope="module")
def figures(results):
    summary = load(results / "summary.nc")
    with style.theme(COLUMN), np.errstate(all="ignore"):
        made = {kind: outputs.find(kind).function(summary)[0].figure for kind in outputs.KINDS}
        for figure in made.values():
            figure.get_layout_engine().execute(figure)
        return made


def keys(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def points(figure):
    """The lines of a figure that show at least one marker."""
    lines = (line for axes in figure.axes for line in axes.lines if line.get_marker() != "None")
    return [line for line in lines if np.isfinite(line.get_ydata(orig=False)).any()]


def test_the_files_that_are_listed_are_those_that_are_written(results):
    listed = {path for kind in outputs.KINDS for path in outputs.files("toy", kind)}
    found = {path.relative_to(results).as_posix() for path in results.glob("*/*")}
    assert found == listed | set(outputs.COMBINED_TABLES)


def test_listing_the_kinds_loads_no_plotting_library_and_no_numba():
    code = """
import sys
from gibbsfield.study import outputs
assert "pandas" not in sys.modules
contents = outputs.Contents(["empirical", "efficient"], [], True, 2, 2)
outputs.check(["variance", "clt", "gain_map", "test"], contents)
outputs.captions(outputs.KINDS), outputs.extra_theory(outputs.KINDS)
print({"matplotlib", "seaborn", "numba"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("kind", "lacking", "words"),
    [
        ("clt", {"estimators": ["efficient"]}, "the empirical estimator"),
        ("test", {"estimators": ["empirical"]}, "the efficient estimator"),
        ("coverage", {"intervals": False}, "intervals above 0"),
        ("lan", {"record": ["density"]}, "record"),
        ("gain_map", {"dim": 1}, "a model with two parameters"),
        ("theta_covariance", {"misspecified": True}, "the simulated model"),
        ("enlargement", {"estimators": ["empirical", "stochastic"]}, "two estimators"),
    ],
)
def test_an_unmet_need_is_named(kind, lacking, words):
    outputs.check([kind], EVERYTHING)
    with pytest.raises(InputError, match=f"{kind} needs {words}"):
        outputs.check([kind], replace(EVERYTHING, **lacking))


def test_every_caption_is_sound_restructured_text():
    captions = outputs.captions(outputs.KINDS) | outputs.COMBINED_CAPTIONS
    plain = {
        name: publish_doctree(caption, settings_overrides={"halt_level": 2}).astext()
        for name, caption in captions.items()
    }
    assert all(plain.values())
    assert plain["variance"].startswith("The limit of |V|·Var along each sweep")


def test_the_manual_lists_every_kind():
    manual = (Path(__file__).parents[3] / "docs/results.md").read_text(encoding="utf-8")
    assert [kind for kind in outputs.KINDS if f"| `{kind}` |" not in manual] == []


def test_a_stage_depends_on_the_kinds_that_are_shown_and_no_other():
    for files in outputs.summary_sources(["clt"]), sources.of_drawing(["clt"], Path()):
        assert {file.stem for file in files if file.parent.name == "outputs"} <= {"clt", "__init__"}
        assert any(file.name == "clt.py" for file in files)


def test_the_table_of_limits_has_the_stated_columns_and_keeps_names(results):
    table = pd.read_csv(results / "tables/asymptotic_variance.csv")
    stated = "study,theta,gamma,statistic,estimator,theory,simulated,mcse,ratio,z"
    assert ",".join(table.columns[:10]) == stated
    assert set(table.statistic) == {AWKWARD}


def test_a_users_estimator_has_a_simulated_limit_that_is_not_judged(results):
    rows = pd.read_csv(results / "tables/asymptotic_variance.csv").query("estimator == @MINE")
    assert set(rows.note) == {"no theory"}
    assert agrees(rows.simulated, rows.mcse, BOUND + (VARIANCE - BOUND) / 4)


@pytest.mark.parametrize("kind", COMPARING)
def test_a_users_estimator_is_in_every_comparison(results, figures, kind):
    for path in results.glob(f"*/toy-{kind}.csv"):
        assert MINE in set(pd.read_csv(path).estimator)
    figure = figures[kind]
    if any(MINE in key for key in keys(figure)):
        look = style.estimator_looks(dataset().estimator.values)[MINE]
        assert look["color"] in {to_hex(line.get_color()) for line in points(figure)}
    else:
        assert any(MINE in axes.get_title().replace("\n", "") for axes in figure.axes)


@pytest.mark.parametrize("kind", outputs.KINDS)
def test_in_a_journals_column_all_text_is_whole_apart_and_labelled(figures, kind):
    with style.theme(COLUMN):
        assert faults(figures[kind]) == []
        shown = " ".join(text for text, _ in texts(figures[kind]))
    assert figures[kind].get_figwidth() == 84 / 25.4
    assert shown.startswith(r"A title of \$5 and \$6")
    assert not re.search(r"\b(b|side)\b|\ba ?=", shown)


def test_every_estimator_has_a_look_of_its_own():
    own = [f"method{number}" for number in range(5)]
    looks = style.estimator_looks([*registry.NAMES, "stochastic(enlargement=2)", *own])
    for part in "color", "marker":
        assert len({look[part] for look in looks.values()}) == len(looks)


@pytest.mark.parametrize("kind", outputs.KINDS)
def test_every_mark_has_a_key_and_the_palette_is_for_estimators(figures, kind):
    figure = figures[kind]
    handles = figure.legends[0].legend_handles
    keyed = {(to_hex(handle.get_color()), handle.get_marker()) for handle in handles}
    parts = ("_", CARETUP, CARETDOWN)  # of the theory's line, and of a bar
    marked = [line for line in points(figure) if line.get_marker() not in parts]
    assert {(to_hex(line.get_color()), line.get_marker()) for line in marked} <= keyed
    looks = style.estimator_looks(dataset().estimator.values)
    for key, handle in zip(keys(figure), handles, strict=True):
        if (colour := to_hex(handle.get_color())) in style.PALETTE:
            assert any(
                key.startswith(label) and look["color"] == colour for label, look in looks.items()
            )


@pytest.mark.parametrize("kind", outputs.KINDS)
def test_rows_beyond_dobrushins_region_are_marked(results, figures, kind):
    for path in results.glob(f"*/toy-{kind}.csv"):
        if "theta" in (table := pd.read_csv(path)):
            assert table.beyond_dobrushin.tolist() == (table.theta == BEYOND).tolist()
    figure = figures[kind]
    shown = [axes.get_title() for axes in figure.axes] + keys(figure)[:-1]
    shown += [text.get_text() for text in figure.texts]
    shown += [tick.get_text() for axes in figure.axes for tick in axes.get_xticklabels()]
    hollow = [line for line in points(figure) if line.get_markerfacecolor() == "white"]
    assert hollow or "†" in "".join(shown)
    assert "γ ≥ 1" in keys(figure)[-1]


def test_the_combined_tables_mark_them_too(results):
    for name in outputs.COMBINED_CAPTIONS:
        table = pd.read_csv(results / f"tables/{name}.csv")
        assert table.beyond_dobrushin.tolist() == (table.theta == BEYOND).tolist()
        lines = (results / f"tables/{name}.tex").read_text().splitlines()
        assert [BEYOND in line for line in lines if "beyond Dobrushin" in line] == [True]


def test_a_chain_that_did_not_ask_is_not_marked(tmp_path):
    write_combined([summary_file(study(replicates=10, largest_gamma=1.2), tmp_path)], tmp_path)
    assert not pd.read_csv(tmp_path / "tables/finite_windows.csv").beyond_dobrushin.any()


def test_theta_is_drawn_in_order_whatever_the_configs(tmp_path):
    summary = summary_of(study(thetas=3, replicates=50).isel(theta=[2, 0, 1]), tmp_path)
    axes = outputs.find("estimators").function(summary)[0].axes[0]
    assert [tick.get_text().split()[0] for tick in axes.get_xticklabels()] == ["0.2", "0.55", "0.9"]


def test_a_repeat_gives_the_same_bytes(results, tmp_path):
    show = ["enlargement", "fields"]
    for path in draw(summary_file(dataset(), tmp_path, show), tmp_path, show):
        assert path.read_bytes() == (results / path.relative_to(tmp_path)).read_bytes(), path
    assert b"CreationDate" not in (tmp_path / "figures/toy-fields.pdf").read_bytes()


def test_the_least_of_studies_can_be_drawn(tmp_path):
    """One θ, one side and one replicate, with no theory, no θ̂ and no interval."""
    least = study(thetas=1, sides=[8], replicates=1, enlargements=[2, 4])
    least["in_span"] = ~least.in_span
    for name in least.data_vars:
        if name.startswith(("limit_", "curve_limit_", "theta_", "p_", "lower", "upper")):
            least[name] = np.nan * least[name]
    written = draw(summary_file(least, tmp_path, outputs.KINDS), tmp_path, outputs.KINDS)
    assert len(written) == sum(len(outputs.files("toy", kind)) for kind in outputs.KINDS)


def test_many_thetas_are_lines_in_a_row_for_each_estimator(tmp_path):
    summary = summary_of(study(thetas=8, replicates=50), tmp_path)
    sheet = outputs.find("misspecified").function(summary)[0]
    assert [row[0].get_title() for row in sheet.rows()] == ["f\nempirical", "f\nefficient"]
    assert keys(sheet.figure)[:2] == ["γ = 0.20", "γ = 0.43"]


def test_a_dataset_of_format_1_redraws(tmp_path):
    summarise(Path(__file__).parents[1] / "datasets/format-1.nc", tmp_path / "summary.nc")
    show = json.loads(load(tmp_path / "summary.nc").attrs["show"])
    draw(tmp_path / "summary.nc", tmp_path, show)
    points = pd.read_csv(tmp_path / "figures/a-variance.csv").dropna(subset="theta")
    assert len(points) == 4
    assert points[["simulated", "mcse", "theory"]].notna().all(axis=None)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_every_table(results, tmp_path):
    body = "\n\n".join(path.read_text() for path in results.glob("tables/*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    (tmp_path / "all.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
