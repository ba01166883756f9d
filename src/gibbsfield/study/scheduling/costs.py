"""Rough seconds and bytes of each job, from the config alone. They size jobs, and nothing else.

The constants are times on one core of a laptop, good to a factor of two or three.
"""

from collections.abc import Sequence
from math import prod

from gibbsfield.inference.intervals import INTERVAL_PARTS
from gibbsfield.study import figure_costs, sizing
from gibbsfield.study.chunks import Chunk, Range, Share
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta
from gibbsfield.study.scheduling.run import Work
from gibbsfield.windows.tiles import SHELLS

START_SECONDS = 1.5  # imports, and loading the kernels
ANALYSIS = Work(seconds=60, megabytes=1000)  # a large image, with a bootstrap
_DRAWING_SECONDS = 1.0  # a figure in two formats

# For the planar Ising model. `relative_engine_cost` scales them.
_THEORY_SECONDS = 0.15
_SURROGATE_SECONDS = 0.15  # an estimator's interpolant, at one θ and side
_SIMULATED_SURROGATE_SECONDS = 5.0  # the same in three dimensions, unscaled
# For the estimators whose own limits cost more than the rest of the theory, beyond chains.
_LIMIT_SECONDS = {"plugin": 4.0, "pseudo": 0.5}

# To update one site once.
_CONTINUOUS_UPDATE = 6e-8
_MANY_STATE_UPDATE = 1e-9
_TWO_STATE_UPDATE = 3e-11  # for each neighbour
# Sweeps of an exact draw: the first with no dependence, and so many more times γ².
_LEAST_SWEEPS = 8
_SWEEPS_AT_GAMMA_ONE = 40
# Beyond γ = 1 they grow as this power of γ, for the planar Ising model up to its transition.
_SLOWING_POWER = 10
_GAMMA_AT_TRANSITION = 1.41
# For each site of a replicate.
_CHAIN_SITE = 1e-8
_COUNTING_SITE = 6e-9  # with the control variates, in the plane
_COUNTING_GROWTH = 5  # beyond it, where a tile has more neighbours
_INTERVAL_SITE = 2e-8  # for each statistic
_GENERATOR_SITE = 3e-8  # a user's function, and checking what it returns
_CONTINUOUS_ESTIMATORS = 10  # times their cost on finite states
# For each replicate, whatever its size.
_REPLICATE_SECONDS = 5e-6
_INTERVAL_SECONDS = 2e-5  # for each statistic

_BYTES_A_SECOND = 1e8  # through a dataset
_BYTES_A_SITE = 50  # in memory, for a batch of a single field
_BYTES_A_SITE_AND_STATISTIC = 10


def relative_engine_cost(design: Design) -> float:
    """The cost of an engine's call, beside that for the planar Ising model."""
    model = design.fitted
    if model.dim == 1:
        return 1.0 if model.continuous else 0.2  # a transfer matrix
    if model.dim > 2 or model.continuous:
        return 10.0  # a simulation, or corner matrices over quadrature nodes
    ising = 2 * 2  # states times parameters
    return (len(model.finite_states) * len(model.parameters) / ising) ** 1.5


def theory_seconds(design: Design) -> float:
    labels = design.estimator_labels if design.model.dim > 1 else []
    limits = sum(_LIMIT_SECONDS.get(label.partition("(")[0], 0.0) for label in labels)
    return _THEORY_SECONDS * relative_engine_cost(design) + limits


def _field_seconds(design: Design, theta: Theta, side: int) -> float:
    """To draw one field and count on it."""
    model = design.model
    shape = design.shape(side)
    update = _CONTINUOUS_UPDATE if model.continuous else _MANY_STATE_UPDATE
    if model.dim == 1:
        return side * (update + _CHAIN_SITE)
    if not model.continuous and len(model.finite_states) == 2:
        update = _TWO_STATE_UPDATE * len(model.neighbours)
    gamma = design.gamma.get(theta, 1.0)  # An old chunk may hold θ that have left the study.
    growth = gamma**2 if gamma < 1 else min(gamma, _GAMMA_AT_TRANSITION) ** _SLOWING_POWER
    sweeps = _LEAST_SWEEPS + _SWEEPS_AT_GAMMA_ONE * growth
    margin = 0 if design.periodic else 2 * sweeps**0.5  # influence spreads like a random walk
    updates = prod(length + margin for length in shape) * sweeps
    counting = _COUNTING_SITE * _COUNTING_GROWTH ** min(model.dim - 2, 1)
    return updates * update + prod(shape) * counting


