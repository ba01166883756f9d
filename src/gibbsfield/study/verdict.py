"""The verdict on a run: do the simulated limits agree with the theory?"""

from collections.abc import Collection, Iterable
from statistics import NormalDist
from textwrap import shorten
from typing import NamedTuple

import numpy as np
import pandas as pd

from gibbsfield.io.text_tables import with_error
from gibbsfield.study.presentation.tables import asymptotic_variance
from gibbsfield.study.sizing import CAP
from gibbsfield.study.summary import Pathlike, load
from gibbsfield.study.summary.limits import TOO_SMALL, ZERO_BOUND

FAMILY_LEVEL = 0.001  # the chance that a correct run fails
_MOST_NAMED = 5  # failing rows; the table has the rest
_THETA_CHARACTERS = 50  # a model with many parameters would fill the screen
_MOST_SHORTFALL = 2  # theory over simulated; chance gives no more in a row that is judged
_VISIBLE = 0.05  # a smaller change to z is not mentioned
_RARE = 0.01  # fewer stand-ins than this share are left to the table
_NEGLIGIBLE = 0.1  # the theory's error, over the simulation's, that adds under 1% to their total


class Verdict(NamedTuple):
    """Whether a run passed, and a few lines that say why, for the run to end on."""

    passed: bool
    text: str


def verdict(summary_paths: Iterable[Pathlike], checked: Collection[str] | None = None) -> Verdict:
    """Judge the studies named in `checked`; by default, those whose datasets have `check`."""
    tables = [asymptotic_variance(load(path), checked) for path in summary_paths]
    if not tables:
        return Verdict(True, "NOT JUDGED: the config has no studies.\n")
    return judge(pd.concat(tables, ignore_index=True))


def threshold(comparisons: int) -> float:
    """Šidák's (1967) bound on |z|, which holds for normal errors however they are correlated."""
    level_of_each = -np.expm1(np.log1p(-FAMILY_LEVEL) / comparisons)
    return -NormalDist().inv_cdf(level_of_each / 2)


def skew_adjusted_z(table: pd.DataFrame) -> pd.Series:
    """A variance that falls low by chance has too small an error, which gives z a long left tail.

    Widening that error as Wilson and Hilferty's (1931) cube root does takes the tail away.
    """
    shortfall = (table.theory / table.simulated).clip(1, _MOST_SHORTFALL)
    widened = np.hypot(table.mcse * shortfall ** (2 / 3), table.theory_error)
    return table.z * (np.hypot(table.mcse, table.theory_error) / widened).fillna(1)


def judge(table: pd.DataFrame) -> Verdict:
    """Judge the rows of the table of asymptotic variances."""
    judged = table[table.judged]
    if judged.empty:
        opening = "NOT JUDGED: no simulated limit can be held to the theory."
        return Verdict(True, _text([opening, *_remarks(table)]))
    # A limit that could not be computed is the worst of mismatches.
    judged = judged.assign(adjusted=skew_adjusted_z(judged))
    size = judged.adjusted.abs().fillna(np.inf).sort_values(ascending=False, kind="stable")
    bound = threshold(len(judged))
    failures = int((size > bound).sum())
    limits = f"{len(judged)} simulated limits of |V|·Var"
    precision = judged.mcse / judged.theory
    worst = judged.loc[size.index[: np.clip(failures, 1, _MOST_NAMED)]]
    lines = [
        f"FAIL: {failures} of {limits} differ from the theory."
        if failures
        else f"PASS: all {limits} agree with the theory.",
        f"Threshold |z| ≤ {bound:.2f} (Šidák, family level {FAMILY_LEVEL:.1%}). "
        f"Standard errors: median {precision.median():.2%}, largest {precision.max():.2%}.",
        *([] if failures else [_tightness(judged, bound)]),
        "Largest |z|:",
        *(_describe(row) for _, row in worst.iterrows()),
    ]
    if beyond := judged.beyond_dobrushin.sum():
        lines.append(f"Judged beyond Dobrushin's region, at γ ≥ 1: {beyond}.")
    lines += _remarks(table)
    if failures:
        lines.append(
            "The run is complete, and this is its result. "
            "tables/asymptotic_variance.csv has every row."
        )
    return Verdict(not failures, _text(lines))


def _tightness(judged: pd.DataFrame, bound: float) -> str:
    """The far ends of the simultaneous confidence intervals, beside the theory."""
    error = np.hypot(judged.mcse, judged.theory_error)
    margin = (abs(judged.simulated - judged.theory) + bound * error) / judged.theory
    return (
        f"At that level the theory is right to within {margin.median():.1%} in half of the rows, "
        f"and {margin.max():.1%} in all. A smaller error could pass."
    )


def _describe(row: pd.Series) -> str:
    theta = shorten(row.theta, _THETA_CHARACTERS, placeholder=" ...")
    if row.beyond_dobrushin:
        theta += f" (γ = {row.gamma:.2f})"
    theory_error = row.theory_error if row.theory_error > _NEGLIGIBLE * row.mcse else 0
    return (
        f"  {row.study}, {theta}, {row.statistic}, {row.estimator}: "
        f"simulated {with_error(row.simulated, row.mcse)}, "
        f"theory {with_error(row.theory, theory_error)}, z = {row.z:+.2f}"
        + (f" ({row.adjusted:+.2f} allowing for skew)" if row.adjusted - row.z > _VISIBLE else "")
    )


def _remarks(table: pd.DataFrame) -> list[str]:
    return _not_judged(table) + _stand_ins(table) + _out_of_reach(table)


def _stand_ins(table: pd.DataFrame) -> list[str]:
    shares = table.groupby("estimator").missing_share.max().nlargest(_MOST_NAMED)
    named = [f"{label} (up to {share:.0%})" for label, share in shares.items() if share >= _RARE]
    if not named:
        return []
    return [
        f"The empirical value stands in for replicates that have none: {', '.join(named)}. "
        "See the column missing_share."
    ]


def _not_judged(table: pd.DataFrame) -> list[str]:
    counts = table.note[~table.judged].value_counts()
    if counts.empty:
        return []
    line = f"Not judged: {', '.join(f'{count} ({note})' for note, count in counts.items())}."
    if TOO_SMALL in counts:
        line += " Where the windows are too small to extrapolate from, raise the smallest side."
    return [line]


def _out_of_reach(table: pd.DataFrame) -> list[str]:
    missed = table[table.out_of_reach]
    if missed.empty:
        return []
    vanishing = (missed.note == ZERO_BOUND).sum()
    return [
        f"The precision was out of reach for {len(missed)} of the limits ({vanishing} with a zero "
        f"bound, which no work can help). A θ gets at most {CAP} times the typical work. "
        "See the column out_of_reach."
    ]


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
