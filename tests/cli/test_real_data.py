"""The command on published data sets, in the folder that GIBBSFIELD_DATA names."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gibbsfield as gf

DATA = Path(os.environ.get("GIBBSFIELD_DATA", "")).resolve()
pytestmark = pytest.mark.skipif(
    not os.environ.get("GIBBSFIELD_DATA"), reason="GIBBSFIELD_DATA is not set"
)

BLOCK = "-m", "ising", "-s", "x[0,0]+x[0,1]+x[1,0]+x[1,1] == 4"
PEPPER = "gumpertz.pepper.txt", "--coords", "row,quadrat", "--value", "disease", "--group", "field"
PEPPER += "--labels", "N,Y", *BLOCK


def estimate(cli, name, *words):
    return cli("estimate", DATA / name, *words, "--json").json


def assert_is_the_librarys(found, plants):
    expected = gf.estimate("ising", np.where(plants == "Y", 1, -1), BLOCK[-1])
    for name in "theta", "value", "stderr":
        assert_allclose(found[name], expected[name])


def test_endive(cli):
    found = estimate(cli, "besag.endive.txt", "--coords", "row,col", "--labels", "N,Y", *BLOCK)
    table = pd.read_table(DATA / "besag.endive.txt")
    assert_is_the_librarys(found, table.pivot(index="row", columns="col", values="disease"))
    assert found["value"][0] == pytest.approx([0.00648228], abs=1e-8)
    assert found["not_rejected"]


def test_pepper_outside_dobrushins_region(cli):
    found = estimate(cli, *PEPPER, "--select", "F1")
    table = pd.read_table(DATA / PEPPER[0]).query("field == 'F1'")
    assert_is_the_librarys(found, table.pivot(index="row", columns="quadrat", values="disease"))
    assert found["value"][0] == pytest.approx([0.01385042], abs=1e-8)
    assert found["status"] == "outside_dobrushin"


@pytest.mark.parametrize(
    "words",
    [
        (*PEPPER, "--select", "F2"),
        ("heather.png", *BLOCK),
        ("vegetation.asc", "-m", "potts", "--labels", "1,2,3,4,5,6", "-s", "x[0,0]==x[1,1]"),
    ],
    ids=lambda words: words[0],
)
def test_strong_dependence_leaves_the_empirical_value(cli, words):
    found = estimate(cli, *words)
    (empirical,), (efficient,) = found["value"]
    assert 0 < empirical < 1
    assert efficient is None
    assert "phase transition" in found["advice"]


def test_thinned_heather_and_wheat_at_its_median(cli):
    wheat = "--coords", "row,col", "--value", "grain", "--threshold", "median"
    for words in ("heather.png", "--thin", 4), ("mercer.wheat.uniformity.txt", *wheat):
        found = estimate(cli, *words, *BLOCK)
        assert found["status"] == "ok"
        assert np.less(found["lower"], found["value"]).all()


def test_lambda_is_no_first_order_chain(cli):
    found = estimate(cli, "lambda_virus.fa", "-m", "markov(4)", "-s", "x[0]==1 and x[2]==2")
    assert found["sites"] == 48502
    assert found["p_joint"] < 1e-6
