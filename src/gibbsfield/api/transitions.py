"""What `estimate` adds for a finite chain: its transition matrix, and its zeros by name."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from gibbsfield.fitting.chains.law import ratios
from gibbsfield.fitting.chains.tables import WordTables, drift_p_value
from gibbsfield.fitting.chains.word_fit import DRIFT_LEVEL
from gibbsfield.inference.conditional_fit import conditional_transitions
from gibbsfield.inference.drift import P_DRIFT
from gibbsfield.inference.estimator_set import Columns, EstimatorSet, Results
from gibbsfield.inference.transitions import fitted_transitions
from gibbsfield.model.model import Model
from gibbsfield.model.words import WordBasis
from gibbsfield.windows.fields import Fields

_LONG_NAMES = {
    "transition": "fitted probability of the next state, given the history",
    "transition_lower": "lower confidence limit for the transition probability",
    "transition_upper": "upper confidence limit for the transition probability",
    "transition_count": "times that the next state was observed after the history",
}
_ZEROS_LONG_NAME = "the transitions that have probability 0"
_REMARK = "transition_remark"  # a column that ends up in the advice
_RATIOS_REMARK = (
    " No stationary chain has just these words in these shares, so the transition probabilities "
    "are the count ratios, and the efficient values come from the nearest stationary chain."
)
_LIMIT_REMARK = " This is a limiting fit, in which some of θ is not finite."
_ANY_START_REMARK = " The transition probabilities hold however the sequences start."
_ANY_START_RATIOS_REMARK = (
    " The transition probabilities are the count ratios, which hold however the sequences start."
)
# The lists of words in `_on_zeros`, each up to the end of its sentence or its count of others.
_WORD_LIST = re.compile(r"(never occurs: |what follows )(.*?)(?= and [\d,]+ more|\.(?: |$))")
_NAMES_IN_ADVICE = 8  # as many as a sentence can bear


def transition_columns(estimator_set: EstimatorSet, results: Results) -> Columns:
    """Empty unless a finite chain was fitted. A limiting fit has moments of its own."""
    model = estimator_set.problem.model
    if model.words is None or estimator_set.fit_place is None:
        return {}
    fit = results.replicates.fit
    level = estimator_set.level if results.replicates.intervals else None
    fields = results.replicates.observed
    counts = _word_counts(model.words, fields)
    remarks = np.full(len(fields), "", object)
    for row, own in fit.word_fits.items():
        if own.shows_count_ratios:
            remarks[row] = _ANY_START_RATIOS_REMARK if own.drifts else _RATIOS_REMARK
    # The test is too slow for a batch, whose replicates are single sequences in any case.
    is_tested = len(fields) == 1 and counts.any()
    p_drift = np.full(len(fields), drift_p_value(counts[0]) if is_tested else np.nan)
    # No test finds every drift that matters, so pooled sequences are never taken as stationary.
    if is_tested and (fields.window.is_pooled or p_drift[0] < DRIFT_LEVEL):
        start = np.where(fit.is_regular[0], fit.theta[0], np.nan)
        columns = conditional_transitions(model, model.words, start, counts[0], level)
        are_ratios = np.array_equal(np.nan_to_num(columns["transition"][0]), ratios(counts[0]))
        if p_drift[0] < DRIFT_LEVEL or (are_ratios and not model.words.is_full):
            remarks[0] = _ANY_START_RATIOS_REMARK if are_ratios else _ANY_START_REMARK
    else:
        columns = fitted_transitions(model, model.words, fit, level)
    others = {"transition_count": counts, _REMARK: remarks, P_DRIFT: p_drift}
    return columns | others | {"moments": fit.moments}


def _word_counts(words: WordBasis, fields: Fields) -> np.ndarray:
    """[replicate, history, state]. A submodel may be fitted where holes leave no word whole."""
    if not fields.window.placements(np.arange(words.order + 1)[:, None]).any():
        return np.zeros((len(fields), words.histories, len(words.states)), int)
    return WordTables(len(words.states), words.order).counts(fields).astype(int)


def take_transitions(columns: Columns) -> Columns:
    """Remove the transitions from the other columns, and return them."""
    names = (*_LONG_NAMES, _REMARK, P_DRIFT)
    return {name: columns.pop(name) for name in names if name in columns}


def with_transitions(result: xr.Dataset, columns: Columns, model: Model) -> xr.Dataset:
    """Add the transitions' columns, and name the zeros, also in the advice."""
    words = model.words
    if words is None or not columns:
        return result
    states = np.array(words.states)
    if (states == states.astype(int)).all():
        states = states.astype(int)
    # Independent sites are shown as a chain of order 1 whose rows are all alike.
    repeats = len(states) if words.order == 0 else 1
    dims = ("replicate", "history", "next_state")
    variables: dict[str, Any] = {
        name: (dims, columns[name].repeat(repeats, axis=1), {"long_name": long_name})
        for name, long_name in _LONG_NAMES.items()
        if name in columns
    }
    names, remarks = _zeros(words, columns["transition"])
    is_limit = (result["status"].values == "ok") & ~np.isfinite(result["theta"].values).all(axis=1)
    remarks[is_limit] = _LIMIT_REMARK + remarks[is_limit]
    variables["zero_transitions"] = "replicate", names, {"long_name": _ZEROS_LONG_NAME}
    if "advice" in result:
        result["advice"].values[:] += remarks + columns[_REMARK]
    coords = {"history": _histories(words) if words.order > 1 else states, "next_state": states}
    return result.assign(variables | coords)


def _zeros(words: WordBasis, steps: np.ndarray) -> np.ndarray:
    """[2, replicate]: the names of the transitions of probability 0, and the advice on them."""
    histories = _histories(words)
    arrow = "→" if words.order else ""
    texts = np.full((2, len(steps)), "", object)
    for row in np.flatnonzero((steps == 0).any(axis=(1, 2))):
        places = np.argwhere(steps[row] == 0)
        zeros = [f"{histories[history]}{arrow}{words.states[state]:g}" for history, state in places]
        unknown = histories[np.isnan(steps[row, :, 0])].tolist()
        texts[:, row] = ", ".join(zeros), _on_zeros(zeros, unknown)
    return texts


def _histories(words: WordBasis) -> np.ndarray:
    """The oldest state comes first."""
    states = [f"{state:g}" for state in words.states]
    return np.array([" ".join(each) for each in product(states, repeat=words.order)], object)


def _on_zeros(zeros: list[str], unknown: list[str]) -> str:
    remark = (
        f" Probability 0 goes to what never occurs: {_listed(zeros)}. The intervals say how rare "
        "that must be."
    )
    if unknown:
        remark += f" The data do not show what follows {_listed(unknown)}."
    return remark


def relabelled(advice: str, labels: Mapping[str, str]) -> str:
    """The advice, with the states in its unseen words replaced by their labels."""

    def spelled(words: str) -> str:
        return re.sub(r"[^ ,→]+", lambda state: labels.get(state[0], state[0]), words)

    return _WORD_LIST.sub(lambda found: found[1] + spelled(found[2]), advice)


def _listed(names: list[str]) -> str:
    others = len(names) - _NAMES_IN_ADVICE
    return ", ".join(names[:_NAMES_IN_ADVICE]) + (f" and {others:,} more" if others > 0 else "")
