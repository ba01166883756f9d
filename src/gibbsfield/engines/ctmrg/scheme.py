"""How an environment is compressed, and what that costs in error.

Projectors from the whole ring keep only what closes a loop around the centre now. That is the
least that can do, and it is enough where short loops dominate. Elsewhere it drops what a longer
loop needs later, and stops at the tree (Bethe) approximation with no sign of error. Projectors
from half of the ring keep all that crosses the cut, so the weight that they drop bounds the error.
"""

from dataclasses import dataclass
from math import inf, log10

from gibbsfield.engines.ctmrg.couplings import Couplings

# The size χ that is allowed for each digit asked. The weights fall about geometrically.
_RING_SIZE_A_DIGIT = 3
_HALF_SIZE_A_DIGIT = 4
_LARGEST_HALF_SIZE = 44  # the cost goes as χ³
_LARGEST_QUARTER = 2**18  # entries, χ² times the bonds' states, past which a step takes 0.1 s
_FEWEST_DIGITS = 2
# The work allowed, in the units of `Engine.work`, is this times the cube of the digits. It lets
# the Ising model converge at β = 0.43.
_BUDGET = 1e-3
_PATIENCE = 5  # times that budget where the field is unique, and so convergence is sure
# A dropped weight of the whole ring is an error in the pressure. A mean is its derivative, which
# is larger by 2/β for a weak coupling β, and by up to this factor otherwise.
_RING_GAIN = 10.0
# A path between two sites weighs more than the loop that would close it. So below a knee, the error
# falls only as a power of the dropped weight. The knees, for lags 0, 1 and 2, were measured against
# half of the ring on random Ising models; at longer lags the whole ring gains nothing.
_KNEES = 1e-9, 1e-9, 1e-5
_POWER = 2 / 3


@dataclass(frozen=True)
class Scheme:
    """The choices for one run. Errors are in units of half a function's range."""

    tolerance: float
    whole_ring: bool
    probed: bool  # whether a run starts with steps that open every path; see `Run`
    unique: bool  # whether the field is known to have one phase
    room: float = 1.0  # the share of the usual largest size that may be used
    gain: float = 1.0  # the error in a mean for each unit of dropped weight
    knee: float = 0.0  # the dropped weight below which that error falls more slowly
    ceiling: float = inf  # on χ with half of the ring, where a statistic's box limits memory

    @classmethod
    def choose(
        cls, couplings: Couplings | None, lag: int, tolerance: float, unique: bool, room: float
    ) -> "Scheme":
        """`couplings` is None for a network that is not like the Ising model's, and `lag` is the
        longest span of a term whose mean is wanted.
        """
        if couplings is None:
            return cls(tolerance, False, True, unique, room)
        if couplings.short_loops_dominate and lag < len(_KNEES):
            gain = max(_RING_GAIN, 2 / couplings.weakest_axis)
            return cls(tolerance, True, False, unique, room, gain, _KNEES[lag])
        return cls(tolerance, False, not couplings.nearest_neighbour, unique, room)

    def error(self, dropped: float) -> float:
        """The error in a mean, when this is the largest weight that was dropped."""
        return self.gain * max(dropped, self.knee ** (1 - _POWER) * dropped**_POWER)

    @property
    def cutoff(self) -> float:
        """The dropped weight whose error is the tolerance."""
        weight = self.tolerance / self.gain
        return weight if weight >= self.knee else self.knee * (weight / self.knee) ** (1 / _POWER)

    @property
    def _digits(self) -> float:
        return max(-log10(self.tolerance), _FEWEST_DIGITS)

    def largest_size(self, bonds: int) -> int:
        """The largest χ, for a network whose two bonds together have so many states."""
        if self.whole_ring:
            return int(_RING_SIZE_A_DIGIT * self._digits)
        affordable = min(_LARGEST_HALF_SIZE, self.ceiling, (_LARGEST_QUARTER / bonds) ** 0.5)
        return int(self.room * min(_HALF_SIZE_A_DIGIT * self._digits, affordable))

    @property
    def budget(self) -> float:
        return _BUDGET * self._digits**3 * (_PATIENCE if self.unique else 1)
