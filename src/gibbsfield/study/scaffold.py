"""Lay out a runnable study from the installed package, or renew the rules of one."""

import json
import shutil
from collections.abc import Mapping
from importlib.metadata import distribution
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp

from gibbsfield.errors import InputError

# The rules call into the package. This number, which common.smk repeats, rises when those calls
# change, so that a study folder's copy of the rules never runs with a package that it doesn't fit.
RULES_VERSION = 3
OTHER_RULES = (
    "the Snakefile and workflow/ are those of another release of gibbsfield; renew them with "
    "`gibbsfield init --upgrade .`, which changes neither your config nor your results"
)

_PACKAGE = Path(__file__).parents[1]
_EDITED_BY_USERS = ("environment.yml", "workflow/configs/", "workflow/profiles/")


def files_in(folder: Path) -> dict[str, Path]:
    """By their names within it, without what Python has compiled."""
    files = (file for file in sorted(folder.rglob("[!.]*")) if file.is_file())
    names = {file.relative_to(folder).as_posix(): file for file in files}
    return {name: file for name, file in names.items() if "__pycache__" not in name}


def template_files() -> dict[str, Path]:
    """A wheel carries a copy of the workflow. An editable install uses its checkout's."""
    packaged = _PACKAGE / "template"
    source = packaged if packaged.is_dir() else _PACKAGE.parents[1]
    workflow = {f"workflow/{name}": file for name, file in files_in(source / "workflow").items()}
    return {name: source / name for name in ("Snakefile", "environment.yml")} | workflow


def rule_files() -> dict[str, Path]:
    """The part of the template that must fit the package."""
    files = template_files()
    return {name: file for name, file in files.items() if not name.startswith(_EDITED_BY_USERS)}


def copy_files(files: Mapping[str, Path], folder: Path) -> None:
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Contents only: an installed package's files may be read-only.
        shutil.copyfile(file, folder / name)


def _requirement() -> str:
    """How pip can install this same gibbsfield again (PEP 610)."""
    installed = distribution("gibbsfield")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"gibbsfield @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"gibbsfield @ {origin['url']}" if origin else f"gibbsfield=={installed.version}"


def init(folder: str | PathLike[str]) -> None:
    """Copy the workflow into `folder`, with a small study as its config. Nothing is overwritten."""
    target = Path(folder)
    names = ("Snakefile", "config.yaml", "environment.yml", "workflow")
    if taken := [name for name in names if (target / name).exists()]:
        raise InputError(f"{target} already has {', '.join(taken)}; choose a new or empty folder")
    files = template_files()
    environment = files["environment.yml"].read_text(encoding="utf-8")
    try:
        copy_files(files | {"config.yaml": files["workflow/configs/smoke.yaml"]}, target)
        installed = environment.replace("-e .", json.dumps(_requirement()))
        (target / "environment.yml").write_text(installed, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot lay out a study in {target}: {error.strerror}") from None


def upgrade(folder: str | PathLike[str]) -> Path | None:
    """Give a study folder this release's rules. Returns where the files that they replace went."""
    target = Path(folder)
    if not (target / "workflow/rules/common.smk").is_file():
        raise InputError(f"{target} has no rules to renew; name a folder that `init` laid out")
    files = rule_files()
    old = {name: target / name for name in files if (target / name).is_file()}
    same = {name for name, file in old.items() if file.read_bytes() == files[name].read_bytes()}
    replaced = {name: file for name, file in old.items() if name not in same}
    try:
        # They may hold edits of the user's.
        kept = Path(mkdtemp(prefix="replaced-rules-", dir=target)) if replaced else None
        if kept:
            copy_files(replaced, kept)
        copy_files({name: file for name, file in files.items() if name not in same}, target)
    except OSError as error:
        raise InputError(f"cannot renew the rules in {target}: {error.strerror}") from None
    return kept
