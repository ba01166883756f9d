"""A run makes the same files however it is run, and does only the work that is needed."""

import shutil

import numpy as np
import pandas as pd
from workflow.project import ROOT, Project

from gibbsfield.study import outputs

FINISHING = {"publish_verdict", "all"}
PRESENTING = {"summarise", "draw", "combine", "publish_study_tiny", "publish_tables", *FINISHING}


def test_a_run_makes_every_output_quietly_and_ends_on_its_verdict(reference):
    expected = {"datasets/tiny.nc", "summaries/tiny.nc", "verdict.txt", *outputs.COMBINED_TABLES}
    assert set(reference.products()) == expected | set(outputs.files("tiny", "convergence"))
    verdict = (reference.results / "verdict.txt").read_text()
    assert verdict.startswith("PASS")
    assert reference.output.endswith(verdict)
    assert reference.output.count("\n") < 20


def test_two_cores_small_chunks_and_a_storage_provider_give_the_same_bytes(reference, project):
    project.config["chunk_replicates"] = 1100
    project.run("--default-storage-provider=fs", "--default-storage-prefix=store", cores=2)
    stored = Project(project.folder / "store")
    assert len(stored.chunks()) > len(reference.chunks())
    assert stored.products() == reference.products()


def test_a_finished_run_has_only_its_verdict_left_even_without_its_work(finished):
    assert finished.pending() == FINISHING
    assert "simulate" in finished.pending("--forceall")
    shutil.rmtree(finished.results / "work")
    assert finished.pending() == FINISHING


def test_a_new_title_or_fewer_replicates_need_no_simulation(finished):
    finished.study.update(title="Other", replicates=1000)
    assert finished.pending() == {"write_settings", "gather", *PRESENTING}


def test_outdated_settings_hide_no_work_and_are_renewed(finished):
    (settings,) = finished.results.glob("work/studies/tiny/*/simulation.json")
    current = settings.read_text()
    settings.write_text("{}")
    finished.study["theta"]["coupling"] = [0.0, 0.1]
    assert {"simulate", "gather", *PRESENTING} <= finished.pending()
    finished.gather()
    assert settings.read_text() == current


def test_a_longer_study_leaves_its_chunks_alone(finished):
    before = {file: file.stat().st_mtime_ns for file in finished.chunks()}
    finished.study.update(sides=[32, 64], replicates=[600, 1500])
    finished.study["theta"]["coupling"] = [0.0, 0.1]
    finished.gather()
    assert {file: file.stat().st_mtime_ns for file in before} == before
    assert len(finished.chunks()) > len(before)


def test_a_stale_dataset_is_made_again_with_no_records_whatever_the_target(finished):
    shutil.rmtree(finished.folder / ".snakemake")
    shutil.rmtree(finished.results / "work")
    finished.config["seed"] = 2
    needed = {"simulate", "gather", "summarise", "draw", "publish_study_tiny"}
    assert needed <= finished.pending(f"{finished.RESULTS}/figures/tiny-convergence.png")


def test_a_dataset_of_the_first_format_redraws_where_it_is_kept(project):
    project.study["name"] = name = "a"
    project.config["keep_datasets"] = True
    (project.results / "datasets").mkdir(parents=True)
    shutil.copy(ROOT / "tests/study/datasets/format-1.nc", project.results / f"datasets/{name}.nc")
    assert "Out of date, and kept" in project.run()
    assert (project.results / f"figures/{name}-convergence.pdf").exists()
    assert not project.chunks()


def test_a_mismatch_ends_on_its_verdict_and_keeps_the_results(project):
    (project.folder / "mine.py").write_text(
        "from gibbsfield.estimators import registry\n"
        "def doubled(batch): return 2 * batch.value('empirical')\n"
        "doubled.traits = registry.traits('empirical')  # It claims the same limit.\n"
    )
    project.study.update(estimators=["mine:doubled"], show=[], intervals=0)
    output = project.run(code=1)
    verdict = (project.results / "verdict.txt").read_text()
    assert verdict.startswith("FAIL")
    assert output.endswith(verdict)
    assert "rror in" not in output
    table = pd.read_csv(project.results / "tables/asymptotic_variance.csv")
    assert (abs(table.simulated - 4 * table.theory) < 4 * table.mcse).all()


def test_a_bad_config_is_refused_before_any_job(project):
    project.study["sides"] = [2]
    output = project.run(code=2)
    assert "studies[tiny].sides: the statistic 'lag' fits nowhere" in output
    assert "Traceback" not in output
    assert not project.results.exists()


def test_odd_text_stays_text(project):
    """With a study and an analysis that are both named as the analyses' folder is."""
    np.save(project.folder / "my data $1.npy", np.random.default_rng(1).choice([-1, 1], 200))
    statistics = {"=1+1": "x[0]*x[2]", '$a_{b}$ 5% \\x <b>"q",': "x[0]*x[3]", "NA": "x[0]"}
    project.config["results"] = 'rés ults $HOME it\'s 100% "q"; x'
    project.study.update(
        name="applications",
        title="Cost $5 & {wild} `touch pwned` $(touch pwned)",
        model={"states": [-1, 1], "potential": {"h_$1 {x}": "x[0]", "_β%/": "x[0]*x[1]"}},
        theta={"_β%/": [0.1, 0.2]},
        statistics=statistics,
    )
    analysis = {"name": "applications", "path": "my data $1.npy", "model": "ising", "bootstrap": 0}
    project.config["analyses"] = [analysis | {"statistics": statistics, "credit": "=A1 Łukasz"}]
    project.run()
    assert not list(project.folder.rglob("pwned"))
    for table in ("finite_windows.csv", "applications/applications.csv"):
        cells = pd.read_csv(project.results / "tables" / table, dtype=str, keep_default_na=False)
        assert any(cell.endswith("=1+1") for cell in cells["statistic"])
        assert not any(cell.startswith("=") for cell in cells.values.ravel())
    latex = (project.results / "tables/applications/applications.tex").read_text()
    assert "ukasz" in latex
    assert "U+" not in latex

    # The analysis follows its file's contents, and its results follow its name.
    np.save(project.folder / "my data $1.npy", np.random.default_rng(2).choice([-1, 1], 200))
    assert project.pending() == {
        *("write_settings", "analyse", "present", "publish_analysis_applications"),
        *FINISHING,
    }
    project.config["analyses"][0]["name"] = "renamed"
    renamed = project.resolved()
    assert "figures/applications/applications.pdf" in renamed.to_remove
    assert renamed.to_set_aside == ["datasets/applications/applications.nc"]
