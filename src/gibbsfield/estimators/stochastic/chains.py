"""The state of the stochastic approximation: a simulated field and a θ for each replicate."""

from dataclasses import dataclass

import numpy as np

from gibbsfield.estimators.stochastic import robbins_monro
from gibbsfield.estimators.stochastic.helical_torus import HelicalTorus
from gibbsfield.model.conditional import Conditional
from gibbsfield.model.model import Model
from gibbsfield.sampling import replicate_chains

# The steps' residuals are kept in so many stretches that they surround 0 if their mean is 0.
_MIN_STRETCHES = 32
_STRETCHES_PER_PARAMETER = 8


@dataclass
class Chains:
    """Heat-bath chains on one `HelicalTorus`. Each array has a row for each replicate."""

    cells: np.ndarray  # the simulated field
    moments: np.ndarray  # its average of Φ
    theta: np.ndarray
    mixing_sweeps: np.ndarray  # in which the field forgets its start
    gain: np.ndarray  # the inverse of `response` at θ

    @classmethod
    def constant(cls, model: Model, torus: HelicalTorus, theta: np.ndarray) -> "Chains":
        """Fields that hold the first state everywhere, and have yet to `mix`."""
        count, parameters = theta.shape
        cells = np.zeros((count, torus.cells), np.uint8)
        one_field = torus.fields(cells[:1])
        moments = [torus.mean(one_field, potential)[0] for potential in model.basis]
        return cls(
            cells,
            moments=np.tile(moments, (count, 1)),
            theta=theta.copy(),
            mixing_sweeps=np.zeros(count, np.int64),
            gain=np.zeros((count, parameters, parameters)),
        )

    def __getitem__(self, rows: np.ndarray) -> "Chains":
        return Chains(*(array[rows] for array in vars(self).values()))

    def __setitem__(self, rows: np.ndarray, other: "Chains") -> None:
        for name, array in vars(self).items():
            array[rows] = getattr(other, name)

    def mix(self, model: Model, torus: HelicalTorus, random: np.random.Generator) -> None:
        """Draw a fresh field at each θ, and measure the mixing time and the gain there."""
        visits = np.zeros((len(self.theta), len(torus.rule.features)))
        keys = self._keys(random)
        replicate_chains.mix(
            torus.rule, keys, self.cells, self.moments, self.theta, self.mixing_sweeps, visits
        )
        self.gain = np.linalg.inv(response(model.conditional, self.theta, visits))

    def step(
        self,
        torus: HelicalTorus,
        target: np.ndarray,
        gain: np.ndarray,
        steps: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        """Move θ towards U(θ) = target. Returns residuals[row, stretch, parameter], which add up
        to the steps' mean of moments − target.
        """
        count, parameters = target.shape
        stretches = max(_MIN_STRETCHES, _STRETCHES_PER_PARAMETER * parameters)
        residuals = np.zeros((count, stretches, parameters))
        keys = self._keys(random)
        robbins_monro.iterate(
            torus.rule, keys, self.cells, self.moments, self.theta, target, gain, steps, residuals
        )
        return residuals

    def _keys(self, random: np.random.Generator) -> np.ndarray:
        return random.integers(2**64, size=len(self.theta), dtype=np.uint64)


def response(law: Conditional, theta: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """How one sweep's average of Φ moves with θ: the conditional covariance of Φ at a site.

    `visits[row, class]` counts the sites. One imagined site with uniform states keeps the result
    positive definite when the field is frozen.
    """
    classes = visits.shape[1]
    observed = _summed_covariance(law, theta, visits)
    imagined = _summed_covariance(law, np.zeros_like(theta[:1]), np.full((1, classes), 1 / classes))
    return (observed + imagined) / visits.sum(axis=1)[:, None, None]


def _summed_covariance(law: Conditional, theta: np.ndarray, visits: np.ndarray) -> np.ndarray:
    chance = law.probabilities(theta)[..., None]
    centred = law.features - (chance * law.features).sum(axis=2, keepdims=True)
    scaled = centred * np.sqrt(chance * visits[:, :, None, None])
    scaled = scaled.reshape(len(theta), -1, theta.shape[1])
    return scaled.swapaxes(1, 2) @ scaled
