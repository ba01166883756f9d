"""A planar network at one θ, converged, and the expectations that can be read from it."""

from math import inf, log10

import numpy as np

from gibbsfield.engines.ctmrg.environment import Environment, close, ctmrg_step, free, normalisation
from gibbsfield.engines.ctmrg.network import Network
from gibbsfield.engines.ctmrg.patches import contract, patch
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term


class Run:
    """Grows an environment until the law at a vertex has settled, or a budget of work is spent.

    `means` are those of the network's own functions, from that law. A run that is not `settled`
    has stopped too far from its tolerance to be differentiated, or to start another.

    Unless `whole`, only the means need settle. Where bonds carry sites for a function of little
    weight, rounding keeps the rest of the law moving.
    """

    def __init__(
        self,
        network: Network,
        theta: np.ndarray,
        tolerance: float,
        start: Environment | None,
        whole: bool,
    ) -> None:
        weights, self._top = network.weights(theta)
        self._network = network
        self._vertex: tuple[np.ndarray, np.ndarray, np.ndarray]
        self._vertex = weights, network.cases, network.legs
        self.state, self.work = start or free(network.legs), 5e-5
        digits, area = max(-log10(tolerance), 2), int(network.legs[0] * network.legs[1])
        law, changes, budget, chi = np.zeros(len(weights)), [inf], digits**3 / 1000, 1
        self.means = np.zeros(len(theta))
        while True:
            # Once under way the size does not fall, so that it cannot flicker.
            least, most = chi if len(changes) > 6 else 1, int(3 * digits)
            self.state, lost = ctmrg_step(self.state, *self._vertex, tolerance / 10, least, most)
            self._total, change = close(self.state, *self._vertex, law)
            if not whole:
                before, self.means = self.means, network.features @ law
                change = float(abs(self.means - before) @ (2 / network.ranges))
            rate = min(change / max(changes[-1], 1e-300), 0.998)
            remaining = max(change, changes[-1] / 8) * max(rate / (1 - rate), 0.3)
            changes.append(change)
            chi = self.state[0].shape[1]
            self.work += 4e-5 + chi * (chi + 6) * (6e-8 * (chi + 6) + 4e-9 * chi * area)
            self.work += 1e-8 * chi**2 * len(law)
            # Rounding leaves a floor under the changes, which more steps do not lower.
            stalled = change < 1e-8 and min(changes[-4:]) >= min(changes[-12:-4], default=inf)
            if stalled or not remaining > max(tolerance, lost) or self.work > budget:
                break
        self.error = (max(changes[-4:]) if stalled else remaining) + 10 * lost
        self.settled = self.error < min(1e-2, 1e3 * tolerance if self.work > budget else inf)
        self.means = network.features @ law

    @property
    def pressure(self) -> float:
        growth = np.divide(self._total, normalisation(self.state, self._network.legs))
        return self._top + np.log(abs(growth))

    def expect(self, term: Term | None, sites: tuple[Offset, ...] = ()) -> np.ndarray:
        """E[term · 1(the states at `sites`)], for each of their joint states."""
        turn, width, cores, ranks = patch(term, self._network.values, sites)
        exits = self._network.exits[turn]
        sums = contract(self.state, *self._vertex, exits, turn, width, cores, ranks)
        return sums[1:] / sums[0]

    def cost(self, term: Term) -> float:
        """The work of `expect`, in the units of `Engine.work`."""
        turn, width, _, ranks = patch(term, self._network.values)
        front = self.state[0][0].size * float(self._network.legs[turn]) ** (width - 1)
        return 2e-5 + 4e-10 * front * len(self._vertex[0]) * ranks.sum()
