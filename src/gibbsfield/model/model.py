"""A parametric family of Gibbs fields."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import InputError, LimitError
from gibbsfield.model.cliques import Cliques
from gibbsfield.model.conditional import Conditional, neighbourhood
from gibbsfield.model.labelled import by_name
from gibbsfield.model.local import LocalFunction, Statistics, named_functions, total_span
from gibbsfield.model.pairs import PairPotential, is_pair_potential
from gibbsfield.model.span import Span
from gibbsfield.model.states import Interval, Values, as_states
from gibbsfield.model.words import WordBasis, check_parameter_count, word_basis

Theta = Mapping[str, float] | Collection[float]  # such as a list, an array or a Series

_TRIAL_NODES = 16  # Where a continuous statistic is tried, to refuse an undefined one early.


class Model:
    """A family of Gibbs fields, with one parameter θ_i for each potential Φ^i.

    The field weighs a configuration by exp(Σ_t Σ_i θ_i Φ^i∘τ_t), where τ_t shifts the lattice by t.
    This is Janžura's exponential family. docs/models.md has examples.

    Args:
        states: A sequence of distinct numbers, or an `Interval`.
        potential: A mapping from each parameter's name to its local function, as in
            `{"field": "x[0,0]"}`. The attribute `parameters` lists the names in order.

    Raises:
        InputError: The potentials are dependent up to equivalence.
    """

    def __init__(self, states: Collection[float] | Interval, potential: Statistics) -> None:
        self.states = as_states(states)
        self.potential = named_functions(potential, kind="potential")
        check_parameter_count(len(self.potential), is_full_chain=True)
        self.parameters = list(self.potential)
        self.basis = list(self.potential.values())
        self.reach = total_span(self.basis)
        self.dim = len(self.reach)
        if isinstance(self.states, Interval):
            self.cliques = Cliques(self.basis, self.states)
        self.span = Span(self.basis, self.states)
        check_parameter_count(len(self.basis), self.is_full_chain)
        self.span.check_independent(self.parameters)

    def __repr__(self) -> str:
        return f"Model(states={self.states!r}, potential={self.describe()['potential']!r})"

    def describe(self) -> dict[str, Any]:
        """The model as it is written in a YAML file."""
        states = self.states
        return {
            "states": {"interval": [float(states.low), float(states.high)]}
            if isinstance(states, Interval)
            else list(states),
            "potential": {name: str(function) for name, function in self.potential.items()},
        }

    @property
    def continuous(self) -> bool:
        return isinstance(self.states, Interval)

    @property
    def finite_states(self) -> Values:
        if isinstance(self.states, Interval):
            raise InputError("this needs a model with finite states")
        return self.states

    @cached_property
    def words(self) -> WordBasis | None:
        """The potentials as functions of a chain's words; None unless this is a finite chain."""
        if self.dim > 1 or isinstance(self.states, Interval):
            return None
        return word_basis(self.basis, self.states, self.span)

    @property
    def is_full_chain(self) -> bool:
        """Whether the family holds all Markov chains of some order."""
        return self.words is not None and self.words.is_full

    @property
    def is_large(self) -> bool:
        """Whether it has too many parameters for anything but a chain's closed form."""
        return len(self.basis) > limits.PARAMETERS

    def refuse_if_large(self) -> None:
        if self.is_large:
            raise LimitError(
                f"this takes a model of at most {limits.PARAMETERS} parameters; a larger Markov "
                "family can be compared, and fitted by empirical, efficient and adaptive"
            )

    @cached_property
    def conditional(self) -> Conditional:
        self.refuse_if_large()
        return Conditional(self.basis, self.finite_states)

    @cached_property
    def pairs(self) -> PairPotential | None:
        """The potentials as tables of pairs; None unless they are such, on finite states."""
        if self.continuous or self.is_large or not is_pair_potential(self.basis):
            return None
        return PairPotential(self.basis, self.finite_states, self.neighbours)

    @property
    def _site_law(self) -> Conditional | PairPotential:
        """Whichever describes a site's conditional law more briefly, for finite states."""
        if self.pairs is None or self.pairs.has_a_small_table:
            return self.conditional
        return self.pairs

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The offsets that a site's conditional law reads, in lexicographic order."""
        if self.continuous:
            unit = np.eye(self.dim, dtype=np.int64)
            return np.concatenate([-unit, unit[::-1]])
        return np.array(neighbourhood(self.basis), np.int64).reshape(-1, self.dim)

    def alphabet(self, nodes: int) -> tuple[Values, np.ndarray]:
        """The states and their reference weights; an interval gives `nodes` quadrature nodes."""
        if isinstance(self.states, Interval):
            return self.states.nodes(nodes), self.states.weights(nodes)
        return self.states, np.ones(len(self.states))

    def vector(self, theta: Theta) -> np.ndarray:
        """Check θ, and put it in the order of the parameters: by its names, if it has any."""
        wanted = f"θ needs {len(self.parameters)} finite numbers, for {', '.join(self.parameters)}"
        if (named := by_name(theta, "parameter")) is not None:
            if set(named) != set(self.parameters):
                raise InputError(f"{wanted}; got the names {', '.join(named)}")
            theta = [named[name] for name in self.parameters]
        try:
            vector = np.array(theta, float, ndmin=1)
        except (TypeError, ValueError):
            raise InputError(f"{wanted}; got {theta!r}") from None
        known = np.isfinite(vector).all() and not np.ma.is_masked(theta)
        if vector.shape != (len(self.parameters),) or not known:
            raise InputError(f"{wanted}; got {theta!r}")
        return vector

    def statistics(self, statistics: Statistics) -> dict[str, LocalFunction]:
        """Name the statistics, and check that they are defined on this model's states."""
        named = named_functions(statistics, self.dim)
        for term in (term for function in named.values() for term in function.terms):
            if isinstance(self.states, Interval):
                term([np.array(self.states.nodes(_TRIAL_NODES))] * len(term.sites))
            else:
                term.diagram(self.states)
        return named

    def influences(self, theta: np.ndarray) -> np.ndarray:
        """Return γ_t[row, neighbour] for each row of θ."""
        return (self.cliques if self.continuous else self._site_law).influences(theta)

    def gamma(self, theta: Theta) -> float:
        """Dobrushin's coefficient γ(θ). The field is unique where it is below 1."""
        return float(self.influences(self.vector(theta)[None]).sum())

    def max_log_odds(self, theta: np.ndarray) -> np.ndarray:
        """For each row of θ, about the largest log-odds in a site's conditional law.

        It measures θ, or a step in θ, in a way that does not depend on the basis.
        """
        if self.continuous:
            site, links = self.cliques.series(theta)
            return abs(site[:, 1:]).sum(axis=1) + abs(links[:, :, 1:]).sum(axis=(1, 2, 3))
        return self._site_law.max_log_odds(theta)

    def span_weights(self, function: LocalFunction) -> np.ndarray | None:
        """Return w with f ≈ w·Φ up to equivalence, or None if f is outside the span."""
        return self.span.weights(function)
