"""Tell a file that a command wrote, which the next run may replace, from a user's own."""

import re
from pathlib import Path

PLOT_TITLE = "Data and estimates, by gibbsfield"  # In a plot's metadata.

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
            # A study's datasets are the workflow's to replace: they may have taken hours.
            by_workflow = {"study", "analysis"}.intersection(dataset.ncattrs())
            return not by_workflow and '"gibbsfield"' in str(getattr(dataset, "versions", ""))
    except OSError:
        return False
