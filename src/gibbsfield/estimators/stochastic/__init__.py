"""Janžura's §9: solve U(θ) = Φ̂ by simulation on a window M, then average f over the last field."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from scipy.optimize import nnls

from gibbsfield.checks import whole_number
from gibbsfield.engines.theory_at_theta import Limit
from gibbsfield.errors import InputError
from gibbsfield.estimators.base import Estimate, estimator
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.stochastic import robbins_monro
from gibbsfield.estimators.stochastic.helix import HelicalTorus
from gibbsfield.fitting.asymptotics import Asymptotics
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.fitting.status import Status
from gibbsfield.model.conditional import Conditional

_RIDGE = 4.0
_ROUNDS = 4
_DAMPING = 8.0
_BATCH_BYTES = 2**24
_PAID_MEMORY = 64  # a slower chain gets no more steps than one with this memory
_SETTLED = 0.25  # the squared mean residual a parameter, in variances of one simulated field
_EXTREME = 6.0  # log-odds that a θ on its way to infinity has passed


@dataclass
class _Chains:
    """One simulated field a replicate, its average of Φ, and the θ that it runs at."""

    cells: np.ndarray
    moments: np.ndarray
    theta: np.ndarray
    memory: np.ndarray  # sweeps in which the field forgets its start
    gain: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Chains":
        return _Chains(*(part[rows] for part in vars(self).values()))

    def __setitem__(self, rows: np.ndarray, other: "_Chains") -> None:
        for name, part in vars(self).items():
            part[rows] = getattr(other, name)

    def arguments(
        self, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        keys = random.integers(2**64, size=len(self.theta), dtype=np.uint64)
        return keys, self.cells, self.moments, self.theta


def _response(law: Conditional, theta: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """How one sweep's average of Φ moves with θ: the conditional covariance of Φ at a site.

    One imagined site with uniform states keeps it positive definite when the field is frozen.
    """
    total = np.zeros((len(theta), theta.shape[1], theta.shape[1]))
    for point, weights in ((theta, visits), (0 * theta[:1], np.array([[1 / visits.shape[1]]]))):
        chance = law.probabilities(point)[..., None]
        centred = law.features - (chance * law.features).sum(axis=2, keepdims=True)
        scaled = centred * np.sqrt(chance * weights[:, :, None, None])
        scaled = scaled.reshape(len(point), -1, theta.shape[1])
        total += scaled.swapaxes(1, 2) @ scaled
    return total / visits.sum(axis=1)[:, None, None]


def _surrounds(residuals: np.ndarray) -> np.ndarray:
    """Whether 0 is inside the hull of each residuals[row], which proves Φ̂ inside its range."""
    inside = np.linalg.svd(residuals, compute_uv=False)[:, -1] > 1e-7
    for row in np.flatnonzero(inside):
        # The nudge keeps rounding from carrying points on a face of the hull across it.
        total = residuals[row].sum(axis=0)
        inside[row] = nnls((residuals[row] + 1e-6 * total).T, -total)[1] < 1e-9
    return inside


class StochasticApproximation:
    """Robbins–Monro steps on θ, with one simulated field for each replicate."""

    def __init__(self, problem: EstimationProblem, enlargement: float, steps: int | None) -> None:
        self.problem = problem
        self.enlargement = enlargement
        self.steps = steps
        self._helices: dict[int, HelicalTorus] = {}

    def __call__(self, batch: Batch) -> Estimate:
        """The standard error is that of the last field's average alone."""
        model, functions, fields = self.problem.model, self.problem.functions, batch.observed
        sites = fields.window.sites
        if sites not in self._helices:
            self._helices[sites] = HelicalTorus(model, functions, self.enlargement * sites)
        helix = self._helices[sites]
        theta = PseudoLikelihood(model, fields).maximise(_RIDGE)[0]
        status = np.zeros(len(fields), np.int8)
        value, noise, dof = np.zeros((3, len(fields), len(functions)))
        size = max(1, _BATCH_BYTES // (helix.cells + 32 * helix.rule.features.size))
        for first in range(0, len(fields), size):
            rows = slice(first, first + size)
            target = batch.moments[rows].copy()
            chains, status[rows] = self._solve(helix, target, theta[rows], batch.random)
            theta[rows], ring = chains.theta, helix.fields(chains.cells)
            for i, function in enumerate(functions):
                value[rows, i] = helix.mean(ring, function)
                if batch.intervals:
                    noise[rows, i], dof[rows, i] = helix.stderr(ring, function)
        failed = status >= Status.NO_SOLUTION
        value[failed] = theta[failed] = noise[failed] = np.nan
        return Estimate(value, noise, dof, status=status, theta=theta)

    def _solve(
        self,
        helix: HelicalTorus,
        target: np.ndarray,
        theta: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[_Chains, np.ndarray]:
        """Iterate in rounds, each with a gain and a length fitted to the θ that it starts from."""
        model, (count, size) = self.problem.model, theta.shape
        blank = helix.fields(np.zeros((1, helix.cells), np.uint8))
        moments = np.tile([helix.mean(blank, f)[0] for f in model.basis], (count, 1))
        cells, memory = np.zeros((count, helix.cells), np.uint8), np.zeros(count, np.int64)
        chains = _Chains(cells, moments, theta.copy(), memory, np.zeros((count, size, size)))
        self._mix(helix, chains, random)
        status, damped = np.zeros(count, np.int8), np.zeros(count, bool)
        todo = np.arange(count)
        for _ in range(_ROUNDS):
            part = chains[todo]
            status[todo], wild = self._round(helix, part, target[todo], damped[todo], random)
            chains[todo] = part
            # Near a transition θ and the field swing about each other, or the field freezes.
            if len(again := todo[wild & ~damped[todo]]):
                part, damped[again] = chains[again], True
                part.theta[:] = 0
                self._mix(helix, part, random)
                chains[again] = part
            if not len(todo := todo[status[todo] != Status.OK]):
                break
        return chains, status

    def _round(
        self,
        helix: HelicalTorus,
        chains: _Chains,
        target: np.ndarray,
        damped: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns each status, and whether the last field is nothing like the data."""
        (count, size), memory = target.shape, np.maximum(chains.memory, damped * _PAID_MEMORY)
        gain = chains.gain / np.where(damped, _DAMPING, 1)[:, None, None]
        trace = np.zeros((count, max(32, 8 * size), size))
        robbins_monro.iterate(
            helix.rule, *chains.arguments(random), target, gain, self._steps(memory), trace
        )
        self._mix(helix, chains, random)
        law, gap = self.problem.model.conditional, trace.sum(axis=1)
        uniform = _response(law, np.zeros((1, size)), np.ones((1, len(law.features))))[0]
        near = (gap @ np.linalg.inv(uniform) * gap).mean(axis=1) * helix.sites < self.enlargement
        whiten = np.linalg.cholesky(helix.sites * chains.gain)
        trace, last = trace @ whiten, (chains.moments - target)[:, None] @ whiten
        inside, wild = _surrounds(trace), (last**2).sum(axis=(1, 2)) > 10 * (size + chains.memory)
        settled = inside & ~wild & ((trace.sum(axis=1) ** 2).mean(axis=1) < _SETTLED)
        settled &= chains.memory < np.minimum(robbins_monro.MOST_MEMORY, 3 * memory)
        # A θ that runs off while its fields come close to Φ̂ has met the end of the range.
        escaping = near & ~inside & (self.problem.model.max_log_odds(chains.theta) > _EXTREME)
        codes = [Status.OK, Status.NO_SOLUTION]
        return np.select([settled, escaping], codes, Status.NOT_CONVERGED), wild

    def _mix(self, helix: HelicalTorus, chains: _Chains, random: np.random.Generator) -> None:
        """Draw a fresh field at each θ, and measure the memory and the gain there."""
        visits = np.zeros((len(chains.theta), len(helix.rule.features)))
        robbins_monro.mix(helix.rule, *chains.arguments(random), chains.memory, visits)
        chains.gain = np.linalg.inv(_response(self.problem.model.conditional, chains.theta, visits))

    def _steps(self, memory: np.ndarray) -> np.ndarray:
        """θ̂'s noise adds a share of about memory / (2·steps·(1 + enlargement)) to the variance."""
        if self.steps:
            return np.full(len(memory), self.steps)
        enough = np.minimum(memory, _PAID_MEMORY) * (2 + 50 / (1 + self.enlargement))
        return np.maximum(enough, 16 + 12 * len(self.problem.model.basis)).astype(np.int64)


def _check(problem: EstimationProblem, *, enlargement: float, steps: int | None) -> None:
    if problem.model.continuous:
        raise InputError(
            "the stochastic estimator needs finite states; on an interval use efficient"
        )
    number = isinstance(enlargement, Real) and not isinstance(enlargement, bool)
    if not (number and 0 < enlargement < np.inf):
        raise InputError(f"enlargement must be a positive number, not {enlargement!r}")
    if steps is not None:
        whole_number("steps", steps, 1)


def _limit(asymptotics: Asymptotics, *, enlargement: float, steps: int | None) -> Limit:
    return asymptotics.consistent(lambda run: run.bound + run.variance / enlargement)


@estimator(
    limit=_limit,
    check=_check,
    lost_spans=(0, 0.5),
    seconds_per_site=lambda enlargement, steps: 6e-7 * enlargement,
    colour=9,
    marker="P",
)
def stochastic(batch: Batch, *, enlargement: float = 16, steps: int | None = None) -> Estimate:
    """`enlargement` is |M|/|V|. `steps` counts Robbins–Monro steps, of one sweep each.

    By default a replicate takes as many steps as keep the noise in θ̂ to about 1% of the
    estimator's variance, given how fast its chain forgets.
    """
    simulated = batch.problem.shared(StochasticApproximation, enlargement, steps)(batch)
    if not batch.intervals:
        return replace(simulated, stderr=None)
    noise = simulated.stderr
    assert noise is not None
    exact = batch.fit.uncertainty
    stderr = np.hypot(exact.stderr, noise)
    return replace(
        simulated,
        stderr=stderr,
        # Satterthwaite's degrees of freedom, for a known variance plus an estimated one.
        dof=simulated.dof * (stderr / noise) ** 4,
        stderr_asymptotic=np.hypot(exact.stderr_asymptotic, noise),
        theta_stderr=np.where(np.isnan(simulated.value[:, :1]), np.nan, exact.theta_stderr),
    )
