"""The sides and the numbers of replicates that a study's `precision` calls for.

A run is sized once, from a pilot, since stopping on its own running error would bias it (Stein,
1945). Nothing here reads a clock or the theory. docs/studies.md states the rules.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from math import ceil, prod

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.estimators.registry import DEFAULT
from gibbsfield.model.local import total_span
from gibbsfield.study import limit_fit
from gibbsfield.study.chunks import Size, Target
from gibbsfield.study.parameters import Theta
from gibbsfield.study.simulation import Simulation
from gibbsfield.study.window_variance import WindowVariance
from gibbsfield.user_code import plain_entry

# Sides by dimension and whether on a torus. They do not follow the precision, so that a tighter
# one keeps every replicate. Far-apart sides leave little to extrapolate.
_LARGE_SIDES = {
    (1, False): (1024, 16384),
    (1, True): (1024, 16384),
    (2, False): (16, 64, 512),
    (2, True): (32, 192),
    (3, False): (12, 16, 64),
    (3, True): (10, 20),
}
# For costly, continuous states, and for estimators whose error falls only with the replicates.
_SMALL_SIDES = {
    (1, False): (256, 2048),
    (1, True): (256, 2048),
    (2, False): (16, 32, 128),
    (2, True): (16, 48),
    (3, False): (8, 12, 32),
    (3, True): (8, 16),
}

CAP = 10  # times the work of a typical θ
_HOPELESS = 10  # times the cap: even there, the error would be over three times that asked for
_AIM = 0.9  # of the precision, since a pilot's forecast of an error is itself uncertain by 10%
_LEAST_NOISE = 0.5  # of the variance that no replicates reduce; less would hardly show
_FEWEST_REPLICATES = 128  # the verdict judges no side with under 100
_PILOT_SITES = 2**22
_FEWEST_PILOT_REPLICATES = 64
_MOST_PILOT_REPLICATES = 1024

# A replicate's work in sites: those of its margin, and so many for fitting and storing it.
_MARGIN = 8
_SITES_A_REPLICATE = 4000
# With control variates, a patch of about so many sites is worth one plain replicate. By dimension,
# as measured on Ising models, for the least precise of a few limits.
_PATCH = {1: 35, 2: 330, 3: 2000}
_STRONGEST = 1.4  # γ at the planar Ising model's transition
_PATCH_GROWTH = 4  # the power of γ, beyond Dobrushin's region


def _is_nearly_linear(simulation: Simulation) -> bool:
    settings = simulation.settings
    return settings.generator is None and set(map(plain_entry, settings.estimators)) <= set(DEFAULT)


def default_sides(simulation: Simulation) -> tuple[int, ...]:
    model = simulation.model
    kind = (model.dim, simulation.periodic)
    if kind not in _LARGE_SIDES:
        raise InputError(f"give them for a model in {model.dim} dimensions")
    large_pays = _is_nearly_linear(simulation) and not model.continuous
    return (_LARGE_SIDES if large_pays else _SMALL_SIDES)[kind]


def pilot_replicates(simulation: Simulation, side: int) -> int:
    fitting = _PILOT_SITES // simulation.sites(side)
    return min(max(fitting, _FEWEST_PILOT_REPLICATES), _MOST_PILOT_REPLICATES)


def _work(simulation: Simulation, sides: Sequence[int]) -> np.ndarray:
    margin = 0 if simulation.periodic else _MARGIN
    drawn = [prod(length + margin for length in simulation.shape(side)) for side in sides]
    return np.array(drawn, float) + _SITES_A_REPLICATE


def _fit(simulation: Simulation, sides: Sequence[int], lost: np.ndarray | int) -> limit_fit.Fit:
    shapes = [simulation.shape(side) for side in sides]
    return limit_fit.Fit(sides, shapes, np.ones(len(sides)), simulation.periodic, lost)


def _fit_of_each_limit(simulation: Simulation, sides: Sequence[int]) -> list[limit_fit.Fit]:
    """For each estimator, and within it for each statistic."""
    fits = []
    for estimator, function in product(simulation.estimators, simulation.statistics.values()):
        statistic_spans, model_spans = estimator.traits.lost_spans
        lost = statistic_spans * total_span([function]) + model_spans * simulation.fitted.reach
        fits.append(_fit(simulation, sides, lost))
    return fits


def _cheapest(variances: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Neyman's (1934) counts [..., side], which bring Σ variances / counts to 1 at least work."""
    return np.sqrt(variances / work) * np.sqrt(variances * work).sum(axis=-1, keepdims=True)


