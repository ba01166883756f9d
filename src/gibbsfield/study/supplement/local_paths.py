"""Keep the names of the author's folders out of a supplement."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from gibbsfield.errors import InputError
from gibbsfield.study import scaffold

# Where people's own folders lie, on any machine that a file may have come from.
_HOMES = rb"/home/\w|/Users/\w|[A-Za-z]:\\+Users\\"


def refuse(supplement: Path, also: Sequence[Path]) -> None:
    """Raise InputError if a file names the study's folder, a home folder, or one of `also`."""
    folders = [Path.cwd(), Path.home(), Path(sys.prefix), *also]
    spellings = {path for folder in folders for path in (folder.absolute(), folder.resolve())}
    ours = [re.escape(bytes(path)) + rb"(?![\w-])" for path in spellings if path.parent != path]
    # A path starts a word, unlike the end of an address such as example.org/home/data.
    pattern = re.compile(rb"(?<![\w.-])(?:" + b"|".join([_HOMES, *ours]) + rb")[\w./-]*")
    for name, file in scaffold.files_in(supplement).items():
        if found := pattern.search(file.read_bytes()):
            path = found[0].decode(errors="replace")
            raise InputError(
                f"{name} holds the local path {path}, which a supplement must not give away and "
                "another machine will not have. Take it out, and run the study again"
            )
