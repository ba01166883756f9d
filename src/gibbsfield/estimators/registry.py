"""Estimators by label: `plugin`, `stochastic(enlargement=4)`, `methods:mixed`, or a function.

A built-in one is the function `<name>` in this package's module or folder `<name>`. Importing this
file loads no numba, so that a workflow can read labels quickly.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from gibbsfield import user_code
from gibbsfield.calls import call_label, read_call
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimator, Traits

EstimatorLike = str | Estimator | Callable[..., Any]

_FOLDER = Path(__file__).parent
_SHARED = ("base", "batch", "registry")
NAMES = tuple(each.name for each in pkgutil.iter_modules([_FOLDER]) if each.name not in _SHARED)

BASELINE = "empirical"  # assumes no model; the others are compared with it
BOUND = "efficient"  # attains the bound; its θ̂ and its test are the model fit's
DEFAULT = (BASELINE, BOUND)


def resolve(
    given: EstimatorLike,
    folder: user_code.Folder = ".",
    common: Mapping[str, Any] | None = None,
) -> Estimator:
    """`common` settings serve an estimator that takes them, unless its label says otherwise."""
    if isinstance(given, Estimator):
        return given
    label, function, own = _read(given, folder)
    name = read_call(label).name
    if name in NAMES and function is not _built_in(name):
        raise InputError(f"{name!r} is the name of a built-in estimator; give yours another")
    common = common or {}
    taken = {key: common[key] for key in user_code.accepted_settings(function, common)}
    return Estimator(label, name, function, _with_defaults(label, function, taken | own))


def resolve_all(
    given: EstimatorLike | Sequence[EstimatorLike],
    folder: user_code.Folder = ".",
    common: Mapping[str, Any] | None = None,
) -> list[Estimator]:
    found = [resolve(each, folder, common) for each in as_list(given)]
    labels = [each.label for each in found]
    if not labels or len(set(labels)) < len(labels):
        raise InputError(f"name one or more estimators, each once; got {labels}")
    if unused := set(common or ()).difference(*(each.settings for each in found)):
        raise InputError(f"none of {', '.join(labels)} takes {', '.join(sorted(unused))}")
    return found


def as_list(given: EstimatorLike | Sequence[EstimatorLike]) -> list[EstimatorLike]:
    if isinstance(given, str) or callable(given):
        return [given]
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError(f"estimators must be a list of names or functions, not {given!r}")
    return list(given)


def traits(label: str) -> Traits:
    """The traits of a label in a dataset. A user's estimator has the defaults."""
    name = read_call(label).name
    return _built_in(name).traits if name in NAMES else Traits()


def settings(label: str) -> dict[str, Any]:
    """The settings of a label in a dataset, with a built-in estimator's defaults."""
    call = read_call(label)
    return dict(resolve(label).settings) if call.name in NAMES else call.settings


def source_files(label: str) -> list[Path]:
    """A built-in estimator's own files, and those of the built-in ones that they import."""
    found: set[Path] = set()
    waiting = [name for name in NAMES if name == read_call(label).name]
    while waiting:
        stem = _FOLDER / waiting.pop()
        for file in set(stem.glob("*.py") if stem.is_dir() else [stem.with_suffix(".py")]) - found:
            found.add(file)
            text = file.read_text(encoding="utf-8")
            waiting += [name for name in NAMES if f"{__package__}.{name}" in text]
    return sorted(found)


def caveats(estimators: Iterable[Estimator]) -> str:
    """What must be shown with these estimators' results, each warning once."""
    return " ".join(dict.fromkeys(each.traits.caveat for each in estimators if each.traits.caveat))


def _built_in(name: str) -> Any:
    return getattr(import_module(f"{__package__}.{name}"), name)


def _read(
    given: EstimatorLike, folder: user_code.Folder
) -> tuple[str, Callable[..., Any], dict[str, Any]]:
    """The label, the function and the label's own settings."""
    if isinstance(given, partial) and not given.args:
        name, function, _ = _read(given.func, folder)
        written = ", ".join(f"{key}={value!r}" for key, value in given.keywords.items())
        return call_label(f"{name}({written})"), function, dict(given.keywords)
    if callable(given):
        return getattr(given, "__name__", type(given).__name__), given, {}
    if user_code.is_reference(given):
        loaded = user_code.load(given, folder)
        return loaded.label, loaded.function, dict(loaded.settings)
    call = read_call(str(given))
    if call.name not in NAMES:
        raise InputError(
            f"unknown estimator {given!r}; the estimators are {', '.join(NAMES)}, and your own "
            "as module:function"
        )
    function = _built_in(call.name)
    known = list(inspect.signature(function).parameters)[1:]
    if call.arguments or not set(call.settings) <= set(known):
        takes = f"the named settings {', '.join(sorted(known))}" if known else "no settings"
        raise InputError(f"cannot read {given!r}: {call.name} takes {takes}")
    return call_label(given), function, call.settings


def _with_defaults(
    label: str, function: Callable[..., Any], chosen: dict[str, Any]
) -> dict[str, Any]:
    signature = inspect.signature(function)
    try:
        signature.bind("batch", **chosen)
    except TypeError as error:
        raise InputError(f"{label} must take a batch and then its settings: {error}") from None
    defaults = {
        parameter.name: parameter.default
        for parameter in list(signature.parameters.values())[1:]
        if parameter.default is not parameter.empty
    }
    return defaults | chosen
