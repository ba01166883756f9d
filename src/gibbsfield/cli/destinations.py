"""Where a command's result goes: to the screen as tables or JSON, and to files."""

import json
import math
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gibbsfield.cli.ownership import is_ours, mark
from gibbsfield.errors import InputError

if TYPE_CHECKING:
    import xarray as xr
    from rich.console import RenderableType


class Destinations:
    """Made before the work, so that no result is lost to a file that cannot be written."""

    def __init__(
        self,
        as_json: bool,
        output: Path | None,
        plot: Path | None = None,
        *,
        force: bool,
        inputs: Sequence[Path | str | None],
    ) -> None:
        """With `force`, a file that gibbsfield did not write may be replaced; an input never is."""
        self.as_json = as_json
        self.output = output
        sources = [Path(source) for source in inputs if source]
        if output is not None:
            _check("-o", output, (".nc", ".nc4"), sources, force)
        if plot is not None:
            _check("--plot", plot, (".png", ".pdf", ".svg"), sources, force)

    def send(self, result: "xr.Dataset", report: Callable[[], Iterable["RenderableType"]]) -> None:
        from gibbsfield.cli import console
        from gibbsfield.io.atomic import replacing

        if self.output is not None:
            with replacing(self.output) as temporary:
                result.to_netcdf(temporary)
                mark(temporary)
        if self.as_json:
            variables = {name: variable.values for name, variable in result.variables.items()}
            print(json.dumps(_plain(variables | {"attrs": result.attrs}), allow_nan=False))
        else:
            console.show(report())


def _check(
    option: str, path: Path, suffixes: Sequence[str], sources: Sequence[Path], force: bool
) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{option} {path} is a folder; name a file.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{option} {path} would overwrite the input; choose another name.")
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{option} {path}: the name must end in {' or '.join(suffixes)}.")
        if path.exists() and not force and not is_ours(path):
            raise InputError(
                f"{option} {path} exists, and is not as a gibbsfield command left it. Choose "
                "another name, or replace it with --force."
            )
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(
            f"{option} {path} cannot be written in the folder {path.parent}: {error.strerror}."
        ) from None


def _plain(value: Any) -> Any:
    """Python's own types. JSON has no NaN or infinity, so those become null."""
    if hasattr(value, "tolist"):
        if value.dtype.kind in "biu":
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
