"""The part of a model that a finite group of symmetries leaves alone (Janžura 2014, §8.4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.vacuum import Form, form_matrix, moebius

_CANCELLED = 1e-9  # beside the potentials' size, a change this small is rounding
_WEIGHT_DIGITS = 12  # rounding to these makes whole weights whole


@dataclass(frozen=True)
class Symmetry:
    """Moves the site t to `lattice @ t`, and renames each state s to `states[s]`.

    Either may be left out. `lattice` is a matrix of whole numbers: `[[0, -1], [1, 0]]` is a
    quarter turn. `states={-1: 1, 1: -1}` flips every spin.
    """

    lattice: Sequence[Sequence[int]] | None = None
    states: Mapping[float, float] | None = None

    def image(self, function: LocalFunction, model: Model) -> Form:
        values = model.finite_states
        matrix = np.eye(model.dim, dtype=int) if self.lattice is None else np.array(self.lattice)
        square = matrix.shape == (model.dim, model.dim) and matrix.dtype.kind == "i"
        if not square or round(abs(np.linalg.det(matrix))) != 1:
            raise InputError(f"{self.lattice} does not map the lattice Z^{model.dim} onto itself")
        renaming = self.states or {}
        renamed = [renaming.get(value, value) for value in values]
        if set(renamed) != set(values) or not set(renaming) <= set(values):
            raise InputError(f"{self.states} is not a permutation of the states {values}")
        order = [values.index(value) for value in renamed]
        return moebius(
            (
                [tuple(site) for site in (term.offsets @ matrix.T).tolist()],
                term.table(values)[np.ix_(*[order] * len(term.sites))],
            )
            for term in function.terms
        )


def invariant(model: Model, *generators: Symmetry) -> Model:
    """Return the submodel whose fields are unchanged by the group that `generators` generate."""
    count = len(model.basis)
    forms = [g.image(phi, model) for g in (Symmetry(), *generators) for phi in model.basis]
    own, *images = np.split(form_matrix(forms), len(generators) + 1, axis=1)
    change = np.vstack([0 * own, *(image - own for image in images)])
    potential: dict[str, LocalFunction] = {}
    moving: list[int] = []
    # A column that earlier ones can cancel gives one invariant, with small whole weights.
    for k in range(count):
        weights = np.linalg.lstsq(change[:, moving], -change[:, k])[0]
        if np.linalg.norm(change[:, moving] @ weights + change[:, k]) > _CANCELLED * abs(own).max():
            moving.append(k)
            continue
        rounded = zip(moving, weights.round(_WEIGHT_DIGITS), strict=True)
        parts = [(j, w) for j, w in rounded if w] + [(k, 1.0)]
        name = "_and_".join(model.parameters[j] for j, _ in parts)
        potential[name] = sum((model.basis[j] * w for j, w in parts), LocalFunction(()))
    if not potential:
        raise InputError("no potential of the model is invariant under these symmetries")
    return Model(model.states, potential)
