"""A user's estimator keeps its traits in a dataset, which is drawn without its module."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from study.in_process import CHAIN, make

from gibbsfield import style
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Traits
from gibbsfield.study import outputs
from gibbsfield.study.summary import load, summarise

MODULE = """
import gibbsfield as gf

@gf.estimator(colour="teal", marker="*", lost_spans=(1, 0), normal_limit=False)
def marked(batch):
    return batch.estimate("empirical").value

def plain(batch):
    return batch.estimate("empirical").value
"""


def test_a_users_traits_reach_the_limits_and_the_figures(tmp_path):
    (tmp_path / "traited.py").write_text(MODULE)
    estimators = ["empirical", "traited:marked", "traited:plain"]
    dataset = make(tmp_path, CHAIN | {"estimators": estimators, "sides": [16, 32], "intervals": 0})
    (tmp_path / "traited.py").unlink()
    summarise(dataset, tmp_path / "summary.nc", ["qq"])
    summary = load(tmp_path / "summary.nc")
    empirical, marked, plain = summary["simulated"].values.ravel()
    assert marked == pytest.approx(empirical, rel=1e-12)
    assert plain != pytest.approx(empirical, rel=1e-6)
    with np.errstate(all="ignore"):
        legend = outputs.find("qq").function(summary)[0].figure.legends[0]
    texts = [text.get_text() for text in legend.get_texts()]
    handle = legend.legend_handles[texts.index("marked (limit not normal)")]
    assert (to_hex(handle.get_color()), handle.get_marker()) == (to_hex("teal"), "*")


@pytest.mark.parametrize("colour", [10, -1, "tael"])
def test_a_colour_that_is_none_is_named(colour):
    with pytest.raises(InputError, match="the colour of mine must be"):
        style.estimator_looks(["mine"], lambda label: Traits(colour=colour))
