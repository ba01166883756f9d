"""A user's estimators and generators, from a module beside the config."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import optimize
from study.in_process import CHAIN, PLANE, make, schedule

import gibbsfield as gf
from gibbsfield import user_code
from gibbsfield.errors import InputError
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.presentation.tables import asymptotic_variance
from gibbsfield.study.scheduling import public
from gibbsfield.study.summary import load, summarise
from gibbsfield.study.verdict import verdict

EXAMPLE = Path(__file__).parents[2] / "examples/own_methods"
METHODS = """\
import numpy as np
from gibbsfield import Estimate
def jittered(batch, *, size=0.1):
    value = batch.value("empirical")
    return value + size * batch.random.standard_normal(value.shape)

def transposed(batch):
    return batch.value("empirical").T

def broken(batch):
    return batch.value("empirical") + undefined

def late(batch):
    assert batch.fields.shape[1] < 64 or len(batch) < 10, "too long"
    return batch.value("empirical")

def seldom(batch):
    value = batch.value("empirical")
    return Estimate(value, theta=batch.moments if value[0, 0] > 0 else None)

def coins(model, theta, shape, replicates, random):
    return random.choice([-1, 1], (replicates, *shape))

def one_field(model, theta, shape, replicates, random):
    return np.ones(shape)

def zeros(model, theta, shape, replicates, random):
    return np.zeros((replicates, *shape))

def squeezed(batch):
    value = batch.value("empirical")
    return value if batch.fields.shape[1] < 64 else value[:, 0]

def never(batch):
    return np.nan * batch.value("empirical")

