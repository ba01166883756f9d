from itertools import product
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from study.in_process import CHAIN, PLANE, make, schedule

import gibbsfield as gf
from gibbsfield.errors import InputError
from gibbsfield.io.provenance import FORMAT_VERSION
from gibbsfield.study import gain_surface, gather, records
from gibbsfield.study.dataset import open_study
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.summary import summarise
from gibbsfield.windows.fields import Fields
from gibbsfield.windows.window import Window

INTERVAL = {"states": {"interval": [0, 1]}, "potential": {"field": "x[0]", "coupling": "x[0]*x[1]"}}


@pytest.mark.parametrize(
    "study",
    [
        PLANE | {"window": {"mask": "disc", "missing": 0.1}, "intervals": 1},
        PLANE | {"model": "potts", "theta": {"coupling": 0.1}, "intervals": 1},
        CHAIN | {"estimators": ["pseudo", "plugin", "stochastic(enlargement=1)"], "intervals": 1},
        CHAIN | {"model": INTERVAL, "record": ["density"]},
    ],
    ids=["mask", "potts", "random estimator", "continuous"],
)
def test_the_bytes_do_not_depend_on_the_chunks(tmp_path, monkeypatch, study):
    monkeypatch.setattr(gather, "_WRITTEN_ROWS", 256)
    whole, cut = make(tmp_path / "a", study), make(tmp_path / "b", study, chunk_replicates=550)
    assert whole.read_bytes() == cut.read_bytes()
    with xr.open_dataset(whole) as dataset:
        assert np.isfinite(dataset["estimate"]).all()


def test_replicates_are_what_the_public_verbs_give(tmp_path):
    study = PLANE | {"sides": [16, 12], "replicates": [600, 100], "intervals": 1}
    with xr.open_dataset(make(tmp_path, study, chunk_replicates=250)) as dataset:
        assert all("long_name" in variable.attrs for variable in dataset.variables.values())
        assert dataset["estimate"].count("replicate")[0, :, 0, 0].values.tolist() == [100, 600]
        assert dataset["stderr"].count("replicate")[0, :, 0, 0].values.tolist() == [100, 512]
        rows, stored = [0, 250, 599], dataset.isel(theta=0).sel(side=16)
        fields = gf.sample("ising", [0.05, 0.1], (16, 16), replicates=600, seed=1)[rows]
        direct = gf.estimate("ising", fields, study["statistics"])
        apart = abs(stored["estimate"][rows] - direct["value"].values) / direct["stderr"].values
        assert apart.max() < 0.02
        by_hand = (fields.values[:, :-1, :-1] * fields.values[:, 1:, 1:]).mean(axis=(1, 2))
        np.testing.assert_allclose(stored["estimate"][rows, 0, 0], by_hand, atol=1e-14)
        theory = gf.theory("ising", [0.05, 0.1], study["statistics"])
        assert stored["limit_variance"].sel(estimator="efficient") == theory["var_efficient"]


def test_a_replicate_with_no_fit_keeps_its_empirical_value(tmp_path):
    study = CHAIN | {"theta": {"coupling": 1.5}, "sides": [8], "intervals": 0}
    with xr.open_dataset(make(tmp_path, study)) as dataset:
        failed = dataset["status"].values >= 2
        values = dataset["estimate"].values[failed]
        assert failed.sum() > 100
        np.testing.assert_array_equal(values[:, 0], values[:, 1])
        assert np.isfinite(values).all()


def test_a_shift_moves_the_fields_and_their_target(tmp_path):
    study = CHAIN | {"shift": {"coupling": 4}, "replicates": 2000, "intervals": 0}
    with xr.open_dataset(make(tmp_path, study)) as dataset:
        values = dataset["estimate"].sel(estimator="empirical").values
        error = values.std() / values.size**0.5
        assert abs(values.mean() - dataset["target"].item()) < 4 * error
        assert abs(values.mean() - dataset["mean"].item()) > 20 * error


