"""NumPy's .npy files."""

from pathlib import Path

import numpy as np

from gibbsfield.io.readers.grid import Grid, array_grid, check_replicates
from gibbsfield.io.readers.reading import Reading


def read(path: Path, options: Reading) -> dict[str, Grid]:
    options.allow("a .npy file")
    # Mapping allocates nothing before the size is checked, and never unpickles.
    array = np.lib.format.open_memmap(path, mode="r")
    check_replicates(array.shape, array.itemsize, options.dim)
    return {path.stem: array_grid(np.asarray(array), options.dim)}
