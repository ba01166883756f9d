"""The `gibbsfield` command. docs/commands.md is its reference.

Only typer is imported before a command runs, so that `--help` is quick.
"""

import gc
import io
import os
import sys
from collections.abc import Sequence

from gibbsfield.errors import InputError, SamplingError

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Imports make many lasting objects, and searching them for garbage is slow.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_BAD_INPUT = 2  # The exit status, as for a mistake in usage.


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, or with 2 and the cause if the input cannot be used."""
    # The matrices are small, so threads only slow them down. BLAS reads these when it is loaded.
    os.environ.update(dict.fromkeys(_THREADS, "1"))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show θ.
    from gibbsfield.cli.commands import app

    try:
        app(arguments, prog_name="gibbsfield")
    except (InputError, SamplingError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(_BAD_INPUT)
