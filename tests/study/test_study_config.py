import json
import re
from pathlib import Path

import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.errors import InputError
from gibbsfield.study import config_files, parameters, predictions, sweeps
from gibbsfield.study.config import Ray, parse
from gibbsfield.study.plan import plan
from gibbsfield.study.scheduling.schedule import Schedule

STUDY = {
    "name": "a",
    "model": "ising",
    "theta": {"coupling": [0.1]},
    "statistics": {"f": "x[0,0]*x[1,1]"},
    "sides": [8, 16],
    "replicates": 100,
}
CONTINUOUS = {"states": {"interval": [0, 1]}, "potential": {"coupling": "x[0,0]*x[0,1]"}}


ORDER_11 = {"states": [-1, 1], "potential": {"coupling": "x[0]*x[11]"}}
CUBIC = {"statistics": {"f": "x[0,0,0]"}, "theta": {"coupling": 0.05}}
BEYOND = {"beyond_dobrushin": True}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(**changes):
    return Schedule(parse({"studies": [STUDY | changes]})).designs["a"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"replicats": 5}, "studies[a]: unknown key 'replicats'; did you mean 'replicates'?"),
        ({"window": {"row": 3}}, "studies[a].window: unknown key 'row'"),
        ({"theta": {"direction": {"coupling": 1}, "gama": [0.3]}}, "did you mean 'gamma'?"),
        ({"theta": {"direction": {"coupling": 1}}}, "the key 'gamma' is missing"),
        ({"theta": {"cupling": [0.1]}}, "studies[a].theta: unknown parameter 'cupling'"),
        ({"theta": {"coupling": []}}, "studies[a].theta.coupling: "),
        ({"theta": {"coupling": [float("nan")]}}, "studies[a].theta.coupling[0]: "),
        ({"theta": {"coupling": [0.3]}}, "field=0 coupling=0.3 has γ = 1.074"),
        ({"theta": {"direction": {"coupling": 1}, "gamma": 1.2}}, "has γ = 1.2"),
        ({"theta": {"direction": {"field": 1}, "gamma": 0.5}}, "never has γ = 0.5"),
        ({"theta": {"direction": {"field": 0}, "gamma": 0.5}}, "the direction is zero"),
        ({"shift": {"coupling": 2}}, "to which shift moves a point at side 8"),
        ({"statistics": {"f": "x[0,0]*"}}, "studies[a].statistics.f: "),
        ({"statistics": {"f": "x[0,0]", "g": "x[0]"}}, "studies[a].statistics.g: "),
        ({"statistics": {"wide": "x[0,0]*x[0,8]"}}, "'wide' fits nowhere on the window (8, 8)"),
        ({"model": "isnig"}, "studies[a].model: unknown family"),
        ({"fit": "potts"}, "studies[a].fit: "),
        ({"estimators": ["eficient"]}, "studies[a].estimators: unknown estimator"),
        ({"model": CONTINUOUS, "estimators": ["stochastic"]}, "needs finite states"),
        ({"replicates": [1000, 100, 10]}, "one for each of sides"),
        ({"sides": [8, 8]}, "sides lists a value twice"),
        ({"intervals": "some"}, "studies[a].intervals: give a number"),
        ({"name": "../a"}, ".name: "),
        ({"show": ["varience"]}, "cannot show 'varience'"),
        ({"show": ["lan"]}, "lan needs record: [likelihood_ratio]"),
        ({"record": ["likelihood_ratio"], "alpha": {"field": 1}}, "d = 1"),
        ({"record": ["density"]}, "studies[a].record: "),
        ({"replicates": 1}, "replicates must be 2 to"),
        ({"replicates": "1.5e0"}, "studies[a].replicates"),
        ({"sides": [True]}, "truth values"),
        ({"sides": [3001], "boundary": "periodic"}, "side 3001: a field of shape (3001, 3001)"),
        ({"model": ORDER_11, "statistics": {"f": "x[0]"}, "sides": [64]}, "a chain of order 11"),
        (CUBIC | {"tolerance": 1e-6}, "more than ten hours"),
        (BEYOND | {"theta": {"coupling": 0.6}}, "beyond_dobrushin: at field=0 coupling=0.6"),
        (BEYOND | {"model": CONTINUOUS, "theta": {"coupling": 9}}, "no exact draw is in reach"),
    ],
)
def test_a_fault_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checked(**changes)


def test_two_studies_cannot_share_a_name():
    with pytest.raises(InputError, match="used twice"):
        parse({"studies": [STUDY, STUDY | {"name": "A"}]})


