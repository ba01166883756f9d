"""The vacuum form of a local function, which decides equivalence (Janžura 2014, §3)."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from gibbsfield.errors import InputError, LimitError
from gibbsfield.model.expression import Offset, callables
from gibbsfield.model.local import FunctionLike, LocalFunction, Term, as_function
from gibbsfield.model.states import Interval, States, Values, as_states

Form = dict[Hashable, np.ndarray]
_EXPAND_UP_TO = 2**16
_TOLERANCE = 1e-9


def moebius(tables: Iterable[tuple[Sequence[Offset], np.ndarray]]) -> Form:
    """Split tables into parts that vanish where a site holds the first state.

    Each part is keyed by its sites, moved so that the lexicographically first is the origin,
    and holds its values on the other states. The constant is left out.
    """
    form: Form = defaultdict(lambda: np.zeros(()))
    for sites, table in tables:
        order = sorted(range(len(sites)), key=lambda i: sites[i])
        points, parts = np.array(sites)[order], np.array(table, float).transpose(order)
        for axis in range(parts.ndim):
            view = np.moveaxis(parts, axis, 0)
            view[1:] -= view[0]
        for chosen in product((False, True), repeat=parts.ndim):
            part = parts[tuple(slice(1, None) if keep else 0 for keep in chosen)]
            if any(chosen) and part.any():
                subset = points[list(chosen)]
                key = tuple(map(tuple, (subset - subset[0]).tolist()))
                form[key] = form[key] + part
    return dict(form)


def _is_wide(term: Term, values: Values) -> bool:
    return len(values) ** len(term.sites) > _EXPAND_UP_TO or len(term.sites) > 12


def _form(function: LocalFunction, values: Values) -> Form:
    """A wide term is not expanded: it cancels only against its own multiples and shifts."""
    narrow = [term for term in function.terms if not _is_wide(term, values)]
    form = moebius((term.sites, term.table(values)) for term in narrow)
    for term in function.terms:
        if term not in narrow:
            unscaled = str(LocalFunction((Term(term.node),)).shifted([-i for i in term.sites[0]]))
            key = unscaled, callables(term.node)  # Two callables may have the same name.
            form[key] = form.get(key, 0) + np.array([term.factor])
    return form


def form_matrix(forms: Sequence[Form]) -> np.ndarray:
    """Lay vacuum forms out as the columns of one matrix."""
    sizes = {key: part.size for form in forms for key, part in form.items()}
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    matrix = np.zeros((max(1, sum(sizes.values())), len(forms)))
    for column, form in enumerate(forms):
        for key, part in form.items():
            matrix[starts[key] : starts[key] + part.size, column] = part.ravel()
    return matrix


def _matrix(functions: Sequence[LocalFunction], states: States) -> np.ndarray:
    values = states.nodes(12) if isinstance(states, Interval) else states
    matrix = form_matrix([_form(function, values) for function in functions])
    for column, function in zip(matrix.T, functions, strict=True):
        # What is left when g − g∘τ cancels is rounding, to be judged against the size of g.
        tables = [term.table(values) for term in function.terms if not _is_wide(term, values)]
        column[abs(column) < 1e-12 * max((abs(table).max() for table in tables), default=0)] = 0
    return matrix


def _solve(basis: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    norms = np.linalg.norm(basis, axis=0)
    weights = np.linalg.lstsq(basis / norms, target)[0]
    weights[abs(weights) < 1e-11 * np.linalg.norm(target)] = 0
    misfit = np.linalg.norm(basis @ (weights / norms) - target)
    return weights / norms if misfit <= _TOLERANCE * np.linalg.norm(target) else None


def span_weights(
    function: LocalFunction, basis: Sequence[LocalFunction], states: States
) -> np.ndarray | None:
    """Return w with f ≈ Σ w·basis up to equivalence, or None if f is outside the span."""
    matrix = _matrix([*basis, function], states)
    return _solve(matrix[:, :-1], matrix[:, -1])


def check_independent(basis: dict[str, LocalFunction], states: States) -> None:
    """Refuse a basis in which some combination is equivalent to zero."""
    names, matrix = list(basis), _matrix(list(basis.values()), states)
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


def _rolled(table: np.ndarray, states: int) -> np.ndarray:
    return np.roll(table, states, axis=tuple(range(table.ndim)))


def vacuum_form(function: FunctionLike, states: Any, vacuum: float | None = None) -> LocalFunction:
    """Return the equivalent function whose terms vanish where any site holds `vacuum`.

    It is unique. `vacuum` is the first state unless given.
    """
    values = as_states(states)
    if isinstance(values, Interval):
        raise InputError("the vacuum form is tabulated for finite states only")
    if vacuum is not None and vacuum not in values:
        raise InputError(f"the vacuum {vacuum} is not one of the states {values}")
    first = 0 if vacuum is None else values.index(vacuum)
    terms = as_function(function).terms
    if any(_is_wide(term, values) for term in terms):
        raise LimitError("a term has too many sites to write out its vacuum form")
    form = moebius((term.sites, _rolled(term.table(values), -first)) for term in terms)
    scale = max((abs(part).max() for part in form.values()), default=0)
    result = LocalFunction(())
    for sites, part in form.items():
        if abs(part).max() > 1e-12 * scale:
            table = _rolled(np.pad(part, (1, 0)), first)
            result += LocalFunction.from_table(sites, table)  # type: ignore[arg-type]
    return result


def equivalent(first: FunctionLike, second: FunctionLike, states: Any) -> bool:
    """Whether two local functions define the same Gibbs fields."""
    return not _matrix([as_function(first) - second], as_states(states)).any()
