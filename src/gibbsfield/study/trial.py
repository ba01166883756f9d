"""Set up what a study's jobs will run, and try the cheap parts, to raise what the jobs would."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gibbsfield import user_code, user_files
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


class OwnMethods(NamedTuple):
    """What came of trying a user's functions: the files of theirs that ran, and any fault."""

    files: set[Path]
    fault: InputError | None


@cache
def own_methods(design: Design) -> OwnMethods:
    """Try the user's generator and estimators on a few fields of every side.

    The files enter the study's key, so this runs even for a study with no jobs ahead of it.
    """
    has_estimators = any(map(user_code.is_reference, design.study.estimators))
    if not (has_estimators or design.study.generator):
        return OwnMethods(set(), None)
    user_files.forget_modules()
    fresh = Design(design.study, design.seed, design.folder)  # holds no function loaded before
    fault = None
    with user_files.watching() as files:
        try:
            if design.study.generator:
                fields(fresh)
            if has_estimators:
                _estimate_on_every_side(fresh)
        except InputError as error:
            fault = error
    return OwnMethods(files, fault)


def _estimate_on_every_side(design: Design) -> None:
    theta = design.thetas[0]
    for side in sorted(design.sides):
        with runner.naming_scenario(design, theta, side):
            runner.Scenario(design, theta, side).estimates(0, _trial_replicates(design))


def users_estimators(design: Design) -> None:
    if fault := own_methods(design).fault:
        raise fault
