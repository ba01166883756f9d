"""Solve U(θ) = Φ̂ by simulation, in rounds of Robbins–Monro steps, and average the last field."""

import numpy as np

from gibbsfield.estimators.base import Estimate
from gibbsfield.estimators.batch import Batch
from gibbsfield.estimators.stochastic.chains import Chains
from gibbsfield.estimators.stochastic.convergence import Verdict, judge
from gibbsfield.estimators.stochastic.helical_torus import HelicalTorus
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.fitting.pseudolikelihood import PseudoLikelihood
from gibbsfield.fitting.status import Status

_RIDGE = 4.0  # in sites; it keeps the start finite where the pseudo-likelihood has no maximum
_ROUNDS = 4  # one as a rule; the others serve a poor start, a restart, and a slow chain
_DAMPING = 8.0  # divides the gain after a restart, so that the field can keep up with θ

# Replicates are simulated together up to this memory: a byte a cell, and `response`'s four arrays.
_BATCH_BYTES = 2**24
_BYTES_PER_FEATURE = 4 * 8

# θ̂'s noise adds a share of about mixing sweeps / (2·steps·(1 + enlargement)) to the variance.
_ADDED_VARIANCE = 0.01
_LEAST_STEPS_PER_MIXING = 2  # however large M is, the field must follow θ
_MAX_MIXING_BUDGETED = 64  # a slower chain gets no more steps than one that needs these sweeps
# The residuals must surround 0, which takes more steps for more parameters.
_LEAST_STEPS = 16
_LEAST_STEPS_PER_PARAMETER = 12


class StochasticApproximation:
    """Janžura's simulated procedure (Kybernetika 50, 2014, §9), with a field for each replicate.

    It starts from the pseudo-likelihood estimate, and needs no engine.
    """

    def __init__(self, problem: EstimationProblem, enlargement: float, steps: int | None) -> None:
        self._model = problem.model
        self._functions = problem.functions
        self._enlargement = enlargement
        self._steps = steps
        self._tori: dict[int, HelicalTorus] = {}

    def __call__(self, batch: Batch) -> Estimate:
        """The standard error is that of the last field's average alone."""
        torus = self._torus(batch.observed.window.sites)
        theta, _ = PseudoLikelihood(self._model, batch.observed).maximise(_RIDGE)
        status = np.zeros(len(batch), np.int8)
        value, stderr, dof = np.zeros((3, len(batch), len(self._functions)))
        replicate_bytes = torus.cells + _BYTES_PER_FEATURE * torus.rule.features.size
        for rows, _part in batch.observed.in_parts(_BATCH_BYTES // replicate_bytes):
            chains = Chains.constant(self._model, torus, theta[rows])
            # The kernels are compiled for writable arrays, and the batch's Φ̂ is read-only.
            status[rows] = self._solve(torus, chains, batch.moments[rows].copy(), batch.random)
            theta[rows] = chains.theta
            last_fields = torus.fields(chains.cells)
            for i, function in enumerate(self._functions):
                value[rows, i] = torus.mean(last_fields, function)
                if batch.intervals:
                    stderr[rows, i], dof[rows, i] = torus.stderr(last_fields, function)
        for result in (value, stderr, theta):
            result[status != Status.OK] = np.nan
        return Estimate(value, stderr, dof, status=status, theta=theta)

    def _torus(self, observed_sites: int) -> HelicalTorus:
        if observed_sites not in self._tori:
            wanted = self._enlargement * observed_sites
            self._tori[observed_sites] = HelicalTorus(self._model, self._functions, wanted)
        return self._tori[observed_sites]

    def _solve(
        self, torus: HelicalTorus, chains: Chains, target: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Leave each chain at its θ̂ with a fresh field, and return each status."""
        chains.mix(self._model, torus, random)
        status = np.zeros(len(target), np.int8)
        damped = np.zeros(len(target), bool)
        unsettled = np.arange(len(target))
        for _ in range(_ROUNDS):
            running = chains[unsettled]
            verdict = self._round(torus, running, target[unsettled], damped[unsettled], random)
            chains[unsettled] = running
            status[unsettled] = verdict.status
            # Near a transition θ and the field swing about each other, or the field freezes.
            to_restart = unsettled[verdict.diverged & ~damped[unsettled]]
            if len(to_restart):
                restarted = chains[to_restart]
                restarted.theta[:] = 0
                restarted.mix(self._model, torus, random)
                chains[to_restart] = restarted
                damped[to_restart] = True
            unsettled = unsettled[verdict.status != Status.OK]
            if not len(unsettled):
                break
        return status

    def _round(
        self,
        torus: HelicalTorus,
        chains: Chains,
        target: np.ndarray,
        damped: np.ndarray,
        random: np.random.Generator,
    ) -> Verdict:
        """Take steps whose gain and number are fitted to the θ that they start from."""
        least_mixing = np.where(damped, _MAX_MIXING_BUDGETED, 0)
        mixing = np.maximum(chains.mixing_sweeps, least_mixing)
        gain = chains.gain / np.where(damped, _DAMPING, 1)[:, None, None]
        residuals = chains.step(torus, target, gain, self._step_counts(mixing), random)
        chains.mix(self._model, torus, random)
        return judge(
            self._model,
            chains,
            target,
            residuals,
            mixing,
            simulated_sites=torus.sites,
            enlargement=self._enlargement,
        )

    def _step_counts(self, mixing_sweeps: np.ndarray) -> np.ndarray:
        if self._steps:
            return np.full(len(mixing_sweeps), self._steps)
        per_mixing = _LEAST_STEPS_PER_MIXING + 1 / (2 * _ADDED_VARIANCE) / (1 + self._enlargement)
        enough = np.minimum(mixing_sweeps, _MAX_MIXING_BUDGETED) * per_mixing
        least = _LEAST_STEPS + _LEAST_STEPS_PER_PARAMETER * len(self._model.basis)
        return np.maximum(enough, least).astype(np.int64)
