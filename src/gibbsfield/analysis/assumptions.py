"""What each estimator's interval rests on, as the tables and the plot of a data analysis say it."""

from gibbsfield.estimators.base import Estimator

MODEL_FREE = "without the model"
IF_EXACT = "if the model is exact"


def when_it_holds(estimator: Estimator) -> str:
    traits = estimator.traits
    if traits.limit_if_misspecified and not traits.is_model_fit:
        return MODEL_FREE
    return IF_EXACT if traits.fits_model else "under its own assumptions"
