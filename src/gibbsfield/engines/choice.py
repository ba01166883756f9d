"""Pick the most exact engine that reaches a model and its statistics."""

from collections.abc import Sequence

from gibbsfield.engines.base import Engine, function_ranges
from gibbsfield.engines.ctmrg.engine import CornerEngine
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.engines.rebased import RebasedEngine
from gibbsfield.engines.transfer import TransferEngine
from gibbsfield.errors import InputError
from gibbsfield.model.cliques import degree
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.smoothness import is_opaque
from gibbsfield.model.standard_form import StandardForm, standard_form

_MOST_SITES = 5  # of one term on an interval; its table on the nodes grows as a power of them
# A potential's range over its distance from the others, past which the engine for d = 1 or 2 would
# lose digits to cancellation. The Ising model has 3, and with states 10 and 11 it has 120.
_MOST_CANCELLATION = (3000, 30)


def _quadrature_works(model: Model, statistics: Sequence[LocalFunction]) -> bool:
    return not model.continuous or all(
        len(term.sites) <= _MOST_SITES
        and not is_opaque(term)
        and degree(term, model.cliques.interval) is not None
        for function in statistics
        for term in function.terms
    )


def choose_engine(
    model: Model, statistics: Sequence[LocalFunction], seed: int = 0, name: str = "auto"
) -> Engine:
    if name not in ("auto", "monte_carlo"):
        raise InputError(f"engine must be 'auto' or 'monte_carlo', not {name!r}")
    if name == "auto" and model.dim <= 2 and _quadrature_works(model, statistics):
        form = _better_basis(model)
        if engine := _deterministic(form.model if form else model, statistics, seed):
            return RebasedEngine(form, engine) if form else engine
    return MonteCarloEngine(model, statistics, seed)


def _better_basis(model: Model) -> StandardForm | None:
    """The standard form, if the potentials as written are so nearly dependent as to cost digits."""
    form = standard_form(model)
    if form is None:
        return None
    cancellation = (function_ranges(model.basis, model.states) / form.own_spreads).max()
    return form if cancellation > _MOST_CANCELLATION[model.dim - 1] else None


def _deterministic(model: Model, statistics: Sequence[LocalFunction], seed: int) -> Engine | None:
    if model.dim == 1:
        return TransferEngine(model, statistics, seed)
    corner = CornerEngine(model, statistics, seed)
    return corner if corner.reaches() else None
