"""Φ̂, the observed means of the potentials, in a form that does not depend on how they are written.

Plain averages do depend on it. Sites and pairs are counted on different placements, so their
tables disagree at edges and holes, and each spelling of a model weighs that disagreement in its own
way. Here the tables are first made to agree. On a whole torus that changes nothing.
"""

from collections.abc import Sequence

from gibbsfield.fitting.moments.calibrated import CalibratedMoments
from gibbsfield.fitting.moments.raked import RakedMoments
from gibbsfield.model.local import LocalFunction
from gibbsfield.model.states import Interval, States

Moments = RakedMoments | CalibratedMoments


def moments_of(potentials: Sequence[LocalFunction], states: States) -> Moments:
    if isinstance(states, Interval):
        return CalibratedMoments(potentials, states)
    return RakedMoments(potentials, states)
