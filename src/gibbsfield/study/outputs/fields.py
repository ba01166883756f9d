"""Sample fields."""

from math import ceil

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation.looks import POINT, theta_title
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import MOST_COLUMNS, PAGE_HEIGHT, Sheet
from gibbsfield.study.presentation.words import by_numbers, signed, word
from gibbsfield.style.palette import GREYS, MOST_GREYS, state_colours

# In units of the font's size.
_NARROWEST = 9.5  # a picture whose title can still be read
_TITLE = 5  # above a picture
_MOST_COLUMNS = 6


def fields(study: xr.Dataset) -> tuple[Sheet, pd.DataFrame]:
    """A sample field at each θ, or at evenly spaced ones if they would overfill a page. For chains
    each row is a path; in three dimensions a plane is shown.
    """
    return plot(study), numbers(study)


def numbers(study: xr.Dataset) -> pd.DataFrame:
    """A row of the frame is a row of a field."""
    count, rows, columns = study["example"].shape
    keys = {"theta": study["theta"].values.repeat(rows), "row": np.tile(np.arange(rows), count)}
    values = study["example"].values.reshape(-1, columns)
    return pd.concat([pd.DataFrame(keys), pd.DataFrame(values)], axis=1)


def _chosen(study: xr.Dataset, aspect: float) -> tuple[list[str], int]:
    """As many θ as fit a page, in order along each sweep, and the columns that they stand in."""
    places = study[["sweep", "position"]].to_dataframe()
    thetas = sorted(
        places.index, key=lambda at: (by_numbers(places.sweep[at]), places.position[at])
    )
    em = style.em()
    most = int(np.clip(style.width() / (_NARROWEST * em), 1, _MOST_COLUMNS))
    for columns in range(min(MOST_COLUMNS, most), most + 1):
        rows = max(int(PAGE_HEIGHT / (aspect * style.width() / columns + _TITLE * em)), 1)
        if rows * columns >= len(thetas):
            return thetas, ceil(len(thetas) / ceil(len(thetas) / columns))
    spaced = np.linspace(0, len(thetas) - 1, rows * columns).round().astype(int)
    return [thetas[place] for place in spaced], columns


def plot(study: xr.Dataset) -> Sheet:
    from matplotlib.colors import ListedColormap  # not at the top: the Snakefile loads this module

    _, height, width = study["example"].shape
    thetas, columns = _chosen(study, height / width)
    examples = study["example"].sel(theta=thetas).values
    states = np.unique(examples[np.isfinite(examples)])
    keyed = len(states) <= MOST_GREYS
    keys = {}
    scale = {"cmap": GREYS, "vmin": states[0], "vmax": states[-1]}
    if keyed:
        colours = state_colours(len(states))
        examples = np.interp(examples, states, np.arange(len(states)))
        scale = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(states) - 0.5}
        for state, colour in zip(states, colours, strict=True):
            square = {"color": colour, "marker": "s", "markersize": 6}
            keys[f"{word('state')} {signed(f'{state:g}')}"] = POINT | square
    titles = [theta_title(study, theta) for theta in thetas]
    sheet = Sheet(study, titles, keys, columns, aspect=height / width, images=True)
    for axes, example in zip(sheet.axes, examples, strict=True):
        image = axes.imshow(example, interpolation="none", **scale)
        axes.set_axis_off()
    if not keyed:
        sheet.colour_bar(image, word("state"))
    return sheet


OUTPUT = Output(fields, extra_theory="fields", has_table=False)
