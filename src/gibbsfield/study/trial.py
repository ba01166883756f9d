"""Set up what a study's jobs will run, and try the cheap parts, to raise what the jobs would."""

import numpy as np

from gibbsfield import user_code
from gibbsfield.engines.choice import choose_engine
from gibbsfield.engines.theory_at_theta import theory_accuracy
from gibbsfield.errors import InputError, SamplingError
from gibbsfield.study import generators, runner
from gibbsfield.study.design import Design
from gibbsfield.study.parameters import Theta, label


def _hardest(design: Design) -> Theta:
    """The stronger the dependence, the more a draw takes."""
    return max(design.thetas, key=design.gamma.__getitem__)


def _trial_replicates(design: Design) -> int:
    """A few, and more than any other axis has, so that a transposed result can't pass."""
    return max(len(design.statistics), len(design.fitted.parameters)) + 1


def engines(design: Design) -> None:
    functions = list(design.statistics.values())
    engine = choose_engine(design.model, functions)
    engine.check(np.array(_hardest(design)), theory_accuracy(design.model, design.study.tolerance))
    if design.study.fit is not None:
        independent = np.zeros(len(design.fitted.parameters))
        engine = choose_engine(design.fitted, functions)
        engine.check(independent, theory_accuracy(design.fitted, None))


def fields(design: Design) -> None:
    theta = _hardest(design)
    for side in design.sides:
        with runner.naming_scenario(design, theta, side):
            drawn_at = design.drawn_at(theta, side)
            source = generators.source(design, drawn_at, design.shape(side), design.periodic)
            if design.study.generator:
                source.draw(design.seed, 0, 2)


def beyond_dobrushin(design: Design) -> None:
    """Nothing is sure there, so each θ must show that its draws are exact and its theory holds."""
    for theta in design.thetas:
        for side in design.sides:
            drawn_at = design.drawn_at(theta, side)
            if design.is_beyond_dobrushin(drawn_at) and not design.study.generator:
                with runner.naming_scenario(design, theta, side):
                    _check_exact(design, drawn_at, side)
    for theta in filter(design.is_beyond_dobrushin, design.theory_points):
        from gibbsfield.study.predictions import predict  # Loads xarray, which few configs need.

        if np.isnan(predict(design, theta, None, design.study.tolerance)["mean"]).any():
            raise InputError(
                f"the theory does not converge at {label(design.model, theta)}, which is too near "
                "a phase transition or past one"
            )


def _check_exact(design: Design, theta: Theta, side: int) -> None:
    try:
        source = generators.source(design, theta, design.shape(side), design.periodic)
    except SamplingError:
        source = None
    if source is None or source.total_variation != 0:
        raise InputError(f"no exact draw is in reach at γ = {design.gamma[theta]:.4g}")


def users_estimators(design: Design) -> None:
    """Run them on a few fields of the smallest window."""
    if any(map(user_code.is_reference, design.study.estimators)):
        theta = design.thetas[0]
        side = min(design.sides)
        with runner.naming_scenario(design, theta, side):
            runner.Scenario(design, theta, side).estimates(0, _trial_replicates(design))
