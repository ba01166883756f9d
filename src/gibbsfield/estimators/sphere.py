"""The plug-in estimator of Wefelmeyer, Greenwood and McKeague (Salerno, 2018), as published."""

from gibbsfield.estimators.plugin import check_problem
from gibbsfield.estimators.plugin.directed import SphereFactorisation
from gibbsfield.fitting.problem import EstimationProblem


class Sphere(SphereFactorisation):
    """Takes the sites of each sphere around offset 0 to be independent given the sphere before.

    They are so only given the next sphere too, so the limit is E f only for chains and for
    independent sites. For continuous states, `degree` is that of the density estimates.
    """

    caveat = (
        "The sphere estimator is inconsistent for d ≥ 2 unless the sites are independent: its "
        "intervals are for its own limit, not for E f. Use plugin instead."
    )

    def __init__(self, problem: EstimationProblem, *, degree: int | None = None) -> None:
        check_problem("sphere", problem, degree)
        super().__init__(problem, degree, anchored=False)
