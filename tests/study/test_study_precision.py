"""A study that asks for a precision gets it, whatever its jobs, and at a bounded cost."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from study.in_process import make, schedule

from gibbsfield.errors import InputError
from gibbsfield.study import archive, runner, sizing, summary
from gibbsfield.study.verdict import verdict

STUDY = {
    "model": "ising",
    "theta": {"coupling": [0, 0.4]},  # At 0 the bound vanishes.
    "statistics": {"f": "x[0]*x[2]"},
    "sides": [128, 1024],
    "precision": 0.01,
    "show": [],
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    summary.summarise(make(folder, STUDY), folder / "summary.nc")
    return folder


@pytest.fixture
def copied(made, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return tmp_path


def drawn(folder):
    """The number of replicates in all the chunks."""
    total = 0
    for file in folder.glob("work/studies/a/*/replicates/*/*.npz"):
        with archive.opened(file) as entries:
            chunk = entries.chunk
        ranges = [part for theta in chunk.thetas for part in chunk.drawn.get(theta, chunk.ranges)]
        total += sum(part.stop - part.start for part in ranges)
    return total


def test_the_least_precise_limit_is_about_as_precise_as_asked(made):
    found = summary.load(made / "summary.nc")
    worst = (found.mcse / found.simulated).where(~found.out_of_reach).isel(theta=1).max()
    # A pilot of 1024 replicates forecasts an error to within some 5%, and aims at 0.9.
    assert 0.7 < worst / STUDY["precision"] < 1.1


def test_a_vanishing_bound_takes_no_more_work_and_is_reported(made):
    found = summary.load(made / "summary.nc")
    assert found.out_of_reach.squeeze().values.tolist() == [[False, True], [False, False]]
    assert (found.replicates[0] <= found.replicates[1]).all()
    passed, text = verdict([made / "summary.nc"])
    assert passed
    assert "out of reach for 1 of the limits" in text


def test_small_jobs_and_an_interruption_give_the_same_bytes(made, tmp_path):
    whole = (made / "datasets/a.nc").read_bytes()
    assert make(tmp_path, STUDY, chunk_replicates=400).read_bytes() == whole
    assert drawn(tmp_path) == drawn(made)
    lost, *others = sorted(tmp_path.glob("work/studies/a/*/replicates/*0.4/*.npz"))
    assert others
    lost.unlink()
    (tmp_path / "datasets/a.nc").unlink()
    assert make(tmp_path, STUDY).read_bytes() == whole
    assert drawn(tmp_path) == drawn(made)


def test_a_tighter_precision_draws_only_what_is_new(copied, tmp_path_factory):
    tighter = STUDY | {"precision": 0.006}
    before = drawn(copied)
    dataset = make(copied, tighter)
    assert before < drawn(copied) == xr.load_dataset(dataset).replicates.sum()
    assert dataset.read_bytes() == make(tmp_path_factory.mktemp("fresh"), tighter).read_bytes()
    assert not schedule(copied, STUDY).pending("a")


def test_a_finished_study_plans_the_jobs_that_made_it_and_needs_none(copied, tmp_path_factory):
    fresh = schedule(tmp_path_factory.mktemp("fresh"), STUDY).run.studies["a"]
    assert schedule(copied, STUDY).run.studies["a"].replicates == fresh.replicates
    shutil.rmtree(copied / "work")
    assert not schedule(copied, STUDY).pending("a")


def test_work_follows_the_pilots_noise_up_to_the_cap(tmp_path):
    design = schedule(tmp_path, STUDY | {"precision": 0.002}).designs["a"]
    theta = design.thetas[1]
    pilots = [runner.Scenario(design, theta, side).forecast(512, 0.002) for side in design.sides]

    def sized(noise):
        """The work beside a typical θ's, and whether any limit is out of reach."""
        # The pilots keep their own errors, by which the extrapolation's error is judged.
        noisy = [
            replace(
                each, per_replicate=noise * each.per_replicate, replicates=noise * each.replicates
            )
            for each in pilots
        ]
        size = sizing.size(design, theta, design.target, noisy, dict.fromkeys(design.sides, 1))
        return size.counts[1024] / design.counts(theta)[1024], np.any(size.out_of_reach)

    usual, missed = sized(1)
    assert 0.5 < usual < 2
    assert not missed
    assert sized(3) == (pytest.approx(3 * usual, rel=0.01), False)
    assert sized(40) == (pytest.approx(sizing.CAP, rel=0.1), True)


def test_sides_are_optional_and_do_not_follow_the_precision(tmp_path):
    plane = STUDY | {"theta": {"coupling": 0.1}, "statistics": {"f": "x[0,0]"}, "sides": None}

    def sides(**changes):
        return schedule(tmp_path, plane | changes).designs["a"].sides

    assert sides() == sides(precision=0.001) == (16, 64, 512)
    assert sides(estimators=["pseudo"]) == (16, 32, 128)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicates": 100}, "precision or replicates, not both"),
        ({"precision": None}, "or else both sides and replicates"),
        ({"precision": None, "sides": None, "replicates": 100}, "or else both sides"),
        ({"precision": 0.2}, "0.002 stands for 0.2%"),
        ({"precision": 0}, "precision must be"),
    ],
)
def test_a_study_is_sized_in_one_way(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        schedule(tmp_path, STUDY | change)
