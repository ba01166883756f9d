"""Local functions: sums of terms, each on finitely many sites. Potentials and statistics alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsfield import limits
from gibbsfield.errors import InputError, LimitError
from gibbsfield.model import expression
from gibbsfield.model.diagram import Diagram, combine
from gibbsfield.model.expression import Apply, Node, Offset, Site
from gibbsfield.model.labelled import axis_labels, by_name, distinct
from gibbsfield.model.states import Values

_TABULATE_UP_TO = 2**16  # Patterns. Past this, a diagram is built faster from the term's parts.


@dataclass(frozen=True, eq=False)
class Term:
    """`factor` times one summand, on the sites that it names."""

    node: Node
    factor: float = 1.0
    _diagrams: dict[Values, Diagram] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        body = expression.text(self.node)
        return body if self.factor == 1 else f"{self.factor!r}*{body}"

    @cached_property
    def sites(self) -> tuple[Offset, ...]:
        """The support, in lexicographic order."""
        return tuple(sorted(expression.sites(self.node)))

    @cached_property
    def offsets(self) -> np.ndarray:
        """The support, moved so that each coordinate starts at 0."""
        return np.array(self.sites) - np.min(self.sites, axis=0)

    @cached_property
    def span(self) -> np.ndarray:
        return self.offsets.max(axis=0)

    def __call__(self, columns: Sequence[np.ndarray], states: Values | None = None) -> np.ndarray:
        """Evaluate on arrays of state values, one for each site."""
        at = dict(zip(self.sites, columns, strict=True))
        known = None if states is None else np.array(states)
        return self._finite(self.factor * expression.evaluate(self.node, at, known))

    def _finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise InputError(f"the term {self} is not a finite number at every state")
        return values

    def table(self, states: Values) -> np.ndarray:
        """The term's value at each pattern, with an axis for each site."""
        shape = (len(states),) * len(self.sites)
        if len(states) ** len(self.sites) > limits.TABLE_ENTRIES:
            raise LimitError(
                f"a term on {len(self.sites)} sites with {len(states)} states needs a table of "
                f"more than {limits.TABLE_ENTRIES:,} entries"
            )
        columns = np.meshgrid(*[np.array(states)] * len(shape), indexing="ij", sparse=True)
        return np.broadcast_to(self(columns, states), shape)

    def diagram(self, states: Values) -> Diagram:
        """The term as a decision diagram, which stays small where a table would not."""
        if states not in self._diagrams:
            if len(states) ** len(self.sites) <= _TABULATE_UP_TO:
                diagram = Diagram.from_table(self.table(states))
            else:
                whole = self._compose(self.node, np.array(states))
                diagram = Diagram(whole.layers, self._finite(self.factor * whole.leaves))
            self._diagrams[states] = diagram
        return self._diagrams[states]

    def _compose(self, node: Node, states: np.ndarray) -> Diagram:
        """Build a wide term from its parts, two at a time where the operation allows."""
        size = len(self.sites), len(states)
        if isinstance(node, Site):
            return Diagram.from_table(states).embedded([self.sites.index(node.offset)], *size)
        if not isinstance(node, Apply):
            return Diagram((), np.array([node])).embedded([], *size)
        parts = [self._compose(child, states) for child in node.arguments]
        # The language's own operations are associative, but a user's takes all its parts at once.
        step = 2 if isinstance(node.operation, str) else len(parts)
        while True:
            head = combine(lambda *x: expression.apply(node, list(x), states), parts[:step])
            if len(parts) <= step:
                return head
            parts = [head, *parts[step:]]


