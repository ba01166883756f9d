"""ESRI ASCII grids.

The table reader splits the cells, since GDAL reads a mistyped cell as 0 and shifts every cell
after a row of the wrong length, both without complaint. GDAL says which values are no data.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.io.readers.cells import Cells
from gibbsfield.io.readers.delimited import read_cells
from gibbsfield.io.readers.grid import Grid, check_shape
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.words import key, number, numbers

_DEFAULT_NO_DATA = "-9999"  # By ESRI's description of the format.
_KEYS = {"ncols", "nrows", "cellsize", "dx", "dy", "nodata_value"} | {
    f"{axis}ll{anchor}" for axis in "xy" for anchor in ("corner", "center")
}


def has_header(cells: Cells) -> bool:
    return " ".join(cells.row(0)).lower().split()[0] == "ncols"


def read(path: Path, options: Reading) -> dict[str, Grid]:
    options.allow("an ESRI grid")
    cells = read_cells(path, " ")
    header = {}
    top = 0
    while top < len(cells) - 1 and (row := cells.row(top))[0].lower() in _KEYS:
        header[row[0].lower()] = row[-1]
        top += 1
    if not all(header.get(name, "").isdecimal() for name in ("nrows", "ncols")):
        raise InputError("an ESRI grid starts with 'ncols N' and 'nrows N', and then has data.")
    height, width = int(header["nrows"]), int(header["ncols"])
    check_shape((height, width), options.dim)

    rows = np.arange(top, len(cells))
    if len(rows) == height:  # Otherwise rows are wrapped, which the format allows.
        cells.refuse_ragged(rows[cells.widths[rows] != width], width, "ncols is")
    codes = cells.codes[cells.starts[top] :]
    if codes.size != height * width:
        raise InputError(
            f"there are {codes.size} cells, but the header gives {height}×{width}. "
            "Check that the file is complete."
        )

    def place(site: tuple[int, ...]) -> str:
        offset = cells.starts[top] + site[0] * width + site[1]
        return cells.where(int(np.searchsorted(cells.starts, offset, side="right")) - 1)

    grid = cells.grid(codes.reshape(height, width), place)
    absent = _no_data(grid.words or (), header.get("nodata_value", _DEFAULT_NO_DATA))
    return {path.stem: replace(grid, absent=absent[grid.values])}


def _no_data(words: Sequence[str], no_data: str) -> np.ndarray:
    """Which words mean no data. Writers round that value one way in the header, another below."""
    from rasterio import MemoryFile  # Here, since every text file is looked at by this module.

    numeric = np.isfinite(numbers(words))
    absent = np.zeros(len(words), bool)
    if not math.isfinite(number(no_data)):
        return np.array([key(word) == key(no_data) for word in words])
    if numeric.any():
        # Any cell size will do but 1, at which rasterio warns that the grid is no map.
        header = f"ncols {numeric.sum()}\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 2\n"
        row = " ".join(compress(words, numeric))
        text = f"{header}NODATA_value {no_data}\n{row}\n".replace("−", "-")
        with MemoryFile(text.encode()) as file, file.open(driver="AAIGrid") as distinct_values:
            absent[numeric] = distinct_values.read_masks(1)[0] == 0
    return absent
