import shutil

import pytest
from workflow.project import Project


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """One plain run, which no test may change."""
    project = Project(tmp_path_factory.mktemp("reference"))
    project.output = project.run()
    return project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def finished(reference, tmp_path):
    """A copy of the plain run, with Snakemake's records of it."""
    shutil.copytree(reference.folder, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path)
