"""The vacuum form of a local function, which decides equivalence (Janžura 2014, §3)."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from gibbsfield.errors import InputError, LimitError
from gibbsfield.model.expression import Offset, callables
from gibbsfield.model.interactions import expand
from gibbsfield.model.local import FunctionLike, LocalFunction, Term, as_function
from gibbsfield.model.states import Interval, States, Values, as_states

Form = dict[Hashable, np.ndarray]
Coordinates = dict[tuple[Hashable, int], float]  # by a part's key and the place in its table

# A term is wide past either of these: its table, or the subsets of its sites, would be too many.
_MAX_PATTERNS = 2**16
_MAX_SITES = 12
_NODES = 12  # stand for an interval; they tell polynomials apart up to degree 11
_ROUNDING = 1e-12  # beside the size of g, this much is left when g − g∘τ cancels


def moebius(tables: Iterable[tuple[Sequence[Offset], np.ndarray]]) -> Form:
    """Split tables into parts that vanish where a site holds the first state.

    Each part is keyed by its sites, moved so that the lexicographically first is the origin,
    and holds its values on the other states. The constant is left out.
    """
    form: Form = defaultdict(lambda: np.zeros(()))
    for sites, table in tables:
        order = sorted(range(len(sites)), key=lambda i: sites[i])
        points = np.array(sites)[order]
        parts = np.array(table, float).transpose(order)
        for axis in range(parts.ndim):
            view = parts.swapaxes(axis, 0)
            view[1:] -= view[0]
        for chosen in sorted(set(map(tuple, (np.argwhere(parts) > 0).tolist()))):
            if any(chosen):
                part = parts[tuple(slice(1, None) if keep else 0 for keep in chosen)]
                subset = points[list(chosen)]
                key = tuple(map(tuple, (subset - subset[0]).tolist()))
                form[key] = form[key] + part
    return dict(form)


def _is_wide(term: Term, values: Values) -> bool:
    return len(values) ** len(term.sites) > _MAX_PATTERNS or len(term.sites) > _MAX_SITES


@lru_cache(maxsize=256)
def _sparse_form(term: Term, states: States) -> Form | None:
    """The vacuum form of a wide term that has few parts, as a long sum times one site has."""
    if isinstance(states, Interval):
        return None
    try:
        parts = expand(term, states)
    except LimitError:  # it has no diagram
        return None
    if parts is None:
        return None
    form: Form = {}
    for sites, values in parts.items():
        if sites:
            key = tuple(map(tuple, np.subtract(sites, sites[0]).tolist()))
            form[key] = form.get(key, 0) + values.reshape((len(states) - 1,) * len(sites))
    return form


def coordinates(function: LocalFunction, states: States) -> Coordinates:
    """The entries of the vacuum form that are not zero.

    A wide term with many parts is not expanded: it cancels only against its multiples and shifts.
    """
    values = states.nodes(_NODES) if isinstance(states, Interval) else states
    wide = [term for term in function.terms if _is_wide(term, values)]
    tables = [(term.sites, term.table(values)) for term in function.terms if term not in wide]
    form = moebius(tables)
    size = max((abs(table).max() for _, table in tables), default=0)
    for term in wide:
        parts = _sparse_form(term, states)
        if parts is None:
            unscaled = str(LocalFunction((Term(term.node),)).shifted([-i for i in term.sites[0]]))
            # Two callables may have the same name.
            parts = {(unscaled, callables(term.node)): np.array([term.factor])}
        else:
            size = max(size, abs(term.diagram(values).leaves).max())
        for key, part in parts.items():
            form[key] = form.get(key, 0) + part
    return {
        (key, place): part.item(place)
        for key, part in form.items()
        for place in np.flatnonzero(abs(part) > _ROUNDING * size).tolist()
    }


def form_matrix(forms: Sequence[Form]) -> np.ndarray:
    """Lay vacuum forms out as the columns of one matrix."""
    sizes = {key: part.size for form in forms for key, part in form.items()}
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    matrix = np.zeros((max(1, sum(sizes.values())), len(forms)))
    for column, form in enumerate(forms):
        for key, part in form.items():
            matrix[starts[key] : starts[key] + part.size, column] = part.ravel()
    return matrix


def _rolled(table: np.ndarray, states: int) -> np.ndarray:
    return np.roll(table, states, axis=tuple(range(table.ndim)))


def vacuum_form(
    function: FunctionLike, states: Collection[float] | Interval, vacuum: float | None = None
) -> LocalFunction:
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
        if abs(part).max() > _ROUNDING * scale:
            table = _rolled(np.pad(part, (1, 0)), first)
            result += LocalFunction.from_table(sites, table)  # type: ignore[arg-type]
    return result


def equivalent(
    first: FunctionLike, second: FunctionLike, states: Collection[float] | Interval
) -> bool:
    """Whether two local functions define the same Gibbs fields.

    They do if they differ by a constant and by terms g − g∘τ, for shifts τ. `states` is a list of
    numbers or an `Interval`.
    """
    return not coordinates(as_function(first) - second, as_states(states))
