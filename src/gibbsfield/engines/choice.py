"""Pick the most exact engine that reaches a model and its statistics."""

from collections.abc import Sequence

from gibbsfield.engines.base import Engine
from gibbsfield.engines.ctmrg.engine import CornerEngine
from gibbsfield.engines.monte_carlo import MonteCarloEngine
from gibbsfield.engines.transfer import TransferEngine
from gibbsfield.errors import InputError
from gibbsfield.model.cliques import degree
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.model import Model
from gibbsfield.model.smoothness import is_opaque

_MOST_SITES = 5  # of one term on an interval; its table on the nodes grows as a power of them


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
    if name == "auto" and _quadrature_works(model, statistics):
        if model.dim == 1:
            return TransferEngine(model, statistics, seed)
        if model.dim == 2 and (corner := CornerEngine(model, statistics, seed)).reaches():
            return corner
    return MonteCarloEngine(model, statistics, seed)
