import pytest

from gibbsfield.errors import InputError
from gibbsfield.study import scaffold


def contents(folder):
    return {name: file.read_bytes() for name, file in scaffold.files_in(folder).items()}


def test_an_upgrade_renews_the_rules_and_loses_no_edit(tmp_path):
    scaffold.init(tmp_path)
    assert scaffold.upgrade(tmp_path) is None
    fresh = contents(tmp_path)
    own = ["config.yaml", "environment.yml", "workflow/profiles/slurm/config.yaml"]
    rules = ["Snakefile", "workflow/rules/common.smk"]
    for name in own + rules:
        (tmp_path / name).write_bytes(b"edited")
    (tmp_path / "workflow/scripts/draw.py").unlink()

    kept = scaffold.upgrade(tmp_path)

    assert contents(kept) == dict.fromkeys(rules, b"edited")
    backups = [f"{kept.name}/{name}" for name in rules]
    assert contents(tmp_path) == fresh | dict.fromkeys(own + backups, b"edited")


def test_a_folder_with_no_study_is_not_upgraded(tmp_path):
    (tmp_path / "Snakefile").write_text("another project's")
    with pytest.raises(InputError, match="no rules to renew"):
        scaffold.upgrade(tmp_path)
