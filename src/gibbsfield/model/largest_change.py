"""The most that one neighbour can change a site's law on an interval, found by coordinate ascent.

A grid over all the neighbours must be coarse, and a periodic pair term can take one value at all
its levels. Moving one neighbour at a time allows levels that are as fine as the term needs.
"""

import numpy as np

from gibbsfield.model.conditional import softmax

_SCATTERED_A_START = 32  # settings of the neighbours, of which the best start the climbs
_SWEEPS = 2


def largest_change(site: np.ndarray, effects: np.ndarray, moving: int, starts: int) -> float:
    """The largest total-variation distance that the neighbour `moving` was found to cause.

    `site` is the site's own energy in each cell, and `effects` [neighbour, level, cell] is what
    the neighbours add. A setting holds a level for each, and then a second level for `moving`.
    """
    neighbours, levels, _ = effects.shape
    others = [place for place in range(neighbours) if place != moving]

    def change(settings: np.ndarray) -> np.ndarray:
        shared = site + sum(effects[place, settings[..., place]] for place in others)
        before, after = (
            softmax(shared + effects[moving, settings[..., column]], -1) for column in (moving, -1)
        )
        return abs(after - before).sum(axis=-1) / 2

    shape = _SCATTERED_A_START * starts, neighbours + 1
    scattered = np.random.default_rng(0).integers(levels, size=shape)
    settings = scattered[change(scattered).argsort()[-starts:]]
    for _ in range(_SWEEPS):
        for column in range(neighbours + 1):
            tried = np.repeat(settings[:, None], levels, axis=1)
            tried[:, :, column] = np.arange(levels)
            settings[:, column] = change(tried).argmax(axis=1)
    return float(change(settings).max())
