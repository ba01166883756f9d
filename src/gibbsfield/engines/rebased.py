"""Run an engine on a model's standard form, and give its answers in the basis that was written."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import Term
from gibbsfield.model.standard_form import StandardForm


class RebasedEngine(Engine):
    """`inner` works on `form.model`. The change of basis is linear, and exact up to rounding."""

    def __init__(self, form: StandardForm, inner: Engine) -> None:
        self._form = form
        self._inner = inner
        super().__init__(form.written, inner.statistics, inner.seed)
        self.name = inner.name
        self.batched = inner.batched
        self.is_monte_carlo = inner.is_monte_carlo

    @property  # type: ignore[override]
    def work(self) -> float:
        return self._inner.work

    @work.setter
    def work(self, done: float) -> None:
        self._inner.work = done

    def restart(self) -> None:
        self._inner.restart()

    def _standard(self, theta: np.ndarray) -> np.ndarray:
        return theta @ self._form.mixing

    def _as_written(self, found: Evaluation, theta: np.ndarray) -> Evaluation:
        mixing = self._form.mixing
        count = len(mixing)
        mean = found.mean.copy()
        mean[:, :count] = self._form.constants + mean[:, :count] @ mixing.T
        slope = found.slope.copy()
        slope[:, :count] = mixing @ found.information
        pressure = found.pressure + theta @ self._form.constants
        return replace(found, pressure=pressure, mean=mean, slope=slope @ mixing.T)

    def check(self, theta: np.ndarray, accuracy: Accuracy) -> None:
        self._inner.check(self._standard(theta), accuracy)

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        return self._as_written(self._inner.evaluate(self._standard(theta), level, accuracy), theta)

    def evaluate_without_simulation(self, theta: np.ndarray, accuracy: Accuracy) -> Evaluation:
        found = self._inner.evaluate_without_simulation(self._standard(theta), accuracy)
        return self._as_written(found, theta)

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        runs = self._inner.evaluate_with_errors(self._standard(theta), accuracy)
        runs = [self._as_written(run, theta) for run in runs]
        # The written potentials cancel only to the last digits of their own size.
        sizes = abs(self._form.constants) + self.ranges[: len(theta)]
        rounding = np.finfo(float).eps * abs(theta) @ sizes
        first = runs[0]
        rounded = replace(
            first,
            pressure=first.pressure + rounding,
            mean=first.mean + rounding * self.ranges,
            slope=first.slope * (1 + rounding),
            variance=first.variance * (1 + rounding),
        )
        return [*runs, rounded]

    def reaches_joint_law(self, term: Term | None, sites: Sequence[Offset]) -> bool:
        return self._inner.reaches_joint_law(term, sites)

    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        return self._inner.joint_law(self._standard(theta), term, sites, nodes)
