"""What `labels`, `style` and `title` do to figures, and what no order in the config may do."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib import rc_context
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties
from study.outputs.legibility import faults, texts
from study.outputs.synthetic import on_grid, study, summary_file

from gibbsfield import style
from gibbsfield.appearance import Appearance
from gibbsfield.estimators.base import Traits
from gibbsfield.study import outputs
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.presentation.error_bars import add_arrowheads
from gibbsfield.study.presentation.looks import theta_looks
from gibbsfield.study.presentation.sheet import Sheet, _places
from gibbsfield.study.presentation.words import WORDS, misspelt
from gibbsfield.study.summary import load
from gibbsfield.style import lettering, palette
from gibbsfield.style_settings import Style

MANUAL = (Path(__file__).parents[3] / "docs/figures.md").read_text(encoding="utf-8")
LABELS = {"b": r"$\beta$", "f": "$x_0 x_1$", "efficient": "Best"}
OWN = """
import matplotlib.pyplot as plt
from gibbsfield.style import label

def own(study):
    figure, axes = plt.subplots()
    axes.set_xlabel(label("b"))
    return figure
"""


def appearance(settings=None, labels=None, title=""):
    return Appearance.of(Style.model_validate(settings), labels, title)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A 2×3 grid, with nothing in order."""
    toy = study(thetas=6, sides=(64, 16, 32), replicates=50)
    grid = on_grid(toy, [0.3, -1], [0.4, -0.2, 0.2])
    return summary_file(grid, tmp_path_factory.mktemp("grid"), ["theta_covariance", "qq"])


def test_a_pdf_has_the_width_and_fonts_asked_whatever_else_the_style_says(path, tmp_path):
    (tmp_path / "styled.py").write_text(OWN)
    settings = {"width": "84mm", "font.size": 9, "savefig.bbox": "tight", "pdf.fonttype": 3}
    asked = appearance(settings, LABELS, "A title")
    draw(path, tmp_path, ["estimators", "styled:own"], folder=tmp_path, appearance=asked)
    for name in "estimators", "own":
        pdf = (tmp_path / f"figures/toy-{name}.pdf").read_bytes()
        points = float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1])
        assert points * 25.4 / 72 == pytest.approx(84, abs=1e-6)
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf
    assert r"Best" in (tmp_path / "tables/toy-estimators.tex").read_text()
    for table in tmp_path.glob("*/toy-estimators.csv"):
        assert set(pd.read_csv(table).estimator) == {"empirical", "efficient"}


def test_text_has_the_size_asked_and_sweeps_are_in_order(path):
    with style.theme(appearance({"font.size": 9}, LABELS)), np.errstate(all="ignore"):
        sheet = outputs.find("variance").function(load(path))[0]
        assert faults(sheet.figure) == []
    titles = [axes.get_title() for axes in sheet.axes]
    assert titles == [f"$\\beta$ at a = {a}\n$x_0 x_1$" for a in ("−1", "0.3")]
    strip = sheet.strips[0]
    parts = [sheet.axes[0].title, strip.xaxis.label, *strip.get_xticklabels()]
    assert {text.get_fontsize() for text in parts + sheet.figure.legends[0].get_texts()} == {9}


@pytest.mark.parametrize("kind", ["theta_covariance", "convergence", "mse_ratio"])
def test_lines_run_from_left_to_right(path, kind):
    with style.theme(), np.errstate(all="ignore"):
        sheet = outputs.find(kind).function(load(path))[0]
    joined = [line for line in sheet.axes[0].lines if line.get_marker() != "None"]
    assert joined
    assert all((np.diff(line.get_xdata()) > 0).all() for line in joined)


@pytest.mark.parametrize("kind", ["variance", "estimators", "convergence", "mse_ratio"])
def test_one_huge_bar_runs_off_its_panel_and_leaves_the_axis_alone(path, kind):
    def panel(summary):
        with style.theme(), np.errstate(all="ignore"):
            axes = outputs.find(kind).function(summary)[0].axes[0]
            drawn = len(axes.lines)
            add_arrowheads(axes)
        return np.ptp(axes.get_ylim()), len(axes.lines) - drawn

    summary = load(path).isel(theta=[0])
    height, _ = panel(summary)
    summary["mcse"].loc[{"estimator": "efficient"}] = summary["gain_mcse"][:, 0] = 1e5
    spoilt_height, arrowheads = panel(summary)
    assert spoilt_height < 1.5 * height
    assert arrowheads >= 2