def test_a_chain_may_have_any_gamma():
    design = checked(statistics={"f": "x[0]*x[2]"}, theta={"coupling": 2}, show=[])
    assert design.model.dim == 1
    assert design.gamma[0.0, 2.0] > 0.99


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("gamma", [1e-4, 0.3, 0.95])
def test_a_ray_meets_the_closed_form_of_gamma(sign, gamma):
    (point,) = sweeps.points(gf.ising(), Ray(direction={"coupling": 7 * sign}, gamma=[gamma]))
    assert 1 <= sign * point.theta[1] / (np.arctanh(gamma / 2) / 2) < 1.001


def test_a_ray_stops_at_its_first_crossing():
    model, direction = gf.ising(), np.array([8.0, 1.0])
    (point,) = sweeps.points(model, Ray(direction={"field": 8, "coupling": 1}, gamma=[0.2]))
    gammas = [model.gamma(share * np.array(point.theta)) for share in np.linspace(0, 0.99, 50)]
    assert max(gammas) < 0.2 <= model.gamma(point.theta)
    assert model.gamma(direction) < 0.2, "the field should bring γ back down"


def test_sweeps_that_meet_share_the_point_but_keep_their_lines():
    design = checked(theta=[{"coupling": [0, 0.1]}, {"field": [0, 0.2, 0.4]}])
    labels = [parameters.label(design.model, point.theta) for point in design.points]
    assert labels[:3] == ["field=0 coupling=0", "field=0 coupling=0.1", "field=0.2 coupling=0"]
    assert len(labels) == 4
    lines = [point.sweep for point in design.swept_points]
    assert lines == ["coupling at field=0"] * 2 + ["field at coupling=0"] * 3


def test_a_study_may_ask_to_go_beyond_dobrushins_region():
    design = checked(theta={"coupling": 0.3}, **BEYOND)
    assert design.is_beyond_dobrushin((0.0, 0.3))


def test_beyond_the_region_the_theory_must_converge(monkeypatch):
    monkeypatch.setattr(predictions, "predict", lambda *arguments: {"mean": np.array([np.nan])})
    with pytest.raises(InputError, match=r"does not converge at field=0 coupling=0\.3"):
        checked(theta={"coupling": 0.3}, **BEYOND)


def test_counts_may_be_written_with_an_exponent():
    study = parse({"studies": [STUDY | {"replicates": "1e5", "intervals": "1e3"}]}).studies[0]
    assert (study.replicates, study.intervals) == ([100_000], 1000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("studies:\n  - name: a\n    model: ising\n    name: b", "line 4: the key 'name' stands"),
        ("studies: [{statistics: {d: 'x[0]', 'd': 'x[1]'}}]", "the key 'd' stands twice"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' stands twice"),
        ('{"seed": 1,\t"seed": 2}', "the key 'seed' stands twice"),
        ("studies: [{sides: [016]}]", "YAML reads 016 as 14"),
        ("chunk_seconds: 1:30", "YAML reads 1:30 as 90"),
        ("- seed", "must hold keys"),
        ("seed: [1", "line 1"),
    ],
)
def test_yaml_that_would_lose_or_change_a_value_is_refused(text, message):
    Path("a.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        plan([Path("a.yaml")])


def test_yaml_may_merge_and_repeat_what_it_has_named():
    Path("a.yaml").write_text("a: &a {b: 0, c: '016', d: 0.5}\ne: {<<: *a, b: 1}\nf: *a")
    assert config_files.merged([Path("a.yaml")])["e"] == {"b": 1, "c": "016", "d": 0.5}


def test_plan_merges_its_files_and_keys_as_snakemake_does():
    Path("a.yaml").write_text(json.dumps({"studies": [STUDY | {"replicates": 1024}]}))
    Path("b.yaml").write_text("chunk_replicates: 512")

    def jobs(*arguments):
        return int(plan(*arguments).splitlines()[1].split()[3])

    whole = jobs([Path("a.yaml")])
    assert jobs([Path("a.yaml"), Path("b.yaml")]) == whole + 3
    assert jobs([Path("a.yaml")], config_files.changes(["chunk_replicates=512"])) == whole + 3
    with pytest.raises(InputError, match="nothing to run"):
        plan([Path("b.yaml")])


def test_results_may_lie_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    run = Schedule(parse({"results": "~/out", "studies": [STUDY]})).run
    assert run.results == str(tmp_path / "out")


def test_a_path_that_cannot_be_used_is_refused_by_name():
    np.save("map {v2}.npy", np.ones((8, 8)))
    analysis = {"name": "a", "path": "map {v2}.npy", "model": "ising"}
    with pytest.raises(InputError, match=re.escape("analyses[a]: Snakemake gives { a meaning")):
        Schedule(parse({"analyses": [analysis | {"statistics": STUDY["statistics"]}]}))
    with pytest.raises(InputError, match="results: Snakemake gives"):
        Schedule(parse({"results": "out{1}", "studies": [STUDY]}))
    Path("file").touch()
    with pytest.raises(InputError, match="file is not a folder"):
        Schedule(parse({"results": "file/a", "studies": [STUDY]}))
