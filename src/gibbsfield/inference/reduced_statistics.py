"""Each statistic without the potentials that it holds, which is the form in which it is tested.

Adding a potential to a statistic adds the same to both of its estimates, in the limit. On a window
it also adds the difference between the potential's plain average and its raked one. That says
nothing of the model, and a large multiple of it would drown the test.
"""

from dataclasses import replace

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.model.interactions import Support, as_support
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.standard_form import standard_form

# A simulated fit is too slow to repeat for terms of which this share lies outside the span.
_MOSTLY_OUTSIDE = 0.3


def reduced_problem(problem: EstimationProblem) -> EstimationProblem:
    """The problem itself, if no statistic holds a potential."""
    tested = [
        name
        for name, spanned in zip(problem.statistics, problem.in_span, strict=True)
        if not spanned
    ]
    supports = _supports(problem.model) if tested else set()
    reduced = {name: _reduced(problem, problem.statistics[name], supports) for name in tested}
    if all(function is problem.statistics[name] for name, function in reduced.items()):
        return problem
    return replace(problem, statistics=problem.statistics | reduced)


def _supports(model: Model) -> set[Support]:
    """Of the potentials' terms as written, and of the sites that interact however they are."""
    written = {as_support(term.offsets) for each in model.basis for term in each.terms}
    form = None if model.is_large else standard_form(model)
    return written | set(form.parts if form else ())


def _reduced(
    problem: EstimationProblem, function: LocalFunction, supports: set[Support]
) -> LocalFunction:
    own = tuple(term for term in function.terms if as_support(term.offsets) in supports)
    residual = _outside_span(problem, LocalFunction(own)) if own else None
    if residual is None:
        return function
    return LocalFunction(tuple(term for term in function.terms if term not in own)) + residual


def _outside_span(problem: EstimationProblem, function: LocalFunction) -> LocalFunction | None:
    """The function less its projection on the potentials, when the sites are independent and
    uniform. None if it is to stay as it is.
    """
    model = problem.model
    if model.span_weights(function) is not None:
        return LocalFunction(())
    # The standard form makes each potential orthogonal to those before it.
    potentials = {f"p{k}": each for k, each in enumerate([*model.basis, function])}
    try:
        form = standard_form(Model(model.states, potentials))
    except InputError:  # No model may hold it: it is not smooth, or one parameter too many.
        return None
    if form is None:
        return None
    *_, outside = weights = form.mixing[-1]
    if problem.engine.is_slow and abs(outside) > _MOSTLY_OUTSIDE * np.linalg.norm(weights):
        return None
    return form.model.basis[-1] * float(outside)
