import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from study.in_process import make
from workflow.project import ROOT

from gibbsfield.errors import InputError
from gibbsfield.study import config, scaffold, summary
from gibbsfield.study.design import Design
from gibbsfield.study.plan import plan
from gibbsfield.study.simulation import Simulation
from workflow import launcher


def test_the_schema_is_that_of_the_config():
    stored = (ROOT / "workflow/schemas/config.schema.json").read_text(encoding="utf-8")
    assert stored == config.schema(), "write gibbsfield.study.config.schema() to the file"


@pytest.mark.parametrize("path", [ROOT / "config.yaml", *sorted(ROOT.glob("workflow/configs/*"))])
def test_each_shipped_config_passes_its_checks(path, tmp_path):
    planned = plan([path], {"results": str(tmp_path)})
    assert all(study["name"] in planned for study in yaml.safe_load(path.read_bytes())["studies"])


def test_snakefmt_has_nothing_to_change():
    check = [sys.executable, "-m", "snakefmt", "--check", "Snakefile", "workflow/rules"]
    assert subprocess.run(check, cwd=ROOT).returncode == 0


def test_a_new_study_folder_passes_the_linter_and_is_never_overwritten(tmp_path):
    scaffold.init(tmp_path)
    _, printed = launcher.snakemake(["--lint"], tmp_path)
    # Both come of running the jobs in the Python that started Snakemake.
    assert set(re.findall(r"\* (.*):", printed)) == {
        "Specify a conda environment or container for each rule.",
        "Shell command directly uses variable PYTHON from outside of the rule",
    }
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match="already has"):
        scaffold.init(tmp_path)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_the_example_of_own_methods_runs_and_is_reported_with_its_captions(project):
    example = ROOT / "examples/own_methods"
    shutil.copy(example / "methods.py", project.folder)
    project.config = yaml.safe_load((example / "config.yaml").read_bytes())
    for study in project.config["studies"]:
        study["replicates"] = 1024
    project.run()
    limits = pd.read_csv(project.results / "tables/asymptotic_variance.csv")
    assert not limits[limits.study == "noisy"].judged.any()
    coding = limits[limits.study == "coding"].set_index("estimator")
    assert coding.note["coding"] == "no theory"
    assert np.isfinite(coding.simulated["coding"])
    assert (project.results / "tables/noisy-histograms.tex").exists()

    project.run("--report", "report.html")
    report = (project.folder / "report.html").read_text(encoding="utf-8")
    for shown in ("coding-histograms.png", "coding-estimators.csv", "finite_windows.csv"):
        assert shown in report
    assert "errors on the largest window" in report


def light_studies():
    paths = set(ROOT.glob("workflow/configs/*")) - {ROOT / "workflow/configs/paper.yaml"}
    configs = [yaml.safe_load(path.read_bytes()) for path in sorted(paths)]
    # A sieve's interpolant is simulated, and takes as long however few the replicates.
    return [study for each in configs for study in each["studies"] if study["name"] != "sieve"]


@pytest.mark.parametrize("study", light_studies(), ids=lambda study: study["name"])
def test_each_light_study_runs_at_a_small_size(study, tmp_path, monkeypatch):
    """At its first θ and on one side, with a short pilot and a rough theory."""
    monkeypatch.setattr(Simulation, "pilot_replicates", lambda *_: 64)
    design = Design(config.Study.model_validate(study), seed=1)
    small = study | {
        "name": "a",
        "theta": dict(zip(design.model.parameters, design.thetas[0], strict=True)),
        "sides": [next(side for side in design.sides if side >= 16)],
        "precision": None,
        "replicates": 64,
        "tolerance": 0.1,
    }
    summary.summarise(make(tmp_path, small), tmp_path / "summary.nc")
    measured = summary.load(tmp_path / "summary.nc")
    assert (measured.scaled_variance > 0).all()
    empirical = measured.sel(estimator="empirical")
    # The empirical estimator is unbiased on any window, and under any fitted model.
    assert (abs(empirical.bias) < 4.5 * np.hypot(empirical.bias_mcse, empirical.target_error)).all()
