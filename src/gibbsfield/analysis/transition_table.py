"""A chain's transition probabilities as a table, under the data file's own labels."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from gibbsfield.api.transitions import relabelled

_HEADINGS = {
    "history_label": "history",
    "next_state_label": "next_state",
    "transition": "probability",
    "transition_lower": "lower",
    "transition_upper": "upper",
    "transition_count": "count",
}


def with_labels(result: xr.Dataset, labels: Sequence[str]) -> xr.Dataset:
    """Label a chain's histories and next states. A state without a label keeps its value."""
    if "transition" not in result:
        return result
    states = [f"{state:g}" for state in result["next_state"].values]
    names = {state: label for state, label in zip(states, labels, strict=False) if label}

    def spelled(word: str | float) -> str:
        parts = word.split() if isinstance(word, str) else [f"{word:g}"]
        return " ".join(names.get(state, state) for state in parts)

    if "advice" in result:
        advice = result["advice"].copy()
        advice.values.flat[:] = [relabelled(text, names) for text in advice.values.flat]
        result = result.assign(advice=advice)
    return result.assign_coords(
        {
            f"{dim}_label": (dim, list(map(spelled, result[dim].values)))
            for dim in ("history", "next_state")
        }
    )


def frame(result: xr.Dataset) -> pd.DataFrame:
    """A row for each transition of one field's labelled result, and none if it is not a chain's."""
    if "transition" not in result:
        return pd.DataFrame(columns=list(_HEADINGS.values()))
    rows = result[[name for name in _HEADINGS if name in result.data_vars]].to_dataframe()
    return rows.reset_index(drop=True).reindex(columns=list(_HEADINGS)).rename(columns=_HEADINGS)