def typical_variances(simulation: Simulation, gamma: float, sides: Sequence[int]) -> np.ndarray:
    """For each side, the relative variance of |V|·Var that a single replicate would leave."""
    plain = np.full(len(sides), 2.0)  # that of a χ² with one degree of freedom
    if not _is_nearly_linear(simulation):
        return plain
    growth = np.clip(gamma, 1, _STRONGEST) ** _PATCH_GROWTH
    patch = growth * _PATCH[min(simulation.model.dim, max(_PATCH))]
    return plain * np.minimum(1, patch / np.array([simulation.sites(side) for side in sides]))


def typical_counts(simulation: Simulation, gamma: float, target: Target) -> dict[int, int]:
    """What a pilot is likely to ask for, from the config alone."""
    weights = _fit(simulation, target.sides, lost=0).weights[0]
    variances = typical_variances(simulation, gamma, target.sides) * weights**2
    allowed = (_AIM * target.precision) ** 2
    counts = _cheapest(variances / allowed, _work(simulation, target.sides))
    return _whole(counts, dict.fromkeys(target.sides, 1))


def size(
    simulation: Simulation,
    theta: Theta,
    target: Target,
    forecasts: Sequence[WindowVariance],
    batches: Mapping[int, int],
) -> Size:
    """Enough replicates for every limit within reach. `forecasts` are the pilots' at each side,
    and `batches` the replicates that a side draws at once.
    """
    limits, variances, lasting = _forecast_limits(simulation, target.sides, forecasts)
    aim = (_AIM * target.precision * limits) ** 2
    allowed = np.maximum(aim - lasting, _LEAST_NOISE * lasting)
    work = _work(simulation, target.sides)
    typical = typical_counts(simulation, simulation.model.gamma(theta), target)
    cap = CAP * work @ list(typical.values())
    with np.errstate(all="ignore"):  # A limit may be exactly zero.
        shares = np.where(variances == 0, 0, variances / allowed[:, None])
        needed = _cheapest(shares, work) @ work
    counts = _for_all(shares[needed <= _HOPELESS * cap], work)
    if work @ counts > cap:
        # The limits within reach are served in full, and the others as far as the cap allows.
        within_reach = _for_all(shares[needed <= cap], work)
        counts = np.maximum(counts * cap / (work @ counts), within_reach)
    is_met = (needed <= cap) & (allowed + lasting <= (target.precision * limits) ** 2)
    return Size(_whole(counts, batches), (~is_met).reshape(forecasts[0].value.shape).tolist())


def _forecast_limits(
    simulation: Simulation, sides: Sequence[int], forecasts: Sequence[WindowVariance]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each limit; the variance [limit, side] that a single replicate on a side would give it; and
    the variance that no replicates reduce, from interpolation and from what the fit leaves out.
    """
    fits = _fit_of_each_limit(simulation, sides)
    weights = np.array([fit.weights for fit in fits])  # [limit, term, side]

    def weighted(by_side: list[np.ndarray]) -> np.ndarray:
        values = np.stack([each.ravel() for each in by_side], axis=-1)
        return np.where(weights == 0, 0, weights * values[:, None])

    coefficients = weighted([each.value for each in forecasts]).sum(axis=-1)
    errors = np.linalg.norm(weighted([each.mcse for each in forecasts]), axis=-1)
    left_out = limit_fit.left_out(coefficients, errors, np.array([fit.leak for fit in fits]))
    numerical = np.linalg.norm(weighted([each.numerical for each in forecasts]), axis=-1)
    noise = weighted([each.per_replicate**0.5 for each in forecasts])
    return coefficients[:, 0], noise[:, 0] ** 2, numerical[:, 0] ** 2 + left_out**2


def _for_all(shares: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Counts that bring Σ shares / counts to at most 1, for each row of [limit, side]."""
    counts = _cheapest(shares, work).max(axis=0, initial=0)
    worst = (shares / np.where(counts > 0, counts, np.inf)).sum(axis=-1).max(initial=0)
    return counts * worst


def _whole(counts: np.ndarray, batches: Mapping[int, int]) -> dict[int, int]:
    return {
        side: batch * ceil(max(count, _FEWEST_REPLICATES) / batch)
        for count, (side, batch) in zip(counts, batches.items(), strict=True)
    }
