"""The names that Python's containers carry, so that θ and local functions are matched by name.

Containers are recognised by their methods, so that this loads without numpy, pandas or xarray.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from gibbsfield.errors import InputError


def by_name(container: Any, kind: str) -> dict[str, Any] | None:
    """The items under their names, or None if only their order tells them apart.

    Names come from a mapping, Dataset, named tuple or record, or from the labels along the one
    axis of a Series, DataFrame or DataArray. `kind` is what an item is called in messages.
    """
    if isinstance(container, Mapping):
        return distinct(container.items(), kind)
    if hasattr(container, "_asdict"):
        return container._asdict()
    if names := getattr(getattr(container, "dtype", None), "names", None):
        if container.size > 1:
            raise InputError(f"{container.size} records cannot name one {kind} each")
        return distinct(zip(names, container.item(), strict=True), kind)
    if not (labelled := [axis for axis in axis_labels(container) if axis is not None]):
        return None
    items = container.to_numpy().ravel().tolist()
    # Of a one-row table's two axes, the one that tells the items apart.
    along = [labels for labels in labelled if len(labels) == len(items)]
    if not along:
        raise InputError(f"labels of shape {container.shape} cannot name one {kind} each")
    return distinct(zip(along[-1], items, strict=True), kind)


def axis_labels(array: Any) -> list[list[Any] | None]:
    """The labels along each axis of a pandas or xarray object; None where they are 0, 1, 2, …."""
    if hasattr(array, "get_index"):
        # A coordinate that has no index labels its axis all the same.
        axes = [array[dim].values.tolist() for dim in array.dims]
    else:
        axes = [axis.tolist() for axis in getattr(array, "axes", ())]
    return [None if labels == list(range(len(labels))) else labels for labels in axes]


def distinct(pairs: Iterable[tuple[Any, Any]], kind: str) -> dict[str, Any]:
    """A dictionary with its names as text, in which no name has replaced another."""
    named = {}
    for name, item in pairs:
        if str(name) in named:
            raise InputError(f"the {kind} {str(name)!r} is given twice; rename or drop one")
        named[str(name)] = item
    return named
