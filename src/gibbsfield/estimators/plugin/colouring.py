"""One term with its sites of one colour of the checkerboard integrated out."""

import numpy as np

from gibbsfield.estimators.plugin.characteristic import INTEGRATED, OBSERVED, Characteristic, star
from gibbsfield.estimators.plugin.limit import TrueLaws
from gibbsfield.estimators.plugin.requirements import placements
from gibbsfield.estimators.plugin.stderr import Contributions
from gibbsfield.estimators.plugin.train_integral import integrate
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.states import Values
from gibbsfield.windows.fields import Fields


def parities(term: Term) -> list[int]:
    return sorted({sum(site) % 2 for site in term.sites})


def _star_at(site: Offset) -> tuple[Offset, ...]:
    return tuple(map(tuple, (star(len(site)) + site).tolist()))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero for a pattern too rare to have been simulated."""
    return above / np.where(below > 0, below, np.inf)


class Colouring:
    """E(term | the `outer` sites), where the `inner` ones are the term's sites of one parity.

    The outer sites are the term's others, and the neighbours of the inner ones. Given them, the
    inner sites are independent (Besag 1974). `offsets` holds both, from their first corner.
    """

    def __init__(self, term: Term, parity: int, values: Values) -> None:
        self._term = term
        self._share = 1 / len(parities(term))  # of the term's estimate
        self.inner = [site for site in term.sites if sum(site) % 2 == parity]
        sites = sorted(set(term.sites).union(*map(_star_at, self.inner)))
        self.outer = [site for site in sites if site not in self.inner]
        corner = np.min(sites, axis=0)
        self.offsets = sites - corner

        is_inner = np.array([site in self.inner for site in term.sites])
        self._kinds = np.where(is_inner, INTEGRATED, OBSERVED)
        self._reads = term.sites - corner
        self._reads[is_inner] -= 1  # a star's law lies at the corner of its box
        self._train = term.diagram(values).train
        self._ranks = np.array([*map(len, self._train), 1])
        self._cores = np.concatenate([core.ravel() for core in self._train])

    def average(self, fields: Fields, law: Characteristic, gradient: np.ndarray) -> Contributions:
        """Each placement's part of the average. Adds to `gradient` unless that is empty."""
        key = "colouring", self.offsets.tobytes()
        if key not in fields.window.memo:
            fields.window.memo[key] = placements(fields.window, self.offsets)
        valid = fields.window.memo[key]
        shifts = law.shifts(self._reads)
        weights = law.flattened(valid) * (self._share / np.count_nonzero(valid))
        weights = weights[: len(weights) - shifts.max()]  # later corners would read past the end
        amounts = np.zeros(law.planes.shape[2:])
        integrate(
            law.planes, self._kinds, shifts, self._cores, self._ranks, weights, amounts, gradient
        )
        return Contributions(law.on_window(amounts), valid, self.offsets)

    def influence(self, laws: TrueLaws) -> LocalFunction:
        """E(f | the outer sites) + Σ_s [E(f | s and its neighbours) − E(f | its neighbours)]."""
        dim = self.offsets.shape[1]
        centre_axis = dim
        star_law = laws.joint(None, _star_at((0,) * dim))
        characteristic = _ratio(star_law, star_law.sum(axis=centre_axis, keepdims=True))
        total = self._given_outer(np.moveaxis(characteristic, centre_axis, -1))
        for site in self.inner:
            given_star = _ratio(laws.joint(self._term, _star_at(site)), star_law)
            given_neighbours = (given_star * characteristic).sum(axis=centre_axis, keepdims=True)
            total += LocalFunction.from_table(_star_at(site), given_star - given_neighbours)
        return total * self._share

    def _given_outer(self, characteristic: np.ndarray) -> LocalFunction:
        """E(f | the outer sites), from a site's law [*its neighbours' states, its own]."""
        q = len(characteristic)
        # An axis for each outer site, which broadcasts until it is read, then the train's rank.
        table = np.ones((1,) * (len(self.outer) + 1))
        for site, core in zip(self._term.sites, self._train, strict=True):
            if site in self.inner:
                read = [other for other in _star_at(site) if other != site]
                law = characteristic
            else:
                read = [site]
                law = np.eye(q)
            shape = [q if other in read else 1 for other in self.outer]
            rank_before, _, rank_after = core.shape
            matrices = np.tensordot(law, core, (-1, 1)).reshape(*shape, rank_before, rank_after)
            table = (table[..., None, :] @ matrices)[..., 0, :]
        return LocalFunction.from_table(self.outer, table[..., 0])
