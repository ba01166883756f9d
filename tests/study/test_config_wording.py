"""Names that are also built-in words, and what a slip in a config is told."""

import re
from pathlib import Path

import pytest

from gibbsfield.appearance import Appearance
from gibbsfield.errors import InputError
from gibbsfield.io.column_names import OURS
from gibbsfield.study import config_files
from gibbsfield.study.config import parse
from gibbsfield.study.named.columns import COMBINED
from gibbsfield.study.scheduling.schedule import Schedule

STUDY = {
    "name": "a",
    "model": {"states": [0, 1], "potential": {"b": "x[0]*x[1]"}},
    "theta": {"b": 0.1},
    "statistics": {"f": "x[0]*x[2]"},
    "sides": [8, 16],
    "replicates": 100,
}


@pytest.mark.parametrize(
    ("names", "labels", "shown"),
    [
        (["b"], {"gamma": "$c$"}, "$c$"),
        (["gamma"], {"gamma": "$J$"}, "γ"),
        (["gamma"], {}, "Dobrushin's γ"),
        (["γ"], {}, "Dobrushin's γ"),
        (["b"], {"b": r"$\gamma$"}, "Dobrushin's γ"),
        (["gamma"], {"gamma": "$J$", "builtin.gamma": "$c$"}, "$c$"),
    ],
)
def test_a_built_in_word_never_reads_as_a_name_of_the_users(names, labels, shown):
    assert Appearance(labels=labels, names=names).word("gamma", "γ") == shown


def test_every_combined_column_is_known_as_built_in():
    assert {name.removesuffix("_mcse") for names in COMBINED.values() for name in names} <= OURS


def test_a_name_in_one_study_wins_its_label_in_all_and_raw_tex_is_warned_of(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    model = {"states": [0, 1], "potential": {"gamma": "x[0]*x[1]"}}
    other = STUDY | {"name": "b", "model": model, "theta": {"gamma": 0.1}, "title": "$5 or $6"}
    studies = [STUDY | {"title": r"Near $\beta_c$"}, other]
    config = parse({"studies": studies, "labels": {"gamma": "$J$", "f": r"\hat f"}})
    run = Schedule(config, Path()).run
    assert Appearance(**run.studies["a"].appearance).word("gamma", "γ") == "γ"
    label, title = sorted(set(caplog.messages))
    assert "between $ and $" in label
    assert r"labels: {mine: 'Near $\beta_c$'}" in title


@pytest.mark.parametrize(
    ("study", "top", "message"),
    [
        ({"style": {}}, {}, "studies[a]: unknown key 'style' here; it belongs at the top"),
        ({"font.size": 9}, {}, "it belongs under style"),
        ({}, {"width": 3}, "it belongs in a study, or under style"),
        ({}, {"style": {"labels": {"b": "B"}}}, "style: unknown key 'labels' here; it belongs at"),
        ({}, {"tables": {"t": {"source": "x", "column": "y"}}}, "Or did you mean 'columns'?"),
        ({}, {"tables": {"t": {"source": "x", "percent": True}}}, "as in percent: [coverage]"),
        ({"statistics": {1: "x[0]"}}, {}, "put it in quotes, as in '1'"),
        ({"statistics": {True: "x[0]"}}, {}, "as truth values; put the text in quotes"),
    ],
)
def test_a_key_or_value_out_of_place_gets_its_remedy(study, top, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse({"studies": [STUDY | study]} | top)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        (r'labels: {b: "$\gamma$"}', "use single quotes"),
        (r'labels: {b: "$\xi$"}', "use single quotes"),
        ("labels: {b: $x_{0}$}", "use single quotes"),
        ("statistics: {f: x[0]*x[2]}", "put the expression in quotes"),
    ],
)
def test_text_that_yaml_cannot_read_gets_its_remedy(tmp_path, line, remedy):
    (tmp_path / "a.yaml").write_text(f"seed: 1\n{line}\n")
    with pytest.raises(InputError, match=f"line 2: .*{remedy}"):
        config_files.check_text(tmp_path / "a.yaml")
