"""A chain's transitions in the command and in an analysis, under the file's own labels."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gibbsfield.analysis import data_analysis


@pytest.fixture
def genome(cli):
    """Random bases in which G never follows C."""
    bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 3000)).replace("CG", "CA")
    Path("genome.fa").write_text(f">one\n{bases}\n")
    return bases


def test_the_command_shows_transitions_and_names_the_zero(cli, genome):
    words = "estimate", "genome.fa", "-s", "x[0]==x[3]", "-m"
    out = cli(*words, "markov").out
    assert "never occurs: C→G." in out
    assert ["C", "G", "0", "0", "to"] in [line.split()[:5] for line in out.splitlines()]
    assert cli(*words, "markov", "--json").json["zero_transitions"] == "1→2"
    long = cli(*words, "markov(order=4)").out
    assert re.search(r"what follows ([ACGT ]{7}, )+[ACGT ]{7} and \d+ more", long)
    assert "the first 64 of 1,024 transitions" in long
    assert len(long.splitlines()) < 100


def test_an_analysis_tabulates_transitions(genome):
    analysis = data_analysis.DataAnalysis(
        name="dna", path="genome.fa", model="markov(order=2)", statistics={"a": "x[0]==x[3]"}
    )
    assert data_analysis.has_transitions(analysis)
    data_analysis.run(analysis, analysis.path, "dna.nc", seed=0)
    data_analysis.present("dna.nc", data_analysis.outputs("dna"))
    table = pd.read_csv("tables/applications/dna.transitions.csv", index_col=[0, 1])
    expected = genome.count("ACT") / genome[:-1].count("AC")
    assert table.loc[("A C", "T"), "probability"] == pytest.approx(expected, abs=0.01)
    assert table.loc[("A C", "G"), "probability"] == 0 < table.loc[("A C", "G"), "upper"]
    assert table.loc[("A C", "T"), "count"] == genome.count("ACT")
    assert table.loc["C G", "probability"].isna().all()
