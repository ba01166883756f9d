"""Steps on θ after Robbins and Monro (1951), averaged as by Polyak and Juditsky (1992).

A step costs one sweep: θ moves by rate·gain·(Φ̂ − the simulated field's average of Φ).
"""

import numpy as np
from numba import njit

from gibbsfield.sampling.replicate_chains import UpdateRule, log_odds, new_workspace, set_law, sweep
from gibbsfield.sampling.vectors import seed_streams

# The rate starts below 1, since the field goes on responding after the sweep that the gain counts.
_FIRST_RATE = 0.7
_STEADY_STEPS = 8  # about so many keep that rate, to leave a poor start behind
_DECAY = 0.6  # averaging needs a power between 1/2 and 1; a low one forgets the start sooner
_BURN_IN_PARTS = 6  # the first of so many parts of the steps is left out of the average
_LONGEST_STEP = 1.0  # in the log-odds of a site's conditional law, over which the gain still holds


@njit(inline="always")
def _max_log_odds(rule: UpdateRule, theta: np.ndarray) -> float:
    largest = 0.0
    for kind in range(rule.features.shape[0]):
        for state in range(1, rule.features.shape[1]):
            largest = max(largest, abs(log_odds(rule, kind, state, theta)))
    return largest


@njit(cache=True)
def iterate(
    rule: UpdateRule,
    keys: np.ndarray,
    fields: np.ndarray,
    moments: np.ndarray,
    theta: np.ndarray,
    target: np.ndarray,
    gain: np.ndarray,
    steps: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Step each θ towards U(θ) = target, and leave in it the mean of the iterates past burn-in.

    Those steps are cut into stretches. `residuals[row, stretch]` gets each one's share of the mean
    of moments − target.
    """
    work = new_workspace(rule)
    parameters = theta.shape[1]
    current = np.zeros(parameters)
    change = np.zeros(parameters)
    for row in range(len(fields)):
        streams = seed_streams(keys[row], work.noise)
        burn_in = steps[row] // _BURN_IN_PARTS
        averaged = steps[row] - burn_in
        for k in range(parameters):
            current[k] = theta[row, k]
            theta[row, k] = 0.0
        for step in range(steps[row]):
            set_law(rule, work, current)
            streams = sweep(rule, work, fields[row], moments[row], streams)
            if step >= burn_in:
                stretch = (step - burn_in) * residuals.shape[1] // averaged
                for k in range(parameters):
                    residuals[row, stretch, k] += (moments[row, k] - target[row, k]) / averaged
                    theta[row, k] += current[k] / averaged
            rate = _FIRST_RATE * (1 + step / _STEADY_STEPS) ** -_DECAY
            for k in range(parameters):
                change[k] = 0.0
                for j in range(parameters):
                    change[k] += rate * gain[row, k, j] * (target[row, j] - moments[row, j])
            length = max(_max_log_odds(rule, change), _LONGEST_STEP)
            for k in range(parameters):
                current[k] += change[k] * _LONGEST_STEP / length
