"""Names, orders, spaces and the level draw no field again, and give the numbers of a new run."""

import os
import random
import shutil

import numpy as np
import pytest
import xarray as xr
from study.in_process import CHAIN, PLANE, make, make_all, schedule

import gibbsfield as gf
from gibbsfield.errors import InputError
from gibbsfield.study.config import parse
from gibbsfield.study.scheduling.schedule import Schedule

# What the study is: each potential with its θ and its shift, and what is estimated and how.
POTENTIALS = [("x[0]*x[2]", 0.1, 0), ("x[0]", [0.05], 1), ("x[0]*x[1]", [0.2, 0.4], 0.5)]
FITTED = ["x[0]*x[1]", "x[0]"]
STATISTICS = ["x[0]*x[3]", "x[0]+x[1]+x[2]==3", "x[0]*x[1]*x[2]"]
ESTIMATORS = ["efficient", "empirical", "stochastic(enlargement=1)"]
NAMES = ["a", "b", "beta", "θ/1"]  # so few that they are often swapped
# More seeds can be tried with, say, GIBBSFIELD_RESPELLINGS=20.
RESPELLINGS = int(os.environ.get("GIBBSFIELD_RESPELLINGS", "1"))
VARIANTS = {
    "shifted": {"sides": [48], "replicates": 100, "intervals": 1, "show": ["variance", "fields"]},
    "sized": {"sides": [64, 128], "precision": 0.1, "show": [], "estimators": ESTIMATORS[:2]},
}


def written(variant, seed, turn=0):
    """The study in some spelling. Its lists are shuffled by the seed, and then turned so far."""
    order, chance = random.Random(seed), random.Random(f"{seed} {turn}")

    def shuffled(things):
        things = order.sample(things, len(things))
        return things[turn:] + things[:turn]

    def spaced(text):
        return "".join(f"{c} " if c in "[]*+(1" and chance.random() < 0.5 else c for c in text)

    def named(things):
        return dict(zip(chance.sample(NAMES, len(things)), shuffled(things), strict=True))

    potentials = named(POTENTIALS)
    estimators = VARIANTS[variant].get("estimators", ESTIMATORS)
    estimators = [
        chance.choice([each, f"{each}()"]) if each.isalpha() else each for each in estimators
    ]
    study = VARIANTS[variant] | {
        "name": chance.choice(NAMES[:3]),
        "model": {"states": [-1, 1], "potential": {n: spaced(p[0]) for n, p in potentials.items()}},
        "theta": {name: each[1] for name, each in potentials.items()},
        "statistics": {name: spaced(each) for name, each in named(STATISTICS).items()},
        "estimators": [spaced(each) for each in shuffled(estimators)],
        "level": chance.choice([0.8, 0.9, 0.95]),
    }
    if variant == "sized":
        return study | {"fit": {"states": [-1, 1], "potential": named(FITTED)}}
    shift = {name: each[2] for name, each in potentials.items()}
    return study | {"shift": shift, "alpha": shift, "record": ["likelihood_ratio"]}


def pending(folder, study):
    return schedule(folder, study).pending(study.get("name", "a"))


@pytest.mark.parametrize("seed", range(RESPELLINGS))
@pytest.mark.parametrize("variant", VARIANTS)
def test_any_respelling_draws_nothing_and_gives_the_bytes_of_a_new_run(tmp_path, variant, seed):
    first, study, third = (written(variant, seed, turn) for turn in range(3))
    make(tmp_path / "chunks", first)
    shutil.copytree(tmp_path / "chunks/datasets", tmp_path / "dataset/datasets")
    new = make(tmp_path / "new", study).read_bytes()
    # By way of a third spelling, a remade dataset is itself remade.
    for name, steps in ("chunks", [study]), ("dataset", [third, study]):
        folder = tmp_path / name
        for each in steps:
            planned = schedule(folder, each)
            assert not planned.pending(each["name"])
            (made,) = make_all(planned)
            shutil.rmtree(folder / "set_aside", ignore_errors=True)
        assert made.read_bytes() == new
    assert not [file for file in schedule(folder, study).run.stale if "datasets" in file]


def test_every_number_stands_under_its_own_name(tmp_path):
    """Against the public verbs, which know nothing of the jobs' order."""
    study = written("shifted", 3) | {
        "shift": None,
        "show": [],
        "estimators": ESTIMATORS[1::-1],
    }
    dataset = xr.load_dataset(make(tmp_path, study)).isel(theta=1, side=0)
    model = gf.Model(**study["model"])
    theta, statistics = dataset["true_theta"].values, study["statistics"]
    assert model.vector(
        {name: np.max(each) for name, each in study["theta"].items()}
    ) == pytest.approx(theta)
    theory = gf.theory(model, theta, statistics)
    for name in "mean", "gradient", "information":
        np.testing.assert_allclose(dataset[name], theory[name], atol=1e-9)
    bound = dataset["limit_variance"].sel(estimator="efficient")
    np.testing.assert_allclose(bound, theory["var_efficient"])

    rows = np.flatnonzero(dataset["status"].values == 0)[:3]
    fields = gf.sample(model, theta, 48, replicates=512, seed=1)[rows]
    direct = gf.estimate(model, fields, statistics, level=study["level"])
    stored = dataset.isel(replicate=rows).sel(estimator=["empirical", "efficient"])
    np.testing.assert_allclose(stored["estimate"], direct["value"], atol=1e-3)
    np.testing.assert_allclose(stored["theta_hat"], direct["theta"], atol=1e-3)
    for name in "lower", "upper":
        np.testing.assert_allclose(stored[name][:, 0], direct[name][:, 0], atol=1e-9)
    quantile = {0.8: 1.2815516, 0.9: 1.6448536, 0.95: 1.959964}[study["level"]]
    half = stored["theta_upper"] - stored["theta_hat"]
    np.testing.assert_allclose(half, quantile * stored["theta_stderr"], rtol=1e-6)


