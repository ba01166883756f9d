"""How exactly a fit is computed, and how much work it may take.

Errors are in standard errors, each of which is about 1/√|V| of a function's spread.
"""

from dataclasses import dataclass
from math import inf

from gibbsfield.engines.base import Accuracy, Engine

# What Newton's steps reach cheaply, per unit of spread: rounding, or a slow engine's quadrature.
_FINEST = 1e-10
_FINEST_IF_SLOW = 1e-7
# Simulation costs the square of its precision, so it stops where the error no longer matters.
_SIMULATED_FIT_ERROR = 0.02
_SIMULATED_SURROGATE_ERROR = 0.1
# A node's noise is common to all replicates, so it is kept smaller, also on small windows.
_SIMULATED_NODE_ERROR = 0.008
_SIMULATED_NODE_SITES = 4000
# A polynomial amplifies its nodes' errors, so they are this much smaller than its own.
_NODE_MARGIN = 30
# In `Engine.work`; enough for θ̂ close to a phase transition.
FULL_WORK = 6.0


@dataclass(frozen=True)
class Tolerances:
    """An `Effort` for one engine and window."""

    direct: float  # of a direct solve, per unit of spread
    node: float  # of a surrogate's node, per unit of spread
    surrogate: float  # of a surrogate's value, in standard errors
    work: float  # of a direct solve, in `Engine.work`
    covariance: Accuracy  # of B at θ̂


@dataclass(frozen=True)
class Effort:
    """`thorough` adds what only a field that is looked at by itself is worth: a finer B, γ on a
    fine grid, and a look around θ̂ for a first-order transition.
    """

    direct_error: float
    surrogate_error: float
    work_per_parameter: float
    thorough: bool = False

    def tolerances(self, engine: Engine, sites: int) -> Tolerances:
        stderr = sites**-0.5
        covariance = Accuracy(1e-4, 3e-3, noise=0.02)  # standard errors to about 1%
        if self.thorough and (engine.is_monte_carlo or not engine.is_slow):
            covariance = Accuracy(1e-7, 1e-4, noise=0.01)
        if engine.is_monte_carlo:
            return Tolerances(
                direct=_SIMULATED_FIT_ERROR * stderr,
                node=_SIMULATED_NODE_ERROR / max(sites, _SIMULATED_NODE_SITES) ** 0.5,
                surrogate=_SIMULATED_SURROGATE_ERROR,
                work=FULL_WORK,
                covariance=Accuracy(1.0, covariance.noise),
            )
        work = min(self.work_per_parameter * len(engine.model.basis), FULL_WORK)
        return Tolerances(
            direct=max(self.direct_error * stderr, _FINEST_IF_SLOW if engine.is_slow else _FINEST),
            node=self.surrogate_error / _NODE_MARGIN * stderr,
            surrogate=self.surrogate_error,
            work=FULL_WORK if engine.is_slow else work,
            covariance=covariance,
        )


SINGLE_FIELD = Effort(
    direct_error=0.0, surrogate_error=0.006, work_per_parameter=inf, thorough=True
)
# Errors of under 1% of a standard error add under 0.01% to a variance.
BATCH = Effort(direct_error=0.002, surrogate_error=0.006, work_per_parameter=0.2)
# The bootstrap's quantiles have a Monte Carlo error of 0.08 standard errors of their own.
BOOTSTRAP = Effort(direct_error=0.016, surrogate_error=0.048, work_per_parameter=0.025)
