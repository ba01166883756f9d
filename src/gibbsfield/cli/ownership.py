"""Tell a file that a command wrote, which the next run may replace, from a user's own."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import netCDF4

PLOT_TITLE = "Data and estimates, by gibbsfield"  # In a plot's metadata.
# A netCDF file's mark is a digest, since a user's edited copy inherits the attributes.
_DIGEST = "gibbsfield_digest"

# How matplotlib starts each kind of file. A paper or a drawing that has taken in one of our plots
# may carry its title, but starts otherwise.
_STARTS = {
    ".png": b"\x89PNG",
    ".pdf": b"%PDF-1.4\n%\xac\xdc \xab\xba\n",
    ".svg": b'<?xml version="1.0" encoding="utf-8" standalone="no"?>',
}
# An SVG also shows its footnote as plain text, which marks those written without a title.
_MARK = re.compile(PLOT_TITLE.encode() + rb"|Bars are [\d.]+% intervals\. ")


def is_ours(path: Path) -> bool:
    """Whether a file bears our mark. An empty one, as from mktemp, has nothing to lose."""
    if not path.is_file():
        return False
    if not path.stat().st_size:
        return True
    if start := _STARTS.get(path.suffix.lower()):
        content = path.read_bytes()
        return content.startswith(start) and bool(_MARK.search(content))
    import netCDF4

    try:
        with netCDF4.Dataset(path.resolve()) as dataset:
            return _DIGEST in dataset.ncattrs() and dataset.getncattr(_DIGEST) == _digest(dataset)
    except (OSError, RuntimeError):  # netCDF4 raises the second on damaged contents.
        return False


def mark(path: Path) -> None:
    """Mark a netCDF file as a command's own, for as long as its contents stay the same."""
    import netCDF4

    with netCDF4.Dataset(path.resolve(), "a") as dataset:
        dataset.setncattr(_DIGEST, _digest(dataset))


def _digest(dataset: "netCDF4.Dataset") -> str:
    dataset.set_auto_maskandscale(False)
    attributes = {name: value for name, value in dataset.__dict__.items() if name != _DIGEST}
    digest = hashlib.sha256(repr((attributes, list(dataset.groups))).encode())
    for name, variable in dataset.variables.items():
        digest.update(repr((name, variable.dimensions, variable.shape, variable.__dict__)).encode())
        values = variable[...]
        if variable.dtype is str:
            digest.update(repr(values if isinstance(values, str) else values.tolist()).encode())
        else:
            digest.update(values.tobytes())
    return digest.hexdigest()
