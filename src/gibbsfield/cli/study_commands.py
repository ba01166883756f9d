"""The commands that serve a study folder. `commands.py` registers them.

The library is imported inside the commands: it takes a second, and `--help` needs none of it.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_CONFIG = Path("config.yaml")
_LARGE_BYTES = 2 * 10**6  # a file that makes a supplement more than a few MB
_RUN = "snakemake --cores all"


Changes = Annotated[
    list[str] | None,
    Option("--config", metavar="KEY=VALUE", help="As Snakemake's --config. Repeat for each key."),
]


def plan(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[CONFIG]...", help="As after Snakemake's --configfile; or config.yaml."),
    ] = None,
    config: Changes = None,
) -> None:
    """Check a study config, and say what running it would cost."""
    from gibbsfield.study import config_files
    from gibbsfield.study.plan import plan

    print(plan(files or [_CONFIG], config_files.changes(config or [])))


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
        print(
            "The next run simulates each study of another release again, and sets its dataset "
            "aside. To draw from those datasets instead, add: --config keep_datasets=true"
        )
    else:
        print(f"The rules in {folder} are this release's.")


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    configfile: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="As Snakemake's; or config.yaml. Repeat for each file."),
    ] = None,
    config: Changes = None,
    include: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A further file or folder, such as one that your code reads."),
    ] = None,
) -> None:
    """Write a finished run as a supplement, which redraws or reruns it anywhere."""
    from gibbsfield.study import config_files, scaffold, supplement

    changes = config_files.changes(config or [])
    folder = folder.expanduser()
    remarks = supplement.export(folder, configfile or [_CONFIG], changes, include or [])
    written = scaffold.files_in(folder)
    sizes = {name: file.stat().st_size for name, file in written.items()}
    print(f"Wrote {folder}: {sum(sizes.values()) / 1e6:.1f} MB. Its README.md says how to use it.")
    for remark in remarks:
        print(remark)
    if data := [name for name in sizes if name.startswith("data/")]:
        print(f"It holds data, which you must be free to share: {', '.join(data)}.")
    for name, size in sizes.items():
        if size > _LARGE_BYTES:
            print(f"{name} takes {size / 1e6:.1f} MB.")
