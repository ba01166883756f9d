"""The config's labels and style: the forms they take, and what is refused."""

import json

import pytest

from gibbsfield.appearance import Appearance, pieces
from gibbsfield.errors import InputError
from gibbsfield.style_settings import Style


def appearance(style=None, labels=None, folder="."):
    return Appearance.of(Style.model_validate(style), labels, folder=folder)


@pytest.mark.parametrize("width", [84 / 25.4, "84mm", "8.4 cm", "239.003pt", "3.30709in"])
def test_widths_take_units(width):
    assert appearance({"width": width}).width == pytest.approx(84 / 25.4, rel=1e-5)


def test_a_style_file_is_read_in_and_overridden(tmp_path):
    file = tmp_path / "journal.mplstyle"
    file.write_text('font.size: 8  # points\n\ntext.color: "#101010"\nlines.linewidth : 2\n')
    entries = {"file": ["ggplot", file.name], "font": {"size": 9}, "rc": {"axes.grid": False}}
    found = appearance(entries, folder=tmp_path)
    assert found.settings["font.size"] == 9
    assert found.settings["text.color"] == "#101010"
    assert found.settings["axes.facecolor"] == "E5E5E5"
    assert found.settings["axes.grid"] is False
    assert Appearance(**json.loads(found.model_dump_json())) == found
    assert Style.model_validate(entries).files(tmp_path) == [file]
    assert appearance(file.name, folder=tmp_path).settings["lines.linewidth"] == "2"


@pytest.mark.parametrize(
    ("style", "labels", "message"),
    [
        ("absent.mplstyle", {}, "not a file"),
        ("gplot", {}, "did you mean 'ggplot'"),
        ({"font.sise": 9}, {}, "did you mean 'font.size'"),
        ({"widht": 3}, {}, "did you mean 'width'"),
        ({"font.size": "big"}, {}, "font.size cannot be"),
        (None, {"a": r"$\betta$"}, "label of 'a'.*betta"),
        (None, {"a": "$5"}, "no partner"),
        (None, {"a": "$\beta$"}, "single quotes"),
    ],
)
def test_faults_are_named(style, labels, message):
    with pytest.raises(InputError, match=message):
        appearance(style, labels)


@pytest.mark.parametrize("width", [84, "84 px", "-3", "wide", True])
def test_bad_widths_are_refused(width):
    with pytest.raises(ValueError, match="width"):
        Style.model_validate({"width": width})


def test_labels_reach_into_theta_and_settings():
    labels = {"coupling": r"$\beta$", "methods:mixed": "Mix", "weight": "$w$", "a(n = 4)": "A4"}
    label = appearance(labels=labels).label
    assert label("field=0 coupling=0.2") == r"field=0 $\beta$=0.2"
    assert label("mixed(weight=0.25)") == "Mix($w$=0.25)"
    assert label("a(n=4)") == "A4"
    assert label("a(n=5)") == "a(n=5)"
    assert pieces(label("$5 or $6")) == ["$5 or $6"]
    assert pieces(label("coupling=1")) == ["", r"\beta", "=1"]
