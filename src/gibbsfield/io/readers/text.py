"""Delimited text: a long table, a matrix, or an ESRI grid under a plain suffix."""

from pathlib import Path

from gibbsfield.io.readers import esri, long, matrix
from gibbsfield.io.readers.delimited import read_cells
from gibbsfield.io.readers.grid import Grid
from gibbsfield.io.readers.reading import Reading


def read(path: Path, options: Reading) -> dict[str, Grid]:
    cells = read_cells(path)
    if esri.has_header(cells):
        return esri.read(path, options)
    if options.long:
        return long.read(cells, path.stem, options)
    options.allow("a matrix")
    return {path.stem: matrix.read(cells, options)}