@pytest.mark.parametrize(("rows", "columns", "most"), [(3, 3, 2), (1, 3, 2), (5, 4, 3), (2, 7, 4)])
def test_a_grid_too_wide_keeps_the_meaning_of_its_rows(rows, columns, most):
    places = _places(rows * columns, columns, most, is_table=True)
    assert len(set(places)) == len(places)
    assert max(column for _, column in places) < most
    lines = {}
    for panel, (line, _) in enumerate(places):
        lines.setdefault(line, []).append(divmod(panel, columns))
    for panels in lines.values():  # They share a row of the grid, or a column.
        assert 1 in {len(set(each)) for each in zip(*panels, strict=True)}


def test_the_look_of_a_theta_is_no_estimators_and_ignores_the_configs_order(path):
    summary = load(path)
    looks, keys = theta_looks(summary)
    assert list(theta_looks(summary.isel(theta=slice(None, None, -1)))[1].items()) == [
        *keys.items()
    ]
    colours = {to_hex(look["color"]) for look in looks.values()}
    assert len(colours) == 6
    assert not colours & {*palette.PALETTE, *palette.EXTRA_COLOURS}


def test_an_estimator_has_one_look_in_every_study_and_order():
    everyone = ["efficient", "stochastic(enlargement=2)", "stochastic(enlargement=4)", *"abcd"]
    with style.theme(Appearance.of(estimators=everyone)):
        looks = style.estimator_looks(everyone)
        assert style.estimator_looks(everyone[::-1]) == looks
        assert all(style.estimator_looks([one]) == {one: looks[one]} for one in everyone)
    assert len({look["color"] for look in looks.values()}) == len(everyone)
    chosen = style.estimator_looks(["mine(n=2)"], lambda _: Traits(colour="teal", marker="*"))
    assert chosen == {"mine(n=2)": {"color": "teal", "marker": "*"}}


def test_a_long_formula_gets_a_wider_column_and_the_check_sees_one_too_long(path):
    def titled(terms):
        with style.theme(appearance({"width": "84mm"})):
            sheet = Sheet(load(path), ["$" + "+".join(["x_{01}"] * terms) + "$"] * 2, {})
            return faults(sheet.figure), len({axes.get_position().x0 for axes in sheet.axes})

    assert titled(2) == ([], 2)
    assert titled(8) == ([], 1)
    assert "cut off" in titled(20)[0][0]


def test_wrapping_keeps_formulas_dollars_and_every_letter():
    text = r"a_long_name_of_a_statistic costs \$5 at $\beta + 1$ = 0.25"
    font = FontProperties(size=9)
    wrapped = lettering.wrap(text, font, 0.9, most_lines=9)
    assert lettering.length(wrapped, font) <= 0.9
    assert r"$\beta + 1$ = 0.25" in wrapped
    assert re.sub(r"\s", "", wrapped) == text.replace(" ", "")


def test_for_latex_only_a_labels_formula_is_left_as_it_is():
    with style.theme(appearance(labels={"b": r"5% of $\beta_1$"})), rc_context({"text.usetex": 1}):
        assert style.label("b") == r"5\% of $\beta_1$"
        assert style.label("$a_1$") == r"\char36{}a\_1\char36{}"
        assert not any("U+" in style.typeset(text) for text in WORDS.values())


def test_signs_that_computer_modern_misplaces_are_set_as_mathematics():
    with style.theme(appearance({"font.family": "serif", "font.serif": "cmr10"})):
        assert style.label("|a| ± $5") == r"${|}$a${|}$ ${\pm}$ \$5"


def test_only_a_near_miss_is_taken_for_a_misspelt_key():
    names = ["coupling", "state1", "mixed(weight=0.5)"]
    sound = ["coupling", "state7", "weight", "methods:mixed", "pseudo", "side", "mcse", "my column"]
    assert misspelt(sound, names) == []
    found = misspelt(["couplng", "Efficient", "mixd"], names)
    assert [warning.split("'")[-2] for warning in found] == ["coupling", "efficient", "mixed"]


def test_a_font_that_is_not_installed_is_named():
    assert "Nonesuch" in appearance({"font.family": "Nonesuch"}).missing_fonts()[0]
    assert appearance({"font.family": "STIXGeneral"}).missing_fonts() == []


def test_the_manual_lists_every_word_and_its_recipe_is_legible(path):
    assert [key for key in WORDS if f"`{key}`" not in MANUAL] == []
    recipe = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)[0])
    with style.theme(appearance(recipe["style"], recipe["labels"])), np.errstate(all="ignore"):
        figure = outputs.find("qq").function(load(path))[0].figure
        assert faults(figure) == []
        assert any(recipe["labels"]["efficient"] in text for text, _ in texts(figure))