def test_swapped_names_are_another_theta(tmp_path):
    def study(first, second):
        model = {"states": [-1, 1], "potential": {first: "x[0]", second: "x[0]*x[1]"}}
        return CHAIN | {"model": model, "theta": {"a": 0.1, "b": 0.3}, "intervals": 0}

    make(tmp_path / "old", study("a", "b"))
    assert len(pending(tmp_path / "old", study("b", "a"))) == 2
    new = make(tmp_path / "new", study("b", "a"))
    assert make(tmp_path / "old", study("b", "a")).read_bytes() == new.read_bytes()


def test_studies_with_one_key_share_their_chunks(tmp_path):
    first = CHAIN | {"name": "a", "intervals": 0}
    model = {"states": [-1, 1], "potential": {"J": "x[0] * x[1]", "h": "x[0]"}}
    second = first | {
        "name": "b",
        "model": model,
        "theta": {"h": 0.05, "J": 0.1},
        "replicates": 900,
    }
    config = parse({"results": str(tmp_path / "both"), "studies": [first, second]})
    planned = Schedule(config)
    files = planned.run.studies
    assert files["a"].theory == files["b"].theory
    assert files["a"].replicates.keys() < files["b"].replicates.keys()
    for study, path in zip((first, second), make_all(planned), strict=True):
        assert path.read_bytes() == make(tmp_path / study["name"], study).read_bytes()
    assert Schedule(config).run.studies == files


def test_a_dataset_alone_serves_fewer_figures_and_is_set_aside_once(tmp_path):
    study = CHAIN | {"theta": {"coupling": [0.1, 0.2]}, "show": ["variance"], "intervals": 0}
    make(tmp_path, study)
    shutil.rmtree(tmp_path / "work")
    for change in {"show": []}, {"show": ["qq", "variance"]}, {"title": "A", "check": False}:
        assert schedule(tmp_path, study | change).run.studies["a"].settings is None
    more = study | {"show": ["fields"]}
    assert ["for_figures" in file for file in pending(tmp_path, more)] == [True]
    for change in {}, {"level": 0.5}:
        assert "example" in xr.load_dataset(make(tmp_path, more | change))
    assert len(list(tmp_path.glob("set_aside/datasets/*"))) == 1
    for change in {"replicates": 700}, {"tolerance": 0.01}, {"theta": {"coupling": [0.1, 0.3]}}:
        assert any("theory/" in file for file in pending(tmp_path, more | change))


def test_a_damaged_dataset_is_named_and_not_remade(tmp_path):
    study = CHAIN | {"estimators": ["empirical"], "intervals": 0}
    path = make(tmp_path, study)
    shutil.rmtree(tmp_path / "work")
    estimates = xr.load_dataset(path)["estimate"].values.tobytes()
    path.write_bytes(path.read_bytes().replace(estimates, estimates[::-1]))
    with pytest.raises(OSError, match=r"set_aside/datasets/a-\w+\.nc is damaged"):
        make(tmp_path, study | {"level": 0.9})


@pytest.mark.parametrize(
    ("body", "reads_names"),
    [
        (
            "batch.value('empirical') + len(batch.statistics) + len([*batch.statistics.values()])",
            False,
        ),
        ("batch.value('empirical') + [len(name) for name in batch.statistics]", True),
        ("batch.value('empirical') + batch.model.gamma(dict(field=0, coupling=0))", True),
    ],
)
def test_names_count_where_a_users_code_can_read_them(tmp_path, body, reads_names):
    (tmp_path / "mine.py").write_text(f"def own(batch, a=1, b=2):\n    return {body}\n")

    def chunks(statistics, *estimators):
        study = CHAIN | {"statistics": statistics, "estimators": list(estimators), "intervals": 0}
        return schedule(tmp_path, study).run.studies["a"].replicates

    f, g = STATISTICS[:2]
    before = chunks({"f": f, "g": g}, "mine:own(a=2, b=3)", "empirical")
    assert chunks({"f": f, "g": g}, "empirical", "mine: own(b = 3,a=2)") == before
    assert (chunks({"g": f, "f": g}, "mine:own(a=2, b=3)", "empirical") != before) == reads_names
    assert chunks({"g": g, "f": f}, "mine:own(a=2, b=3)", "empirical") != before


def test_a_users_code_sees_the_configs_order(tmp_path):
    source = "def own(batch):\n    return batch.moments + [10, 20]\n"
    (tmp_path / "mine.py").write_text(source)
    functions = {"pair": "x[0]*x[1]", "site": "x[0]"}
    changes = {"model": {"states": [-1, 1], "potential": functions}, "theta": {"pair": 0.5}}
    study = CHAIN | changes | {"statistics": functions, "estimators": ["mine:own"], "intervals": 0}
    means = xr.load_dataset(make(tmp_path, study))["estimate"].mean("replicate").squeeze()
    np.testing.assert_allclose(means, [10 + np.tanh(0.5), 20], atol=0.05)


def test_one_estimator_in_two_spellings_is_refused(tmp_path):
    twice = ["stochastic(enlargement=1)", "stochastic(enlargement = 1)"]
    with pytest.raises(InputError, match="twice"):
        schedule(tmp_path, PLANE | {"estimators": twice})