def test_the_likelihood_ratio_is_that_of_the_window():
    """Against the marginal law of seven sites of a long ring, by matrix powers."""
    model, theta, alpha, n = gf.ising(1), np.array([0.2, 0.4]), np.array([-1.0, 0.5]), 7
    codes = np.array(list(product([0, 1], repeat=n)), np.uint8)

    def law(field, coupling):
        spins = np.array([-1, 1])
        weights = np.exp(field * spins[:, None] + coupling * np.outer(spins, spins))
        rest = np.linalg.matrix_power(weights, 200)[codes[:, -1], codes[:, 0]]
        mass = weights[codes[:, :-1], codes[:, 1:]].prod(axis=1) * rest
        return mass / mass.sum()

    found = records.likelihood_ratio(model, theta, alpha, n)(
        Fields(codes, (-1.0, 1.0), Window((n,)))
    )
    expected = np.log(law(*(theta + alpha / n**0.5)) / law(*theta))
    np.testing.assert_allclose(found["log_likelihood_ratio"], expected, atol=1e-10)
    assert abs(law(*theta) @ found["linear_term"]) < 1e-10


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_datasets_of_every_release_still_open_and_redraw(tmp_path, version):
    path = Path(__file__).with_name("datasets") / f"format-{version}.nc"
    with open_study(path) as dataset:
        assert dataset.attrs["format_version"] == version
        assert dataset["estimate"].dims[:3] == ("theta", "side", "replicate")
        assert np.isfinite(dataset["estimate"]).all()
    summarise(path, tmp_path / "summary.nc", ["convergence"])
    assert len(draw(tmp_path / "summary.nc", tmp_path, ["convergence"])) == 3


def test_a_later_format_and_a_foreign_file_are_refused(tmp_path):
    xr.Dataset(attrs={"study": "a", "format_version": 99}).to_netcdf(tmp_path / "later.nc")
    xr.Dataset().to_netcdf(tmp_path / "foreign.nc")
    for name, message in {"later": "upgrade", "foreign": "not the dataset", "no": "read"}.items():
        with pytest.raises(InputError, match=message):
            open_study(tmp_path / f"{name}.nc")


def test_curves_and_the_gain_map_hold_the_theory_at_their_own_points(tmp_path, monkeypatch):
    monkeypatch.setattr(gain_surface, "_MOST_NODES", 0)  # the first nodes, and no more
    shown = {"show": ["variance", "gain_map", "fields"], "estimators": ["empirical"]}
    study = PLANE | shown | {"theta": {"field": 0.05, "coupling": [0.2, 0.1]}, "intervals": 0}
    with xr.open_dataset(make(tmp_path, study)) as dataset:
        assert all("long_name" in variable.attrs for variable in dataset.variables.values())
        assert (np.diff(dataset["curve_position"]) > 0).all()
        between = dataset.isel(curve=5)
        theory = gf.theory("ising", [0.05, between["curve_position"]], study["statistics"])
        assert between["curve_mean"].item() == pytest.approx(theory["mean"].item(), rel=1e-3)
        cell = dataset.isel(gain_y=96, gain_x=64)
        theory = gf.theory("ising", [cell["gain_y"], cell["gain_x"]], study["statistics"])
        gain = theory["var_empirical"] / theory["var_efficient"]
        assert cell["map_gain"].item() == pytest.approx(gain.item(), rel=0.01)
        assert set(np.unique(dataset["example"])) == {-1, 1}


def test_a_large_offset_costs_no_precision(tmp_path):
    """In single precision, estimates near 100,000 have steps of 0.008: half their spread here."""
    statistics = {"f": "x[0]*x[2]", "shifted": "100000 + x[0]*x[2]"}
    study = CHAIN | {"statistics": statistics, "sides": [4096], "intervals": 1}
    with xr.open_dataset(make(tmp_path, study)) as dataset:
        empirical = dataset.sel(estimator="empirical")
        for name in ("estimate", "lower", "upper"):
            plain, shifted = empirical[name].transpose("statistic", ...)
            np.testing.assert_allclose(shifted - 100000, plain, atol=1e-6)
        plain, shifted = dataset["estimate"].var("replicate").transpose("statistic", ...)
        np.testing.assert_allclose(shifted, plain, rtol=1e-3)


def test_a_longer_study_keeps_its_replicates_and_equals_a_fresh_one(tmp_path):
    first = xr.load_dataset(make(tmp_path / "grown", CHAIN))
    longer = CHAIN | {"replicates": [700, 1500], "sides": [32, 64]}
    grown = make(tmp_path / "grown", longer)
    assert grown.read_bytes() == make(tmp_path / "fresh", longer).read_bytes()
    kept = xr.load_dataset(grown).sel(side=[64]).isel(replicate=slice(600))
    np.testing.assert_array_equal(kept["estimate"], first["estimate"])


def test_a_model_file_is_stored_as_it_was_when_the_run_began(tmp_path):
    file = tmp_path / "model.yaml"
    file.write_text("states: [-1, 1]\npotential: {field: 'x[0]', coupling: 'x[0]*x[1]'}")
    study = CHAIN | {"model": str(file)}
    settings = next(iter(schedule(tmp_path, study).run.settings.values()))
    assert list(settings["config"]["model"]["potential"]) == ["field", "coupling"]
    make(tmp_path, study)
    assert not schedule(tmp_path, study).pending("a")
    file.write_text(file.read_text().replace("x[1]", "x[2]"))
    assert schedule(tmp_path, study).pending("a")
