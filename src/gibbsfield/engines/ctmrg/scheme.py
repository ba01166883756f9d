"""How an environment is compressed, and what that costs in error.

Projectors from the whole ring keep only what closes a loop around the centre now. That is the
least that can do, and it is enough where short loops dominate. Elsewhere it drops what a longer
loop needs later, and stops at the tree (Bethe) approximation with no sign of error. Projectors
from half of the ring keep all that crosses the cut, so the weight that they drop bounds the error.
"""

from dataclasses import dataclass
from math import log10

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


@dataclass(frozen=True)
class Scheme:
    tolerance: float
    whole_ring: bool
    gain: float  # the error in a mean for each unit of dropped weight
    probed: bool  # whether a run starts with steps that open every path; see `Run`
    unique: bool  # whether the field is known to have one phase
    room: float = 1.0  # the share of the usual largest size that may be used

    @classmethod
    def choose(
        cls, couplings: Couplings | None, tolerance: float, unique: bool, room: float = 1.0
    ) -> "Scheme":
        """`couplings` is None for a network that is not like the Ising model's."""
        if couplings is None:
            return cls(tolerance, False, 1.0, True, unique, room)
        if couplings.short_loops_dominate:
            gain = max(_RING_GAIN, 2 / couplings.weakest_axis)
            return cls(tolerance, True, gain, False, unique, room)
        return cls(tolerance, False, 1.0, not couplings.nearest_neighbour, unique, room)

    @property
    def _digits(self) -> float:
        return max(-log10(self.tolerance), _FEWEST_DIGITS)

    def largest_size(self, bonds: int) -> int:
        """The largest χ, for a network whose two bonds together have so many states."""
        if self.whole_ring:
            return int(_RING_SIZE_A_DIGIT * self._digits)
        affordable = min(_LARGEST_HALF_SIZE, (_LARGEST_QUARTER / bonds) ** 0.5)
        return int(self.room * min(_HALF_SIZE_A_DIGIT * self._digits, affordable))

    @property
    def budget(self) -> float:
        return _BUDGET * self._digits**3 * (_PATIENCE if self.unique else 1)
