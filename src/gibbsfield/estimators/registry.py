"""Estimators by name. A label may carry settings, as in `stochastic(enlargement=4)`."""

import inspect
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimator
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.families import read_call

NAMES = ("empirical", "efficient", "stochastic", "pseudo", "plugin", "sphere")


def _kind(label: str) -> tuple[Any, dict[str, Any], set[str]]:
    """The class, the label's own settings, and the names of all that the class takes."""
    name, arguments, settings = read_call(str(label))
    if name not in NAMES:
        raise InputError(f"unknown estimator {label!r}; the estimators are {', '.join(NAMES)}")
    kind = getattr(import_module(f"gibbsfield.estimators.{name}"), name.title())
    known = set(inspect.signature(kind).parameters) - {"problem"}
    if arguments or not set(settings) <= known:
        takes = f"the named settings {', '.join(sorted(known))}" if known else "no settings"
        raise InputError(f"cannot read {label!r}: {name} takes {takes}")
    return kind, settings, known


def build(
    label: str, problem: EstimationProblem, settings: Mapping[str, Any] | None = None
) -> Estimator:
    """`settings` serve each estimator that takes them, unless its label says otherwise."""
    kind, own, known = _kind(label)
    chosen = {name: value for name, value in (settings or {}).items() if name in known} | own
    return kind(problem, **chosen) if chosen else problem.shared(kind)


def build_all(
    labels: str | Sequence[str],
    problem: EstimationProblem,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Estimator]:
    labels = [labels] if isinstance(labels, str) else list(labels)
    if not labels or len(set(labels)) < len(labels):
        raise InputError(f"name one or more estimators, each once; got {labels}")
    if unused := set(settings or ()).difference(*(_kind(label)[2] for label in labels)):
        raise InputError(f"none of {', '.join(labels)} takes {', '.join(sorted(unused))}")
    return {label: build(label, problem, settings) for label in labels}


def caveats(estimators: Mapping[str, Estimator]) -> str:
    """What must be shown with these estimators' results, each warning once."""
    return " ".join(dict.fromkeys(each.caveat for each in estimators.values() if each.caveat))
