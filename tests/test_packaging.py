"""What the project declares is what it uses, and each file that repeats it agrees."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import gibbsfield as gf

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
GROUPS = PYPROJECT["dependency-groups"]
PROVIDERS = packages_distributions()
# By pattern, since neither a Snakefile nor a page of the manual is Python.
IMPORT = re.compile(r"^\s*(?:from (\w+)[\w.]* import |import ([\w., ]+?) *(?:#.*)?$)", re.M)
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
# Snakemake loads the one, and the manual offers the other for users' own figures.
NOT_IMPORTED = {"snakemake-executor-plugin-slurm", "seaborn"}
CONDA_NAMES = {"matplotlib-base": "matplotlib", "seaborn-base": "seaborn"}


def bounds(lines):
    requirements = [Requirement(line) for line in lines if isinstance(line, str)]
    return {canonicalize_name(each.name): str(each.specifier) for each in requirements}


REQUIRED = bounds(PROJECT["dependencies"])
OPTIONAL = bounds(line for extra in PROJECT["optional-dependencies"].values() for line in extra)


def files(*patterns):
    found = {file for pattern in patterns for file in ROOT.glob(pattern)}
    return {file for file in found if ".snakemake" not in file.parts}  # A run's scratch files.


def imported(file):
    """The top-level modules that a file imports."""
    text = file.read_text("utf-8")
    if file.suffix == ".md":
        text = "".join(PYTHON_BLOCK.findall(text))
    elif file.suffix == ".py":  # Without the code that a test holds in its strings.
        nodes = ast.walk(ast.parse(text))
        text = "\n".join(
            ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)
        )
    return {
        re.split(r"[. ]", name.strip())[0]
        for origin, listed in IMPORT.findall(text)
        for name in (origin or listed).split(",")
    }


def packages(some_files):
    """The packages that some files import, each with one file that does."""
    own = {path.stem for path in files("tests/**/*", "examples/**/*.py", "docs/**/*.py")}
    found = {}
    for file in some_files:
        for module in imported(file) - sys.stdlib_module_names - {"gibbsfield"}:
            if module in PROVIDERS:
                found[canonicalize_name(PROVIDERS[module][0])] = file
            elif module not in own:
                found[canonicalize_name(module)] = file
    return found


def undeclared(some_files, declared):
    return {name: file for name, file in packages(some_files).items() if name not in declared}


PRODUCT = files("src/**/*.py", "Snakefile", "workflow/**/*.py", "workflow/**/*.smk")
EXTRAS_READERS = files("src/gibbsfield/io/readers/excel.py", "src/gibbsfield/io/readers/fasta.py")
EXAMPLES = files("*.md", "docs/**/*.md", "examples/**/*.py", "examples/**/Snakefile")


@pytest.mark.parametrize(
    ("some_files", "also"),
    [
        pytest.param(PRODUCT - EXTRAS_READERS, {}, id="product"),
        pytest.param(EXTRAS_READERS, OPTIONAL, id="extras"),
        pytest.param(EXAMPLES, {}, id="examples"),
        pytest.param(files("docs/**/*.py"), bounds(GROUPS["docs"]), id="site"),
        pytest.param(
            files("tests/**/*.py"),
            OPTIONAL | bounds(GROUPS["test"] + GROUPS["docs"] + GROUPS["bench"]),
            id="tests",
        ),
    ],
)
def test_every_import_is_declared(some_files, also):
    assert some_files
    assert not undeclared(some_files, REQUIRED | also)


def test_an_import_that_works_only_through_another_package_is_caught(tmp_path):
    file = tmp_path / "rule.smk"
    file.write_text(
        "import os, jinja2.utils as j  # Snakemake brings it.\n"
        "def later():\n"
        "    from dateutil.parser import parse\n"
        "    import yaml, not_installed\n"
    )
    assert set(undeclared([file], REQUIRED)) == {"jinja2", "python-dateutil", "not-installed"}


def test_every_dependency_is_imported_and_has_a_lower_bound():
    declared = REQUIRED | OPTIONAL
    assert set(declared) - set(packages(PRODUCT)) == NOT_IMPORTED
    assert not [name for name, bound in declared.items() if ">=" not in bound]


def test_the_conda_environment_has_the_same_bounds():
    *from_conda, from_pip = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    listed = bounds(line for line in from_conda + from_pip["pip"] if line not in ("pip", "-e ."))
    assert PROJECT["requires-python"] in listed.pop("python").split(",")
    renamed = {CONDA_NAMES.get(name, name): bound for name, bound in listed.items()}
    assert renamed == REQUIRED | OPTIONAL


def test_the_lock_names_only_the_public_index():
    hosts = re.findall(r"://([^/]+)", (ROOT / "uv.lock").read_text("utf-8"))
    assert set(hosts) == {"pypi.org", "files.pythonhosted.org"}


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert citation["version"] == PROJECT["version"] == gf.__version__


def test_ci_installs_and_tests_by_the_commands_of_the_readme():
    readme = (ROOT / "README.md").read_text("utf-8")
    ci = (ROOT / ".ci/run").read_text("utf-8").splitlines()
    for telling in ("pip install --target", "pytest"):
        command = next(line for line in readme.splitlines() if telling in line)
        assert any(line.startswith(command.partition("#")[0].strip()) for line in ci)


def test_each_public_name_loads_and_no_other():
    assert {"Model", "estimate", "InputError"} <= set(dir(gf))
    for name in gf.__all__:
        assert getattr(gf, name).__name__ == name
    with pytest.raises(AttributeError, match="estimat"):
        gf.estimat  # noqa: B018
