"""Sample fields."""

from math import ceil

import numpy as np
import pandas as pd
import xarray as xr

from gibbsfield import style
from gibbsfield.study.presentation.looks import POINT, theta_title
from gibbsfield.study.presentation.output import Output
from gibbsfield.study.presentation.sheet import Sheet

_MOST_FIELDS = 24  # fill a page
_MOST_KEYED = 6  # states whose shades of grey can be told apart; more get a scale
_GREYS = "Greys"  # the palette's colours are estimators
_PALEST = 0.15  # of that scale, so that a field stands out from the paper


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


def plot(study: xr.Dataset) -> Sheet:
    step = ceil(study.sizes["theta"] / _MOST_FIELDS)
    study = study.sortby(["sweep", "position"]).isel(theta=slice(None, None, step))
    examples = study["example"].values
    states = np.unique(examples[np.isfinite(examples)])
    keyed = len(states) <= _MOST_KEYED
    keys = {}
    if keyed:
        shades = np.linspace(_PALEST, 1, len(states))
        examples = np.interp(examples, states, shades)
        for state, shade in zip(states, shades, strict=True):
            square = {"color": style.shade(shade, _GREYS), "marker": "s", "markersize": 6}
            keys[f"{state:g}"] = POINT | square
    low, high = (0, 1) if keyed else states[[0, -1]]
    titles = [theta_title(study, theta, "\n") for theta in study["theta"].values]
    sheet = Sheet(study, titles, keys, aspect=examples.shape[1] / examples.shape[2], images=True)
    for axes, example in zip(sheet.axes, examples, strict=True):
        image = axes.imshow(example, cmap=_GREYS, vmin=low, vmax=high, interpolation="none")
        axes.set_axis_off()
    if not keyed:
        sheet.colour_bar(image, "state")
    return sheet


OUTPUT = Output(fields, extra_theory="fields", has_table=False)
