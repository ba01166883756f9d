"""Lay out a runnable study from the installed package."""

import json
import shutil
from importlib.metadata import distribution
from os import PathLike
from pathlib import Path

from gibbsfield.errors import InputError

_PACKAGE = Path(__file__).parents[1]


def _template() -> Path:
    """A wheel carries a copy of the workflow. An editable install uses its checkout's."""
    packaged = _PACKAGE / "template"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1]


def _requirement() -> str:
    """How pip can install this same gibbsfield again (PEP 610)."""
    installed = distribution("gibbsfield")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"gibbsfield @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"gibbsfield @ {origin['url']}" if origin else f"gibbsfield=={installed.version}"


def init(folder: str | PathLike[str]) -> None:
    """Copy the workflow into `folder`, with a small study as its config. Nothing is overwritten."""
    source = _template()
    target = Path(folder)
    names = ("Snakefile", "config.yaml", "environment.yml", "workflow")
    if taken := [name for name in names if (target / name).exists()]:
        raise InputError(f"{target} already has {', '.join(taken)}; choose a new or empty folder")
    environment = (source / "environment.yml").read_text(encoding="utf-8")
    copies = {
        "Snakefile": source / "Snakefile",
        "config.yaml": source / "workflow/configs/smoke.yaml",
    }
    for file in source.glob("workflow/**/*.*"):
        if "__pycache__" not in file.parts:  # An installer compiles the scripts.
            copies[str(file.relative_to(source))] = file
    try:
        for name, file in copies.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            # Contents only: an installed package's files may be read-only.
            shutil.copyfile(file, target / name)
        installed = environment.replace("-e .", json.dumps(_requirement()))
        (target / "environment.yml").write_text(installed, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot lay out a study in {target}: {error.strerror}") from None
