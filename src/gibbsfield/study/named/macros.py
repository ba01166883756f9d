"""The names that LaTeX can take for a macro."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

# A number `gain` is also written in parts, as \gainValue and \gainError.
VALUE, ERROR = "Value", "Error"


@cache
def _latex_commands() -> frozenset[str]:
    """The file's first line says which packages it covers."""
    text = Path(__file__).with_name("latex_commands.txt").read_text(encoding="ascii")
    return frozenset(text.partition("\n")[2].split())


def check_names(names: Iterable[str]) -> None:
    owners: dict[str, str] = {}
    for name in names:
        if not re.fullmatch("[A-Za-z]+", name):
            raise ValueError(
                f"{name!r} cannot be a LaTeX macro, which has only the letters A to Z and a to z; "
                "write a name like gainAtSixteen"
            )
        if name.startswith("end"):
            raise ValueError(f"{name!r} cannot be a LaTeX macro, as it starts with 'end'")
        for macro in (name, name + VALUE, name + ERROR):
            if macro in _latex_commands():
                raise ValueError(f"LaTeX already has \\{macro}; choose another name for {name!r}")
            if macro in owners:
                raise ValueError(f"{owners[macro]!r} and {name!r} would both write \\{macro}")
            owners[macro] = name
