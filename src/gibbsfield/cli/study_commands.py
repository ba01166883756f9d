"""The commands that serve a study folder. `commands.py` registers them.

The library is imported inside the commands: it takes a second, and `--help` needs none of it.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_RUN = "snakemake --cores all"


def plan(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[CONFIG]...", help="As after Snakemake's --configfile; or config.yaml."),
    ] = None,
    config: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="As Snakemake's --config. Repeat for each key."),
    ] = None,
) -> None:
    """Check a study config, and say what running it would cost."""
    from gibbsfield.study import config_files
    from gibbsfield.study.plan import plan

    print(plan(files or [Path("config.yaml")], config_files.changes(config or [])))


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    upgrade: Annotated[
        bool, Option("--upgrade", help="Give a study folder this release's Snakefile and rules.")
    ] = False,
) -> None:
    """Lay out a runnable study."""
    from gibbsfield.study import scaffold

    if not upgrade:
        scaffold.init(folder)
        print(f"Laid out a study in {folder}. Edit config.yaml there, and run: {_RUN}")
    elif kept := scaffold.upgrade(folder):
        print(f"Renewed the rules in {folder}. The files that they replace are in {kept}.")
    else:
        print(f"The rules in {folder} are this release's.")
