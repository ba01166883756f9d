"""Linear combinations of local functions, up to equivalence."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from gibbsfield import limits
from gibbsfield.errors import InputError
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import States
from gibbsfield.model.vacuum import Coordinates, coordinates

Rows = dict[tuple[Hashable, int], int]

_TOLERANCE = 1e-9  # the share of a function that may lie outside a span that holds it
_ROUNDING = 1e-11  # a weight's share that counts as zero
_COLUMNS_AT_ONCE = 256  # of an inverse, which is dense until its zeros are dropped


class Span:
    """The span of a basis, whose vacuum forms are the columns of `matrix`.

    A basis with as many functions as coordinates is complete: it spans whatever has no others.
    That needs no dense matrix, which is what lets a full Markov family be large.
    """

    def __init__(self, basis: Sequence[LocalFunction], states: States) -> None:
        self._states = states
        self._columns = [coordinates(function, states) for function in basis]
        self.rows, self.matrix = _laid_out(self._columns)
        self._is_complete = len(self.rows) == len(basis)

    def weights(self, function: LocalFunction) -> np.ndarray | None:
        """Return w with f ≈ Σ w·basis up to equivalence, or None if f is outside the span."""
        own = coordinates(function, self._states)
        if not self._is_complete:
            matrix = _laid_out([*self._columns, own])[1].toarray()
            return _solve(matrix[:, :-1], matrix[:, -1])
        if self._outside(own):
            return None
        return self.inverse @ np.array([own.get(key, 0.0) for key in self.rows])

    def count_outside(self, functions: Sequence[LocalFunction]) -> int:
        """How many of the functions are independent of the basis and of each other."""
        added = [coordinates(function, self._states) for function in functions]
        columns = [*map(self._outside, added)] if self._is_complete else self._columns + added
        matrix = _laid_out(columns)[1].toarray()
        known = len(columns) - len(added)
        independent = list(range(known))
        for k in range(known, len(columns)):
            if _solve(matrix[:, independent], matrix[:, k]) is None:
                independent.append(k)
        return len(independent) - known

    def _outside(self, own: Coordinates) -> Coordinates:
        """The coordinates that the basis lacks, or none if they are negligible."""
        outside = {key: value for key, value in own.items() if key not in self.rows}
        sizes = [np.linalg.norm(list(each.values())) for each in (outside, own)]
        return outside if sizes[0] > _TOLERANCE * sizes[1] else {}

    @cached_property
    def inverse(self) -> sparse.csr_array:
        """Of a complete basis's matrix: [function, coordinate]. RuntimeError if it is singular."""
        from scipy.sparse.linalg import splu  # Slow to import, and most models never need it.

        norms = np.sqrt(self.matrix.power(2).sum(axis=0))
        unscale = sparse.diags_array(1 / np.where(norms > 0, norms, 1))
        factors = splu((self.matrix @ unscale).tocsc())
        if abs(factors.U.diagonal()).min() < _TOLERANCE:
            raise RuntimeError("the matrix is singular")
        identity = sparse.eye_array(len(norms), format="csc")
        blocks = []
        for start in range(0, len(norms), _COLUMNS_AT_ONCE):
            block = factors.solve(identity[:, start : start + _COLUMNS_AT_ONCE].toarray())
            rows, columns = np.nonzero(abs(block) > _ROUNDING)
            blocks.append(sparse.coo_array((block[rows, columns], (rows, columns)), block.shape))
        return (unscale @ sparse.hstack(blocks)).tocsr()

    def check_independent(self, names: Sequence[str]) -> None:
        """Refuse a basis in which some combination is equivalent to zero."""
        if len(names) > limits.PARAMETERS and self._is_invertible():
            return
        matrix = self.matrix.toarray()
        pivots = abs(np.diag(np.linalg.qr(matrix, mode="r")))
        for k, name in enumerate(names):
            if k < len(pivots) and pivots[k] > _TOLERANCE * np.linalg.norm(matrix[:, k]):
                continue
            weights = _solve(matrix[:, :k], matrix[:, k])
            pairs = zip([] if weights is None else weights, names, strict=False)
            combination = " + ".join(f"{weight:.6g}*{other}" for weight, other in pairs if weight)
            raise InputError(
                f"the potential {name!r} is equivalent to {combination or 'a constant'}, "
                "so θ is not identifiable; remove it"
            )

    def _is_invertible(self) -> bool:
        try:
            return self._is_complete and self.inverse.nnz > 0
        except RuntimeError:
            return False


def _laid_out(columns: Sequence[Coordinates]) -> tuple[Rows, sparse.csc_array]:
    """A row for each coordinate that occurs, and the matrix."""
    rows: Rows = {}
    places = [rows.setdefault(key, len(rows)) for column in columns for key in column]
    values = [value for column in columns for value in column.values()]
    starts = np.cumsum([0, *map(len, columns)])
    shape = (max(1, len(rows)), len(columns))
    return rows, sparse.csc_array((np.array(values, float), np.array(places, int), starts), shape)


def _solve(basis: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    norms = np.linalg.norm(basis, axis=0)
    weights = np.linalg.lstsq(basis / norms, target)[0]
    weights[abs(weights) < _ROUNDING * np.linalg.norm(target)] = 0
    misfit = np.linalg.norm(basis @ (weights / norms) - target)
    return weights / norms if misfit <= _TOLERANCE * np.linalg.norm(target) else None
