"""Named families of models. Each only writes out a potential."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import numpy as np

from gibbsfield import calls, limits
from gibbsfield.errors import InputError
from gibbsfield.model.expression import site_text
from gibbsfield.model.local import offset_array
from gibbsfield.model.model import Model
from gibbsfield.model.states import Interval
from gibbsfield.model.words import check_histories, check_parameter_count

_MAX_ORDER = 16  # Far past the limit on histories; it keeps their number quick to compute.
_MAX_DEGREE = 8  # Higher powers are too nearly dependent for θ to be found in floats.


def _whole(name: str, value: Any, least: int, most: int) -> int:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not whole or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def _axes(dim: int) -> np.ndarray:
    """The unit offsets, the last axis first."""
    return np.eye(_whole("dim", dim, 1, limits.DIMENSIONS), dtype=int)[::-1]


def _origin(dim: int) -> str:
    return site_text(tuple(0 * _axes(dim)[0]))


def _pairs(template: str, lags: Iterable[np.ndarray]) -> str:
    ends = ((np.maximum(-lag, 0), np.maximum(lag, 0)) for lag in lags)
    return " + ".join(template.format(site_text(tuple(a)), site_text(tuple(b))) for a, b in ends)


def _states(q: int) -> list[int]:
    return list(range(_whole("q", q, 2, limits.STATES)))


def _indicators(q: int, dim: int) -> dict[str, str]:
    return {f"state{s}": f"{_origin(dim)}=={s}" for s in _states(q)[1:]}


def ising(dim: int = 2) -> Model:
    """States ±1, with a `field` and a nearest-neighbour `coupling`."""
    return Model([-1, 1], {"field": _origin(dim), "coupling": _pairs("{}*{}", _axes(dim))})


def autologistic(dim: int = 2) -> Model:
    """The Ising potential on states 0 and 1."""
    return Model([0, 1], ising(dim).potential)


def anisotropic(dim: int = 2) -> Model:
    """Ising with a coupling for each array axis."""
    couplings = {f"coupling{i}": _pairs("{}*{}", [lag]) for i, lag in enumerate(_axes(dim)[::-1])}
    return Model([-1, 1], {"field": _origin(dim)} | couplings)


def second_order(dim: int = 2) -> Model:
    """Ising with a coupling for `near` neighbours and one for `far`, diagonal ones."""
    axes = _axes(_whole("dim", dim, 2, limits.DIMENSIONS))
    far = [b + sign * a for a, b in combinations(axes, 2) for sign in (1, -1)]
    pairs = {"near": _pairs("{}*{}", axes), "far": _pairs("{}*{}", far)}
    return Model([-1, 1], {"field": _origin(dim)} | pairs)


def potts(q: int = 3, dim: int = 2) -> Model:
    """States 0…q−1: an indicator for each but 0, and the number of equal neighbour pairs."""
    return Model(_states(q), _indicators(q, dim) | {"coupling": _pairs("({}=={})", _axes(dim))})


def independent(q: int = 2, dim: int = 1) -> Model:
    """Independent sites with any law on 0…q−1."""
    return Model(_states(q), _indicators(q, dim))


def pairwise(q: int = 2, offsets: Sequence[Sequence[int]] = ((0, 1), (1, 0))) -> Model:
    """Any site table, and any table for the pair (x[0], x[offset]) at each offset."""
    lags = offset_array(offsets)
    potential = _indicators(q, lags.shape[1])
    is_full_chain = lags.shape == (1, 1) and abs(lags.item()) == 1
    check_parameter_count((q - 1) * (1 + (q - 1) * len(lags)), is_full_chain)
    for lag, a, b in product(lags, range(1, q), range(1, q)):
        name = f"pair{a}_{b}_at_" + "_".join(map(str, lag)).replace("-", "m")
        potential[name] = _pairs(f"({{}}=={a})*({{}}=={b})", [lag])
    return Model(_states(q), potential)


def markov(q: int = 2, order: int = 1) -> Model:
    """All Markov chains of an `order` on the states 0…q−1. A parameter is named by its word."""
    states = _states(q)
    order = _whole("order", order, 0, _MAX_ORDER)
    check_parameter_count((q - 1) * q**order, is_full_chain=True)
    check_histories(q, order)
    potential = {}
    for word in product(states[1:], *[states] * order):
        name = "word_" + "_".join(str(state or "x") for state in word).rstrip("_x")
        potential[name] = "*".join(f"(x[{i}]=={state})" for i, state in enumerate(word) if state)
    return Model(states, potential)


def reversible(q: int = 3) -> Model:
    """All reversible Markov chains on the states 0…q−1, with a parameter for each pair."""
    pairs = list(combinations_with_replacement(_states(q), 2))[1:]
    check_parameter_count(len(pairs), is_full_chain=False)
    either = "(x[0]=={0} and x[1]=={1} or x[0]=={1} and x[1]=={0})"
    return Model(_states(q), {f"pair{a}_{b}": either.format(a, b) for a, b in pairs})


def sieve(degree: int = 2, dim: int = 2, low: float = 0.0, high: float = 1.0) -> Model:
    """Nearest-neighbour fields on the interval from `low` to `high`, with polynomial potentials.

    The family holds all whose terms have at most `degree` in each site's state.
    """
    powers = range(1, _whole("degree", degree, 1, _MAX_DEGREE) + 1)
    interval = Interval(low, high)
    unit = f"((2*{{}} - {float(low + high)!r})/{float(high - low)!r})"
    potential = {f"site{a}": f"{unit.format(_origin(dim))}**{a}" for a in powers}
    for (axis, lag), a, b in product(enumerate(_axes(dim)[::-1]), powers, powers):
        potential[f"pair{a}_{b}_axis{axis}"] = _pairs(f"{unit}**{a}*{unit}**{b}", [lag])
    return Model(interval, potential)


FAMILIES: dict[str, Callable[..., Model]] = {
    family.__name__: family
    for family in (
        *(ising, autologistic, anisotropic, second_order, potts, pairwise),
        *(independent, markov, reversible, sieve),
    )
}


def _family(name: Any, arguments: Sequence[Any], options: Mapping[str, Any]) -> Model:
    if not isinstance(name, str) or name.lower() not in FAMILIES:
        raise InputError(f"unknown family {name!r}; the families are {', '.join(FAMILIES)}")
    family = FAMILIES[name.lower()]
    try:
        inspect.signature(family).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"the family {name} {error}") from None
    return family(*arguments, **options)


def read_call(text: str) -> calls.Call:
    """Read a family such as `potts(4, dim=3)`. One name may also be written with a hyphen."""
    return calls.read_call(text.replace("second-order", "second_order"))


def as_model(description: Any) -> Model:
    """Build a model from a family such as `"potts(4)"`, or from what a YAML file holds."""
    match description:
        case Model():
            return description
        case str():
            return _family(*read_call(description))
        case {"family": name, **options}:
            return _family(name, [], {str(key): value for key, value in options.items()})
        case {"states": states, "potential": potential, **others} if not others:
            if isinstance(states, Mapping):
                match states:
                    case {"interval": [int() | float() as low, int() | float() as high]}:
                        states = Interval(low, high)
                    case _:
                        raise InputError("continuous states are written {interval: [0, 1]}")
            if not isinstance(potential, Mapping):
                raise InputError("potential must map each parameter's name to an expression")
            return Model(states, potential)
    found = ", ".join(map(str, description)) if isinstance(description, Mapping) else description
    raise InputError(f"a model is a family, or has the keys states and potential; got {found}")
