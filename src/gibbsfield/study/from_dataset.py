"""Read a study's numbers from an earlier dataset, which has other names, orders or level."""

import json
from typing import Any

import numpy as np

from gibbsfield import user_code
from gibbsfield.study.archive import DamagedFile
from gibbsfield.study.canonical import Canonical, rearranged
from gibbsfield.study.contents import LIMITS, OF_EACH_SCENARIO, Column, own_theta_columns
from gibbsfield.study.dataset import THEORY, stored_name

_BY_THETA = ("replicates", "interval_replicates", "out_of_reach", *THEORY, *OF_EACH_SCENARIO)
_OF_ITS_MAKING = ("versions", "caveat", "engine")


class FromDataset:
    """`Numbers` from an open netCDF file whose `numbers_key` is the design's."""

    def __init__(self, design: Canonical, earlier: Any) -> None:
        earlier.set_auto_mask(False)
        self._earlier = earlier
        # Both datasets know where their entries stand in the jobs' order, so they meet there.
        self._places = {
            dim: np.argsort(places)[design.places[dim]].tolist()
            for dim, places in json.loads(earlier.places).items()
        }
        thetas = rearranged(earlier["true_theta"][:], ("theta", "true_parameter"), self._places)
        row = {tuple(theta): number for number, theta in enumerate(thetas.tolist())}
        self._places["theta"] = [row[theta] for theta in design.given.thetas]

        self.attributes = {name: earlier.getncattr(name) for name in _OF_ITS_MAKING}
        self.values = {
            name: self.variable(name)[1] for name in earlier.variables if name in _BY_THETA
        }
        self._names = self._earlier_names(design)
        self.columns = {name: self._column(old) for name, old in self._names.items()}

    @property
    def variables(self) -> list[str]:
        """The names of all but the replicates."""
        stored = self._earlier.variables
        return [name for name in stored if "replicate" not in stored[name].dimensions]

    def variable(self, name: str) -> tuple[tuple[str, ...], np.ndarray, dict[str, Any]]:
        """Its dimensions, its values in the config's order, and its attributes."""
        stored = self._earlier[name]
        attributes = _attributes(stored)
        values = rearranged(stored[:], stored.dimensions, self._places)
        return stored.dimensions, values.astype(attributes.pop("dtype", values.dtype)), attributes

    def _earlier_names(self, design: Canonical) -> dict[str, str]:
        """Of each column, by its new name. An estimator's θ̂ is named by its label, as spelled."""
        labels = {user_code.plain_label(label): label for label in design.estimator_labels}
        respelled = {}
        for old in self._earlier["estimator"][:]:
            new = labels[user_code.plain_label(old)]
            for before, after in zip(own_theta_columns(old), own_theta_columns(new), strict=True):
                respelled[stored_name(before)] = stored_name(after)
        columns = [name for name in self._earlier.variables if name not in self.variables]
        return {respelled.get(name, name): name for name in columns}

    def _column(self, name: str) -> Column:
        stored = self._earlier[name]
        return Column(stored.dimensions[3:], stored.dtype.name, _attributes(stored))

    def rows(self, theta: int, side: int, start: int, stop: int) -> dict[str, np.ndarray]:
        stop = min(stop, self.values["replicates"][theta, side])
        found = {}
        for name, column in self.columns.items():
            if name in LIMITS:
                continue
            stored = self._earlier[self._names[name]]
            try:
                values = stored[self._places["theta"][theta], side, start:stop]
            except RuntimeError:  # netCDF says no more than "HDF error" of a wrong checksum.
                file = self._earlier.filepath()
                raise DamagedFile(f"{file} is damaged; replace or delete it") from None
            found[name] = rearranged(values, ("replicate", *column.dims), self._places)
        return found


def _attributes(variable: Any) -> dict[str, Any]:
    return {name: variable.getncattr(name) for name in variable.ncattrs() if name != "_FillValue"}
