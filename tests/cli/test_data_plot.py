"""The figure of `estimate --plot`."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from study.outputs.legibility import faults, texts

import gibbsfield as gf
from gibbsfield import style
from gibbsfield.analysis import plot
from gibbsfield.analysis.data_file import DataFile
from gibbsfield.analysis.pictures import with_pictures
from gibbsfield.appearance import Appearance
from gibbsfield.estimators.registry import resolve_all
from gibbsfield.io.reading_options import ReadingOptions


def picture(model, data, statistic):
    observed = DataFile("a", model, {"a": data}, "infinite", ["low", "high"], ReadingOptions())
    result = observed.estimate(statistic, estimators=["empirical"])
    return result, lambda result: with_pictures(result, observed, seed=1)["picture"]


def test_the_draw_has_the_datas_holes_and_the_fitted_law():
    data = np.ones((200, 500))
    data[50:60] = np.nan
    result, draw = picture(gf.ising(), data, "x[0,0]")
    assert draw(result)["panel"].values.tolist() == ["Data: the middle 200×384 sites"]
    shown, drawn = draw(result.assign(theta=("parameter", [-0.5, 0]))).values
    assert_array_equal(shown, data[:, 58:442])
    assert_array_equal(np.isnan(drawn), np.isnan(shown))
    error = 1 / np.cosh(0.5) / np.sqrt(190 * 384)
    assert np.nanmean(drawn) == pytest.approx(np.tanh(-0.5), abs=4 * error)


def test_a_sequence_is_set_in_lines_and_a_volume_is_sliced():
    signs = np.random.default_rng(1).choice([-1.0, 1.0], 250)
    result, draw = picture(gf.ising(1), signs, "x[0]")
    assert_array_equal(draw(result)[0], np.append(signs, [np.nan] * 50).reshape(3, 100))
    volume = signs.reshape(5, 5, 10)
    result, draw = picture(gf.ising(3), volume, "x[0,0,0]")
    assert_array_equal(draw(result)[0], volume[2])
    assert draw(result.assign(theta=("parameter", [0, 0.1]))).shape == (2, 5, 10)


@pytest.mark.parametrize(
    ("model", "theta", "shape", "statistic"),
    [
        ("ising", [0, 0.2], (14, 179), "x[0,0]*x[1,1]"),
        ("sieve(1, dim=1)", [0.2, 0.5], (1200,), "x[0]*x[2]"),
        ("ising", [50, 0], (20, 20), "x[0,0]*x[1,1]"),
    ],
)
def test_the_figure_shows_a_draw_only_with_a_fit(cli, model, theta, shape, statistic):
    np.save("$a_.npy", gf.sample(model, theta, shape, replicates=2, seed=1))
    name = r"$\no_such{$"
    cli("estimate", "$a_.npy", "-m", model, "-s", f"{name}={statistic}", "--plot", "a.svg")
    text = Path("a.svg").read_text("utf-8")  # Each string stands in a comment beside its outline.
    assert name in text
    assert "Data, replicate 0" in text
    assert ("A draw from the fitted model" in text) == (theta[0] < 50)
    assert ("no value" in text) == (theta[0] == 50)


def test_the_figure_takes_labels_a_width_and_a_users_colour(monkeypatch):
    @gf.estimator(colour="teal", marker="*")
    def mine(batch):
        return batch.value("empirical")

    signs = np.random.default_rng(1).choice([-1.0, 1.0], 250)
    data = DataFile("a", gf.ising(1), {"a": signs}, "infinite", ["low", "high"], ReadingOptions())
    chosen = resolve_all(["efficient", mine])
    result = with_pictures(data.estimate({"f": "x[0]"}, estimators=chosen), data, 1, chosen)
    written = []
    monkeypatch.setattr(style, "write", lambda figure, path: written.append(figure))
    with style.theme(Appearance(labels={"coupling": r"$\beta$", "mine": "Ours"}, width=3.3)):
        plot.save(result, ["unused.pdf"])
        assert faults(written[0]) == []
        assert {r"$\beta$", "Ours"} <= {text for text, _ in texts(written[0])}
    assert written[0].get_figwidth() == 3.3
    assert written[0].axes[2].lines[1].get_color() == "teal"
