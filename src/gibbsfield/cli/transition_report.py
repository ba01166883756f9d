"""What `estimate` prints of a chain's transition probabilities."""

from collections.abc import Iterator

import xarray as xr
from rich.console import RenderableType

from gibbsfield.analysis import transition_table
from gibbsfield.cli.console import number, table

_ROWS_SHOWN = 64  # All of DNA's to order 2.
_DIGITS = 4


def parts(result: xr.Dataset, interval_heading: str) -> Iterator[RenderableType]:
    rows = transition_table.frame(result)
    if rows["probability"].isna().all():
        return
    shown = rows.head(_ROWS_SHOWN)
    cells = {
        name: [number(value, _DIGITS) for value in shown[name]]
        for name in ("probability", "lower", "upper")
    }
    intervals = list(map("{} to {}".format, cells["lower"], cells["upper"]))
    yield table(
        {"history": shown["history"].tolist(), "next state": shown["next_state"].tolist()},
        {
            "probability": cells["probability"],
            interval_heading: intervals,
            "count": [f"{count:,}" for count in shown["count"]],
        },
    )
    if len(rows) > len(shown):
        yield (
            f"These are the first {len(shown)} of {len(rows):,} transitions. For all of them, and "
            "all of θ̂, use -o FILE.nc or --json."
        )
