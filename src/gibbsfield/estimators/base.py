"""What an estimator returns, and what else may be said about it.

An estimator is a function of a `Batch`, with its settings as keyword arguments. Built-in ones and
a user's own are written alike.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gibbsfield.errors import InputError
from gibbsfield.user_code import naming_the_line

if TYPE_CHECKING:
    from gibbsfield.engines.theory_at_theta import Limit
    from gibbsfield.estimators.batch import Batch
    from gibbsfield.fitting.asymptotics import Asymptotics
    from gibbsfield.fitting.problem import EstimationProblem

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Estimate:
    """An estimator's result. Arrays are `[replicate, statistic]` unless noted.

    Attributes:
        value: NaN where there is none.
        stderr: For the actual window. Without it there is no interval.
        dof: The degrees of freedom of a t interval.
        centre: What the interval is built around, if not `value`.
        stderr_asymptotic: From the limit theory at the fitted θ.
        error: The numerical error of `value`.
        status: For each replicate, 0 for "ok", 2 for "no_solution" or 3 for "not_converged". By
            default a NaN value is "no_solution".
        theta, theta_stderr: `[replicate, parameter]`, if the estimator has a θ of its own.
        curvature: c, if the error is z + c·z² standard errors for a normal z. The interval then
            leans to that side.
    """

    value: np.ndarray
    stderr: np.ndarray | None = None
    dof: np.ndarray | float = np.inf
    centre: np.ndarray | None = None
    stderr_asymptotic: np.ndarray | None = None
    error: np.ndarray | float = 0.0
    status: np.ndarray | None = None
    theta: np.ndarray | None = None
    theta_stderr: np.ndarray | None = None
    curvature: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Traits:
    """All that the rest of the package knows about an estimator. Each callable is also given the
    estimator's settings.

    Attributes:
        limit: Gives the `Limit` from an `Asymptotics`. Without it the theory is NaN.
        limit_if_misspecified: The same when the fitted model is not the true one.
        check: Refuses an `EstimationProblem` that the estimator cannot handle.
        caveat: A warning that is shown with every result.
        is_model_fit: Whether its values are `batch.fit`'s. Results then show that fit's θ̂ and the
            test of the model, and the bootstrap applies.
        normal_limit: Whether the estimator's limit law is normal.
        lost_spans: The sites that its averages lose along an axis of a window, in spans of the
            statistic and of the model. Studies extrapolate |V|·Var in the sites that remain.
        fits_model: Whether it needs the engine, which costs a study some time for each scenario.
        seconds_per_site: Its rough cost, by which jobs are sized.
        colour, marker: Its colour (a name, or a place in the palette) and marker in every figure.
    """

    limit: "Callable[..., Limit] | None" = None
    limit_if_misspecified: "Callable[..., Limit] | None" = None
    check: Callable[..., Any] | None = None
    caveat: str = ""
    is_model_fit: bool = False
    normal_limit: bool = True
    lost_spans: tuple[float, float] = (0.5, 0.5)  # between the empirical and the efficient one
    fits_model: bool = True
    seconds_per_site: Callable[..., float] | float = 5e-8  # a few passes of numpy over the field
    colour: int | str | None = None
    marker: str | None = None


def estimator(**traits: Any) -> Callable[[Function], Function]:
    """Return a decorator that tells the package more about an estimator's function.

    It is optional, as in `@gf.estimator(caveat="Biased.", colour="teal")`. These are the traits
    that a user's estimator most often sets; the class `Traits` lists them all.

    Args:
        caveat: A warning that is shown with every result.
        colour: Its colour in every figure: a name, or a place in the palette.
        marker: Its matplotlib marker in every figure.
        normal_limit: False if its limit law is not normal.
        seconds_per_site: Its rough cost, by which a study's jobs are sized.
    """

    def attach(function: Function) -> Function:
        function.traits = Traits(**traits)  # type: ignore[attr-defined]
        return function

    return attach


@dataclass(frozen=True, eq=False)
class Estimator:
    """An estimator's function with all its settings, under the label that results carry."""

    label: str
    name: str
    function: Callable[..., Any]
    settings: Mapping[str, Any]

    @property
    def traits(self) -> Traits:
        return getattr(self.function, "traits", Traits())

    @property
    def seconds_per_site(self) -> float:
        cost = self.traits.seconds_per_site
        return self._run(cost) if callable(cost) else cost

    def check(self, problem: "EstimationProblem") -> None:
        if self.traits.check:
            self._run(self.traits.check, problem)

    def limit(self, asymptotics: "Asymptotics") -> "Limit":
        traits = self.traits
        formula = traits.limit_if_misspecified if asymptotics.is_misspecified else traits.limit
        return self._run(formula, asymptotics) if formula else asymptotics.unknown()

    def __call__(self, batch: "Batch") -> Estimate:
        result = self._run(self.function, batch)
        return self._checked(result if isinstance(result, Estimate) else Estimate(result), batch)

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with naming_the_line(self.label):
            return function(*arguments, **self.settings)

    def _checked(self, estimate: Estimate, batch: "Batch") -> Estimate:
        """Copy each part into a read-only array of the right shape, since others may share it."""
        replicates = {"replicate": len(batch)}
        by_statistic = replicates | {"statistic": len(batch.statistics)}
        by_parameter = replicates | {"parameter": len(batch.model.parameters)}
        other_sizes = {"status": replicates, "theta": by_parameter, "theta_stderr": by_parameter}
        parts: dict[str, Any] = {}
        for name, part in vars(estimate).items():
            if part is None and name != "value":
                continue
            if name in ("dof", "error", "curvature") and np.isscalar(part):
                continue
            parts[name] = self._array(name, part, other_sizes.get(name, by_statistic))
        checked = replace(estimate, **parts)
        self._check_signs(checked)
        return checked

    def _check_signs(self, estimate: Estimate) -> None:
        """NaN passes, since it says that there is none."""
        for name in ("stderr", "stderr_asymptotic", "theta_stderr", "error", "dof"):
            part = getattr(estimate, name)
            if part is not None and np.any(np.less(part, 0)):
                raise InputError(f"{self.label} gave a negative {name}, {np.nanmin(part):g}")

    def _array(self, name: str, part: Any, sizes: dict[str, int]) -> np.ndarray:
        shape = tuple(sizes.values())
        wanted = f"{self.label} must give its {name} as [{', '.join(sizes)}], here {shape}"
        try:
            array: np.ndarray = np.ma.filled(np.ma.array(part, float, copy=True), np.nan)
        except (TypeError, ValueError):
            raise InputError(f"{wanted}; it gave a {type(part).__name__}") from None
        if array.shape != shape:
            found = "None" if part is None else f"the shape {array.shape}"
            raise InputError(f"{wanted}; it gave {found}")
        if name == "value":
            array[np.isinf(array)] = np.nan
        array.flags.writeable = False
        return array
