"""The commands that serve a study folder. `commands.py` registers them.

The library is imported inside the commands: it takes a second, and `--help` needs none of it.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument


def plan(
    config: Annotated[Path, Argument(metavar="CONFIG", help="A study config.")] = Path(
        "config.yaml"
    ),
) -> None:
    """Check a study config, and say what running it would cost."""
    from gibbsfield.study.plan import plan

    print(plan(config))


def init(folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Lay out a runnable study."""
    from gibbsfield.study.scaffold import init

    init(folder)
    print(f"Laid out a study in {folder}. Edit config.yaml there, and run: snakemake --cores all")
