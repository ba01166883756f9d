"""The law of a field, apart from the way in which its model was written.

One law has many spellings: other names, another order, a parameter that is 0, a factor taken out
of a sum. Samplers are seeded and laid out from what is found here, so all give the same fields.
"""

import hashlib
import json
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from gibbsfield.errors import LimitError
from gibbsfield.model.conditional import neighbourhood
from gibbsfield.model.expression import site_text
from gibbsfield.model.local import LocalFunction, as_function
from gibbsfield.model.model import Model
from gibbsfield.model.pairs import is_pair_potential
from gibbsfield.model.states import Values
from gibbsfield.model.vacuum import vacuum_form

# Log-odds are told apart to about a millionth, far above the rounding of any spelling. Laws that
# are closer share their random numbers, and each is still drawn exactly. With a power of two, no
# decimal θ lies halfway between two steps.
_STEPS_A_UNIT = 2**20
_SEED_BYTES = 16
_DIGITS = 9  # of the coefficients by which potentials are sorted: fewer than rounding leaves


def law_seed(model: Model, theta: np.ndarray) -> int:
    """A digest of the states and of the vacuum form of θ·Φ, which is unique to the law."""
    steps = np.round(model.span.matrix @ theta * _STEPS_A_UNIT).tolist()
    form = sorted(
        (_part_name(part), place, step)
        for (part, place), step in zip(model.span.rows, steps, strict=True)
        if step
    )
    described = json.dumps([model.describe()["states"], form])
    return int.from_bytes(hashlib.sha256(described.encode()).digest()[:_SEED_BYTES])


def _part_name(part: Hashable) -> str:
    """Its sites. A term that is too wide to expand has its text there, and then its callables."""
    assert isinstance(part, tuple)
    return part[0] if isinstance(part[0], str) else json.dumps(part)


def plainest(model: Model, theta: np.ndarray) -> tuple[Model, np.ndarray]:
    """A model and a θ with the same law, without the neighbours that have no influence."""
    if model.is_large:
        return model, theta
    plain, kept = _plainest(model, tuple(np.flatnonzero(theta).tolist()))
    return plain, theta[kept] if kept else np.zeros(1)


@lru_cache(maxsize=16)
def _plainest(model: Model, acting: tuple[int, ...]) -> tuple[Model, list[int]]:
    """The model for θ that is 0 but at `acting`, and the places in θ of its parameters."""
    if not acting:
        return _model_of(model, [as_function(site_text((0,) * model.dim))]), []
    if model.continuous:
        # Continuous draws show the rounding of a sum, so its terms get a fixed order.
        site, pair = model.cliques.site, model.cliques.pair
        kept = sorted(acting, key=lambda k: np.append(site[k], pair[k]).round(_DIGITS).tolist())
        return _model_of(model, [model.basis[k] for k in kept]), kept
    basis = [_narrowest(model.basis[k], model.finite_states) for k in acting]
    if len(neighbourhood(basis)) == len(model.neighbours):
        return model, list(range(len(model.basis)))
    return _model_of(model, basis), list(acting)


def _model_of(model: Model, basis: list[LocalFunction]) -> Model:
    return Model(model.states, {str(k): function for k, function in enumerate(basis)})


def _narrowest(function: LocalFunction, states: Values) -> LocalFunction:
    """x[0,0]*(x[0,1] + x[1,0]) is one term, but its last two sites are not neighbours."""
    if not is_pair_potential([function]):
        with suppress(LimitError):
            expanded = vacuum_form(function, states)
            if len(neighbourhood([expanded])) < len(neighbourhood([function])):
                return expanded
    return function
