"""How long a plain chain must run, by Dobrushin's (1968) contraction."""

from math import ceil, log

import numpy as np

from gibbsfield.sampling.layout import Layout
from gibbsfield.sampling.margins import margins, ring_speed
from gibbsfield.sampling.tiling import Tiling

# Past these, finding the bound would itself take minutes.
_MOST_SWEEPS = 4096
_MOST_CELLS = 2**22
_TINY = 1e-12  # stands in for an influence of zero, in logarithms and weights
# From one try to the next the sweeps grow by a factor between these, so that few tries are needed
# and the last does not overshoot far.
_LEAST_GROWTH, _MOST_GROWTH = 1.02, 2.0


def schedule_needed(
    tiling: Tiling, rates: np.ndarray, final: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float] | None:
    """Return each sweep's margin, and a bound below `tolerance` on the total-variation error.

    An update leaves an expected distance of at most rates @ (the neighbours' distances) between
    the chain and the true field; the last one leaves a total variation of final @ (the same).
    """
    if rates.sum() >= 1:
        return None
    sites = float(np.prod(tiling.shape, dtype=float))
    rate = max(rates.sum(), _TINY)
    one_sweep = sites * max(final.sum(), _TINY)  # the bound after a single sweep
    # With two colours, every neighbour has been updated since the site itself last was.
    contraction = rate**2 if tiling.chequered or not tiling.periodic else rate
    wanted = log(one_sweep / tolerance)
    sweeps = max(1, 1 + ceil(wanted / -log(contraction)))
    if tiling.periodic:
        bound = one_sweep * contraction ** (sweeps - 1)
        return (np.zeros(sweeps, np.int64), bound) if sweeps <= _MOST_SWEEPS else None
    speed = ring_speed(rate, tiling.neighbours, rates + _TINY)
    while sweeps <= _MOST_SWEEPS:
        schedule = margins(sweeps, speed)
        if tiling.cells(schedule.max() + 1, tiling.period) > _MOST_CELLS:
            break
        bound = sites * _worst_site(tiling, rates, final, schedule)
        if bound <= tolerance:
            if (tiling.shape % tiling.period).any():
                schedule += 1  # a period that the window's edge cuts short must be surrounded too
            return schedule, bound
        reached = max(log(one_sweep / bound), _TINY)
        sweeps = ceil(sweeps * np.clip(wanted / reached, _LEAST_GROWTH, _MOST_GROWTH))
    return None


def _worst_site(
    tiling: Tiling, rates: np.ndarray, final: np.ndarray, schedule: np.ndarray
) -> float:
    """Follow the distances around one period of the colours. A larger window only adds updates."""
    smallest = Tiling(tuple(tiling.period.tolist()), False, tiling.neighbours, 1)
    layout = Layout(smallest, int(schedule.max()))
    distance = np.ones(layout.size)
    worst = 0.0
    for time in reversed(range(len(schedule))):
        for start, ends in zip(layout.starts, layout.ends, strict=True):
            cells = layout.cells[start : ends[schedule[time]]]
            around = distance[cells[:, None] + layout.steps]
            distance[cells] = around @ rates
            if time == 0:
                worst = max(worst, (around @ final).max(initial=0))
    return worst
