"""How many rings around a window are updated in each sweep. Entry t is t sweeps before the end.

Any fixed sequence of heat-bath updates preserves the field, so these choices affect speed alone.
"""

from math import acosh, log

import numpy as np

_RATES = 1e-6, 1 - 1e-9  # within these the speed is a finite number above zero


def ring_speed(rate: float, neighbours: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The rings over which the chance of being undetermined falls as much as it does in one sweep.

    An update is taken to leave `rate` times the neighbours' mean chance, so a sweep leaves rate².
    At rest the chance falls as exp(−κ · ring), where 1 = rate · (1 + spread · (cosh κ − 1)).
    """
    if not len(neighbours):
        return 0.0
    rate = float(np.clip(rate, *_RATES))
    steps = neighbours / np.maximum(abs(neighbours).max(axis=0), 1)  # in rings
    spread = np.average(steps**2, axis=0, weights=weights).max()
    decay_a_ring = acosh(1 + (1 / rate - 1) / spread)
    return -2 * log(rate) / decay_a_ring


def margins(sweeps: int, speed: float) -> np.ndarray:
    """The margin shrinks at `speed` towards the end, whatever the number of sweeps.

    The first sweeps leave out the corner of that cone from which no influence arrives in time.
    Sites there have not been updated yet, so a bounding chain rightly holds them undetermined.
    """
    time = np.arange(sweeps)
    return np.ceil(speed * np.minimum(time, 2 * np.sqrt(time * (sweeps - time)))).astype(np.int64)
