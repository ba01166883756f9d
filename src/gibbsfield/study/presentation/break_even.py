"""Where a ratio of mean squared errors crosses 1, with the Monte Carlo uncertainty of that."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import pandas as pd

DRAWS = 4000  # a hundred of them then lie beyond each end of a 95% interval
_TIE = 1e-3  # a ratio this near 1 is that of an estimator that equals the baseline
Scale = Callable[[np.ndarray], np.ndarray]


def normal_draws(count: int) -> np.ndarray:
    """Standard normal numbers [draw, count], the same in every run."""
    return np.random.default_rng(0).standard_normal((DRAWS, count))


def _crossing(positions: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """For each row, the position past which the excess stays negative; ∓∞ beyond the range."""
    losing = excess >= 0
    rows = np.arange(len(excess))
    last = len(positions) - 1 - losing[:, ::-1].argmax(axis=1)
    following = np.minimum(last + 1, len(positions) - 1)
    with np.errstate(all="ignore"):
        share = excess[rows, last] / (excess[rows, last] - excess[rows, following])
        inside = positions[last] + share * (positions[following] - positions[last])
    return np.select([losing[:, -1], ~losing.any(axis=1)], [np.inf, -np.inf], inside)


def _findings(ratios: np.ndarray) -> np.ndarray:
    wins = ratios < 1
    cases = [wins.all(axis=1), ~wins.any(axis=1), wins[:, -1]]
    return np.select(cases, ["always", "never", "above"], "below")


def break_even(
    sizes: np.ndarray, ratios: np.ndarray, redrawn: np.ndarray, scale: Scale, inverse: Scale
) -> dict[str, str | float]:
    """Say at which of the increasing `sizes` the ratio is below 1, so that the estimator wins.

    It wins `always`, `never`, `above` the break-even size, or only `below` it. The ratio is
    taken to be linear in `scale(size)` between sizes. `redrawn` holds ratios drawn from their
    Monte Carlo law. `confidence` is the share of them that give the same finding, and `lower`
    and `upper` hold 95% of their break-even sizes, which are 0 or ∞ if beyond the range.
    """
    blank = dict.fromkeys(("break_even", "break_even_mcse", "lower", "upper", "confidence"), np.nan)
    if not np.isfinite(redrawn).all():
        return {"wins": "undefined", **blank}
    if (abs(ratios - 1) < _TIE).all():
        return {"wins": "tie", **blank}
    every = np.vstack([ratios, redrawn])  # the first row is the observed one
    findings = _findings(every)
    excess = 1 - every if findings[0] == "below" else every - 1
    crossings = _crossing(scale(sizes), excess)
    with np.errstate(all="ignore"):
        beyond = [np.isposinf(crossings), np.isneginf(crossings)]
        found = np.select(beyond, [np.inf, 0], inverse(crossings))
    lower, upper = np.quantile(found[1:], [0.025, 0.975], method="nearest")
    # Some draws are 0 or ∞, so the standard error is half the range of the central 68%.
    one_sd = [NormalDist().cdf(-1), NormalDist().cdf(1)]
    left, right = np.quantile(found[1:], one_sd, method="nearest")
    return {
        "wins": str(findings[0]),
        "break_even": found[0] if np.isfinite(crossings[0]) else np.nan,
        "break_even_mcse": (right - left) / 2 if left > 0 and right < np.inf else np.nan,
        "lower": lower,
        "upper": upper,
        "confidence": (findings[1:] == findings[0]).mean(),
    }


def break_even_side(rows: pd.DataFrame) -> dict[str, str | float]:
    """The break-even columns and the worst ratio, from one case's `ratio` at each `side`."""
    rows = rows.sort_values("side")
    ratios = rows.ratio.to_numpy()
    # Each side has fields of its own, so the errors are independent.
    redrawn = ratios + rows.ratio_mcse.to_numpy() * normal_draws(len(ratios))
    worst = rows.iloc[np.nan_to_num(ratios).argmax()]
    return break_even(rows.side.to_numpy(float), ratios, redrawn, np.log, np.exp) | {
        "worst_ratio": worst.ratio,
        "worst_ratio_mcse": worst.ratio_mcse,
        "worst_side": worst.side,
    }