def setup_seconds(design: Design, theta: Theta, side: int) -> float:
    """What a job pays once for each θ and side."""
    surrogates = sum(estimator.traits.fits_model for estimator in design.estimators)
    if not surrogates:
        return 0.0
    pilot = design.pilot_replicates(side) * _field_seconds(design, theta, side)
    if design.model.dim > 2:
        return pilot + surrogates * _SIMULATED_SURROGATE_SECONDS
    return pilot + surrogates * _SURROGATE_SECONDS * relative_engine_cost(design)


def replicate_seconds(design: Design, theta: Theta, part: Range) -> float:
    sites = prod(design.shape(part.side))
    per_site = sum(estimator.seconds_per_site for estimator in design.estimators)
    if design.model.continuous:
        per_site *= _CONTINUOUS_ESTIMATORS
    if design.study.generator:
        per_site += _GENERATOR_SITE
    each = _field_seconds(design, theta, part.side) + sites * per_site + _REPLICATE_SECONDS
    each_interval = len(design.statistics) * (_INTERVAL_SITE * sites + _INTERVAL_SECONDS)
    with_intervals = max(0, min(part.stop, design.intervals) - part.start)
    return (part.stop - part.start) * each + with_intervals * each_interval


def range_seconds(design: Design, theta: Theta, part: Range) -> float:
    return setup_seconds(design, theta, part.side) + replicate_seconds(design, theta, part)


def sizing_seconds(design: Design, theta: Theta) -> float:
    """What a job pays to set up each side of a θ, and to run its pilot there."""
    pilots = [Range(side, 0, sizing.pilot_replicates(design, side)) for side in design.sides]
    return sum(range_seconds(design, theta, pilot) for pilot in pilots)


def likely_ranges(design: Design, theta: Theta, done: Sequence[int]) -> list[Range]:
    """The replicates that a θ is likely to lack, if it has `done` at each side."""
    counts = design.counts(theta).items()
    return [
        Range(side, first, count)
        for first, (side, count) in zip(done, counts, strict=True)
        if first < count
    ]


def study_seconds(design: Design) -> float:
    """Of all the replicates, done or not."""
    return sum(
        range_seconds(design, theta, Range(side, 0, count))
        for theta in design.thetas
        for side, count in design.counts(theta).items()
    )


def dataset_bytes(design: Design) -> int:
    estimators = len(design.study.estimators)
    statistics = len(design.statistics)
    estimates = estimators * statistics
    parameters = len(design.fitted.parameters)
    # Doubles: the estimates, Φ̂, θ̂ and γ. Singles: the estimates' errors. Bytes: the statuses.
    always = 8 * (estimates + 2 * parameters + 1) + 4 * estimates + estimators + 1
    always += 4 * estimates * (1 + SHELLS)  # singles, for the control variates
    # Two standard errors and two limits of each estimate, the tests, and θ̂'s error and limits.
    with_intervals = 8 * (4 * estimates + statistics + 1 + 3 * parameters)
    with_intervals += 8 * estimates * len(INTERVAL_PARTS)
    return sum(
        count * always + min(count, design.intervals) * with_intervals
        for theta in design.thetas
        for count in design.counts(theta).values()
    )


def of_chunk(design: Design, chunk: Chunk) -> Work:
    if chunk.share:
        seconds = _share_seconds(design, chunk.thetas, chunk.share)
        sides = chunk.share.target.sides
    elif chunk.ranges:
        seconds = sum(range_seconds(design, t, part) for t in chunk.thetas for part in chunk.ranges)
        sides = tuple(part.side for part in chunk.ranges)
    else:
        return Work(START_SECONDS + len(chunk.thetas) * theory_seconds(design))
    sites = prod(design.shape(max(sides)))
    memory = sites * (_BYTES_A_SITE + _BYTES_A_SITE_AND_STATISTIC * len(design.statistics))
    longest = sizing.CAP * seconds if chunk.share else 0.0
    return Work(START_SECONDS + seconds, memory / 2**20, longest)


def _share_seconds(design: Design, thetas: Sequence[Theta], share: Share) -> float:
    if share.target != design.target or not design.gamma.keys() >= set(thetas):
        return 0.0  # An earlier config's job, which is done.
    total = 0.0
    for theta, done in zip(thetas, share.done, strict=True):
        new = likely_ranges(design, theta, done)
        total += sum(replicate_seconds(design, theta, part) for part in new) / share.parts
        total += sizing_seconds(design, theta)
    return total


def of_figure_theory(design: Design, parts: list[str]) -> Work:
    return Work(START_SECONDS + figure_costs.seconds(design, parts))


def of_reading(design: Design) -> Work:
    """Of a job that streams through all the replicates."""
    return Work(START_SECONDS + dataset_bytes(design) / _BYTES_A_SECOND)


def of_drawing(figures: int) -> Work:
    return Work(START_SECONDS + figures * _DRAWING_SECONDS)