@dataclass(frozen=True, eq=False)
class LocalFunction:
    """A function of finitely many sites: a statistic, or one of a model's potentials.

    Make one with `gf.as_function`, `from_table` or `from_callable`. It can be added to another,
    multiplied by a number, and shifted. docs/models.md has examples.
    """

    terms: tuple[Term, ...]
    constant: float = 0.0
    source: str | None = None

    def __post_init__(self) -> None:
        if len(self.terms) > limits.TERMS:
            raise LimitError(f"a local function has more than {limits.TERMS} terms")
        sites = [site for term in self.terms for site in term.sites]
        if len(dimensions := {len(site) for site in sites}) > 1:
            raise InputError(f"'{self}' mixes sites with {sorted(dimensions)} indices")
        if max(dimensions, default=0) > limits.DIMENSIONS:
            raise LimitError(f"'{self}' has more than {limits.DIMENSIONS} dimensions")
        if any(abs(step) > limits.OFFSET for site in sites for step in site):
            raise LimitError(f"'{self}' has an offset beyond ±{limits.OFFSET}")
        if any(len(term.sites) > limits.TERM_SITES for term in self.terms):
            raise LimitError(f"a term names more than {limits.TERM_SITES} sites")

    @classmethod
    def from_table(cls, offsets: Iterable[Sequence[int]], table: ArrayLike) -> "LocalFunction":
        """`table[i, j, …]` is the value when the sites hold the model's i-th, j-th, … state."""
        if any(axis_labels(table)) or np.ma.is_masked(table):
            raise InputError(
                "a table is read by position, so it can have neither labels nor a mask; put it in "
                "the order of the model's states, and pass its .values"
            )
        values = np.array(table, float)
        sites = _sites(offsets)
        if values.ndim != len(sites):
            raise InputError(f"a table for {len(sites)} sites cannot have {values.ndim} axes")
        return cls((Term(Apply(values, sites)),))

    @classmethod
    def from_callable(
        cls, offsets: Iterable[Sequence[int]], function: Callable[..., Any]
    ) -> "LocalFunction":
        """`function` gets one array of state values for each offset."""
        return cls((Term(Apply(function, _sites(offsets))),))

    def __str__(self) -> str:
        constant = [repr(self.constant)] if self.constant or not self.terms else []
        return self.source or " + ".join([*map(str, self.terms), *constant])

    def __repr__(self) -> str:
        return f"LocalFunction({str(self)!r})"

    def __add__(self, other: "FunctionLike | float") -> "LocalFunction":
        added = as_function(other)
        return LocalFunction(self.terms + added.terms, self.constant + added.constant)

    def __mul__(self, factor: float) -> "LocalFunction":
        terms = tuple(Term(term.node, term.factor * float(factor)) for term in self.terms)
        return LocalFunction(terms if factor else (), self.constant * float(factor))

    def __sub__(self, other: "FunctionLike | float") -> "LocalFunction":
        return self + as_function(other) * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def shifted(self, by: Sequence[int]) -> "LocalFunction":
        """Return f∘τ, which reads each site `by` further on."""

        def move(site: Offset) -> Offset:
            return tuple(int(a + b) for a, b in zip(site, by, strict=True))

        terms = (Term(expression.moved(term.node, move), term.factor) for term in self.terms)
        return LocalFunction(tuple(terms), self.constant)

    @property
    def dim(self) -> int | None:
        return len(self.terms[0].sites[0]) if self.terms else None


FunctionLike = str | LocalFunction
Statistics = FunctionLike | Iterable[FunctionLike] | Mapping[str, FunctionLike]


def offset_array(offsets: Iterable[Sequence[int]]) -> np.ndarray:
    """Check a list of offsets, and return [offset, axis]."""
    with suppress(TypeError, ValueError):
        array = np.array(list(offsets))
        if array.dtype.kind == "i" and array.size:
            return array.reshape(len(array), -1)
    raise InputError(f"offsets must be whole numbers, as in [(0, 1), (1, 0)], not {offsets!r}")


def _sites(offsets: Iterable[Sequence[int]]) -> tuple[Site, ...]:
    return tuple(Site(tuple(row)) for row in offset_array(offsets).tolist())


@lru_cache(maxsize=1024)
def _parsed(source: str) -> LocalFunction:
    summands = expression.parse(source)
    terms = tuple(Term(node, factor) for factor, node in summands if not isinstance(node, float))
    constant = sum(factor * node for factor, node in summands if isinstance(node, float))
    return LocalFunction(terms, float(constant), " ".join(source.split()))


def as_function(function: FunctionLike | float) -> LocalFunction:
    """Read an expression such as `"x[0,0]*x[1,1]"`."""
    if isinstance(function, LocalFunction):
        return function
    if isinstance(function, str):
        return _parsed(function)
    if isinstance(function, int | float):
        return LocalFunction((), float(function))
    if callable(function):
        raise InputError(
            f"the callable {getattr(function, '__name__', function)} does not say which sites it "
            "reads; wrap it as LocalFunction.from_callable(offsets, function)"
        )
    raise InputError(f"expected an expression or a LocalFunction, not {function!r}")


def named_functions(
    functions: Statistics, dim: int | None = None, kind: str = "statistic"
) -> dict[str, LocalFunction]:
    """Name each function, by its own text where it has no other name."""
    if isinstance(functions, str | LocalFunction) or callable(functions):
        functions = [functions]  # type: ignore[list-item]
    if (given := by_name(functions, kind)) is not None:
        named = {name: as_function(function) for name, function in given.items()}
    elif isinstance(functions, Iterable) and not isinstance(functions, set | frozenset):
        named = _named_by_text(functions, kind)
    else:
        raise InputError(
            f"give each {kind} as an expression, alone or in a list or a mapping by name; "
            f"got {functions!r}"
        )
    if not named:
        raise InputError(f"give at least one expression as a {kind}")
    for name, function in named.items():
        dim = dim or function.dim
        if function.dim is None:
            raise InputError(f"{name!r} is a constant: it names no site")
        if function.dim != dim:
            raise InputError(f"{name!r} has sites with {function.dim} indices, but d = {dim}")
    return named


def _named_by_text(functions: Iterable[FunctionLike], kind: str) -> dict[str, LocalFunction]:
    """Distinct callables may share a text, as all lambdas do. The later ones are numbered."""
    pairs = []
    namesakes: dict[str, list[FunctionLike]] = {}
    for function in functions:
        text = str(function)
        alike = namesakes.setdefault(text, [])
        if function not in alike:
            alike.append(function)
        number = alike.index(function) + 1
        pairs.append((text if number == 1 else f"{text} ({number})", as_function(function)))
    return distinct(pairs, kind)


def total_span(functions: Iterable[LocalFunction]) -> np.ndarray:
    """Along each axis, the largest distance between two sites of one term."""
    return np.max([term.span for function in functions for term in function.terms], axis=0)