def terse(shape):
    return np.ones(shape)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(METHODS)
    return tmp_path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimators": ["mine:transposed"]}, "transposed must give its value as [replicate, stat"),
        ({"estimators": ["mine:broken"]}, "mine.py, line 11: NameError"),
        ({"estimators": ["mine:broken"]}, "estimators: at field=0.05 coupling=0.1, side 64"),
        ({"estimators": ["mine:squeezed"], "sides": [32, 64]}, "side 64: squeezed must give"),
        ({"estimators": ["mine:absent"]}, "has no function 'absent'"),
        ({"estimators": ["theirs:jittered"]}, "theirs.py, which does not exist"),
        ({"generator": "mine:one_field"}, "the shape (64,), where [replicate, *shape] is (2, 64)"),
        ({"generator": "mine:zeros"}, "the value 0, which is no state"),
        ({"generator": "mine:terse"}, "must take model, theta, shape, replicates, random"),
        ({"generator": "coins"}, "studies[a].generator: "),
        ({"generator": "mine:coins", "boundary": "periodic"}, "keyword argument `boundary`"),
        ({"generator": "mine:coins", "record": ["density"]}, "not a generator's"),
    ],
)
def test_a_mistake_is_refused_before_any_job(folder, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        schedule(folder, CHAIN | changes)


def test_an_exception_in_a_job_names_the_line_and_theta(folder):
    study = CHAIN | {"estimators": ["mine:late"], "sides": [32, 64]}
    schedule(folder, study)
    with pytest.raises(InputError, match=r"coupling=0.1, side 64: .*mine.py, line 14.*too long"):
        make(folder, study)


def test_random_methods_give_the_same_bytes_however_the_work_is_divided(folder):
    study = CHAIN | {"generator": "mine:coins", "estimators": ["mine:jittered(size=0.5)"]}
    whole = make(folder, study).read_bytes()
    shutil.rmtree(folder / "work")
    (folder / "datasets/a.nc").unlink()
    assert make(folder, study, chunk_replicates=250).read_bytes() == whole
    with xr.open_dataset(folder / "datasets/a.nc") as dataset:
        assert dataset["estimator"].values.tolist() == ["jittered(size=0.5)"]
        assert len(np.unique(dataset["estimate"])) == study["replicates"]


def test_a_theta_that_only_some_batches_give_stays_with_its_replicates(folder):
    study = CHAIN | {"estimators": ["mine:seldom"], "replicates": 8192, "intervals": 0}
    with xr.open_dataset(make(folder, study, chunk_replicates=3000)) as dataset:
        given = dataset["theta_hat_seldom"].notnull()
        assert 0 < given.mean() < 1
        assert dataset["theta_hat_seldom"].equals(dataset["moments"].where(given))


def test_an_edit_reruns_the_studies_that_use_the_module_and_only_those(folder):
    studies = {
        "estimator": CHAIN | {"estimators": ["mine:jittered"]},
        "generator": CHAIN | {"generator": "mine:coins"},
        "neither": CHAIN,
    }

    def keys():
        return {
            name: schedule(folder, s).run.studies["a"].replicates for name, s in studies.items()
        }

    before = keys()
    (folder / "mine.py").write_text(f"# A comment.\n{METHODS}")
    assert keys() == before
    (folder / "mine.py").write_text(METHODS.replace("size=0.1", "size=0.2"))
    assert [name for name, key in keys().items() if key != before[name]] == [*studies][:2]


def test_a_generators_fields_have_the_models_target_but_not_its_limits(tmp_path):
    """A misread site changes the sign of a product, so E x·y shrinks by (1 − 2·flip)²."""
    shutil.copy(EXAMPLE / "methods.py", tmp_path)
    changes = {"generator": "methods:noisy(flip=0.1)", "theta": {"coupling": 0.8}, "intervals": 0}
    with xr.open_dataset(make(tmp_path, CHAIN | changes)) as dataset:
        assert dataset["target"].item() == pytest.approx(np.tanh(0.8) ** 2)
        assert dataset["limit_variance"].isnull().all()
        values = dataset["estimate"].sel(estimator="empirical").values
        error = values.std() / values.size**0.5
        assert abs(values.mean() - 0.8**2 * dataset["target"].item()) < 4 * error
        assert abs(values.mean() - dataset["target"].item()) > 20 * error


def test_the_coding_estimator_maximises_the_likelihood_of_the_black_sites():
    field = gf.sample("ising", [0.1, 0.2], (24, 24), seed=3).values[0].astype(float)
    black = [(i, j) for i in range(1, 23) for j in range(1, 23) if (i + j) % 2 == 0]
    spins = np.array([field[site] for site in black])
    sums = np.array([field[[i - 1, i + 1, i, i], [j, j, j - 1, j + 1]].sum() for i, j in black])

    def deviance(theta):
        return np.logaddexp(0, -2 * spins * (theta[0] + theta[1] * sums)).sum()

    theta = optimize.minimize(deviance, [0, 0]).x
    coding = user_code.load("methods:coding", EXAMPLE).function
    found = gf.estimate("ising", field, PLANE["statistics"], estimators=[coding])
    expected = gf.theory("ising", theta, PLANE["statistics"])["mean"]
    assert found["value"].item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize(
    ("helper", "on_loading", "on_calling"),
    [
        ("h_dyn.py", "importlib.import_module('h_' + 'dyn')", ""),
        ("h_late.py", "", "importlib.import_module('h_' + 'late')"),
        ("src/h_path.py", "sys.path.insert(0, str(HERE / 'src')); import h_path", ""),
        ("h_run.py", "runpy.run_path(str(HERE / 'h_run.py'))", ""),
        ("pkg/h_rel.py", "from .h_rel import W", ""),
        ("pkg/h_rel.py", "", "from . import h_rel"),
    ],
)
def test_a_helper_is_in_the_key_however_it_is_brought_in(
    tmp_path, monkeypatch, helper, on_loading, on_calling
):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("pkg", "src"):
        (tmp_path / name).mkdir()
    (tmp_path / "pkg/m.py").write_text(
        f"import importlib, pathlib, runpy, sys\nHERE = pathlib.Path(__file__).parents[1]\n"
        f"{on_loading}\ndef e(batch):\n    {on_calling}\n    return batch.value('empirical')\n"
    )

    def key(source):
        (tmp_path / helper).write_text(source)
        return schedule(tmp_path, CHAIN | {"estimators": ["pkg.m:e"]}).run.studies["a"].settings

    assert key("W = 1") == key("W = 1  # the same") != key("W = 0.5")


def test_an_estimator_with_no_values_is_not_given_the_empirical_limit(folder):
    changes = {"estimators": ["empirical", "mine:never"], "sides": [32, 64], "intervals": 0}
    summary = folder / "summary.nc"
    summarise(make(folder, CHAIN | changes | {"show": ["variance"]}), summary)
    table = asymptotic_variance(load(summary)).set_index("estimator")
    assert table.missing_share.tolist() == [0, 1]
    assert table.simulated.isna().tolist() == table.plain.isna().tolist() == [False, True]
    assert table.note["never"] == "mostly no value"
    assert "never (up to 100%)" in verdict([summary]).text
    draw(summary, folder / "drawn", ["variance", "convergence"])


@pytest.mark.parametrize("change", ["more replicates", "chunks deleted", "code edited"])
def test_a_run_starts_by_taking_a_stale_dataset_away_and_keeps_an_only_copy(folder, change):
    study = CHAIN | {"estimators": ["mine:jittered"], "intervals": 0}
    dataset = make(folder, study)
    before = dataset.read_bytes()
    if change == "chunks deleted":
        next(folder.glob("work/studies/a/*/replicates/**/*.npz")).unlink()
    if change == "code edited":
        (folder / "mine.py").write_text(METHODS.replace("size=0.1", "size=0.2"))
    moved = list(public.clear(schedule(folder, study | {"replicates": 700}).run).values())
    assert not dataset.exists()
    assert [file.read_bytes() for file in moved] == (
        [] if change == "more replicates" else [before]
    )
