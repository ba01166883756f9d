"""Refuse, before any job starts, a study that a job would fail on."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np

from gibbsfield.analysis import data_analysis
from gibbsfield.errors import InputError
from gibbsfield.estimators.plugin import density
from gibbsfield.fitting.problem import EstimationProblem
from gibbsfield.inference.estimator_set import EstimatorSet
from gibbsfield.model.local import named_functions
from gibbsfield.sampling.sampler import check_shape
from gibbsfield.study import sweeps
from gibbsfield.study.design import Design
from gibbsfield.windows.window import Window


@contextmanager
def _entry(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def check(designs: list[Design], analyses: list[data_analysis.DataAnalysis]) -> None:
    """Raise one InputError that names the first fault of each study and analysis."""
    faults = []
    for design in designs:
        try:
            _check_study(design)
        except InputError as error:
            faults.append(f"studies[{design.study.name}].{error}")
    for analysis in analyses:
        try:
            data_analysis.check(analysis)
        except InputError as error:
            faults.append(f"analyses[{analysis.name}]: {error}")
    if faults:
        raise InputError("\n".join(faults))


def _check_study(design: Design) -> None:
    study = design.study
    for name, expression in study.statistics.items():
        with _entry(f"statistics.{name}"):
            named_functions({name: expression})
    with _entry("model"):
        model = design.model
    for name, expression in study.statistics.items():
        with _entry(f"statistics.{name}"):
            model.statistics({name: expression})
    with _entry("fit"):
        if (design.fitted.states, design.fitted.dim) != (model.states, model.dim):
            raise InputError("it must have the states and the dimension of the simulated model")
        if study.fit is not None and set(study.estimators) - {"empirical", "efficient"}:
            raise InputError("a wrong model's limits are known for empirical and efficient only")
    with _entry("estimators"):
        EstimatorSet(EstimationProblem(design.fitted, design.statistics), study.estimators)
    with _entry("window"):
        if study.window.rows and model.dim == 1:
            raise InputError("rows needs two or more dimensions")
    with _entry("sides"):
        for side in study.sides:
            _check_window(design, side)
    for key in ("shift", "alpha"):
        with _entry(key):
            sweeps.vector(model, getattr(study, key) or {})
    with _entry("theta"):
        _check_region(design)
    with _entry("record"):
        _check_records(design)
    with _entry("show"):
        _check_shown(design)


def _check_window(design: Design, side: int) -> None:
    periodic = design.study.boundary == "periodic"
    shape = check_shape(design.model, design.shape(side), periodic)
    window = Window(shape, periodic, design.mask(side))
    for kind, functions in ("statistic", design.statistics), ("potential", design.fitted.potential):
        for name, function in functions.items():
            for term in function.terms:
                inside = (term.span < shape).all()
                if not inside or not (window.mask is None or window.placements(term.offsets).any()):
                    raise InputError(f"the {kind} {name!r} fits nowhere on the window {shape}")


def _check_region(design: Design) -> None:
    for point, side in product(design.points, design.replicates):
        for theta in dict.fromkeys([point.theta, design.drawn_at(point.theta, side)]):
            shifted = theta != point.theta
            gamma = design.model.gamma(theta) if shifted else design.gamma[theta]
            if design.model.dim > 1 and gamma >= 1:
                where = f", to which shift moves a point at side {side}," * shifted
                raise InputError(
                    f"{sweeps.label(design.model, theta)}{where} has γ = {gamma:.4g}; "
                    "a study must stay inside Dobrushin's region, γ < 1"
                )


def _check_records(design: Design) -> None:
    study, model = design.study, design.model
    whole = study.boundary == "infinite" and design.mask(min(study.sides)) is None
    if "likelihood_ratio" in study.record and (model.dim > 1 or model.continuous or not whole):
        raise InputError("likelihood_ratio needs finite states, d = 1 and an unbroken window")
    if "density" in study.record:
        density.diagnostics(
            EstimationProblem(model, design.statistics), np.array(design.points[0].theta)
        )


def _check_shown(design: Design) -> None:
    study, model = design.study, design.model
    enlargements = sum("enlargement=" in label.replace(" ", "") for label in study.estimators)
    planar = len(model.parameters) == 2 and model.dim > 1
    needs = [
        (
            "remainder theta_covariance test",
            "the efficient estimator",
            "efficient" in study.estimators,
        ),
        (
            "mse_ratio misspecified clt enlargement",
            "the empirical estimator",
            "empirical" in study.estimators,
        ),
        ("enlargement", "two estimators such as stochastic(enlargement=4)", enlargements > 1),
        ("lan", "record: [likelihood_ratio]", "likelihood_ratio" in study.record),
        ("density", "record: [density]", "density" in study.record),
        ("coverage test", "intervals above 0", study.intervals != 0),
        ("gain_map", "a model with two parameters, and d ≥ 2", planar),
    ]
    for kinds, need, met in needs:
        if not met and (shown := [kind for kind in kinds.split() if kind in study.show]):
            raise InputError(f"{shown[0]} needs {need}")
