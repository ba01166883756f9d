"""Export a finished run as a supplement: a small study folder that redraws it, or reruns it."""

import os
import platform
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

from gibbsfield.errors import InputError
from gibbsfield.io.atomic import new_folder
from gibbsfield.study import config_files, scaffold
from gibbsfield.study.scheduling.schedule import resolve
from gibbsfield.study.supplement import inputs, local_paths, results, software


def export(
    target: Path,
    files: Sequence[Path],
    changes: Mapping[str, Any] | None = None,
    include: Sequence[Path] = (),
) -> list[str]:
    """Write the supplement of what `snakemake --configfile FILES --config CHANGES` has made.

    `include` names further files or folders. The target appears whole or not at all. Returns
    remarks for the author.
    """
    target = Path(os.path.abspath(target))
    if target.is_file() or target == Path.cwd() or (target.is_dir() and any(target.iterdir())):
        raise InputError(f"{target} is in use; choose a new or empty folder")
    entries = config_files.merged(files) | dict(changes or {})
    schedule = resolve(entries, files, rules=scaffold.RULES_VERSION)
    results.check_finished(schedule.run, files)
    own = inputs.collect(entries, schedule, include)

    with new_folder(target) as folder:
        scaffold.copy_files(own.files, folder)
        own.write_config(folder / "config.yaml")
        results.write(schedule.run, folder / inputs.RESULTS)
        used = [Path(schedule.run.root), *files, *own.files.values()]
        local_paths.refuse(folder, also=[path.absolute().parent for path in used])
        _write_software(folder, own.modules, reads_data=bool(schedule.run.analyses))
        return _try_users_code(folder) if own.modules else []


def _write_software(folder: Path, modules: Sequence[Path], reads_data: bool) -> None:
    files = scaffold.template_files()
    profiles = {name: file for name, file in files.items() if name.startswith("workflow/profiles/")}
    scaffold.copy_files(scaffold.rule_files() | profiles, folder)
    wheel = software.write_wheel(folder)
    requirements = [f"./{wheel.name}", *software.pinned(modules, extras=reads_data)]
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")
    readme = Template(Path(__file__).with_name("readme.md").read_text(encoding="utf-8"))
    major, minor, _ = platform.python_version_tuple()
    text = readme.substitute(python=f"{major}.{minor}", wheel=wheel.name)
    (folder / "README.md").write_text(text, encoding="utf-8")


def _try_users_code(folder: Path) -> list[str]:
    command = [sys.executable, "-B", "-m", f"{__name__}.trial"]
    tried = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if tried.returncode:
        reason = tried.stderr.replace(f"{folder}{os.sep}", "").strip().removeprefix("Error: ")
        raise InputError(
            f"the supplement would not run by itself: {reason}\n"
            "If your code reads a file, add it with --include."
        )
    return tried.stdout.splitlines()
